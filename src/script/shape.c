/* Functions that rearrange one array. */
#include "base/checked.h"
#include "script/convert.h"

#include <string.h>

static sm_status return_transposed(const sm_call *call, sm_variable *x, int ndim, const int *order,
                                   sm_object *result)
{
    SM_TRY(sm_variable_transpose(call->graph, x, ndim, order, call->err));
    return sm_return_array(call, x, result);
}

static sm_status reverse_axes(const sm_call *call, sm_variable *x)
{
    int order[SM_MAX_DIMS];
    for (int a = 0; a < x->node->ndim; a++) order[a] = x->node->ndim - 1 - a;
    return sm_variable_transpose(call->graph, x, x->node->ndim, order, call->err);
}

/* An argument that a function takes as one, and a method also as several. */
static sm_object one_or_several(const sm_call *call, const char *one, const char *several)
{
    const sm_object spread = sm_argument(call, several);
    if (sm_is_none(spread)) return sm_argument(call, one);
    return spread.count == 1 ? sm_item(spread, 0) : spread;
}

static sm_status transpose(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    const int ndim = x.node->ndim;
    const sm_object given = one_or_several(call, "axes", "*axes");
    if (sm_is_none(given) || sm_item_count(given) == 0) {
        SM_TRY(reverse_axes(call, &x));
        return sm_return_array(call, &x, result);
    }
    sm_axes axes;
    int order[SM_MAX_DIMS];
    SM_TRY(sm_to_axes(call, given, &x, ndim, &axes, order));
    if (axes != sm_axes_all(ndim))
        return sm_call_fail(call, "give all axes of the shape %s", sm_show_variable(&x).text);
    return return_transposed(call, &x, ndim, order, result);
}

static sm_status transpose_dims(const sm_call *call, sm_object *result)
{
    sm_variable x = *call->arguments[0].array;
    const sm_object dims = sm_argument(call, "*dims");
    if (dims.count == 0) return transpose(call, result);
    const int ndim = x.node->ndim;
    int order[SM_MAX_DIMS], count = 0, ellipsis = -1;
    sm_axes named = 0;
    for (size_t i = 0; i < dims.count; i++) {
        if (dims.items[i].kind == SM_OBJECT_ELLIPSIS && ellipsis < 0) {
            ellipsis = count;
            continue;
        }
        int axis;
        SM_TRY(sm_to_dim(call, dims.items[i], &x, &axis));
        if (sm_axes_has(named, axis))
            return sm_call_fail(call, "the dimension \"%s\" is given twice", x.dims[axis]);
        named |= sm_axis_bit(axis);
        order[count++] = axis;
    }
    if (count == ndim) return return_transposed(call, &x, ndim, order, result);
    if (ellipsis < 0)
        return sm_call_fail(call, "give all dimensions of %s, or ... for the others",
                            sm_show_variable(&x).text);
    memmove(order + ellipsis + ndim - count, order + ellipsis,
            (size_t)(count - ellipsis) * sizeof *order);
    for (int a = 0; a < ndim; a++)
        if (!sm_axes_has(named, a)) order[ellipsis++] = a;
    return return_transposed(call, &x, ndim, order, result);
}

static sm_status swapaxes(const sm_call *call, sm_object *result)
{
    sm_variable x;
    int first, second, order[SM_MAX_DIMS];
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(sm_to_axis(call, sm_argument(call, "axis1"), &x, x.node->ndim, &first));
    SM_TRY(sm_to_axis(call, sm_argument(call, "axis2"), &x, x.node->ndim, &second));
    for (int a = 0; a < x.node->ndim; a++) order[a] = a == first ? second : a == second ? first : a;
    return return_transposed(call, &x, x.node->ndim, order, result);
}

