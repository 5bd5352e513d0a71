/* np.gradient and DataArray.differentiate: central differences, and one-sided ones at the ends. */
#include "script/filtering.h"
#include "script/indexing.h"
#include "script/times.h"

#include <math.h>

/* Where the samples of one axis lie. */
typedef struct {
    double step;
    const double *positions; /* NULL if all steps are equal */
} spacing;

typedef struct {
    sm_graph *graph;
    const sm_node *x;
    int axis;
    spacing spacing;
} derivative;

static spacing spacing_of(const double *positions, uint64_t count)
{
    const double step = count > 1 ? positions[1] - positions[0] : 1;
    for (uint64_t i = 2; i < count; i++)
        if (positions[i] - positions[i - 1] != step) return (spacing){step, positions};
    return (spacing){step, NULL};
}

static double step_after(const derivative *d, uint64_t i)
{
    const double *at = d->spacing.positions;
    return at ? at[i + 1] - at[i] : d->spacing.step;
}

static const sm_node *samples(const derivative *d, uint64_t first, uint64_t count)
{
    return sm_node_along(d->graph, d->x, d->axis, sm_pick_range(first, count));
}

/* Between `count` samples from `first` on, and those `gap` further. */
static const sm_node *secant(const derivative *d, uint64_t first, uint64_t count, uint64_t gap)
{
    const sm_node *rise = sm_node_binary(d->graph, SM_OP_SUBTRACT, samples(d, first + gap, count),
                                         samples(d, first, count));
    return sm_node_binary(d->graph, SM_OP_DIVIDE, rise,
                          sm_node_real(d->graph, (double)gap * step_after(d, first)));
}

/* The weight of sample k of three in the slope of their parabola at sample `at`. */
static double parabola_weight(double near, double far, int at, uint64_t k)
{
    const double span = near + far;
    const double above[3][3] = {
        {-(near + span), span, -near}, {-far, far - near, near}, {far, -span, far + span}};
    const double below[] = {near * span, near * far, far * span};
    return above[at][k] / below[k];
}

/* Of the parabolas through `count` triples of samples from `first` on. */
static sm_status parabolas(const sm_call *call, const derivative *d, uint64_t first, uint64_t count,
                           int at, const sm_node **slopes)
{
    uint64_t shape[SM_MAX_DIMS];
    double *weights;
    for (int a = 0; a < d->x->ndim; a++) shape[a] = a == d->axis ? count : 1;
    SM_TRY(SM_RESERVE(call, weights, count));
    for (uint64_t k = 0; k < 3; k++) {
        for (uint64_t i = 0; i < count; i++)
            weights[i] =
                parabola_weight(step_after(d, first + i), step_after(d, first + i + 1), at, k);
        const sm_node *term =
            sm_node_binary(d->graph, SM_OP_MULTIPLY, samples(d, first + k, count),
                           sm_node_constant(d->graph, SM_FLOAT64, d->x->ndim, shape, weights));
        *slopes = k ? sm_node_binary(d->graph, SM_OP_ADD, *slopes, term) : term;
    }
    return SM_OK;
}

static sm_status return_derivative(const sm_call *call, const sm_variable *x, int axis,
                                   spacing steps, sm_object *result)
{
    const derivative d = {call->graph, x->node, axis, steps};
    const uint64_t length = x->node->shape[axis];
    const sm_object given = sm_argument(call, "edge_order");
    int64_t order;
    SM_TRY(sm_to_integer(call, given, &order));
    if (order != 1 && order != 2) return sm_refuse_object(call, given, "1 or 2");
    if (length <= (uint64_t)order)
        return sm_call_fail(call,
                            "axis %d of %s is too short for a gradient, which takes %d values",
                            axis, sm_show_variable(x).text, (int)order + 1);
    const sm_node *parts[3];
    const size_t last = length > 2 ? 2 : 1;
    if (length > 2 && steps.positions) SM_TRY(parabolas(call, &d, 0, length - 2, 1, &parts[1]));
    if (length > 2 && !steps.positions) parts[1] = secant(&d, 0, length - 2, 2);
    if (order == 1) {
        parts[0] = secant(&d, 0, 1, 1);
        parts[last] = secant(&d, length - 2, 1, 1);
    } else {
        SM_TRY(parabolas(call, &d, 0, 1, 0, &parts[0]));
        SM_TRY(parabolas(call, &d, length - 3, 1, 2, &parts[last]));
    }
    return sm_return_filtered(call, *x, sm_node_join(call->graph, parts, last + 1, axis),
                              sm_float_type(x->dtype), SM_SCALED, result);
}

