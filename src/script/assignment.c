/* x[key] = value, which is a `where` between x and the value spread over x's shape. */
#include "base/checked.h"
#include "script/indexing.h"

#include <string.h>

/* Where the assignment applies and with what values. Both have x's axes, or length 1 on some. */
typedef struct {
    const sm_node *inside;
    sm_variable value;
} placement;

static void restrict_to(sm_graph *graph, placement *placed, const sm_node *truth)
{
    placed->inside = placed->inside ? sm_node_multiply(graph, placed->inside, truth) : truth;
}

/* Places a slice by arithmetic on positions. The value does not vary along it, or has no gaps. */
static sm_status place_slice(const sm_call *call, const sm_index *index, int axis,
                             placement *placed)
{
    sm_graph *graph = call->graph;
    const sm_pick *pick = &index->picks[axis];
    const uint64_t length = index->shape.count[axis];
    const uint64_t first = sm_pick_at(pick, 0), last = sm_pick_at(pick, pick->count - 1);
    const uint64_t low = sm_min(first, last), high = sm_max(first, last);
    const sm_node *at = sm_positions(graph, length, axis, index->shape.ndim).node;
    if (low > 0)
        restrict_to(graph, placed,
                    sm_node_binary(graph, SM_OP_LESS_EQUAL, sm_node_real(graph, (double)low), at));
    if (high < length - 1)
        restrict_to(graph, placed,
                    sm_node_binary(graph, SM_OP_LESS_EQUAL, at, sm_node_real(graph, (double)high)));
    if (high - low >= pick->count) {
        const uint64_t step = (high - low) / (pick->count - 1);
        at = sm_node_binary(graph, SM_OP_REMAINDER, at, sm_node_real(graph, (double)step));
        restrict_to(
            graph, placed,
            sm_node_binary(graph, SM_OP_EQUAL, at, sm_node_real(graph, (double)(low % step))));
    }
    SM_TRY(sm_graph_check(graph, call->err));

    const sm_node *value = placed->value.node;
    if (value->shape[axis] == 1) return SM_OK;
    const sm_pick rising = first > last
                               ? (sm_pick){pick->count, (int64_t)pick->count - 1, .step = -1}
                               : sm_pick_range(0, value->shape[axis]);
    SM_TRY(sm_variable_along(graph, &placed->value, axis, rising, call->err));
    const sm_node *zero = sm_node_cast(graph, sm_node_real(graph, 0), value->type);
    SM_TRY(sm_graph_check(graph, call->err));
    const sm_padding padding = {SM_PAD_CONSTANT, {low, length - 1 - high}, {zero, zero}};
    return sm_variable_pad(graph, &placed->value, axis, &padding, call->err);
}

/* Places any pick by lists as long as the axis. A position that is given twice gets its last value.
 */
static sm_status place_list(const sm_call *call, const sm_index *index, int axis, placement *placed)
{
    sm_graph *graph = call->graph;
    const sm_pick *pick = &index->picks[axis];
    const sm_node *value = placed->value.node;
    const uint64_t length = index->shape.count[axis];
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < value->ndim; a++) shape[a] = a == axis ? length : 1;
    unsigned char *chosen;
    SM_TRY(SM_RESERVE(call, chosen, length));
    for (uint64_t i = 0; i < pick->count; i++) chosen[sm_pick_at(pick, i)] = 1;
    restrict_to(graph, placed, sm_node_constant(graph, SM_BOOL, value->ndim, shape, chosen));
    if (value->shape[axis] == 1) return sm_graph_check(graph, call->err);

    int64_t *sources;
    SM_TRY(SM_RESERVE(call, sources, length));
    for (uint64_t i = 0; i < pick->count; i++) sources[sm_pick_at(pick, i)] = (int64_t)i;
    return sm_variable_along(graph, &placed->value, axis, sm_pick_list(sources, length), call->err);
}

/* The length of the value along the axis of the selection that the mask makes. */
static uint64_t length_along_mask(const sm_index *index, const sm_node *value)
{
    int at = 0;
    while (index->order[at] != index->list_axis) at++;
    at += value->ndim - index->ndim;
    return at < 0 ? 1 : value->shape[at];
}