static sm_status moveaxis(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    const int ndim = x.node->ndim;
    const sm_object source = sm_argument(call, "source"),
                    destination = sm_argument(call, "destination");
    int from[SM_MAX_DIMS] = {0}, to[SM_MAX_DIMS] = {0}, order[SM_MAX_DIMS];
    sm_axes moved, filled;
    SM_TRY(sm_to_axes(call, source, &x, ndim, &moved, from));
    SM_TRY(sm_to_axes(call, destination, &x, ndim, &filled, to));
    if (sm_item_count(source) != sm_item_count(destination))
        return sm_call_fail(call, "source and destination must have as many axes");
    for (size_t i = 0; i < sm_item_count(source); i++) order[to[i]] = from[i];
    for (int a = 0, next = 0; a < ndim; a++) {
        if (sm_axes_has(filled, a)) continue;
        while (sm_axes_has(moved, next)) next++;
        order[a] = next++;
    }
    return return_transposed(call, &x, ndim, order, result);
}

static sm_status squeeze(const sm_call *call, sm_object *result)
{
    sm_variable x;
    sm_axes axes;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(sm_chosen_axes(call, &x, &axes));
    const bool any = sm_is_none(sm_argument(call, "axis")) && sm_is_none(sm_argument(call, "dim"));
    sm_pick picks[SM_MAX_DIMS];
    for (int a = 0; a < x.node->ndim; a++) {
        picks[a] = sm_pick_range(0, x.node->shape[a]);
        if (x.node->shape[a] == 1 || !sm_axes_has(axes, a)) continue;
        if (!any)
            return sm_call_fail(call, "axis %d of %s is longer than 1, and cannot be squeezed", a,
                                sm_show_variable(&x).text);
        axes &= ~sm_axis_bit(a);
    }
    SM_TRY(sm_variable_select(call->graph, &x, picks, axes, sm_flag(call, "drop"), call->err));
    return sm_return_array(call, &x, result);
}

static sm_status expand_axes(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    const sm_object given = sm_argument(call, "axis");
    const int ndim = x.node->ndim + (int)sm_min(sm_item_count(given), SM_MAX_DIMS + 1);
    sm_axes added;
    SM_TRY(sm_to_axes(call, given, &x, ndim, &added, NULL));
    int order[SM_MAX_DIMS];
    for (int a = 0, next = 0; a < ndim; a++) order[a] = sm_axes_has(added, a) ? -1 : next++;
    return return_transposed(call, &x, ndim, order, result);
}

/* `extent` is a length, or the labels of the new dimension. */
static sm_status expand_dim(const sm_call *call, sm_variable *x, int axis, sm_object name,
                            sm_object extent)
{
    name.role = "a new dimension";
    extent.role = "a new dimension's length or labels";
    SM_TRY(sm_to_name(call, name, &name.text));
    if (sm_is_number(extent)) {
        uint64_t length;
        SM_TRY(sm_to_length(call, extent, &length));
        return sm_variable_expand(call->graph, x, axis, name.text, length, NULL, call->err);
    }
    sm_variable labels;
    SM_TRY(sm_to_array(call, extent, &labels));
    if (labels.node->ndim != 1 || (labels.labelled && !sm_same_text(labels.dims[0], name.text)))
        return sm_refuse_object(call, extent, "an integer, a list or a 1-D ndarray");
    return sm_variable_expand(call->graph, x, axis, name.text, labels.node->shape[0], &labels,
                              call->err);
}

static sm_status expand_dims(const sm_call *call, sm_object *result)
{
    sm_variable x = *call->arguments[0].array;
    sm_object dims = sm_argument(call, "dim");
    const bool only_names = dims.kind == SM_OBJECT_STRING || sm_is_sequence(dims);
    if (!only_names || sm_argument(call, "**dims").count)
        SM_TRY(sm_dims_argument(call, "dim", &dims));
    const size_t count = only_names ? sm_item_count(dims) : dims.count / 2;
    if (count > (size_t)(SM_MAX_DIMS - x.node->ndim))
        return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);

    const int ndim = x.node->ndim + (int)count;
    const sm_object given = sm_argument(call, "axis");
    int places[SM_MAX_DIMS];
    for (int a = 0; a < SM_MAX_DIMS; a++) places[a] = a;
    if (!sm_is_none(given)) {
        sm_axes added;
        SM_TRY(sm_to_axes(call, given, &x, ndim, &added, places));
        if (sm_item_count(given) != count)
            return sm_call_fail(call, "give one axis for each new dimension");
    }
    for (int a = 0; a < ndim; a++)
        for (size_t i = 0; i < count; i++)
            if (places[i] == a)
                SM_TRY(expand_dim(call, &x, a, only_names ? sm_item(dims, i) : dims.items[2 * i],
                                  only_names ? sm_int_object(1) : dims.items[2 * i + 1]));
    return sm_return_array(call, &x, result);
}

