#include "stats/pairs.h"

#include "base/checked.h"
#include "stats/gram.h"

#include <math.h>

/* The sums that are kept for a pair; with the count, also the matrices that BLAS makes. */
enum { X, Y, XX, YY, XY, SUMS, COUNT = SUMS, MATRICES };

/* One pair over one panel. */
typedef struct {
    sm_shifted x, y;
    double xx, yy, xy;
} pair;

sm_tally_size sm_pairs_tally_size(uint64_t rows, uint64_t columns, bool diagonal)
{
    const uint64_t count = diagonal ? sm_mul(rows, rows + 1) / 2 : sm_mul(rows, columns);
    return (sm_tally_size){sm_mul(count, SUMS), count};
}

uint64_t sm_pairs_bytes(uint64_t side, uint64_t observations, bool diagonal)
{
    const uint64_t each =
        sm_add(sm_mul(4, sm_panel_bytes(side, observations)), sm_moments_bytes(side));
    return sm_add(
        sm_mul(each, diagonal ? 1 : 2),
        sm_add(sm_mul(sm_mul(side, side), MATRICES * sizeof(double)), sm_blas_bytes(side)));
}

static void prepare_row(sm_pairs_side *side, const sm_kernels *kernels, uint64_t r)
{
    const uint64_t columns = side->values.columns;
    double *values = sm_panel_row(&side->values, r), *shifted = sm_panel_row(&side->shifted, r);
    double *squared = sm_panel_row(&side->squared, r), *present = sm_panel_row(&side->present, r);

    const sm_moments *all = &side->moments;
    sm_moments one = {.count = all->count + r,
                      .shift = all->shift + r,
                      .rest = all->rest + r,
                      .squares = all->squares + r,
                      .low = all->low + r};
    const sm_box box = sm_box_whole(1, &columns);
    const sm_slab row = sm_slab_in(values, SM_FLOAT64, &box, &columns);
    sm_moments_take(&one, kernels, &row, &(sm_gather){.axes = 1, .skip = true});
    side->complete &= *one.count == (double)columns;

    const double shift = *one.shift;
    for (uint64_t c = 0; c < columns; c++) {
        const double off = isnan(values[c]) ? 0 : values[c] - shift;
        present[c] = isnan(values[c]) ? 0 : 1;
        shifted[c] = off;
        squared[c] = off * off;
    }
}

static sm_status prepare(sm_pairs_side *side, const sm_kernels *kernels, sm_error *err)
{
    const uint64_t rows = side->values.rows, columns = side->values.columns;
    SM_TRY(sm_panel_shape(&side->shifted, rows, columns, err));
    SM_TRY(sm_panel_shape(&side->squared, rows, columns, err));
    SM_TRY(sm_panel_shape(&side->present, rows, columns, err));
    SM_TRY(sm_moments_reserve(&side->moments, rows, err));
    side->complete = true;
    for (uint64_t r = 0; r < rows; r++) prepare_row(side, kernels, r);
    return SM_OK;
}

static pair sum_about(const double *x, const double *y, uint64_t count, double x_shift,
                      double y_shift)
{
    pair p = {.x.shift = x_shift, .y.shift = y_shift};
    for (uint64_t i = 0; i < count; i++) {
        if (isnan(x[i]) || isnan(y[i])) continue;
        const double u = x[i] - x_shift, v = y[i] - y_shift;
        p.x.rest += u, p.y.rest += v;
        p.xx += u * u, p.yy += v * v, p.xy += u * v;
        p.y.count = ++p.x.count;
    }
    return p;
}

static double better_shift(sm_shifted x)
{
    const double mean = x.shift + x.rest / x.count;
    return isfinite(mean) ? mean : 0;
}

/* The slow way, about the means of the shared observations themselves. */
static pair sum_directly(const double *x, const double *y, uint64_t count)
{
    pair p = sum_about(x, y, count, 0, 0);
    for (int round = 0; round < 2; round++)
        p = sum_about(x, y, count, better_shift(p.x), better_shift(p.y));
    return p;
}

/* Whether taking the mean out of these sums costs at most six bits. A row's shift can be far from
 * the mean of the part that it shares with another, and NaN says that BLAS met an infinity. */
static bool well_shifted(sm_shifted x, double squares)
{
    return 64 * x.rest * x.rest <= 63 * x.count * squares;
}

