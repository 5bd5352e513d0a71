/* Selecting and sorting by label. The rules are those of a pandas index. */
#include "script/selection.h"

#include "script/indexing.h"
#include "script/labels.h"
#include "script/reductions.h"

#include <math.h>
#include <stdlib.h>

typedef enum { EXACT, NEAREST, FORWARD, BACKWARD } match_method;

/* A search in one coordinate. */
typedef struct {
    const sm_call *call;
    sm_variable coordinate;
    sm_sorted_labels sorted;
    match_method method;
    long double tolerance;
} search;

/* As x.isel({dim: key}). */
static sm_status select_positions(const sm_call *call, sm_variable *x, const char *dim,
                                  sm_object key, bool drop)
{
    const sm_object items[] = {sm_string_object(dim), key};
    sm_index index;
    SM_TRY(sm_index_read(call, x, (sm_object){SM_OBJECT_DICT, .items = items, .count = 2}, &index));
    return sm_index_apply(call, &index, drop, x);
}

/* ---- Finding labels ---- */

/* "'lat', which falls from 90 to -90". */
static sm_phrase show_range(const search *s)
{
    const sm_sorted_labels *sorted = &s->sorted;
    const uint64_t last = sorted->labels.count - 1;
    const sm_label low = sm_label_of_rank(sorted, 0), high = sm_label_of_rank(sorted, last);
    const bool falls = sorted->direction < 0;
    sm_phrase shown = {""};
    sm_phrase_append(&shown, "'%s', which %s %s %s %s", s->coordinate.name,
                     falls               ? "falls from"
                     : sorted->direction ? "rises from"
                                         : "is in no order between",
                     sm_show_label(&sorted->labels, falls ? high : low).text,
                     sorted->direction ? "to" : "and",
                     sm_show_label(&sorted->labels, falls ? low : high).text);
    return shown;
}

static sm_status refuse_absent(const search *s, sm_phrase label)
{
    const bool could_be_near = s->method == EXACT && s->sorted.labels.kind != SM_STRINGS;
    return sm_call_fail(s->call, "%s is not %s the coordinate %s%s", label.text,
                        s->method == EXACT       ? "in"
                        : isfinite(s->tolerance) ? "within the tolerance of"
                                                 : "matched by this method in",
                        show_range(s).text, could_be_near ? "; try method=\"nearest\"" : "");
}

/* A number is rounded as the coordinate's own are, so that 0.1 finds a float32 0.1. */
static long double rounded(const search *s, long double number)
{
    const sm_labels *labels = &s->sorted.labels;
    uint64_t stored;
    const bool rounds = labels->kind == SM_NUMBERS && sm_type_is_float(labels->dtype) &&
                        sm_value_set(labels->dtype, &stored, number);
    return rounds ? sm_value_get(labels->dtype, &stored) : number;
}

static sm_status read_wanted(const search *s, sm_object key, sm_variable *x, sm_labels *wanted)
{
    key.role = "a label";
    SM_TRY(sm_to_labels_like(s->call, key, &s->coordinate, x));
    return sm_labels_read(s->call, x, wanted);
}

static sm_label wanted_at(const search *s, const sm_labels *wanted, uint64_t i)
{
    sm_label label = sm_label_at(wanted, i);
    label.number = rounded(s, label.number);
    return label;
}

/* The ranks that one label covers, or all of a period such as "2020-02". */
typedef struct {
    uint64_t first, end;
    sm_phrase shown;
    sm_instant length; /* of the period, or 0 */
} span;

