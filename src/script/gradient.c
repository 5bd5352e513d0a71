/* np.gradient and DataArray.differentiate: central differences, and one-sided ones at the ends. */
#include "script/filtering.h"
#include "script/indexing.h"
#include "script/labels.h"
#include "script/reductions.h"

enum { LONGEST_EVALUATED = 8192 };

/* An array along one axis, and the steps between its samples: one number, or a node with its axes.
 */
typedef struct {
    sm_graph *graph;
    const sm_node *x, *steps;
    int axis;
} derivative;

static const sm_node *part_of(const derivative *d, const sm_node *x, uint64_t first, uint64_t count)
{
    return x->ndim ? sm_node_along(d->graph, x, d->axis, sm_pick_range(first, count)) : x;
}

/* Between `count` samples from `first` on, and those `gap` equal steps further. */
static const sm_node *secant(const derivative *d, uint64_t first, uint64_t count, uint64_t gap)
{
    sm_graph *graph = d->graph;
    const sm_node *rise = sm_node_subtract(graph, part_of(d, d->x, first + gap, count),
                                           part_of(d, d->x, first, count));
    return sm_node_divide(graph, rise,
                          sm_node_multiply(graph, sm_node_real(graph, (double)gap),
                                           part_of(d, d->steps, first, count)));
}

/* The slope at sample `at` of the parabolas through `count` triples of samples from `first` on. */
static const sm_node *parabolas(const derivative *d, uint64_t first, uint64_t count, int at)
{
    /* Each sample's weight has a numerator of so many times the near step and the far one. */
    static const double numerators[3][3][2] = {
        {{-2, -1}, {1, 1}, {-1, 0}}, {{0, -1}, {-1, 1}, {1, 0}}, {{0, 1}, {-1, -1}, {1, 2}}};
    sm_graph *graph = d->graph;
    const sm_node *near = part_of(d, d->steps, first, count),
                  *far = part_of(d, d->steps, first + 1, count),
                  *span = sm_node_add(graph, near, far), *slope = NULL;
    for (uint64_t k = 0; k < 3; k++) {
        const double *times = numerators[at][k];
        const sm_node *weight = sm_node_divide(
            graph,
            sm_node_add(graph, sm_node_multiply(graph, sm_node_real(graph, times[0]), near),
                        sm_node_multiply(graph, sm_node_real(graph, times[1]), far)),
            sm_node_multiply(graph, k == 2 ? span : near, k == 0 ? span : far));
        const sm_node *term = sm_node_multiply(graph, weight, part_of(d, d->x, first + k, count));
        slope = k ? sm_node_add(graph, slope, term) : term;
    }
    return slope;
}

/* Where all steps are equal a sample has no part in its own slope, which matters if it is NaN. Of a
 * long axis, that is found out in the run. */
static sm_status central_slopes(const sm_call *call, const derivative *d, const sm_node **slopes)
{
    sm_graph *graph = d->graph;
    const uint64_t count = d->x->shape[d->axis] - 2;
    *slopes = secant(d, 0, count, 2);
    if (d->steps->ndim == 0) return SM_OK;
    const sm_node *changes = sm_node_binary(graph, SM_OP_NOT_EQUAL, part_of(d, d->steps, 0, count),
                                            part_of(d, d->steps, 1, count));
    const sm_node *uneven = sm_sum(graph, changes, sm_axis_bit(d->axis));
    if (count > LONGEST_EVALUATED) {
        *slopes = sm_node_where(graph, uneven, parabolas(d, 0, count, 1), *slopes);
        return SM_OK;
    }
    SM_TRY(sm_call_evaluate(call, uneven, SM_FLOAT64, &uneven));
    if (*(const double *)uneven->values != 0) *slopes = parabolas(d, 0, count, 1);
    return SM_OK;
}

/* From one step, or from the positions of the samples. */
static sm_status read_steps(const sm_call *call, sm_object spacing, const sm_variable *x,
                            derivative *d)
{
    sm_variable given;
    const uint64_t length = x->node->shape[d->axis];
    spacing.role = "a spacing";
    SM_TRY(sm_to_real_array(call, spacing, &given));
    d->steps = given.node;
    if (given.node->ndim == 0) return SM_OK;
    if (given.node->ndim > 1 || given.node->shape[0] != length)
        return sm_call_fail(
            call, "a spacing must be a number, or the positions along axis %d of %s, not %s",
            d->axis, sm_show_variable(x).text, sm_show_object(spacing).text);
    const sm_node *positions = sm_node_on_axis(d->graph, given.node, d->axis, x->node->ndim);
    SM_TRY(sm_graph_check(d->graph, call->err));
    d->steps = sm_node_subtract(d->graph, part_of(d, positions, 1, length - 1),
                                part_of(d, positions, 0, length - 1));
    return sm_graph_check(d->graph, call->err);
}

