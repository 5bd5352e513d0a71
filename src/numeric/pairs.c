/* Covariance and correlation matrices where each pair of variables uses the observations that both
 * have. The pairs are those of some rows with some columns. On the diagonal of the matrix both are
 * the same variables, and only the lower triangle is gathered. */
#include "base/checked.h"
#include "kernel/copy.h"
#include "numeric/comoments.h"
#include "numeric/moments.h"
#include "numeric/panel.h"

#include <math.h>

typedef struct {
    sm_panel values;                    /* with NaN where missing */
    sm_panel shifted, squared, present; /* 0 where missing */
    sm_moments moments;
    bool complete; /* nothing is missing */
} sm_pairs_side;

typedef struct {
    sm_pairs_side x, y; /* y is unused on the diagonal */
    sm_bytes products;
} sm_pairs;

/* The matrices that BLAS makes. */
enum { X, Y, XX, YY, XY, COUNT, MATRICES };

typedef struct {
    uint64_t rows, columns;
    bool diagonal;
} block;

static block block_of(const sm_reduction *reduction, const sm_box *box)
{
    if (reduction->reducer->blocks)
        return (block){box->count[0], box->count[1], box->start[0] == box->start[1]};
    return (block){sm_slot_count(reduction, box), sm_slot_count(reduction, box), true};
}

static sm_accumulator_size size(const sm_reduction *reduction, const sm_box *region, bool one_cell)
{
    (void)one_cell;
    const block b = block_of(reduction, region);
    const uint64_t count =
        reduction->reducer->blocks ? sm_mul(b.rows, b.columns) : sm_mul(b.rows, b.rows + 1) / 2;
    return (sm_accumulator_size){sm_mul(count, SM_PAIR_SUMS), .marks = count};
}

static sm_reducer_cost cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    const uint64_t side = block_of(reduction, cell).rows,
                   observations = sm_slot_length(reduction, cell);
    const uint64_t sides = reduction->reducer->blocks ? 2 : 1;
    const uint64_t each =
        sm_add(sm_mul(4, sm_panel_bytes(side, observations)), sm_moments_bytes(side));
    const double pairs = (double)size(reduction, cell, one_cell).marks;
    return (sm_reducer_cost){
        pairs * (6 * (double)(sides * observations) * SM_PER_PRODUCT + 4 * SM_PER_DEPOSIT),
        .bytes = sm_add(
            sm_mul(each, sides),
            sm_add(sm_mul(sm_mul(side, side), MATRICES * sizeof(double)), sm_blas_bytes(side)))};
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
    sm_moments_take(&one, kernels, &row, &(sm_reduction){.axes = 1, .skip = true});
    side->complete &= *one.count == (double)columns;

    const double shift = *one.shift;
    for (uint64_t c = 0; c < columns; c++) {
        const double off = isnan(values[c]) ? 0 : values[c] - shift;
        present[c] = isnan(values[c]) ? 0 : 1;
        shifted[c] = off;
        squared[c] = off * off;
    }
}

static sm_status prepare(sm_pairs_side *side, const sm_reducing *state, const sm_slab *cell,
                         sm_error *err)
{
    const sm_kernels *kernels = state->kernels;
    const uint64_t rows = sm_slot_count(state->reduction, &cell->box),
                   columns = sm_slot_length(state->reduction, &cell->box);
    SM_TRY(sm_panel_shape(&side->values, rows, columns, err));
    const sm_slab panel = sm_panel_slab(&side->values, &cell->box, state->reduction->axes);
    sm_copy(kernels, &panel, cell);
    SM_TRY(sm_panel_shape(&side->shifted, rows, columns, err));
    SM_TRY(sm_panel_shape(&side->squared, rows, columns, err));
    SM_TRY(sm_panel_shape(&side->present, rows, columns, err));
    SM_TRY(sm_moments_reserve(&side->moments, rows, err));
    side->complete = true;
    for (uint64_t r = 0; r < rows; r++) prepare_row(side, kernels, r);
    return SM_OK;
}

