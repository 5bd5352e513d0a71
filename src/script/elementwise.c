/* NumPy's universal functions, which the operators on arrays stand for too. */
#include "script/labels.h"

#include <math.h>

static sm_status refuse_bools(const sm_call *call, const char *instead)
{
    return sm_call_fail(call, "NumPy has no such operation on bools; use %s", instead);
}

/* ---- Of one array ---- */

static sm_status return_mapped(const sm_call *call, sm_variable *x, sm_operand values,
                               sm_object *result)
{
    sm_variable_set(x, values);
    return sm_return_after(call, x, SM_SCALED, result);
}

static sm_status return_floats(const sm_call *call, sm_variable *x, const sm_node *node,
                               sm_object *result)
{
    return return_mapped(call, x, (sm_operand){node, sm_float_type(x->dtype), 0}, result);
}

static sm_status float_function(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    const sm_op op = (sm_op)call->function->variant;
    return return_floats(call, &x, sm_node_unary(call->graph, op, x.node), result);
}

/* floor, ceil and trunc, which leave integers as they are. */
static sm_status whole_part(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (sm_type_is_float(x.dtype)) return float_function(call, result);
    return return_mapped(call, &x, sm_operand_of(&x), result);
}

static sm_status sign(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (x.dtype == SM_BOOL) return refuse_bools(call, "astype");
    const sm_node *node = sm_node_unary(call->graph, SM_OP_SIGN, x.node);
    return return_mapped(call, &x, (sm_operand){node, x.dtype, 1}, result);
}

static sm_operand negated(sm_graph *graph, sm_operand integers)
{
    return sm_arithmetic(graph, SM_OP_SUBTRACT, sm_scalar(graph, 0, SM_INT64), integers);
}

static sm_status negative(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (x.dtype == SM_BOOL) return refuse_bools(call, "~");
    if (sm_type_is_float(x.dtype)) return float_function(call, result);
    return return_mapped(call, &x, negated(call->graph, sm_operand_of(&x)), result);
}

static sm_status positive(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (x.dtype == SM_BOOL) return refuse_bools(call, "astype");
    return sm_return_array(call, &x, result);
}

static sm_status absolute(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (sm_type_is_float(x.dtype)) return float_function(call, result);
    sm_operand values = sm_operand_of(&x);
    if (x.dtype == SM_BOOL) return return_mapped(call, &x, values, result);
    values = sm_astype(call->graph, values, SM_INT64);
    if (sm_working_type(values) == SM_FLOAT64)
        values.node = sm_node_unary(call->graph, SM_OP_ABS, values.node);
    else
        values = sm_arithmetic(call->graph, SM_OP_MAXIMUM, values, negated(call->graph, values));
    return return_mapped(call, &x, values, result);
}

/* Python's own, which leaves a number one of Python's. */
static sm_status builtin_abs(const sm_call *call, sm_object *result)
{
    const sm_object x = call->arguments[0];
    if (x.kind == SM_OBJECT_ARRAY) return absolute(call, result);
    if (!sm_is_number(x)) return sm_refuse_object(call, x, "an array or a number");
    *result = x.kind == SM_OBJECT_FLOAT ? sm_float_object(fabs(x.real))
                                        : sm_int_object(x.integer < 0 ? -x.integer : x.integer);
    return SM_OK;
}

static sm_status square(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    const sm_operand two =
        sm_scalar(call->graph, 2, sm_type_is_float(x.dtype) ? x.dtype : SM_INT64);
    return return_mapped(call, &x, sm_arithmetic(call->graph, SM_OP_POWER, sm_operand_of(&x), two),
                         result);
}

enum { TO_RADIANS, TO_DEGREES };

static sm_status convert_angle(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    const sm_node *factor =
        sm_node_real(call->graph, call->function->variant == TO_RADIANS ? M_PI / 180 : 180 / M_PI);
    return return_floats(call, &x, sm_node_multiply(call->graph, x.node, factor), result);
}

/* To the nearest multiple of `unit`, which is even, and from halfway to an even multiple. */
static sm_operand round_integers(sm_graph *graph, sm_operand x, long double unit)
{
    const sm_operand step = sm_scalar(graph, unit, SM_INT64);
    const sm_operand below = sm_arithmetic(graph, SM_OP_FLOOR_DIVIDE, x, step);
    const sm_operand odd =
        sm_arithmetic(graph, SM_OP_REMAINDER, below, sm_scalar(graph, 2, SM_INT64));
    const sm_operand excess =
        sm_arithmetic(graph, SM_OP_ADD, sm_arithmetic(graph, SM_OP_REMAINDER, x, step), odd);
    const sm_node *up =
        sm_compare_operands(graph, SM_OP_LESS, sm_scalar(graph, unit / 2, SM_INT64), excess);
    return sm_arithmetic(graph, SM_OP_MULTIPLY,
                         sm_arithmetic(graph, SM_OP_ADD, below, sm_bool_operand(up)), step);
}

