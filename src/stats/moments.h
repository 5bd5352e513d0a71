/* Counts, means, variances and extremes over any axes. */
#pragma once

#include "stats/cell.h"
#include "stats/measure.h"
#include "stats/tally.h"

/* What to gather. */
typedef struct {
    sm_axes axes;
    unsigned wants;
    bool skip; /* leave NaN out, and count the rest */
} sm_gather;

/* The moments of one cell, by slot. Starts zeroed. */
typedef struct {
    uint64_t slots;
    double length; /* values in each slot */
    double *count;
    double *shift;          /* near the mean, or 0 where that is small beside the spread */
    double *rest, *squares; /* the sums of x - shift, and of its square */
    double *low, *high;
    sm_bytes memory;
} sm_moments;

uint64_t sm_moments_bytes(uint64_t slots);
sm_status sm_moments_reserve(sm_moments *moments, uint64_t slots, sm_error *err);
void sm_moments_free(sm_moments *moments);

void sm_moments_take(sm_moments *moments, const sm_kernels *kernels, const sm_slab *cell,
                     const sm_gather *gather);

/* A measure for each slot of a cell that spans the reduced axes. */
void sm_moments_finish(const sm_moments *moments, const sm_measure *measure, double *results,
                       unsigned *why);

/* Where cells do not span them, their moments go into a tally that has a slot for each position
 * of `region`. Both boxes are collapsed on the reduced axes. */
sm_tally_size sm_moments_tally_size(const sm_gather *gather, uint64_t slots);
void sm_moments_deposit(const sm_moments *moments, const sm_gather *gather, const sm_box *cell,
                        sm_tally *tally, const sm_box *region);

/* A measure for each slot of a tally, whose slices were `length` long. */
void sm_moments_finish_tally(const sm_tally *tally, const sm_gather *gather, uint64_t length,
                             const sm_measure *measure, double *results, unsigned *why);
