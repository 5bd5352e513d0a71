/* Interpolation along coordinates, one dimension after another, as scipy.interpolate.interp1d does
 * it. The neighbours of each new label are found while planning. */
#include "base/checked.h"
#include "script/coordinate.h"
#include "script/indexing.h"
#include "script/labels.h"
#include "script/selection.h"

#include <math.h>

typedef struct {
    bool nearest, extrapolate;
    double fill;
} options;

/* For each new label. */
typedef struct {
    uint64_t count;
    int64_t *sides[2]; /* the positions of the next lower label and of the next that is not lower */
    double *weights[2];
    double *cover; /* a `reach` */
    bool any_outside, any_missing;
} stencil;

typedef enum { INSIDE, OUTSIDE, MISSING } reach;

static sm_status make_stencil(const sm_call *call, const sm_sorted_labels *old,
                              const sm_labels *wanted, stencil *s)
{
    const uint64_t last = old->labels.count - 1;
    *s = (stencil){.count = wanted->count};
    for (int side = 0; side < 2; side++) {
        SM_TRY(SM_RESERVE(call, s->sides[side], s->count));
        SM_TRY(SM_RESERVE(call, s->weights[side], s->count));
    }
    SM_TRY(SM_RESERVE(call, s->cover, s->count));
    for (uint64_t i = 0; i < s->count; i++) {
        const sm_label label = sm_label_at(wanted, i);
        const uint64_t upper = sm_min(sm_max(sm_labels_below(old, label, false), 1), last),
                       lower = upper - (upper > 0);
        const long double low = sm_label_of_rank(old, lower).number,
                          high = sm_label_of_rank(old, upper).number, at = label.number;
        s->sides[0][i] = (int64_t)sm_position_of_rank(old, lower);
        s->sides[1][i] = (int64_t)sm_position_of_rank(old, upper);
        s->weights[0][i] = (double)((high - at) / (high - low));
        s->weights[1][i] = (double)((at - low) / (high - low));
        s->cover[i] = isnan(at) ? MISSING : at < low || at > high ? OUTSIDE : INSIDE;
        s->any_outside |= s->cover[i] == OUTSIDE;
        s->any_missing |= s->cover[i] == MISSING;
    }
    return SM_OK;
}

/* The nearer neighbours. `tie` is the side that wins from halfway. */
static sm_status nearest_pick(const sm_call *call, const stencil *s, int tie, sm_pick *pick)
{
    int64_t *list;
    SM_TRY(SM_RESERVE(call, list, s->count));
    for (uint64_t i = 0; i < s->count; i++)
        list[i] = s->sides[s->weights[!tie][i] > s->weights[tie][i] ? !tie : tie][i];
    *pick = sm_pick_list(list, s->count);
    return SM_OK;
}

static const sm_node *table_along(sm_graph *graph, const double *values, uint64_t count, int axis,
                                  int ndim)
{
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < ndim; a++) shape[a] = a == axis ? count : 1;
    return sm_node_constant(graph, SM_FLOAT64, ndim, shape, values);
}

static sm_status interpolate(const sm_call *call, const stencil *s, const options *asked, int axis,
                             const sm_node **node)
{
    sm_graph *graph = call->graph;
    const sm_node *x = sm_node_cast(graph, *node, SM_FLOAT64), *terms[2];
    SM_TRY(sm_graph_check(graph, call->err));
    sm_pick pick;
    /* A single series goes to numpy.interp, where a neighbour without weight does not count. */
    const bool series = x->ndim == 1 && !asked->extrapolate;
    const bool nearest = asked->nearest || (series && x->shape[0] == 1);
    if (nearest) SM_TRY(nearest_pick(call, s, 0, &pick));
    for (int side = 0; side < 2 && !nearest; side++) {
        const sm_node *weights = table_along(graph, s->weights[side], s->count, axis, x->ndim);
        pick = sm_pick_list(s->sides[side], s->count);
        terms[side] = sm_node_multiply(graph, weights, sm_node_along(graph, x, axis, pick));
        if (series)
            terms[side] =
                sm_node_where(graph, sm_not(graph, weights), sm_node_real(graph, 0), terms[side]);
    }
    *node = nearest ? sm_node_along(graph, x, axis, pick) : sm_node_add(graph, terms[0], terms[1]);
    for (reach where = OUTSIDE; where <= MISSING; where++) {
        if (where == MISSING ? !s->any_missing : !s->any_outside || asked->extrapolate) continue;
        const sm_node *there = sm_node_binary(graph, SM_OP_EQUAL,
                                              table_along(graph, s->cover, s->count, axis, x->ndim),
                                              sm_node_real(graph, where));
        *node = sm_node_where(graph, there,
                              sm_node_real(graph, where == MISSING ? NAN : asked->fill), *node);
    }
    return sm_graph_check(graph, call->err);
}

