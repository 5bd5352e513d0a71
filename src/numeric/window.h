/* Windows on tiles: what they need, what they cost, and their results. All local.
 *
 * The first axis of a window's inputs and results runs over their components. A *lane* is a
 * position on the axes that are neither that nor the window's. No result depends on which others
 * are computed with it, so none depends on the tiles. */
#pragma once

#include "base/box.h"
#include "base/error.h"
#include "base/pick.h"
#include "kernel/kernels.h"
#include "kernel/window.h"

/* Positions of an input, which may lie beyond its ends. */
typedef struct {
    int64_t first, end;
} sm_extent;

sm_extent sm_window_extent(const sm_window *window, size_t input, uint64_t first, uint64_t count);

/* The range of an input that some neighbouring results are made from, edges included; and the
 * longest that it is for so many. */
sm_pick sm_window_needs(const sm_window *window, size_t input, uint64_t first, uint64_t count);
uint64_t sm_window_most_needed(const sm_window *window, size_t input, uint64_t count);

/* Too few lanes to fill a vector are folded: SM_WIDEST stretches of the axis, in which blocks start
 * alike, become lanes. Gives the length of those among `count` results, or 0. */
uint64_t sm_window_fold(const sm_window *window, uint64_t count, uint64_t lanes);

/* The memory and the nanoseconds that sm_window_apply takes for at most so many results. */
uint64_t sm_window_work_bytes(const sm_window *window, uint64_t count, uint64_t lanes);
double sm_window_cost(const sm_window *window, uint64_t count, uint64_t lanes);

/* How the panels for `count` results lie in memory, in vectors. */
typedef struct {
    bool wide;                    /* they have the processor's lanes, and otherwise one */
    uint64_t lanes;               /* the fewest in a strip */
    uint64_t count;               /* of the results that one panel gives */
    uint64_t rows[2];             /* of each component of each input */
    uint64_t results, size, work; /* where they begin in a panel; all of it; what panels share */
    sm_window_kernel *kernel;     /* of a kind that is no vector code */
} sm_panel_layout;

sm_panel_layout sm_window_layout(const sm_window *window, uint64_t count, uint64_t lanes);

enum { SM_STRIP_BYTES = 256 * 1024, SM_WIDEST = 8 }; /* of the panels that are filled together */

typedef struct {
    const sm_window *window;
    int axis;
    sm_slab inputs[2]; /* that can be packed, and whose boxes have what is needed along the axis */
    sm_slab results;   /* of float64 */
    sm_pick positions, components; /* of the results; slices, of which the first rises */
    void *work;                    /* aligned to 64 bytes */
} sm_window_job;

/* strips.c */
sm_status sm_window_apply(const sm_kernels *kernels, const sm_window_job *job, sm_error *err);

/* sliding_median.c and carry.c */
sm_window_kernel sm_slide_median, sm_carry_states;

/* Fills the 2 * order * order numbers of a recurrence's `transition`. */
void sm_recurrence_transition(const sm_recurrence *recurrence, double *transition);
