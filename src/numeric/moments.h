/* Counts, means, variances and extremes over any axes. */
#pragma once

#include "numeric/formulas.h"
#include "numeric/reducer.h"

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
                     const sm_reduction *reduction);

/* Replaces `low` and `high` by those of a cell with the same slots. NaN is left out. */
void sm_moments_take_extremes(sm_moments *moments, const sm_kernels *kernels, const sm_slab *cell,
                              sm_axes axes);

/* Counts each value in the group of its label, for a reduction that has one slot in each group and
 * wants nothing else. */
void sm_moments_tally(sm_reducing *state, const double *values, const double *labels,
                      uint64_t count);

static inline sm_shifted sm_moments_sum(const sm_moments *moments, uint64_t slot)
{
    return (sm_shifted){moments->count[slot], moments->shift[slot], moments->rest[slot]};
}
