/* One block of a matrix of covariances, correlations or sums of products, with no value missing.
 * Its products are summed in plain float64, so one rank must be given all of its observations, in
 * order. */
#include "base/checked.h"
#include "numeric/moments.h"
#include "numeric/panel.h"

#include <math.h>
#include <string.h>

/* The variables of the block's rows, or of its columns. */
typedef struct {
    sm_panel panel;
    sm_moments moments; /* of all observations so far */
} side;

typedef struct {
    side sides[2];
    sm_bytes products;
    uint64_t observations, shifted_at; /* so far, and when the shifts were taken */
} block;

static bool is_diagonal(const sm_reducing *state)
{
    return state->region.start[0] == state->region.start[1];
}

static sm_accumulator_size size(const sm_reduction *reduction, const sm_box *region, bool one_cell)
{
    (void)reduction, (void)region, (void)one_cell;
    return (sm_accumulator_size){0};
}

static sm_reducer_cost cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    (void)reduction, (void)one_cell;
    const uint64_t rows = cell->count[0];
    return (sm_reducer_cost){
        (double)sm_box_volume(cell) * SM_PER_PRODUCT,
        .bytes = 2 * (sm_panel_bytes(rows, cell->count[2]) + sm_moments_bytes(rows)) +
                 sm_blas_bytes(rows) + rows * rows * sizeof(double)};
}

/* Makes the sums those about the means of the observations so far. */
static void shift_to_means(block *b, bool diagonal)
{
    sm_moments *x = &b->sides[0].moments, *y = &b->sides[!diagonal].moments;
    const double count = (double)b->observations;
    for (side *s = b->sides; s <= b->sides + !diagonal; s++) {
        sm_moments *m = &s->moments;
        for (uint64_t i = 0; i < m->slots; i++) {
            const double mean = m->shift[i] + m->rest[i] / count;
            m->low[i] = isfinite(mean) ? mean - m->shift[i] : 0;
        }
    }
    const double *dx = x->low, *dy = y->low;
    for (uint64_t i = 0; i < x->slots; i++) {
        double *row = (double *)b->products.data + i * y->slots;
        for (uint64_t j = 0; j < (diagonal ? i + 1 : y->slots); j++)
            row[j] += dy[j] * (count * dx[i] - x->rest[i]) - dx[i] * y->rest[j];
    }
    for (side *s = b->sides; s <= b->sides + !diagonal; s++) {
        sm_moments *m = &s->moments;
        for (uint64_t i = 0; i < m->slots; i++) {
            m->squares[i] += m->low[i] * (count * m->low[i] - 2 * m->rest[i]);
            m->rest[i] -= count * m->low[i];
            m->shift[i] += m->low[i];
        }
    }
    b->shifted_at = b->observations;
}

static sm_status add_side(side *s, const sm_reducing *state, const sm_slab *cell, bool first,
                          sm_error *err)
{
    const uint64_t rows = sm_slot_count(state->reduction, &cell->box);
    sm_moments *m = &s->moments;
    SM_TRY(sm_panel_shape(&s->panel, rows, cell->box.count[2], err));
    if (first) {
        SM_TRY(sm_moments_reserve(m, rows, err));
        sm_moments_take(m, state->kernels, cell, state->reduction);
        if (state->reduction->uncentered) memset(m->shift, 0, rows * sizeof(double));
    } else {
        sm_cell_sweep(state->kernels, SM_SWEEP_DEVIATE, cell, state->reduction->axes, m->shift,
                      m->rest, m->squares);
    }
    sm_panel_shift(&s->panel, state->kernels, sm_cell_values(cell), m->shift, m->high);
    return SM_OK;
}

static sm_status add(sm_reducing *state, const sm_slab *cells, sm_error *err)
{
    block *b = state->work;
    const bool diagonal = is_diagonal(state), first = cells->box.start[2] == 0;
    const uint64_t observations = cells->box.count[2];
    if (first) b->observations = 0, b->shifted_at = observations;
    if (!state->reduction->uncentered &&
        b->observations + observations > SM_RUN_CELLS * b->shifted_at)
        shift_to_means(b, diagonal);
    SM_TRY(sm_bytes_reserve(&b->products,
                            state->region.count[0] * state->region.count[1] * sizeof(double), err));
    for (int i = 0; i <= !diagonal; i++)
        SM_TRY(add_side(&b->sides[i], state, &cells[i], first, err));
    sm_panel_multiply(state->kernels, (double *)b->products.data, &b->sides[0].panel,
                      &b->sides[!diagonal].panel, !first);
    b->observations += observations;
    return SM_OK;
}

static sm_status finish(sm_reducing *state, const sm_statistic *statistic, void *results,
                        unsigned *why, sm_error *err)
{
    (void)err;
    block *b = state->work;
    const bool diagonal = is_diagonal(state);
    const double count = (double)b->observations;
    for (side *s = b->sides; s <= b->sides + !diagonal; s++) {
        sm_moments *m = &s->moments;
        for (uint64_t i = 0; i < m->slots; i++) {
            const double squares = m->squares[i] - m->rest[i] * (m->rest[i] / count);
            m->high[i] = squares < 0 ? 0 : sqrt(squares);
        }
    }
    const sm_moments *x = &b->sides[0].moments, *y = &b->sides[!diagonal].moments;
    const double *x_norms = x->high, *y_norms = y->high;
    for (uint64_t i = 0; i < x->slots; i++) {
        const double *products = (const double *)b->products.data + i * y->slots,
                     off = x->rest[i] / count;
        double *row = (double *)results + i * y->slots;
        const uint64_t beside = diagonal ? i : y->slots;
        if (state->reduction->uncentered) {
            memcpy(row, products, (beside + diagonal) * sizeof *row);
            continue;
        }
        for (uint64_t j = 0; j < beside + diagonal; j++) row[j] = products[j] - off * y->rest[j];
        sm_statistic_of_pairs(state->kernels, statistic, count, row, x_norms[i], y_norms, beside,
                              why);
        if (diagonal)
            row[i] =
                sm_statistic_of_pair(statistic, count, row[i], x_norms[i], x_norms[i], true, why);
    }
    if (diagonal) sm_mirror_lower(results, x->slots);
    return SM_OK;
}

static void release(void *work)
{
    block *b = work;
    for (int i = 0; i < 2; i++) {
        sm_panel_free(&b->sides[i].panel);
        sm_moments_free(&b->sides[i].moments);
    }
    sm_bytes_free(&b->products);
}

const sm_reducer sm_block_reducer = {.blocks = true,
                                     .observations = 768,
                                     .work_bytes = sizeof(block),
                                     .size = size,
                                     .cost = cost,
                                     .add = add,
                                     .finish = finish,
                                     .release = release};