static void multiply(double *const *m, const sm_kernels *kernels, const sm_pairs_side *x,
                     const sm_pairs_side *y)
{
    sm_panel_multiply(kernels, m[XY], &x->shifted, &y->shifted, false);
    if (x->complete && y->complete) return;
    sm_panel_multiply(kernels, m[COUNT], &x->present, &y->present, false);
    sm_panel_multiply(kernels, m[X], &x->shifted, &y->present, false);
    sm_panel_multiply(kernels, m[XX], &x->squared, &y->present, false);
    if (x == y) return; /* the other two are the transposes of these */
    sm_panel_multiply(kernels, m[Y], &x->present, &y->shifted, false);
    sm_panel_multiply(kernels, m[YY], &x->present, &y->squared, false);
}

static pair pair_at(double *const *m, const sm_pairs_side *x, const sm_pairs_side *y, uint64_t i,
                    uint64_t j)
{
    const sm_moments *u = &x->moments, *v = &y->moments;
    const uint64_t at = i * y->values.rows + j, across = j * y->values.rows + i;
    if (x->complete && y->complete)
        return (pair){{u->count[i], u->shift[i], u->rest[i]},
                      {v->count[j], v->shift[j], v->rest[j]},
                      u->squares[i],
                      v->squares[j],
                      m[XY][at]};

    const pair p = {{m[COUNT][at], u->shift[i], m[X][at]},
                    {m[COUNT][at], v->shift[j], x == y ? m[X][across] : m[Y][at]},
                    m[XX][at],
                    x == y ? m[XX][across] : m[YY][at],
                    m[XY][at]};
    if (well_shifted(p.x, p.xx) && well_shifted(p.y, p.yy)) return p;
    return sum_directly(sm_panel_row(&x->values, i), sm_panel_row(&y->values, j),
                        x->values.columns);
}

sm_status sm_pairs_add(sm_pairs *pairs, const sm_kernels *kernels, bool diagonal, sm_tally *tally,
                       sm_error *err)
{
    sm_pairs_side *x = &pairs->x, *y = diagonal ? x : &pairs->y;
    const uint64_t rows = x->values.rows, columns = y->values.rows;
    SM_TRY(prepare(x, kernels, err));
    if (!diagonal) SM_TRY(prepare(y, kernels, err));
    SM_TRY(sm_bytes_reserve(&pairs->products, MATRICES * rows * columns * sizeof(double), err));
    double *matrices[MATRICES];
    for (uint64_t k = 0; k < MATRICES; k++)
        matrices[k] = (double *)pairs->products.data + k * rows * columns;
    multiply(matrices, kernels, x, y);

    uint64_t slot = 0;
    for (uint64_t i = 0; i < rows; i++) {
        for (uint64_t j = 0; j < (diagonal ? i + 1 : columns); j++, slot++) {
            const pair p = pair_at(matrices, x, y, i, j);
            sm_exact *sums = tally->sums + slot * SUMS;
            tally->marks[slot].count += (uint64_t)p.x.count;
            sm_add_values(&sums[X], p.x);
            sm_add_values(&sums[Y], p.y);
            sm_add_products(&sums[XX], p.x, p.x, p.xx);
            sm_add_products(&sums[YY], p.y, p.y, p.yy);
            sm_add_products(&sums[XY], p.x, p.y, p.xy);
        }
    }
    return SM_OK;
}

static void free_side(sm_pairs_side *side)
{
    sm_panel_free(&side->values);
    sm_panel_free(&side->shifted);
    sm_panel_free(&side->squared);
    sm_panel_free(&side->present);
    sm_moments_free(&side->moments);
}

void sm_pairs_free(sm_pairs *pairs)
{
    free_side(&pairs->x);
    free_side(&pairs->y);
    sm_bytes_free(&pairs->products);
}

static double norm_of(const sm_exact *squares, sm_shifted x)
{
    const double centered = sm_centered_products(squares, x, x);
    return centered < 0 ? 0 : sqrt(centered);
}

void sm_pairs_finish(const sm_tally *tally, uint64_t rows, uint64_t columns, bool diagonal,
                     const sm_measure *measure, double *block, unsigned *why)
{
    uint64_t slot = 0;
    for (uint64_t i = 0; i < rows; i++) {
        for (uint64_t j = 0; j < (diagonal ? i + 1 : columns); j++, slot++) {
            const sm_exact *sums = tally->sums + slot * SUMS;
            const sm_shifted x = sm_about_mean(&sums[X], tally->marks[slot].count);
            const sm_shifted y = sm_about_mean(&sums[Y], tally->marks[slot].count);
            block[i * columns + j] = sm_measure_pair(
                measure, x.count, sm_centered_products(&sums[XY], x, y), norm_of(&sums[XX], x),
                norm_of(&sums[YY], y), diagonal && i == j, why);
        }
    }
    if (diagonal) sm_mirror_lower(block, rows);
}