static sm_status find_span(const search *s, sm_object key, span *found)
{
    const sm_sorted_labels *sorted = &s->sorted;
    if (key.kind == SM_OBJECT_STRING && sorted->labels.kind == SM_DATES) {
        sm_period period;
        SM_TRY(sm_to_period(s->call, key.text, sorted->labels.units.calendar, &period));
        *found = (span){sm_labels_below(sorted, (sm_label){(long double)period.start, NULL}, false),
                        sm_labels_below(sorted, (sm_label){(long double)period.end, NULL}, false),
                        sm_show_object(key), period.end - period.start};
        return SM_OK;
    }
    sm_variable x;
    sm_labels wanted;
    SM_TRY(read_wanted(s, key, &x, &wanted));
    if (x.node->ndim > 0) return sm_call_fail(s->call, "the ends of a slice must be single labels");
    const sm_label label = wanted_at(s, &wanted, 0);
    *found = (span){sm_labels_below(sorted, label, false), sm_labels_below(sorted, label, true),
                    sm_show_label(&sorted->labels, label), 0};
    return SM_OK;
}

/* The positions at which a slice with this end begins, and before which it stops. */
static sm_status find_end(const search *s, sm_object key, uint64_t edges[2])
{
    const uint64_t count = s->sorted.labels.count;
    span found = {.end = count};
    if (!sm_is_none(key)) SM_TRY(find_span(s, key, &found));
    if (key.kind == SM_OBJECT_STRING && s->sorted.labels.kind == SM_DURATIONS &&
        s->sorted.direction) {
        sm_label after = {0};
        SM_TRY(sm_to_duration(s->call, key, &after.number));
        after.number += (long double)sm_duration_resolution(key.text);
        found.end = sm_labels_below(&s->sorted, after, false);
    }
    edges[0] = s->sorted.direction < 0 ? count - found.end : found.first;
    edges[1] = s->sorted.direction < 0 ? count - found.first : found.end;
    if (s->sorted.direction || sm_is_none(key)) return SM_OK;
    if (found.length || found.end - found.first != 1)
        return sm_call_fail(s->call, "a slice cannot end at %s in the coordinate %s; use sortby",
                            found.shown.text, show_range(s).text);
    edges[0] = sm_position_of_rank(&s->sorted, found.first);
    edges[1] = edges[0] + 1;
    return SM_OK;
}

static sm_status find_slice(const search *s, sm_object slice, sm_pick *pick)
{
    if (s->method != EXACT || isfinite(s->tolerance))
        return sm_call_fail(s->call, "a slice takes no method or tolerance; use a sel of its own");
    const sm_object stepping[3] = {[2] = slice.items[2]};
    sm_object steps = {SM_OBJECT_SLICE, .items = stepping, .count = 3};
    SM_TRY(sm_slice_to_pick(s->call, steps, 2, pick));
    const bool backwards = pick->start == 1;
    uint64_t low[2], high[2];
    SM_TRY(find_end(s, slice.items[backwards], low));
    SM_TRY(find_end(s, slice.items[!backwards], high));
    if (high[1] <= low[0])
        return sm_call_fail(s->call, "the slice selects nothing of the coordinate %s%s",
                            show_range(s).text,
                            high[1] < low[0] ? "; give its ends the other way round" : "");
    SM_TRY(sm_slice_to_pick(s->call, steps, high[1] - low[0], pick));
    pick->start += (int64_t)low[0];
    return SM_OK;
}

/* Whether a period is one time, whose dimension is dropped. So it is for pandas if it is no longer
 * than the finest field that the dates use, and for cftime never. */
static bool is_one_time(const sm_labels *dates, sm_instant length)
{
    const sm_times times = {dates->units, dates->values, dates->count};
    bool one = length <= SM_DAY && sm_times_are_datetime64(&times);
    for (uint64_t i = 0; one && i < times.count; i++) {
        const sm_instant at = sm_time_at(&times, i);
        one = at == SM_NO_INSTANT || at % length == 0;
    }
    return one;
}

/* All the positions that have one label. */
static sm_status find_all(const search *s, sm_object key, sm_pick *pick, bool *single)
{
    const sm_sorted_labels *sorted = &s->sorted;
    span found;
    SM_TRY(find_span(s, key, &found));
    const uint64_t count = found.end - found.first;
    if (count == 0) return refuse_absent(s, found.shown);
    *single = count == 1 && (!found.length || is_one_time(&sorted->labels, found.length));
    *pick = sm_pick_range(
        sm_position_of_rank(sorted, sorted->direction < 0 ? found.end - 1 : found.first), count);
    if (sorted->direction) return SM_OK;
    int64_t *list;
    SM_TRY(SM_RESERVE(s->call, list, count));
    for (uint64_t i = 0; i < count; i++) list[i] = sorted->order[found.first + i];
    qsort(list, count, sizeof *list, sm_compare_words);
    *pick = sm_pick_list(list, count);
    return SM_OK;
}