/* `precision` is that of the old and new labels. */
static sm_type interpolated_type(const options *asked, sm_type dtype, sm_type precision)
{
    return asked->nearest ? sm_float_type(dtype) : sm_result_type(sm_float_type(dtype), precision);
}

static sm_status interpolate_coordinate(const sm_call *call, const stencil *s, const options *asked,
                                        int axis, sm_type precision, sm_coordinate *c)
{
    sm_graph *graph = call->graph;
    SM_TRY(sm_coordinate_drop_bounds(graph, c, call->err));
    SM_TRY(sm_coordinate_unpack(graph, c, call->err));
    const sm_type dtype = interpolated_type(asked, c->node->type, precision);
    if (c->node->type == SM_INT64) {
        const sm_node *timeless =
            sm_node_binary(graph, SM_OP_INT_EQUAL, c->node, sm_node_integer(graph, SM_NO_TIME));
        c->node = sm_node_where(graph, timeless, sm_node_real(graph, NAN),
                                sm_node_cast(graph, c->node, SM_FLOAT64));
        SM_TRY(sm_graph_check(graph, call->err));
    }
    SM_TRY(interpolate(call, s, asked, sm_coordinate_axis(c, axis), &c->node));
    c->node = sm_node_cast(graph, c->node, dtype);
    return sm_attrs_after(&c->attrs, SM_AVERAGED, NULL, graph->arena, &c->attrs, call->err);
}

/* The new labels are the dimension's coordinate. Others of numbers are interpolated too, and those
 * of strings take the nearest value if the dimension stays. */
static sm_status interpolate_variable(const sm_call *call, const stencil *s, const options *asked,
                                      int axis, const sm_variable *labels, sm_type precision,
                                      sm_variable *x)
{
    sm_graph *graph = call->graph;
    const sm_variable old = *x;
    const char *dim = x->dims[axis];
    const bool stays =
        labels->node->ndim == 1 && (!labels->labelled || sm_same_text(labels->dims[0], dim));
    sm_pick pick;
    SM_TRY(nearest_pick(call, s, 1, &pick));
    SM_TRY(sm_variable_along(graph, x, axis, pick, call->err));
    sm_coordinates list = {0};
    for (size_t i = 0; i < old.coordinate_count; i++) {
        sm_coordinate c = old.coordinates[i];
        const bool along = sm_axes_has(c.axes, axis),
                   numbers = sm_type_is_integer(c.node->type) || sm_type_is_float(c.node->type);
        if (sm_same_text(c.name, dim) || (along && !numbers && !stays)) continue;
        if (along && numbers)
            SM_TRY(interpolate_coordinate(call, s, asked, axis, precision, &c));
        else
            c = x->coordinates[i];
        SM_TRY(sm_coordinates_add(graph, &list, &c, call->err));
    }
    sm_coordinate own = sm_coordinate_of(graph, labels, dim, axis);
    own.node = sm_node_reshape(graph, own.node, 1, &s->count);
    SM_TRY(sm_coordinate_drop_bounds(graph, &own, call->err));
    SM_TRY(sm_coordinates_add(graph, &list, &own, call->err));
    sm_variable_set_coordinates(x, list);

    x->node = old.node;
    x->dtype = interpolated_type(asked, x->dtype, precision);
    x->kept &= ~sm_axis_bit(axis);
    SM_TRY(interpolate(call, s, asked, axis, &x->node));
    return sm_variable_after(graph, x, SM_AVERAGED, NULL, call->err);
}

static sm_status interpolate_along(const sm_call *call, const options *asked, int axis,
                                   sm_object target, sm_variable *x)
{
    const char *dim = x->dims[axis];
    sm_variable coordinate, labels;
    sm_sorted_labels old;
    sm_labels wanted;
    SM_TRY(sm_get_coordinate(call, x, dim, &coordinate));
    SM_TRY(sm_labels_sort(call, &coordinate, &old));
    if (old.labels.kind == SM_STRINGS || !old.unique ||
        !isfinite(sm_label_of_rank(&old, 0).number) ||
        !isfinite(sm_label_of_rank(&old, old.labels.count - 1).number))
        return sm_call_fail(
            call, "the coordinate '%s' must hold finite numbers or times, and none twice", dim);
    target.role = "the new labels";
    SM_TRY(sm_to_labels_like(call, target, &coordinate, &labels));
    if (labels.node->ndim > 1 || labels.dtype == SM_BOOL)
        return sm_refuse_object(call, target, "one, a list or a 1-D array of numbers or times");
    SM_TRY(sm_labels_read(call, &labels, &wanted));
    if (labels.attrs.count == 0)
        SM_TRY(sm_attrs_after(&coordinate.attrs, SM_AVERAGED, NULL, call->graph->arena,
                              &labels.attrs, call->err));

    stencil s;
    SM_TRY(make_stencil(call, &old, &wanted, &s));
    const sm_type precision = old.labels.kind == SM_NUMBERS
                                  ? sm_float_type(sm_result_type(coordinate.dtype, labels.dtype))
                                  : SM_FLOAT64;
    SM_TRY(interpolate_variable(call, &s, asked, axis, &labels, precision, x));
    const bool single = labels.node->ndim == 0;
    if (single)
        SM_TRY(sm_variable_take(call->graph, x, axis, sm_pick_range(0, 1), true, false, call->err));
    const sm_variable before = *x;
    return sm_variable_follow(call, x, single ? -1 : axis, &labels, &before);
}

