/* Functions that join arrays, or pad one. */
#include "labels/calendar.h"
#include "script/reductions.h"

#include <math.h>

static sm_status read_parts(const sm_call *call, sm_variable **parts, size_t *count)
{
    const sm_object list = call->arguments[0];
    if (!sm_is_sequence(list) || list.count == 0)
        return sm_refuse_object(call, list, "a list of one or more arrays");
    *count = list.count;
    SM_TRY(SM_RESERVE(call, *parts, list.count));
    for (size_t i = 0; i < list.count; i++) SM_TRY(sm_to_array(call, list.items[i], &(*parts)[i]));
    return SM_OK;
}

static sm_status return_concatenated(const sm_call *call, sm_variable *parts, size_t count,
                                     int axis, sm_object *result)
{
    sm_variable joined;
    SM_TRY(sm_unify_types(call, parts, count));
    SM_TRY(sm_variables_concatenate(call->graph, parts, count, axis, &joined, call->err));
    return sm_return_array(call, &joined, result);
}

static sm_status concatenate(const sm_call *call, sm_object *result)
{
    sm_variable *parts;
    size_t count;
    int axis = 0;
    SM_TRY(read_parts(call, &parts, &count));
    const sm_object given = sm_argument(call, "axis");
    if (!sm_is_none(given)) SM_TRY(sm_to_axis(call, given, parts, parts->node->ndim, &axis));
    for (size_t i = 0; sm_is_none(given) && i < count; i++)
        SM_TRY(sm_variable_ravel(call, &parts[i]));
    return return_concatenated(call, parts, count, axis, result);
}

/* hstack and vstack, whose variant is the least number of axes that they give each part. */
static sm_status stack_flat(const sm_call *call, sm_object *result)
{
    sm_variable *parts;
    size_t count;
    SM_TRY(read_parts(call, &parts, &count));
    const int least = call->function->variant;
    for (sm_variable *part = parts; part < parts + count; part++) {
        const uint64_t shape[] = {1, sm_node_volume(part->node)};
        if (part->node->ndim < least) SM_TRY(sm_variable_reshape(call, part, least, shape));
    }
    return return_concatenated(call, parts, count, least == 1 && parts->node->ndim > 1, result);
}

static sm_status stack(const sm_call *call, sm_object *result)
{
    sm_variable *parts, stacked;
    size_t count;
    int axis;
    SM_TRY(read_parts(call, &parts, &count));
    SM_TRY(sm_to_axis(call, sm_argument(call, "axis"), parts, parts->node->ndim + 1, &axis));
    SM_TRY(sm_stack(call, parts, count, axis, &stacked));
    return sm_return_array(call, &stacked, result);
}

static sm_status concat(const sm_call *call, sm_object *result)
{
    sm_variable *parts, joined;
    size_t count;
    SM_TRY(read_parts(call, &parts, &count));
    for (size_t i = 0; i < count; i++)
        if (!parts[i].labelled)
            return sm_refuse_object(call, sm_item(sm_argument(call, "objs"), i), "DataArrays");
    const sm_object dim = sm_argument(call, "dim");
    const sm_variable *labels =
        sm_is_labelled(dim) && dim.array->node->ndim == 1 ? dim.array : NULL;
    if (!labels && dim.kind != SM_OBJECT_STRING)
        return sm_refuse_object(call, dim, "a name, or a 1-D DataArray of labels");
    const char *name = labels ? labels->dims[0] : NULL;
    if (!labels) SM_TRY(sm_to_name(call, dim, &name));
    SM_TRY(sm_unify_types(call, parts, count));
    SM_TRY(sm_variables_concat(call->graph, parts, count, name, labels, &joined, call->err));
    return sm_return_array(call, &joined, result);
}

/* ---- Padding ---- */

/* Those of sm_pad_mode, and then those that pad with a statistic. */
static const char *const pad_modes[] = {"constant", "edge",    "reflect", "symmetric", "wrap",
                                        "mean",     "minimum", "maximum", NULL};
enum { PAD_MEAN = SM_PAD_WRAP + 1, PAD_MINIMUM, PAD_MAXIMUM };

/* What is given for one side of one axis: as one value, a pair, a pair for each axis, or a dict of
 * them by dimension or axis, in which the others get 0. */
static sm_status side_of(const sm_call *call, sm_object given, const sm_variable *x, int axis,
                         size_t side, sm_object *value)
{
    const char *role = given.role;
    if (given.kind == SM_OBJECT_DICT) {
        const sm_object dict = given;
        given = sm_int_object(0);
        for (size_t i = 0; i < dict.count; i += 2) {
            int named;
            SM_TRY(x->labelled ? sm_to_dim(call, dict.items[i], x, &named)
                               : sm_to_axis(call, dict.items[i], x, x->node->ndim, &named));
            if (named == axis) given = dict.items[i + 1];
        }
    } else if (sm_is_sequence(given) && given.count > 0 && sm_is_sequence(given.items[0])) {
        if (given.count != 1 && given.count != (size_t)x->node->ndim)
            return sm_call_fail(call, "%s must have one pair, or one for each axis of the shape %s",
                                role, sm_show_variable(x).text);
        given = given.items[given.count == 1 ? 0 : axis];
    }
    given.role = role;
    const size_t count = sm_item_count(given);
    if (count != 1 && count != 2) return sm_refuse_object(call, given, "one value or a pair");
    *value = sm_item(given, count == 1 ? 0 : side);
    return SM_OK;
}

