/* From groups to their results, and back. */
#include "script/grouping.h"

#include <math.h>

sm_status sm_grouping_begin(const sm_call *call, const sm_variable *by, sm_grouping *grouping,
                            const sm_node **labels)
{
    const sm_variable *x = call->arguments[0].array;
    *grouping = (sm_grouping){*x, .axes = 0};
    int order[SM_MAX_DIMS], found = 0;
    for (int a = 0; a < x->node->ndim; a++) {
        order[a] = sm_variable_axis(by, x->dims[a]);
        if (order[a] < 0 || by->node->shape[order[a]] != x->node->shape[a]) continue;
        grouping->axes |= sm_axis_bit(a);
        found++;
    }
    if (found == 0 || found != by->node->ndim)
        return sm_call_fail(call,
                            "the labels %s must have some of the dimensions of %s, and no others",
                            sm_show_variable(by).text, sm_show_variable(x).text);
    sm_variable both[] = {*x, *by}, aligned;
    SM_TRY(sm_variables_align(call->graph, both, 2, &aligned, call->err));
    *labels = sm_node_transpose(call->graph, by->node, x->node->ndim, order);
    return sm_graph_check(call->graph, call->err);
}

sm_status sm_return_grouping(const sm_call *call, sm_grouping *g, const sm_node *labels,
                             int32_t *places, sm_object *result)
{
    const int namesake = sm_variable_axis(&g->x, g->dim);
    if (namesake >= 0 && !sm_axes_has(g->axes, namesake))
        return sm_call_fail(
            call,
            "the groups would be called \"%s\", as another dimension of %s is; rename the labels",
            g->dim, sm_show_variable(&g->x).text);
    const uint64_t positions = sm_node_volume(labels);
    int64_t *rows;
    double *sizes;
    SM_TRY(SM_RESERVE(call, rows, g->length));
    SM_TRY(SM_RESERVE(call, sizes, g->length));
    for (uint64_t i = 0; i < positions; i++)
        if (places[i] >= 0) sizes[places[i]]++;
    uint64_t count = 0;
    for (uint64_t row = 0; row < g->length; row++) {
        rows[row] = sizes[row] > 0 ? (int64_t)count : -1;
        if (rows[row] >= 0) sizes[count++] = sizes[row];
    }
    if (count == 0)
        return sm_call_fail(call,
                            "no position is in any group; all labels are NaN, or outside the bins");
    for (uint64_t i = 0; i < positions; i++)
        if (places[i] >= 0) places[i] = (int32_t)rows[places[i]];
    g->rows = rows;
    g->sizes = sm_node_constant(call->graph, SM_FLOAT64, 1, &count, sizes);
    g->labels = sm_node_labels(call->graph, labels->ndim, labels->shape, places, count);
    return sm_return_instance(call, SM_GROUPBY_CLASS, g, sizeof *g, result);
}

/* Where the groups lie in a result, before it gets xarray's order. */
static int group_axis(const sm_grouping *g)
{
    return __builtin_ctz(g->axes);
}

static bool has_one_axis(const sm_grouping *g)
{
    return __builtin_popcount(g->axes) == 1;
}

/* Takes the positions `list` along an axis, and NaN where that has -1. */
static sm_status take_or_nan(const sm_call *call, sm_variable *x, int axis, const int64_t *list,
                             uint64_t count)
{
    sm_graph *graph = call->graph;
    SM_TRY(sm_variable_along(call->graph, x, axis,
                             (sm_pick){count, 0, 1, list, x->node->shape[axis]}, call->err));
    bool gaps = false, *found;
    for (uint64_t i = 0; i < count; i++) gaps |= list[i] < 0;
    if (!gaps) return SM_OK;
    SM_TRY(SM_RESERVE(call, found, count));
    for (uint64_t i = 0; i < count; i++) found[i] = list[i] >= 0;
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < x->node->ndim; a++) shape[a] = a == axis ? count : 1;
    const bool times = sm_holds_times(x) && x->dtype == SM_INT64;
    sm_variable_set(x,
                    sm_where(graph, sm_node_constant(graph, SM_BOOL, x->node->ndim, shape, found),
                             sm_operand_of(x),
                             times ? sm_scalar(graph, SM_NO_TIME, SM_INT64)
                                   : sm_scalar(graph, NAN, sm_float_type(x->dtype))));
    return sm_graph_check(graph, call->err);
}

