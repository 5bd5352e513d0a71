#include "stats/gram.h"

#include "base/checked.h"
#include "kernel/copy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The tally holds each variable's sum, then the lower triangle of products by rows. */
static uint64_t product_at(uint64_t variables, uint64_t i, uint64_t j)
{
    return variables + i * (i + 1) / 2 + j;
}

sm_tally_size sm_gram_tally_size(uint64_t variables)
{
    return (sm_tally_size){sm_add(variables, sm_mul(variables, variables + 1) / 2), 1};
}

uint64_t sm_gram_bytes(uint64_t variables, uint64_t observations)
{
    const uint64_t products = sm_mul(sm_mul(variables, variables), sizeof(double));
    return sm_add(sm_add(products, sm_panel_bytes(variables, observations)),
                  sm_add(sm_moments_bytes(variables), sm_blas_bytes(variables)));
}

static sm_status begin_run(sm_gram *gram, const sm_kernels *kernels, const sm_slab *cell,
                           sm_axes observed, sm_error *err)
{
    const uint64_t variables = gram->variables;
    SM_TRY(sm_moments_reserve(&gram->first, variables, err));
    SM_TRY(sm_bytes_reserve(&gram->products, variables * variables * sizeof(double), err));
    sm_moments_take(&gram->first, kernels, cell, &(sm_gather){.axes = observed});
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

sm_status sm_gram_add(sm_gram *gram, const sm_kernels *kernels, const sm_slab *cell,
                      sm_axes observed, sm_tally *tally, sm_error *err)
{
    const uint64_t observations = sm_extent_on(cell->box.ndim, cell->box.count, observed);
    gram->variables = sm_extent_on(cell->box.ndim, cell->box.count, ~observed);
    SM_TRY(sm_panel_shape(&gram->panel, gram->variables, observations, err));
    if ((double)(gram->observations + observations) > SM_GRAM_RUN_CELLS * gram->first.length)
        sm_gram_flush(gram, tally); /* the first was a short cell at an edge */
    if (gram->cells == 0) SM_TRY(begin_run(gram, kernels, cell, observed, err));

    const double *rows = lies_as_panel(&cell->box, observed) ? sm_cell_values(cell) : NULL;
    if (!rows) {
        const sm_slab turned = sm_panel_slab(&gram->panel, 0, &cell->box, observed);
        sm_copy(kernels, &turned, cell);
    }
    sm_panel_shift(&gram->panel, kernels, rows, gram->first.shift, gram->first.rest);
    sm_panel_multiply(kernels, (double *)gram->products.data, &gram->panel, &gram->panel,
                      gram->cells > 0);
    gram->observations += observations;
    if (++gram->cells == SM_GRAM_RUN_CELLS) sm_gram_flush(gram, tally);
    return SM_OK;
}

void sm_gram_flush(sm_gram *gram, sm_tally *tally)
{
    if (gram->cells == 0) return;
    const double count = (double)gram->observations,
                 *products = (const double *)gram->products.data;
    const double *shift = gram->first.shift, *rest = gram->first.rest;
    for (uint64_t i = 0; i < gram->variables; i++) {
        const sm_shifted x = {count, shift[i], rest[i]};
        sm_exact *row = &tally->sums[product_at(gram->variables, i, 0)];
        sm_add_values(&tally->sums[i], x);
        for (uint64_t j = 0; j <= i; j++)
            sm_add_products(&row[j], x, (sm_shifted){count, shift[j], rest[j]},
                            products[i * gram->variables + j]);
    }
    tally->marks->count += gram->observations;
    gram->cells = gram->observations = 0;
}

void sm_gram_free(sm_gram *gram)
{
    sm_moments_free(&gram->first);
    sm_panel_free(&gram->panel);
    sm_bytes_free(&gram->products);
}

sm_status sm_gram_finish(const sm_tally *tally, uint64_t variables, const sm_measure *measure,
                         double *matrix, unsigned *why, sm_error *err)
{
    struct {
        sm_shifted sum;
        double norm;
    } *each = calloc(variables, sizeof *each);
    if (!each) return sm_fail_memory(err);

    for (uint64_t i = 0; i < variables; i++) {
        const sm_exact *row = &tally->sums[product_at(variables, i, 0)];
        const sm_shifted x = each[i].sum = sm_about_mean(&tally->sums[i], tally->marks->count);
        const double squares = sm_centered_products(&row[i], x, x);
        each[i].norm = squares < 0 ? 0 : sqrt(squares);
        for (uint64_t j = 0; j <= i; j++)
            matrix[i * variables + j] =
                sm_measure_pair(measure, x.count, sm_centered_products(&row[j], x, each[j].sum),
                                each[i].norm, each[j].norm, i == j, why);
    }
    free(each);
    sm_mirror_lower(matrix, variables);
    return SM_OK;
}

void sm_mirror_lower(double *matrix, uint64_t side)
{
    enum { BAND = 16 }; /* rows written together, so that each cache line read is used whole */
    for (uint64_t top = 0; top < side; top += BAND)
        for (uint64_t j = top + 1; j < side; j++)
            for (uint64_t i = top; i < sm_min(top + BAND, j); i++)
                matrix[i * side + j] = matrix[j * side + i];
}
