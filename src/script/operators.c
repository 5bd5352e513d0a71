#include "script/operators.h"

#include "base/checked.h"
#include "script/grouping.h"
#include "script/indexing.h"

#include <math.h>

static const char *const function_names[SM_OPERATOR_COUNT] = {
    [SM_OPERATOR_ADD] = "add",
    [SM_OPERATOR_SUBTRACT] = "subtract",
    [SM_OPERATOR_MULTIPLY] = "multiply",
    [SM_OPERATOR_DIVIDE] = "divide",
    [SM_OPERATOR_FLOOR_DIVIDE] = "floor_divide",
    [SM_OPERATOR_REMAINDER] = "remainder",
    [SM_OPERATOR_POWER] = "power",
    [SM_OPERATOR_MATMUL] = "matmul",
    [SM_OPERATOR_AND] = "bitwise_and",
    [SM_OPERATOR_OR] = "bitwise_or",
    [SM_OPERATOR_XOR] = "bitwise_xor",
    [SM_OPERATOR_LEFT_SHIFT] = "left_shift",
    [SM_OPERATOR_RIGHT_SHIFT] = "right_shift",
    [SM_OPERATOR_LESS] = "less",
    [SM_OPERATOR_LESS_EQUAL] = "less_equal",
    [SM_OPERATOR_GREATER] = "greater",
    [SM_OPERATOR_GREATER_EQUAL] = "greater_equal",
    [SM_OPERATOR_EQUAL] = "equal",
    [SM_OPERATOR_NOT_EQUAL] = "not_equal",
    [SM_OPERATOR_NEGATIVE] = "negative",
    [SM_OPERATOR_POSITIVE] = "positive",
    [SM_OPERATOR_INVERT] = "invert",
};

sm_status sm_operator_function(const sm_call *call, sm_operator op, const sm_function **function)
{
    if ((*function = sm_function_find("np", function_names[op]))) return SM_OK;
    return sm_call_fail(call, "slabmill does not have the operator %s", sm_operator_symbol(op));
}

static sm_status operate_on_arrays(const sm_call *call, sm_operator op, sm_object x, sm_object y,
                                   sm_object *result)
{
    x.role = y.role = "an operand";
    sm_call inner = {call->graph, call->err, NULL, {x, y}};
    SM_TRY(sm_operator_function(call, op, &inner.function));
    if (op == SM_OPERATOR_MATMUL && sm_is_labelled(x) && sm_is_labelled(y))
        inner.function = sm_function_find("DataArray", "dot");
    return inner.function->build(&inner, result);
}

static sm_status refuse_operands(const sm_call *call, sm_operator op, sm_object x, sm_object y)
{
    return sm_call_fail(call, "%s cannot stand between %s and %s", sm_operator_symbol(op),
                        sm_show_object(x).text, sm_show_object(y).text);
}

/* ---- Numbers ---- */

/* Python's integers have no limit. These stay below 2^126, so that a sum cannot overflow. */
static bool is_within_limit(sm_int128 value)
{
    const sm_int128 limit = (sm_int128)1 << 126;
    return value < limit && value > -limit;
}

static bool multiply(sm_int128 x, sm_int128 y, sm_int128 *product)
{
    if (fabsl((long double)x * (long double)y) >= 0x1.8p126L) return false;
    *product = x * y;
    return true;
}

static bool raise_to(sm_int128 base, sm_int128 exponent, sm_int128 *power)
{
    for (*power = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2 && !multiply(*power, base, power)) return false;
        if (exponent > 1 && !multiply(base, base, &base)) return false;
    }
    return true;
}

static sm_status operate_on_integers(const sm_call *call, sm_operator op, sm_int128 x, sm_int128 y,
                                     sm_object *result)
{
    if (op >= SM_OPERATOR_LEFT_SHIFT && y < 0)
        return sm_call_fail(call, "a number cannot be shifted by a negative count");
    sm_int128 value = 0;
    bool fits = true;
    switch (op) {
    case SM_OPERATOR_ADD: value = x + y; break;
    case SM_OPERATOR_SUBTRACT: value = x - y; break;
    case SM_OPERATOR_MULTIPLY: fits = multiply(x, y, &value); break;
    case SM_OPERATOR_FLOOR_DIVIDE: value = x / y - (x % y != 0 && (x < 0) != (y < 0)); break;
    case SM_OPERATOR_REMAINDER: value = x % y + (x % y != 0 && (x < 0) != (y < 0) ? y : 0); break;
    case SM_OPERATOR_POWER: fits = raise_to(x, y, &value); break;
    case SM_OPERATOR_AND: value = x & y; break;
    case SM_OPERATOR_OR: value = x | y; break;
    case SM_OPERATOR_XOR: value = x ^ y; break;
    case SM_OPERATOR_LEFT_SHIFT: fits = raise_to(2, y, &value) && multiply(x, value, &value); break;
    default: value = x >> (y < 127 ? y : 127); break;
    }
    if (!fits || !is_within_limit(value))
        return sm_call_fail(call, "the integer is beyond 2**126; write one operand as a float");
    *result = sm_int_object(value);
    return SM_OK;
}

