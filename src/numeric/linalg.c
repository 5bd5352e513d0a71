/* Eigenvectors and linear systems, from LAPACK. They are a reducer whose one cell holds whole
 * matrices on its last two axes. A row here is a column to Fortran. */
#include "base/checked.h"
#include "numeric/panel.h"
#include "numeric/reducer.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* NOLINTBEGIN(readability-identifier-naming): the last parameters are the strings' lengths. */
void dsyevd_(const char *jobz, const char *uplo, const int *n, double *a, const int *lda, double *w,
             double *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t,
             size_t);
void dgetrf_(const int *m, const int *n, double *a, const int *lda, int *ipiv, int *info);
void dgecon_(const char *norm, const int *n, const double *a, const int *lda, const double *anorm,
             double *rcond, double *work, int *iwork, int *info, size_t);
void dgetrs_(const char *trans, const int *n, const int *nrhs, const double *a, const int *lda,
             const int *ipiv, double *b, const int *ldb, int *info, size_t);
/* NOLINTEND(readability-identifier-naming) */

/* For each row of a matrix: of LAPACK's blocked routines, and the scales and pivots here. */
enum { REALS_PER_ROW = 72, INTEGERS_PER_ROW = 8 };

typedef struct {
    sm_bytes operands[2], scratch;
    uint64_t matrices, side, rows; /* the last of each result */
} systems;

static uint64_t work_reals(const sm_reduction *reduction, uint64_t side)
{
    return sm_mul(side,
                  REALS_PER_ROW + (reduction->of_matrices == SM_STATISTIC_EIGH ? 2 * side : 0));
}

static uint64_t scratch_bytes(const sm_reduction *reduction, uint64_t side)
{
    return sm_mul(sm_add(work_reals(reduction, side), side * INTEGERS_PER_ROW), sizeof(double));
}

static sm_accumulator_size size(const sm_reduction *reduction, const sm_box *region, bool one_cell)
{
    (void)reduction, (void)region, (void)one_cell;
    return (sm_accumulator_size){0};
}

static sm_reducer_cost cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    (void)one_cell;
    const uint64_t matrices = sm_slot_count(reduction, cell), side = cell->count[cell->ndim - 1],
                   rows = cell->count[cell->ndim - 2], values = sm_mul(side, side + rows);
    return (sm_reducer_cost){
        (double)matrices * (2000 + 4 * (double)side * (double)values * SM_PER_PRODUCT),
        .bytes = sm_add(sm_mul(sm_mul(matrices, values), sizeof(double)),
                        sm_add(scratch_bytes(reduction, side), sm_blas_bytes(side)))};
}

/* LAPACK overwrites its matrices, and the cells may be gone when the results are asked for. */
static sm_status add(sm_reducing *state, const sm_slab *cells, sm_error *err)
{
    systems *s = state->work;
    const int last = cells->box.ndim - 1;
    s->matrices = sm_slot_count(state->reduction, &cells->box);
    s->side = cells->box.count[last];
    s->rows = state->region.count[last - 1];
    for (int i = 0; i < (state->reduction->of_matrices == SM_STATISTIC_SOLVE ? 2 : 1); i++) {
        const uint64_t bytes = sm_box_volume(&cells[i].box) * sizeof(double);
        SM_TRY(sm_bytes_reserve(&s->operands[i], bytes, err));
        memcpy(s->operands[i].data, cells[i].data, bytes);
    }
    return sm_bytes_reserve(&s->scratch, scratch_bytes(state->reduction, s->side), err);
}

static sm_status check_finite(const double *a, uint64_t side, bool lower, sm_error *err)
{
    for (uint64_t i = 0; i < side; i++)
        for (uint64_t j = 0; j < (lower ? i + 1 : side); j++)
            if (!isfinite(a[i * side + j]))
                return sm_fail(err, SM_FAILED,
                               "the matrix has NaN or infinity in it; fill or leave out the values "
                               "that it is made from (a constant row has no correlation)");
    return SM_OK;
}

static void make_largest_positive(double *vector, uint64_t length)
{
    double largest = 0;
    for (uint64_t i = 0; i < length; i++)
        if (fabs(vector[i]) > fabs(largest)) largest = vector[i];
    for (uint64_t i = 0; i < length && largest < 0; i++) vector[i] = 0 - vector[i];
}

