/* Covariances and correlations. The variant of each function is its statistic. */
#include "script/reductions.h"

#include <math.h>

/* ---- NumPy's matrices ---- */

/* Gives a matrix whose observations run along `axis`. */
static sm_status read_observations(const sm_call *call, sm_object object, int axis, bool is_second,
                                   sm_variable *x)
{
    SM_TRY(sm_to_real_array(call, object, x));
    if (x->node->ndim > 2) return sm_refuse_object(call, object, "1-D or 2-D");
    /* NumPy takes a second array of one row as one variable, whatever rowvar says. */
    if (x->node->ndim == 2 && !(is_second && x->node->shape[0] == 1)) return SM_OK;
    uint64_t shape[] = {1, 1};
    shape[axis] = sm_node_volume(x->node);
    return sm_variable_reshape(call, x, 2, shape);
}

/* Leaves `*weights` as it is if the argument is None. */
static sm_status read_weights(const sm_call *call, const char *name, bool whole, const sm_node *x,
                              int axis, const sm_node **weights)
{
    sm_graph *graph = call->graph;
    const sm_object given = sm_argument(call, name);
    if (sm_is_none(given)) return SM_OK;
    sm_variable w;
    SM_TRY(sm_to_real_array(call, given, &w));
    if (w.node->ndim != 1 || w.node->shape[0] != x->shape[axis])
        return sm_call_fail(call, "%s must have one value for each observation of %s, and is %s",
                            name, sm_show_shape(2, x->shape).text, sm_show_variable(&w).text);
    const sm_node *negative = sm_node_binary(graph, SM_OP_LESS, w.node, sm_node_real(graph, 0));
    const sm_node *node =
        sm_node_require(graph, sm_not(graph, negative), w.node, "a weight is negative");
    if (whole)
        node = sm_node_require(
            graph, sm_node_binary(graph, SM_OP_EQUAL, node, sm_node_unary(graph, SM_OP_RINT, node)),
            node, "fweights must be whole numbers");
    *weights = sm_node_on_axis(graph, node, axis, 2);
    return sm_graph_check(graph, call->err);
}

static const sm_node *weighted_covariances(sm_graph *graph, const sm_node *x, int axis,
                                           const sm_node *frequencies, const sm_node *reliabilities,
                                           double ddof)
{
    const sm_axes axes = sm_axis_bit(axis);
    const sm_node *zero = sm_node_real(graph, 0), *one = sm_node_real(graph, 1);
    if (!reliabilities) reliabilities = one;
    const sm_node *w = sm_node_multiply(graph, frequencies ? frequencies : one, reliabilities);
    const sm_node *total = sm_sum(graph, w, axes);
    total =
        sm_node_require(graph, sm_not(graph, sm_not(graph, total)), total, "the weights sum to 0");
    const sm_node *lost = sm_node_divide(
        graph, sm_sum(graph, sm_node_multiply(graph, w, reliabilities), axes), total);
    const sm_node *freedom =
        sm_node_subtract(graph, total, sm_node_multiply(graph, sm_node_real(graph, ddof), lost));
    const sm_node *mean =
        sm_node_divide(graph, sm_sum(graph, sm_node_multiply(graph, x, w), axes), total);
    const sm_node *scaled = sm_node_multiply(graph, sm_node_subtract(graph, x, mean),
                                             sm_node_unary(graph, SM_OP_SQRT, w));

    /* A product node centers its input, which does nothing to values beside their negatives. */
    const sm_node *halves[] = {scaled, sm_node_unary(graph, SM_OP_NEGATIVE, scaled)};
    const sm_node *mean_products =
        sm_node_product(graph, sm_node_join(graph, halves, 2, axis), axes,
                        (sm_statistic){.kind = SM_STATISTIC_COV}, NULL);
    const sm_node *count = sm_node_real(graph, (double)x->shape[axis]);
    return sm_node_divide(graph, sm_node_multiply(graph, mean_products, count),
                          sm_node_binary(graph, SM_OP_MAXIMUM, freedom, zero));
}