static sm_status round_to_decimals(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_variable x;
    int64_t decimals;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    SM_TRY(sm_to_integer(call, sm_argument(call, "decimals"), &decimals));
    const bool integers = sm_type_is_integer(x.dtype);
    if (x.dtype == SM_BOOL && decimals) return refuse_bools(call, "astype");
    if (decimals > 308 || decimals < (integers ? -18 : -308))
        return sm_call_fail(call, "decimals must be between %d and 308", integers ? -18 : -308);
    double unit = 1;
    for (int64_t i = 0; i < decimals || i < -decimals; i++) unit *= 10;

    sm_operand values = sm_operand_of(&x);
    if (integers && decimals < 0) values = round_integers(graph, values, unit);
    if (!integers) {
        const sm_op there = decimals > 0 ? SM_OP_MULTIPLY : SM_OP_DIVIDE;
        const sm_op back = decimals > 0 ? SM_OP_DIVIDE : SM_OP_MULTIPLY;
        const sm_node *scale = sm_node_real(graph, unit);
        const sm_node *node = decimals ? sm_node_binary(graph, there, x.node, scale) : x.node;
        node = sm_node_unary(graph, SM_OP_RINT, node);
        values.node = decimals ? sm_node_binary(graph, back, node, scale) : node;
        values.dtype = sm_float_type(x.dtype);
    }
    return return_mapped(call, &x, values, result);
}

enum { IS_NAN, IS_NOT_NAN, IS_FINITE, IS_INFINITE };

static sm_status classify(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    const int test = call->function->variant;
    const sm_node *node;
    if (!sm_type_is_float(x.dtype))
        node =
            sm_node_broadcast(graph, sm_node_real(graph, test == IS_NOT_NAN || test == IS_FINITE),
                              x.node->ndim, x.node->shape);
    else if (test == IS_NAN || test == IS_NOT_NAN)
        node =
            sm_node_binary(graph, test == IS_NAN ? SM_OP_NOT_EQUAL : SM_OP_EQUAL, x.node, x.node);
    else
        node =
            sm_node_binary(graph, test == IS_FINITE ? SM_OP_LESS : SM_OP_EQUAL,
                           sm_node_unary(graph, SM_OP_ABS, x.node), sm_node_real(graph, INFINITY));
    return return_mapped(call, &x, sm_bool_operand(node), result);
}

static sm_status logical_not(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    return return_mapped(call, &x, sm_bool_operand(sm_not(call->graph, x.node)), result);
}

static sm_status invert(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (x.dtype == SM_BOOL) return logical_not(call, result);
    if (sm_type_is_float(x.dtype))
        return sm_call_fail(call, "%s has no bits to invert",
                            sm_show_object(sm_array_object(&x)).text);
    const long double ones =
        sm_type_kind(x.dtype) == 'u' ? ldexpl(1, 8 * (int)sm_type_bytes(x.dtype)) - 1 : -1;
    const sm_operand mask = sm_scalar(call->graph, ones, x.dtype);
    return return_mapped(call, &x, sm_bitwise(call->graph, SM_OP_BIT_XOR, sm_operand_of(&x), mask),
                         result);
}

/* ---- Of two ---- */

static sm_status return_pair(const sm_call *call, const sm_aligned *pair, sm_operand values,
                             sm_operation operation, sm_object *result)
{
    return sm_return_aligned(call, pair, values, operation, call->arguments[0], call->arguments[1],
                             result);
}

static sm_status arithmetic(const sm_call *call, sm_object *result)
{
    const sm_op op = (sm_op)call->function->variant;
    sm_aligned pair;
    SM_TRY(sm_align(call, call->arguments, 2, op >= SM_OP_MINIMUM, &pair));
    const sm_operand x = pair.operands[0], y = pair.operands[1];
    if (op == SM_OP_SUBTRACT && x.dtype == SM_BOOL && y.dtype == SM_BOOL)
        return refuse_bools(call, "^");
    long double constant;
    if (!sm_type_is_float(x.dtype) && !sm_type_is_float(y.dtype) && sm_is_constant(y, &constant)) {
        if (constant == 0 && (op == SM_OP_FLOOR_DIVIDE || op == SM_OP_REMAINDER))
            return sm_call_fail(call, "integers cannot be divided by 0");
        if (constant < 0 && op == SM_OP_POWER)
            return sm_call_fail(call,
                                "integers have no negative powers; write the exponent as a float");
    }
    const sm_operation operation = op == SM_OP_ADD        ? SM_ADDED
                                   : op == SM_OP_SUBTRACT ? SM_SUBTRACTED
                                   : op >= SM_OP_MINIMUM  ? SM_MASKED
                                                          : SM_SCALED;
    return return_pair(call, &pair, sm_arithmetic(call->graph, op, x, y), operation, result);
}

