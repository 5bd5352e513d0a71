#include "run/work.h"

#include "base/checked.h"
#include "catalog/fill.h"

sm_status sm_work_begin(sm_work *work, sm_error *err)
{
    const sm_pass *pass = work->pass;
    work->scratch.kernels = &work->context->kernels;
    SM_TRY(SM_NEW(&work->arena, work->operands, pass->op_count, err));
    SM_TRY(sm_reductions_begin(work, err));
    return pass->chunk_bytes ? sm_reader_prepare(&work->context->reader, pass->cache_slots,
                                                 pass->chunk_bytes, err)
                             : SM_OK;
}

void sm_work_rest(sm_work *work)
{
    sm_bytes_free(&work->fed);
    sm_bytes_free(&work->drained);
    sm_bytes_free(&work->cell);
    sm_bytes_free(&work->by);
    sm_bytes_free(&work->references);
    sm_moments_free(&work->moments);
    for (size_t i = 0; work->operands && i < work->pass->op_count; i++)
        sm_bytes_free(&work->operands[i].memory);
    for (size_t i = 0; work->reducers && i < work->pass->reduction_count; i++) {
        sm_gram_free(&work->reducers[i].gram);
        sm_pairs_free(&work->reducers[i].pairs);
        sm_bytes_free(&work->reducers[i].results);
    }
    sm_blocks_free(work->blocks);
    work->blocks = NULL;
    sm_reader_release(&work->context->reader);
}

void sm_work_free(sm_work *work)
{
    sm_error ignored; /* a pass that went well has closed its files already */
    (void)sm_scratch_close(&work->scratch, SM_OK, &ignored);
    sm_work_rest(work);
    for (size_t i = 0; i < work->gathered.tally_count; i++)
        sm_tally_free(&work->gathered.tallies[i]);
    sm_arena_free(&work->arena);
}

int sm_unit_boxes(const sm_pass *pass, uint64_t unit, sm_box boxes[2])
{
    if (pass->feed == SM_FEED_PANELS) return sm_blocks_boxes(pass, unit, boxes);
    const sm_box box = sm_grid_piece(&pass->box, pass->unit, unit);
    boxes[0] = sm_box_drop(&box, box.ndim - pass->target.ndim);
    return 1;
}

static sm_status make_tile(const sm_pass *pass, const sm_box *box, sm_type type, sm_bytes *memory,
                           sm_slab *tile, sm_error *err)
{
    SM_TRY(sm_bytes_reserve(memory, sm_product(box->ndim, pass->tile) * sm_type_bytes(type), err));
    *tile = sm_slab_in(memory->data, type, box, pass->tile);
    return SM_OK;
}

static sm_status feed(sm_work *work, const sm_slab *tile, sm_error *err)
{
    const sm_pass *pass = work->pass;
    sm_reader *reader = &work->context->reader;
    if (pass->feed == SM_FEED_VIEW) return sm_view_fill(reader, &pass->view, tile, err);
    if (pass->feed == SM_FEED_STAGE)
        return sm_stage_get(reader, work->feed_folder, pass->filling, tile, err);
    const sm_origin origin = sm_store_origin(&pass->source, work->kept);
    return sm_reader_read_box(reader, &origin, tile, err);
}

/* The kernel reads the next tile while this one is worked on. */
static void hint_next(const sm_work *work, const sm_box *unit, bool last)
{
    const sm_pass *pass = work->pass;
    if (pass->feed != SM_FEED_VIEW || (last && work->unit + 1 == pass->unit_count)) return;
    const sm_box next_unit = last ? sm_grid_piece(&pass->box, pass->unit, work->unit + 1) : *unit;
    const sm_box next = sm_grid_piece(&next_unit, pass->tile, last ? 0 : work->step + 1);
    sm_view_hint(&work->context->reader, &pass->view, &next);
}

static sm_status narrow(const sm_work *work, const sm_slab *to, const sm_slab *from, sm_error *err)
{
    const sm_status rc = sm_cast(&work->context->kernels, to, from, err);
    if (rc != SM_OK)
        sm_error_prefix(err, "cannot write %s",
                        *work->pass->target.name ? work->pass->target.name : "the array");
    return rc;
}

