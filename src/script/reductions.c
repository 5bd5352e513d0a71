/* Statistics of one array. */
#include "script/reductions.h"

#include <math.h>
#include <string.h>

static double count_along(const sm_node *node, sm_axes axes)
{
    return node ? (double)sm_extent_on(node->ndim, node->shape, axes) : 0;
}

const sm_node *sm_repeat_reduced(sm_graph *graph, double value, const sm_node *x, sm_axes axes)
{
    if (!x) return NULL;
    const sm_box whole = sm_box_whole(x->ndim, x->shape), box = sm_box_collapse(&whole, axes);
    return sm_node_broadcast(graph, sm_node_real(graph, value), box.ndim, box.count);
}

static const sm_node *reduce_node(sm_graph *graph, const sm_reduction_call *asked, const sm_node *x)
{
    const sm_grouping *grouping = asked->grouping;
    const sm_statistic statistic = asked->statistic;
    if (!grouping) return sm_node_reduce(graph, x, asked->axes, statistic, NULL);
    const sm_node *values = sm_reduce_by(graph, grouping, x, asked->axes, statistic);
    if (statistic.skipna || statistic.kind == SM_STATISTIC_COUNT ||
        !sm_type_is_float(asked->x.dtype))
        return values;
    const sm_node *numbers =
        sm_reduce_by(graph, grouping, x, asked->axes, (sm_statistic){.kind = SM_STATISTIC_COUNT});
    return sm_node_where(
        graph,
        sm_node_binary(graph, SM_OP_LESS, numbers, sm_group_sizes(graph, grouping, asked->axes)),
        sm_node_real(graph, NAN), values);
}

/* For the extremes and their positions, which need only the order of the values. */
static const sm_node *reduce_in_order(sm_graph *graph, const sm_reduction_call *asked)
{
    const sm_type type = sm_working_type(sm_operand_of(&asked->x));
    const sm_node *node = sm_node_cast(graph, asked->x.node, type);
    if (type == SM_UINT64) node = sm_flip_sign_bit(graph, node, SM_INT64);
    node = reduce_node(graph, asked, node);
    const bool gives_values = asked->statistic.kind <= SM_STATISTIC_MAX;
    return type == SM_UINT64 && gives_values ? sm_flip_sign_bit(graph, node, SM_UINT64) : node;
}

sm_operand sm_reduce_as(sm_graph *graph, const sm_reduction_call *asked, sm_statistic_kind kind)
{
    const sm_operand x = sm_operand_of(&asked->x);
    const bool floats = sm_type_is_float(x.dtype);
    const double count = count_along(x.node, asked->axes);
    sm_reduction_call own = *asked;
    own.statistic.kind = kind;
    own.statistic.skipna &= floats;
    switch (kind) {
    case SM_STATISTIC_MIN:
    case SM_STATISTIC_MAX: return (sm_operand){reduce_in_order(graph, &own), x.dtype, x.bound};
    case SM_STATISTIC_ARGMIN:
    case SM_STATISTIC_ARGMAX: return (sm_operand){reduce_in_order(graph, &own), SM_INT64, count};
    case SM_STATISTIC_COUNT:
        return (sm_operand){floats         ? reduce_node(graph, &own, x.node)
                            : own.grouping ? sm_group_sizes(graph, own.grouping, own.axes)
                                           : sm_repeat_reduced(graph, count, x.node, own.axes),
                            SM_INT64, count};
    case SM_STATISTIC_SUM: {
        const double bound = fmin(x.bound * count, 0x1p63);
        const sm_type type = floats || bound < 0x1p51 ? SM_FLOAT64 : SM_INT64;
        const sm_node *sum = reduce_node(graph, &own, sm_node_cast(graph, x.node, type));
        return floats ? (sm_operand){sum, x.dtype, 0} : (sm_operand){sum, SM_INT64, bound};
    }
    default: return (sm_operand){reduce_node(graph, &own, x.node), sm_float_type(x.dtype), 0};
    }
}

sm_operand sm_reduce_operand(sm_graph *graph, sm_operand x, sm_axes axes, sm_statistic statistic)
{
    sm_reduction_call asked = {.axes = axes, .statistic = statistic};
    sm_variable_set(&asked.x, x);
    return sm_reduce_as(graph, &asked, statistic.kind);
}