static long double distance_to(const search *s, sm_label label, uint64_t rank)
{
    return rounded(s, fabsl(sm_label_of_rank(&s->sorted, rank).number - label.number));
}

/* Gives a rank, or one that is too great if nothing matches. Of two that are equally near, the
 * greater wins. */
static uint64_t match(const search *s, sm_label label)
{
    const sm_sorted_labels *sorted = &s->sorted;
    const uint64_t count = sorted->labels.count, above = sm_labels_below(sorted, label, false);
    if (above < count && sm_label_compare(sm_label_of_rank(sorted, above), label) == 0)
        return above;
    if (s->method == EXACT || isnan(label.number)) return count;
    bool lower = (s->method == FORWARD) == (sorted->direction > 0);
    if (s->method == NEAREST)
        lower = above == count ||
                (above > 0 && distance_to(s, label, above - 1) < distance_to(s, label, above));
    const uint64_t rank = above - lower;
    return rank < count && distance_to(s, label, rank) <= s->tolerance ? rank : count;
}

/* One position for each label. */
static sm_status find_each(const search *s, const sm_labels *wanted, sm_pick *pick)
{
    const sm_sorted_labels *sorted = &s->sorted;
    if (!sorted->unique)
        return sm_call_fail(s->call,
                            "the coordinate '%s' has a label twice, so it cannot be searched by a "
                            "list or a method; select by a condition",
                            s->coordinate.name);
    if (s->method != EXACT && !sorted->direction)
        return sm_call_fail(s->call, "a method cannot search the coordinate %s; use sortby",
                            show_range(s).text);
    int64_t *list;
    SM_TRY(SM_RESERVE(s->call, list, wanted->count));
    for (uint64_t i = 0; i < wanted->count; i++) {
        const sm_label label = wanted_at(s, wanted, i);
        const uint64_t rank = match(s, label);
        if (rank >= sorted->labels.count)
            return refuse_absent(s, sm_show_label(&sorted->labels, label));
        list[i] = (int64_t)sm_position_of_rank(sorted, rank);
    }
    *pick = sm_pick_list(list, wanted->count);
    return SM_OK;
}

/* ---- sel ---- */

static sm_status read_method(search *s)
{
    static const char *const names[] = {"nearest", "ffill", "bfill", "pad", "backfill", NULL};
    static const match_method methods[] = {NEAREST, FORWARD, BACKWARD, FORWARD, BACKWARD};
    const sm_call *call = s->call;
    const sm_object method = sm_argument(call, "method"),
                    tolerance = sm_argument(call, "tolerance");
    const sm_label_kind kind = s->sorted.labels.kind;
    int chosen = 0;
    if (!sm_is_none(method)) SM_TRY(sm_to_choice(call, method, names, &chosen));
    s->method = sm_is_none(method) ? EXACT : methods[chosen];
    s->tolerance = INFINITY;
    if (kind == SM_STRINGS && (s->method == NEAREST || !sm_is_none(tolerance)))
        return sm_call_fail(call, "the strings of '%s' are no nearer to one label than to another",
                            s->coordinate.name);
    if (sm_is_none(tolerance)) return SM_OK;
    if (s->method == EXACT) return sm_call_fail(call, "a tolerance needs a method");
    if (kind != SM_NUMBERS) return sm_to_duration(call, tolerance, &s->tolerance);
    double number;
    SM_TRY(sm_to_real(call, tolerance, &number));
    s->tolerance = number;
    return SM_OK;
}

