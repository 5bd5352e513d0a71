/* The reductions of a pass, from cells to stores. */
#include "base/checked.h"
#include "run/work.h"

#include <string.h>

sm_status sm_reductions_begin(sm_work *work, sm_error *err)
{
    const sm_pass *pass = work->pass;
    sm_gathered *gathered = &work->gathered;
    bool *shared;
    gathered->why_count = pass->op_count + (pass->feed == SM_FEED_PANELS);
    for (size_t i = 0; i < pass->reduction_count; i++)
        gathered->why_count += pass->reductions[i].yield_count;
    SM_TRY(SM_NEW(&work->arena, gathered->why, gathered->why_count, err));
    SM_TRY(SM_NEW(&work->arena, gathered->tallies, pass->reduction_count, err));
    SM_TRY(SM_NEW(&work->arena, shared, pass->reduction_count, err));
    SM_TRY(SM_NEW(&work->arena, work->reducers, pass->reduction_count, err));
    gathered->shared = shared;
    gathered->tally_count = pass->reduction_count;

    uint64_t *why = gathered->why + pass->op_count;
    for (size_t i = 0; i < pass->reduction_count; why += pass->reductions[i++].yield_count) {
        work->reducers[i].why = why;
        shared[i] = pass->reductions[i].scope == SM_SCOPE_SHARED;
        if (shared[i])
            SM_TRY(sm_tally_reset(&gathered->tallies[i],
                                  sm_pass_tally_size(pass, &pass->reductions[i]), err));
    }
    return SM_OK;
}

sm_status sm_reductions_begin_unit(sm_work *work, const sm_box *unit, sm_error *err)
{
    const sm_pass *pass = work->pass;
    for (size_t i = 0; i < pass->reduction_count; i++) {
        const sm_reduction *r = &pass->reductions[i];
        if (r->scope == SM_SCOPE_SHARED) continue;
        const bool owned = r->scope == SM_SCOPE_OWNED;
        const uint64_t most =
            sm_pass_extent(pass, owned ? pass->unit : pass->tile, ~r->gather.axes);
        const uint64_t slots = sm_extent_on(unit->ndim, unit->count, ~r->gather.axes);
        SM_TRY(sm_bytes_reserve(&work->reducers[i].results, r->yield_count * most * sizeof(double),
                                err));
        if (owned)
            SM_TRY(sm_tally_reset(&work->gathered.tallies[i],
                                  sm_moments_tally_size(&r->gather, slots), err));
    }
    return SM_OK;
}

/* Where one yield of a reduction over `region` is collected. */
static sm_slab results_of(const sm_work *work, size_t index, size_t yield, const sm_box *region)
{
    const sm_box box = sm_box_collapse(region, work->pass->reductions[index].gather.axes);
    return sm_slab_in((double *)work->reducers[index].results.data + yield * sm_box_volume(&box),
                      SM_FLOAT64, &box, box.count);
}

static sm_status finish_cell(sm_work *work, size_t index, const sm_box *tile, const sm_box *slots,
                             sm_error *err)
{
    const sm_reduction *r = &work->pass->reductions[index];
    SM_TRY(sm_bytes_reserve(&work->by, sm_box_volume(slots) * sizeof(double), err));
    const sm_slab found = sm_slab_in(work->by.data, SM_FLOAT64, slots, slots->count);
    for (size_t y = 0; y < r->yield_count; y++) {
        const sm_slab results = results_of(work, index, y, tile),
                      place = sm_slab_part(&results, slots);
        unsigned why = 0;
        sm_moments_finish(&work->moments, &r->yields[y].measure, sm_cell_values(&found), &why);
        sm_copy(&work->context->kernels, &place, &found);
        work->reducers[index].why[y] |= why;
    }
    return SM_OK;
}