static sm_status matrix(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const sm_statistic_kind kind = (sm_statistic_kind)call->function->variant;
    const int axis = sm_flag(call, "rowvar");
    sm_variable parts[2], x;
    SM_TRY(read_observations(call, call->arguments[0], axis, false, &x));
    const sm_object second = sm_argument(call, "y"), given_ddof = sm_argument(call, "ddof");
    if (!sm_is_none(second)) {
        parts[0] = x;
        SM_TRY(read_observations(call, second, axis, true, &parts[1]));
        SM_TRY(sm_unify_types(call, parts, 2));
        SM_TRY(sm_variables_concatenate(graph, parts, 2, !axis, &x, call->err));
    }
    int64_t ddof = !sm_flag(call, "bias");
    if (!sm_is_none(given_ddof)) SM_TRY(sm_to_integer(call, given_ddof, &ddof));
    sm_type dtype = SM_FLOAT64;
    SM_TRY(sm_to_dtype(call, sm_argument(call, "dtype"), &dtype));
    if (!sm_type_is_float(dtype))
        return sm_refuse_object(call, sm_argument(call, "dtype"), "a type of floats");
    const sm_node *frequencies = NULL, *reliabilities = NULL, *node;
    SM_TRY(read_weights(call, "fweights", true, x.node, axis, &frequencies));
    SM_TRY(read_weights(call, "aweights", false, x.node, axis, &reliabilities));

    if (frequencies || reliabilities) {
        node = weighted_covariances(graph, x.node, axis, frequencies, reliabilities, (double)ddof);
    } else {
        /* Where no degree of freedom is left, NumPy divides by 0. */
        const bool none_left = ddof >= (int64_t)x.node->shape[axis];
        const bool is_cov = kind == SM_STATISTIC_COV;
        const sm_statistic statistic = {kind, .ddof = is_cov && !none_left ? (double)ddof : 0};
        node = sm_node_product(graph, x.node, sm_axis_bit(axis), statistic,
                               is_cov ? NULL : "corrcoef");
        if (none_left && is_cov) node = sm_node_divide(graph, node, sm_node_real(graph, 0));
    }
    SM_TRY(sm_graph_check(graph, call->err));
    SM_TRY(sm_variable_pair_up(graph, &x, node, sm_axis_bit(axis), call->err));
    if (sm_node_volume(node) == 1) SM_TRY(sm_variable_reshape(call, &x, 0, NULL));
    x.dtype = dtype;
    return sm_return_array(call, &x, result);
}

/* ---- xarray's pairs ---- */

typedef struct {
    const sm_node *valid, *weights;
    sm_axes axes;
} weighting;

/* Leaves out NaN. */
static const sm_node *weighted_mean(sm_graph *graph, const weighting *by, const sm_node *x)
{
    const sm_node *zero = sm_node_real(graph, 0);
    const sm_node *valid = sm_node_multiply(graph, by->valid, sm_is_present(graph, x));
    const sm_node *total = sm_sum(graph, sm_node_where(graph, valid, by->weights, zero), by->axes);
    const sm_node *terms =
        sm_node_multiply(graph, sm_node_where(graph, valid, x, zero), by->weights);
    return sm_node_divide(
        graph, sm_sum(graph, terms, by->axes),
        sm_node_where(graph, sm_not(graph, total), sm_node_real(graph, NAN), total));
}