/* ---- What all reductions have in common ---- */

sm_status sm_reduction_read(const sm_call *call, sm_reduction_call *asked)
{
    const int variant = call->function->variant;
    const sm_statistic_kind kind = (sm_statistic_kind)(variant % SM_SKIPNA);
    sm_variable *x = &asked->x;
    const sm_object given = call->arguments[0];
    asked->grouping = sm_instance_of(given, SM_GROUPBY_CLASS);
    asked->coarsening = sm_instance_of(given, SM_COARSEN_CLASS);
    if (asked->grouping || asked->coarsening) {
        if (!strstr(call->function->names, given.class_name))
            return sm_call_fail(call,
                                "%s must be reduced by one of its own methods, such as mean()",
                                sm_show_object(given).text);
        *x = asked->grouping ? asked->grouping->x : asked->coarsening->blocks;
    } else {
        SM_TRY(sm_to_array(call, given, x));
    }
    const bool suits_times = kind == SM_STATISTIC_MIN || kind == SM_STATISTIC_MAX;
    if (!suits_times || !sm_holds_times(x)) SM_TRY(sm_to_real_array(call, sm_array_object(x), x));
    const sm_object axis = sm_argument(call, "axis");
    if (axis.kind == SM_OBJECT_LIST && !x->labelled)
        return sm_refuse_object(call, axis, "an integer or a tuple");
    if (asked->coarsening)
        asked->axes = asked->coarsening->axes;
    else
        SM_TRY(asked->grouping ? sm_grouping_axes(call, &asked->grouping, x, &asked->axes)
                               : sm_chosen_axes(call, x, &asked->axes));

    const bool by_default =
        variant >= SM_SKIPNA ||
        ((x->labelled || asked->coarsening) && sm_type_is_float(x->dtype) && !sm_holds_times(x));
    asked->statistic = (sm_statistic){.kind = kind};
    return sm_skipna_argument(call, by_default, &asked->statistic.skipna);
}

sm_status sm_return_reduced(const sm_call *call, sm_reduction_call *asked, sm_operand values,
                            sm_operation operation, sm_object *result)
{
    SM_TRY(sm_graph_check(call->graph, call->err));
    sm_variable *x = &asked->x;
    if (asked->grouping) {
        SM_TRY(sm_variable_reduce_by(call, asked->grouping, x, values, asked->axes, operation));
    } else if (asked->coarsening) {
        *x = asked->coarsening->coarse;
        values.node = sm_node_reshape(call->graph, values.node, x->node->ndim, x->node->shape);
        sm_variable_set(x, values);
        SM_TRY(sm_variable_after(call->graph, x, operation, NULL, call->err));
    } else {
        sm_variable_set(x, values);
        SM_TRY(sm_variable_reduce(call->graph, x, values.node, asked->axes,
                                  sm_flag(call, "keepdims"), operation, call->err));
    }
    return sm_return_array(call, x, result);
}

/* xarray leaves the values as they are if it is given an empty list of dimensions. */
static bool is_idle(const sm_call *call, const sm_reduction_call *asked)
{
    return asked->x.labelled && (sm_item_count(sm_argument(call, "dim")) == 0 ||
                                 sm_item_count(sm_argument(call, "axis")) == 0);
}

/* The argument `dtype` is that of the result. Nothing is rounded to it on the way. */
static sm_status read_float_dtype(const sm_call *call, sm_type *dtype)
{
    const sm_object given = sm_argument(call, "dtype");
    SM_TRY(sm_to_dtype(call, given, dtype));
    return sm_type_is_float(*dtype) ? SM_OK : sm_refuse_object(call, given, "a type of floats");
}

/* ---- Sums and moments ---- */

