/* Functions that make arrays, none of which is held in memory, and that change their type. */
#include "base/checked.h"
#include "script/convert.h"

#include <math.h>

/* Gives the values the type that the argument `dtype` names, or else `dtype`. */
static sm_status return_as(const sm_call *call, sm_variable *x, sm_type dtype, sm_object *result)
{
    SM_TRY(sm_graph_check(call->graph, call->err));
    const sm_object given = sm_argument(call, "dtype");
    SM_TRY(sm_to_dtype(call, given, &dtype));
    if (dtype != x->dtype || !sm_is_none(given)) SM_TRY(sm_variable_astype(call, x, dtype));
    return sm_return_array(call, x, result);
}

static sm_status return_operand_as(const sm_call *call, sm_operand values, sm_type dtype,
                                   sm_object *result)
{
    sm_variable x = sm_variable_of_operand(values);
    return return_as(call, &x, dtype, result);
}

static sm_status array(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    return return_as(call, &x, x.dtype, result);
}

static sm_status astype(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    return return_as(call, &x, SM_FLOAT64, result);
}

/* np.float32(x) and its like. */
static sm_status numpy_type(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(sm_variable_astype(call, &x, (sm_type)call->function->variant));
    return sm_return_array(call, &x, result);
}

/* bool(x), int(x) and float(x). */
static sm_status python_type(const sm_call *call, sm_object *result)
{
    SM_TRY(sm_to_number(call, call->arguments[0], result));
    const double value = sm_number_value(*result);
    if (call->function->variant == SM_BOOL) {
        *result = (sm_object){SM_OBJECT_BOOL, .integer = value != 0};
    } else if (call->function->variant == SM_FLOAT64) {
        *result = sm_float_object(value);
    } else if (result->kind == SM_OBJECT_FLOAT) {
        if (!(fabs(value) < 0x1p126)) return sm_call_fail(call, "%g cannot become an int", value);
        *result = sm_int_object((sm_int128)value);
    } else {
        result->kind = SM_OBJECT_INT;
    }
    return SM_OK;
}

sm_type sm_function_type(const sm_function *function)
{
    const bool converts = function->build == numpy_type || function->build == python_type;
    return converts ? (sm_type)function->variant : SM_TYPE_NONE;
}

/* ---- One value, repeated ---- */

enum { ZEROS, ONES, FILL_VALUE };

/* `dtype` is the default, or SM_TYPE_NONE for that of the value. */
static sm_status fill(const sm_call *call, const sm_box *shape, sm_type dtype, sm_variable *x)
{
    const int variant = call->function->variant;
    SM_TRY(sm_to_array(
        call, variant == FILL_VALUE ? sm_argument(call, "fill_value") : sm_int_object(variant), x));
    if (call->function->labelling == SM_KEEPS_LABELS && x->node->ndim > 0)
        return sm_refuse_object(call, sm_argument(call, "fill_value"), "one value");
    sm_variable_drop_labels(x);
    SM_TRY(sm_to_dtype(call, sm_argument(call, "dtype"), &dtype));
    if (dtype) SM_TRY(sm_variable_astype(call, x, dtype));
    return sm_variable_broadcast(call, x, shape->ndim, shape->count);
}

static sm_status full(const sm_call *call, sm_object *result)
{
    sm_box shape;
    sm_variable x;
    SM_TRY(sm_to_shape(call, sm_argument(call, "shape"), &shape));
    SM_TRY(
        fill(call, &shape, call->function->variant == FILL_VALUE ? SM_TYPE_NONE : SM_FLOAT64, &x));
    return sm_return_operand(call, sm_operand_of(&x), result);
}

