#include "script/arithmetic.h"

#include <math.h>

static double type_bound(sm_type type)
{
    return sm_variable_of(NULL, type).bound;
}

sm_type sm_result_type(sm_type a, sm_type b)
{
    const sm_type type = sm_type_promote(a, b);
    if (sm_type_is_integer(type) || !(sm_type_is_integer(a) || sm_type_is_integer(b))) return type;
    return sm_type_promote(type, SM_FLOAT64);
}

bool sm_type_holds(sm_type type, long double value)
{
    unsigned char stored[SM_MAX_ITEM_BYTES];
    return sm_value_set(type, stored, value);
}

sm_type sm_working_type(sm_operand x)
{
    if (!sm_type_is_integer(x.dtype) || x.bound < 0x1p53) return SM_FLOAT64;
    return x.dtype == SM_UINT64 ? SM_UINT64 : SM_INT64;
}

static bool fits_float(sm_operand x)
{
    return sm_working_type(x) == SM_FLOAT64;
}

sm_operand sm_scalar(sm_graph *graph, long double value, sm_type dtype)
{
    sm_operand scalar = {NULL, dtype, fabs((double)value)};
    const sm_type type = sm_working_type(scalar);
    uint64_t stored = 0;
    sm_value_set(type, &stored, value);
    scalar.node = sm_node_constant(graph, type, 0, NULL, &stored);
    return scalar;
}

sm_operand sm_positions(sm_graph *graph, uint64_t length, int axis, int ndim)
{
    return (sm_operand){sm_node_on_axis(graph, sm_node_arange(graph, length), axis, ndim), SM_INT64,
                        (double)length};
}

bool sm_is_constant(sm_operand x, long double *value)
{
    const sm_node *node = x.node && x.node->kind == SM_NODE_VIEW ? x.node->inputs[0] : x.node;
    if (!node || node->kind != SM_NODE_CONSTANT || node->ndim > 0) return false;
    *value = sm_value_get(node->type, node->values);
    return true;
}

const sm_node *sm_truth(sm_graph *graph, sm_operand x)
{
    if (x.dtype == SM_BOOL) return x.node;
    return sm_node_binary(graph, SM_OP_NOT_EQUAL, x.node, sm_node_real(graph, 0));
}

const sm_node *sm_not(sm_graph *graph, const sm_node *truth)
{
    return sm_node_binary(graph, SM_OP_EQUAL, truth, sm_node_real(graph, 0));
}

sm_operand sm_where(sm_graph *graph, const sm_node *truth, sm_operand yes, sm_operand no)
{
    sm_operand result = {NULL, sm_result_type(yes.dtype, no.dtype), fmax(yes.bound, no.bound)};
    const sm_type type = sm_working_type(result);
    result.node = sm_node_where(graph, truth, sm_node_cast(graph, yes.node, type),
                                sm_node_cast(graph, no.node, type));
    return result;
}

/* ---- Arithmetic ---- */

/* The exponent, if it is a constant that has the shape of the base or none; else NaN. */
static long double plain_exponent(sm_operand x, sm_operand y)
{
    long double exponent;
    if (!x.node || !sm_is_constant(y, &exponent)) return NAN;
    const bool within = y.node->ndim == 0 || y.node->ndim == x.node->ndim;
    for (int a = 0; within && a < y.node->ndim; a++)
        if (y.node->shape[a] > x.node->shape[a]) return NAN;
    return within ? exponent : NAN;
}

static const sm_node *float_arithmetic(sm_graph *graph, sm_op op, sm_operand x, sm_operand y)
{
    const long double exponent = op == SM_OP_POWER ? plain_exponent(x, y) : NAN;
    if (exponent == 2) return sm_node_multiply(graph, x.node, x.node);
    if (exponent == 0.5) return sm_node_unary(graph, SM_OP_SQRT, x.node);
    if (exponent == -1) return sm_node_divide(graph, sm_node_real(graph, 1), x.node);
    return sm_node_binary(graph, op, x.node, y.node);
}