static sm_status return_derivative(const sm_call *call, const sm_variable *x, int axis,
                                   sm_object spacing, sm_object *result)
{
    const uint64_t length = x->node->shape[axis];
    const sm_object given = sm_argument(call, "edge_order");
    int64_t order;
    SM_TRY(sm_to_integer(call, given, &order));
    if (order != 1 && order != 2) return sm_refuse_object(call, given, "1 or 2");
    if (length <= (uint64_t)order)
        return sm_call_fail(call,
                            "axis %d of %s is too short for a gradient, which takes %d values",
                            axis, sm_show_variable(x).text, (int)order + 1);
    derivative d = {call->graph, x->node, .axis = axis};
    SM_TRY(read_steps(call, spacing, x, &d));

    const sm_node *parts[3];
    const size_t last = length > 2 ? 2 : 1;
    if (length > 2) SM_TRY(central_slopes(call, &d, &parts[1]));
    parts[0] = order == 1 ? secant(&d, 0, 1, 1) : parabolas(&d, 0, 1, 0);
    parts[last] = order == 1 ? secant(&d, length - 2, 1, 1) : parabolas(&d, length - 3, 1, 2);
    return sm_return_filtered(call, *x, sm_node_join(call->graph, parts, last + 1, axis),
                              sm_float_type(x->dtype), SM_SCALED, result);
}

static sm_status gradient(const sm_call *call, sm_object *result)
{
    const sm_object chosen = sm_argument(call, "axis"), spacings = sm_argument(call, "*spacing");
    sm_variable x;
    int axes[SM_MAX_DIMS];
    sm_object results[SM_MAX_DIMS];
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    const size_t count = sm_is_none(chosen) ? (size_t)x.node->ndim : sm_item_count(chosen);
    for (int a = 0; a < x.node->ndim; a++) axes[a] = a;
    if (!sm_is_none(chosen))
        SM_TRY(sm_to_axes(call, chosen, &x, x.node->ndim, &(sm_axes){0}, axes));
    const sm_object first = spacings.count ? spacings.items[0] : sm_int_object(1);
    const bool shared = spacings.count <= 1 && !sm_is_sequence(first) &&
                        (first.kind != SM_OBJECT_ARRAY || first.array->node->ndim == 0);
    if (!shared && spacings.count != count)
        return sm_call_fail(
            call, "give one number as the spacing, or a spacing for each of the %zu axes", count);
    for (size_t i = 0; i < count; i++)
        SM_TRY(
            return_derivative(call, &x, axes[i], shared ? first : spacings.items[i], &results[i]));
    if (count != 1) return sm_return_items(call, SM_OBJECT_TUPLE, results, count, result);
    *result = *results;
    return SM_OK;
}

/* In the argument datetime_unit, whose default is that of xarray's type for the times. */
static sm_status times_as_numbers(const sm_call *call, const sm_variable *coordinate,
                                  sm_object *numbers)
{
    static const char *const units[] = {"ns", "us", "ms", "s", "m", "h", "D", "W", NULL};
    static const double nanoseconds[] = {1, 1e3, 1e6, 1e9, 6e10, 3.6e12, 8.64e13, 6.048e14};
    const sm_object given = sm_argument(call, "datetime_unit");
    sm_labels labels;
    double *positions;
    SM_TRY(sm_labels_read(call, coordinate, &labels));
    const sm_times times = {labels.units, labels.values, labels.count};
    int chosen = -1;
    if (!sm_is_none(given)) SM_TRY(sm_to_choice(call, given, units, &chosen));
    const double unit = chosen >= 0                       ? nanoseconds[chosen]
                        : labels.kind == SM_DURATIONS     ? (double)sm_timedelta_unit(coordinate)
                        : sm_times_are_datetime64(&times) ? 1
                                                          : 1e9;
    SM_TRY(SM_RESERVE(call, positions, times.count));
    for (uint64_t i = 0; i < times.count; i++) {
        if (sm_time_at(&times, i) == SM_NO_INSTANT)
            return sm_call_fail(call, "the coordinate \"%s\" has a missing time", coordinate->name);
        positions[i] = (double)(sm_time_at(&times, i) - sm_time_at(&times, 0)) / unit;
    }
    return sm_return_numbers(call, positions, 1, &times.count, numbers);
}

static sm_status differentiate(const sm_call *call, sm_object *result)
{
    const sm_object name = sm_argument(call, "coord");
    sm_variable x, coordinate;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (name.kind != SM_OBJECT_STRING) return sm_refuse_object(call, name, "a coordinate's name");
    SM_TRY(sm_get_coordinate(call, &x, name.text, &coordinate));
    if (coordinate.node->ndim != 1)
        return sm_call_fail(call, "the coordinate \"%s\" must have one dimension, but is %s",
                            name.text, sm_show_variable(&coordinate).text);
    const int axis = sm_variable_axis(&x, coordinate.dims[0]);
    sm_object positions = sm_array_object(&coordinate);
    if (sm_holds_times(&coordinate)) SM_TRY(times_as_numbers(call, &coordinate, &positions));
    return return_derivative(call, &x, axis, positions, result);
}

const sm_function sm_gradient_functions[] = {
    {"np.gradient", "f, *spacing, axis=None, edge_order=1", gradient, 0, SM_DROPS_LABELS},
    {"DataArray.differentiate", "a, /, coord, edge_order=1, datetime_unit=None", differentiate, 0,
     SM_KEEPS_LABELS},
    {0},
};
