/* Windows along one axis: what they compute, and their inner loops. These work on a *panel*, whose
 * rows are positions on the axis and whose columns are the lanes of a vector. Lanes never meet, so
 * every version gives the same bits. */
#pragma once

#include "base/type.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    SM_WINDOW_TOTAL, /* the sum over `divisor`; a NaN spoils it */

    /* These skip NaN, and give NaN where fewer than `least` values are left. */
    SM_WINDOW_SUM,
    SM_WINDOW_MEAN,
    SM_WINDOW_COUNT,
    SM_WINDOW_MIN,
    SM_WINDOW_MAX,
    SM_WINDOW_VAR,     /* of values, or of the three components that the next kind gives */
    SM_WINDOW_MOMENTS, /* the count, the mean, and the sum of squares about it */
    SM_WINDOW_MEDIAN,  /* of all components */

    SM_WINDOW_VALUES,   /* the window's values, as components */
    SM_WINDOW_WEIGHTED, /* their sum by `weights` */
    SM_WINDOW_SPECTRUM, /* their power at each frequency, as components */

    SM_WINDOW_RECURRENCE,
    SM_WINDOW_BLOCK_STATE, /* that a recurrence is left in by one block alone */
    SM_WINDOW_CARRY,       /* from those, its true state at the start of each block */
    SM_WINDOW_KINDS
} sm_window_kind;

/* What lies before a b c d. */
typedef enum {
    SM_EDGE_CONSTANT,
    SM_EDGE_NEAREST, /* a a */
    SM_EDGE_REFLECT, /* b a */
    SM_EDGE_MIRROR,  /* c b */
    SM_EDGE_ODD      /* 2a-c 2a-b */
} sm_edge;

typedef enum {
    SM_FORM_SUM,      /* y[i] = y[i - 1] + x[i] */
    SM_FORM_SECTIONS, /* rows of b0 b1 b2 1 a1 a2, as in scipy.signal.sosfilt */
    SM_FORM_DIRECT    /* b and then a, of order + 1 each and with a0 = 1, as in lfilter */
} sm_form;

/* A linear recurrence, on the axis with `pad` more positions at both ends. That is cut into blocks.
 * Each starts from the window's second input if it has one, and otherwise from the `warm_up`
 * values before it, so its values are the same wherever a tile starts. */
typedef struct {
    sm_form form;
    size_t order; /* the numbers in its state */
    const double *coefficients;
    const double *steady; /* the state under a constant 1 */
    /* The state after a warm-up is a weighted sum of the last values, `warm_up` weights for each of
     * its numbers, from the latest value back. Only the first `spans` of them count. */
    const double *weights;
    const uint64_t *spans;
    const double *transition; /* what a block of zeros does to the state: high and low parts */
    bool primed;              /* it starts in the steady state of its first value, not at rest */
    bool both_ways;           /* it then runs backward over its results */
    bool carried;             /* the window has that second input */
    uint64_t pad, block, warm_up;
} sm_recurrence;

/* A discrete Fourier transform, of a power of two or else by Bluestein's convolution. Complex
 * numbers are pairs. */
typedef struct {
    size_t points;          /* a power of two */
    const double *twiddles; /* points / 2 */
    const double *taper;    /* complex, for each value of the window */
    const double *chirp;    /* the convolution's other side, transformed; or NULL */
    const double *gains;    /* of the power at each frequency */
    int detrend;            /* the terms that are fitted and removed: 0, 1 or 2 */
} sm_spectrum;

/* Result i is made from the `size` positions from origin + i * step on, each of `width`
 * components. A recurrence has the size 1, and looks further by itself. */
typedef struct sm_window {
    sm_window_kind kind;
    int64_t origin;
    uint64_t size, step;
    uint64_t length, width; /* of the input */
    uint64_t result_length, result_width;
    sm_edge edge;
    double fill;

    double divisor, least, ddof;
    const double *weights;
    sm_recurrence recurrence;
    sm_spectrum spectrum;
} sm_window;

enum {
    SM_WARM_STEP = 8,   /* warm-ups and their spans are multiples of this */
    SM_SPARE_ROWS = 128 /* of work memory that a recurrence takes beside its state */
};

/* Where a recurrence must start for its value at `position` of the padded axis. */
static inline uint64_t sm_recurrence_start(const sm_recurrence *r, uint64_t position)
{
    const uint64_t start = position / r->block * r->block;
    return start > r->warm_up ? start - r->warm_up : 0;
}

/* Rows of vectors. Row i of component k is number k * component_step + i * step. */
typedef struct {
    void *data;
    size_t step, component_step;
} sm_rows;

typedef struct {
    uint64_t first, count; /* of the results */
    sm_rows inputs[2];     /* from the first row that is needed; they may be overwritten */
    sm_rows results;       /* a kind that works in place points this into its input */
    void *work;
} sm_window_panel;

#define SM_FILTER_MET_NAN                                                                         \
    "a recursive filter has met NaN or infinity, which would spoil all values after it; replace " \
    "them first, with fillna or np.nan_to_num"

/* Gives false if a filter meets a value that is not finite. */
typedef bool sm_window_kernel(const sm_window *window, sm_window_panel *panel);

/* Rows of a tile, and the panels that hold them side by side. */
typedef struct {
    unsigned char *tile;
    ptrdiff_t row_bytes, lane_bytes;
    size_t rows, lanes;
    double *panels;
    size_t row_step, panel_step; /* in vectors */
} sm_packing_job;

static inline bool sm_window_can_pack(sm_type type)
{
    return type == SM_INT16 || type == SM_UINT16 || type == SM_FLOAT32 || type == SM_FLOAT64;
}

typedef struct sm_window_kernels {
    size_t lanes;
    void (*pack)(const sm_packing_job *job, sm_type type); /* spare lanes get 0 */
    void (*unpack)(const sm_packing_job *job);

    /* The Fourier transform of rows of complex numbers, in place and in bit-reversed order. */
    void (*transform)(double *pairs, size_t points, const double *twiddles);
    sm_window_kernel *kinds[SM_WINDOW_KINDS]; /* NULL for those that are no vector code */
} sm_window_kernels;

/* The second has one lane like the first, and the processor's fused multiply-add. */
extern const sm_window_kernels sm_windows_plain, sm_windows_fma, sm_windows_avx2, sm_windows_avx512;