static sm_status full_like(const sm_call *call, sm_object *result)
{
    sm_variable x, values;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    if (call->function->labelling == SM_KEEPS_LABELS && !x.labelled)
        return sm_refuse_object(call, sm_argument(call, "other"), "a DataArray");
    if (!sm_type_is_number(x.dtype) || sm_holds_times(&x))
        return sm_refuse_object(call, call->arguments[0], "an array of numbers");
    sm_box shape = sm_box_whole(x.node->ndim, x.node->shape);
    const sm_object given = sm_argument(call, "shape");
    if (!sm_is_none(given)) SM_TRY(sm_to_shape(call, given, &shape));
    SM_TRY(fill(call, &shape, x.dtype, &values));
    sm_variable_set(&x, sm_operand_of(&values));
    x.attrs = (sm_attrs){0};
    return sm_return_array(call, &x, result);
}

/* ---- Ranges ---- */

static sm_status arange(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_object given[] = {sm_argument(call, "start"), sm_argument(call, "stop"),
                         sm_argument(call, "step")};
    if (sm_is_none(given[1])) given[1] = given[0];
    if (sm_is_none(given[0]) || sm_is_none(sm_argument(call, "stop"))) given[0] = sm_int_object(0);
    sm_type natural = SM_INT64;
    long double values[3];
    for (size_t i = 0; i < 3; i++) {
        SM_TRY(sm_to_number(call, given[i], &given[i]));
        const bool real = given[i].kind == SM_OBJECT_FLOAT;
        values[i] = sm_number_exact(given[i]);
        if (real) natural = SM_FLOAT64;
        if (!real && !sm_type_holds(SM_INT64, values[i]))
            return sm_refuse_object(call, given[i], "within int64");
    }
    sm_type dtype = natural;
    SM_TRY(sm_to_dtype(call, sm_argument(call, "dtype"), &dtype));
    if (dtype == SM_BOOL || (natural == SM_FLOAT64 && sm_type_is_integer(dtype)))
        return sm_call_fail(call, "this range cannot be made as %s; use astype",
                            sm_type_name(dtype));

    const long double start = values[0], stop = values[1];
    long double step = values[2];
    const long double length = natural == SM_INT64
                                   ? ceill((stop - start) / step)
                                   : ceil(((double)stop - (double)start) / (double)step);
    if (!(length >= 1 && length < 0x1p53))
        return sm_call_fail(call, "the range from %Lg to %Lg in steps of %Lg is %s", start, stop,
                            step, length < 1 ? "empty" : "endless");
    /* NumPy takes the step from its first two values. */
    if (natural == SM_FLOAT64) step = ((double)start + (double)step) - (double)start;
    sm_operand range = sm_positions(graph, (uint64_t)length, 0, 1);
    if (step != 1 || natural == SM_FLOAT64)
        range = sm_arithmetic(graph, SM_OP_MULTIPLY, range, sm_scalar(graph, step, natural));
    if (start != 0 || step < 0)
        range = sm_arithmetic(graph, SM_OP_ADD, range, sm_scalar(graph, start, natural));
    return return_operand_as(call, range, dtype, result);
}

static sm_status linspace(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    uint64_t count;
    sm_aligned ends;
    SM_TRY(sm_to_length(call, sm_argument(call, "num"), &count));
    SM_TRY(sm_align(call, call->arguments, 2, false, &ends));
    const sm_node *start = sm_node_cast(graph, ends.operands[0].node, SM_FLOAT64);
    const sm_node *stop = sm_node_cast(graph, ends.operands[1].node, SM_FLOAT64);
    const int ndim = ends.result.node->ndim + 1;
    if (ndim > SM_MAX_DIMS) return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);
    const sm_type natural =
        sm_float_type(sm_result_type(ends.operands[0].dtype, ends.operands[1].dtype));
    sm_type dtype = natural;
    SM_TRY(sm_to_dtype(call, sm_argument(call, "dtype"), &dtype));

    const bool endpoint = sm_flag(call, "endpoint");
    const sm_node *steps = sm_node_real(graph, (double)sm_max(count - endpoint, 1));
    const sm_node *step = sm_node_divide(graph, sm_node_subtract(graph, stop, start), steps);
    const sm_node *at = sm_positions(graph, count, 0, ndim).node;
    const sm_node *node = sm_node_add(graph, sm_node_multiply(graph, at, step), start);
    if (endpoint)
        node = sm_node_where(graph, sm_node_binary(graph, SM_OP_EQUAL, at, steps), stop, node);
    if (sm_type_is_integer(dtype)) node = sm_node_unary(graph, SM_OP_FLOOR, node);

    sm_object both[2];
    SM_TRY(return_operand_as(call, (sm_operand){node, natural, 0}, dtype, &both[0]));
    *result = both[0];
    if (!sm_flag(call, "retstep")) return SM_OK;
    if (count == endpoint) step = sm_node_real(graph, NAN);
    SM_TRY(sm_return_operand(call, (sm_operand){step, natural, 0}, &both[1]));
    return sm_return_items(call, SM_OBJECT_TUPLE, both, 2, result);
}