static sm_status operate_on_floats(const sm_call *call, sm_operator op, double x, double y,
                                   sm_object *result)
{
    double value, rest = fmod(x, y);
    const bool wraps = rest != 0 && (rest < 0) != (y < 0);
    switch (op) {
    case SM_OPERATOR_ADD: value = x + y; break;
    case SM_OPERATOR_SUBTRACT: value = x - y; break;
    case SM_OPERATOR_MULTIPLY: value = x * y; break;
    case SM_OPERATOR_DIVIDE: value = x / y; break;
    case SM_OPERATOR_REMAINDER: value = wraps ? rest + y : copysign(rest, y); break;
    case SM_OPERATOR_FLOOR_DIVIDE:
        value = round((x - rest) / y - wraps);
        if (value == 0) value = copysign(0, x / y);
        break;
    default:
        value = pow(x, y);
        if (isfinite(x) && isfinite(y) && !isfinite(value))
            return sm_call_fail(call, "%g ** %g is no real number that a float can hold", x, y);
    }
    *result = sm_float_object(value);
    return SM_OK;
}

static bool compare_numbers(sm_operator op, sm_object x, sm_object y)
{
    long double a = sm_number_exact(x), b = sm_number_exact(y);
    if (x.kind != SM_OBJECT_FLOAT && y.kind != SM_OBJECT_FLOAT) {
        a = (long double)(x.integer - y.integer);
        b = 0;
    }
    switch (op) {
    case SM_OPERATOR_LESS: return a < b;
    case SM_OPERATOR_LESS_EQUAL: return a <= b;
    case SM_OPERATOR_GREATER: return a > b;
    case SM_OPERATOR_GREATER_EQUAL: return a >= b;
    case SM_OPERATOR_EQUAL: return a == b;
    default: return a != b;
    }
}

static sm_status operate_on_numbers(const sm_call *call, sm_operator op, sm_object x, sm_object y,
                                    sm_object *result)
{
    if (op >= SM_OPERATOR_LESS) {
        *result = (sm_object){SM_OBJECT_BOOL, .integer = compare_numbers(op, x, y)};
        return SM_OK;
    }
    const double a = sm_number_value(x), b = sm_number_value(y);
    const bool floats = x.kind == SM_OBJECT_FLOAT || y.kind == SM_OBJECT_FLOAT;
    if (op == SM_OPERATOR_MATMUL || (floats && op >= SM_OPERATOR_AND))
        return refuse_operands(call, op, x, y);
    if (b == 0 && op >= SM_OPERATOR_DIVIDE && op <= SM_OPERATOR_REMAINDER)
        return sm_call_fail(call, "a number cannot be divided by 0");
    if (floats || op == SM_OPERATOR_DIVIDE || (op == SM_OPERATOR_POWER && b < 0))
        return operate_on_floats(call, op, a, b, result);
    SM_TRY(operate_on_integers(call, op, x.integer, y.integer, result));
    if (x.kind == SM_OBJECT_BOOL && y.kind == SM_OBJECT_BOOL && op >= SM_OPERATOR_AND &&
        op <= SM_OPERATOR_XOR)
        result->kind = SM_OBJECT_BOOL;
    return SM_OK;
}

/* ---- Lists and tuples ---- */

static sm_status concatenate(const sm_call *call, sm_object x, sm_object y, sm_object *result)
{
    sm_object *items;
    SM_TRY(SM_RESERVE(call, items, x.count + y.count));
    for (size_t i = 0; i < x.count + y.count; i++)
        items[i] = i < x.count ? x.items[i] : y.items[i - x.count];
    *result = (sm_object){x.kind, .items = items, .count = x.count + y.count};
    return SM_OK;
}

static sm_status repeat(const sm_call *call, sm_object sequence, sm_object times, sm_object *result)
{
    int64_t factor;
    sm_object *items;
    times.role = "what a list is repeated by";
    SM_TRY(sm_to_integer(call, times, &factor));
    const uint64_t count = factor > 0 ? sm_mul(sequence.count, (uint64_t)factor) : 0;
    SM_TRY(SM_RESERVE(call, items, count));
    for (size_t i = 0; i < count; i++) items[i] = sequence.items[i % sequence.count];
    *result = (sm_object){sequence.kind, .items = items, .count = count};
    return SM_OK;
}