static sm_status sum(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    if (is_idle(call, &asked)) return sm_return_array(call, &asked.x, result);
    const sm_object least = sm_argument(call, "min_count");
    int64_t min_count = 0;
    if (!sm_is_none(least)) SM_TRY(sm_to_integer(call, least, &min_count));
    sm_type dtype = sm_type_is_float(asked.x.dtype) ? asked.x.dtype : SM_INT64;
    SM_TRY(sm_to_dtype(call, sm_argument(call, "dtype"), &dtype));
    if (!sm_type_is_integer(dtype) || sm_type_is_float(asked.x.dtype)) {
        SM_TRY(read_float_dtype(call, &dtype));
        asked.statistic.skipna &= sm_type_is_float(asked.x.dtype) || !sm_is_none(least);
        asked.x.dtype = dtype;
    }

    sm_operand total = sm_reduce_as(graph, &asked, SM_STATISTIC_SUM);
    if (total.dtype != dtype) total = sm_astype(graph, total, dtype);
    if (asked.statistic.skipna && (sm_type_is_float(dtype) || !sm_is_none(least))) {
        const sm_operand needed = sm_scalar(graph, min_count > 0 ? min_count : 1, SM_INT64);
        const sm_node *enough = sm_compare_operands(
            graph, SM_OP_LESS_EQUAL, needed, sm_reduce_as(graph, &asked, SM_STATISTIC_COUNT));
        total = sm_where(graph, enough, total,
                         sm_scalar(graph, min_count > 0 ? NAN : 0, sm_float_type(dtype)));
    }
    return sm_return_reduced(call, &asked, total, SM_SUMMED, result);
}

static sm_status mean(const sm_call *call, sm_object *result)
{
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    if (is_idle(call, &asked)) return sm_return_array(call, &asked.x, result);
    sm_operand values = sm_reduce_as(call->graph, &asked, SM_STATISTIC_MEAN);
    SM_TRY(read_float_dtype(call, &values.dtype));
    return sm_return_reduced(call, &asked, values, SM_AVERAGED, result);
}

static sm_status spread(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_reduction_call asked;
    double ddof;
    SM_TRY(sm_reduction_read(call, &asked));
    SM_TRY(sm_to_real(call, sm_argument(call, "ddof"), &ddof));
    if (!isfinite(ddof)) return sm_refuse_object(call, sm_argument(call, "ddof"), "finite");

    /* Where no degree of freedom is left, NumPy divides by 0, and only its nan forms give NaN. */
    const bool skips = asked.statistic.skipna && sm_type_is_float(asked.x.dtype);
    const bool none_left = !skips && ddof >= count_along(asked.x.node, asked.axes);
    asked.statistic.ddof = none_left ? 0 : ddof;
    sm_operand values = sm_reduce_as(graph, &asked, asked.statistic.kind);
    if (none_left) values.node = sm_node_divide(graph, values.node, sm_node_real(graph, 0));
    SM_TRY(read_float_dtype(call, &values.dtype));
    return sm_return_reduced(call, &asked, values,
                             asked.statistic.kind == SM_STATISTIC_STD ? SM_DEVIATION : SM_REDUCED,
                             result);
}

static sm_status count(const sm_call *call, sm_object *result)
{
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    return sm_return_reduced(call, &asked, sm_reduce_as(call->graph, &asked, SM_STATISTIC_COUNT),
                             SM_REDUCED, result);
}

/* any, all and count_nonzero: the maximum, minimum or sum of truth values. */
static sm_status reduce_truth(const sm_call *call, sm_object *result)
{
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    SM_TRY(sm_to_real_array(call, sm_array_object(&asked.x), &asked.x));
    sm_variable_set(&asked.x, sm_bool_operand(sm_truth(call->graph, sm_operand_of(&asked.x))));
    return sm_return_reduced(call, &asked, sm_reduce_as(call->graph, &asked, asked.statistic.kind),
                             SM_REDUCED, result);
}

/* ---- Extremes ---- */

static sm_operand replace_integer(sm_graph *graph, sm_operand tested, int64_t old, int64_t by,
                                  sm_operand otherwise)
{
    const sm_node *found =
        sm_compare_operands(graph, SM_OP_EQUAL, tested, sm_scalar(graph, old, SM_INT64));
    return sm_where(graph, found, sm_scalar(graph, by, SM_INT64), otherwise);
}

