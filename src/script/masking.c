/* Elementwise functions that choose between values. */
#include "script/labels.h"
#include "script/selection.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* The variant of `where` is the place of the condition among its arguments. */
static sm_status where(const sm_call *call, sm_object *result)
{
    const int at = call->function->variant, yes = !at, no = 2;
    sm_variable condition;
    SM_TRY(sm_to_real_array(call, call->arguments[at], &condition));
    sm_variable_set(&condition, sm_bool_operand(sm_truth(call->graph, sm_operand_of(&condition))));
    SM_TRY(sm_graph_check(call->graph, call->err));
    sm_object objects[] = {call->arguments[0], call->arguments[1], call->arguments[2]};
    objects[at] = sm_array_object(&condition);
    sm_variable kept;
    if (sm_flag(call, "drop")) {
        if (!condition.labelled)
            return sm_refuse_object(call, sm_argument(call, "cond"), "a DataArray if drop is True");
        kept = *objects[yes].array;
        SM_TRY(sm_drop_where_false(call, &kept, &condition));
        objects[yes] = sm_array_object(&kept);
    }

    sm_aligned all;
    SM_TRY(sm_align(call, objects, 3, true, &all));
    const sm_operand values =
        sm_where(call->graph, all.operands[at].node, all.operands[yes], all.operands[no]);
    return sm_return_aligned(call, &all, values, SM_MASKED, objects[yes], objects[no], result);
}

static sm_status fillna(const sm_call *call, sm_object *result)
{
    sm_aligned pair;
    SM_TRY(sm_align(call, call->arguments, 2, true, &pair));
    const sm_operand x = pair.operands[0];
    const sm_node *present = sm_compare_operands(call->graph, SM_OP_EQUAL, x, x);
    return sm_return_aligned(call, &pair, sm_where(call->graph, present, x, pair.operands[1]),
                             SM_MASKED, call->arguments[0], sm_int_object(0), result);
}

/* Applies a lower limit with SM_OP_MAXIMUM, or an upper one. */
static sm_status limit(const sm_call *call, sm_op op, sm_object edge, sm_object *x)
{
    if (sm_is_none(edge)) return SM_OK;
    /* A limit beyond an integer type holds anyway. */
    if (edge.kind == SM_OBJECT_INT && sm_type_is_integer(x->array->dtype) &&
        !sm_type_holds(x->array->dtype, (long double)edge.integer) &&
        (edge.integer < 0) == (op == SM_OP_MAXIMUM))
        return SM_OK;
    sm_aligned pair;
    SM_TRY(sm_align(call, (sm_object[]){*x, edge}, 2, true, &pair));
    const sm_operand values = sm_arithmetic(call->graph, op, pair.operands[0], pair.operands[1]);
    return sm_return_aligned(call, &pair, values, SM_MASKED, *x, sm_int_object(0), x);
}

static sm_status clip(const sm_call *call, sm_object *result)
{
    sm_object low = sm_argument(call, "min"), high = sm_argument(call, "max");
    const sm_object old_low = sm_argument(call, "a_min"), old_high = sm_argument(call, "a_max");
    if (!sm_is_none(old_low) || !sm_is_none(old_high)) {
        if (!sm_is_none(low) || !sm_is_none(high))
            return sm_call_fail(call, "give a_min and a_max, or min and max, not both");
        low = old_low;
        high = old_high;
    }
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    SM_TRY(sm_return_array(call, &x, result));
    SM_TRY(limit(call, SM_OP_MAXIMUM, low, result));
    return limit(call, SM_OP_MINIMUM, high, result);
}

static sm_status nan_to_num(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_variable x;
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (!sm_type_is_float(x.dtype)) return sm_return_array(call, &x, result);
    const double most = x.dtype == SM_FLOAT64 ? DBL_MAX : x.dtype == SM_FLOAT32 ? FLT_MAX : 65504;
    const struct {
        const char *name;
        double value, otherwise;
    } specials[] = {{"nan", NAN, 0}, {"posinf", INFINITY, most}, {"neginf", -INFINITY, -most}};

    const sm_node *original = x.node;
    for (size_t i = 0; i < SM_COUNT(specials); i++) {
        sm_object given = sm_argument(call, specials[i].name);
        if (sm_is_none(given)) given = sm_float_object(specials[i].otherwise);
        sm_variable fill;
        SM_TRY(sm_to_real_array(call, given, &fill));
        SM_TRY(sm_variable_broadcast(call, &fill, original->ndim, original->shape));
        const sm_node *found = isnan(specials[i].value)
                                   ? sm_node_binary(graph, SM_OP_NOT_EQUAL, original, original)
                                   : sm_node_binary(graph, SM_OP_EQUAL, original,
                                                    sm_node_real(graph, specials[i].value));
        x.node = sm_node_where(graph, found, sm_node_cast(graph, fill.node, SM_FLOAT64), x.node);
    }
    return sm_return_after(call, &x, SM_MASKED, result);
}