/* `drained` is NULL if the cells' values are not wanted. It may be `fed` itself. */
static sm_status compute(sm_work *work, const sm_box *unit, const sm_slab *fed,
                         const sm_slab *drained, sm_error *err)
{
    const sm_pass *pass = work->pass;
    const sm_screening screening = {&work->context->notes,
                                    pass->unpacking ? pass->view.series->name : NULL};
    SM_TRY(sm_bytes_reserve(&work->cell, sm_product(pass->box.ndim, pass->cell) * sizeof(double),
                            err));
    SM_TRY(sm_ops_begin_tile(work, &fed->box, err));
    for (uint64_t i = 0, count = sm_grid_count(&fed->box, pass->cell); i < count; i++) {
        const sm_box box = sm_grid_piece(&fed->box, pass->cell, i);
        const sm_slab stored = sm_slab_part(fed, &box),
                      cell = sm_slab_in(work->cell.data, SM_FLOAT64, &box, box.count);
        SM_TRY(sm_unpack(&work->context->kernels, &cell, &stored, false, pass->unpacking, screening,
                         err));
        SM_TRY(sm_ops_apply(work, &cell, err));
        if (work->counts) SM_TRY(sm_reductions_add(work, unit, &fed->box, &cell, err));
        if (!drained) continue;
        const sm_slab place = sm_slab_part(drained, &box);
        SM_TRY(narrow(work, &place, &cell, err));
    }
    return work->counts ? sm_reductions_end_tile(work, &fed->box, err) : SM_OK;
}

static sm_status drain(sm_work *work, const sm_slab *tile, sm_step *step, sm_error *err)
{
    const sm_pass *pass = work->pass;
    if (pass->drain == SM_DRAIN_STAGE) return sm_stage_put(&work->scratch, pass, tile, err);
    if (pass->drain == SM_DRAIN_PANELS) return sm_panels_put(&work->scratch, pass, tile, err);
    step->slabs[step->slab_count++] = sm_slab_drop(tile, tile->box.ndim - pass->target.ndim);
    return SM_OK;
}

static sm_status step_through_tile(sm_work *work, sm_step *step, sm_error *err)
{
    const sm_pass *pass = work->pass;
    const sm_box unit = sm_grid_piece(&pass->box, pass->unit, work->unit),
                 box = sm_grid_piece(&unit, pass->tile, work->step);
    const uint64_t tiles = sm_grid_count(&unit, pass->tile);
    const bool last = work->step + 1 == tiles,
               drains = work->writes && pass->drain != SM_DRAIN_NONE;
    const sm_type type = sm_pass_drained_type(pass);
    step->share = (double)(work->step + 1) / (double)tiles;

    sm_slab fed, drained;
    sm_context_enter(work->context, SM_TIME_READ);
    SM_TRY(make_tile(pass, &box, pass->type, &work->fed, &fed, err));
    SM_TRY(make_tile(pass, &box, type, type == pass->type ? &work->fed : &work->drained, &drained,
                     err));
    SM_TRY(feed(work, &fed, err));
    hint_next(work, &unit, last);

    /* Values that are only moved do not go through cells, and so keep every bit. */
    const bool from_cells = pass->op_count || pass->drain == SM_DRAIN_PANELS;
    sm_context_enter(work->context, SM_TIME_COMPUTE);
    if (work->counts && work->step == 0) SM_TRY(sm_reductions_begin_unit(work, &unit, err));
    if (sm_pass_computes(pass))
        SM_TRY(compute(work, &unit, &fed, drains && from_cells ? &drained : NULL, err));
    if (drains && !from_cells && type != pass->type) SM_TRY(narrow(work, &drained, &fed, err));
    if (work->counts && last) SM_TRY(sm_reductions_end_unit(work, &unit, err));

    sm_context_enter(work->context, SM_TIME_WRITE);
    return drains ? drain(work, &drained, step, err) : SM_OK;
}

sm_status sm_work_step(sm_work *work, sm_step *step, sm_error *err)
{
    step->slab_count = 0;
    SM_TRY(
        (work->pass->feed == SM_FEED_PANELS ? sm_blocks_step : step_through_tile)(work, step, err));
    work->step = step->share < 1 ? work->step + 1 : 0;
    return SM_OK;
}