static bool is_unsigned(sm_operand x)
{
    return x.dtype == SM_BOOL || sm_type_kind(x.dtype) == 'u';
}

static bool is_positive(sm_operand x)
{
    long double value;
    return sm_is_constant(x, &value) && value > 0;
}

/* In floats 0 * -1 is -0, which no integer is. */
static bool may_give_negative_zero(sm_operand x, sm_operand y)
{
    return x.node != y.node && !is_positive(x) && !is_positive(y) &&
           !(is_unsigned(x) && is_unsigned(y));
}

static sm_operand integer_arithmetic(sm_graph *graph, sm_op op, sm_operand x, sm_operand y)
{
    if (op == SM_OP_POWER && plain_exponent(x, y) == 2) {
        op = SM_OP_MULTIPLY;
        y = x;
    }
    const struct {
        sm_op op;
        double bound;
    } exact[] = {
        [SM_OP_ADD] = {SM_OP_INT_ADD, x.bound + y.bound},
        [SM_OP_SUBTRACT] = {SM_OP_INT_SUBTRACT, x.bound + y.bound},
        [SM_OP_MULTIPLY] = {SM_OP_INT_MULTIPLY, x.bound * y.bound},
        [SM_OP_FLOOR_DIVIDE] = {SM_OP_INT_FLOOR_DIVIDE, x.bound},
        [SM_OP_REMAINDER] = {SM_OP_INT_REMAINDER, y.bound},
        /* Doubled, so that the rounding of pow does not matter. */
        [SM_OP_POWER] = {SM_OP_INT_POWER, 2 * pow(fmax(x.bound, 1), y.bound)},
    };
    sm_operand result = {NULL, SM_INT64, fmin(exact[op].bound, type_bound(SM_INT64))};
    const bool in_floats =
        op <= SM_OP_MULTIPLY && fits_float(x) && fits_float(y) && fits_float(result);
    result.node = sm_node_binary(graph, in_floats ? op : exact[op].op, x.node, y.node);
    if (in_floats && op == SM_OP_MULTIPLY && may_give_negative_zero(x, y))
        result.node = sm_node_add(graph, result.node, sm_node_real(graph, 0));
    return result;
}

static sm_operand extreme(sm_graph *graph, sm_op op, sm_operand x, sm_operand y)
{
    sm_operand result = {NULL, sm_result_type(x.dtype, y.dtype), fmax(x.bound, y.bound)};
    if (fits_float(result)) {
        result.node = sm_node_binary(graph, op, x.node, y.node);
        return result;
    }
    const sm_node *less = sm_compare_operands(graph, SM_OP_LESS, x, y);
    return op == SM_OP_MINIMUM || op == SM_OP_FMIN ? sm_where(graph, less, x, y)
                                                   : sm_where(graph, less, y, x);
}

sm_operand sm_arithmetic(sm_graph *graph, sm_op op, sm_operand x, sm_operand y)
{
    const sm_type dtype = sm_result_type(x.dtype, y.dtype);
    if (op >= SM_OP_MINIMUM) return extreme(graph, op, x, y);
    if (dtype == SM_BOOL && (op == SM_OP_ADD || op == SM_OP_MULTIPLY))
        return sm_bitwise(graph, op == SM_OP_ADD ? SM_OP_BIT_OR : SM_OP_BIT_AND, x, y);
    if (sm_type_is_float(x.dtype) || sm_type_is_float(y.dtype) || op == SM_OP_DIVIDE ||
        op >= SM_OP_ARCTAN2)
        return (sm_operand){float_arithmetic(graph, op, x, y), sm_float_type(dtype), 0};
    return integer_arithmetic(graph, op, x, y);
}

/* ---- Comparisons ---- */

const sm_node *sm_flip_sign_bit(sm_graph *graph, const sm_node *x, sm_type type)
{
    const uint64_t bit = UINT64_C(1) << 63;
    return sm_node_binary(graph, SM_OP_BIT_XOR, sm_node_constant(graph, type, 0, NULL, &bit), x);
}

