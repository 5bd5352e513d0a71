/* Reading the key of x[key]. */
#include "base/checked.h"
#include "script/indexing.h"

#include <inttypes.h>
#include <string.h>

static sm_status read_bound(const sm_call *call, sm_object bound, int64_t otherwise, int64_t *value)
{
    *value = otherwise;
    bound.role = "a slice's start, stop or step";
    return sm_is_none(bound) ? SM_OK : sm_to_integer(call, bound, value);
}

sm_status sm_slice_to_pick(const sm_call *call, sm_object slice, uint64_t length, sm_pick *pick)
{
    const int64_t end = (int64_t)length;
    int64_t step, bounds[2];
    SM_TRY(read_bound(call, slice.items[2], 1, &step));
    if (step == 0) return sm_call_fail(call, "a slice's step cannot be 0");
    const int64_t least = step < 0 ? -1 : 0, most = end + least;
    for (int i = 0; i < 2; i++) {
        int64_t at;
        SM_TRY(read_bound(call, slice.items[i], (step < 0) == i ? -end - 1 : end, &at));
        if (at < 0) at += end;
        bounds[i] = at < least ? least : at > most ? most : at;
    }
    const int64_t span = step < 0 ? bounds[0] - bounds[1] : bounds[1] - bounds[0];
    const uint64_t count =
        span > 0 ? sm_ceil_div((uint64_t)span, (uint64_t)(step < 0 ? -step : step)) : 0;
    *pick = (sm_pick){.count = count, .start = bounds[0], .step = count > 1 ? step : 1};
    return SM_OK;
}

static sm_status check_position(const sm_call *call, const sm_box *shape, int axis, int64_t at)
{
    const int64_t length = (int64_t)shape->count[axis];
    if (at >= -length && at < length) return SM_OK;
    return sm_call_fail(call, "index %" PRId64 " is out of bounds for axis %d of the shape %s", at,
                        axis, sm_show_shape(shape->ndim, shape->count).text);
}

static sm_status list_to_pick(const sm_call *call, const sm_node *list, bool is_mask,
                              sm_index *index, int axis)
{
    const sm_node *constant;
    SM_TRY(sm_call_evaluate(call, list, is_mask ? SM_BOOL : SM_INT64, &constant));
    const uint64_t volume = sm_node_volume(constant);
    sm_pick *pick = &index->picks[axis];
    *pick = (sm_pick){.step = 1, .length = index->shape.count[axis]};
    if (!is_mask) {
        pick->list = constant->values;
        for (; pick->count < volume; pick->count++)
            SM_TRY(check_position(call, &index->shape, axis, pick->list[pick->count]));
        return SM_OK;
    }
    const unsigned char *mask = constant->values;
    int64_t *positions;
    for (uint64_t i = 0; i < volume; i++) pick->count += mask[i] != 0;
    SM_TRY(SM_RESERVE(call, positions, pick->count));
    pick->list = positions;
    for (uint64_t i = 0; i < volume; i++)
        if (mask[i]) *positions++ = (int64_t)i;
    return SM_OK;
}

sm_status sm_index_resolve(const sm_call *call, sm_index *index)
{
    return index->list ? list_to_pick(call, index->list, index->is_mask, index, index->list_axis)
                       : SM_OK;
}

static bool is_list(sm_object item)
{
    return sm_is_sequence(item) || (item.kind == SM_OBJECT_ARRAY &&
                                    (item.array->node->ndim > 0 || item.array->dtype == SM_BOOL));
}

static sm_status read_list(const sm_call *call, sm_object item, sm_variable *list)
{
    item.role = "an index";
    SM_TRY(sm_to_real_array(call, item, list));
    if (!sm_type_is_float(list->dtype)) return SM_OK;
    return sm_call_fail(call, "an index must hold integers or bools, not %s",
                        sm_type_name(list->dtype));
}

/* A slice or one position. */
static sm_status read_plain(const sm_call *call, sm_object item, sm_index *index, int axis)
{
    const uint64_t length = index->shape.count[axis];
    if (item.kind == SM_OBJECT_SLICE)
        return sm_slice_to_pick(call, item, length, &index->picks[axis]);
    int64_t at;
    item.role = "an index";
    SM_TRY(sm_to_integer(call, item, &at));
    SM_TRY(check_position(call, &index->shape, axis, at));
    index->picks[axis] = sm_pick_range((uint64_t)at + (at < 0 ? length : 0), 1);
    index->dropped |= sm_axis_bit(axis);
    return SM_OK;
}

