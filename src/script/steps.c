#include "script/steps.h"

#include "catalog/describe.h"
#include "script/coordinate.h"
#include "script/input.h"
#include "script/member.h"

#include <math.h>

enum { MOST_MATRIX_ROWS = 1 << 26 };

static const struct {
    sm_statistic_kind kind;
    sm_operation operation;
} statistics[] = {[SM_STAT_MEAN] = {SM_STATISTIC_MEAN, SM_AVERAGED},
                  [SM_STAT_SUM] = {SM_STATISTIC_SUM, SM_SUMMED},
                  [SM_STAT_MIN] = {SM_STATISTIC_MIN, SM_EXTREME},
                  [SM_STAT_MAX] = {SM_STATISTIC_MAX, SM_EXTREME},
                  [SM_STAT_STD] = {SM_STATISTIC_STD, SM_DEVIATION},
                  [SM_STAT_VAR] = {SM_STATISTIC_VAR, SM_REDUCED},
                  [SM_STAT_COUNT] = {SM_STATISTIC_COUNT, SM_REDUCED},
                  [SM_STAT_CORRCOEF] = {SM_STATISTIC_CORRCOEF, SM_REDUCED},
                  [SM_STAT_COV] = {SM_STATISTIC_COV, SM_REDUCED}};

sm_operation sm_statistic_operation(const sm_stat_spec *statistic)
{
    return statistics[statistic->kind].operation;
}

sm_operation sm_step_operation(const sm_step_spec *step)
{
    static const sm_operation operations[] = {[SM_STEP_SUBTRACT_REFERENCE] = SM_SUBTRACTED,
                                              [SM_STEP_CENTER] = SM_SUBTRACTED,
                                              [SM_STEP_STANDARDIZE] = SM_SCALED,
                                              [SM_STEP_SCALE] = SM_SCALED,
                                              [SM_STEP_CLIP] = SM_MASKED,
                                              [SM_STEP_SELECT] = SM_SELECTED,
                                              [SM_STEP_TRANSPOSE] = SM_MOVED};
    return step->kind == SM_STEP_SCALE && step->factor == 1 ? SM_SHIFTED : operations[step->kind];
}

static bool only_moves(const sm_step_spec *step)
{
    return step->kind == SM_STEP_SELECT || step->kind == SM_STEP_TRANSPOSE;
}

bool sm_stays_level(const sm_spec *spec, const sm_input *input, sm_format format,
                    const char *dataset)
{
    for (size_t i = 0; i < spec->step_count; i++)
        if (only_moves(&spec->steps[i])) return false;
    return input->level_axes && !spec->compute.where && !spec->output.multiscale.levels &&
           spec->output.array && *dataset &&
           (format == SM_FORMAT_ZARR2 || (format == SM_FORMAT_ZARR3 && *input->level_axes)) &&
           !spec->input.select.where && !sm_input_moves_axes(&spec->input);
}

static sm_status move(sm_graph *graph, const sm_step_spec *step, sm_variable *x, sm_error *err)
{
    const sm_outline outline = sm_variable_outline(x);
    if (step->kind == SM_STEP_TRANSPOSE) {
        int order[SM_MAX_DIMS];
        SM_TRY(sm_resolve_transpose(&step->axes, &outline, order, err));
        return sm_variable_transpose(graph, x, outline.ndim, order, err);
    }
    sm_pick picks[SM_MAX_DIMS];
    sm_axes dropped;
    SM_TRY(sm_resolve_selection(&step->select, &outline, picks, &dropped, err));
    for (int a = 0; a < outline.ndim; a++)
        if (picks[a].count == 0)
            return sm_fail(err, SM_INVALID,
                           "%s: the selection is empty on axis %d, whose length is %llu",
                           step->where, a, (unsigned long long)outline.shape[a]);
    return sm_variable_select(graph, x, picks, dropped, false, err);
}