/* Checks that the value can be broadcast to the selection, and gives it the index's axes. */
static sm_status lay_out(const sm_call *call, const sm_index *index, sm_variable *value)
{
    uint64_t selected[SM_MAX_DIMS];
    int order[SM_MAX_DIMS];
    for (int a = 0; a < index->shape.ndim; a++) order[a] = -1;
    for (int a = 0; a < index->ndim; a++)
        selected[a] = index->order[a] < 0 ? 1 : index->picks[index->order[a]].count;
    /* NumPy lets a value have further axes of length 1, but for these two keys. */
    if (value->node->ndim > index->ndim && index->ndim == index->is_mask)
        return sm_call_fail(call, "the value's shape %s has more axes than the selection",
                            sm_show_variable(value).text);
    for (int a = 0; a < value->node->ndim; a++) {
        const int at = a + index->ndim - value->node->ndim;
        if (value->node->shape[a] == 1) continue;
        if (at < 0 || value->node->shape[a] != selected[at])
            return sm_call_fail(
                call, "the value's shape %s cannot be broadcast to the selection's, %s",
                sm_show_variable(value).text, sm_show_shape(index->ndim, selected).text);
        order[index->order[at]] = a;
    }
    value->node = sm_node_transpose(call->graph, value->node, index->shape.ndim, order);
    return sm_graph_check(call->graph, call->err);
}

/* Gives a node of the index's axes those of x, of which a mask may cover several. */
static const sm_node *unmerge(sm_graph *graph, const sm_index *index, const sm_variable *x,
                              const sm_node *node)
{
    const int more = x->node->ndim - index->shape.ndim, axis = index->list_axis;
    if (!node || more == 0) return node;
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < x->node->ndim; a++)
        shape[a] = a < axis                ? node->shape[a]
                   : a > axis + more       ? node->shape[a - more]
                   : node->shape[axis] > 1 ? x->node->shape[a]
                                           : 1;
    return sm_node_reshape(graph, node, x->node->ndim, shape);
}

/* With `lazy`, the index's mask is not computed now, but becomes a part of the condition. */
static sm_status place(const sm_call *call, const sm_index *index, bool lazy, const sm_variable *x,
                       placement *placed)
{
    sm_graph *graph = call->graph;
    SM_TRY(lay_out(call, index, &placed->value));
    for (int a = 0; a < index->shape.ndim; a++) {
        const sm_pick *pick = &index->picks[a];
        const bool has_gaps = pick->step != 1 && pick->step != -1;
        if (lazy && a == index->list_axis) continue;
        if (pick->count == 0)
            restrict_to(graph, placed, sm_positions(graph, 1, a, index->shape.ndim).node);
        else if (pick->list || (has_gaps && placed->value.node->shape[a] > 1))
            SM_TRY(place_list(call, index, a, placed));
        else
            SM_TRY(place_slice(call, index, a, placed));
    }
    placed->inside = unmerge(graph, index, x, placed->inside);
    placed->value.node = unmerge(graph, index, x, placed->value.node);
    if (lazy) {
        int order[SM_MAX_DIMS];
        for (int a = 0, own = -index->list_axis; a < x->node->ndim; a++, own++)
            order[a] = own >= 0 && own < index->list->ndim ? own : -1;
        restrict_to(graph, placed, sm_node_transpose(graph, index->list, x->node->ndim, order));
    }
    return sm_graph_check(graph, call->err);
}

/* old op= value, which NumPy refuses if the result is of a higher kind. */
static sm_status combine_with(const sm_call *call, const sm_function *combine,
                              const sm_variable *old, sm_object *value)
{
    const sm_call inner = {call->graph, call->err, combine, {sm_array_object(old), *value}};
    SM_TRY(combine->build(&inner, value));
    const sm_type dtype = value->array->dtype;
    if (dtype == old->dtype || dtype == SM_BOOL || sm_type_is_float(old->dtype) ||
        (sm_type_is_integer(dtype) && old->dtype != SM_BOOL))
        return SM_OK;
    return sm_call_fail(call, "the result is %s, and cannot be put into %s; use astype first",
                        sm_type_name(dtype), sm_type_name(old->dtype));
}

/* Broadcasts one DataArray to another by the names of its dimensions, and makes an ndarray of it.
 */
