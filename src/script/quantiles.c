/* Medians and quantiles. */
#include "script/coordinate.h"
#include "script/reductions.h"

#include <math.h>

enum { MOST_QUANTILES = 1024 };

static sm_status median(const sm_call *call, sm_object *result)
{
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    asked.statistic.quantile = 0.5;
    return sm_return_reduced(call, &asked, sm_reduce_as(call->graph, &asked, SM_STATISTIC_MEDIAN),
                             SM_AVERAGED, result);
}

/* Makes `q` a constant of float64, and gives the dtype of the result. */
static sm_status read_quantiles(const sm_call *call, const sm_reduction_call *asked, double whole,
                                sm_variable *q, sm_type *dtype)
{
    static const char *const methods[] = {"linear", NULL};
    const sm_object given = sm_argument(call, "q");
    const bool of_xarray = call->function->labelling == SM_KEEPS_LABELS;
    SM_TRY(sm_to_choice(call, sm_argument(call, "method"), methods, &(int){0}));
    SM_TRY(sm_to_real_array(call, given, q));
    if (q->node->ndim > (of_xarray ? 1 : 2) || sm_node_volume(q->node) > MOST_QUANTILES)
        return sm_refuse_object(call, given, "a number, or a list of at most 1024");
    if (asked->x.dtype == SM_BOOL)
        return sm_call_fail(call, "bools have no values between them; use astype");
    SM_TRY(sm_call_evaluate(call, q->node, SM_FLOAT64, &q->node));
    for (uint64_t i = 0; i < sm_node_volume(q->node); i++) {
        const double value = ((const double *)q->node->values)[i];
        if (!(value >= 0 && value <= whole))
            return sm_call_fail(call, "q must be from 0 to %g, not %g", whole, value);
    }
    const bool picks = whole == 1 && !sm_type_is_float(q->dtype); /* the least or the greatest */
    *dtype = of_xarray             ? SM_FLOAT64
             : picks               ? asked->x.dtype
             : sm_is_number(given) ? sm_float_type(asked->x.dtype)
                                   : sm_result_type(asked->x.dtype, sm_float_type(q->dtype));
    return SM_OK;
}

/* xarray leaves out the scalar coordinates, and puts the quantiles of groups last. */
static sm_status label_quantiles(const sm_call *call, const sm_variable *q, int axis,
                                 sm_variable *x)
{
    const sm_variable labels = sm_variable_of(q->node, SM_FLOAT64);
    sm_coordinates list = {0};
    for (const sm_coordinate *c = x->coordinates; c < x->coordinates + x->coordinate_count; c++)
        if (c->role != SM_SERIES_COORDINATE ||
            (c->axes && (q->node->ndim || !sm_same_text(c->name, "quantile"))))
            SM_TRY(sm_coordinates_add(call->graph, &list, c, call->err));
    if (q->node->ndim == 0) {
        if (sm_variable_axis(x, "quantile") >= 0)
            return sm_call_fail(call, "%s has a dimension \"quantile\" already; rename it",
                                sm_show_variable(x).text);
        sm_coordinate scalar = sm_coordinate_of(call->graph, &labels, "quantile", 0);
        scalar.axes = 0;
        SM_TRY(sm_coordinates_add(call->graph, &list, &scalar, call->err));
    }
    sm_variable_set_coordinates(x, list);
    return q->node->ndim ? sm_variable_expand(call->graph, x, axis, "quantile", q->node->shape[0],
                                              &labels, call->err)
                         : SM_OK;
}

static sm_status take_quantiles(const sm_call *call, double whole, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_reduction_call asked;
    sm_variable q, x;
    sm_type dtype;
    const sm_node **parts;
    SM_TRY(sm_reduction_read(call, &asked));
    SM_TRY(read_quantiles(call, &asked, whole, &q, &dtype));
    const uint64_t count = sm_node_volume(q.node);
    SM_TRY(sm_call_reserve(call, count, sizeof(const sm_node *), &parts));
    int axis = 0;
    for (uint64_t i = 0; i < count; i++) {
        sm_reduction_call one = asked;
        one.statistic.quantile = ((const double *)q.node->values)[i] / whole;
        sm_operand values = sm_reduce_as(graph, &one,
                                         sm_type_is_float(dtype)      ? SM_STATISTIC_QUANTILE
                                         : one.statistic.quantile > 0 ? SM_STATISTIC_MAX
                                                                      : SM_STATISTIC_MIN);
        values.dtype = dtype;
        SM_TRY(sm_return_reduced(call, &one, values, SM_AVERAGED, result));
        x = *result->array;
        if (x.node->ndim + q.node->ndim >= SM_MAX_DIMS)
            return sm_call_fail(call, "an array can have at most %d axes", SM_MAX_DIMS);
        axis = asked.grouping ? x.node->ndim : 0;
        int order[SM_MAX_DIMS];
        for (int a = 0; a <= x.node->ndim; a++) order[a] = a == axis ? -1 : a - (a > axis);
        parts[i] = sm_node_transpose(graph, x.node, x.node->ndim + 1, order);
    }
    x = *result->array;
    sm_box shape = sm_box_whole(q.node->ndim, q.node->shape);
    for (int a = 0; a < x.node->ndim; a++) shape.count[shape.ndim++] = x.node->shape[a];
    if (x.labelled) SM_TRY(label_quantiles(call, &q, axis, &x));
    if (q.node->ndim) x.node = sm_node_join(graph, parts, count, axis);
    if (q.node->ndim > 1) x.node = sm_node_reshape(graph, x.node, shape.ndim, shape.count);
    return sm_return_array(call, &x, result);
}

static sm_status quantile(const sm_call *call, sm_object *result)
{
    return take_quantiles(call, 1, result);
}

static sm_status percentile(const sm_call *call, sm_object *result)
{
    return take_quantiles(call, 100, result);
}

#define MEDIANS "a, axis=None, *, keepdims=False"
#define QUANTILES "a, q, axis=None, *, method='linear', keepdims=False"

const sm_function sm_quantile_functions[] = {
    {"np.median", MEDIANS, median, SM_STATISTIC_MEDIAN, SM_DROPS_LABELS},
    {"np.nanmedian", MEDIANS, median, SM_STATISTIC_MEDIAN + SM_SKIPNA, SM_DROPS_LABELS},
    {"np.quantile", QUANTILES, quantile, SM_STATISTIC_QUANTILE, SM_DROPS_LABELS},
    {"np.nanquantile", QUANTILES, quantile, SM_STATISTIC_QUANTILE + SM_SKIPNA, SM_DROPS_LABELS},
    {"np.percentile", QUANTILES, percentile, SM_STATISTIC_QUANTILE, SM_DROPS_LABELS},
    {"np.nanpercentile", QUANTILES, percentile, SM_STATISTIC_QUANTILE + SM_SKIPNA, SM_DROPS_LABELS},
    {"DataArray.median", "a, /, dim=None, *, skipna=None, axis=None, keepdims=False", median,
     SM_STATISTIC_MEDIAN, SM_KEEPS_LABELS},
    {"DataArrayGroupBy.median", "a, /, dim=None, *, skipna=None", median, SM_STATISTIC_MEDIAN,
     SM_KEEPS_LABELS},
    {"DataArrayCoarsen.median", "a, /, *, skipna=None", median, SM_STATISTIC_MEDIAN,
     SM_KEEPS_LABELS},
    {"DataArray.quantile DataArrayGroupBy.quantile",
     "a, /, q, dim=None, *, method='linear', skipna=None", quantile, SM_STATISTIC_QUANTILE,
     SM_KEEPS_LABELS},
    {0},
};