/* A value of x's dtype, held as x is afterwards. */
static sm_status hold_alike(const sm_call *call, sm_variable *x, sm_variable fills[2],
                            sm_padding *padding)
{
    sm_variable all[] = {*x, fills[0], fills[1]};
    for (size_t i = 1; i < 3; i++) {
        SM_TRY(sm_variable_astype(call, &all[i], x->dtype));
        all[0].bound = fmax(all[0].bound, all[i].bound);
    }
    SM_TRY(sm_unify_types(call, all, 3));
    *x = all[0];
    padding->fill[0] = all[1].node;
    padding->fill[1] = all[2].node;
    return SM_OK;
}

static sm_status fill_with_constants(const sm_call *call, sm_variable *x, int axis,
                                     sm_padding *padding)
{
    sm_object given = sm_argument(call, "constant_values");
    if (sm_is_none(given)) given = x->labelled ? sm_float_object(NAN) : sm_int_object(0);
    sm_variable fills[2];
    for (size_t side = 0; side < 2; side++) {
        sm_object value;
        SM_TRY(side_of(call, given, x, axis, side, &value));
        SM_TRY(sm_to_real_array(call, value, &fills[side]));
        if (fills[side].node->ndim > 0) return sm_refuse_object(call, value, "numbers");
    }
    return hold_alike(call, x, fills, padding);
}

static sm_status fill_with_statistic(const sm_call *call, sm_variable *x, int axis, int mode,
                                     sm_padding *padding)
{
    SM_TRY(sm_to_real_array(call, sm_array_object(x), x));
    const sm_statistic statistic = {.kind = mode == PAD_MEAN      ? SM_STATISTIC_MEAN
                                            : mode == PAD_MINIMUM ? SM_STATISTIC_MIN
                                                                  : SM_STATISTIC_MAX};
    sm_operand values =
        sm_reduce_operand(call->graph, sm_operand_of(x), sm_axis_bit(axis), statistic);
    if (mode == PAD_MEAN && sm_type_is_integer(x->dtype))
        values.node = sm_node_unary(call->graph, SM_OP_RINT, values.node);
    SM_TRY(sm_graph_check(call->graph, call->err));
    sm_variable fill = sm_variable_of(values.node, values.dtype);
    return hold_alike(call, x, (sm_variable[]){fill, fill}, padding);
}

/* A padded coordinate has gaps. Only NumPy's dates have a value for those, and xarray reads one in
 * another calendar as the epoch. */
static sm_status check_padded_times(const sm_call *call, const sm_variable *x, int axis)
{
    for (size_t i = 0; i < x->coordinate_count; i++) {
        const sm_coordinate *c = &x->coordinates[i];
        const char *calendar = sm_attrs_text(&c->attrs, "calendar");
        if (sm_axes_has(c->axes, axis) && sm_units_are_time(sm_attrs_text(&c->attrs, "units")) &&
            !sm_calendars_meet(calendar, NULL))
            return sm_call_fail(call,
                                "padding would leave gaps in \"%s\", and the calendar %s has no "
                                "missing date; use drop_vars first, or the mode \"edge\"",
                                c->name, calendar);
    }
    return SM_OK;
}

static sm_status pad(const sm_call *call, sm_object *result)
{
    sm_variable x;
    int mode;
    sm_object widths = sm_argument(call, "pad_width");
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(sm_to_choice(call, sm_argument(call, "mode"), pad_modes, &mode));
    if (x.labelled) SM_TRY(sm_dims_argument(call, "pad_width", &widths));
    widths.role = "a width";
    const bool has_constants = !sm_is_none(sm_argument(call, "constant_values"));
    if (has_constants && mode != SM_PAD_CONSTANT)
        return sm_call_fail(call, "constant_values goes only with the mode \"constant\"");
    if (x.labelled && mode == SM_PAD_CONSTANT && !has_constants && x.dtype < SM_FLOAT16)
        SM_TRY(sm_variable_astype(call, &x, SM_FLOAT64));

    for (int a = 0; a < x.node->ndim; a++) {
        sm_padding padding = {.mode = mode < PAD_MEAN ? (sm_pad_mode)mode : SM_PAD_CONSTANT};
        for (size_t side = 0; side < 2; side++) {
            sm_object given;
            int64_t width;
            SM_TRY(side_of(call, widths, &x, a, side, &given));
            SM_TRY(sm_to_integer(call, given, &width));
            if (width < 0) return sm_refuse_object(call, given, "0 or more");
            padding.width[side] = (uint64_t)width;
        }
        if (padding.width[0] + padding.width[1] == 0) continue;
        if (padding.mode == SM_PAD_CONSTANT) SM_TRY(check_padded_times(call, &x, a));
        if (mode == SM_PAD_CONSTANT) SM_TRY(fill_with_constants(call, &x, a, &padding));
        if (mode >= PAD_MEAN) SM_TRY(fill_with_statistic(call, &x, a, mode, &padding));
        SM_TRY(sm_variable_pad(call->graph, &x, a, &padding, call->err));
    }
    return sm_return_array(call, &x, result);
}

const sm_function sm_joining_functions[] = {
    {"np.concatenate np.concat", "arrays, /, axis=0", concatenate, 0, SM_DROPS_LABELS},
    {"np.stack", "arrays, axis=0", stack, 0, SM_DROPS_LABELS},
    {"np.hstack", "tup", stack_flat, 1, SM_DROPS_LABELS},
    {"np.vstack", "tup", stack_flat, 2, SM_DROPS_LABELS},
    {"xr.concat", "objs, dim", concat, 0, SM_KEEPS_LABELS},
    {"np.pad", "array, pad_width, mode='constant', *, constant_values=None", pad, 0,
     SM_DROPS_LABELS},
    {"DataArray.pad", "a, /, pad_width=None, mode='constant', *, constant_values=None, **dims", pad,
     0, SM_KEEPS_LABELS},
    {0},
};