static sm_status fit_by_name(const sm_call *call, const sm_variable *x, sm_variable *other)
{
    sm_variable pair[] = {*x, *other}, merged;
    SM_TRY(sm_variables_align(call->graph, pair, 2, &merged, call->err));
    if (merged.node->ndim != x->node->ndim ||
        sm_node_volume(merged.node) != sm_node_volume(x->node))
        return sm_call_fail(call, "%s cannot be broadcast to %s", sm_show_variable(other).text,
                            sm_show_variable(x).text);
    sm_variable_drop_labels(other);
    other->node = pair[1].node;
    return SM_OK;
}

/* A mask of all the axes of a DataArray applies as it would to an ndarray. */
static sm_status read_key(const sm_call *call, sm_variable *x, sm_object key, sm_index *index)
{
    if (x->labelled && key.kind == SM_OBJECT_STRING)
        return sm_call_fail(call, "a coordinate cannot be assigned to");
    if (x->labelled && key.kind == SM_OBJECT_ARRAY && key.array->dtype == SM_BOOL &&
        key.array->node->ndim == x->node->ndim) {
        sm_variable mask = *key.array;
        if (mask.labelled) SM_TRY(fit_by_name(call, x, &mask));
        sm_variable_drop_labels(x);
        return sm_index_read(call, x, sm_array_object(&mask), index);
    }
    SM_TRY(sm_index_read(call, x, key, index));
    if (index->list && !index->is_mask && index->list->ndim > 1)
        return sm_call_fail(call, "a list of positions to assign to must be 1-D");
    return SM_OK;
}

/* Makes the value an ndarray, which the old values have gone into if they are to. */
static sm_status read_value(const sm_call *call, const sm_variable *x, const sm_index *index,
                            const sm_function *combine, sm_object object, sm_variable *value)
{
    sm_variable old = *x;
    const bool by_name = x->labelled && sm_is_labelled(object) && object.array->node->ndim > 0;
    if (combine || by_name) SM_TRY(sm_index_apply(call, index, false, &old));
    if (combine) SM_TRY(combine_with(call, combine, &old, &object));
    SM_TRY(sm_to_real_array(call, object, value));
    if (by_name) SM_TRY(fit_by_name(call, &old, value));
    sm_variable_drop_labels(value);
    return SM_OK;
}

sm_status sm_set_item(const sm_call *call, const sm_variable *x, sm_object key,
                      const sm_function *combine, sm_object value, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_variable target, changed = *x;
    sm_index index;
    placement placed = {0};
    value.role = "the value";
    SM_TRY(sm_to_real_array(call, sm_array_object(x), &target));
    SM_TRY(read_key(call, &target, key, &index));
    SM_TRY(sm_to_real_array(call, value, &placed.value));

    /* One value is combined with all of x, so that nothing need be selected first. */
    const bool everywhere = combine && placed.value.node->ndim == 0;
    const bool lazy = index.is_mask && (!combine || everywhere) &&
                      length_along_mask(&index, placed.value.node) == 1;
    if (lazy)
        index.picks[index.list_axis] = sm_pick_range(0, 1);
    else
        SM_TRY(sm_index_resolve(call, &index));
    SM_TRY(read_value(call, &target, &index, everywhere ? NULL : combine, value, &placed.value));
    if (!combine && sm_is_number(value) && !sm_type_is_float(x->dtype))
        SM_TRY(sm_variable_astype(call, &placed.value, x->dtype));
    SM_TRY(place(call, &index, lazy, x, &placed));
    const sm_node *inside = placed.inside ? placed.inside : sm_node_real(graph, 1);
    if (everywhere) {
        /* Integers that are not assigned to must not overflow. */
        if (sm_type_is_integer(x->dtype))
            sm_variable_set(
                &target, sm_where(graph, inside, sm_operand_of(x), sm_scalar(graph, 0, x->dtype)));
        SM_TRY(sm_graph_check(graph, call->err));
        SM_TRY(combine_with(call, combine, &target, &value));
        placed.value = *value.array;
    }

    /* The values take x's type only where they are used, as others need not fit it. */
    sm_operand values = sm_operand_of(&placed.value);
    if (!sm_type_is_float(x->dtype) && values.dtype != x->dtype)
        values = sm_astype(
            graph, sm_where(graph, inside, values, sm_scalar(graph, 0, values.dtype)), x->dtype);
    values.dtype = x->dtype;
    sm_variable_set(&changed, sm_where(graph, inside, values, sm_operand_of(x)));
    return sm_return_after(call, &changed, combine ? SM_SCALED : SM_MASKED, result);
}