/* For SM_OP_INT_EQUAL and SM_OP_INT_LESS. */
static const sm_node *compare_words(sm_graph *graph, sm_op op, sm_operand x, sm_operand y)
{
    const bool x_signed = x.dtype != SM_UINT64, y_signed = y.dtype != SM_UINT64;
    if (x_signed && y_signed) return sm_node_binary(graph, op, x.node, y.node);
    const sm_node *as_unsigned =
        sm_node_binary(graph, op, sm_flip_sign_bit(graph, x.node, SM_INT64),
                       sm_flip_sign_bit(graph, y.node, SM_INT64));
    if (!x_signed && !y_signed) return as_unsigned;
    const sm_node *negative =
        sm_node_binary(graph, SM_OP_LESS, x_signed ? x.node : y.node, sm_node_real(graph, 0));
    return sm_node_where(graph, negative, sm_node_real(graph, x_signed && op == SM_OP_INT_LESS),
                         as_unsigned);
}

const sm_node *sm_compare_operands(sm_graph *graph, sm_op op, sm_operand x, sm_operand y)
{
    /* If one is below 2^53, rounding cannot carry the other to it or past it. */
    if (fits_float(x) || fits_float(y)) return sm_node_binary(graph, op, x.node, y.node);
    if (op == SM_OP_LESS) return compare_words(graph, SM_OP_INT_LESS, x, y);
    if (op == SM_OP_LESS_EQUAL) return sm_not(graph, compare_words(graph, SM_OP_INT_LESS, y, x));
    const sm_node *equal = compare_words(graph, SM_OP_INT_EQUAL, x, y);
    return op == SM_OP_EQUAL ? equal : sm_not(graph, equal);
}

/* ---- Bits and types ---- */

sm_operand sm_bitwise(sm_graph *graph, sm_op op, sm_operand x, sm_operand y)
{
    sm_type dtype = sm_result_type(x.dtype, y.dtype);
    if (dtype == SM_BOOL && op < SM_OP_SHIFT_LEFT) {
        const sm_op logical = op == SM_OP_BIT_AND  ? SM_OP_MULTIPLY
                              : op == SM_OP_BIT_OR ? SM_OP_MAXIMUM
                                                   : SM_OP_NOT_EQUAL;
        return sm_bool_operand(sm_node_binary(graph, logical, x.node, y.node));
    }
    if (dtype == SM_BOOL) dtype = SM_INT8;
    const sm_type word = dtype == SM_UINT64 ? SM_UINT64 : SM_INT64;
    const sm_op right = sm_type_kind(dtype) == 'u' ? SM_OP_SHIFT_RIGHT_LOGICAL : SM_OP_SHIFT_RIGHT;
    const sm_node *node =
        sm_node_binary(graph, op == SM_OP_SHIFT_RIGHT ? right : op,
                       sm_node_cast(graph, x.node, word), sm_node_cast(graph, y.node, word));

    /* Bits that leave a narrow type are lost. */
    const int64_t spare_bits = 64 - 8 * (int64_t)sm_type_bytes(dtype);
    if (op == SM_OP_SHIFT_LEFT && spare_bits) {
        const sm_node *spare = sm_node_integer(graph, spare_bits);
        node = sm_node_binary(graph, right, sm_node_binary(graph, op, node, spare), spare);
    }
    return (sm_operand){node, dtype, type_bound(dtype)};
}

sm_operand sm_astype(sm_graph *graph, sm_operand x, sm_type dtype)
{
    if (dtype == SM_BOOL) return sm_bool_operand(sm_truth(graph, x));
    if (!sm_type_is_integer(dtype))
        return (sm_operand){sm_node_cast(graph, x.node, dtype), dtype, 0};
    if (sm_type_is_float(x.dtype))
        return (sm_operand){sm_node_cast(graph, sm_node_unary(graph, SM_OP_TRUNC, x.node), dtype),
                            dtype, type_bound(dtype)};
    if (sm_type_promote(x.dtype, dtype) == dtype) return (sm_operand){x.node, dtype, x.bound};
    return (sm_operand){sm_node_cast(graph, x.node, dtype), dtype,
                        fmin(x.bound, type_bound(dtype))};
}
