/* Products of two arrays through dgemm, and the reducer that sums them over ranks. */
#include "numeric/matmul.h"

#include "base/checked.h"
#include "numeric/panel.h"
#include "numeric/reducer.h"

#include <cblas.h>
#include <limits.h>
#include <string.h>

enum { FEW_PRODUCTS = 128 }; /* are not worth a call of BLAS */
enum { PATCH = 64 };         /* the side of the results that are scattered at a time */
enum { X, Y, RESULT, ARRAYS };

/* One axis, or neighbours that act as one. Strides count values, and are 0 for an array that lacks
 * the axis. */
typedef struct {
    uint64_t length;
    int64_t strides[ARRAYS];
} loop;

enum { ROWS, COLUMNS, INNER, BATCH };

/* BLAS gets the innermost loop of rows, of columns and of inner axes. */
typedef struct {
    loop matrix[3], outer[SM_MAX_DIMS];
    int outer_count;
} loops;

static bool continues(const loop *inside, const loop *next)
{
    for (int i = 0; i < ARRAYS; i++)
        if (next->strides[i] != inside->strides[i] * (int64_t)inside->length) return false;
    return true;
}

static void find_loops(loops *all, const sm_slab *const *arrays, sm_axes inner)
{
    *all = (loops){{{.length = 1}, {.length = 1}, {.length = 1}}, .outer_count = 0};
    for (int a = arrays[X]->box.ndim - 1; a >= 0; a--) {
        loop next = {sm_max(arrays[X]->box.count[a], arrays[Y]->box.count[a]), {0}};
        if (next.length == 1) continue;
        for (int i = 0; i < ARRAYS; i++)
            if (arrays[i]->box.count[a] > 1)
                next.strides[i] = arrays[i]->strides[a] / (int64_t)sizeof(double);
        const int role = sm_axes_has(inner, a) ? INNER
                         : !next.strides[Y]    ? ROWS
                         : !next.strides[X]    ? COLUMNS
                                               : BATCH;
        if (role != BATCH && all->matrix[role].length == 1)
            all->matrix[role] = next;
        else if (role != BATCH && continues(&all->matrix[role], &next))
            all->matrix[role].length *= next.length;
        else
            all->outer[all->outer_count++] = next;
    }
}

typedef struct {
    double *values;
    uint64_t rows, columns;
    int64_t down, across;
} matrix;

static matrix transposed(matrix m)
{
    return (matrix){m.values, m.columns, m.rows, m.across, m.down};
}

static double *at(matrix m, uint64_t row, uint64_t column)
{
    return m.values + (int64_t)row * m.down + (int64_t)column * m.across;
}

/* The leading dimension with which BLAS can take it as row-major, or 0. */
static int leading(matrix m)
{
    const int64_t down = m.rows == 1 ? (int64_t)m.columns : m.down;
    return (m.columns == 1 || m.across == 1) && down >= (int64_t)m.columns && down <= INT_MAX
               ? (int)down
               : 0;
}

static bool suits_blas(matrix m)
{
    return leading(m) || leading(transposed(m));
}

static void multiply_plainly(matrix c, matrix a, matrix b, bool add)
{
    for (uint64_t i = 0; i < c.rows; i++) {
        for (uint64_t j = 0; j < c.columns; j++) {
            double sum = add ? *at(c, i, j) : 0;
            for (uint64_t k = 0; k < a.columns; k++) sum += *at(a, i, k) * *at(b, k, j);
            *at(c, i, j) = sum;
        }
    }
}

static void call_blas(matrix c, matrix a, matrix b, bool add)
{
    const int lda = leading(a), ldb = leading(b);
    cblas_dgemm(CblasRowMajor, lda ? CblasNoTrans : CblasTrans, ldb ? CblasNoTrans : CblasTrans,
                (int)c.rows, (int)c.columns, (int)a.columns, 1, a.values,
                lda ? lda : leading(transposed(a)), b.values, ldb ? ldb : leading(transposed(b)),
                add, c.values, leading(c));
}

/* For a result whose neighbours in memory are those of another axis. */
static void multiply_in_patches(matrix c, matrix a, matrix b, bool add)
{
    double values[PATCH * PATCH];
    for (uint64_t top = 0; top < c.rows; top += PATCH) {
        for (uint64_t left = 0; left < c.columns; left += PATCH) {
            const matrix patch = {values, sm_min(PATCH, c.rows - top),
                                  sm_min(PATCH, c.columns - left), PATCH, 1};
            call_blas(patch, (matrix){at(a, top, 0), patch.rows, a.columns, a.down, a.across},
                      (matrix){at(b, 0, left), b.rows, patch.columns, b.down, b.across}, false);
            for (uint64_t i = 0; i < patch.rows; i++)
                for (uint64_t j = 0; j < patch.columns; j++) {
                    double *to = at(c, top + i, left + j);
                    *to = *at(patch, i, j) + (add ? *to : 0);
                }
        }
    }
}