/* For subtract_reference, center and standardize. */
static sm_status subtract(sm_graph *graph, const sm_step_spec *step, const sm_outline *outline,
                          const sm_node **x, sm_error *err)
{
    const sm_statistic mean = {SM_STATISTIC_MEAN, .skipna = step->skipna},
                       divisor = {SM_STATISTIC_DIVISOR, step->skipna, .ddof = step->ddof};
    const sm_node *values = *x, *level = values;
    sm_axes axes;
    bool averaged = true;
    SM_TRY(sm_resolve_axes(&step->axes, outline, &axes, err));
    if (step->kind == SM_STEP_SUBTRACT_REFERENCE) {
        const int axis = __builtin_ctz(axes);
        sm_pick pick = sm_pick_range(0, outline->shape[axis]);
        SM_TRY(sm_resolve_selector(&step->index, step->where, outline, axis, &pick, err));
        if (pick.count == 0)
            return sm_fail(err, SM_INVALID, "%s: the reference needs at least one index",
                           step->where);
        level = sm_node_along(graph, values, axis, pick);
        averaged = pick.count > 1;
    }
    if (averaged) level = sm_node_reduce(graph, level, axes, mean, NULL);
    if (step->epsilon != 0) level = sm_node_add(graph, level, sm_node_real(graph, step->epsilon));
    *x = sm_node_subtract(graph, values, level);
    if (step->kind == SM_STEP_STANDARDIZE)
        *x = sm_node_divide(graph, *x, sm_node_reduce(graph, values, axes, divisor, step->where));
    return SM_OK;
}

static sm_status apply_step(sm_graph *graph, const sm_step_spec *step, sm_variable *x,
                            sm_error *err)
{
    graph->where = step->where;
    if (only_moves(step)) return move(graph, step, x, err);
    const sm_outline outline = sm_variable_outline(x);
    const sm_node *node = sm_node_cast(graph, x->node, SM_FLOAT64);
    if (step->kind == SM_STEP_SCALE) {
        if (step->factor != 1)
            node = sm_node_multiply(graph, node, sm_node_real(graph, step->factor));
        node = sm_node_add(graph, node, sm_node_real(graph, step->offset));
    } else if (step->kind == SM_STEP_CLIP) {
        if (step->min > -INFINITY)
            node = sm_node_binary(graph, SM_OP_MAXIMUM, node, sm_node_real(graph, step->min));
        if (step->max < INFINITY)
            node = sm_node_binary(graph, SM_OP_MINIMUM, node, sm_node_real(graph, step->max));
    } else {
        SM_TRY(subtract(graph, step, &outline, &node, err));
    }
    SM_TRY(sm_graph_check(graph, err));
    x->node = node;
    return sm_variable_after(graph, x, sm_step_operation(step), NULL, err);
}

/* Lists x as made from the values after so many steps. */
static sm_status list_step(sm_result *result, const char *name, size_t after, const sm_variable *x,
                           sm_error *err)
{
    sm_arena *arena = result->graph->arena;
    const char *input = result->bindings->input->name;
    const sm_dependency use = {after ? NULL : input && *input ? input : "input", after - 1};
    SM_TRY(SM_PUSH(arena, result->assignments, result->assignment_count, err));
    sm_assignment *step = &result->assignments[result->assignment_count - 1];
    *step = (sm_assignment){0,
                            name,
                            x->node,
                            x->node->type,
                            sm_arena_copy(arena, x->dims, sizeof x->dims),
                            sm_arena_copy(arena, &use, sizeof use),
                            .use_count = 1};
    return step->dims && step->uses ? SM_OK : sm_fail_memory(err);
}

