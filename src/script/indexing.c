/* Selecting by position. */
#include "script/indexing.h"

#include "base/checked.h"
#include "script/times.h"

#include <stdlib.h>
#include <string.h>

static sm_status refuse_empty(const sm_call *call, const sm_variable *x, int axis)
{
    if (x->labelled)
        return sm_call_fail(call, "the selection is empty along \"%s\" of %s", x->dims[axis],
                            sm_show_variable(x).text);
    return sm_call_fail(call, "the selection is empty along axis %d of the shape %s", axis,
                        sm_show_variable(x).text);
}

/* Gives `axis`, which has one position for each value of `list`, the list's shape. */
static sm_status unfold(const sm_call *call, sm_variable *x, int axis, const sm_node *list)
{
    if (list->ndim == 1) return SM_OK;
    const int ndim = x->node->ndim + list->ndim - 1;
    if (ndim > SM_MAX_DIMS) return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < ndim; a++)
        shape[a] = a < axis                ? x->node->shape[a]
                   : a < axis + list->ndim ? list->shape[a - axis]
                                           : x->node->shape[a + 1 - list->ndim];
    return sm_variable_reshape(call, x, ndim, shape);
}

sm_status sm_index_apply(const sm_call *call, const sm_index *index, bool drop, sm_variable *x)
{
    for (int a = 0; a < index->shape.ndim; a++)
        if (index->picks[a].count == 0) return refuse_empty(call, x, a);
    if (index->shape.ndim != x->node->ndim)
        SM_TRY(sm_variable_reshape(call, x, index->shape.ndim, index->shape.count));
    SM_TRY(sm_variable_select(call->graph, x, index->picks, index->dropped, drop, call->err));
    if (x->labelled) return SM_OK;

    int order[SM_MAX_DIMS], list_at = -1;
    for (int a = 0; a < index->ndim; a++) {
        const int axis = index->order[a];
        order[a] = axis < 0 ? -1 : axis - __builtin_popcount(index->dropped & sm_axes_all(axis));
        if (index->list && !index->is_mask && axis == index->list_axis) list_at = a;
    }
    SM_TRY(sm_variable_transpose(call->graph, x, index->ndim, order, call->err));
    return list_at < 0 ? SM_OK : unfold(call, x, list_at, index->list);
}

static sm_status select_by_key(const sm_call *call, sm_variable x, sm_object key, bool drop,
                               sm_object *result)
{
    sm_index index;
    SM_TRY(sm_index_read(call, &x, key, &index));
    SM_TRY(sm_index_resolve(call, &index));
    SM_TRY(sm_index_apply(call, &index, drop, &x));
    return sm_return_array(call, &x, result);
}

/* ---- Coordinates as arrays ---- */

bool sm_has_coordinate(const sm_variable *x, const char *name)
{
    return x->labelled && (sm_variable_find(x, name) || sm_variable_axis(x, name) >= 0);
}

void sm_suggest_coordinates(const sm_variable *x, sm_suggestion *suggestion)
{
    for (int a = 0; x->labelled && a < x->node->ndim; a++) sm_suggest(suggestion, x->dims[a]);
    for (size_t i = 0; i < x->coordinate_count; i++)
        if (x->coordinates[i].name) sm_suggest(suggestion, x->coordinates[i].name);
}

sm_status sm_refuse_coordinate(const sm_call *call, const sm_variable *x, const char *name)
{
    sm_suggestion suggestion = {.typed = name};
    if (!sm_has_coordinate(x, name)) sm_suggest_coordinates(x, &suggestion);
    return sm_call_fail(call, "%s has no coordinate \"%s\"%s", sm_show_variable(x).text, name,
                        suggestion.hint.text);
}

sm_status sm_get_coordinate(const sm_call *call, const sm_variable *x, const char *name,
                            sm_variable *values)
{
    sm_graph *graph = call->graph;
    const char *dot = strrchr(name, '.');
    if (dot && !sm_has_coordinate(x, name)) {
        sm_variable times;
        SM_TRY(sm_arena_print(graph->arena, &name, call->err, "%.*s", (int)(dot - name), name));
        SM_TRY(sm_get_coordinate(call, x, name, &times));
        return sm_date_field(call, &times, dot + 1, values);
    }
    if (!sm_has_coordinate(x, name)) return sm_refuse_coordinate(call, x, name);
    const sm_coordinate *coordinate = sm_variable_find(x, name);
    if (coordinate) return sm_variable_of_coordinate(graph, x, coordinate, values, call->err);

    /* A dimension without a coordinate counts its positions. */
    const int axis = sm_variable_axis(x, name);
    const sm_operand positions = sm_positions(graph, x->node->shape[axis], 0, 1);
    const sm_coordinate counted = {.name = name, .node = positions.node, .axes = sm_axis_bit(axis)};
    SM_TRY(sm_graph_check(graph, call->err));
    SM_TRY(sm_variable_of_coordinate(graph, x, &counted, values, call->err));
    sm_variable_set(values, positions);
    return SM_OK;
}

