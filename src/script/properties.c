/* Constants, Python's containers, and what an array tells of itself. */
#include "script/convert.h"

#include <math.h>

enum { PI, EULER, NOT_A_NUMBER, INFINITE, NEW_AXIS };

static sm_status constant(const sm_call *call, sm_object *result)
{
    static const double values[] = {M_PI, M_E, NAN, INFINITY};
    const int which = call->function->variant;
    *result = which == NEW_AXIS ? (sm_object){SM_OBJECT_NONE, .integer = 0}
                                : sm_float_object(values[which]);
    return SM_OK;
}

static sm_status slice(const sm_call *call, sm_object *result)
{
    const sm_object given = call->arguments[0];
    if (given.count < 1 || given.count > 3)
        return sm_call_fail(call, "a slice has a stop, or a start, a stop and perhaps a step");
    sm_object items[3] = {0};
    for (size_t i = 0; i < given.count; i++) items[i + (given.count == 1)] = given.items[i];
    return sm_return_items(call, SM_OBJECT_SLICE, items, 3, result);
}

static sm_status dict(const sm_call *call, sm_object *result)
{
    *result = call->arguments[0];
    return SM_OK;
}

static sm_status len(const sm_call *call, sm_object *result)
{
    const sm_object x = call->arguments[0];
    if (sm_is_sequence(x) || x.kind == SM_OBJECT_DICT)
        *result = sm_int_object(x.kind == SM_OBJECT_DICT ? x.count / 2 : x.count);
    else if (x.kind == SM_OBJECT_ARRAY && x.array->node->ndim > 0)
        *result = sm_int_object(x.array->node->shape[0]);
    else
        return sm_call_fail(call, "%s has no len", sm_show_object(x).text);
    return SM_OK;
}

enum { LENGTHS = 1, NAMES = 2 };

/* shape, dims, and sizes, which has both. */
static sm_status list_axes(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    const int wanted = call->function->variant;
    sm_object items[2 * SM_MAX_DIMS];
    size_t count = 0;
    for (int a = 0; a < x.node->ndim; a++) {
        if (wanted & NAMES) items[count++] = sm_string_object(x.dims[a]);
        if (wanted & LENGTHS) items[count++] = sm_int_object(x.node->shape[a]);
    }
    return sm_return_items(call, wanted == (NAMES | LENGTHS) ? SM_OBJECT_DICT : SM_OBJECT_TUPLE,
                           items, count, result);
}

static sm_status ndim(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    *result = sm_int_object(x.node->ndim);
    return SM_OK;
}

static sm_status size(const sm_call *call, sm_object *result)
{
    sm_variable x;
    sm_axes axes;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(sm_chosen_axes(call, &x, &axes));
    *result = sm_int_object(sm_extent_on(x.node->ndim, x.node->shape, axes));
    return SM_OK;
}

static sm_status dtype(const sm_call *call, sm_object *result)
{
    *result = (sm_object){SM_OBJECT_DTYPE, .dtype = call->arguments[0].array->dtype};
    return SM_OK;
}

static sm_status values(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    return sm_return_array(call, &x, result);
}

const sm_function sm_property_functions[] = {
    {"np.pi", NULL, constant, PI, SM_KEEPS_LABELS},
    {"np.e", NULL, constant, EULER, SM_KEEPS_LABELS},
    {"np.nan", NULL, constant, NOT_A_NUMBER, SM_KEEPS_LABELS},
    {"np.inf", NULL, constant, INFINITE, SM_KEEPS_LABELS},
    {"np.newaxis", NULL, constant, NEW_AXIS, SM_KEEPS_LABELS},
    {"slice", "*bounds", slice, 0, SM_KEEPS_LABELS},
    {"dict", "**items", dict, 0, SM_KEEPS_LABELS},
    {"len", "x, /", len, 0, SM_KEEPS_LABELS},
    {"np.shape", "a", list_axes, LENGTHS, SM_KEEPS_LABELS},
    {"np.ndim", "a", ndim, 0, SM_KEEPS_LABELS},
    {"np.size", "a, axis=None", size, 0, SM_KEEPS_LABELS},
    {"ndarray.shape DataArray.shape", NULL, list_axes, LENGTHS, SM_KEEPS_LABELS},
    {"ndarray.ndim DataArray.ndim", NULL, ndim, 0, SM_KEEPS_LABELS},
    {"ndarray.size DataArray.size", NULL, size, 0, SM_KEEPS_LABELS},
    {"ndarray.dtype DataArray.dtype", NULL, dtype, 0, SM_KEEPS_LABELS},
    {"DataArray.dims", NULL, list_axes, NAMES, SM_KEEPS_LABELS},
    {"DataArray.sizes", NULL, list_axes, NAMES | LENGTHS, SM_KEEPS_LABELS},
    {"DataArray.values DataArray.data", NULL, values, 0, SM_DROPS_LABELS},
    {0},
};
