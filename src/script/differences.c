/* Differences, shifts and running sums along an axis. */
#include "base/checked.h"
#include "script/filtering.h"

#include <math.h>

static sm_status difference_once(const sm_call *call, sm_variable *x, int axis, bool upper)
{
    sm_graph *graph = call->graph;
    const uint64_t count = x->node->shape[axis] - 1;
    sm_operand before = sm_operand_of(x), after = before;
    before.node = sm_node_along(graph, x->node, axis, sm_pick_range(0, count));
    after.node = sm_node_along(graph, x->node, axis, sm_pick_range(1, count));
    SM_TRY(sm_variable_along(graph, x, axis, sm_pick_range(upper, count), call->err));
    sm_variable_set(x, x->dtype == SM_BOOL ? sm_bool_operand(sm_compare_operands(
                                                 graph, SM_OP_NOT_EQUAL, after, before))
                                           : sm_arithmetic(graph, SM_OP_SUBTRACT, after, before));
    SM_TRY(sm_graph_check(graph, call->err));
    return sm_variable_after(graph, x, SM_SUBTRACTED, x, call->err);
}

/* The arguments prepend and append. */
static sm_status add_ends(const sm_call *call, sm_variable *x, int axis)
{
    sm_variable parts[3];
    size_t count = 0;
    sm_box end = sm_box_whole(x->node->ndim, x->node->shape);
    end.count[axis] = 1;
    for (int after = 0; after < 2; after++) {
        const sm_object given = sm_argument(call, after ? "append" : "prepend");
        if (after) parts[count++] = *x;
        if (sm_is_none(given)) continue;
        sm_variable *part = &parts[count++];
        SM_TRY(sm_to_real_array(call, given, part));
        if (part->node->ndim == 0) SM_TRY(sm_variable_broadcast(call, part, end.ndim, end.count));
    }
    if (count == 1) return SM_OK;
    SM_TRY(sm_unify_types(call, parts, count));
    return sm_variables_concatenate(call->graph, parts, count, axis, x, call->err);
}

static sm_status diff(const sm_call *call, sm_object *result)
{
    static const char *const labels[] = {"lower", "upper", NULL};
    sm_variable x;
    int axis, upper = 1;
    uint64_t order = 1;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    SM_TRY(sm_to_count(call, sm_argument(call, "n"), 0, &order));
    if (order == 0 && !x.labelled && sm_is_labelled(call->arguments[0]))
        return sm_return_array(call, call->arguments[0].array, result);
    if (x.labelled) {
        SM_TRY(sm_to_dim(call, sm_argument(call, "dim"), &x, &axis));
        SM_TRY(sm_to_choice(call, sm_argument(call, "label"), labels, &upper));
        if (x.dtype == SM_BOOL) return sm_call_fail(call, "bools cannot be subtracted; use astype");
    } else {
        SM_TRY(sm_to_axis(call, sm_argument(call, "axis"), &x, x.node->ndim, &axis));
        if (order) SM_TRY(add_ends(call, &x, axis));
    }
    if (order >= x.node->shape[axis])
        return sm_call_fail(call, "the difference of order %llu along axis %d of %s would be empty",
                            (unsigned long long)order, axis, sm_show_variable(&x).text);
    /* xarray heeds the label only for the first. */
    for (uint64_t i = 0; i < order; i++) SM_TRY(difference_once(call, &x, axis, upper || i));
    return sm_return_array(call, &x, result);
}

static const sm_node *shift_along(sm_graph *graph, const sm_node *x, int axis, int64_t by,
                                  const sm_node *fill)
{
    sm_box margin = sm_box_whole(x->ndim, x->shape);
    margin.count[axis] = sm_min((uint64_t)(by < 0 ? -by : by), x->shape[axis]);
    const uint64_t left = x->shape[axis] - margin.count[axis];
    if (by == 0) return x;
    fill = sm_node_broadcast(graph, fill, margin.ndim, margin.count);
    if (left == 0) return fill;
    const sm_node *parts[2];
    parts[by < 0] = fill;
    parts[by > 0] = sm_node_along(graph, x, axis, sm_pick_range(by < 0 ? (uint64_t)-by : 0, left));
    return sm_node_join(graph, parts, 2, axis);
}