sm_status sm_get_item(const sm_call *call, const sm_variable *x, sm_object key, sm_object *result)
{
    if (!x->labelled || key.kind != SM_OBJECT_STRING)
        return select_by_key(call, *x, key, false, result);
    sm_variable values;
    SM_TRY(sm_get_coordinate(call, x, key.text, &values));
    return sm_return_array(call, &values, result);
}

/* ---- Functions ---- */

static sm_status isel(const sm_call *call, sm_object *result)
{
    sm_object indexers;
    SM_TRY(sm_dims_argument(call, "indexers", &indexers));
    return select_by_key(call, *call->arguments[0].array, indexers, sm_flag(call, "drop"), result);
}

/* The array and the axis of take and delete. Without an axis, they work on all values in a row. */
static sm_status read_array_and_axis(const sm_call *call, sm_variable *x, int *axis)
{
    SM_TRY(sm_to_array(call, call->arguments[0], x));
    const sm_object given = sm_argument(call, "axis");
    if (!sm_is_none(given)) return sm_to_axis(call, given, x, x->node->ndim, axis);
    *axis = 0;
    if (x->node->ndim == 1) return SM_OK;
    if (x->labelled) return sm_call_fail(call, "give an axis of %s", sm_show_variable(x).text);
    return sm_variable_ravel(call, x);
}

/* Reads x[:, :, item], with the item at `axis`. */
static sm_status index_along(const sm_call *call, const sm_variable *x, int axis, sm_object item,
                             sm_index *index)
{
    static const sm_object no_bounds[3];
    sm_object items[SM_MAX_DIMS];
    for (int a = 0; a < axis; a++)
        items[a] = (sm_object){SM_OBJECT_SLICE, .items = no_bounds, .count = 3};
    items[axis] = item;
    const sm_object key = {SM_OBJECT_TUPLE, .items = items, .count = (size_t)axis + 1};
    SM_TRY(sm_index_read(call, x, key, index));
    return sm_index_resolve(call, index);
}

static sm_status take(const sm_call *call, sm_object *result)
{
    static const char *const modes[] = {"raise", "wrap", "clip", NULL};
    enum { RAISE, WRAP, CLIP };
    sm_graph *graph = call->graph;
    sm_variable x, indices;
    int axis, mode;
    SM_TRY(read_array_and_axis(call, &x, &axis));
    SM_TRY(sm_to_choice(call, sm_argument(call, "mode"), modes, &mode));
    SM_TRY(sm_to_real_array(call, sm_argument(call, "indices"), &indices));
    if (!sm_type_is_integer(indices.dtype))
        return sm_call_fail(call, "indices must be integers, not %s", sm_type_name(indices.dtype));
    if (x.labelled && indices.node->ndim == 0)
        return sm_call_fail(call, "np.take cannot drop a dimension of a DataArray; use isel");
    sm_variable_drop_labels(&indices);

    sm_operand at = sm_operand_of(&indices);
    const long double length = (long double)x.node->shape[axis];
    if (mode == WRAP)
        at = sm_arithmetic(graph, SM_OP_REMAINDER, at, sm_scalar(graph, length, SM_INT64));
    if (mode == CLIP) {
        at = sm_arithmetic(graph, SM_OP_MAXIMUM, sm_astype(graph, at, SM_INT64),
                           sm_scalar(graph, 0, SM_INT64));
        at = sm_arithmetic(graph, SM_OP_MINIMUM, at, sm_scalar(graph, length - 1, SM_INT64));
    }
    sm_variable_set(&indices, at);
    SM_TRY(sm_graph_check(graph, call->err));
    sm_index index;
    SM_TRY(index_along(call, &x, axis, sm_array_object(&indices), &index));
    SM_TRY(sm_index_apply(call, &index, false, &x));
    return sm_return_array(call, &x, result);
}

