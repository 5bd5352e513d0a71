#include "kernel/halve.h"

#include "base/checked.h"
#include "kernel/cast.h"

#include <math.h>
#include <stdalign.h>

enum { RUN = SM_COPY_RUN / 2 };

sm_box sm_box_halved(const sm_box *box, sm_axes axes)
{
    sm_box halved = *box;
    for (int a = 0; a < box->ndim; a++)
        if (sm_axes_has(axes, a)) halved.start[a] /= 2, halved.count[a] /= 2;
    return halved;
}

/* The first value of a row that goes into row `index` of the result: the later of its pair on the
 * axes `later`. */
static const unsigned char *row_of(const sm_slab *from, sm_axes axes, const uint64_t *index,
                                   sm_axes later)
{
    const unsigned char *row = from->data;
    for (int a = 0; a < from->box.ndim - 1; a++)
        row += (int64_t)((index[a] << sm_axes_has(axes, a)) + sm_axes_has(later, a)) *
               from->strides[a];
    return row;
}

/* Each value is weighted before it is added, so that no sum overflows. */
static void halve_run(const sm_kernels *kernels, const sm_slab *from, sm_axes axes,
                      const uint64_t *index, uint64_t first, size_t count, double *means)
{
    const int last = from->box.ndim - 1, paired = sm_axes_has(axes, last);
    const sm_axes across = axes & ~sm_axis_bit(last);
    const double weight = ldexp(1, -__builtin_popcount(axes));
    alignas(64) double values[2 * RUN];
    for (size_t i = 0; i < count; i++) means[i] = 0;
    sm_axes later = 0;
    do {
        kernels->widen[from->type](values,
                                   row_of(from, axes, index, later) +
                                       (first << paired) * sm_type_bytes(from->type),
                                   count << paired);
        if (paired)
            for (size_t i = 0; i < count; i++)
                means[i] += weight * values[2 * i] + weight * values[2 * i + 1];
        else
            for (size_t i = 0; i < count; i++) means[i] += weight * values[i];
        later = (later - across) & across; /* the next subset */
    } while (later);
}

void sm_halve(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from, sm_axes axes)
{
    const int last = to->box.ndim - 1;
    uint64_t index[SM_MAX_DIMS] = {0};
    alignas(64) double means[RUN];
    do {
        unsigned char *row = to->data;
        for (int a = 0; a < last; a++) row += (int64_t)index[a] * to->strides[a];
        for (uint64_t first = 0; first < to->box.count[last]; first += RUN) {
            const size_t count = sm_min(RUN, to->box.count[last] - first);
            halve_run(kernels, from, axes, index, first, count, means);
            (void)sm_cast_run(kernels, row + first * sm_type_bytes(to->type), to->type, means,
                              SM_FLOAT64, count); /* a mean is no larger than its values */
        }
    } while (sm_index_next(last, index, to->box.count));
}