/* ---- Matrices ---- */

/* True on the diagonal that begins `offset` columns to the right. */
static const sm_node *on_diagonal(sm_graph *graph, uint64_t rows, uint64_t columns, int64_t offset)
{
    const sm_node *row = sm_positions(graph, rows, 0, 2).node;
    if (offset) row = sm_node_add(graph, row, sm_node_real(graph, (double)offset));
    return sm_node_binary(graph, SM_OP_EQUAL, row, sm_positions(graph, columns, 1, 2).node);
}

static sm_status eye(const sm_call *call, sm_object *result)
{
    uint64_t rows, columns;
    int64_t offset;
    const sm_object width = sm_argument(call, "M");
    SM_TRY(sm_to_length(call, sm_argument(call, "N"), &rows));
    SM_TRY(sm_to_length(call, sm_is_none(width) ? sm_int_object(rows) : width, &columns));
    SM_TRY(sm_to_integer(call, sm_argument(call, "k"), &offset));
    return return_operand_as(call, sm_bool_operand(on_diagonal(call->graph, rows, columns, offset)),
                             SM_FLOAT64, result);
}

static sm_status take_diagonal(const sm_call *call, sm_variable *x, int64_t offset)
{
    const uint64_t rows = x->node->shape[0], columns = x->node->shape[1];
    const uint64_t row = offset < 0 ? (uint64_t)-offset : 0,
                   column = offset > 0 ? (uint64_t)offset : 0;
    if (row >= rows || column >= columns)
        return sm_call_fail(call, "that diagonal of the shape %s is empty",
                            sm_show_variable(x).text);
    const sm_pick pick = {.count = sm_min(rows - row, columns - column),
                          .start = (int64_t)(row * columns + column),
                          .step = (int64_t)columns + 1};
    SM_TRY(sm_variable_ravel(call, x));
    return sm_variable_select(call->graph, x, &pick, 0, false, call->err);
}

static sm_status diag(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_variable x;
    int64_t offset;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(sm_to_integer(call, sm_argument(call, "k"), &offset));
    if (x.node->ndim == 2) {
        SM_TRY(take_diagonal(call, &x, offset));
        return sm_return_array(call, &x, result);
    }
    if (x.node->ndim != 1) return sm_refuse_object(call, sm_argument(call, "v"), "1-D or 2-D");
    SM_TRY(sm_to_real_array(call, sm_array_object(&x), &x));

    /* Each column holds one of the values, or none. */
    const sm_operand zero = sm_scalar(graph, 0, x.dtype);
    const sm_node *fill = sm_node_cast(graph, zero.node, x.node->type);
    sm_padding padding = {SM_PAD_CONSTANT, .fill = {fill, fill}};
    padding.width[offset < 0] = (uint64_t)(offset < 0 ? -offset : offset);
    SM_TRY(sm_graph_check(graph, call->err));
    SM_TRY(sm_variable_pad(graph, &x, 0, &padding, call->err));
    const sm_node *diagonal = on_diagonal(graph, x.node->shape[0], x.node->shape[0], offset);
    return sm_return_operand(call, sm_where(graph, diagonal, sm_operand_of(&x), zero), result);
}