/* Added to the operation of a comparison whose operands change places. */
enum { SWAPPED = SM_OP_COUNT };

/* NumPy rounds a Python number to the array's type, so a float32 0.1 equals 0.1. Here the array may
 * hold either of the two, and both count as equal. Gives the lower and the higher. */
static void span_of(sm_graph *graph, sm_object object, sm_operand x, sm_operand span[2])
{
    span[0] = span[1] = x;
    uint64_t stored;
    if (!sm_is_number(object) || !sm_type_is_float(x.dtype)) return;
    const double value = sm_number_value(object);
    if (!isfinite(value) || !sm_value_set(x.dtype, &stored, value)) return;
    const long double rounded = sm_value_get(x.dtype, &stored);
    if (rounded != value) span[rounded > value] = sm_scalar(graph, rounded, x.dtype);
}

static sm_status compare(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const sm_op op = (sm_op)(call->function->variant % SWAPPED);
    const int left = call->function->variant / SWAPPED, right = !left;
    sm_object objects[] = {call->arguments[0], call->arguments[1]};
    sm_aligned pair;
    SM_TRY(sm_make_comparable(call, objects));
    SM_TRY(sm_align(call, objects, 2, false, &pair));
    sm_operand x[2], y[2];
    span_of(graph, call->arguments[left], pair.operands[left], x);
    span_of(graph, call->arguments[right], pair.operands[right], y);

    const sm_node *node;
    if (op == SM_OP_LESS) {
        node = sm_compare_operands(graph, op, x[1], y[0]);
    } else if (op == SM_OP_LESS_EQUAL || (x[0].node == x[1].node && y[0].node == y[1].node)) {
        node = sm_compare_operands(graph, op, x[0], y[1]);
    } else {
        const sm_node *not_above = sm_compare_operands(graph, SM_OP_LESS_EQUAL, x[0], y[1]);
        const sm_node *not_below = sm_compare_operands(graph, SM_OP_LESS_EQUAL, y[0], x[1]);
        node = sm_node_multiply(graph, not_above, not_below);
        if (op == SM_OP_NOT_EQUAL) node = sm_not(graph, node);
    }
    return sm_return_aligned(call, &pair, sm_bool_operand(node), SM_SCALED, objects[0], objects[1],
                             result);
}

static sm_status bitwise(const sm_call *call, sm_object *result)
{
    sm_aligned pair;
    SM_TRY(sm_align(call, call->arguments, 2, true, &pair));
    const sm_operand x = pair.operands[0], y = pair.operands[1];
    if (sm_type_is_float(sm_result_type(x.dtype, y.dtype)))
        return sm_call_fail(call,
                            "bit operations need bools or integers of a common type, not %s and "
                            "%s; comparisons beside one need brackets, as in (a > 0) & (b > 0)",
                            sm_show_object(call->arguments[0]).text,
                            sm_show_object(call->arguments[1]).text);
    const sm_op op = (sm_op)call->function->variant;
    return return_pair(call, &pair, sm_bitwise(call->graph, op, x, y), SM_SCALED, result);
}

static sm_status logical(const sm_call *call, sm_object *result)
{
    sm_aligned pair;
    SM_TRY(sm_align(call, call->arguments, 2, false, &pair));
    const sm_operand x = sm_bool_operand(sm_truth(call->graph, pair.operands[0]));
    const sm_operand y = sm_bool_operand(sm_truth(call->graph, pair.operands[1]));
    const sm_op op = (sm_op)call->function->variant;
    return return_pair(call, &pair, sm_bitwise(call->graph, op, x, y), SM_SCALED, result);
}

#define UNARY(names, build, variant)                   \
    {                                                  \
        names, "x, /", build, variant, SM_KEEPS_LABELS \
    }
#define BINARY(names, build, variant)                       \
    {                                                       \
        names, "x1, x2, /", build, variant, SM_KEEPS_LABELS \
    }

