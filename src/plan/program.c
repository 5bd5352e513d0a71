#include "plan/program.h"

#include "base/checked.h"

/* The array between two steps. Until the last, axes are numbered as the input's view has them. */
typedef struct {
    sm_program *program;
    sm_arena *arena;
    sm_outline outline;
    int axis[SM_MAX_DIMS]; /* of the view, for each of the outline */
} lowering;

static sm_axes renumber(sm_axes axes, int ndim, const int *to)
{
    sm_axes renumbered = 0;
    for (int a = 0; a < ndim; a++)
        if (sm_axes_has(axes, a)) renumbered |= sm_axis_bit(to[a]);
    return renumbered;
}

/* Keeps the axes in `order`. */
static void rearrange(lowering *l, int ndim, const int *order)
{
    const lowering old = *l;
    l->outline.ndim = ndim;
    for (int a = 0; a < ndim; a++) {
        l->outline.shape[a] = old.outline.shape[order[a]];
        l->outline.dims[a] = old.outline.dims[order[a]];
        l->axis[a] = old.axis[order[a]];
    }
}

static sm_status lower_select(lowering *l, const sm_step_spec *step, sm_error *err)
{
    sm_program *p = l->program;
    sm_pick picks[SM_MAX_DIMS];
    sm_axes dropped = 0;
    int kept[SM_MAX_DIMS], ndim = 0;
    SM_TRY(sm_resolve_selection(&step->select, &l->outline, picks, &dropped, err));
    for (int a = 0; a < l->outline.ndim; a++) {
        const sm_pick all = sm_pick_range(0, l->outline.shape[a]);
        if (picks[a].count == 0)
            return sm_fail(err, SM_INVALID,
                           "%s: the selection is empty on axis %d, whose length is %llu",
                           step->where, a, (unsigned long long)all.count);
        if (!sm_axes_has(dropped, a)) kept[ndim++] = a;
        if (sm_pick_equal(&picks[a], &all)) continue;
        SM_TRY(SM_PUSH(l->arena, p->cuts, p->cut_count, err));
        p->cuts[p->cut_count - 1] = (sm_cut){p->op_count, l->axis[a], picks[a]};
        l->outline.shape[a] = picks[a].count;
    }
    rearrange(l, ndim, kept);
    return SM_OK;
}

static sm_status add_op(lowering *l, sm_op op, sm_error *err)
{
    SM_TRY(SM_PUSH(l->arena, l->program->ops, l->program->op_count, err));
    l->program->ops[l->program->op_count - 1] = op;
    return SM_OK;
}

static sm_status lower_subtraction(lowering *l, const sm_step_spec *step, sm_error *err)
{
    sm_op op = {.kind = SM_OP_SUBTRACT,
                .step = step,
                .measure = {.kind = SM_MEASURE_MEAN, .skipna = step->skipna, .ddof = step->ddof},
                .index_axis = -1};
    SM_TRY(sm_resolve_axes(&step->axes, &l->outline, &op.axes, err));
    if (step->kind == SM_STEP_SUBTRACT_REFERENCE) {
        const int axis = __builtin_ctz(op.axes);
        SM_TRY(sm_resolve_selector(&step->index, step->where, &l->outline, axis, &op.index, err));
        if (op.index.count == 0)
            return sm_fail(err, SM_INVALID, "%s: the reference needs at least one index",
                           step->where);
        op.index_axis = l->axis[axis];
        op.measure.offset = step->epsilon;
    }
    op.axes = renumber(op.axes, l->outline.ndim, l->axis);
    SM_TRY(add_op(l, op, err));
    op.kind = SM_OP_DIVIDE;
    op.measure.kind = SM_MEASURE_DIVISOR;
    return step->kind == SM_STEP_STANDARDIZE ? add_op(l, op, err) : SM_OK;
}

