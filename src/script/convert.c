/* Objects as plain values and as axes. */
#include "script/convert.h"

#include "base/checked.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

sm_status sm_to_number(const sm_call *call, sm_object object, sm_object *number)
{
    *number = object;
    if (sm_is_number(object)) return SM_OK;
    if (object.kind != SM_OBJECT_ARRAY || object.array->node->ndim > 0)
        return sm_refuse_object(call, object, "a number");
    sm_variable x = *object.array;
    sm_variable_drop_labels(&x);
    SM_TRY(sm_to_real_array(call, sm_array_object(&x), &x));
    const sm_node *constant;
    SM_TRY(sm_call_evaluate(call, x.node, sm_working_type(sm_operand_of(&x)), &constant));
    const long double value = sm_value_get(constant->type, constant->values);
    *number = sm_type_is_float(x.dtype) ? sm_float_object((double)value)
                                        : sm_int_object((sm_int128)value);
    if (x.dtype == SM_BOOL) number->kind = SM_OBJECT_BOOL;
    return SM_OK;
}

sm_status sm_to_real(const sm_call *call, sm_object object, double *value)
{
    SM_TRY(sm_to_number(call, object, &object));
    *value = sm_number_value(object);
    return SM_OK;
}

sm_status sm_to_integer(const sm_call *call, sm_object object, int64_t *value)
{
    sm_object number = object;
    if (object.kind == SM_OBJECT_ARRAY && object.array->node->ndim == 0 &&
        sm_type_is_integer(object.array->dtype))
        SM_TRY(sm_to_number(call, object, &number));
    if (number.kind != SM_OBJECT_INT) return sm_refuse_object(call, object, "an integer");
    if (number.integer > SM_MAX_EXTENT || number.integer < -(sm_int128)SM_MAX_EXTENT)
        return sm_refuse_object(call, object, "between -2**58 and 2**58");
    *value = (int64_t)number.integer;
    return SM_OK;
}

sm_status sm_to_length(const sm_call *call, sm_object object, uint64_t *length)
{
    int64_t value;
    SM_TRY(sm_to_integer(call, object, &value));
    if (value < 1) return sm_refuse_object(call, object, "1 or more, as no array can be empty");
    *length = (uint64_t)value;
    return SM_OK;
}

sm_status sm_to_shape(const sm_call *call, sm_object object, sm_box *shape)
{
    if (sm_item_count(object) > SM_MAX_DIMS)
        return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);
    *shape = (sm_box){.ndim = (int)sm_item_count(object)};
    for (int a = 0; a < shape->ndim; a++)
        SM_TRY(sm_to_length(call, sm_item(object, (size_t)a), &shape->count[a]));
    return SM_OK;
}

sm_status sm_to_choice(const sm_call *call, sm_object object, const char *const *words, int *index)
{
    sm_phrase choices = {"one of "};
    for (*index = 0; words[*index]; ++*index) {
        if (object.kind == SM_OBJECT_STRING && strcmp(object.text, words[*index]) == 0)
            return SM_OK;
        sm_phrase_append(&choices, "%s\"%s\"", *index ? ", " : "", words[*index]);
    }
    return sm_refuse_object(call, object, choices.text);
}

sm_status sm_to_name(const sm_call *call, sm_object object, const char **name)
{
    if (!object.role) object.role = "a name";
    if (object.kind != SM_OBJECT_STRING) return sm_refuse_object(call, object, "a string");
    *name = object.text;
    if (**name && **name != '.' && !strchr(*name, '/')) return SM_OK;
    return sm_call_fail(
        call, "\"%s\" cannot be stored as a name, which must have no / and not begin with a dot",
        *name);
}

/* From "float32", "float" or "<f4". */
static sm_type type_from_text(const char *text)
{
    const sm_function *builtin = sm_function_find("", text);
    if (builtin) return sm_function_type(builtin);
    if (sm_type_named(text)) return sm_type_named(text);
    if (*text && strchr("<=|", *text)) text++;
    if (!*text || !strchr("biufc", *text) || text[1 + strspn(text + 1, "0123456789")])
        return SM_TYPE_NONE;
    return sm_type_of(*text, strtoull(text + 1, NULL, 10));
}

