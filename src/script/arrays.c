/* Objects as arrays, and what many functions do with those. */
#include "labels/calendar.h"
#include "script/convert.h"
#include "script/packing.h"

#include <math.h>
#include <string.h>

/* ---- Numbers and lists ---- */

/* The type that NumPy gives a Python value, or SM_TYPE_NONE. */
static sm_type natural_type(sm_object value)
{
    switch (value.kind) {
    case SM_OBJECT_BOOL: return SM_BOOL;
    case SM_OBJECT_FLOAT: return SM_FLOAT64;
    case SM_OBJECT_STRING: return SM_TEXT;
    case SM_OBJECT_INT:
        if (value.integer < INT64_MIN || value.integer > UINT64_MAX) return SM_TYPE_NONE;
        return value.integer > INT64_MAX ? SM_UINT64 : SM_INT64;
    default: return SM_TYPE_NONE;
    }
}

/* The type of a list of numbers or of strings, or SM_TYPE_NONE for any other. */
static sm_type flat_type(sm_object list)
{
    sm_type dtype = SM_TYPE_NONE;
    for (size_t i = 0; i < list.count; i++) {
        const sm_type type = natural_type(list.items[i]);
        if (!type || (dtype && (type == SM_TEXT) != (dtype == SM_TEXT))) return SM_TYPE_NONE;
        dtype = sm_type_promote(dtype, type);
    }
    return dtype;
}

static sm_status flat_list_to_array(const sm_call *call, sm_object list, sm_type dtype,
                                    sm_variable *x)
{
    sm_operand values = {NULL, dtype, 0};
    for (size_t i = 0; dtype != SM_TEXT && i < list.count; i++)
        values.bound = fmax(values.bound, fabs(sm_number_value(list.items[i])));
    const sm_type type = dtype == SM_TEXT ? SM_TEXT : sm_working_type(values);
    union {
        const char *text;
        uint64_t number;
    } * stored;
    SM_TRY(SM_RESERVE(call, stored, list.count));
    for (size_t i = 0; i < list.count; i++) {
        if (type == SM_TEXT)
            stored[i].text = list.items[i].text;
        else
            sm_value_set(type, &stored[i].number, sm_number_exact(list.items[i]));
    }
    values.node = sm_node_constant(call->graph, type, 1, &(uint64_t){list.count}, stored);
    *x = sm_variable_of_operand(values);
    return sm_graph_check(call->graph, call->err);
}

static sm_status to_array(const sm_call *call, sm_object object, int depth, sm_variable *x)
{
    if (object.kind == SM_OBJECT_ARRAY) {
        *x = *object.array;
        return SM_OK;
    }
    if (sm_is_number(object)) {
        const sm_type dtype = natural_type(object);
        if (!dtype)
            return sm_call_fail(call, "%s does not fit 64 bits", sm_show_object(object).text);
        *x = sm_variable_of_operand(sm_scalar(call->graph, sm_number_exact(object), dtype));
        return sm_graph_check(call->graph, call->err);
    }
    if (!sm_is_sequence(object))
        return sm_refuse_object(call, object, "an array, a number or a list of them");
    if (object.count == 0) return sm_call_fail(call, "the list is empty, and no array can be");
    if (depth == SM_MAX_DIMS) return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);
    const sm_type dtype = flat_type(object);
    if (dtype) return flat_list_to_array(call, object, dtype, x);

    sm_variable *parts;
    SM_TRY(SM_RESERVE(call, parts, object.count));
    for (size_t i = 0; i < object.count; i++)
        SM_TRY(to_array(call, sm_item(object, i), depth + 1, &parts[i]));
    return sm_stack(call, parts, object.count, 0, x);
}

sm_status sm_to_array(const sm_call *call, sm_object object, sm_variable *x)
{
    const sm_labelling labelling = call->function ? call->function->labelling : SM_KEEPS_LABELS;
    if (labelling == SM_REFUSES_LABELS && sm_is_labelled(object))
        return sm_call_fail(call,
                            "this function of NumPy does not work on a DataArray, such as %s; use "
                            "one of its methods, or give its .values",
                            sm_show_variable(object.array).text);
    SM_TRY(to_array(call, object, 0, x));
    if (labelling == SM_DROPS_LABELS) sm_variable_drop_labels(x);
    return SM_OK;
}

bool sm_holds_times(const sm_variable *x)
{
    const char *units = sm_attrs_text(&x->attrs, "units");
    const char *mark = sm_attrs_text(&x->attrs, "dtype"); /* xarray's, for durations */
    return units && (sm_units_are_time(units) || (mark && strncmp(mark, "timedelta64", 11) == 0));
}

sm_status sm_times_to_reals(sm_graph *graph, sm_variable *x, sm_error *err)
{
    if (!sm_holds_times(x) || x->node->type != SM_INT64) return SM_OK;
    return sm_node_pack(graph, &x->node, SM_FLOAT64, &(sm_unpacking){0}, SM_PACK_TIMES, "", err);
}