/* The names of a stack's files are the coordinate of its axis only while that is there. */
static sm_status apply_steps(sm_result *result, sm_variable *x, sm_error *err)
{
    const sm_spec *spec = result->spec;
    for (size_t i = 0; i < spec->step_count; i++) {
        SM_TRY(apply_step(result->graph, &spec->steps[i], x, err));
        if (result->assignment_count == i)
            SM_TRY(list_step(result, spec->steps[i].name, i, x, err));
    }
    sm_coordinates list = {0};
    for (size_t i = 0; i < x->coordinate_count; i++) {
        sm_coordinate c = x->coordinates[i];
        if (c.provenance && !c.axes) c.name = NULL;
        SM_TRY(sm_coordinates_add(result->graph, &list, &c, err));
    }
    sm_variable_set_coordinates(x, list);
    return SM_OK;
}

/* A statistic has the names that the array has for its axes, stand-ins included. */
static sm_status name_axes(const sm_result *result, sm_variable *x, sm_error *err)
{
    for (int a = 0; result->level && result->format == SM_FORMAT_ZARR3 && a < x->node->ndim; a++)
        if (!x->dims[a]) x->dims[a] = result->bindings->input->level_axes[a];
    return sm_variable_name_axes(result->graph, x, err);
}

/* Variables that come from several axes have no name. */
static sm_status make_matrix(sm_graph *graph, sm_stored_variable *stored, sm_axes axes,
                             sm_statistic statistic, sm_error *err)
{
    sm_variable *x = &stored->variable;
    const uint64_t side = sm_extent_on(x->node->ndim, x->node->shape, ~axes);
    if (side > MOST_MATRIX_ROWS)
        return sm_fail(err, SM_INVALID,
                       "%s would have %llu rows and as many columns; its axis must be that of the "
                       "observations",
                       stored->dataset, (unsigned long long)side);
    SM_TRY(sm_variable_pair_up(
        graph, x, sm_node_product(graph, x->node, axes, statistic, stored->name), axes, err));
    if (x->dims[0]) return SM_OK;
    SM_TRY(sm_stand_in_name(0, side, graph->arena, &x->dims[0], err));
    return sm_arena_print(graph->arena, &x->dims[1], err, "%s_2", x->dims[0]);
}

/* `stored` comes with the values after the last step, and the array's dataset. */
static sm_status make_statistic(const sm_result *result, const sm_stat_spec *spec,
                                const sm_opened_input *input, sm_stored_variable *stored,
                                sm_error *err)
{
    sm_graph *graph = result->graph;
    sm_variable *x = &stored->variable;
    const sm_outline outline = sm_variable_outline(x);
    const sm_statistic statistic = {statistics[spec->kind].kind, spec->skipna, .ddof = spec->ddof};
    sm_axes axes;
    SM_TRY(sm_resolve_axes(&spec->axes, &outline, &axes, err));
    SM_TRY(name_axes(result, x, err));
    SM_TRY(
        sm_arena_print(graph->arena, &stored->dataset, err, "%s_%s", stored->dataset, spec->name));
    stored->role = SM_ROLE_STATISTIC;
    stored->type = spec->kind == SM_STAT_COUNT ? SM_INT64 : SM_FLOAT64;
    stored->name = spec->name;
    stored->where = graph->where = spec->where;

    const sm_node *values = sm_node_cast(graph, x->node, SM_FLOAT64);
    if (statistic.kind >= SM_STATISTIC_COV)
        SM_TRY(make_matrix(graph, stored, axes, statistic, err));
    else
        SM_TRY(sm_variable_reduce(graph, x,
                                  sm_node_reduce(graph, values, axes, statistic, spec->name), axes,
                                  false, sm_statistic_operation(spec), err));
    return sm_view_mark_missing(input->view, &input->traits, true, stored->type, &x->attrs,
                                graph->arena, err);
}

