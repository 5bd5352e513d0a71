#include "job/resolve.h"

#include "base/checked.h"

#include <inttypes.h>
#include <stdio.h>

/* "axis 1", or "axis 1 (time)". */
static sm_phrase show_axis(const sm_outline *array, int axis)
{
    sm_phrase phrase;
    if (array->dims[axis])
        snprintf(phrase.text, sizeof phrase.text, "axis %d (%.200s)", axis, array->dims[axis]);
    else
        snprintf(phrase.text, sizeof phrase.text, "axis %d", axis);
    return phrase;
}

/* Ends a message with what the array is like. */
static void describe(const sm_outline *array, sm_error *err)
{
    sm_error_append(err, "; the array here has shape %s",
                    sm_show_shape(array->ndim, array->shape).text);
    bool named = false;
    for (int a = 0; a < array->ndim; a++) named |= array->dims[a] != NULL;
    for (int a = 0; named && a < array->ndim; a++)
        sm_error_append(err, "%s%s", a ? ", " : " and dimensions ",
                        array->dims[a] ? array->dims[a] : "(unnamed)");
}

#define fail_for(array, err, ...) \
    (sm_error_set(err, SM_INVALID, __VA_ARGS__), describe(array, err), SM_INVALID)

static sm_status find_named_axis(const sm_axis_ref *ref, const sm_outline *array, int *axis,
                                 sm_error *err)
{
    int matches = 0;
    for (int a = 0; a < array->ndim; a++) {
        if (!sm_same_text(array->dims[a], ref->name)) continue;
        *axis = a;
        matches++;
    }
    if (matches == 1) return SM_OK;
    if (matches)
        return fail_for(array, err, "%s: several axes are called \"%s\", so give a number",
                        ref->where, ref->name);
    return fail_for(array, err,
                    "%s: no axis is called \"%s\" (give a number, or name the axes with "
                    "the input's dims)",
                    ref->where, ref->name);
}

sm_status sm_resolve_axis(const sm_axis_ref *ref, const sm_outline *array, int *axis, sm_error *err)
{
    if (ref->name) return find_named_axis(ref, array, axis, err);
    if (ref->number < -array->ndim || ref->number >= array->ndim)
        return fail_for(array, err, "%s: axis %" PRId64 " is out of range", ref->where,
                        ref->number);
    *axis = (int)ref->number + (ref->number < 0 ? array->ndim : 0);
    return SM_OK;
}

/* Resolves an axis that must not be among `*seen`, and adds it. */
static sm_status resolve_new_axis(const sm_axis_ref *ref, const sm_outline *array, sm_axes *seen,
                                  int *axis, sm_error *err)
{
    SM_TRY(sm_resolve_axis(ref, array, axis, err));
    if (sm_axes_has(*seen, *axis))
        return sm_fail(err, SM_INVALID, "%s: %s is given twice", ref->where,
                       show_axis(array, *axis).text);
    *seen |= sm_axis_bit(*axis);
    return SM_OK;
}

sm_status sm_resolve_axes(const sm_axis_list *list, const sm_outline *array, sm_axes *axes,
                          sm_error *err)
{
    int axis = 0;
    *axes = list->all ? sm_axes_all(array->ndim) : 0;
    for (size_t i = 0; i < list->count; i++)
        SM_TRY(resolve_new_axis(&list->items[i], array, axes, &axis, err));
    return SM_OK;
}

sm_status sm_resolve_transpose(const sm_axis_list *list, const sm_outline *array, int *order,
                               sm_error *err)
{
    for (int a = 0; a < array->ndim; a++) order[a] = list->all ? array->ndim - 1 - a : a;
    if (list->count == 0) return SM_OK;
    if (list->count != (size_t)array->ndim)
        return fail_for(array, err, "%s: transpose must list all %d axes, but lists %zu",
                        list->where, array->ndim, list->count);
    sm_axes seen = 0;
    for (int a = 0; a < array->ndim; a++)
        SM_TRY(resolve_new_axis(&list->items[a], array, &seen, &order[a], err));
    return SM_OK;
}

static int64_t signed_length(uint64_t length)
{
    return (int64_t)sm_min(length, INT64_MAX);
}

/* Going backwards, -1 stands for the place before the first position. */
static int64_t clamp_bound(int64_t bound, int64_t length, bool backwards)
{
    if (bound < 0) bound += length;
    if (bound < 0) return backwards ? -1 : 0;
    return bound >= length ? length - backwards : bound;
}

