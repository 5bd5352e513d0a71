/* Matrix products of cells. */
#pragma once

#include "numeric/cell.h"

/* Cells with this many rows, columns and inner positions bring BLAS near its top speed. */
enum { SM_MATMUL_SIDE = 512 };

/* Sums x * y along the `inner` axes into `result`, or adds the sums to it. All three are float64
 * and have any strides. An operand has length 1 on the axes that only the other runs along, and the
 * result on the inner ones. */
void sm_matmul(const sm_slab *result, const sm_slab *x, const sm_slab *y, sm_axes inner, bool add);