static sm_status decompose(const sm_reduction *reduction, const systems *s, double *a,
                           double *results, sm_error *err)
{
    const uint64_t side = s->side;
    const bool vectors = reduction->of_matrices == SM_STATISTIC_EIGH;
    const int n = (int)side, reals = (int)work_reals(reduction, side),
              integers = n * INTEGERS_PER_ROW;
    double *work = (double *)s->scratch.data;
    int info;
    SM_TRY(check_finite(a, side, true, err));
    dsyevd_(vectors ? "V" : "N", "U", &n, a, &n, results, work, &reals, (int *)(work + reals),
            &integers, &info, 1, 1);
    if (info) return sm_fail(err, SM_FAILED, "the eigenvalues of the matrix do not converge");
    for (uint64_t i = 0; i < side && vectors; i++) make_largest_positive(a + i * side, side);
    if (vectors) memcpy(results + side, a, side * side * sizeof *a);
    return SM_OK;
}

/* Brings the largest magnitude of each line to about 1, by a power of two that it leaves in
 * `exponents`. */
static void equilibrate(double *a, uint64_t side, uint64_t between, uint64_t along, int *exponents)
{
    for (uint64_t i = 0; i < side; i++) {
        double *line = a + i * between, largest = 0;
        for (uint64_t j = 0; j < side; j++) largest = fmax(largest, fabs(line[j * along]));
        frexp(largest, &exponents[i]);
        for (uint64_t j = 0; j < side; j++) line[j * along] = ldexp(line[j * along], -exponents[i]);
    }
}

static void unscale(double *vectors, uint64_t count, uint64_t side, const int *exponents)
{
    for (double *vector = vectors; vector < vectors + count * side; vector += side)
        for (uint64_t i = 0; i < side; i++) vector[i] = ldexp(vector[i], -exponents[i]);
}

/* Replaces each row of `b` by its solution. Rows and columns are scaled first, so that a matrix is
 * not taken for singular because of its units. */
static sm_status solve(const systems *s, double *a, double *b, sm_error *err)
{
    const uint64_t side = s->side;
    const int n = (int)side, count = (int)s->rows;
    double *work = (double *)s->scratch.data, norm = 0, inverse_condition = 0;
    int *pivots = (int *)(work + side * REALS_PER_ROW), *of_rows = pivots + side,
        *of_columns = of_rows + side, info;
    SM_TRY(check_finite(a, side, false, err));
    equilibrate(a, side, side, 1, of_rows);
    equilibrate(a, side, 1, side, of_columns);
    for (uint64_t i = 0; i < side; i++) {
        double sum = 0;
        for (uint64_t j = 0; j < side; j++) sum += fabs(a[i * side + j]);
        norm = fmax(norm, sum);
    }
    dgetrf_(&n, &n, a, &n, pivots, &info);
    if (!info)
        dgecon_("1", &n, a, &n, &norm, &inverse_condition, work, of_columns + side, &info, 1);
    if (inverse_condition < DBL_EPSILON)
        return sm_fail(err, SM_FAILED,
                       "the matrix is singular, or too nearly so for float64; leave out rows that "
                       "are constant or follow from others, or add a little to its diagonal");
    unscale(b, s->rows, side, of_rows);
    dgetrs_("T", &n, &count, a, &n, pivots, b, &n, &info, 1);
    unscale(b, s->rows, side, of_columns);
    return SM_OK;
}

static sm_status finish(sm_reducing *state, const sm_statistic *statistic, void *results,
                        unsigned *why, sm_error *err)
{
    (void)why;
    const systems *s = state->work;
    const bool solves = statistic->kind == SM_STATISTIC_SOLVE;
    const uint64_t each = s->side * s->rows;
    if (solves) memcpy(results, s->operands[1].data, s->matrices * each * sizeof(double));
    for (uint64_t i = 0; i < s->matrices; i++) {
        double *a = (double *)s->operands[0].data + i * s->side * s->side,
               *to = (double *)results + i * each;
        SM_TRY(solves ? solve(s, a, to, err) : decompose(state->reduction, s, a, to, err));
    }
    return SM_OK;
}

static void release(void *work)
{
    systems *s = work;
    sm_bytes_free(&s->operands[0]);
    sm_bytes_free(&s->operands[1]);
    sm_bytes_free(&s->scratch);
}

const sm_reducer sm_linalg_reducer = {.work_bytes = sizeof(systems),
                                      .size = size,
                                      .cost = cost,
                                      .add = add,
                                      .finish = finish,
                                      .release = release};