/* NaT is the least int64, so by itself it spoils a minimum and is skipped by a maximum. */
static sm_operand extreme_time(sm_graph *graph, sm_reduction_call asked)
{
    const sm_statistic_kind kind = asked.statistic.kind;
    if (asked.statistic.skipna == (kind == SM_STATISTIC_MAX))
        return sm_reduce_as(graph, &asked, kind);
    if (kind == SM_STATISTIC_MAX)
        return replace_integer(graph, sm_reduce_as(graph, &asked, SM_STATISTIC_MIN), SM_NO_TIME,
                               SM_NO_TIME, sm_reduce_as(graph, &asked, kind));
    const sm_operand times = sm_operand_of(&asked.x);
    sm_variable_set(&asked.x, replace_integer(graph, times, SM_NO_TIME, INT64_MAX, times));
    const sm_operand least = sm_reduce_as(graph, &asked, kind);
    return replace_integer(graph, least, INT64_MAX, SM_NO_TIME, least);
}

static sm_status extreme(const sm_call *call, sm_object *result)
{
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    const sm_operand values = asked.x.dtype == SM_INT64 && sm_holds_times(&asked.x)
                                  ? extreme_time(call->graph, asked)
                                  : sm_reduce_as(call->graph, &asked, asked.statistic.kind);
    return sm_return_reduced(call, &asked, values, SM_EXTREME, result);
}

static sm_status ptp(const sm_call *call, sm_object *result)
{
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    if (asked.x.dtype == SM_BOOL)
        return sm_call_fail(call, "bools cannot be subtracted; use astype");
    const sm_operand most = sm_reduce_as(call->graph, &asked, SM_STATISTIC_MAX);
    const sm_operand least = sm_reduce_as(call->graph, &asked, SM_STATISTIC_MIN);
    return sm_return_reduced(call, &asked, sm_arithmetic(call->graph, SM_OP_SUBTRACT, most, least),
                             SM_DEVIATION, result);
}

static const sm_node *is_found(sm_graph *graph, sm_operand position)
{
    return sm_node_binary(graph, SM_OP_LESS_EQUAL, sm_node_real(graph, 0), position.node);
}

static sm_status position_of_extreme(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const sm_object axis = sm_argument(call, "axis"), dim = sm_argument(call, "dim");
    if (sm_is_sequence(axis)) return sm_refuse_object(call, axis, "one axis or None");
    if (!sm_is_none(dim) && dim.kind != SM_OBJECT_STRING)
        return sm_refuse_object(call, dim, "one name or None");
    sm_reduction_call asked;
    SM_TRY(sm_reduction_read(call, &asked));
    sm_operand position = sm_reduce_as(graph, &asked, asked.statistic.kind);
    if (asked.statistic.skipna && sm_type_is_float(asked.x.dtype))
        position.node = sm_node_require(graph, is_found(graph, position), position.node,
                                        "a slice has only NaN, and so no position of an extreme");
    return sm_return_reduced(call, &asked, position, SM_REDUCED, result);
}

/* The coordinate of the one dimension that is reduced, computed and with its true bound. */
static sm_status read_labels(const sm_call *call, const sm_reduction_call *asked,
                             sm_variable *labels)
{
    const sm_variable *x = &asked->x;
    if (__builtin_popcount(asked->axes) != 1 || sm_is_sequence(sm_argument(call, "dim")))
        return sm_call_fail(call, "give one dimension of %s", sm_show_variable(x).text);
    const char *dim = x->dims[__builtin_ctz(asked->axes)];
    const sm_coordinate *coordinate = sm_variable_find(x, dim);
    if (!coordinate) return sm_call_fail(call, "the dimension \"%s\" has no coordinate", dim);
    SM_TRY(sm_variable_of_coordinate(call->graph, x, coordinate, labels, call->err));
    if (!sm_holds_times(labels)) SM_TRY(sm_to_real_array(call, sm_array_object(labels), labels));
    SM_TRY(sm_call_evaluate(call, labels->node, sm_working_type(sm_operand_of(labels)),
                            &labels->node));
    labels->bound = 0;
    for (uint64_t i = 0; i < sm_node_volume(labels->node); i++) {
        const uint64_t *value = (const uint64_t *)labels->node->values + i;
        labels->bound = fmax(labels->bound, fabs((double)sm_value_get(labels->node->type, value)));
    }
    return SM_OK;
}