/* `stored` comes as for a statistic. An array that is only moved keeps its stored values. */
static sm_status make_array(sm_result *result, bool computed, const sm_opened_input *input,
                            sm_stored_variable *stored, sm_notes *notes, sm_error *err)
{
    const sm_spec *spec = result->spec;
    const sm_output_spec *output = &spec->output;
    const sm_type read = input->view->type;
    sm_variable *x = &stored->variable;
    stored->role = SM_ROLE_ARRAY;
    stored->attrs = &output->attrs;
    stored->type = output->type                               ? output->type
                   : !computed                                ? read
                   : read == SM_FLOAT16 || read == SM_FLOAT32 ? SM_FLOAT32
                                                              : SM_FLOAT64;
    const sm_attrs decoded = x->attrs;
    if (!computed) {
        *x = input->read;
        SM_TRY(apply_steps(result, x, err));
    }
    SM_TRY(sm_check_stored_type(result, stored, output->type_where, err));
    SM_TRY(sm_layout_resolve(&output->chunks, &output->shards, x, &stored->layout, err));
    SM_TRY(name_axes(result, x, err));

    if (!computed && !input->view->unpacked && !input->traits.agree)
        sm_warn(notes,
                "the inputs differ in their packing or missing values, and are not "
                "decoded, so those attributes are left out of '%s'",
                *stored->dataset ? stored->dataset : "/");
    const bool unpacked = computed || input->view->unpacked || !input->traits.agree;
    const bool cast = unpacked || (spec->input.decode && stored->type != read);
    SM_TRY(sm_attrs_after(cast ? &decoded : &x->attrs, cast ? SM_CAST : SM_COPIED, NULL,
                          result->graph->arena, &x->attrs, err));
    return sm_view_mark_missing(input->view, &input->traits, unpacked, stored->type, &x->attrs,
                                result->graph->arena, err);
}

sm_status sm_steps_lower(sm_result *result, sm_notes *notes, sm_error *err)
{
    const sm_spec *spec = result->spec;
    const sm_output_spec *output = &spec->output;
    sm_graph *graph = result->graph;
    const sm_step_spec *arithmetic = NULL;
    for (size_t i = spec->step_count; i-- > 0;)
        if (!only_moves(&spec->steps[i])) arithmetic = &spec->steps[i];
    const sm_view_use use = {.copies = output->array && !arithmetic,
                             .type = output->type,
                             .computes = arithmetic || spec->stat_count};

    sm_opened_input input;
    graph->where = spec->input.where;
    SM_TRY(sm_input_open(graph, result->bindings, use, notes, &input, err));
    if (use.computes && sm_type_is_complex(input.view->type))
        return sm_fail(err, SM_INVALID,
                       "%s: the input is complex, which can be moved but not computed on",
                       arithmetic ? arithmetic->where : spec->stats->where);

    sm_stored_variable last = {
        .variable = input.decoded,
        .layout = sm_layout_default(result, output->compressor, output->compressor_where),
        .where = output->where};
    SM_TRY(sm_resolve_template(output->dataset, result->bindings->input->name, result->file,
                               graph->arena, &last.dataset, err));
    last.name = last.stem = sm_last_part(last.dataset);
    result->level = sm_stays_level(spec, result->bindings->input, result->format, last.dataset);
    SM_TRY(apply_steps(result, &last.variable, err));
    SM_TRY(sm_result_add_selected(result, &last.variable, err));

    const size_t count = spec->stat_count + output->array;
    sm_stored_variable *stored;
    SM_TRY(SM_NEW(graph->arena, stored, count, err));
    for (size_t i = 0; i < count; i++) {
        stored[i] = last;
        SM_TRY(i < spec->stat_count
                   ? make_statistic(result, &spec->stats[i], &input, &stored[i], err)
                   : make_array(result, arithmetic, &input, &stored[i], notes, err));
        SM_TRY(list_step(result, *stored[i].dataset ? stored[i].dataset : "/", spec->step_count,
                         &stored[i].variable, err));
        result->assignments[result->assignment_count - 1].type = stored[i].type;
        result->assignments[result->assignment_count - 1].stored = true;
    }
    return sm_result_set_members(result, stored, count, notes, err);
}
