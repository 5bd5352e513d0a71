#include "script/filtering.h"

#include <math.h>

sm_status sm_to_numbers(const sm_call *call, sm_object object, sm_numbers *numbers)
{
    sm_variable x;
    const sm_node *constant;
    SM_TRY(sm_to_real_array(call, object, &x));
    SM_TRY(sm_call_evaluate(call, x.node, SM_FLOAT64, &constant));
    *numbers = (sm_numbers){constant->values, sm_node_volume(constant), constant->ndim,
                            constant->shape, x.dtype};
    for (size_t i = 0; i < numbers->count; i++)
        if (!isfinite(numbers->values[i]))
            return sm_call_fail(call, "%s must be finite, but holds %g", object.role,
                                numbers->values[i]);
    return SM_OK;
}

sm_status sm_to_vector(const sm_call *call, sm_object object, sm_numbers *numbers)
{
    SM_TRY(sm_to_numbers(call, object, numbers));
    return numbers->ndim <= 1 ? SM_OK : sm_refuse_object(call, object, "a list of numbers");
}

sm_status sm_to_positive(const sm_call *call, sm_object object, double *value)
{
    SM_TRY(sm_to_real(call, object, value));
    return *value > 0 && isfinite(*value) ? SM_OK
                                          : sm_refuse_object(call, object, "a number above 0");
}

sm_status sm_to_count(const sm_call *call, sm_object object, uint64_t least, uint64_t *count)
{
    int64_t value;
    if (sm_is_none(object)) return SM_OK;
    SM_TRY(sm_to_integer(call, object, &value));
    if (value < (int64_t)least)
        return sm_call_fail(call, "%s must be %llu or more, not %lld", object.role,
                            (unsigned long long)least, (long long)value);
    *count = (uint64_t)value;
    return SM_OK;
}

sm_status sm_read_signal(const sm_call *call, sm_variable *x, int *axis)
{
    SM_TRY(sm_to_real_array(call, sm_argument(call, "x"), x));
    return sm_to_axis(call, sm_argument(call, "axis"), x, x->node->ndim, axis);
}

sm_status sm_return_numbers(const sm_call *call, const double *values, int ndim,
                            const uint64_t *shape, sm_object *result)
{
    const sm_node *node = sm_node_constant(call->graph, SM_FLOAT64, ndim, shape, values);
    return sm_return_operand(call, (sm_operand){node, SM_FLOAT64, INFINITY}, result);
}

sm_status sm_return_filtered(const sm_call *call, sm_variable x, const sm_node *values,
                             sm_type dtype, sm_operation operation, sm_object *result)
{
    sm_variable_set(&x, (sm_operand){values, dtype, INFINITY});
    return sm_return_after(call, &x, operation, result);
}