sm_status sm_to_dtype(const sm_call *call, sm_object object, sm_type *dtype)
{
    if (sm_is_none(object)) return SM_OK;
    *dtype = object.kind == SM_OBJECT_DTYPE      ? object.dtype
             : object.kind == SM_OBJECT_STRING   ? type_from_text(object.text)
             : object.kind == SM_OBJECT_FUNCTION ? sm_function_type(object.function)
                                                 : SM_TYPE_NONE;
    if (sm_type_is_number(*dtype)) return SM_OK;
    return sm_refuse_object(call, object, "a type of numbers, such as np.float32 or \"int16\"");
}

sm_status sm_to_axis(const sm_call *call, sm_object object, const sm_variable *x, int ndim,
                     int *axis)
{
    int64_t value;
    if (ndim > SM_MAX_DIMS) return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);
    SM_TRY(sm_to_integer(call, object, &value));
    if (value < -ndim || value >= ndim)
        return sm_call_fail(call, "axis %" PRId64 " is out of bounds for the shape %s", value,
                            sm_show_variable(x).text);
    *axis = (int)(value < 0 ? value + ndim : value);
    return SM_OK;
}

sm_status sm_to_axes(const sm_call *call, sm_object object, const sm_variable *x, int ndim,
                     sm_axes *axes, int *list)
{
    *axes = 0;
    for (size_t i = 0; i < sm_item_count(object); i++) {
        int axis;
        SM_TRY(sm_to_axis(call, sm_item(object, i), x, ndim, &axis));
        if (sm_axes_has(*axes, axis)) return sm_call_fail(call, "axis %d is given twice", axis);
        *axes |= sm_axis_bit(axis);
        if (list) list[i] = axis;
    }
    return SM_OK;
}

sm_status sm_to_dim(const sm_call *call, sm_object object, const sm_variable *x, int *axis)
{
    if (object.kind != SM_OBJECT_STRING)
        return sm_call_fail(call, "a dimension of %s must be given by its name, not as %s",
                            sm_show_variable(x).text, sm_show_object(object).text);
    if ((*axis = sm_variable_axis(x, object.text)) >= 0) return SM_OK;
    sm_suggestion suggestion = {.typed = object.text};
    for (int a = 0; a < x->node->ndim; a++) sm_suggest(&suggestion, x->dims[a]);
    return sm_call_fail(call, "there is no dimension \"%s\" in %s%s", object.text,
                        sm_show_variable(x).text, suggestion.hint.text);
}

sm_status sm_chosen_axes(const sm_call *call, const sm_variable *x, sm_axes *axes)
{
    const sm_object numbers = sm_argument(call, "axis"), names = sm_argument(call, "dim");
    if (!sm_is_none(numbers) && !sm_is_none(names))
        return sm_call_fail(call, "give dim or axis, not both");
    if (!sm_is_none(numbers)) return sm_to_axes(call, numbers, x, x->node->ndim, axes, NULL);
    *axes = sm_axes_all(x->node->ndim);
    if (sm_is_none(names) || names.kind == SM_OBJECT_ELLIPSIS) return SM_OK;
    *axes = 0;
    for (size_t i = 0; i < sm_item_count(names); i++) {
        int axis;
        SM_TRY(sm_to_dim(call, sm_item(names, i), x, &axis));
        if (sm_axes_has(*axes, axis))
            return sm_call_fail(call, "the dimension \"%s\" is given twice", x->dims[axis]);
        *axes |= sm_axis_bit(axis);
    }
    return SM_OK;
}

sm_status sm_dims_argument(const sm_call *call, const char *name, sm_object *dict)
{
    const sm_object whole = sm_argument(call, name);
    *dict = sm_argument(call, "**dims");
    if (sm_is_none(whole)) return SM_OK;
    if (dict->count)
        return sm_call_fail(call, "give %s or keywords for dimensions, not both", name);
    *dict = whole;
    return whole.kind == SM_OBJECT_DICT ? SM_OK : sm_refuse_object(call, whole, "a dict");
}

sm_status sm_skipna_argument(const sm_call *call, bool by_default, bool *skipna)
{
    const sm_object given = sm_argument(call, "skipna");
    if (!sm_is_none(given) && given.kind != SM_OBJECT_BOOL)
        return sm_refuse_object(call, given, "True, False or None");
    *skipna = sm_is_none(given) ? by_default : given.integer;
    return SM_OK;
}