static sm_status label_of_extreme(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_reduction_call asked;
    sm_variable labels;
    SM_TRY(sm_reduction_read(call, &asked));
    SM_TRY(read_labels(call, &asked, &labels));
    const sm_operand position = sm_reduce_as(graph, &asked, asked.statistic.kind);
    sm_operand values = sm_operand_of(&labels);
    values.node =
        sm_node_lookup(graph, labels.node,
                       sm_node_binary(graph, SM_OP_MAXIMUM, position.node, sm_node_real(graph, 0)));

    if (asked.statistic.skipna) {
        sm_object fill;
        SM_TRY(sm_to_number(call, sm_argument(call, "fill_value"), &fill));
        const double number = sm_number_value(fill);
        if (sm_holds_times(&labels) && !isnan(number))
            return sm_call_fail(call, "fill_value cannot stand for a time");
        sm_operand missing = sm_scalar(graph, number, sm_float_type(labels.dtype));
        if (sm_holds_times(&labels) && sm_working_type(values) == SM_INT64)
            missing = sm_scalar(graph, SM_NO_TIME, SM_INT64);
        else if (fill.kind != SM_OBJECT_FLOAT && sm_type_holds(labels.dtype, number))
            missing = sm_scalar(graph, number, labels.dtype);
        values = sm_where(graph, is_found(graph, position), values, missing);
    }

    /* The result is in the coordinate's units, but is no axis and has no cells. */
    asked.x.name = labels.name;
    asked.x.attrs = (sm_attrs){0};
    static const char *const inherited[] = {"units", "calendar", "dtype"};
    for (size_t i = 0; i < SM_COUNT(inherited); i++) {
        const sm_attr *attr = sm_attrs_find(&labels.attrs, inherited[i]);
        if (attr) SM_TRY(sm_attrs_put(&asked.x.attrs, graph->arena, attr, call->err));
    }
    return sm_return_reduced(call, &asked, values, SM_EXTREME, result);
}

#define ALONG "a, axis=None, *, keepdims=False"
#define SUMS "a, axis=None, dtype=None, *, keepdims=False"
#define SPREADS "a, axis=None, dtype=None, *, ddof=0, keepdims=False"
#define BY_DIM(more) "a, /, dim=None, *, " more "axis=None, keepdims=False"
#define POSITIONS "a, /, dim=None, *, skipna=None, axis=None"
#define LABELS "a, /, dim=None, *, skipna=None, fill_value=nan"
#define OF_PARTS(name, more, builder, statistic)                                             \
    {SM_GROUPBY_CLASS "." name, "a, /, dim=None" more, builder, statistic, SM_KEEPS_LABELS}, \
    {                                                                                        \
        SM_COARSEN_CLASS "." name, "a, /" more, builder, statistic, SM_KEEPS_LABELS          \
    }

