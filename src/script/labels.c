#include "script/labels.h"

#include "script/coordinate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[] = {"numbers", "dates", "durations", "strings"};

static sm_label_kind kind_of(const sm_variable *x)
{
    if (x->dtype == SM_TEXT) return SM_STRINGS;
    if (!sm_holds_times(x)) return SM_NUMBERS;
    return sm_units_are_time(sm_attrs_text(&x->attrs, "units")) ? SM_DATES : SM_DURATIONS;
}

sm_status sm_labels_read(const sm_call *call, const sm_variable *x, sm_labels *labels)
{
    *labels = (sm_labels){kind_of(x), x->dtype, .count = sm_node_volume(x->node)};
    if (labels->kind == SM_STRINGS)
        return sm_graph_evaluate(call->graph, x->node, &labels->values, call->err);
    if (labels->kind == SM_DATES) {
        sm_times times;
        SM_TRY(sm_times_read(call, x, &times));
        labels->values = times.values;
        labels->units = times.units;
        return SM_OK;
    }
    if (!sm_type_is_real(x->dtype))
        return sm_call_fail(call, "%s has no order, and cannot serve as labels",
                            sm_show_object(sm_array_object(x)).text);
    const char *units = sm_attrs_text(&x->attrs, "units");
    if (labels->kind == SM_DURATIONS && !(labels->units.unit = sm_span_unit(units)))
        return sm_call_fail(call, "\"%s\" is no unit of time", units);
    return sm_call_evaluate(call, x->node, sm_working_type(sm_operand_of(x)), &labels->values);
}

sm_label sm_label_at(const sm_labels *labels, uint64_t i)
{
    const sm_node *values = labels->values;
    if (labels->kind == SM_STRINGS) return (sm_label){0, ((const char *const *)values->values)[i]};
    if (labels->kind == SM_NUMBERS)
        return (sm_label){sm_value_get(values->type, (const uint64_t *)values->values + i), NULL};
    const sm_instant at = sm_time_at(&(sm_times){labels->units, values, labels->count}, i);
    return (sm_label){at == SM_NO_INSTANT ? NAN : (long double)at, NULL};
}

int sm_label_compare(sm_label a, sm_label b)
{
    if (a.text && b.text) return strcmp(a.text, b.text);
    if (isnan(a.number) || isnan(b.number)) return !!isnan(a.number) - !!isnan(b.number);
    return (a.number > b.number) - (a.number < b.number);
}

sm_phrase sm_show_label(const sm_labels *labels, sm_label label)
{
    sm_phrase shown = {""};
    if (label.text)
        sm_phrase_append(&shown, "\"%.60s\"", label.text);
    else if (labels->kind == SM_DATES && !isnan(label.number))
        shown = sm_show_instant(labels->units.calendar, (sm_instant)label.number);
    else if (labels->kind == SM_DURATIONS)
        sm_phrase_append(&shown, "%.15Lg s", label.number / SM_SECOND);
    else
        sm_phrase_append(&shown, "%.*Lg",
                         labels->dtype == SM_FLOAT32                                    ? 7
                         : label.number == rintl(label.number) && label.number < 0x1p64 ? 20
                                                                                        : 15,
                         label.number);
    return shown;
}

/* ---- From objects ---- */

sm_status sm_to_label_array(const sm_call *call, sm_object object, sm_variable *x)
{
    if (object.kind != SM_OBJECT_STRING) return sm_to_array(call, object, x);
    *x = sm_variable_of(sm_node_constant(call->graph, SM_TEXT, 0, NULL, &object.text), SM_TEXT);
    return sm_graph_check(call->graph, call->err);
}

uint64_t sm_timedelta_unit(const sm_variable *durations)
{
    char name[3] = "ns";
    sscanf(sm_attrs_text(&durations->attrs, "dtype"), "timedelta64[%2[mnsu]", name);
    return sm_max((uint64_t)sm_span_unit(name), 1);
}

static int64_t duration_unit(const char *name)
{
    name += strspn(name, " ");
    return strcmp(name, "D") == 0 ? SM_DAY : sm_span_unit(name);
}

sm_status sm_to_duration(const sm_call *call, sm_object object, long double *nanoseconds)
{
    const char *const expected = "a duration such as \"1D\", \"6h\", \"30min\" or \"1.5s\"";
    if (object.kind != SM_OBJECT_STRING) return sm_refuse_object(call, object, expected);
    char *name;
    const long double count = strtold(object.text, &name);
    const bool counted = name != object.text;
    const int64_t unit = duration_unit(name);
    *nanoseconds = rintl(count * unit);
    return counted && unit && fabsl(*nanoseconds) < 0x1p63L
               ? SM_OK
               : sm_refuse_object(call, object, expected);
}

int64_t sm_duration_resolution(const char *text)
{
    static const int64_t units[] = {SM_DAY, SM_HOUR, SM_MINUTE, SM_SECOND, 1000000, 1000};
    char *name;
    const long double count = strtold(text, &name);
    const int64_t written = duration_unit(name), nanoseconds = llrintl(count * written);
    for (size_t i = 0; i < SM_COUNT(units); i++)
        if (units[i] <= written && nanoseconds % units[i] == 0) return units[i];
    return 1;
}