static sm_status check_mask(const sm_call *call, const sm_variable *x, int axis,
                            const sm_variable *mask)
{
    const size_t bytes = (size_t)mask->node->ndim * sizeof(uint64_t);
    if (memcmp(mask->node->shape, x->node->shape + axis, bytes) == 0) return SM_OK;
    return sm_call_fail(call, "the mask %s does not match the shape %s from axis %d on",
                        sm_show_variable(mask).text, sm_show_variable(x).text, axis);
}

enum { MOST_ITEMS = 2 * SM_MAX_DIMS + 1 };

static const sm_object no_bounds[3];
static const sm_object whole_axis = {SM_OBJECT_SLICE, .items = no_bounds, .count = 3};

/* The items of a key, with slices for the axes that it leaves out. */
typedef struct {
    sm_object items[MOST_ITEMS + SM_MAX_DIMS];
    size_t count;
} key_items;

/* `more_axes` are those that a mask covers beyond its first; a 0-d mask has -1, and adds an axis.
 * An ellipsis stays, before its slices. */
static sm_status spell_out(const sm_call *call, const sm_variable *x, sm_object key, int more_axes,
                           key_items *spelled)
{
    size_t used = (size_t)more_axes, ellipses = 0;
    for (size_t i = 0; i < key.count; i++) {
        ellipses += key.items[i].kind == SM_OBJECT_ELLIPSIS;
        used += key.items[i].kind > SM_OBJECT_ELLIPSIS;
    }
    if (ellipses > 1) return sm_call_fail(call, "an index can have only one ...");
    if (used > (size_t)x->node->ndim || key.count > MOST_ITEMS)
        return sm_call_fail(call, "there are too many indices for the shape %s",
                            sm_show_variable(x).text);
    spelled->count = 0;
    for (size_t i = 0; i <= key.count; i++) {
        if (i < key.count) spelled->items[spelled->count++] = key.items[i];
        if (i < key.count && key.items[i].kind != SM_OBJECT_ELLIPSIS) continue;
        for (; used < (size_t)x->node->ndim; used++) spelled->items[spelled->count++] = whole_axis;
    }
    return SM_OK;
}

/* ---- NumPy's rules ---- */

/* Integers count as lists beside a list, and if anything stands between such, their axis comes
 * first. */
static void place_list(const key_items *key, sm_index *index)
{
    size_t first = key->count, last = 0, count = 0;
    for (size_t i = 0; i < key->count; i++) {
        if (key->items[i].kind <= SM_OBJECT_ELLIPSIS || key->items[i].kind == SM_OBJECT_SLICE)
            continue;
        if (count++ == 0) first = i;
        last = i;
    }
    if (last - first + 1 == count) return;
    int at = 0;
    while (index->order[at] != index->list_axis) at++;
    memmove(index->order + 1, index->order, (size_t)at * sizeof *index->order);
    index->order[0] = index->list_axis;
}

static sm_status read_by_position(const sm_call *call, const sm_variable *x, sm_object key,
                                  sm_index *index)
{
    sm_variable list = {0};
    for (size_t i = 0; i < key.count; i++) {
        if (!is_list(key.items[i])) continue;
        if (list.node)
            return sm_call_fail(call, "an index can have only one list or mask; for all their "
                                      "combinations, index twice: x[rows][:, columns]");
        SM_TRY(read_list(call, key.items[i], &list));
    }
    index->list = list.node;
    index->is_mask = list.node && list.dtype == SM_BOOL;
    const int more_axes = index->is_mask ? list.node->ndim - 1 : 0;
    if (x->node->ndim - more_axes > SM_MAX_DIMS)
        return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);
    key_items spelled;
    SM_TRY(spell_out(call, x, key, more_axes, &spelled));

    int axis = 0;
    for (const sm_object *item = spelled.items; item < spelled.items + spelled.count; item++) {
        if (item->kind == SM_OBJECT_ELLIPSIS) continue;
        if (list.node && is_list(*item)) {
            index->list_axis = axis;
            if (index->is_mask) SM_TRY(check_mask(call, x, axis, &list));
            if (index->is_mask) index->shape.count[axis] = sm_node_volume(list.node);
            index->shape.ndim -= more_axes;
            for (int a = axis + 1; a < index->shape.ndim; a++)
                index->shape.count[a] = x->node->shape[a + more_axes];
        } else if (!sm_is_none(*item)) {
            SM_TRY(read_plain(call, *item, index, axis));
        }
        if (sm_is_none(*item) || !sm_axes_has(index->dropped, axis)) {
            if (index->ndim == SM_MAX_DIMS)
                return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);
            index->order[index->ndim++] = sm_is_none(*item) ? -1 : axis;
        }
        axis += !sm_is_none(*item);
    }
    if (list.node) place_list(&spelled, index);
    return SM_OK;
}