/* One of NumPy's scalars repeats a list, and an array without axes multiplies it. As the two are
 * one thing here, neither is done. */
static bool is_numpy_scalar(sm_object x)
{
    return x.kind == SM_OBJECT_ARRAY && !x.array->labelled && x.array->node->ndim == 0;
}

/* ---- Any objects ---- */

sm_status sm_operate_unary(const sm_call *call, sm_operator op, sm_object x, sm_object *result)
{
    const bool inverts = op == SM_OPERATOR_INVERT, negates = op == SM_OPERATOR_NEGATIVE;
    if (x.kind == SM_OBJECT_ARRAY) return operate_on_arrays(call, op, x, x, result);
    if (!sm_is_number(x) || (inverts && x.kind == SM_OBJECT_FLOAT))
        return sm_call_fail(call, "%s cannot stand before %s", sm_operator_symbol(op),
                            sm_show_object(x).text);
    if (inverts) return operate_on_integers(call, SM_OPERATOR_SUBTRACT, -1, x.integer, result);
    *result = x.kind == SM_OBJECT_FLOAT ? sm_float_object(negates ? -x.real : x.real)
                                        : sm_int_object(negates ? -x.integer : x.integer);
    return SM_OK;
}

sm_status sm_operate_binary(const sm_call *call, sm_operator op, sm_object x, sm_object y,
                            sm_object *result)
{
    if (sm_is_number(x) && sm_is_number(y)) return operate_on_numbers(call, op, x, y, result);
    if (op != SM_OPERATOR_MATMUL && sm_instance_of(x, SM_GROUPBY_CLASS))
        SM_TRY(sm_ungroup_operands(call, &x, &y));
    if (op != SM_OPERATOR_MATMUL && sm_instance_of(y, SM_GROUPBY_CLASS))
        SM_TRY(sm_ungroup_operands(call, &y, &x));
    if (op == SM_OPERATOR_ADD && sm_is_sequence(x) && x.kind == y.kind)
        return concatenate(call, x, y, result);
    if (op == SM_OPERATOR_MULTIPLY && sm_is_sequence(x) != sm_is_sequence(y)) {
        const sm_object sequence = sm_is_sequence(x) ? x : y, factor = sm_is_sequence(x) ? y : x;
        if (sm_is_number(factor)) return repeat(call, sequence, factor, result);
        if (is_numpy_scalar(factor))
            return sm_call_fail(
                call, "use np.array(list) * n to multiply a list, or list * int(n) to repeat it");
    }
    if (x.kind == SM_OBJECT_ARRAY || y.kind == SM_OBJECT_ARRAY)
        return operate_on_arrays(call, op, x, y, result);
    return refuse_operands(call, op, x, y);
}

sm_status sm_subscript(const sm_call *call, sm_object x, sm_object key, sm_object *result)
{
    if (x.kind == SM_OBJECT_ARRAY) return sm_get_item(call, x.array, key, result);
    if (x.kind == SM_OBJECT_INSTANCE && sm_same_text(x.class_name, "Dataset") &&
        key.kind == SM_OBJECT_STRING) {
        const sm_variable *only = x.state;
        return sm_same_text(key.text, only->name) ? sm_return_array(call, only, result)
                                                  : sm_get_item(call, only, key, result);
    }
    if (x.kind == SM_OBJECT_DICT) {
        const bool is_key = key.kind == SM_OBJECT_STRING || key.kind == SM_OBJECT_INT;
        const sm_object *found = is_key ? sm_dict_find(x, key) : NULL;
        if (!found) return sm_call_fail(call, "the dict has no key %s", sm_show_object(key).text);
        *result = *found;
        return SM_OK;
    }
    if (!sm_is_sequence(x))
        return sm_call_fail(call, "%s cannot be indexed", sm_show_object(x).text);
    if (key.kind == SM_OBJECT_SLICE) {
        sm_pick pick;
        sm_object *items;
        SM_TRY(sm_slice_to_pick(call, key, x.count, &pick));
        SM_TRY(SM_RESERVE(call, items, pick.count));
        for (uint64_t i = 0; i < pick.count; i++) items[i] = x.items[sm_pick_at(&pick, i)];
        *result = (sm_object){x.kind, .items = items, .count = pick.count};
        return SM_OK;
    }
    int64_t at;
    const int64_t count = (int64_t)x.count;
    key.role = "an index";
    SM_TRY(sm_to_integer(call, key, &at));
    if (at < -count || at >= count)
        return sm_call_fail(call, "index %lld is out of bounds for %s", (long long)at,
                            sm_show_object(x).text);
    *result = x.items[at < 0 ? at + count : at];
    return SM_OK;
}
