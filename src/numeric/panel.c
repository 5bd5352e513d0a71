#include "numeric/panel.h"

#include "base/checked.h"

#include <cblas.h>
#include <string.h>

/* Up to this many rows our own kernel is faster than dsyrk. */
enum { FEW_ROWS = 512 };

/* An odd number of cache lines, so that the rows do not compete for the same cache sets. */
static uint64_t stride_for(uint64_t columns)
{
    return sm_mul(sm_ceil_div(columns, SM_PANEL_COLUMNS) | 1, SM_PANEL_COLUMNS);
}

uint64_t sm_panel_bytes(uint64_t rows, uint64_t columns)
{
    return sm_mul(sm_mul(rows, stride_for(columns)), sizeof(double));
}

sm_status sm_panel_shape(sm_panel *panel, uint64_t rows, uint64_t columns, sm_error *err)
{
    if (rows == panel->rows && columns == panel->columns) return SM_OK;
    SM_TRY(sm_bytes_reserve(&panel->memory, sm_panel_bytes(rows, columns), err));
    panel->values = (double *)panel->memory.data;
    panel->rows = rows;
    panel->columns = columns;
    panel->stride = stride_for(columns);
    for (uint64_t r = 0; r < rows; r++)
        memset(sm_panel_row(panel, r) + columns, 0, (panel->stride - columns) * sizeof(double));
    return SM_OK;
}

void sm_panel_free(sm_panel *panel)
{
    sm_bytes_free(&panel->memory);
    *panel = (sm_panel){0};
}

sm_slab sm_panel_slab(const sm_panel *panel, const sm_box *box, sm_axes observed)
{
    sm_slab slab = {.box = *box, .type = SM_FLOAT64, .data = (unsigned char *)panel->values};
    uint64_t strides[2] = {panel->stride * sizeof(double), sizeof(double)};
    for (int a = box->ndim - 1; a >= 0; a--) {
        uint64_t *stride = &strides[sm_axes_has(observed, a)];
        slab.strides[a] = (int64_t)*stride;
        *stride *= box->count[a];
    }
    return slab;
}

void sm_panel_shift(sm_panel *panel, const sm_kernels *kernels, const double *from,
                    const double *shifts, double *rests)
{
    for (uint64_t r = 0; r < panel->rows; r++) {
        double *row = sm_panel_row(panel, r);
        rests[r] +=
            kernels->shift(row, from ? from + r * panel->columns : row, panel->columns, shifts[r]);
    }
}

void sm_panel_multiply(const sm_kernels *kernels, double *products, const sm_panel *x,
                       const sm_panel *y, bool add)
{
    const int rows = (int)x->rows, columns = (int)x->columns, stride = (int)x->stride;
    if (x != y) {
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, (int)y->rows, columns, 1,
                    x->values, stride, y->values, (int)y->stride, add, products, (int)y->rows);
    } else if (rows > FEW_ROWS) {
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, rows, columns, 1, x->values, stride,
                    add, products, rows);
    } else {
        if (!add) memset(products, 0, x->rows * x->rows * sizeof *products);
        kernels->gram(products, x->values, x->rows, x->columns, x->stride);
    }
}

uint64_t sm_blas_bytes(uint64_t rows)
{
    /* It packs a few hundred columns of one whole operand, and a block of the other. */
    return SM_MIB + sm_min(rows, 16384) * 384 * sizeof(double);
}

int sm_blas_use_threads(int threads)
{
#ifdef SM_HAVE_OPENBLAS
    const int before = openblas_get_num_threads();
    openblas_set_num_threads(threads);
    return before;
#else
    return threads;
#endif
}

void sm_mirror_lower(double *matrix, uint64_t side)
{
    enum { BAND = 16 }; /* rows written together, so that each cache line read is used whole */
    for (uint64_t top = 0; top < side; top += BAND)
        for (uint64_t j = top + 1; j < side; j++)
            for (uint64_t i = top; i < sm_min(top + BAND, j); i++)
                matrix[i * side + j] = matrix[j * side + i];
}
