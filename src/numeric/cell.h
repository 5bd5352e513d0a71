/* A cell is a dense, C-ordered slab of float64 or int64 that fits the cache. All arithmetic is done
 * on cells.
 *
 * Reducing some axes of a cell leaves *slots*, in C order over the other axes. */
#pragma once

#include "base/box.h"
#include "kernel/kernels.h"

static inline double *sm_cell_values(const sm_slab *cell)
{
    return (double *)cell->data;
}

/* Fills a cell from dense operands, which are repeated along the axes where they have length 1.
 * Gives false if the operation fails for some value. */
bool sm_cell_apply(const sm_kernels *kernels, sm_op op, const sm_slab *result,
                   const sm_slab *const *operands);

/* Runs a sweep over a cell, with `by`, `first` and `second` (NULL if unused) indexed by slot. */
void sm_cell_sweep(const sm_kernels *kernels, sm_sweep_kind kind, const sm_slab *cell,
                   sm_axes reduced, const double *by, double *first, double *second);