static sm_status refuse_times(const sm_call *call, const sm_variable *x)
{
    return sm_call_fail(call, "%s holds times (%s), which slabmill cannot compute with",
                        sm_show_variable(x).text, sm_attrs_text(&x->attrs, "units"));
}

sm_status sm_to_real_array(const sm_call *call, sm_object object, sm_variable *x)
{
    SM_TRY(sm_to_array(call, object, x));
    if (!sm_type_is_real(x->dtype))
        return sm_call_fail(call, "%s can be selected, moved and stored, but not computed with",
                            sm_show_object(sm_array_object(x)).text);
    return sm_holds_times(x) ? refuse_times(call, x) : SM_OK;
}

sm_status sm_return_operand(const sm_call *call, sm_operand values, sm_object *result)
{
    const sm_variable x = sm_variable_of_operand(values);
    return sm_return_array(call, &x, result);
}

sm_status sm_return_after(const sm_call *call, sm_variable *x, sm_operation operation,
                          sm_object *result)
{
    SM_TRY(sm_variable_after(call->graph, x, operation, NULL, call->err));
    return sm_return_array(call, x, result);
}

sm_status sm_call_evaluate(const sm_call *call, const sm_node *node, sm_type type,
                           const sm_node **constant)
{
    return sm_graph_evaluate(call->graph, sm_node_cast(call->graph, node, type), constant,
                             call->err);
}

/* ---- Types and shapes ---- */

sm_status sm_variable_astype(const sm_call *call, sm_variable *x, sm_type dtype)
{
    if (!sm_type_is_number(x->dtype) || (!sm_type_is_real(x->dtype) && sm_type_is_real(dtype)))
        return sm_call_fail(call, "%s cannot become %s", sm_show_object(sm_array_object(x)).text,
                            sm_type_name(dtype));
    if (sm_holds_times(x)) return refuse_times(call, x);
    long double value;
    if (sm_type_is_integer(dtype) && sm_is_constant(sm_operand_of(x), &value) &&
        !sm_type_holds(dtype, truncl(value)))
        return sm_call_fail(call, "%.20Lg does not fit %s", value, sm_type_name(dtype));
    const bool changes = dtype != x->dtype;
    sm_variable_set(x, sm_astype(call->graph, sm_operand_of(x), dtype));
    SM_TRY(sm_graph_check(call->graph, call->err));
    if (!changes) return SM_OK;
    return sm_variable_after(call->graph, x, dtype == SM_BOOL ? SM_SCALED : SM_CAST, NULL,
                             call->err);
}

sm_status sm_variable_reshape(const sm_call *call, sm_variable *x, int ndim, const uint64_t *shape)
{
    x->node = sm_node_reshape(call->graph, x->node, ndim, shape);
    SM_TRY(sm_graph_check(call->graph, call->err));
    return sm_variable_after(call->graph, x, SM_MOVED, NULL, call->err);
}

sm_status sm_variable_ravel(const sm_call *call, sm_variable *x)
{
    return sm_variable_reshape(call, x, 1, &(uint64_t){sm_node_volume(x->node)});
}

sm_status sm_variable_broadcast(const sm_call *call, sm_variable *x, int ndim,
                                const uint64_t *shape)
{
    const sm_node *node = x->node;
    bool fits = node->ndim <= ndim;
    for (int a = 0; fits && a < node->ndim; a++)
        fits = node->shape[a] == 1 || node->shape[a] == shape[a + ndim - node->ndim];
    if (!fits)
        return sm_call_fail(call, "the shape %s cannot be broadcast to %s",
                            sm_show_variable(x).text, sm_show_shape(ndim, shape).text);
    x->node = sm_node_broadcast(call->graph, node, ndim, shape);
    return sm_graph_check(call->graph, call->err);
}

sm_status sm_unify_types(const sm_call *call, sm_variable *parts, size_t count)
{
    sm_type dtype = SM_TYPE_NONE;
    bool alike = true;
    for (const sm_variable *part = parts; part < parts + count; part++) {
        if (part->dtype != parts->dtype &&
            !(sm_type_is_number(part->dtype) && sm_type_is_number(parts->dtype)))
            return sm_call_fail(call, "%s and %s cannot be joined", sm_type_name(parts->dtype),
                                sm_type_name(part->dtype));
        if ((sm_holds_times(part) || sm_holds_times(parts)) &&
            !sm_same_text(sm_attrs_text(&part->attrs, "units"),
                          sm_attrs_text(&parts->attrs, "units")))
            return sm_call_fail(call, "times can be joined only with times in the same units");
        if (sm_holds_times(part) && !sm_calendars_meet(sm_attrs_text(&part->attrs, "calendar"),
                                                       sm_attrs_text(&parts->attrs, "calendar")))
            return sm_call_fail(call, "times can be joined only with times in the same calendar");
        dtype = sm_result_type(dtype, part->dtype);
        alike &= part->dtype == parts->dtype && part->node->type == parts->node->type;
    }
    for (sm_variable *part = parts; !alike && part < parts + count; part++) {
        if (sm_type_is_float(dtype)) SM_TRY(sm_times_to_reals(call->graph, part, call->err));
        part->node =
            sm_node_cast(call->graph, part->node, sm_type_is_float(dtype) ? SM_FLOAT64 : dtype);
        part->dtype = dtype;
    }
    return sm_graph_check(call->graph, call->err);
}