sm_status sm_to_period(const sm_call *call, const char *text, sm_calendar calendar,
                       sm_period *period)
{
    if (sm_period_parse(calendar, text, period)) return SM_OK;
    return sm_call_fail(call,
                        "\"%s\" is no date of the %s calendar; write one as \"2020-02-03T12:30\", "
                        "or a part of it, as \"2020-02\"",
                        text, sm_calendar_name(calendar));
}

/* Makes times of strings, which keep their axes and labels. */
static sm_status parse_times(const sm_call *call, const sm_variable *coordinate, sm_variable *x)
{
    sm_labels strings, like;
    sm_instant *instants;
    SM_TRY(sm_labels_read(call, x, &strings));
    SM_TRY(sm_labels_read(call, coordinate, &like));
    SM_TRY(SM_RESERVE(call, instants, strings.count));
    for (uint64_t i = 0; i < strings.count; i++) {
        const char *text = sm_label_at(&strings, i).text;
        sm_period period = {0};
        long double duration = 0;
        SM_TRY(like.kind == SM_DATES ? sm_to_period(call, text, like.units.calendar, &period)
                                     : sm_to_duration(call, sm_string_object(text), &duration));
        instants[i] = period.start + (sm_instant)duration;
    }
    sm_variable times;
    SM_TRY(sm_variable_of_instants(call, instants, strings.count, coordinate, &times));
    times.node = sm_node_reshape(call->graph, times.node, x->node->ndim, x->node->shape);
    sm_variable_set(x, sm_operand_of(&times));
    x->attrs = times.attrs;
    return sm_graph_check(call->graph, call->err);
}

static sm_status check_kinds(const sm_call *call, const sm_variable *x, const sm_variable *y)
{
    const sm_label_kind kinds[] = {kind_of(x), kind_of(y)};
    const char *calendars[] = {sm_attrs_text(&x->attrs, "calendar"),
                               sm_attrs_text(&y->attrs, "calendar")};
    if (kinds[0] != kinds[1])
        return sm_call_fail(call, "%s%s%s cannot be compared with %s%s", kind_names[kinds[0]],
                            x->name ? " of " : "", x->name ? x->name : "", kind_names[kinds[1]],
                            kinds[0] == SM_DATES || kinds[1] == SM_DATES
                                ? "; a date is a string in sel, and elsewhere "
                                  "np.datetime64(\"2020-02-03\")"
                                : "");
    if (kinds[0] != SM_DATES || sm_calendars_meet(calendars[0], calendars[1])) return SM_OK;
    return sm_call_fail(call,
                        "dates of the %s and the %s calendar cannot be compared; use sel with "
                        "strings, or fields such as dt.year",
                        calendars[0] ? calendars[0] : "standard",
                        calendars[1] ? calendars[1] : "standard");
}

sm_status sm_to_labels_like(const sm_call *call, sm_object object, const sm_variable *coordinate,
                            sm_variable *x)
{
    SM_TRY(sm_to_label_array(call, object, x));
    if (x->dtype == SM_TEXT && sm_holds_times(coordinate)) return parse_times(call, coordinate, x);
    return check_kinds(call, coordinate, x);
}

sm_status sm_variable_follow(const sm_call *call, sm_variable *x, int axis,
                             const sm_variable *indexer, const sm_variable *before)
{
    if (!indexer->labelled) return SM_OK;
    const char *dim = indexer->dims[0], *old = axis < 0 ? NULL : x->dims[axis];
    if (axis >= 0 && !sm_same_text(dim, old)) {
        const sm_coordinate *namesake = sm_variable_find(x, dim);
        if (sm_variable_axis(x, dim) >= 0 || (namesake && namesake->axes != sm_axis_bit(axis)))
            return sm_call_fail(call,
                                "the labels for \"%s\" run along \"%s\", which %s has already, and "
                                "slabmill does not pair them point by point; give their .values "
                                "for all combinations",
                                old, dim, sm_show_variable(x).text);
        x->dims[axis] = dim;
    }
    sm_coordinates list = {0};
    for (size_t i = 0; i < x->coordinate_count; i++)
        SM_TRY(sm_coordinates_add(call->graph, &list, &x->coordinates[i], call->err));
    const sm_mapping along = {axis, sm_pick_range(0, sm_node_volume(indexer->node))};
    for (size_t i = 0; i < indexer->coordinate_count; i++) {
        sm_coordinate c = indexer->coordinates[i];
        if (!c.name || sm_variable_find(x, c.name) || sm_variable_find(before, c.name) ||
            sm_variable_axis(before, c.name) >= 0)
            continue;
        SM_TRY(sm_coordinate_move(call->graph, &c, &along, x->node->shape, 0, call->err));
        SM_TRY(sm_coordinates_add(call->graph, &list, &c, call->err));
    }
    sm_variable_set_coordinates(x, list);
    return SM_OK;
}