static sm_status lower_step(lowering *l, const sm_step_spec *step, sm_error *err)
{
    int order[SM_MAX_DIMS];
    switch (step->kind) {
    case SM_STEP_SELECT: return lower_select(l, step, err);
    case SM_STEP_SCALE:
        return add_op(l, (sm_op){.kind = SM_OP_SCALE, .step = step, .index_axis = -1}, err);
    case SM_STEP_CLIP:
        return add_op(l, (sm_op){.kind = SM_OP_CLIP, .step = step, .index_axis = -1}, err);
    case SM_STEP_TRANSPOSE:
        SM_TRY(sm_resolve_transpose(&step->axes, &l->outline, order, err));
        rearrange(l, l->outline.ndim, order);
        return SM_OK;
    default: return lower_subtraction(l, step, err);
    }
}

static void enter_frame(const lowering *l, const sm_view *view)
{
    sm_program *p = l->program;
    int frame_axis[SM_MAX_DIMS], next = 0;
    p->dropped = view->ndim - l->outline.ndim;
    p->outline.ndim = view->ndim;
    const sm_axes kept = renumber(sm_axes_all(l->outline.ndim), l->outline.ndim, l->axis);
    for (int a = 0; a < view->ndim; a++) {
        frame_axis[a] = next;
        if (!sm_axes_has(kept, a)) p->outline.shape[next++] = 1;
    }
    for (int a = 0; a < l->outline.ndim; a++) {
        frame_axis[l->axis[a]] = p->dropped + a;
        p->outline.shape[p->dropped + a] = l->outline.shape[a];
        p->outline.dims[p->dropped + a] = l->outline.dims[a];
    }

    p->view = *view;
    for (int a = 0; a < view->ndim; a++) p->view.axes[frame_axis[a]] = view->axes[a];
    if (view->file_axis >= 0) p->view.file_axis = frame_axis[view->file_axis];
    for (sm_cut *cut = p->cuts; cut < p->cuts + p->cut_count; cut++)
        cut->axis = frame_axis[cut->axis];
    for (sm_op *op = p->ops; op < p->ops + p->op_count; op++) {
        op->axes = renumber(op->axes, view->ndim, frame_axis);
        if (op->index_axis >= 0) op->index_axis = frame_axis[op->index_axis];
    }
}

static sm_status lower_stats(const lowering *l, const sm_spec *spec, sm_error *err)
{
    static const sm_measure_kind measures[] = {
        [SM_STAT_MEAN] = SM_MEASURE_MEAN,        [SM_STAT_SUM] = SM_MEASURE_SUM,
        [SM_STAT_MIN] = SM_MEASURE_MIN,          [SM_STAT_MAX] = SM_MEASURE_MAX,
        [SM_STAT_STD] = SM_MEASURE_STD,          [SM_STAT_VAR] = SM_MEASURE_VAR,
        [SM_STAT_COUNT] = SM_MEASURE_COUNT,      [SM_STAT_COV] = SM_MEASURE_COV,
        [SM_STAT_CORRCOEF] = SM_MEASURE_CORRCOEF};
    sm_program *p = l->program;
    p->stat_count = spec->stat_count;
    SM_TRY(SM_NEW(l->arena, p->stats, p->stat_count, err));
    for (size_t i = 0; i < p->stat_count; i++) {
        const sm_stat_spec *stat = &spec->stats[i];
        sm_axes axes;
        SM_TRY(sm_resolve_axes(&stat->axes, &l->outline, &axes, err));
        p->stats[i] =
            (sm_stat){stat,
                      (sm_axes)((uint64_t)axes << p->dropped),
                      {.kind = measures[stat->kind], .skipna = stat->skipna, .ddof = stat->ddof}};
    }
    return SM_OK;
}

/* Statistics of spread do not notice centering along their own axes. Those that skip NaN do if the
 * step spreads it over a row, or if a pair would have left out an infinity that the step meets. */
static bool notices(const sm_stat *stat, const sm_op *centering)
{
    const sm_measure *measure = &stat->measure;
    return !(sm_measure_wants(measure->kind) & SM_WANT_SQUARES) || stat->axes != centering->axes ||
           (measure->skipna && (!centering->measure.skipna || sm_measure_is_matrix(measure->kind)));
}

