/* Weighted sums and norms. */
#include "script/reductions.h"

#include <math.h>

/* Gives weights that have the lengths of some axes, in the order of the argument, x's axes. */
static sm_status spread_weights(const sm_call *call, const sm_variable *x, sm_variable *weights)
{
    const sm_node *node = weights->node;
    if (sm_node_has_shape(node, x->node->ndim, x->node->shape)) return SM_OK;
    const sm_object given = sm_argument(call, "axis");
    int listed[SM_MAX_DIMS] = {0}, order[SM_MAX_DIMS];
    sm_axes axes;
    bool fits = !sm_is_none(given) && sm_item_count(given) == (size_t)node->ndim;
    if (fits) SM_TRY(sm_to_axes(call, given, x, x->node->ndim, &axes, listed));
    for (int a = 0; a < x->node->ndim; a++) order[a] = -1;
    for (int a = 0; fits && a < node->ndim; a++) {
        fits = node->shape[a] == x->node->shape[listed[a]];
        order[listed[a]] = a;
    }
    if (!fits)
        return sm_call_fail(call,
                            "the weights %s must have the shape %s, or its lengths along axis",
                            sm_show_variable(weights).text, sm_show_variable(x).text);
    return sm_variable_transpose(call->graph, weights, x->node->ndim, order, call->err);
}

static sm_status average(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    const sm_node *x = asked.x.node;
    sm_operand values = sm_reduce_operand(graph, sm_operand_of(&asked.x), asked.axes,
                                          (sm_statistic){.kind = SM_STATISTIC_MEAN});
    const sm_node *total = sm_node_real(graph, (double)sm_extent_on(x->ndim, x->shape, asked.axes));
    const sm_object given = sm_argument(call, "weights");
    if (!sm_is_none(given)) {
        sm_variable weights;
        SM_TRY(sm_to_real_array(call, given, &weights));
        SM_TRY(spread_weights(call, &asked.x, &weights));
        total = sm_sum(graph, weights.node, asked.axes);
        total = sm_node_require(graph, sm_truth(graph, (sm_operand){total, SM_FLOAT64, 0}), total,
                                "the weights sum to 0");
        const sm_node *weighted = sm_node_multiply(graph, x, weights.node);
        values.node = sm_node_divide(graph, sm_sum(graph, weighted, asked.axes), total);
        values.dtype = sm_result_type(values.dtype, weights.dtype);
    }
    sm_reduction_call again = asked;
    SM_TRY(sm_return_reduced(call, &asked, values, SM_AVERAGED, result));
    if (!sm_flag(call, "returned")) return SM_OK;
    sm_object both[] = {*result, *result};
    values.node = sm_node_broadcast(graph, total, values.node->ndim, values.node->shape);
    SM_TRY(sm_return_reduced(call, &again, values, SM_REDUCED, &both[1]));
    return sm_return_items(call, SM_OBJECT_TUPLE, both, 2, result);
}

/* The distances between the samples of y, with y's axes. */
static sm_status read_spacing(const sm_call *call, const sm_variable *y, int axis,
                              sm_operand *steps)
{
    sm_graph *graph = call->graph;
    const int ndim = y->node->ndim;
    const uint64_t length = y->node->shape[axis];
    const sm_object given = sm_argument(call, "x"), dx = sm_argument(call, "dx");
    sm_variable x;
    SM_TRY(sm_to_real_array(call, sm_is_none(given) ? dx : given, &x));
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < ndim; a++) shape[a] = a == axis ? length - 1 : 1;
    if (sm_is_none(given)) {
        if (x.node->ndim > 0) return sm_refuse_object(call, dx, "a number");
        *steps = sm_operand_of(&x);
        if (sm_is_number(dx)) steps->dtype = sm_float_type(y->dtype);
        if (length > 1) steps->node = sm_node_broadcast(graph, x.node, ndim, shape);
        return SM_OK;
    }
    shape[axis] = length;
    if (x.node->ndim == 1 && x.node->shape[0] == length)
        SM_TRY(sm_variable_reshape(call, &x, ndim, shape));
    bool fits = x.node->ndim == ndim && x.dtype != SM_BOOL;
    for (int a = 0; fits && a < ndim; a++)
        fits = x.node->shape[a] == y->node->shape[a] || (a != axis && x.node->shape[a] == 1);
    if (!fits)
        return sm_call_fail(call, "x must be numbers that fit axis %d of %s, not %s", axis,
                            sm_show_variable(y).text, sm_show_object(given).text);
    sm_operand before = *steps = sm_operand_of(&x), after = before;
    if (length == 1) return SM_OK;
    before.node = sm_node_along(graph, x.node, axis, sm_pick_range(0, length - 1));
    after.node = sm_node_along(graph, x.node, axis, sm_pick_range(1, length - 1));
    *steps = sm_arithmetic(graph, SM_OP_SUBTRACT, after, before);
    return SM_OK;
}