/* ---- isin ---- */

enum { MOST_COMPARED = 8 }; /* a longer list is searched */

static int compare_values(const void *a, const void *b)
{
    const long double x = *(const long double *)a, y = *(const long double *)b;
    return (x > y) - (x < y);
}

/* Computes the elements, and sorts those that are not NaN. */
static sm_status sort_elements(const sm_call *call, sm_operand elements, long double **sorted,
                               uint64_t *count)
{
    const sm_node *constant;
    SM_TRY(sm_call_evaluate(call, elements.node, sm_working_type(elements), &constant));
    const uint64_t volume = sm_node_volume(constant);
    SM_TRY(SM_RESERVE(call, *sorted, volume));
    *count = 0;
    for (uint64_t i = 0; i < volume; i++) {
        const long double value =
            sm_value_get(constant->type, (const uint64_t *)constant->values + i);
        if (!isnan(value)) (*sorted)[(*count)++] = value;
    }
    qsort(*sorted, *count, sizeof **sorted, compare_values);
    return SM_OK;
}

/* Bisects a sorted table for all of x at once, in a few nodes for each halving. */
static const sm_node *search(sm_graph *graph, sm_operand x, sm_operand table, uint64_t count)
{
    sm_operand probed = table;
    const sm_node *first = sm_node_real(graph, 0);
    for (; count > 1; count -= count / 2) {
        const uint64_t half = count / 2;
        const sm_node *middle = sm_node_add(graph, first, sm_node_real(graph, (double)half));
        probed.node = sm_node_lookup(graph, table.node, middle);
        first = sm_node_where(graph, sm_compare_operands(graph, SM_OP_LESS_EQUAL, probed, x),
                              middle, first);
    }
    probed.node = sm_node_lookup(graph, table.node, first);
    return sm_compare_operands(graph, SM_OP_EQUAL, probed, x);
}

static sm_status find_among(const sm_call *call, sm_operand x, sm_operand elements,
                            const sm_node **found)
{
    sm_graph *graph = call->graph;
    long double *sorted;
    uint64_t count, *table;
    SM_TRY(sort_elements(call, elements, &sorted, &count));
    if (count <= MOST_COMPARED) {
        for (uint64_t i = 0; i < count; i++) {
            const sm_node *equal = sm_compare_operands(graph, SM_OP_EQUAL, x,
                                                       sm_scalar(graph, sorted[i], elements.dtype));
            *found = i ? sm_node_binary(graph, SM_OP_MAXIMUM, *found, equal) : equal;
        }
        return SM_OK;
    }
    const sm_type type = sm_working_type(elements);
    SM_TRY(SM_RESERVE(call, table, count));
    for (uint64_t i = 0; i < count; i++) sm_value_set(type, &table[i], sorted[i]);
    elements.node = sm_node_constant(graph, type, 1, &count, table);
    *found = search(graph, x, elements, count);
    return SM_OK;
}

static sm_status isin(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_variable x, elements;
    sm_object pair[] = {call->arguments[0], sm_argument(call, "test_elements")};
    SM_TRY(sm_make_comparable(call, pair));
    SM_TRY(sm_to_real_array(call, pair[0], &x));
    const sm_object listed = pair[1];
    const sm_node *found =
        sm_node_broadcast(graph, sm_node_real(graph, 0), x.node->ndim, x.node->shape);
    if (sm_item_count(listed) > 0) {
        SM_TRY(sm_to_real_array(call, listed, &elements));
        SM_TRY(find_among(call, sm_operand_of(&x), sm_operand_of(&elements), &found));
    }
    sm_variable_set(&x, sm_bool_operand(sm_flag(call, "invert") ? sm_not(graph, found) : found));
    return sm_return_after(call, &x, SM_SCALED, result);
}

const sm_function sm_masking_functions[] = {
    {"np.where", "condition, x, y, /", where, 0, SM_DROPS_LABELS},
    {"xr.where", "cond, x, y", where, 0, SM_KEEPS_LABELS},
    {"DataArray.where", "a, /, cond, other=nan, drop=False", where, 1, SM_KEEPS_LABELS},
    {"DataArray.fillna", "a, /, value", fillna, 0, SM_KEEPS_LABELS},
    {"np.clip", "a, a_min=None, a_max=None, *, min=None, max=None", clip, 0, SM_KEEPS_LABELS},
    {"ndarray.clip DataArray.clip", "a, /, min=None, max=None", clip, 0, SM_KEEPS_LABELS},
    {"np.nan_to_num", "x, *, nan=0.0, posinf=None, neginf=None", nan_to_num, 0, SM_DROPS_LABELS},
    {"np.isin", "element, test_elements, *, invert=False", isin, 0, SM_DROPS_LABELS},
    {"DataArray.isin", "a, /, test_elements", isin, 0, SM_KEEPS_LABELS},
    {0},
};
