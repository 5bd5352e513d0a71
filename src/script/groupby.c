/* Groups by equal labels, and by bins. */
#include "base/checked.h"
#include "base/text.h"
#include "script/grouping.h"
#include "script/indexing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Sets up the grouping, and computes its labels. */
static sm_status read_labels(const sm_call *call, sm_grouping *g, sm_variable *by)
{
    sm_object given = sm_argument(call, "group");
    if (sm_is_sequence(given) && given.count == 1) given = sm_item(given, 0);
    if (given.kind == SM_OBJECT_STRING)
        SM_TRY(sm_get_coordinate(call, call->arguments[0].array, given.text, by));
    else if (sm_is_labelled(given))
        *by = *given.array;
    else
        return sm_refuse_object(call, given, "the name of one coordinate, or a DataArray");
    if (sm_type_is_complex(by->dtype))
        return sm_call_fail(call, "complex numbers cannot be labels");
    const sm_node *labels;
    SM_TRY(sm_grouping_begin(call, by, g, &labels));
    if (sm_node_volume(labels) > INT32_MAX) return sm_call_fail(call, "there can be 2**31 labels");
    return sm_graph_evaluate(call->graph, labels, &by->node, call->err);
}

static const void *label_at(const sm_variable *by, uint64_t i)
{
    return (const char *)by->node->values + i * sm_type_bytes(by->node->type);
}

static bool is_missing(const sm_variable *by, bool times, uint64_t i)
{
    if (by->node->type == SM_TEXT) return false;
    const long double value = sm_value_get(by->node->type, label_at(by, i));
    return isnan(value) || (times && value == SM_NO_TIME);
}

static int compare_labels(const void *a, const void *b, void *type)
{
    if (*(sm_type *)type == SM_TEXT)
        return strcmp(*(const char *const *)a, *(const char *const *)b);
    const long double x = sm_value_get(*(sm_type *)type, a), y = sm_value_get(*(sm_type *)type, b);
    return (x > y) - (x < y);
}

/* Labels repeat, so the last position of each hash is kept, plus 1, which saves most comparisons.
 */
enum { RECENT_BITS = 15 };
typedef struct {
    uint32_t after[1 << RECENT_BITS];
} recent_labels;

/* An earlier position with the label of `i`, or -1 if none is remembered. */
static int64_t recall(recent_labels *recent, const sm_variable *by, uint64_t i)
{
    const size_t item = sm_type_bytes(by->node->type);
    uint32_t *slot = &recent->after[sm_hash(0, label_at(by, i), item) % SM_COUNT(recent->after)];
    const int64_t earlier = (int64_t)*slot - 1;
    *slot = (uint32_t)i + 1;
    const bool same =
        earlier >= 0 && memcmp(label_at(by, (uint64_t)earlier), label_at(by, i), item) == 0;
    return same ? earlier : -1;
}

/* Fills `distinct` with the labels in their order, each once, and gives their number. */
static uint64_t sort_labels(const sm_variable *by, char *distinct)
{
    sm_type type = by->node->type;
    const size_t item = sm_type_bytes(type);
    const bool times = sm_holds_times(by);
    uint64_t count = 0, kept = 0;
    recent_labels recent = {0};
    for (uint64_t i = 0; i < sm_node_volume(by->node); i++)
        if (recall(&recent, by, i) < 0 && !is_missing(by, times, i))
            memcpy(distinct + count++ * item, label_at(by, i), item);
    qsort_r(distinct, count, item, compare_labels, &type);
    for (uint64_t i = 0; i < count; i++)
        if (!kept || compare_labels(distinct + (kept - 1) * item, distinct + i * item, &type))
            memmove(distinct + kept++ * item, distinct + i * item, item);
    return kept;
}

static void place_labels(const sm_variable *by, const char *distinct, uint64_t count,
                         int32_t *places)
{
    sm_type type = by->node->type;
    const size_t item = sm_type_bytes(type);
    const bool times = sm_holds_times(by);
    recent_labels recent = {0};
    for (uint64_t i = 0; i < sm_node_volume(by->node); i++) {
        const int64_t earlier = recall(&recent, by, i);
        if (earlier >= 0) {
            places[i] = places[earlier];
            continue;
        }
        uint64_t low = 0;
        for (uint64_t high = count; high - low > 1;) {
            const uint64_t middle = (low + high) / 2;
            *(compare_labels(distinct + middle * item, label_at(by, i), &type) <= 0 ? &low
                                                                                    : &high) =
                middle;
        }
        places[i] = is_missing(by, times, i) ? -1 : (int32_t)low;
    }
}

