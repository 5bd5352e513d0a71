/* Visits the chunks that a selection touches, each once and in the order of storage. All local. */
#pragma once

#include "base/box.h"
#include "base/pick.h"
#include "base/text.h"

typedef struct {
    uint64_t position, place; /* in the array, and among the picked */
} sm_walk_entry;

/* A pick in ascending order: entries [begin, end) lie in the current chunk. */
typedef struct {
    uint64_t count, chunk;
    uint64_t first, step; /* a slice, */
    bool reversed;
    const sm_walk_entry *sorted; /* or a list */
    uint64_t begin, end;
} sm_walk_axis;

/* May be copied, to walk ahead. */
typedef struct {
    int ndim;
    sm_walk_axis axes[SM_MAX_DIMS];
    uint64_t index[SM_MAX_DIMS]; /* of the current chunk */
    sm_box needed;               /* bounds the picked positions in it */
} sm_walk;

/* Starts at the first chunk. No pick may be empty. Lists are sorted in `room`. */
sm_status sm_walk_begin(sm_walk *walk, int ndim, const sm_pick *picks, const uint64_t *chunk,
                        sm_text *room, sm_error *err);
bool sm_walk_next(sm_walk *walk);

/* The position, and the place, of the `i`th of an axis's entries. */
static inline sm_walk_entry sm_walk_entry_at(const sm_walk_axis *axis, uint64_t i)
{
    if (axis->sorted) return axis->sorted[i];
    return (sm_walk_entry){axis->first + i * axis->step, axis->reversed ? axis->count - 1 - i : i};
}

/* The picked values of a chunk come in *runs*, which are evenly spaced on every axis. Slices give
 * one run; lists may give more. `at` starts zeroed. Sets `from` and `to` to the run's part of the
 * chunk's `values` and of the slab for all that is `picked`, and gives whether more follow. */
bool sm_walk_run(const sm_walk *walk, uint64_t *at, const sm_slab *values, const sm_slab *picked,
                 sm_slab *from, sm_slab *to);

/* The mean number of values in those runs. */
uint64_t sm_walk_run_volume(const sm_walk *walk);