static sm_status outer(const sm_call *call, sm_object *result)
{
    sm_variable a, b;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &a));
    SM_TRY(sm_to_real_array(call, call->arguments[1], &b));
    SM_TRY(sm_variable_reshape(call, &a, 2, (uint64_t[]){sm_node_volume(a.node), 1}));
    SM_TRY(sm_variable_ravel(call, &b));
    return sm_return_operand(
        call, sm_arithmetic(call->graph, SM_OP_MULTIPLY, sm_operand_of(&a), sm_operand_of(&b)),
        result);
}

#define TYPE(names, build, type)                    \
    {                                               \
        names, "x, /", build, type, SM_DROPS_LABELS \
    }

const sm_function sm_creation_functions[] = {
    {"np.array", "object, dtype=None", array, 0, SM_DROPS_LABELS},
    {"np.asarray", "a, dtype=None", array, 0, SM_DROPS_LABELS},
    {"np.copy ndarray.copy", "a", array, 0, SM_DROPS_LABELS},
    {"DataArray.copy", "a", array, 0, SM_KEEPS_LABELS},
    {"np.astype", "a, /, dtype", astype, 0, SM_REFUSES_LABELS},
    {"ndarray.astype DataArray.astype", "a, /, dtype", astype, 0, SM_KEEPS_LABELS},
    TYPE("bool", python_type, SM_BOOL),
    TYPE("int", python_type, SM_INT64),
    TYPE("float", python_type, SM_FLOAT64),
    TYPE("np.bool np.bool_", numpy_type, SM_BOOL),
    TYPE("np.int8", numpy_type, SM_INT8),
    TYPE("np.int16", numpy_type, SM_INT16),
    TYPE("np.int32", numpy_type, SM_INT32),
    TYPE("np.int64", numpy_type, SM_INT64),
    TYPE("np.uint8", numpy_type, SM_UINT8),
    TYPE("np.uint16", numpy_type, SM_UINT16),
    TYPE("np.uint32", numpy_type, SM_UINT32),
    TYPE("np.uint64", numpy_type, SM_UINT64),
    TYPE("np.float16", numpy_type, SM_FLOAT16),
    TYPE("np.float32 np.single", numpy_type, SM_FLOAT32),
    TYPE("np.float64 np.double", numpy_type, SM_FLOAT64),
    TYPE("np.complex64", numpy_type, SM_COMPLEX64),
    TYPE("np.complex128", numpy_type, SM_COMPLEX128),
    {"np.zeros", "shape, dtype=None", full, ZEROS, SM_DROPS_LABELS},
    {"np.ones", "shape, dtype=None", full, ONES, SM_DROPS_LABELS},
    {"np.full", "shape, fill_value, dtype=None", full, FILL_VALUE, SM_DROPS_LABELS},
    {"np.zeros_like", "a, dtype=None, *, shape=None", full_like, ZEROS, SM_DROPS_LABELS},
    {"np.ones_like", "a, dtype=None, *, shape=None", full_like, ONES, SM_DROPS_LABELS},
    {"np.full_like", "a, fill_value, dtype=None, *, shape=None", full_like, FILL_VALUE,
     SM_DROPS_LABELS},
    {"xr.zeros_like", "other, dtype=None", full_like, ZEROS, SM_KEEPS_LABELS},
    {"xr.ones_like", "other, dtype=None", full_like, ONES, SM_KEEPS_LABELS},
    {"xr.full_like", "other, fill_value, dtype=None", full_like, FILL_VALUE, SM_KEEPS_LABELS},
    {"np.arange", "start=None, stop=None, step=1, dtype=None", arange, 0, SM_DROPS_LABELS},
    {"np.linspace", "start, stop, num=50, endpoint=True, retstep=False, dtype=None", linspace, 0,
     SM_DROPS_LABELS},
    {"np.eye", "N, M=None, k=0, dtype=None", eye, 0, SM_DROPS_LABELS},
    {"np.diag", "v, k=0", diag, 0, SM_DROPS_LABELS},
    {"np.outer", "a, b", outer, 0, SM_DROPS_LABELS},
    {0},
};