static const sm_node *weighted_pair(sm_graph *graph, const sm_operand operands[3], sm_axes axes,
                                    sm_statistic statistic)
{
    const sm_node *present[3], *deviations[2];
    for (size_t i = 0; i < 3; i++)
        present[i] = sm_compare_operands(graph, SM_OP_EQUAL, operands[i], operands[i]);
    weighting by = {sm_node_multiply(graph, present[0], present[1]), .axes = axes};
    by.weights =
        sm_node_require(graph, present[2], sm_node_cast(graph, operands[2].node, SM_FLOAT64),
                        "a weight is NaN; use fillna(0)");
    for (size_t i = 0; i < 2; i++)
        deviations[i] =
            sm_node_subtract(graph, operands[i].node, weighted_mean(graph, &by, operands[i].node));
    const sm_node *node =
        weighted_mean(graph, &by, sm_node_multiply(graph, deviations[0], deviations[1]));

    if (statistic.kind == SM_STATISTIC_COV) {
        const sm_node *count = sm_sum(graph, by.valid, axes);
        return sm_node_multiply(
            graph, node,
            sm_node_divide(graph, count,
                           sm_node_subtract(graph, count, sm_node_real(graph, statistic.ddof))));
    }
    for (size_t i = 0; i < 2; i++) {
        const sm_node *variance =
            weighted_mean(graph, &by, sm_node_multiply(graph, deviations[i], deviations[i]));
        node = sm_node_divide(graph, node, sm_node_unary(graph, SM_OP_SQRT, variance));
    }
    return node;
}

static sm_status pair(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const sm_object objects[] = {sm_argument(call, "da_a"), sm_argument(call, "da_b"),
                                 sm_argument(call, "weights")};
    const size_t count = sm_is_none(objects[2]) ? 2 : 3;
    for (size_t i = 0; i < count; i++)
        if (!sm_is_labelled(objects[i])) return sm_refuse_object(call, objects[i], "a DataArray");
    sm_aligned all;
    SM_TRY(sm_align(call, objects, 2, false, &all));
    const int ndim = all.result.node->ndim;
    if (count == 3) SM_TRY(sm_align(call, objects, 3, false, &all));
    if (all.result.node->ndim > ndim)
        return sm_call_fail(call, "the weights %s have a dimension that neither array has",
                            sm_show_variable(objects[2].array).text);
    sm_variable x = all.result;
    sm_axes axes;
    SM_TRY(sm_chosen_axes(call, &x, &axes));

    sm_statistic statistic = {.kind = (sm_statistic_kind)call->function->variant};
    sm_type dtype = SM_TYPE_NONE;
    for (size_t i = 0; i < count; i++) {
        statistic.skipna |= sm_type_is_float(all.operands[i].dtype);
        dtype = sm_type_promote(dtype, sm_float_type(all.operands[i].dtype));
    }
    if (statistic.kind == SM_STATISTIC_COV) {
        int64_t ddof;
        SM_TRY(sm_to_integer(call, sm_argument(call, "ddof"), &ddof));
        statistic.ddof = (double)ddof;
        dtype = SM_FLOAT64;
    }
    const sm_node *node = count == 3 ? weighted_pair(graph, all.operands, axes, statistic)
                                     : sm_node_reduce_pair(graph, all.operands[0].node,
                                                           all.operands[1].node, axes, statistic);
    SM_TRY(sm_graph_check(graph, call->err));
    SM_TRY(sm_variable_after(graph, &x, SM_SCALED, objects[1].array, call->err));
    SM_TRY(sm_variable_reduce(graph, &x, node, axes, false, SM_REDUCED, call->err));
    x.dtype = dtype;
    return sm_return_array(call, &x, result);
}

const sm_function sm_covariance_functions[] = {
    {"np.cov",
     "m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None, *, dtype=None",
     matrix, SM_STATISTIC_COV, SM_DROPS_LABELS},
    {"np.corrcoef", "x, y=None, rowvar=True, *, dtype=None", matrix, SM_STATISTIC_CORRCOEF,
     SM_DROPS_LABELS},
    {"xr.cov", "da_a, da_b, dim=None, ddof=1, weights=None", pair, SM_STATISTIC_COV,
     SM_KEEPS_LABELS},
    {"xr.corr", "da_a, da_b, dim=None, weights=None", pair, SM_STATISTIC_CORRCOEF, SM_KEEPS_LABELS},
    {0},
};