const sm_function sm_reduction_functions[] = {
    {"np.sum ndarray.sum", SUMS, sum, SM_STATISTIC_SUM, SM_KEEPS_LABELS},
    {"np.mean ndarray.mean", SUMS, mean, SM_STATISTIC_MEAN, SM_KEEPS_LABELS},
    {"np.std ndarray.std", SPREADS, spread, SM_STATISTIC_STD, SM_KEEPS_LABELS},
    {"np.var ndarray.var", SPREADS, spread, SM_STATISTIC_VAR, SM_KEEPS_LABELS},
    {"np.min np.amin ndarray.min", ALONG, extreme, SM_STATISTIC_MIN, SM_KEEPS_LABELS},
    {"np.max np.amax ndarray.max", ALONG, extreme, SM_STATISTIC_MAX, SM_KEEPS_LABELS},
    {"np.any ndarray.any", ALONG, reduce_truth, SM_STATISTIC_MAX, SM_KEEPS_LABELS},
    {"np.all ndarray.all", ALONG, reduce_truth, SM_STATISTIC_MIN, SM_KEEPS_LABELS},
    {"np.argmin ndarray.argmin", ALONG, position_of_extreme, SM_STATISTIC_ARGMIN,
     SM_REFUSES_LABELS},
    {"np.argmax ndarray.argmax", ALONG, position_of_extreme, SM_STATISTIC_ARGMAX,
     SM_REFUSES_LABELS},

    {"np.nansum", SUMS, sum, SM_STATISTIC_SUM + SM_SKIPNA, SM_DROPS_LABELS},
    {"np.nanmean", SUMS, mean, SM_STATISTIC_MEAN + SM_SKIPNA, SM_DROPS_LABELS},
    {"np.nanstd", SPREADS, spread, SM_STATISTIC_STD + SM_SKIPNA, SM_DROPS_LABELS},
    {"np.nanvar", SPREADS, spread, SM_STATISTIC_VAR + SM_SKIPNA, SM_DROPS_LABELS},
    {"np.nanmin", ALONG, extreme, SM_STATISTIC_MIN + SM_SKIPNA, SM_DROPS_LABELS},
    {"np.nanmax", ALONG, extreme, SM_STATISTIC_MAX + SM_SKIPNA, SM_DROPS_LABELS},
    {"np.nanargmin", ALONG, position_of_extreme, SM_STATISTIC_ARGMIN + SM_SKIPNA, SM_DROPS_LABELS},
    {"np.nanargmax", ALONG, position_of_extreme, SM_STATISTIC_ARGMAX + SM_SKIPNA, SM_DROPS_LABELS},

    {"DataArray.sum", BY_DIM("skipna=None, min_count=None, dtype=None, "), sum, SM_STATISTIC_SUM,
     SM_KEEPS_LABELS},
    {"DataArray.mean", BY_DIM("skipna=None, dtype=None, "), mean, SM_STATISTIC_MEAN,
     SM_KEEPS_LABELS},
    {"DataArray.std", BY_DIM("skipna=None, ddof=0, dtype=None, "), spread, SM_STATISTIC_STD,
     SM_KEEPS_LABELS},
    {"DataArray.var", BY_DIM("skipna=None, ddof=0, dtype=None, "), spread, SM_STATISTIC_VAR,
     SM_KEEPS_LABELS},
    {"DataArray.min", BY_DIM("skipna=None, "), extreme, SM_STATISTIC_MIN, SM_KEEPS_LABELS},
    {"DataArray.max", BY_DIM("skipna=None, "), extreme, SM_STATISTIC_MAX, SM_KEEPS_LABELS},
    {"DataArray.count", BY_DIM(""), count, SM_STATISTIC_COUNT, SM_KEEPS_LABELS},
    {"DataArray.any", BY_DIM(""), reduce_truth, SM_STATISTIC_MAX, SM_KEEPS_LABELS},
    {"DataArray.all", BY_DIM(""), reduce_truth, SM_STATISTIC_MIN, SM_KEEPS_LABELS},
    {"DataArray.argmin", POSITIONS, position_of_extreme, SM_STATISTIC_ARGMIN, SM_KEEPS_LABELS},
    {"DataArray.argmax", POSITIONS, position_of_extreme, SM_STATISTIC_ARGMAX, SM_KEEPS_LABELS},
    {"DataArray.idxmin", LABELS, label_of_extreme, SM_STATISTIC_ARGMIN, SM_KEEPS_LABELS},
    {"DataArray.idxmax", LABELS, label_of_extreme, SM_STATISTIC_ARGMAX, SM_KEEPS_LABELS},

    OF_PARTS("sum", ", *, skipna=None, min_count=None", sum, SM_STATISTIC_SUM),
    OF_PARTS("mean", ", *, skipna=None", mean, SM_STATISTIC_MEAN),
    OF_PARTS("std", ", *, skipna=None, ddof=0", spread, SM_STATISTIC_STD),
    OF_PARTS("var", ", *, skipna=None, ddof=0", spread, SM_STATISTIC_VAR),
    OF_PARTS("min", ", *, skipna=None", extreme, SM_STATISTIC_MIN),
    OF_PARTS("max", ", *, skipna=None", extreme, SM_STATISTIC_MAX),
    OF_PARTS("count", "", count, SM_STATISTIC_COUNT),
    OF_PARTS("any", "", reduce_truth, SM_STATISTIC_MAX),
    OF_PARTS("all", "", reduce_truth, SM_STATISTIC_MIN),

    {"np.count_nonzero", ALONG, reduce_truth, SM_STATISTIC_SUM, SM_DROPS_LABELS},
    {"np.ptp", ALONG, ptp, 0, SM_REFUSES_LABELS},
    {0},
};
