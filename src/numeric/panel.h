/* Panels: variables by observations, laid out for matrix products. */
#pragma once

#include "base/bytes.h"
#include "numeric/cell.h"

/* Products are summed about one shift for at most this many times the observations that gave it.
 * Their mean is then within the root of this many deviations of the shift, and the sums lose at
 * most this factor to cancellation. */
enum { SM_RUN_CELLS = 32 };

/* Starts zeroed. Row r begins at values[r * stride]. */
typedef struct {
    double *values;
    uint64_t rows, columns, stride;
    sm_bytes memory;
} sm_panel;

uint64_t sm_panel_bytes(uint64_t rows, uint64_t columns);

/* Gives the panel this shape, with unknown values. */
sm_status sm_panel_shape(sm_panel *panel, uint64_t rows, uint64_t columns, sm_error *err);
void sm_panel_free(sm_panel *panel);

static inline double *sm_panel_row(const sm_panel *panel, uint64_t row)
{
    return panel->values + row * panel->stride;
}

/* The panel as a slab of `box`, whose `observed` axes run along the rows. */
sm_slab sm_panel_slab(const sm_panel *panel, const sm_box *box, sm_axes observed);

/* Subtracts shifts[r] from each row, and adds what is left of it to rests[r]. The values come
 * from the dense rows at `from`, or from the panel itself if that is NULL. */
void sm_panel_shift(sm_panel *panel, const sm_kernels *kernels, const double *from,
                    const double *shifts, double *rests);

/* products (x->rows by y->rows) = x y', added to what is there if `add`. If x is y, only the lower
 * triangle is made. */
void sm_panel_multiply(const sm_kernels *kernels, double *products, const sm_panel *x,
                       const sm_panel *y, bool add);

/* Copies the lower triangle of a square matrix to its upper. */
void sm_mirror_lower(double *matrix, uint64_t side);

/* The memory that BLAS touches for products of so many rows. */
uint64_t sm_blas_bytes(uint64_t rows);

/* Holds BLAS to `threads` threads where it lets us, and gives the number that it had. */
int sm_blas_use_threads(int threads);