static bool falls(const int32_t *places, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        if (places[i] != (int32_t)(count - 1 - i)) return false;
    return true;
}

static sm_status set_coordinate(const sm_call *call, sm_grouping *g, sm_variable values)
{
    SM_TRY(sm_graph_check(call->graph, call->err));
    SM_TRY(sm_variable_after(call->graph, &values, SM_SELECTED, NULL, call->err));
    g->coordinate = sm_coordinate_of(call->graph, &values, g->dim, __builtin_ctz(g->axes));
    return sm_coordinate_drop_bounds(call->graph, &g->coordinate, call->err);
}

static sm_status groupby(const sm_call *call, sm_object *result)
{
    sm_grouping g;
    sm_variable by;
    SM_TRY(read_labels(call, &g, &by));
    const uint64_t positions = sm_node_volume(by.node);
    const bool own_dimension =
        __builtin_popcount(g.axes) == 1 && sm_same_text(by.name, g.x.dims[__builtin_ctz(g.axes)]);
    const bool unnamed_positions = own_dimension &&
                                   sm_argument(call, "group").kind == SM_OBJECT_STRING &&
                                   !sm_variable_find(&g.x, by.name);
    sm_bytes room = {0};
    SM_TRY(sm_bytes_reserve(
        &room, (positions + 1) * (sizeof(int32_t) + sm_type_bytes(by.node->type)), call->err));
    int32_t *places = (int32_t *)(room.data + sm_round_up(sm_node_bytes(by.node), sizeof(int32_t)));
    g.dim = by.name ? by.name : "group";
    g.length = sort_labels(&by, (char *)room.data);
    place_labels(&by, (char *)room.data, g.length, places);

    if (own_dimension && falls(places, positions)) { /* xarray keeps that order */
        memcpy(room.data, by.node->values, sm_node_bytes(by.node));
        for (uint64_t i = 0; i < positions; i++) places[i] = (int32_t)i;
    }

    sm_variable distinct = by;
    if (g.length)
        distinct.node = sm_node_constant(call->graph, by.node->type, 1, &g.length, room.data);
    sm_status rc = unnamed_positions ? SM_OK : set_coordinate(call, &g, distinct);
    if (rc == SM_OK) rc = sm_return_grouping(call, &g, by.node, places, result);
    sm_bytes_free(&room);
    return rc;
}

/* ---- Bins ---- */

/* As pandas.cut, which moves the open end of the range out by a thousandth of it. */
static sm_status even_edges(const sm_call *call, const sm_variable *by, uint64_t count,
                            double *edges)
{
    double low = INFINITY, high = -INFINITY;
    for (uint64_t i = 0; i < sm_node_volume(by->node); i++) {
        const double value = (double)sm_value_get(by->node->type, label_at(by, i));
        low = fmin(low, value), high = fmax(high, value);
    }
    if (!isfinite(low) || !isfinite(high))
        return sm_call_fail(
            call, "the labels have no finite range to divide; give the edges of the bins");
    const double margin = low == high ? 0 : (high - low) * 0.001;
    if (low == high) {
        const double width = low == 0 ? 0.001 : 0.001 * fabs(low);
        low -= width, high += width;
    }
    for (uint64_t i = 0; i < count; i++)
        edges[i] = (double)i * ((high - low) / (double)count) + low;
    edges[count] = high;
    if (sm_flag(call, "right"))
        edges[0] -= margin;
    else
        edges[count] += margin;
    return SM_OK;
}

static sm_status read_edges(const sm_call *call, const sm_variable *by, uint64_t *count,
                            const double **edges)
{
    const sm_object bins = sm_argument(call, "bins");
    if (bins.kind == SM_OBJECT_INT) {
        double *even;
        SM_TRY(sm_to_length(call, bins, count));
        SM_TRY(SM_RESERVE(call, even, *count + 1));
        *edges = even;
        return even_edges(call, by, *count, even);
    }
    sm_variable given;
    const sm_node *values;
    SM_TRY(sm_to_real_array(call, bins, &given));
    if (given.node->ndim != 1 || given.node->shape[0] < 2)
        return sm_refuse_object(call, bins, "a count, or at least two edges");
    SM_TRY(sm_call_evaluate(call, given.node, SM_FLOAT64, &values));
    *edges = values->values;
    *count = values->shape[0] - 1;
    for (uint64_t i = 0; i < *count; i++)
        if (!((*edges)[i] < (*edges)[i + 1]))
            return sm_call_fail(call, "the edges of the bins must rise, but %g follows %g",
                                (*edges)[i + 1], (*edges)[i]);
    return SM_OK;
}