/* Along one axis, xarray leaves out the positions that are in no group. */
static sm_status drop_ungrouped(const sm_call *call, const sm_grouping *g, sm_variable *x,
                                bool *dropped)
{
    const int32_t *labels = g->labels->values;
    const uint64_t length = sm_node_volume(g->labels);
    uint64_t count = 0;
    for (uint64_t i = 0; i < length; i++) count += labels[i] >= 0;
    if (!(*dropped = has_one_axis(g) && count < length)) return SM_OK;
    int64_t *list;
    SM_TRY(SM_RESERVE(call, list, count));
    for (uint64_t i = 0, next = 0; i < length; i++)
        if (labels[i] >= 0) list[next++] = (int64_t)i;
    return sm_variable_along(call->graph, x, group_axis(g), (sm_pick){count, 0, 1, list, length},
                             call->err);
}

/* ---- Reducing ---- */

sm_status sm_grouping_axes(const sm_call *call, const sm_grouping **grouping, sm_variable *x,
                           sm_axes *axes)
{
    const sm_grouping *g = *grouping;
    *axes = g->axes;
    if (!sm_is_none(sm_argument(call, "dim"))) SM_TRY(sm_chosen_axes(call, x, axes));
    if ((*axes & g->axes) == g->axes) return SM_OK;
    if (!has_one_axis(g))
        return sm_call_fail(
            call, "dim must have all dimensions of the labels, as each group lies across them");
    *grouping = NULL;
    return drop_ungrouped(call, g, x, &(bool){false});
}

const sm_node *sm_group_sizes(sm_graph *graph, const sm_grouping *g, sm_axes axes)
{
    const sm_node *x = g->x.node;
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < x->ndim; a++) shape[a] = sm_axes_has(axes, a) ? 1 : x->shape[a];
    const sm_mapping along = {group_axis(g),
                              sm_pick_range(0, shape[group_axis(g)] = g->sizes->shape[0])};
    const double others = (double)sm_extent_on(x->ndim, x->shape, axes & ~g->axes);
    return sm_node_view(graph, sm_node_multiply(graph, g->sizes, sm_node_real(graph, others)),
                        x->ndim, shape, &along);
}

const sm_node *sm_reduce_by(sm_graph *graph, const sm_grouping *g, const sm_node *x, sm_axes axes,
                            sm_statistic statistic)
{
    return sm_node_reduce_groups(graph, x, axes, statistic, g->labels, g->sizes->shape[0],
                                 group_axis(g));
}

sm_status sm_variable_reduce_by(const sm_call *call, const sm_grouping *g, sm_variable *x,
                                sm_operand values, sm_axes axes, sm_operation operation)
{
    sm_graph *graph = call->graph;
    const int axis = group_axis(g);
    SM_TRY(sm_variable_reduce(graph, x, values.node, axes, true, operation, call->err));
    sm_variable_set(x, values);
    SM_TRY(take_or_nan(call, x, axis, g->rows, g->length));
    x->kept &= ~axes;
    x->dims[axis] = g->dim;
    sm_coordinates list = {0};
    for (size_t i = 0; i < x->coordinate_count; i++)
        if (!sm_same_text(x->coordinates[i].name, g->dim))
            SM_TRY(sm_coordinates_add(graph, &list, &x->coordinates[i], call->err));
    if (g->coordinate.node) SM_TRY(sm_coordinates_add(graph, &list, &g->coordinate, call->err));
    sm_variable_set_coordinates(x, list);

    /* The groups stand in the place of one axis, and after all others if they lie across several.
     */
    sm_mapping mapping[SM_MAX_DIMS];
    uint64_t shape[SM_MAX_DIMS];
    int ndim = 0;
    for (int a = 0; a < x->node->ndim; a++) {
        const bool stays = !sm_axes_has(axes, a) || (a == axis && has_one_axis(g));
        mapping[a] = (sm_mapping){stays ? ndim : -1, sm_pick_range(0, x->node->shape[a])};
        if (stays) shape[ndim++] = x->node->shape[a];
    }
    if (!has_one_axis(g)) shape[mapping[axis].along = ndim++] = g->length;
    return sm_variable_move(graph, x, ndim, shape, mapping, call->err);
}

/* ---- Arithmetic ---- */

static sm_status coordinate_values(const sm_call *call, sm_coordinate c, const sm_node **values)
{
    SM_TRY(sm_coordinate_unpack(call->graph, &c, call->err));
    return sm_graph_evaluate(call->graph, c.node, values, call->err);
}