static sm_pick pick_slice(const sm_selector *slice, int64_t length)
{
    const bool backwards = slice->step < 0;
    const int64_t start = slice->has_start ? slice->start : backwards ? INT64_MAX : 0;
    const int64_t stop = slice->has_stop ? slice->stop : backwards ? INT64_MIN : INT64_MAX;
    const int64_t first = clamp_bound(start, length, backwards);
    const int64_t end = clamp_bound(stop, length, backwards);
    const int64_t span = backwards ? first - end : end - first;
    if (span <= 0) return sm_pick_range(0, 0);

    const uint64_t stride = backwards ? -(uint64_t)slice->step : (uint64_t)slice->step;
    sm_pick pick = sm_pick_range((uint64_t)first, sm_ceil_div((uint64_t)span, stride));
    /* A step that is never taken may be huge, and would overflow when picks are composed. */
    if (pick.count > 1) pick.step = slice->step;
    return pick;
}

static sm_status check_index(int64_t index, const char *where, const sm_outline *array, int axis,
                             sm_error *err)
{
    const int64_t length = signed_length(array->shape[axis]);
    if (index >= -length && index < length) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s: index %" PRId64 " is out of range for %s, which has length %" PRId64, where,
                   index, show_axis(array, axis).text, length);
}

sm_status sm_resolve_selector(const sm_selector *selector, const char *where,
                              const sm_outline *array, int axis, sm_pick *pick, sm_error *err)
{
    const uint64_t length = array->shape[axis];
    switch (selector->kind) {
    case SM_SELECT_SLICE: *pick = pick_slice(selector, signed_length(length)); break;
    case SM_SELECT_REST: *pick = sm_pick_range(0, length); break;
    case SM_SELECT_INDEX:
        SM_TRY(check_index(selector->start, where, array, axis, err));
        *pick = sm_pick_range((uint64_t)selector->start + (selector->start < 0 ? length : 0), 1);
        break;
    case SM_SELECT_LIST:
        for (size_t i = 0; i < selector->count; i++)
            SM_TRY(check_index(selector->list[i], where, array, axis, err));
        *pick = sm_pick_range(0, selector->count);
        pick->list = selector->list;
        break;
    }
    pick->length = length;
    return SM_OK;
}

/* Finds the selector for each axis; NULL stays where there is none. */
static sm_status match_by_axis(const sm_selection *selection, const sm_outline *array,
                               const sm_selector **selectors, sm_error *err)
{
    sm_axes seen = 0;
    for (size_t i = 0; i < selection->count; i++) {
        int axis = 0;
        SM_TRY(resolve_new_axis(&selection->items[i].axis, array, &seen, &axis, err));
        selectors[axis] = &selection->items[i];
    }
    return SM_OK;
}

static sm_status match_in_order(const sm_selection *selection, const sm_outline *array,
                                const sm_selector **selectors, sm_error *err)
{
    size_t given = 0, axis = 0;
    for (size_t i = 0; i < selection->count; i++)
        given += selection->items[i].kind != SM_SELECT_REST;
    if (given > (size_t)array->ndim)
        return fail_for(array, err, "%s: select has too many indices, %zu for %d axes",
                        selection->where, given, array->ndim);
    for (size_t i = 0; i < selection->count; i++) {
        if (selection->items[i].kind == SM_SELECT_REST)
            axis += (size_t)array->ndim - given;
        else
            selectors[axis++] = &selection->items[i];
    }
    return SM_OK;
}

sm_status sm_resolve_selection(const sm_selection *selection, const sm_outline *array,
                               sm_pick *picks, sm_axes *dropped, sm_error *err)
{
    static const sm_selector everything = {.kind = SM_SELECT_REST};
    const sm_selector *selectors[SM_MAX_DIMS] = {0};
    SM_TRY((selection->by_axis ? match_by_axis : match_in_order)(selection, array, selectors, err));
    *dropped = 0;
    for (int a = 0; a < array->ndim; a++) {
        const sm_selector *selector = selectors[a] ? selectors[a] : &everything;
        const char *where = selector->axis.where ? selector->axis.where : selection->where;
        SM_TRY(sm_resolve_selector(selector, where, array, a, &picks[a], err));
        if (selector->kind == SM_SELECT_INDEX) *dropped |= sm_axis_bit(a);
    }
    return SM_OK;
}

sm_status sm_resolve_grid(const sm_grid_spec *grid, const sm_outline *array, uint64_t *lengths,
                          sm_error *err)
{
    for (int a = 0; a < array->ndim; a++) lengths[a] = 0;
    if (grid->kind == SM_GRID_LIST && grid->count != (size_t)array->ndim)
        return fail_for(array, err,
                        "%s: chunks and shards need a length for each of %d axes, not %zu",
                        grid->where, array->ndim, grid->count);
    sm_axes seen = 0;
    for (size_t i = 0; i < grid->count; i++) {
        const sm_grid_item *item = &grid->items[i];
        int axis = (int)i;
        if (grid->kind == SM_GRID_BY_AXIS)
            SM_TRY(resolve_new_axis(&item->axis, array, &seen, &axis, err));
        lengths[axis] = item->length < 0 ? sm_max(array->shape[axis], 1) : (uint64_t)item->length;
    }
    return SM_OK;
}