static sm_pair sum_about(const double *x, const double *y, uint64_t count, double x_shift,
                         double y_shift)
{
    sm_pair p = {.x.shift = x_shift, .y.shift = y_shift};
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
static sm_pair sum_directly(const double *x, const double *y, uint64_t count)
{
    sm_pair p = sum_about(x, y, count, 0, 0);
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

static sm_pair pair_at(double *const *m, const sm_pairs_side *x, const sm_pairs_side *y, uint64_t i,
                       uint64_t j)
{
    const sm_moments *u = &x->moments, *v = &y->moments;
    const uint64_t at = i * y->values.rows + j, across = j * y->values.rows + i;
    if (x->complete && y->complete)
        return (sm_pair){{u->count[i], u->shift[i], u->rest[i]},
                         {v->count[j], v->shift[j], v->rest[j]},
                         u->squares[i],
                         v->squares[j],
                         m[XY][at]};

    const sm_pair p = {{m[COUNT][at], u->shift[i], m[X][at]},
                       {m[COUNT][at], v->shift[j], x == y ? m[X][across] : m[Y][at]},
                       m[XX][at],
                       x == y ? m[XX][across] : m[YY][at],
                       m[XY][at]};
    if (well_shifted(p.x, p.xx) && well_shifted(p.y, p.yy)) return p;
    return sum_directly(sm_panel_row(&x->values, i), sm_panel_row(&y->values, j),
                        x->values.columns);
}

static sm_status add(sm_reducing *state, const sm_slab *cells, sm_error *err)
{
    sm_pairs *pairs = state->work;
    const block b = block_of(state->reduction, &state->region);
    sm_pairs_side *x = &pairs->x, *y = b.diagonal ? x : &pairs->y;
    SM_TRY(prepare(x, state, &cells[0], err));
    if (!b.diagonal) SM_TRY(prepare(y, state, &cells[1], err));
    SM_TRY(sm_bytes_reserve(&pairs->products, MATRICES * b.rows * b.columns * sizeof(double), err));
    double *matrices[MATRICES];
    for (uint64_t k = 0; k < MATRICES; k++)
        matrices[k] = (double *)pairs->products.data + k * b.rows * b.columns;
    multiply(matrices, state->kernels, x, y);

    for (uint64_t i = 0, slot = 0; i < b.rows; i++) {
        for (uint64_t j = 0; j < (b.diagonal ? i + 1 : b.columns); j++) {
            const sm_pair p = pair_at(matrices, x, y, i, j);
            sm_pair_deposit(&state->accumulator, slot++, &p);
        }
    }
    return SM_OK;
}

static sm_status finish(sm_reducing *state, const sm_statistic *statistic, void *results,
                        unsigned *why, sm_error *err)
{
    (void)err;
    const block b = block_of(state->reduction, &state->region);
    for (uint64_t i = 0, slot = 0; i < b.rows; i++)
        for (uint64_t j = 0; j < (b.diagonal ? i + 1 : b.columns); j++)
            ((double *)results)[i * b.columns + j] =
                sm_pair_finish(&state->accumulator, slot++, statistic, b.diagonal && i == j, why);
    if (b.diagonal) sm_mirror_lower(results, b.rows);
    return SM_OK;
}

static void release(void *work)
{
    sm_pairs *pairs = work;
    for (int i = 0; i < 2; i++) {
        sm_pairs_side *side = i ? &pairs->y : &pairs->x;
        sm_panel_free(&side->values);
        sm_panel_free(&side->shifted);
        sm_panel_free(&side->squared);
        sm_panel_free(&side->present);
        sm_moments_free(&side->moments);
    }
    sm_bytes_free(&pairs->products);
}

const sm_reducer sm_pairs_reducer = {.matrix = true,
                                     .observations = 2048,
                                     .work_bytes = sizeof(sm_pairs),
                                     .size = size,
                                     .cost = cost,
                                     .add = add,
                                     .finish = finish,
                                     .release = release};

const sm_reducer sm_pairs_block_reducer = {.blocks = true,
                                           .observations = 2048,
                                           .work_bytes = sizeof(sm_pairs),
                                           .size = size,
                                           .cost = cost,
                                           .add = add,
                                           .finish = finish,
                                           .release = release};