static bool are_same_label(const sm_node *a, uint64_t i, const sm_node *b, uint64_t j)
{
    if (a->type == SM_TEXT || b->type == SM_TEXT)
        return a->type == b->type && sm_same_text(((const char *const *)a->values)[i],
                                                  ((const char *const *)b->values)[j]);
    return sm_value_get(a->type, (const char *)a->values + i * sm_type_bytes(a->type)) ==
           sm_value_get(b->type, (const char *)b->values + j * sm_type_bytes(b->type));
}

/* For each group, its position in `y`, or -1. */
static sm_status find_groups(const sm_call *call, const sm_grouping *g, const sm_variable *y,
                             int axis, int64_t *found)
{
    const uint64_t length = y->node->shape[axis];
    const sm_coordinate *given = sm_variable_find(y, g->dim);
    const sm_node *own = NULL, *wanted = NULL;
    bool comparable = length == g->length, any = false;
    if (given && g->coordinate.node && !given->own_dim) {
        sm_coordinate retimed = *given;
        SM_TRY(sm_coordinate_retime(call->graph, &retimed, &g->coordinate, &comparable, call->err));
        SM_TRY(coordinate_values(call, retimed, &own));
        SM_TRY(coordinate_values(call, g->coordinate, &wanted));
    }
    for (uint64_t row = 0, next = 0; comparable && row < g->length; row++) {
        if (g->rows[row] < 0) continue;
        uint64_t tried = 0;
        while (own && tried < length && !are_same_label(own, (next + tried) % length, wanted, row))
            tried++;
        found[g->rows[row]] = !own             ? (int64_t)row
                              : tried < length ? (int64_t)((next + tried) % length)
                                               : -1;
        if (tried < length) any = true, next = (next + tried + 1) % length;
    }
    return any ? SM_OK
               : sm_call_fail(call, "the dimension \"%s\" of %s has none of the %llu groups",
                              g->dim, sm_show_variable(y).text, (unsigned long long)g->length);
}

/* Makes the axes of the labels of one axis of a node. */
static const sm_node *split_axis(sm_graph *graph, const sm_node *node, int axis,
                                 const sm_grouping *g)
{
    uint64_t shape[2 * SM_MAX_DIMS];
    int ndim = 0;
    for (int a = 0; a < node->ndim; a++) {
        for (int b = 0; a == axis && b < g->x.node->ndim; b++)
            if (sm_axes_has(g->axes, b)) shape[ndim++] = g->x.node->shape[b];
        if (a != axis) shape[ndim++] = node->shape[a];
    }
    return sm_node_reshape(graph, node, ndim, shape);
}

/* Gives y's axis of positions the names of the labels' dimensions and their shape. */
static sm_status rename_axis(const sm_call *call, const sm_grouping *g, sm_variable *y, int axis)
{
    sm_graph *graph = call->graph;
    const sm_variable old = *y;
    const int added = __builtin_popcount(g->axes) - 1;
    const sm_axes before = sm_axes_all(axis), after = ~sm_axes_all(axis + 1);
    if (added) y->node = split_axis(graph, y->node, axis, g);
    for (int a = axis + 1; a < old.node->ndim; a++) y->dims[a + added] = old.dims[a];
    for (int a = 0, next = axis; a < g->x.node->ndim; a++)
        if (sm_axes_has(g->axes, a)) y->dims[next++] = g->x.dims[a];
    y->kept = (old.kept & before) | (old.kept & after) << added;

    sm_coordinates list = {0};
    for (size_t i = 0; i < old.coordinate_count; i++) {
        sm_coordinate c = old.coordinates[i];
        if (c.name && sm_variable_axis(y, c.name) >= axis &&
            sm_variable_axis(y, c.name) <= axis + added)
            continue;
        /* xarray repeats a scalar for each group. */
        if (!c.axes && c.role == SM_SERIES_COORDINATE)
            SM_TRY(
                sm_coordinate_move(graph, &c, NULL, old.node->shape, sm_axis_bit(axis), call->err));
        const bool along = sm_axes_has(c.axes, axis);
        if (along || added) SM_TRY(sm_coordinate_drop_bounds(graph, &c, call->err));
        if (along && added) c.node = split_axis(graph, c.node, sm_coordinate_axis(&c, axis), g);
        c.axes = (c.axes & before) | (along ? sm_axes_all(added + 1) << axis : 0) |
                 (c.axes & after) << added;
        SM_TRY(sm_coordinates_add(graph, &list, &c, call->err));
    }
    sm_variable_set_coordinates(y, list);
    return sm_graph_check(graph, call->err);
}