const sm_function sm_elementwise_functions[] = {
    UNARY("np.negative", negative, SM_OP_NEGATIVE),
    UNARY("np.positive", positive, 0),
    UNARY("np.abs np.absolute", absolute, SM_OP_ABS),
    UNARY("abs", builtin_abs, SM_OP_ABS),
    UNARY("np.fabs", float_function, SM_OP_ABS),
    UNARY("np.sign", sign, 0),
    UNARY("np.square", square, 0),
    UNARY("np.sqrt", float_function, SM_OP_SQRT),
    UNARY("np.exp", float_function, SM_OP_EXP),
    UNARY("np.expm1", float_function, SM_OP_EXPM1),
    UNARY("np.log", float_function, SM_OP_LOG),
    UNARY("np.log2", float_function, SM_OP_LOG2),
    UNARY("np.log10", float_function, SM_OP_LOG10),
    UNARY("np.log1p", float_function, SM_OP_LOG1P),
    UNARY("np.sin", float_function, SM_OP_SIN),
    UNARY("np.cos", float_function, SM_OP_COS),
    UNARY("np.tan", float_function, SM_OP_TAN),
    UNARY("np.arcsin np.asin", float_function, SM_OP_ARCSIN),
    UNARY("np.arccos np.acos", float_function, SM_OP_ARCCOS),
    UNARY("np.arctan np.atan", float_function, SM_OP_ARCTAN),
    UNARY("np.sinh", float_function, SM_OP_SINH),
    UNARY("np.cosh", float_function, SM_OP_COSH),
    UNARY("np.tanh", float_function, SM_OP_TANH),
    UNARY("np.deg2rad np.radians", convert_angle, TO_RADIANS),
    UNARY("np.rad2deg np.degrees", convert_angle, TO_DEGREES),
    UNARY("np.floor", whole_part, SM_OP_FLOOR),
    UNARY("np.ceil", whole_part, SM_OP_CEIL),
    UNARY("np.trunc", whole_part, SM_OP_TRUNC),
    UNARY("np.rint", float_function, SM_OP_RINT),
    {"np.round np.around ndarray.round DataArray.round", "a, decimals=0", round_to_decimals, 0,
     SM_KEEPS_LABELS},
    UNARY("np.isnan DataArray.isnull", classify, IS_NAN),
    UNARY("DataArray.notnull", classify, IS_NOT_NAN),
    UNARY("np.isfinite", classify, IS_FINITE),
    UNARY("np.isinf", classify, IS_INFINITE),
    UNARY("np.logical_not", logical_not, 0),
    UNARY("np.invert np.bitwise_not np.bitwise_invert", invert, 0),

    BINARY("np.add", arithmetic, SM_OP_ADD),
    BINARY("np.subtract", arithmetic, SM_OP_SUBTRACT),
    BINARY("np.multiply", arithmetic, SM_OP_MULTIPLY),
    BINARY("np.divide np.true_divide", arithmetic, SM_OP_DIVIDE),
    BINARY("np.floor_divide", arithmetic, SM_OP_FLOOR_DIVIDE),
    BINARY("np.remainder np.mod", arithmetic, SM_OP_REMAINDER),
    BINARY("np.power np.pow", arithmetic, SM_OP_POWER),
    BINARY("np.arctan2 np.atan2", arithmetic, SM_OP_ARCTAN2),
    BINARY("np.hypot", arithmetic, SM_OP_HYPOT),
    BINARY("np.minimum", arithmetic, SM_OP_MINIMUM),
    BINARY("np.maximum", arithmetic, SM_OP_MAXIMUM),
    BINARY("np.fmin", arithmetic, SM_OP_FMIN),
    BINARY("np.fmax", arithmetic, SM_OP_FMAX),
    BINARY("np.equal", compare, SM_OP_EQUAL),
    BINARY("np.not_equal", compare, SM_OP_NOT_EQUAL),
    BINARY("np.less", compare, SM_OP_LESS),
    BINARY("np.less_equal", compare, SM_OP_LESS_EQUAL),
    BINARY("np.greater", compare, SM_OP_LESS + SWAPPED),
    BINARY("np.greater_equal", compare, SM_OP_LESS_EQUAL + SWAPPED),
    BINARY("np.bitwise_and", bitwise, SM_OP_BIT_AND),
    BINARY("np.bitwise_or", bitwise, SM_OP_BIT_OR),
    BINARY("np.bitwise_xor", bitwise, SM_OP_BIT_XOR),
    BINARY("np.left_shift np.bitwise_left_shift", bitwise, SM_OP_SHIFT_LEFT),
    BINARY("np.right_shift np.bitwise_right_shift", bitwise, SM_OP_SHIFT_RIGHT),
    BINARY("np.logical_and", logical, SM_OP_BIT_AND),
    BINARY("np.logical_or", logical, SM_OP_BIT_OR),
    BINARY("np.logical_xor", logical, SM_OP_BIT_XOR),
    {0},
};
