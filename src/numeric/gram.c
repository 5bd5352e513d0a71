/* Covariances, correlations and sums of products of variables that all fit one cell, with no value
 * missing. */
#include "base/checked.h"
#include "kernel/copy.h"
#include "numeric/moments.h"
#include "numeric/panel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Cells are multiplied in *runs* that share the shifts of their first. */
typedef struct {
    uint64_t variables;
    uint64_t cells, observations; /* in this run */
    sm_moments first;
    sm_panel panel;
    sm_bytes products;
} sm_gram;

/* The accumulator holds each variable's sum, then the lower triangle of products by rows. */
static uint64_t row_at(uint64_t variables, uint64_t i)
{
    return variables + i * (i + 1) / 2;
}

static sm_accumulator_size size(const sm_reduction *reduction, const sm_box *region, bool one_cell)
{
    (void)one_cell;
    const uint64_t variables = sm_slot_count(reduction, region);
    return (sm_accumulator_size){sm_add(variables, sm_mul(variables, variables + 1) / 2),
                                 .marks = 1};
}

static sm_reducer_cost cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    (void)one_cell;
    const uint64_t variables = sm_slot_count(reduction, cell),
                   observations = sm_slot_length(reduction, cell);
    const uint64_t products = sm_mul(sm_mul(variables, variables), sizeof(double));
    const double pairs = (double)variables * (double)variables / 2;
    return (sm_reducer_cost){pairs * (double)observations * SM_PER_PRODUCT,
                             pairs * 2 * SM_PER_DEPOSIT,
                             sm_add(sm_add(products, sm_panel_bytes(variables, observations)),
                                    sm_add(sm_moments_bytes(variables), sm_blas_bytes(variables)))};
}

static sm_status begin_run(sm_gram *gram, const sm_reducing *state, const sm_slab *cell,
                           sm_error *err)
{
    const uint64_t variables = gram->variables;
    SM_TRY(sm_moments_reserve(&gram->first, variables, err));
    SM_TRY(sm_bytes_reserve(&gram->products, variables * variables * sizeof(double), err));
    sm_moments_take(&gram->first, state->kernels, cell,
                    &(sm_reduction){.axes = state->reduction->axes});
    if (state->reduction->uncentered) memset(gram->first.shift, 0, variables * sizeof(double));
    memset(gram->first.rest, 0, variables * sizeof(double));
    return SM_OK;
}

/* Whether the cell already lies as variables by observations. */
static bool lies_as_panel(const sm_box *box, sm_axes observed)
{
    bool inside = false;
    for (int a = 0; a < box->ndim; a++) {
        if (box->count[a] == 1) continue;
        if (inside && !sm_axes_has(observed, a)) return false;
        inside = sm_axes_has(observed, a);
    }
    return true;
}

static void flush(sm_reducing *state)
{
    sm_gram *gram = state->work;
    sm_accumulator *accumulator = &state->accumulator;
    if (gram->cells == 0) return;
    const double count = (double)gram->observations,
                 *products = (const double *)gram->products.data;
    const double *shift = gram->first.shift, *rest = gram->first.rest;
    for (uint64_t i = 0; i < gram->variables; i++) {
        const sm_shifted x = {count, shift[i], rest[i]};
        sm_exact *row = &accumulator->sums[row_at(gram->variables, i)];
        sm_add_values(&accumulator->sums[i], x);
        for (uint64_t j = 0; j <= i; j++) {
            const double sum = products[i * gram->variables + j];
            if (state->reduction->uncentered)
                sm_exact_add(&row[j], sum);
            else
                sm_add_products(&row[j], x, (sm_shifted){count, shift[j], rest[j]}, sum);
        }
    }
    accumulator->marks->count += gram->observations;
    gram->cells = gram->observations = 0;
}

static sm_status add(sm_reducing *state, const sm_slab *cell, sm_error *err)
{
    sm_gram *gram = state->work;
    const sm_kernels *kernels = state->kernels;
    const sm_axes observed = state->reduction->axes;
    const uint64_t observations = sm_extent_on(cell->box.ndim, cell->box.count, observed);
    gram->variables = sm_extent_on(cell->box.ndim, cell->box.count, ~observed);
    SM_TRY(sm_panel_shape(&gram->panel, gram->variables, observations, err));
    if ((double)(gram->observations + observations) > SM_RUN_CELLS * gram->first.length)
        flush(state); /* the first was a short cell at an edge */
    if (gram->cells == 0) SM_TRY(begin_run(gram, state, cell, err));

    const double *rows = lies_as_panel(&cell->box, observed) ? sm_cell_values(cell) : NULL;
    if (!rows) {
        const sm_slab turned = sm_panel_slab(&gram->panel, &cell->box, observed);
        sm_copy(kernels, &turned, cell);
    }
    sm_panel_shift(&gram->panel, kernels, rows, gram->first.shift, gram->first.rest);
    sm_panel_multiply(kernels, (double *)gram->products.data, &gram->panel, &gram->panel,
                      gram->cells > 0);
    gram->observations += observations;
    if (++gram->cells == SM_RUN_CELLS) flush(state);
    return SM_OK;
}

static void release(void *work)
{
    sm_gram *gram = work;
    sm_moments_free(&gram->first);
    sm_panel_free(&gram->panel);
    sm_bytes_free(&gram->products);
}

static sm_status finish(sm_reducing *state, const sm_statistic *statistic, void *results,
                        unsigned *why, sm_error *err)
{
    const sm_accumulator *accumulator = &state->accumulator;
    const uint64_t variables = sm_slot_count(state->reduction, &state->region);
    double *matrix = results;
    struct {
        sm_shifted sum;
        double norm;
    } *each = calloc(variables, sizeof *each);
    if (!each) return sm_fail_memory(err);

    for (uint64_t i = 0; i < variables; i++) {
        const sm_exact *row = &accumulator->sums[row_at(variables, i)];
        const sm_shifted x = each[i].sum =
            sm_about_mean(&accumulator->sums[i], accumulator->marks->count);
        const double squares = sm_centered_products(&row[i], x, x);
        each[i].norm = squares < 0 ? 0 : sqrt(squares);
        for (uint64_t j = 0; j <= i; j++)
            matrix[i * variables + j] =
                state->reduction->uncentered
                    ? (double)sm_exact_value(&row[j])
                    : sm_statistic_of_pair(statistic, x.count,
                                           sm_centered_products(&row[j], x, each[j].sum),
                                           each[i].norm, each[j].norm, i == j, why);
    }
    free(each);
    sm_mirror_lower(matrix, variables);
    return SM_OK;
}

const sm_reducer sm_gram_reducer = {.matrix = true,
                                    .observations = 512,
                                    .run_cells = SM_RUN_CELLS,
                                    .work_bytes = sizeof(sm_gram),
                                    .size = size,
                                    .cost = cost,
                                    .add = add,
                                    .flush = flush,
                                    .finish = finish,
                                    .release = release};
