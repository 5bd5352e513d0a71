/* Reading objects as what a function needs. Each fails, with the object's role, if it is something
 * else. An array that stands for a plain number or for positions is computed now. All local. */
#pragma once

#include "script/arithmetic.h"
#include "script/function.h"

/* Fails with "<role> must be <expected>, not <what it is>". */
#define sm_refuse_object(call, object, expected)                                               \
    sm_call_fail(call, "%s must be %s, not %s", (object).role ? (object).role : "an argument", \
                 expected, sm_show_object(object).text)

/* ---- Plain values ---- */

/* Gives a Python number for one, or for an array without axes. */
sm_status sm_to_number(const sm_call *call, sm_object object, sm_object *number);
sm_status sm_to_real(const sm_call *call, sm_object object, double *value);

/* Its magnitude is at most SM_MAX_EXTENT, so that sums of a few cannot overflow. */
sm_status sm_to_integer(const sm_call *call, sm_object object, int64_t *value);

/* The length of an axis, which is not 0. */
sm_status sm_to_length(const sm_call *call, sm_object object, uint64_t *length);
sm_status sm_to_shape(const sm_call *call, sm_object object, sm_box *shape);

/* The index of a string among words that end with NULL. */
sm_status sm_to_choice(const sm_call *call, sm_object object, const char *const *words, int *index);

/* A name that can be stored, for an array, a dimension, a coordinate or an attribute. */
sm_status sm_to_name(const sm_call *call, sm_object object, const char **name);

/* None leaves `*dtype` as it is. */
sm_status sm_to_dtype(const sm_call *call, sm_object object, sm_type *dtype);

/* The type that a function such as np.float32 or int converts to, or SM_TYPE_NONE. */
sm_type sm_function_type(const sm_function *function);

/* The argument skipna, which is `by_default` where it is None. */
sm_status sm_skipna_argument(const sm_call *call, bool by_default, bool *skipna);

/* ---- Axes ---- */

/* One of `ndim` axes, which are those of `x` and any new ones. It counts from the end if negative.
 */
sm_status sm_to_axis(const sm_call *call, sm_object object, const sm_variable *x, int ndim,
                     int *axis);

/* One axis or several, none of them twice. `list` may be NULL. */
sm_status sm_to_axes(const sm_call *call, sm_object object, const sm_variable *x, int ndim,
                     sm_axes *axes, int *list);

sm_status sm_to_dim(const sm_call *call, sm_object object, const sm_variable *x, int *axis);

/* The axes that the arguments `axis` or `dim` choose, or all of them. */
sm_status sm_chosen_axes(const sm_call *call, const sm_variable *x, sm_axes *axes);

/* The dict that one of xarray's methods gets, either as the argument `name` or as `**dims`. */
sm_status sm_dims_argument(const sm_call *call, const char *name, sm_object *dict);

/* ---- Arrays ---- */

/* As numpy.asarray, but a DataArray fares as the function's row says. */
sm_status sm_to_array(const sm_call *call, sm_object object, sm_variable *x);

/* The same for one to compute with, which has real numbers that are not times. */
sm_status sm_to_real_array(const sm_call *call, sm_object object, sm_variable *x);

bool sm_holds_times(const sm_variable *x);

/* Gives the node of int64 times as float64, with NaN for a missing one. Leaves any other alone. */
sm_status sm_times_to_reals(sm_graph *graph, sm_variable *x, sm_error *err);

/* Gives an ndarray without attributes. */
sm_status sm_return_operand(const sm_call *call, sm_operand values, sm_object *result);

/* Gives x, which has its new values, with what the operation leaves of its attributes. */
sm_status sm_return_after(const sm_call *call, sm_variable *x, sm_operation operation,
                          sm_object *result);

/* Computes an array now, as `type`. */
sm_status sm_call_evaluate(const sm_call *call, const sm_node *node, sm_type type,
                           const sm_node **constant);

/* As ndarray.astype. */
sm_status sm_variable_astype(const sm_call *call, sm_variable *x, sm_type dtype);

/* Gives an ndarray another shape of the same size. */
sm_status sm_variable_reshape(const sm_call *call, sm_variable *x, int ndim, const uint64_t *shape);
sm_status sm_variable_ravel(const sm_call *call, sm_variable *x);

/* As numpy.broadcast_to, which leaves the labels alone. */
sm_status sm_variable_broadcast(const sm_call *call, sm_variable *x, int ndim,
                                const uint64_t *shape);

/* Gives the parts of a concatenation one dtype, and their nodes one type. */
sm_status sm_unify_types(const sm_call *call, sm_variable *parts, size_t count);

/* As numpy.stack, which spends the parts. */
sm_status sm_stack(const sm_call *call, sm_variable *parts, size_t count, int axis,
                   sm_variable *result);

/* The operands of an elementwise function, with one shape. */
typedef struct {
    sm_operand operands[3];
    sm_variable result; /* has the labels of all */
} sm_aligned;

/* Python's numbers take the type of the arrays. An integer that does not fit it is an error if the
 * result `keeps_type`. */
sm_status sm_align(const sm_call *call, const sm_object *objects, size_t count, bool keeps_type,
                   sm_aligned *aligned);

/* Gives the result these values, and what the operation leaves of the attributes of x and y. */
sm_status sm_return_aligned(const sm_call *call, const sm_aligned *aligned, sm_operand values,
                            sm_operation operation, sm_object x, sm_object y, sm_object *result);