sm_status sm_stack(const sm_call *call, sm_variable *parts, size_t count, int axis,
                   sm_variable *result)
{
    const sm_node *first = parts->node;
    if (first->ndim == SM_MAX_DIMS)
        return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);
    for (const sm_variable *part = parts; part < parts + count; part++)
        if (!sm_node_has_shape(part->node, first->ndim, first->shape))
            return sm_call_fail(call, "the shapes %s and %s differ, and cannot be stacked",
                                sm_show_variable(parts).text, sm_show_variable(part).text);
    int order[SM_MAX_DIMS];
    for (int a = 0; a <= first->ndim; a++) order[a] = a == axis ? -1 : a - (a > axis);
    for (sm_variable *part = parts; part < parts + count; part++) {
        sm_variable_drop_labels(part);
        SM_TRY(sm_variable_transpose(call->graph, part, first->ndim + 1, order, call->err));
    }
    SM_TRY(sm_unify_types(call, parts, count));
    return sm_variables_concatenate(call->graph, parts, count, axis, result, call->err);
}

/* ---- The operands of elementwise functions ---- */

/* The type of the arrays together, unless a number is of a higher kind. */
static sm_type common_type(const sm_object *objects, const sm_variable *arrays, size_t count)
{
    sm_type dtype = SM_BOOL;
    for (size_t i = 0; i < count; i++)
        if (!sm_is_number(objects[i])) dtype = sm_result_type(dtype, arrays[i].dtype);
    for (size_t i = 0; i < count; i++) {
        if (objects[i].kind == SM_OBJECT_FLOAT) dtype = sm_float_type(dtype);
        if (objects[i].kind == SM_OBJECT_INT && dtype == SM_BOOL) dtype = SM_INT64;
    }
    return dtype;
}

sm_status sm_align(const sm_call *call, const sm_object *objects, size_t count, bool keeps_type,
                   sm_aligned *aligned)
{
    sm_variable arrays[SM_COUNT(aligned->operands)];
    for (size_t i = 0; i < count; i++)
        if (!sm_is_number(objects[i])) SM_TRY(sm_to_real_array(call, objects[i], &arrays[i]));
    const sm_type dtype = common_type(objects, arrays, count);
    for (size_t i = 0; i < count; i++) {
        if (!sm_is_number(objects[i])) continue;
        const long double value = sm_number_exact(objects[i]);
        if (sm_type_is_float(dtype) || sm_type_holds(dtype, value))
            arrays[i] = sm_variable_of_operand(sm_scalar(call->graph, value, dtype));
        else if (keeps_type)
            return sm_call_fail(call, "%.0Lf does not fit %s; widen the array with astype", value,
                                sm_type_name(dtype));
        else
            SM_TRY(to_array(call, objects[i], 0, &arrays[i]));
    }
    SM_TRY(sm_graph_check(call->graph, call->err));
    SM_TRY(sm_variables_align(call->graph, arrays, count, &aligned->result, call->err));
    for (size_t i = 0; i < count; i++) aligned->operands[i] = sm_operand_of(&arrays[i]);
    return SM_OK;
}

sm_status sm_return_aligned(const sm_call *call, const sm_aligned *aligned, sm_operand values,
                            sm_operation operation, sm_object x, sm_object y, sm_object *result)
{
    SM_TRY(sm_graph_check(call->graph, call->err));
    const sm_variable *first = x.kind == SM_OBJECT_ARRAY ? x.array : NULL;
    const sm_variable *second = y.kind == SM_OBJECT_ARRAY ? y.array : NULL;
    sm_variable made = aligned->result;
    sm_variable_set(&made, values);
    made.attrs = first ? first->attrs : second ? second->attrs : (sm_attrs){0};
    if (!first || !second) {
        const bool shifts = operation == SM_ADDED || (operation == SM_SUBTRACTED && first);
        if (operation == SM_ADDED || operation == SM_SUBTRACTED)
            operation = shifts ? SM_SHIFTED : SM_SCALED;
        second = NULL;
    }
    SM_TRY(sm_variable_after(call->graph, &made, operation, second, call->err));
    return sm_return_array(call, &made, result);
}