static sm_status read_arguments(const sm_call *call, sm_variable *x, options *asked)
{
    static const char *const methods[] = {"linear", "nearest", NULL};
    int method;
    SM_TRY(sm_to_real_array(call, call->arguments[0], x));
    if (x->dtype == SM_BOOL) return sm_call_fail(call, "bools cannot be interpolated; use astype");
    SM_TRY(sm_to_choice(call, sm_argument(call, "method"), methods, &method));
    *asked = (options){.nearest = method == 1, .fill = NAN};
    const sm_object more = sm_argument(call, "kwargs");
    if (sm_is_none(more) || (more.kind == SM_OBJECT_DICT && more.count == 0)) return SM_OK;
    const sm_object *fill = more.kind == SM_OBJECT_DICT && more.count == 2
                                ? sm_dict_find(more, sm_string_object("fill_value"))
                                : NULL;
    asked->extrapolate =
        fill && fill->kind == SM_OBJECT_STRING && sm_same_text(fill->text, "extrapolate");
    if (fill && sm_is_number(*fill)) asked->fill = sm_number_value(*fill);
    if (fill && (sm_is_number(*fill) || asked->extrapolate)) return SM_OK;
    return sm_call_fail(call, "kwargs can only hold \"fill_value\": a number or \"extrapolate\"");
}

static sm_status interp(const sm_call *call, sm_object *result)
{
    sm_variable x;
    options asked;
    sm_object targets;
    SM_TRY(read_arguments(call, &x, &asked));
    SM_TRY(sm_dims_argument(call, "coords", &targets));
    for (size_t i = 0; i < targets.count; i += 2) {
        int axis;
        SM_TRY(sm_to_dim(call, targets.items[i], &x, &axis));
        SM_TRY(interpolate_along(call, &asked, axis, targets.items[i + 1], &x));
    }
    return sm_return_array(call, &x, result);
}

/* Strings cannot be interpolated, so they are looked up. */
static sm_status select_strings(const sm_call *call, const sm_variable *labels, sm_variable *x)
{
    const sm_object items[] = {sm_string_object(labels->name), sm_array_object(labels)};
    const sm_call sel = {call->graph,
                         call->err,
                         sm_function_find("DataArray", "sel"),
                         {sm_array_object(x), {SM_OBJECT_DICT, .items = items, .count = 2}}};
    return sm_select_by_label(&sel, x);
}

static sm_status interp_like(const sm_call *call, sm_object *result)
{
    sm_variable x, labels;
    options asked;
    SM_TRY(read_arguments(call, &x, &asked));
    const sm_object other = sm_argument(call, "other");
    if (!sm_is_labelled(other)) return sm_refuse_object(call, other, "a DataArray");
    for (int axis = 0; axis < x.node->ndim; axis++) {
        const sm_coordinate *c = sm_variable_find(other.array, x.dims[axis]);
        if (!c || !sm_coordinate_is_dimension(c, other.array) || sm_coordinate_names_files(c))
            continue;
        SM_TRY(sm_variable_of_coordinate(call->graph, other.array, c, &labels, call->err));
        labels.coordinate_count = 0;
        SM_TRY(labels.dtype == SM_TEXT
                   ? select_strings(call, &labels, &x)
                   : interpolate_along(call, &asked, axis, sm_array_object(&labels), &x));
    }
    return sm_return_array(call, &x, result);
}

#define OPTIONS "method='linear', assume_sorted=False, kwargs=None"

const sm_function sm_interpolation_functions[] = {
    {"DataArray.interp", "a, /, coords=None, " OPTIONS ", **dims", interp, 0, SM_KEEPS_LABELS},
    {"DataArray.interp_like", "a, /, other, " OPTIONS, interp_like, 0, SM_KEEPS_LABELS},
    {0},
};