static sm_status add_moments(sm_work *work, size_t index, const sm_box *unit, const sm_box *tile,
                             const sm_slab *cell, sm_error *err)
{
    const sm_reduction *r = &work->pass->reductions[index];
    const sm_box slots = sm_box_collapse(&cell->box, r->gather.axes);
    SM_TRY(sm_moments_reserve(&work->moments, sm_box_volume(&slots), err));
    sm_moments_take(&work->moments, &work->context->kernels, cell, &r->gather);
    if (r->scope == SM_SCOPE_DIRECT) return finish_cell(work, index, tile, &slots, err);
    const sm_box region =
        sm_box_collapse(r->scope == SM_SCOPE_OWNED ? unit : &work->pass->box, r->gather.axes);
    sm_moments_deposit(&work->moments, &r->gather, &slots, &work->gathered.tallies[index], &region);
    return SM_OK;
}

static sm_status add_pairs(sm_work *work, size_t index, const sm_slab *cell, sm_error *err)
{
    const sm_axes observed = work->pass->reductions[index].gather.axes;
    const sm_box *box = &cell->box;
    sm_pairs *pairs = &work->reducers[index].pairs;
    SM_TRY(sm_panel_shape(&pairs->x.values, sm_extent_on(box->ndim, box->count, ~observed),
                          sm_extent_on(box->ndim, box->count, observed), err));
    const sm_slab panel = sm_panel_slab(&pairs->x.values, 0, box, observed);
    sm_copy(&work->context->kernels, &panel, cell);
    return sm_pairs_add(pairs, &work->context->kernels, true, &work->gathered.tallies[index], err);
}

sm_status sm_reductions_add(sm_work *work, const sm_box *unit, const sm_box *tile,
                            const sm_slab *cell, sm_error *err)
{
    for (size_t i = 0; i < work->pass->reduction_count; i++) {
        const sm_reduction *r = &work->pass->reductions[i];
        if (r->kind == SM_REDUCE_MOMENTS) SM_TRY(add_moments(work, i, unit, tile, cell, err));
        if (r->kind == SM_REDUCE_PAIRS) SM_TRY(add_pairs(work, i, cell, err));
        if (r->kind == SM_REDUCE_GRAM)
            SM_TRY(sm_gram_add(&work->reducers[i].gram, &work->context->kernels, cell,
                               r->gather.axes, &work->gathered.tallies[i], err));
    }
    return SM_OK;
}

static sm_status put_results(sm_work *work, size_t index, const sm_box *region, sm_error *err)
{
    const sm_reduction *r = &work->pass->reductions[index];
    for (size_t y = 0; y < r->yield_count; y++) {
        const sm_store store = sm_pass_store(work->pass, r, &r->yields[y]);
        const sm_slab results = results_of(work, index, y, region);
        SM_TRY(sm_store_put(&work->scratch, &store, &results, err));
    }
    return SM_OK;
}

sm_status sm_reductions_end_tile(sm_work *work, const sm_box *tile, sm_error *err)
{
    for (size_t i = 0; i < work->pass->reduction_count; i++) {
        const sm_reduction *r = &work->pass->reductions[i];
        if (r->scope == SM_SCOPE_DIRECT) SM_TRY(put_results(work, i, tile, err));
    }
    return SM_OK;
}

static sm_status finish_tally(sm_work *work, size_t index, size_t yield, double *results,
                              sm_error *err)
{
    const sm_pass *pass = work->pass;
    const sm_reduction *r = &pass->reductions[index];
    const sm_tally *tally = &work->gathered.tallies[index];
    const sm_measure *measure = &r->yields[yield].measure;
    const uint64_t slots = sm_pass_extent(pass, pass->box.count, ~r->gather.axes);
    unsigned why = 0;
    if (r->kind == SM_REDUCE_MOMENTS)
        sm_moments_finish_tally(tally, &r->gather,
                                sm_pass_extent(pass, pass->box.count, r->gather.axes), measure,
                                results, &why);
    else if (r->kind == SM_REDUCE_PAIRS)
        sm_pairs_finish(tally, slots, slots, true, measure, results, &why);
    else
        SM_TRY(sm_gram_finish(tally, slots, measure, results, &why, err));
    work->reducers[index].why[yield] |= why;
    return SM_OK;
}