static bool is_condition(sm_object key)
{
    if (key.kind == SM_OBJECT_LIST) return key.count && key.items[0].kind == SM_OBJECT_BOOL;
    return key.kind == SM_OBJECT_ARRAY && key.array->dtype == SM_BOOL && key.array->node->ndim > 0;
}

static sm_status select_by_condition(const sm_call *call, sm_variable *x, int axis, sm_object key,
                                     const sm_variable *before)
{
    SM_TRY(select_positions(call, x, x->dims[axis], key, false));
    if (!sm_is_labelled(key)) return SM_OK;
    sm_variable indexer = *key.array;
    SM_TRY(select_positions(call, &indexer, x->dims[axis], key, false));
    return sm_variable_follow(call, x, axis, &indexer, before);
}

static sm_status select_labels(const sm_call *call, sm_variable *x, const char *name, sm_object key,
                               const sm_variable *before)
{
    search s = {.call = call};
    if (!sm_has_coordinate(x, name)) return sm_refuse_coordinate(call, x, name);
    const sm_coordinate *c = sm_variable_find(x, name);
    if (!c && !sm_is_none(sm_argument(call, "method")))
        return sm_call_fail(call, "the dimension \"%s\" has no coordinate for a method to search",
                            name);
    if (!c) return select_positions(call, x, name, key, sm_flag(call, "drop"));
    if (__builtin_popcount(c->axes) != 1)
        return sm_call_fail(call, "sel needs a coordinate of one dimension, and '%s' has %d%s",
                            name, __builtin_popcount(c->axes),
                            c->axes ? "; use where(..., drop=True)" : "");
    const int axis = __builtin_ctz(c->axes);
    if (is_condition(key)) return select_by_condition(call, x, axis, key, before);

    SM_TRY(sm_get_coordinate(call, x, name, &s.coordinate));
    SM_TRY(sm_labels_sort(call, &s.coordinate, &s.sorted));
    SM_TRY(read_method(&s));
    sm_pick pick;
    if (key.kind == SM_OBJECT_SLICE) {
        SM_TRY(find_slice(&s, key, &pick));
        return sm_variable_along(call->graph, x, axis, pick, call->err);
    }
    sm_variable indexer;
    sm_labels wanted;
    SM_TRY(read_wanted(&s, key, &indexer, &wanted));
    if (indexer.node->ndim > 1 || key.kind == SM_OBJECT_TUPLE)
        return sm_call_fail(call, "the labels for '%s' must be one, a list or a 1-D array, not %s",
                            name, sm_show_object(key).text);
    bool single = indexer.node->ndim == 0;
    SM_TRY(single && s.method == EXACT ? find_all(&s, key, &pick, &single)
                                       : find_each(&s, &wanted, &pick));
    SM_TRY(sm_variable_take(call->graph, x, axis, pick, single, sm_flag(call, "drop"), call->err));
    return sm_variable_follow(call, x, indexer.node->ndim ? axis : -1, &indexer, before);
}

sm_status sm_select_by_label(const sm_call *call, sm_variable *x)
{
    const sm_variable before = *x;
    sm_object indexers;
    SM_TRY(sm_dims_argument(call, "indexers", &indexers));
    for (const sm_object *item = indexers.items; item < indexers.items + indexers.count;
         item += 2) {
        if (item->kind != SM_OBJECT_STRING) return sm_refuse_object(call, *item, "a name");
        SM_TRY(select_labels(call, x, item->text, item[1], &before));
    }
    return SM_OK;
}

static sm_status sel(const sm_call *call, sm_object *result)
{
    sm_variable x = *call->arguments[0].array;
    SM_TRY(sm_select_by_label(call, &x));
    return sm_return_array(call, &x, result);
}

/* ---- where and sortby ---- */