static sm_status flip(const sm_call *call, sm_object *result)
{
    sm_variable x;
    sm_axes axes;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(sm_chosen_axes(call, &x, &axes));
    sm_pick picks[SM_MAX_DIMS];
    for (int a = 0; a < x.node->ndim; a++) {
        const uint64_t length = x.node->shape[a];
        picks[a] = sm_axes_has(axes, a) ? (sm_pick){length, (int64_t)length - 1, .step = -1}
                                        : sm_pick_range(0, length);
    }
    SM_TRY(sm_variable_select(call->graph, &x, picks, 0, false, call->err));
    return sm_return_array(call, &x, result);
}

static sm_status roll(const sm_call *call, sm_object *result)
{
    sm_variable x;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    const sm_node *original = x.node;
    const sm_object shifts = sm_argument(call, "shift");
    sm_object axes = sm_argument(call, "axis");
    const bool flat = sm_is_none(axes);
    if (flat) {
        axes = sm_int_object(0);
        SM_TRY(sm_variable_ravel(call, &x));
    }
    const size_t shift_count = sm_item_count(shifts), axis_count = sm_item_count(axes);
    if (shift_count != axis_count && shift_count != 1 && axis_count != 1)
        return sm_call_fail(call, "give one shift, or one for each axis");
    for (size_t i = 0; i < (shift_count == 1 ? axis_count : shift_count); i++) {
        int axis;
        int64_t shift;
        SM_TRY(sm_to_axis(call, sm_item(axes, axis_count == 1 ? 0 : i), &x, x.node->ndim, &axis));
        SM_TRY(sm_to_integer(call, sm_item(shifts, shift_count == 1 ? 0 : i), &shift));
        SM_TRY(sm_variable_roll(call->graph, &x, axis, shift, false, call->err));
    }
    if (flat) SM_TRY(sm_variable_reshape(call, &x, original->ndim, original->shape));
    return sm_return_array(call, &x, result);
}

static sm_status roll_dims(const sm_call *call, sm_object *result)
{
    sm_variable x = *call->arguments[0].array;
    sm_object shifts;
    SM_TRY(sm_dims_argument(call, "shifts", &shifts));
    for (size_t i = 0; i < shifts.count; i += 2) {
        int axis;
        int64_t shift;
        SM_TRY(sm_to_dim(call, shifts.items[i], &x, &axis));
        SM_TRY(sm_to_integer(call, shifts.items[i + 1], &shift));
        SM_TRY(sm_variable_roll(call->graph, &x, axis, shift, sm_flag(call, "roll_coords"),
                                call->err));
    }
    return sm_return_array(call, &x, result);
}

/* A shape of the array's size, in which one length may be -1. */
static sm_status read_new_shape(const sm_call *call, sm_object given, const sm_variable *x,
                                sm_box *shape)
{
    if (sm_item_count(given) > SM_MAX_DIMS)
        return sm_call_fail(call, "an array can have %d axes", SM_MAX_DIMS);
    *shape = (sm_box){.ndim = (int)sm_item_count(given)};
    sm_phrase shown = {""};
    int unknown = -1;
    for (int a = 0; a < shape->ndim; a++) {
        int64_t length;
        SM_TRY(sm_to_integer(call, sm_item(given, (size_t)a), &length));
        if (length < 0 && unknown >= 0) return sm_call_fail(call, "only one length can be -1");
        if (length < 0) unknown = a;
        shape->count[a] = length < 0 ? 1 : (uint64_t)length;
        sm_phrase_append(&shown, "%s%lld", a ? ", " : "", (long long)length);
    }
    const uint64_t volume = sm_node_volume(x->node), known = sm_box_volume(shape);
    if (unknown >= 0 && known) shape->count[unknown] = volume / known;
    if (sm_box_volume(shape) == volume) return SM_OK;
    return sm_call_fail(call, "the shape %s cannot be reshaped to (%s)", sm_show_variable(x).text,
                        shown.text);
}