sm_status sm_reductions_end_unit(sm_work *work, const sm_box *unit, sm_error *err)
{
    for (size_t i = 0; i < work->pass->reduction_count; i++) {
        const sm_reduction *r = &work->pass->reductions[i];
        if (r->kind == SM_REDUCE_GRAM)
            sm_gram_flush(&work->reducers[i].gram, &work->gathered.tallies[i]);
        if (r->scope != SM_SCOPE_OWNED) continue;
        for (size_t y = 0; y < r->yield_count; y++)
            SM_TRY(finish_tally(work, i, y, (double *)results_of(work, i, y, unit).data, err));
        SM_TRY(put_results(work, i, unit, err));
    }
    return SM_OK;
}

void sm_reductions_join(sm_work *work, const sm_comm *comm)
{
    const sm_gathered *gathered = &work->gathered;
    sm_reduce(comm, gathered->why, gathered->why_count, sizeof *gathered->why, sm_merge_or);
    for (size_t i = 0; i < gathered->tally_count; i++) {
        const sm_tally *tally = &gathered->tallies[i];
        if (!gathered->shared[i]) continue;
        sm_reduce(comm, tally->sums, tally->size.sums, sizeof *tally->sums, sm_merge_sums);
        sm_reduce(comm, tally->marks, tally->size.marks, sizeof *tally->marks, sm_merge_marks);
    }
}

static void warn_of_statistic(sm_notes *notes, const sm_stat *stat, uint64_t why)
{
    sm_text reasons = {0};
    if (why & SM_WHY_NOT_FINITE)
        sm_text_print(
            &reasons, "; %s",
            stat->measure.skipna
                ? "some values are infinite"
                : "some values are missing or infinite ('skipna: true' leaves out the missing)");
    if (why & SM_WHY_EMPTY) sm_text_print(&reasons, "; for some results, all values are missing");
    if (why & SM_WHY_CONSTANT) sm_text_print(&reasons, "; a constant row has no correlation");
    if (why & SM_WHY_TOO_FEW)
        sm_text_print(&reasons, "; there are too few observations for ddof %g",
                      stat->measure.kind == SM_MEASURE_CORRCOEF ? 1 : stat->measure.ddof);
    if (reasons.size)
        sm_warn(notes, "the statistic '%s' has NaN%s in it:%s", stat->spec->name,
                why & SM_WHY_TOO_FEW ? " or infinity" : "", reasons.data + 1);
    sm_text_free(&reasons);
}

static void warn_of_operand(sm_notes *notes, const sm_op *op, uint64_t why)
{
    if (why & SM_WHY_CONSTANT)
        sm_warn(notes, "%s: a constant row cannot be standardized, and becomes 0", op->step->where);
    if (why & SM_WHY_TOO_FEW)
        sm_warn(notes,
                "%s: there are too few values for ddof %g, so some deviations are not finite",
                op->step->where, op->measure.ddof);
}

static sm_status keep_yield(sm_work *work, size_t index, size_t y, sm_error *err)
{
    const sm_reduction *r = &work->pass->reductions[index];
    const sm_store store = sm_pass_store(work->pass, r, &r->yields[y]);
    sm_bytes *memory = &work->kept[store.id].memory;
    if (store.in_memory) {
        SM_TRY(sm_bytes_reserve(memory, sm_store_bytes(&store), err));
        SM_TRY(finish_tally(work, index, y, (double *)memory->data, err));
    }
    if (r->yields[y].stat)
        warn_of_statistic(&work->context->notes, r->yields[y].stat, work->reducers[index].why[y]);
    if (r->yields[y].op)
        warn_of_operand(&work->context->notes, r->yields[y].op, work->reducers[index].why[y]);
    return SM_OK;
}

sm_status sm_reductions_finish(sm_work *work, sm_error *err)
{
    const sm_pass *pass = work->pass;
    if (pass->feed == SM_FEED_PANELS)
        warn_of_statistic(&work->context->notes, pass->matrix, *work->gathered.why);
    for (size_t i = 0; i < pass->op_count; i++)
        warn_of_operand(&work->context->notes, &pass->ops[i], work->gathered.why[i]);
    for (size_t i = 0; i < pass->reduction_count; i++)
        for (size_t y = 0; y < pass->reductions[i].yield_count; y++)
            SM_TRY(keep_yield(work, i, y, err));
    return SM_OK;
}