/* ---- xarray's rules, by which each list applies to its own axis ---- */

static sm_status read_dimension(const sm_call *call, const sm_variable *x, sm_object item,
                                sm_index *index, int axis)
{
    if (sm_is_none(item))
        return sm_call_fail(call, "None cannot add an axis to a DataArray; use expand_dims, or "
                                  "index its .values");
    if (!is_list(item)) return read_plain(call, item, index, axis);
    if (item.kind == SM_OBJECT_TUPLE)
        return sm_call_fail(call, "the positions along a dimension must be a list, not a tuple");
    sm_variable list;
    SM_TRY(read_list(call, item, &list));
    if (list.node->ndim != 1 || (list.labelled && strcmp(list.dims[0], x->dims[axis]) != 0))
        return sm_call_fail(call,
                            "the index of the dimension \"%s\" must run along it alone, and is %s; "
                            "use where, or the .values of both",
                            x->dims[axis], sm_show_variable(&list).text);
    if (list.dtype == SM_BOOL) SM_TRY(check_mask(call, x, axis, &list));
    SM_TRY(list_to_pick(call, list.node, list.dtype == SM_BOOL, index, axis));
    if (!list.labelled || index->picks[axis].count == 0) return SM_OK;

    /* The list's coordinate must be that of the positions which it stands for. */
    sm_variable pair[] = {*x, list}, merged;
    const sm_pick pick =
        list.dtype == SM_BOOL ? sm_pick_range(0, x->node->shape[axis]) : index->picks[axis];
    SM_TRY(sm_variable_along(call->graph, &pair[0], axis, pick, call->err));
    return sm_variables_align(call->graph, pair, 2, &merged, call->err);
}

static sm_status read_by_dimension(const sm_call *call, const sm_variable *x, sm_object key,
                                   sm_index *index)
{
    int axis = 0;
    if (key.kind == SM_OBJECT_DICT) {
        for (int a = 0; a < x->node->ndim; a++)
            index->picks[a] = sm_pick_range(0, x->node->shape[a]);
        for (size_t i = 0; i < key.count; i += 2) {
            SM_TRY(sm_to_dim(call, key.items[i], x, &axis));
            SM_TRY(read_dimension(call, x, key.items[i + 1], index, axis));
        }
    } else {
        key_items spelled;
        SM_TRY(spell_out(call, x, key, 0, &spelled));
        for (size_t i = 0; i < spelled.count; i++)
            if (spelled.items[i].kind != SM_OBJECT_ELLIPSIS)
                SM_TRY(read_dimension(call, x, spelled.items[i], index, axis++));
    }
    for (int a = 0; a < x->node->ndim; a++)
        if (!sm_axes_has(index->dropped, a)) index->order[index->ndim++] = a;
    return SM_OK;
}

sm_status sm_index_read(const sm_call *call, const sm_variable *x, sm_object key, sm_index *index)
{
    *index = (sm_index){.shape = sm_box_whole(x->node->ndim, x->node->shape)};
    const bool several = key.kind == SM_OBJECT_TUPLE || (key.kind == SM_OBJECT_DICT && x->labelled);
    const sm_object all = several ? key : (sm_object){SM_OBJECT_TUPLE, .items = &key, .count = 1};
    return x->labelled ? read_by_dimension(call, x, all, index)
                       : read_by_position(call, x, all, index);
}