/* ---- In order ---- */

typedef struct {
    const sm_labels *items;
    size_t count;
} sort_keys;

static int compare_positions(const void *a, const void *b, void *user)
{
    const sort_keys *keys = user;
    const uint64_t i = *(const uint64_t *)a, j = *(const uint64_t *)b;
    for (const sm_labels *key = keys->items; key < keys->items + keys->count; key++) {
        const int order = sm_label_compare(sm_label_at(key, i), sm_label_at(key, j));
        if (order) return order;
    }
    return (i > j) - (i < j);
}

sm_status sm_labels_order(const sm_call *call, const sm_labels *keys, size_t key_count,
                          int64_t **order)
{
    SM_TRY(SM_RESERVE(call, *order, keys->count));
    for (uint64_t i = 0; i < keys->count; i++) (*order)[i] = (int64_t)i;
    qsort_r(*order, keys->count, sizeof **order, compare_positions, &(sort_keys){keys, key_count});
    return SM_OK;
}

sm_status sm_labels_sort(const sm_call *call, const sm_variable *x, sm_sorted_labels *sorted)
{
    *sorted = (sm_sorted_labels){.unique = true};
    const sm_labels *labels = &sorted->labels;
    SM_TRY(sm_labels_read(call, x, &sorted->labels));
    bool rises = true, falls = true;
    for (uint64_t i = 0; i < labels->count && (rises || falls); i++) {
        const sm_label label = sm_label_at(labels, i);
        const int step = i ? sm_label_compare(label, sm_label_at(labels, i - 1)) : 0;
        rises &= step >= 0 && !isnan(label.number);
        falls &= step <= 0 && !isnan(label.number);
    }
    sorted->direction = rises ? 1 : -falls;
    int64_t *order = NULL;
    if (!sorted->direction) SM_TRY(sm_labels_order(call, labels, 1, &order));
    sorted->order = order;
    for (uint64_t rank = 1; rank < labels->count && sorted->unique; rank++)
        sorted->unique =
            sm_label_compare(sm_label_of_rank(sorted, rank), sm_label_of_rank(sorted, rank - 1));
    return SM_OK;
}

uint64_t sm_position_of_rank(const sm_sorted_labels *sorted, uint64_t rank)
{
    if (sorted->order) return (uint64_t)sorted->order[rank];
    return sorted->direction > 0 ? rank : sorted->labels.count - 1 - rank;
}

sm_label sm_label_of_rank(const sm_sorted_labels *sorted, uint64_t rank)
{
    return sm_label_at(&sorted->labels, sm_position_of_rank(sorted, rank));
}

uint64_t sm_labels_below(const sm_sorted_labels *sorted, sm_label label, bool also_equal)
{
    uint64_t low = 0, high = sorted->labels.count;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (sm_label_compare(sm_label_of_rank(sorted, middle), label) < also_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Each label becomes the number of those on the scale that are below it, plus that of those that
 * are not above it. */
static sm_status place_on_scale(const sm_call *call, const sm_sorted_labels *scale, sm_variable x,
                                sm_object *result)
{
    sm_labels labels;
    double *places;
    SM_TRY(sm_labels_read(call, &x, &labels));
    SM_TRY(SM_RESERVE(call, places, labels.count));
    for (uint64_t i = 0; i < labels.count; i++) {
        const sm_label label = sm_label_at(&labels, i);
        places[i] = isnan(label.number) ? NAN
                                        : (double)(sm_labels_below(scale, label, false) +
                                                   sm_labels_below(scale, label, true));
    }
    x.node = sm_node_constant(call->graph, SM_FLOAT64, x.node->ndim, x.node->shape, places);
    x.dtype = SM_FLOAT64;
    x.attrs = (sm_attrs){0};
    return sm_return_array(call, &x, result);
}

static bool has_numbers(sm_object object)
{
    if (sm_is_sequence(object)) return object.count == 0 || has_numbers(object.items[0]);
    if (object.kind == SM_OBJECT_ARRAY) return kind_of(object.array) == SM_NUMBERS;
    return object.kind != SM_OBJECT_STRING;
}

sm_status sm_make_comparable(const sm_call *call, sm_object pair[2])
{
    if (has_numbers(pair[0]) && has_numbers(pair[1])) return SM_OK;
    sm_variable arrays[2];
    for (int i = 0; i < 2; i++) SM_TRY(sm_to_label_array(call, pair[i], &arrays[i]));
    SM_TRY(check_kinds(call, &arrays[0], &arrays[1]));
    sm_sorted_labels scale;
    const int smaller = sm_node_volume(arrays[1].node) < sm_node_volume(arrays[0].node);
    SM_TRY(sm_labels_sort(call, &arrays[smaller], &scale));
    for (int i = 0; i < 2; i++) SM_TRY(place_on_scale(call, &scale, arrays[i], &pair[i]));
    return SM_OK;
}