static sm_status read_spacing(const sm_call *call, sm_object given, const sm_variable *x, int axis,
                              spacing *steps)
{
    sm_numbers numbers;
    given.role = "a spacing";
    SM_TRY(sm_to_vector(call, given, &numbers));
    if (numbers.ndim && numbers.count != x->node->shape[axis])
        return sm_call_fail(
            call, "a spacing must be a number, or the positions along axis %d of %s, not %s", axis,
            sm_show_variable(x).text, sm_show_object(given).text);
    *steps =
        numbers.ndim ? spacing_of(numbers.values, numbers.count) : (spacing){*numbers.values, NULL};
    return SM_OK;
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
    for (size_t i = 0; i < count; i++) {
        spacing steps;
        SM_TRY(read_spacing(call, shared ? first : spacings.items[i], &x, axes[i], &steps));
        SM_TRY(return_derivative(call, &x, axes[i], steps, &results[i]));
    }
    if (count != 1) return sm_return_items(call, SM_OBJECT_TUPLE, results, count, result);
    *result = *results;
    return SM_OK;
}

/* In the argument datetime_unit, whose default is that of xarray's type for the times. */
static sm_status read_time_spacing(const sm_call *call, const sm_variable *coordinate,
                                   spacing *steps)
{
    static const char *const units[] = {"ns", "us", "ms", "s", "m", "h", "D", "W", NULL};
    static const double nanoseconds[] = {1, 1e3, 1e6, 1e9, 6e10, 3.6e12, 8.64e13, 6.048e14};
    const sm_object given = sm_argument(call, "datetime_unit");
    sm_times times;
    double *positions;
    SM_TRY(sm_times_read(call, coordinate, &times));
    int unit = sm_times_are_datetime64(&times) ? 0 : 3;
    if (!sm_is_none(given)) SM_TRY(sm_to_choice(call, given, units, &unit));
    SM_TRY(SM_RESERVE(call, positions, times.count));
    for (uint64_t i = 0; i < times.count; i++) {
        if (sm_time_at(&times, i) == SM_NO_INSTANT)
            return sm_call_fail(call, "the coordinate \"%s\" has a missing time", coordinate->name);
        positions[i] = (double)(sm_time_at(&times, i) - sm_time_at(&times, 0)) / nanoseconds[unit];
    }
    *steps = spacing_of(positions, times.count);
    return SM_OK;
}

static sm_status differentiate(const sm_call *call, sm_object *result)
{
    const sm_object name = sm_argument(call, "coord");
    sm_variable x, coordinate;
    spacing steps;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (name.kind != SM_OBJECT_STRING) return sm_refuse_object(call, name, "a coordinate's name");
    SM_TRY(sm_get_coordinate(call, &x, name.text, &coordinate));
    if (coordinate.node->ndim != 1)
        return sm_call_fail(call, "the coordinate \"%s\" must have one dimension, but is %s",
                            name.text, sm_show_variable(&coordinate).text);
    const int axis = sm_variable_axis(&x, coordinate.dims[0]);
    SM_TRY(sm_holds_times(&coordinate)
               ? read_time_spacing(call, &coordinate, &steps)
               : read_spacing(call, sm_array_object(&coordinate), &x, axis, &steps));
    return return_derivative(call, &x, axis, steps, result);
}

const sm_function sm_gradient_functions[] = {
    {"np.gradient", "f, *spacing, axis=None, edge_order=1", gradient, 0, SM_DROPS_LABELS},
    {"DataArray.differentiate", "a, /, coord, edge_order=1, datetime_unit=None", differentiate, 0,
     SM_KEEPS_LABELS},
    {0},
};