/* Positions in a row, from `start` to before `stop`. */
typedef struct {
    uint64_t start, stop;
} run;

static int compare_runs(const void *a, const void *b)
{
    const uint64_t x = ((const run *)a)->start, y = ((const run *)b)->start;
    return (x > y) - (x < y);
}

/* The runs that are left of an axis without the pick's positions. */
static sm_status runs_left(const sm_call *call, const sm_pick *pick, uint64_t length, run **left,
                           size_t *count)
{
    const bool in_a_row = !pick->list && (pick->step == 1 || pick->step == -1);
    const uint64_t gaps = in_a_row ? 1 : pick->count;
    run *runs;
    SM_TRY(SM_RESERVE(call, runs, gaps + 1));
    for (uint64_t i = 0; i < gaps; i++) {
        const uint64_t first = sm_pick_at(pick, i);
        const uint64_t last = in_a_row ? sm_pick_at(pick, pick->count - 1) : first;
        runs[i] = (run){sm_min(first, last), sm_max(first, last) + 1};
    }
    qsort(runs, gaps, sizeof *runs, compare_runs);
    runs[gaps] = (run){length, length};
    *left = runs;
    *count = 0;
    for (uint64_t i = 0, next = 0; i <= gaps; i++) {
        const run gap = runs[i];
        if (gap.start > next) runs[(*count)++] = (run){next, gap.start};
        next = gap.stop;
    }
    return SM_OK;
}

/* What is left of a short axis is a list of positions, which is still a view of the files. A few
 * runs of a long one are joined, which takes no memory. */
enum { MOST_LISTED = 4096, MOST_JOINED = 64 };

static sm_status keep_runs(const sm_call *call, const run *runs, size_t count, int axis,
                           sm_variable *x)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) total += runs[i].stop - runs[i].start;
    if (count > MOST_JOINED || total <= MOST_LISTED) {
        int64_t *list;
        SM_TRY(SM_RESERVE(call, list, total));
        const sm_pick pick = sm_pick_list(list, total);
        for (size_t i = 0; i < count; i++)
            for (uint64_t at = runs[i].start; at < runs[i].stop; at++) *list++ = (int64_t)at;
        return sm_variable_along(call->graph, x, axis, pick, call->err);
    }
    sm_variable *parts;
    SM_TRY(SM_RESERVE(call, parts, count));
    for (size_t i = 0; i < count; i++) {
        parts[i] = *x;
        const sm_pick pick = sm_pick_range(runs[i].start, runs[i].stop - runs[i].start);
        SM_TRY(sm_variable_along(call->graph, &parts[i], axis, pick, call->err));
    }
    return x->labelled
               ? sm_variables_concat(call->graph, parts, count, x->dims[axis], NULL, x, call->err)
               : sm_variables_concatenate(call->graph, parts, count, axis, x, call->err);
}

static sm_status delete_positions(const sm_call *call, sm_object *result)
{
    sm_variable x;
    int axis;
    SM_TRY(read_array_and_axis(call, &x, &axis));
    const sm_object positions = sm_argument(call, "obj");
    if (sm_item_count(positions) == 0) return sm_return_array(call, &x, result);
    if (positions.kind <= SM_OBJECT_ELLIPSIS)
        return sm_refuse_object(call, positions, "positions, a slice or a mask");
    sm_index index;
    SM_TRY(index_along(call, &x, axis, positions, &index));
    if (index.shape.ndim != x.node->ndim) return sm_refuse_object(call, positions, "a 1-D mask");
    if (index.picks[axis].count == 0) return sm_return_array(call, &x, result);

    run *runs;
    size_t count;
    SM_TRY(runs_left(call, &index.picks[axis], x.node->shape[axis], &runs, &count));
    if (count == 0) return refuse_empty(call, &x, axis);
    SM_TRY(keep_runs(call, runs, count, axis, &x));
    return sm_return_array(call, &x, result);
}

const sm_function sm_indexing_functions[] = {
    {"DataArray.isel", "a, /, indexers=None, drop=False, **dims", isel, 0, SM_KEEPS_LABELS},
    {"np.take ndarray.take", "a, indices, axis=None, *, mode='raise'", take, 0, SM_KEEPS_LABELS},
    {"np.delete", "arr, obj, axis=None", delete_positions, 0, SM_KEEPS_LABELS},
    {0},
};