/* If only statistics are kept, such a step can go, and with it a pass over the input. */
static bool last_op_is_unseen(const sm_program *p)
{
    const sm_op *op = &p->ops[p->op_count - 1];
    if (op->step->kind != SM_STEP_CENTER || (sm_program_cut_after(p, p->op_count - 1) & op->axes))
        return false;
    for (const sm_stat *stat = p->stats; stat < p->stats + p->stat_count; stat++)
        if (notices(stat, op)) return false;
    return true;
}

sm_status sm_program_lower(const sm_spec *spec, const sm_input *input, sm_arena *arena,
                           sm_program *program, sm_error *err)
{
    *program = (sm_program){0};
    lowering l = {.program = program, .arena = arena, .outline = input->outline};
    for (int a = 0; a < l.outline.ndim; a++) l.axis[a] = a;
    for (size_t i = 0; i < spec->step_count; i++) SM_TRY(lower_step(&l, &spec->steps[i], err));
    enter_frame(&l, &input->view);
    SM_TRY(lower_stats(&l, spec, err));
    if (!spec->output.array && program->op_count && last_op_is_unseen(program)) program->op_count--;
    return SM_OK;
}

sm_axes sm_program_cut_after(const sm_program *p, size_t op)
{
    sm_axes axes = 0;
    for (const sm_cut *cut = p->cuts; cut < p->cuts + p->cut_count; cut++)
        if (cut->before > op) axes |= sm_axis_bit(cut->axis);
    return axes;
}

/* Cuts of `axis` can come before `op` unless they follow an op, from it on, that reduces the axis.
 * Gives the first value of sm_cut.before for which they cannot. */
static size_t barrier(const sm_program *p, size_t op, int axis)
{
    while (op < p->op_count && !sm_axes_has(p->ops[op].axes, axis)) op++;
    return op < p->op_count ? op + 1 : SIZE_MAX;
}

static sm_status narrow(sm_pick *pick, const sm_pick *by, sm_arena *arena, sm_error *err)
{
    int64_t *room = NULL;
    if (by->list) SM_TRY(SM_NEW(arena, room, by->count, err));
    *pick = sm_pick_compose(pick, by, 0, room);
    return SM_OK;
}

/* Narrows a pick by the cuts from barrier `from` on, to the domain of `op`. */
static sm_status narrow_to(const sm_program *p, int axis, size_t from, size_t op, sm_arena *arena,
                           sm_pick *pick, sm_error *err)
{
    const size_t until = barrier(p, op, axis);
    for (const sm_cut *cut = p->cuts; cut < p->cuts + p->cut_count; cut++)
        if (cut->axis == axis && cut->before >= from && cut->before < until)
            SM_TRY(narrow(pick, &cut->pick, arena, err));
    return op < p->op_count && p->ops[op].index_axis == axis
               ? narrow(pick, &p->ops[op].index, arena, err)
               : SM_OK;
}

sm_status sm_program_domain(const sm_program *p, size_t op, sm_arena *arena, sm_view *view,
                            sm_error *err)
{
    *view = p->view;
    for (int a = 0; a < view->ndim; a++)
        SM_TRY(narrow_to(p, a, 0, op, arena, &view->axes[a].pick, err));
    return SM_OK;
}

sm_status sm_program_operand_picks(const sm_program *p, size_t op, size_t later, sm_arena *arena,
                                   sm_pick *picks, sm_error *err)
{
    sm_view own;
    SM_TRY(sm_program_domain(p, op, arena, &own, err));
    for (int a = 0; a < own.ndim; a++) {
        const bool reduced = sm_axes_has(p->ops[op].axes, a);
        picks[a] = sm_pick_range(0, reduced ? 1 : own.axes[a].pick.count);
        if (!reduced) SM_TRY(narrow_to(p, a, barrier(p, op, a), later, arena, &picks[a], err));
    }
    return SM_OK;
}
