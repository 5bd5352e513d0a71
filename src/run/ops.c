/* The steps of a job, applied to one cell. */
#include "run/work.h"

#include <string.h>

sm_status sm_ops_begin_tile(sm_work *work, const sm_box *tile, sm_error *err)
{
    const sm_pass *pass = work->pass;
    for (size_t i = 0; i < pass->op_count; i++) {
        const sm_operand *operand = &pass->operands[i];
        sm_operand_tile *held = &work->operands[i];
        if (operand->local || !sm_op_has_operand(&pass->ops[i])) continue;
        const sm_box box = sm_box_collapse(tile, pass->ops[i].axes);
        if (held->values.data && memcmp(box.start, held->values.box.start, sizeof box.start) == 0)
            continue;

        sm_pick picks[SM_MAX_DIMS];
        for (int a = 0; a < box.ndim; a++)
            picks[a] = sm_pick_part(&operand->picks[a], box.start[a], box.count[a]);
        const sm_origin origin = sm_store_origin(&operand->store, work->kept);
        SM_TRY(sm_bytes_reserve(&held->memory, sm_box_volume(&box) * sizeof(double), err));
        held->values = sm_slab_in(held->memory.data, SM_FLOAT64, &box, box.count);
        SM_TRY(sm_reader_read(&work->context->reader, &origin, picks, &held->values, err));
    }
    return SM_OK;
}

/* Copies the reference's positions out of a cell, into a slab that has only those. */
static void gather_references(const sm_kernels *kernels, const sm_op *op, const sm_slab *cell,
                              const sm_slab *to)
{
    sm_slab from_one = *cell, to_one = *to;
    from_one.box.count[op->index_axis] = to_one.box.count[op->index_axis] = 1;
    for (uint64_t i = 0; i < op->index.count; i++) {
        from_one.data =
            cell->data + (int64_t)sm_pick_at(&op->index, i) * cell->strides[op->index_axis];
        to_one.data = to->data + (int64_t)i * to->strides[op->index_axis];
        sm_copy(kernels, &to_one, &from_one);
    }
}

/* Measures the operand of op `index` in the cell itself. */
static sm_status measure(sm_work *work, size_t index, const sm_slab *cell, const sm_slab *by,
                         sm_error *err)
{
    const sm_kernels *kernels = &work->context->kernels;
    const sm_op *op = &work->pass->ops[index];
    const uint64_t slots = sm_box_volume(&by->box);
    if (op->index_axis >= 0 && op->index.count == 1) {
        gather_references(kernels, op, cell, by);
        if (op->measure.offset != 0)
            kernels->scale(sm_cell_values(by), slots, 1, op->measure.offset);
        return SM_OK;
    }
    sm_slab measured = *cell;
    if (op->index_axis >= 0) {
        sm_box box = cell->box;
        box.count[op->index_axis] = op->index.count;
        SM_TRY(sm_bytes_reserve(&work->references, sm_box_volume(&box) * sizeof(double), err));
        measured = sm_slab_in(work->references.data, SM_FLOAT64, &box, box.count);
        gather_references(kernels, op, cell, &measured);
    }
    /* A divisor comes from the moments of the centering just before it. */
    if (op->kind == SM_OP_SUBTRACT) {
        const bool divided = op->step->kind == SM_STEP_STANDARDIZE;
        SM_TRY(sm_moments_reserve(&work->moments, slots, err));
        sm_moments_take(&work->moments, kernels, &measured,
                        &(sm_gather){op->axes, divided ? SM_WANT_SQUARES : 0, op->measure.skipna});
    }
    unsigned why = 0;
    sm_moments_finish(&work->moments, &op->measure, sm_cell_values(by), &why);
    work->gathered.why[index] |= why;
    return SM_OK;
}

static sm_status apply_operand(sm_work *work, size_t index, const sm_slab *cell, sm_error *err)
{
    const sm_kernels *kernels = &work->context->kernels;
    const sm_op *op = &work->pass->ops[index];
    const sm_box box = sm_box_collapse(&cell->box, op->axes);
    SM_TRY(sm_bytes_reserve(&work->by, sm_box_volume(&box) * sizeof(double), err));
    sm_slab by = sm_slab_in(work->by.data, SM_FLOAT64, &box, box.count);
    if (work->pass->operands[index].local) {
        SM_TRY(measure(work, index, cell, &by, err));
    } else {
        const sm_slab part = sm_slab_part(&work->operands[index].values, &box);
        if (sm_slab_lies_as(&part, box.count))
            by = part;
        else
            sm_copy(kernels, &by, &part);
    }
    sm_cell_sweep(kernels, op->kind == SM_OP_SUBTRACT ? SM_SWEEP_SUBTRACT : SM_SWEEP_DIVIDE, cell,
                  op->axes, sm_cell_values(&by), NULL, NULL);
    return SM_OK;
}

sm_status sm_ops_apply(sm_work *work, const sm_slab *cell, sm_error *err)
{
    const sm_kernels *kernels = &work->context->kernels;
    const uint64_t count = sm_box_volume(&cell->box);
    for (size_t i = 0; i < work->pass->op_count; i++) {
        const sm_op *op = &work->pass->ops[i];
        if (op->kind == SM_OP_SCALE)
            kernels->scale(sm_cell_values(cell), count, op->step->factor, op->step->offset);
        else if (op->kind == SM_OP_CLIP)
            kernels->clip(sm_cell_values(cell), count, op->step->min, op->step->max);
        else
            SM_TRY(apply_operand(work, i, cell, err));
    }
    return SM_OK;
}