enum { RESHAPE, RAVEL };

static sm_status reshape(const sm_call *call, sm_object *result)
{
    static const char *const orders[] = {"C", "F", NULL};
    sm_variable x;
    sm_box shape;
    int fortran;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(sm_to_choice(call, sm_argument(call, "order"), orders, &fortran));
    SM_TRY(read_new_shape(call,
                          call->function->variant == RAVEL
                              ? sm_int_object(-1)
                              : one_or_several(call, "shape", "*shape"),
                          &x, &shape));
    uint64_t lengths[SM_MAX_DIMS];
    for (int a = 0; a < shape.ndim; a++) lengths[a] = shape.count[fortran ? shape.ndim - 1 - a : a];
    if (fortran) SM_TRY(reverse_axes(call, &x));
    SM_TRY(sm_variable_reshape(call, &x, shape.ndim, lengths));
    if (fortran) SM_TRY(reverse_axes(call, &x));
    return sm_return_array(call, &x, result);
}

static sm_status broadcast_to(const sm_call *call, sm_object *result)
{
    sm_variable x;
    sm_box shape;
    SM_TRY(sm_to_array(call, call->arguments[0], &x));
    SM_TRY(sm_to_shape(call, sm_argument(call, "shape"), &shape));
    SM_TRY(sm_variable_broadcast(call, &x, shape.ndim, shape.count));
    return sm_return_after(call, &x, SM_MOVED, result);
}

const sm_function sm_shape_functions[] = {
    {"ndarray.T DataArray.T", NULL, transpose, 0, SM_KEEPS_LABELS},
    {"np.transpose np.permute_dims", "a, axes=None", transpose, 0, SM_REFUSES_LABELS},
    {"ndarray.transpose", "a, /, *axes", transpose, 0, SM_KEEPS_LABELS},
    {"DataArray.transpose", "a, /, *dims", transpose_dims, 0, SM_KEEPS_LABELS},
    {"np.swapaxes ndarray.swapaxes", "a, axis1, axis2", swapaxes, 0, SM_REFUSES_LABELS},
    {"np.moveaxis", "a, source, destination", moveaxis, 0, SM_REFUSES_LABELS},
    {"np.squeeze ndarray.squeeze", "a, axis=None", squeeze, 0, SM_KEEPS_LABELS},
    {"DataArray.squeeze", "a, /, dim=None, drop=False, axis=None", squeeze, 0, SM_KEEPS_LABELS},
    {"np.expand_dims", "a, axis", expand_axes, 0, SM_DROPS_LABELS},
    {"DataArray.expand_dims", "a, /, dim=None, axis=None, **dims", expand_dims, 0, SM_KEEPS_LABELS},
    {"np.flip", "m, axis=None", flip, 0, SM_KEEPS_LABELS},
    {"np.roll", "a, shift, axis=None", roll, 0, SM_DROPS_LABELS},
    {"DataArray.roll", "a, /, shifts=None, roll_coords=False, **dims", roll_dims, 0,
     SM_KEEPS_LABELS},
    {"np.reshape", "a, /, shape, order='C'", reshape, RESHAPE, SM_REFUSES_LABELS},
    {"ndarray.reshape", "a, /, *shape, order='C'", reshape, RESHAPE, SM_REFUSES_LABELS},
    {"np.ravel ndarray.ravel ndarray.flatten", "a, order='C'", reshape, RAVEL, SM_DROPS_LABELS},
    {"np.broadcast_to", "array, shape", broadcast_to, 0, SM_DROPS_LABELS},
    {0},
};
