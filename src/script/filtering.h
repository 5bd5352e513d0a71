/* What the functions of scipy.signal and scipy.ndimage share. All local. */
#pragma once

#include "graph/windows.h"
#include "script/convert.h"

/* Finite numbers that are computed now. */
typedef struct {
    const double *values;
    size_t count;
    int ndim;
    const uint64_t *shape;
    sm_type dtype;
} sm_numbers;

sm_status sm_to_numbers(const sm_call *call, sm_object object, sm_numbers *numbers);

/* The same for one number, or a list of them. */
sm_status sm_to_vector(const sm_call *call, sm_object object, sm_numbers *numbers);

sm_status sm_to_positive(const sm_call *call, sm_object object, double *value);

/* An integer that is at least `least`; None leaves it as it is. */
sm_status sm_to_count(const sm_call *call, sm_object object, uint64_t least, uint64_t *count);

/* The arguments x and axis. */
sm_status sm_read_signal(const sm_call *call, sm_variable *x, int *axis);

/* Gives an ndarray of float64, which is copied. */
sm_status sm_return_numbers(const sm_call *call, const double *values, int ndim,
                            const uint64_t *shape, sm_object *result);

/* Gives x these values and this dtype, and what the operation leaves of its attributes. */
sm_status sm_return_filtered(const sm_call *call, sm_variable x, const sm_node *values,
                             sm_type dtype, sm_operation operation, sm_object *result);