/* Each sample weighs half of the steps on both its sides, so that y is read once. */
static sm_status trapezoid(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_reduction_call asked;
    int axis;
    sm_operand steps;
    SM_TRY(sm_reduction_read(call, &asked));
    const sm_node *y = asked.x.node;
    if (asked.x.dtype == SM_BOOL)
        return sm_call_fail(call, "bools cannot be integrated; use astype");
    SM_TRY(sm_to_axis(call, sm_argument(call, "axis"), &asked.x, y->ndim, &axis));
    SM_TRY(read_spacing(call, &asked.x, axis, &steps));
    sm_operand area = {sm_repeat_reduced(graph, 0, y, asked.axes),
                       sm_float_type(sm_result_type(asked.x.dtype, steps.dtype)), 0};
    const sm_node *half = sm_node_multiply(graph, steps.node, sm_node_real(graph, 0.5));
    if (y->shape[axis] > 1) {
        const sm_node *zero = sm_repeat_reduced(graph, 0, half, asked.axes);
        const sm_node *left = sm_node_join(graph, (const sm_node *[]){zero, half}, 2, axis);
        const sm_node *right = sm_node_join(graph, (const sm_node *[]){half, zero}, 2, axis);
        const sm_node *weights = sm_node_add(graph, left, right);
        area.node = sm_sum(graph, sm_node_multiply(graph, y, weights), asked.axes);
    }
    return sm_return_reduced(call, &asked, area, SM_REDUCED, result);
}

static const sm_node *extreme_of(sm_graph *graph, const sm_node *x, sm_axes axes, bool greatest)
{
    const sm_statistic statistic = {.kind = greatest ? SM_STATISTIC_MAX : SM_STATISTIC_MIN};
    return sm_node_reduce(graph, x, axes, statistic, NULL);
}

static const sm_node *vector_norm(sm_graph *graph, const sm_node *x, sm_axes axes, double order)
{
    if (order == 0) return sm_sum(graph, sm_truth(graph, (sm_operand){x, SM_FLOAT64, 0}), axes);
    if (order == 2)
        return sm_node_unary(graph, SM_OP_SQRT, sm_sum(graph, sm_node_multiply(graph, x, x), axes));
    x = sm_node_unary(graph, SM_OP_ABS, x);
    if (isinf(order)) return extreme_of(graph, x, axes, order > 0);
    if (order == 1) return sm_sum(graph, x, axes);
    x = sm_sum(graph, sm_node_binary(graph, SM_OP_POWER, x, sm_node_real(graph, order)), axes);
    return sm_node_binary(graph, SM_OP_POWER, x, sm_node_real(graph, 1 / order));
}

static sm_status norm(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    const sm_object ord = sm_argument(call, "ord"), axis = sm_argument(call, "axis");
    const int rank = __builtin_popcount(asked.axes);
    if ((rank < 1 || rank > 2) && !(sm_is_none(ord) && sm_is_none(axis)))
        return sm_call_fail(call, "a norm needs one or two axes of %s",
                            sm_show_variable(&asked.x).text);
    const bool euclidean = sm_is_none(ord) || (rank == 2 && ord.kind == SM_OBJECT_STRING &&
                                               sm_same_text(ord.text, "fro"));
    double order = 2;
    if (!euclidean && (rank == 1 || ord.kind != SM_OBJECT_STRING))
        SM_TRY(sm_to_real(call, ord, &order));
    sm_operand values = {NULL, sm_float_type(asked.x.dtype), 0};
    if (euclidean || rank == 1) {
        values.node = vector_norm(graph, asked.x.node, asked.axes, order);
        return sm_return_reduced(call, &asked, values, order != 0 ? SM_DEVIATION : SM_REDUCED,
                                 result);
    }

    if (fabs(order) != 1 && !isinf(order))
        return sm_refuse_object(call, ord, "\"fro\", 1, -1, np.inf or -np.inf for a matrix");
    int pair[SM_MAX_DIMS] = {0, 1};
    if (!sm_is_none(axis))
        SM_TRY(sm_to_axes(call, axis, &asked.x, asked.x.node->ndim, &asked.axes, pair));
    const sm_node *sums = vector_norm(graph, asked.x.node, sm_axis_bit(pair[isinf(order) != 0]), 1);
    values.node = extreme_of(graph, sums, asked.axes, order > 0);
    return sm_return_reduced(call, &asked, values, SM_DEVIATION, result);
}

const sm_function sm_weighted_functions[] = {
    {"np.average", "a, axis=None, weights=None, returned=False, *, keepdims=False", average, 0,
     SM_DROPS_LABELS},
    {"np.trapezoid", "y, x=None, dx=1.0, axis=-1", trapezoid, 0, SM_DROPS_LABELS},
    {"np.linalg.norm", "x, ord=None, axis=None, keepdims=False", norm, 0, SM_DROPS_LABELS},
    {0},
};
