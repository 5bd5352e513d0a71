/* The filters of scipy.ndimage, which are a window along each axis in turn. */
#include "script/filtering.h"

#include <math.h>

/* Fills the window for one of the axes, or leaves its size 0 if it changes nothing. */
typedef sm_status window_reader(const sm_call *call, size_t index, size_t count, sm_window *window);

/* An argument that is one value for all axes, or one for each. */
static sm_status for_axis(const sm_call *call, const char *name, size_t index, size_t count,
                          sm_object *value)
{
    const sm_object given = *value = sm_argument(call, name);
    sm_numbers numbers = {.count = sm_item_count(given)};
    const bool array = given.kind == SM_OBJECT_ARRAY && given.array->node->ndim > 0;
    if (!array && !sm_is_sequence(given)) return SM_OK;
    if (array) SM_TRY(sm_to_vector(call, given, &numbers));
    if (numbers.count != count)
        return sm_call_fail(call, "%s must be one value, or one for each of the %zu axes, not %s",
                            name, count, sm_show_object(given).text);
    *value = !array                            ? given.items[index]
             : sm_type_is_float(numbers.dtype) ? sm_float_object(numbers.values[index])
                                               : sm_int_object((sm_int128)numbers.values[index]);
    value->role = given.role;
    return SM_OK;
}

static sm_status read_gaussian(const sm_call *call, size_t index, size_t count, sm_window *window)
{
    sm_object given;
    double sigma, truncate, *weights, sum = 0;
    SM_TRY(for_axis(call, "sigma", index, count, &given));
    SM_TRY(sm_to_real(call, given, &sigma));
    SM_TRY(sm_to_real(call, sm_argument(call, "truncate"), &truncate));
    if (!(sigma >= 0 && truncate >= 0 && sigma * truncate < 0x1p50))
        return sm_call_fail(call, "sigma and truncate must be finite and not negative");
    if (sigma <= 1e-15) return SM_OK;
    uint64_t order = 0, radius = (uint64_t)(truncate * sigma + 0.5);
    SM_TRY(for_axis(call, "radius", index, count, &given));
    SM_TRY(sm_to_count(call, given, 0, &radius));
    SM_TRY(for_axis(call, "order", index, count, &given));
    SM_TRY(sm_to_count(call, given, 0, &order));
    if (order > 100) return sm_refuse_object(call, given, "at most 100");

    const uint64_t size = 2 * radius + 1;
    SM_TRY(SM_RESERVE(call, weights, size));
    for (uint64_t k = 0; k < size; k++) {
        const double x = (double)radius - (double)k, variance = sigma * sigma;
        double derivative = exp(-0.5 / variance * (x * x)), previous = 0;
        sum += derivative;
        /* Hermite's recurrence. */
        for (uint64_t n = 0; n < order; n++) {
            const double next = -(x * derivative + (double)n * previous) / variance;
            previous = derivative, derivative = next;
        }
        weights[k] = derivative;
    }
    for (uint64_t k = 0; k < size; k++) weights[k] /= sum;
    *window = (sm_window){SM_WINDOW_WEIGHTED, -(int64_t)radius, size, .weights = weights};
    return SM_OK;
}

static sm_status read_uniform(const sm_call *call, size_t index, size_t count, sm_window *window)
{
    sm_object given;
    int64_t size, origin;
    SM_TRY(for_axis(call, "size", index, count, &given));
    SM_TRY(sm_to_integer(call, given, &size));
    if (size < 0) return sm_refuse_object(call, given, "0 or more");
    if (size <= 1) return SM_OK;
    SM_TRY(for_axis(call, "origin", index, count, &given));
    SM_TRY(sm_to_integer(call, given, &origin));
    origin += size / 2;
    if (origin < 0 || origin >= size) return sm_refuse_object(call, given, "inside the window");
    *window = (sm_window){SM_WINDOW_TOTAL, -origin, (uint64_t)size, .divisor = (double)size};
    return SM_OK;
}

static sm_status smooth_along(const sm_call *call, sm_variable *x, int axis, sm_object mode,
                              sm_window window)
{
    static const char *const modes[] = {"constant", "nearest",       "reflect",
                                        "mirror",   "grid-constant", "grid-mirror",
                                        "wrap",     "grid-wrap",     NULL};
    static const sm_edge edges[] = {SM_EDGE_CONSTANT, SM_EDGE_NEAREST,  SM_EDGE_REFLECT,
                                    SM_EDGE_MIRROR,   SM_EDGE_CONSTANT, SM_EDGE_REFLECT};
    int named;
    SM_TRY(sm_to_choice(call, mode, modes, &named));
    SM_TRY(sm_to_real(call, sm_argument(call, "cval"), &window.fill));
    window.result_length = x->node->shape[axis];
    if ((size_t)named < SM_COUNT(edges)) {
        window.edge = edges[named];
    } else {
        const uint64_t before = (uint64_t)-window.origin;
        const sm_padding wrap = {SM_PAD_WRAP, .width = {before, window.size - 1 - before}};
        SM_TRY(sm_variable_pad(call->graph, x, axis, &wrap, call->err));
        window.origin = 0;
    }
    x->node = sm_node_window(call->graph, x->node, axis, window);
    return sm_graph_check(call->graph, call->err);
}

static sm_status smooth(const sm_call *call, sm_object *result)
{
    window_reader *const read = call->function->variant ? read_uniform : read_gaussian;
    const sm_object given = sm_argument(call, "axes"), order = sm_argument(call, "order");
    sm_variable x;
    int axes[SM_MAX_DIMS];
    SM_TRY(sm_to_real_array(call, sm_argument(call, "input"), &x));
    const size_t count = sm_is_none(given) ? (size_t)x.node->ndim : sm_item_count(given);
    for (int a = 0; a < x.node->ndim; a++) axes[a] = a;
    if (!sm_is_none(given)) SM_TRY(sm_to_axes(call, given, &x, x.node->ndim, &(sm_axes){0}, axes));
    for (size_t i = 0; i < count; i++) {
        sm_window window = {0};
        sm_object mode;
        SM_TRY(read(call, i, count, &window));
        SM_TRY(for_axis(call, "mode", i, count, &mode));
        if (window.size) SM_TRY(smooth_along(call, &x, axes[i], mode, window));
    }
    const bool averages = sm_is_none(order) || (order.kind == SM_OBJECT_INT && order.integer == 0);
    return sm_return_filtered(call, x, x.node, sm_float_type(x.dtype),
                              averages ? SM_AVERAGED : SM_SCALED, result);
}

const sm_function sm_smoothing_functions[] = {
    {"ndimage.gaussian_filter",
     "input, sigma, order=0, *, mode='reflect', cval=0.0, truncate=4.0, radius=None, axes=None",
     smooth, 0, SM_DROPS_LABELS},
    {"ndimage.uniform_filter", "input, size=3, *, mode='reflect', cval=0.0, origin=0, axes=None",
     smooth, 1, SM_DROPS_LABELS},
    {0},
};