static void multiply(matrix c, matrix a, matrix b, bool add)
{
    if (c.rows * c.columns * a.columns <= FEW_PRODUCTS || !suits_blas(a) || !suits_blas(b))
        multiply_plainly(c, a, b, add);
    else if (leading(c))
        call_blas(c, a, b, add);
    else if (leading(transposed(c)))
        call_blas(transposed(c), transposed(b), transposed(a), add);
    else
        multiply_in_patches(c, a, b, add);
}

void sm_matmul(const sm_slab *result, const sm_slab *x, const sm_slab *y, sm_axes inner, bool add)
{
    const sm_slab *arrays[] = {[X] = x, [Y] = y, [RESULT] = result};
    const int sides[ARRAYS][2] = {{ROWS, INNER}, {INNER, COLUMNS}, {ROWS, COLUMNS}};
    loops all;
    find_loops(&all, arrays, inner);
    uint64_t index[SM_MAX_DIMS] = {0}, limits[SM_MAX_DIMS];
    const int last = all.outer_count - 1;
    for (int l = 0; l <= last; l++) limits[last - l] = all.outer[l].length;
    do {
        matrix m[ARRAYS];
        bool begun = add;
        for (int i = 0; i < ARRAYS; i++) {
            const loop *down = &all.matrix[sides[i][0]], *across = &all.matrix[sides[i][1]];
            m[i] = (matrix){sm_cell_values(arrays[i]), down->length, across->length,
                            down->strides[i], across->strides[i]};
            for (int l = 0; l <= last; l++)
                m[i].values += (int64_t)index[last - l] * all.outer[l].strides[i];
        }
        for (int l = 0; l <= last; l++) begun |= index[last - l] && !all.outer[l].strides[RESULT];
        multiply(m[RESULT], m[X], m[Y], begun);
    } while (sm_index_next(all.outer_count, index, limits));
}

/* ---- The reducer. A *run* of cells with the same slots is summed in float64, and the runs
 * exactly. ---- */

typedef struct {
    sm_bytes memory;
    sm_slab sums;
    uint64_t cells; /* in this run */
} run;

static sm_accumulator_size size(const sm_reduction *reduction, const sm_box *region, bool one_cell)
{
    (void)one_cell;
    return (sm_accumulator_size){.sums = sm_slot_count(reduction, region)};
}

static sm_reducer_cost cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    (void)one_cell;
    const uint64_t slots = sm_slot_count(reduction, cell);
    return (sm_reducer_cost){(double)sm_box_volume(cell) * SM_PER_PRODUCT,
                             (double)slots * SM_PER_DEPOSIT, sm_mul(slots, sizeof(double))};
}

static void flush(sm_reducing *state)
{
    run *r = state->work;
    if (r->cells == 0) return;
    const sm_box *box = &r->sums.box;
    const double *sum = sm_cell_values(&r->sums);
    uint64_t index[SM_MAX_DIMS] = {0};
    do sm_exact_add(&state->accumulator.sums[sm_slot_at(state, box, index)], *sum++);
    while (sm_index_next(box->ndim, index, box->count));
    r->cells = 0;
}

static sm_status add(sm_reducing *state, const sm_slab *cells, sm_error *err)
{
    run *r = state->work;
    sm_box box = cells[0].box;
    for (int a = 0; a < box.ndim; a++) {
        box.start[a] = sm_max(box.start[a], cells[1].box.start[a]);
        box.count[a] = sm_max(box.count[a], cells[1].box.count[a]);
    }
    box = sm_box_collapse(&box, state->reduction->axes);
    if (memcmp(box.start, r->sums.box.start, (size_t)box.ndim * sizeof *box.start) != 0)
        flush(state);
    if (r->cells == 0) {
        SM_TRY(sm_bytes_reserve(&r->memory, sm_box_volume(&box) * sizeof(double), err));
        r->sums = sm_slab_in(r->memory.data, SM_FLOAT64, &box, box.count);
    }
    sm_matmul(&r->sums, &cells[0], &cells[1], state->reduction->axes, r->cells > 0);
    if (++r->cells == SM_RUN_CELLS) flush(state);
    return SM_OK;
}

static sm_status finish(sm_reducing *state, const sm_statistic *statistic, void *results,
                        unsigned *why, sm_error *err)
{
    (void)statistic, (void)why, (void)err;
    for (uint64_t slot = 0; slot < state->accumulator.size.sums; slot++)
        ((double *)results)[slot] = (double)sm_exact_value(&state->accumulator.sums[slot]);
    return SM_OK;
}

static void release(void *work)
{
    sm_bytes_free(&((run *)work)->memory);
}

const sm_reducer sm_matmul_reducer = {.run_cells = SM_RUN_CELLS,
                                      .work_bytes = sizeof(run),
                                      .size = size,
                                      .cost = cost,
                                      .add = add,
                                      .flush = flush,
                                      .finish = finish,
                                      .release = release};