sm_status sm_drop_where_false(const sm_call *call, sm_variable *x, sm_variable *condition)
{
    sm_graph *graph = call->graph;
    const sm_variable whole = *condition;
    sm_variable pair[] = {*x, whole}, both;
    SM_TRY(sm_variables_align(graph, pair, 2, &both, call->err));
    for (int a = 0; a < whole.node->ndim; a++) {
        if (sm_axes_has(whole.kept, a)) continue;
        sm_operand ever = sm_reduce_operand(graph, sm_operand_of(&whole), ~sm_axis_bit(a),
                                            (sm_statistic){.kind = SM_STATISTIC_MAX});
        ever.node = sm_node_reshape(graph, ever.node, 1, &whole.node->shape[a]);
        sm_object mask;
        SM_TRY(sm_return_operand(call, ever, &mask));
        SM_TRY(select_positions(call, x, whole.dims[a], mask, false));
        SM_TRY(select_positions(call, condition, whole.dims[a], mask, false));
    }
    return SM_OK;
}

/* A key of sortby, and the axis of x that it runs along. */
static sm_status read_key(const sm_call *call, const sm_variable *x, sm_object given,
                          sm_labels *key, int *axis)
{
    sm_variable pair[] = {*x, *x}, both;
    if (given.kind == SM_OBJECT_STRING)
        SM_TRY(sm_get_coordinate(call, x, given.text, &pair[1]));
    else if (sm_is_labelled(given))
        pair[1] = *given.array;
    else
        return sm_refuse_object(call, given, "names of coordinates, or DataArrays");
    if (pair[1].node->ndim != 1)
        return sm_call_fail(call, "a key must have one dimension, not %s",
                            sm_show_variable(&pair[1]).text);
    SM_TRY(sm_to_dim(call, sm_string_object(pair[1].dims[0]), x, axis));
    SM_TRY(sm_labels_read(call, &pair[1], key));
    return sm_variables_align(call->graph, pair, 2, &both, call->err);
}

/* Whether a key has a value at each position. */
static sm_status presence_of(const sm_call *call, const sm_labels *key, sm_labels *present)
{
    double *flags;
    SM_TRY(SM_RESERVE(call, flags, key->count));
    for (uint64_t i = 0; i < key->count; i++) flags[i] = !isnan(sm_label_at(key, i).number);
    *present =
        (sm_labels){SM_NUMBERS, SM_BOOL, key->count,
                    .values = sm_node_constant(call->graph, SM_FLOAT64, 1, &key->count, flags)};
    return sm_graph_check(call->graph, call->err);
}

/* A descending order is the ascending one backwards, but missing values still come last. */
static sm_status sortby(const sm_call *call, sm_object *result)
{
    sm_variable x = *call->arguments[0].array;
    const sm_object given = sm_argument(call, "variables");
    const bool descending = !sm_flag(call, "ascending");
    const size_t count = sm_item_count(given);
    sm_labels *keys, *chosen;
    int *axes;
    SM_TRY(SM_RESERVE(call, keys, count));
    SM_TRY(SM_RESERVE(call, chosen, 2 * count));
    SM_TRY(SM_RESERVE(call, axes, count));
    for (size_t i = 0; i < count; i++)
        SM_TRY(read_key(call, &x, sm_item(given, i), &keys[i], &axes[i]));
    for (int axis = 0; axis < x.node->ndim; axis++) {
        size_t used = 0;
        for (size_t i = 0; descending && i < count; i++)
            if (axes[i] == axis) SM_TRY(presence_of(call, &keys[i], &chosen[used++]));
        for (size_t i = 0; i < count; i++)
            if (axes[i] == axis) chosen[used++] = keys[i];
        if (used == 0) continue;
        int64_t *order;
        SM_TRY(sm_labels_order(call, chosen, used, &order));
        const sm_pick pick = {chosen->count, descending ? (int64_t)chosen->count - 1 : 0,
                              descending ? -1 : 1, order, 0};
        SM_TRY(sm_variable_along(call->graph, &x, axis, pick, call->err));
    }
    return sm_return_array(call, &x, result);
}

const sm_function sm_selection_functions[] = {
    {"DataArray.sel", SM_SEL_PARAMETERS, sel, 0, SM_KEEPS_LABELS},
    {"DataArray.sortby", "a, /, variables, ascending=True", sortby, 0, SM_KEEPS_LABELS},
    {0},
};