static sm_status find_group_axis(const sm_call *call, const sm_grouping *g, sm_object values,
                                 int *axis)
{
    if (!sm_is_labelled(values) || (*axis = sm_variable_axis(values.array, g->dim)) < 0)
        return sm_call_fail(
            call, "groups go only with a DataArray that has their dimension \"%s\", not with %s",
            g->dim, sm_show_object(values).text);
    for (int a = 0; a < g->x.node->ndim; a++) {
        const int own = sm_variable_axis(values.array, g->x.dims[a]);
        if (sm_axes_has(g->axes, a) && own >= 0 && own != *axis)
            return sm_call_fail(call,
                                "%s has the dimension \"%s\", which the groups lie across; reduce "
                                "or select it first",
                                sm_show_object(values).text, g->x.dims[a]);
    }
    if (values.array->node->ndim + __builtin_popcount(g->axes) > SM_MAX_DIMS)
        return sm_call_fail(call, "an array can have at most %d axes", SM_MAX_DIMS);
    return SM_OK;
}

/* Gives y one position for each group, and the groups' own coordinate. Others along them stay only
 * if it has all. */
static sm_status reindex(const sm_call *call, const sm_grouping *g, sm_variable *y, int axis)
{
    const uint64_t count = g->sizes->shape[0];
    int64_t *found, *rows;
    SM_TRY(SM_RESERVE(call, found, count));
    SM_TRY(SM_RESERVE(call, rows, count));
    SM_TRY(find_groups(call, g, y, axis, found));
    SM_TRY(take_or_nan(call, y, axis, found, count));
    bool lacking = false;
    for (uint64_t row = 0; row < g->length; row++) {
        if (g->rows[row] < 0) continue;
        rows[g->rows[row]] = (int64_t)row;
        lacking |= found[g->rows[row]] < 0;
    }
    sm_coordinates list = {0};
    for (const sm_coordinate *c = y->coordinates; c < y->coordinates + y->coordinate_count; c++)
        if (!sm_same_text(c->name, g->dim) && !(lacking && sm_axes_has(c->axes, axis)))
            SM_TRY(sm_coordinates_add(call->graph, &list, c, call->err));
    if (g->coordinate.node) {
        sm_coordinate own = g->coordinate;
        sm_mapping mapping[SM_MAX_DIMS];
        mapping[group_axis(g)] = (sm_mapping){axis, {count, 0, 1, rows, g->length}};
        SM_TRY(sm_coordinate_move(call->graph, &own, mapping, y->node->shape, 0, call->err));
        SM_TRY(sm_coordinates_add(call->graph, &list, &own, call->err));
    }
    sm_variable_set_coordinates(y, list);
    return SM_OK;
}

sm_status sm_ungroup_operands(const sm_call *call, sm_object *groups, sm_object *values)
{
    const sm_grouping *g = groups->state;
    int axis = 0;
    SM_TRY(find_group_axis(call, g, *values, &axis));
    sm_variable x = g->x, y = *values->array;
    bool dropped, gaps = false;
    SM_TRY(drop_ungrouped(call, g, &x, &dropped));
    if (dropped) x.dtype = sm_float_type(x.dtype);
    SM_TRY(reindex(call, g, &y, axis));

    const int32_t *labels = g->labels->values;
    const uint64_t positions = sm_node_volume(g->labels);
    int64_t *list;
    uint64_t count = 0;
    SM_TRY(SM_RESERVE(call, list, positions));
    for (uint64_t i = 0; i < positions; i++) {
        if (labels[i] >= 0 || !dropped) list[count++] = labels[i];
        gaps |= labels[i] < 0 && !dropped;
    }
    /* No label is true of a position that is in no group. */
    if (gaps) SM_TRY(sm_variable_drop_coordinates(call->graph, &y, sm_axis_bit(axis), call->err));
    SM_TRY(take_or_nan(call, &y, axis, list, count));
    SM_TRY(rename_axis(call, g, &y, axis));
    SM_TRY(sm_return_array(call, &x, groups));
    return sm_return_array(call, &y, values);
}