static sm_status shift(const sm_call *call, sm_object *result)
{
    sm_variable both[2], *x = &both[0], *fill = &both[1];
    sm_object shifts, given = sm_argument(call, "fill_value");
    SM_TRY(sm_to_real_array(call, call->arguments[0], x));
    SM_TRY(sm_dims_argument(call, "shifts", &shifts));
    if (sm_is_none(given)) {
        given = sm_float_object(NAN);
        if (shifts.count && !sm_type_is_float(x->dtype))
            SM_TRY(sm_variable_astype(call, x, SM_FLOAT64));
    }
    if (shifts.count == 0) return sm_return_array(call, x, result);
    SM_TRY(sm_to_number(call, given, &given));
    SM_TRY(sm_to_real_array(call, given, fill));
    SM_TRY(sm_variable_astype(call, fill, x->dtype));
    SM_TRY(sm_unify_types(call, both, 2));
    x->bound = fmax(x->bound, fill->bound);
    for (size_t i = 0; i < shifts.count; i += 2) {
        int axis;
        int64_t by;
        sm_object count = shifts.items[i + 1];
        count.role = "a shift";
        SM_TRY(sm_to_dim(call, shifts.items[i], x, &axis));
        SM_TRY(sm_to_integer(call, count, &by));
        x->node = shift_along(call->graph, x->node, axis, by, fill->node);
        SM_TRY(sm_graph_check(call->graph, call->err));
    }
    return sm_return_after(call, x, SM_MASKED, result);
}

static const sm_node *running_sum(sm_graph *graph, const sm_node *x, int axis)
{
    const sm_recurrence sum = {SM_FORM_SUM, 1, .warm_up = UINT64_MAX};
    return sm_node_recurrence(graph, x, axis, sum, SM_EDGE_CONSTANT, 1);
}

/* Integers whose sums float64 may not hold are cut into digits whose sums it does. */
static sm_operand running_sum_of_integers(sm_graph *graph, sm_operand x, int axis)
{
    const double length = (double)x.node->shape[axis], bound = x.bound * length;
    if (bound < 0x1p53) return (sm_operand){running_sum(graph, x.node, axis), SM_INT64, bound};
    const int bits = (int)fmax(1, 52 - ilogb(length)), top = ilogb(fmin(x.bound, 0x1p62)) + 1;
    const sm_node *words = sm_node_cast(graph, x.node, SM_INT64), *sum = NULL;
    for (int low = top / bits * bits; low >= 0; low -= bits) {
        const sm_node *digit =
            sm_node_binary(graph, SM_OP_SHIFT_RIGHT, words, sm_node_integer(graph, low));
        const sm_node *base = sm_node_integer(graph, INT64_C(1) << bits);
        if (sum)
            digit = sm_node_binary(graph, SM_OP_BIT_AND, digit,
                                   sm_node_integer(graph, (INT64_C(1) << bits) - 1));
        digit = sm_node_cast(graph, running_sum(graph, digit, axis), SM_INT64);
        sum = sum ? sm_node_binary(graph, SM_OP_INT_ADD,
                                   sm_node_binary(graph, SM_OP_INT_MULTIPLY, sum, base), digit)
                  : digit;
    }
    return (sm_operand){sum, SM_INT64, fmin(bound, 0x1p63)};
}

static sm_status cumsum(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const sm_object axis = sm_argument(call, "axis");
    sm_variable x;
    sm_axes axes;
    bool skipna;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (!x.labelled && sm_is_none(axis)) SM_TRY(sm_variable_ravel(call, &x));
    if (!x.labelled && sm_is_sequence(axis)) return sm_refuse_object(call, axis, "an integer");
    SM_TRY(sm_skipna_argument(call, x.labelled || call->function->variant, &skipna));
    SM_TRY(sm_chosen_axes(call, &x, &axes));
    const bool floats = sm_type_is_float(x.dtype);
    if (floats && skipna)
        x.node = sm_node_where(graph, sm_is_present(graph, x.node), x.node, sm_node_real(graph, 0));
    for (int a = 0; x.node && a < x.node->ndim; a++) {
        if (!sm_axes_has(axes, a)) continue;
        if (floats)
            x.node = running_sum(graph, x.node, a);
        else
            sm_variable_set(&x, running_sum_of_integers(graph, sm_operand_of(&x), a));
    }
    return sm_return_after(call, &x, SM_SUMMED, result);
}

const sm_function sm_difference_functions[] = {
    {"np.diff", "a, n=1, axis=-1, prepend=None, append=None", diff, 0, SM_DROPS_LABELS},
    {"DataArray.diff", "a, /, dim, n=1, *, label='upper'", diff, 0, SM_KEEPS_LABELS},
    {"DataArray.shift", "a, /, shifts=None, fill_value=None, **dims", shift, 0, SM_KEEPS_LABELS},
    {"np.cumsum ndarray.cumsum", "a, axis=None", cumsum, 0, SM_KEEPS_LABELS},
    {"np.nancumsum", "a, axis=None", cumsum, 1, SM_DROPS_LABELS},
    {"DataArray.cumsum", "a, /, dim=None, *, skipna=None, axis=None", cumsum, 0, SM_KEEPS_LABELS},
    {0},
};