static int32_t bin_of(double value, const double *edges, uint64_t count, bool right,
                      bool with_lowest)
{
    uint64_t passed = 0;
    for (uint64_t end = count + 1; passed < end;) {
        const uint64_t middle = (passed + end) / 2;
        if (right ? edges[middle] < value : edges[middle] <= value)
            passed = middle + 1;
        else
            end = middle;
    }
    return with_lowest && value == edges[0] ? 0 : passed > count ? -1 : (int32_t)passed - 1;
}

/* No format holds intervals, so they become their midpoints with CF bounds. */
static sm_status set_midpoints(const sm_call *call, sm_grouping *g, sm_variable by,
                               const double *edges)
{
    sm_graph *graph = call->graph;
    double *middles, *ends;
    sm_coordinate *bounds;
    SM_TRY(SM_RESERVE(call, middles, g->length));
    SM_TRY(SM_RESERVE(call, ends, 2 * g->length));
    SM_TRY(SM_NEW(graph->arena, bounds, 1, call->err));
    for (uint64_t i = 0; i < g->length; i++) {
        middles[i] = 0.5 * (edges[i] + edges[i + 1]);
        ends[2 * i] = edges[i], ends[2 * i + 1] = edges[i + 1];
    }
    sm_variable_set(&by, (sm_operand){sm_node_constant(graph, SM_FLOAT64, 1, &g->length, middles),
                                      SM_FLOAT64, 0});
    SM_TRY(sm_variable_after(graph, &by, SM_CAST, NULL, call->err));
    SM_TRY(set_coordinate(call, g, by));
    *bounds = (sm_coordinate){
        .role = SM_SERIES_BOUNDS,
        .node = sm_node_constant(graph, SM_FLOAT64, 2, (uint64_t[]){g->length, 2}, ends),
        .axes = g->coordinate.axes,
        .own_dim = "bnds"};
    g->coordinate.bounds = bounds;
    SM_TRY(sm_arena_print(graph->arena, &bounds->name, call->err, "%s_bounds", g->dim));
    return sm_attrs_put_text(&g->coordinate.attrs, graph->arena, "bounds", bounds->name, call->err);
}

static sm_status name_bins(const sm_call *call, sm_grouping *g, const sm_variable *by,
                           const double *edges)
{
    const sm_object names = sm_argument(call, "labels");
    SM_TRY(sm_arena_print(call->graph->arena, &g->dim, call->err, "%s_bins",
                          by->name ? by->name : "group"));
    if (sm_is_none(names)) return set_midpoints(call, g, *by, edges);
    sm_variable given;
    SM_TRY(sm_to_array(call, names, &given));
    if (given.node->ndim != 1 || given.node->shape[0] != g->length)
        return sm_call_fail(call, "labels must have one for each of the %llu bins, not %s",
                            (unsigned long long)g->length, sm_show_object(names).text);
    return set_coordinate(call, g, given);
}

static sm_status groupby_bins(const sm_call *call, sm_object *result)
{
    sm_grouping g;
    sm_variable by;
    const double *edges;
    SM_TRY(read_labels(call, &g, &by));
    if (by.node->type == SM_TEXT || sm_holds_times(&by))
        return sm_call_fail(call, "only numbers can be put in bins; for times, use resample");
    SM_TRY(read_edges(call, &by, &g.length, &edges));
    SM_TRY(name_bins(call, &g, &by, edges));
    sm_bytes room = {0};
    SM_TRY(sm_bytes_reserve(&room, sm_node_volume(by.node) * sizeof(int32_t), call->err));
    int32_t *places = (int32_t *)room.data;
    const bool right = sm_flag(call, "right"), with_lowest = sm_flag(call, "include_lowest");
    for (uint64_t i = 0; i < sm_node_volume(by.node); i++)
        places[i] = bin_of((double)sm_value_get(by.node->type, label_at(&by, i)), edges, g.length,
                           right, with_lowest);
    const sm_status rc = sm_return_grouping(call, &g, by.node, places, result);
    sm_bytes_free(&room);
    return rc;
}

const sm_function sm_groupby_functions[] = {
    {"DataArray.groupby", "a, /, group", groupby, 0, SM_KEEPS_LABELS},
    {"DataArray.groupby_bins",
     "a, /, group, bins, right=True, labels=None, *, include_lowest=False", groupby_bins, 0,
     SM_KEEPS_LABELS},
    {0},
};
