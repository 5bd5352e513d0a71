/* DataArray.weighted. */
#include "script/reductions.h"

#include <math.h>

static sm_status weighted(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const sm_variable *x = call->arguments[0].array;
    const sm_object given = sm_argument(call, "weights");
    if (!sm_is_labelled(given)) return sm_refuse_object(call, given, "a DataArray");
    sm_variable weights;
    SM_TRY(sm_to_real_array(call, given, &weights));
    if (x->dtype == SM_BOOL && weights.dtype == SM_BOOL)
        return sm_call_fail(call, "bools cannot be weighted by bools; use astype");
    if (sm_type_is_float(weights.dtype))
        weights.node = sm_node_require(graph, sm_is_present(graph, weights.node), weights.node,
                                       "a weight is NaN; use fillna(0)");
    SM_TRY(sm_graph_check(graph, call->err));
    sm_aligned pair;
    SM_TRY(sm_align(call, (sm_object[]){sm_array_object(x), sm_array_object(&weights)}, 2, false,
                    &pair));
    pair.result.name = x->name;
    return sm_return_instance(call, "DataArrayWeighted", &pair, sizeof pair, result);
}

static sm_operand weighted_sum(sm_graph *graph, sm_operand x, sm_operand weights, sm_axes axes,
                               bool skipna)
{
    if (skipna && sm_type_is_float(x.dtype))
        x.node = sm_node_where(graph, sm_is_present(graph, x.node), x.node, sm_node_real(graph, 0));
    return sm_reduce_operand(graph, sm_arithmetic(graph, SM_OP_MULTIPLY, x, weights), axes,
                             (sm_statistic){.kind = SM_STATISTIC_SUM});
}

/* Of the values that are not NaN. It is NaN where it would be 0. */
static const sm_node *sum_of_weights(sm_graph *graph, sm_operand x, const sm_node *weights,
                                     sm_axes axes)
{
    if (sm_type_is_float(x.dtype))
        weights = sm_node_where(graph, sm_is_present(graph, x.node),
                                sm_node_cast(graph, weights, SM_FLOAT64), sm_node_real(graph, 0));
    const sm_node *total = sm_sum(graph, weights, axes);
    return sm_node_where(graph, sm_not(graph, total), sm_node_real(graph, NAN), total);
}

static const sm_node *sum_of_squares(sm_graph *graph, sm_operand x, sm_operand weights,
                                     const sm_node *total, sm_axes axes, bool skipna)
{
    x = sm_astype(graph, x, SM_FLOAT64);
    const sm_node *mean =
        sm_node_divide(graph, weighted_sum(graph, x, weights, axes, true).node, total);

    /* The mean of a constant is that constant, so that its deviation is exactly 0. */
    const sm_node *low =
        sm_reduce_operand(graph, x, axes, (sm_statistic){SM_STATISTIC_MIN, .skipna = true}).node;
    const sm_node *high =
        sm_reduce_operand(graph, x, axes, (sm_statistic){SM_STATISTIC_MAX, .skipna = true}).node;
    const sm_node *constant = sm_node_multiply(graph, sm_node_binary(graph, SM_OP_EQUAL, low, high),
                                               sm_is_present(graph, mean));
    x.node = sm_node_subtract(graph, x.node, sm_node_where(graph, constant, low, mean));
    x.node = sm_node_multiply(graph, x.node, x.node);
    return weighted_sum(graph, x, weights, axes, skipna).node;
}

enum { SUM, MEAN, VARIANCE, DEVIATION, SUM_OF_SQUARES, SUM_OF_WEIGHTS };

static sm_status reduce(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const sm_aligned *pair = call->arguments[0].state;
    const sm_operand x = pair->operands[0], weights = pair->operands[1];
    const int wanted = call->function->variant;
    sm_reduction_call asked = {.x = pair->result};
    bool skipna;
    SM_TRY(sm_chosen_axes(call, &asked.x, &asked.axes));
    SM_TRY(sm_skipna_argument(call, true, &skipna));
    const sm_axes axes = asked.axes;
    if (wanted == SUM)
        return sm_return_reduced(call, &asked, weighted_sum(graph, x, weights, axes, skipna),
                                 SM_REDUCED, result);

    const sm_node *total = sum_of_weights(graph, x, weights.node, axes);
    sm_operand values = {total, sm_float_type(weights.dtype), 0};
    if (wanted == SUM_OF_WEIGHTS)
        return sm_return_reduced(call, &asked, values, SM_REDUCED, result);
    values.dtype = sm_result_type(values.dtype, x.dtype);
    values.node =
        wanted == MEAN
            ? weighted_sum(graph, x, sm_astype(graph, weights, SM_FLOAT64), axes, skipna).node
            : sum_of_squares(graph, x, weights, total, axes, skipna);
    if (wanted != SUM_OF_SQUARES) values.node = sm_node_divide(graph, values.node, total);
    if (wanted == DEVIATION) values.node = sm_node_unary(graph, SM_OP_SQRT, values.node);
    return sm_return_reduced(call, &asked, values,
                             wanted == MEAN        ? SM_AVERAGED
                             : wanted == DEVIATION ? SM_DEVIATION
                                                   : SM_REDUCED,
                             result);
}

#define SKIPPING "a, /, dim=None, *, skipna=None"

const sm_function sm_weighting_functions[] = {
    {"DataArray.weighted", "a, /, weights", weighted, 0, SM_KEEPS_LABELS},
    {"DataArrayWeighted.sum", SKIPPING, reduce, SUM, SM_KEEPS_LABELS},
    {"DataArrayWeighted.mean", SKIPPING, reduce, MEAN, SM_KEEPS_LABELS},
    {"DataArrayWeighted.var", SKIPPING, reduce, VARIANCE, SM_KEEPS_LABELS},
    {"DataArrayWeighted.std", SKIPPING, reduce, DEVIATION, SM_KEEPS_LABELS},
    {"DataArrayWeighted.sum_of_squares", SKIPPING, reduce, SUM_OF_SQUARES, SM_KEEPS_LABELS},
    {"DataArrayWeighted.sum_of_weights", "a, /, dim=None", reduce, SUM_OF_WEIGHTS, SM_KEEPS_LABELS},
    {0},
};
