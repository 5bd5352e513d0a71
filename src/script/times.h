/* Arrays of times, which are numbers with `units` and a `calendar`. Their dates are found while
 * planning. All local. */
#pragma once

#include "labels/calendar.h"
#include "script/convert.h"

typedef struct {
    sm_time_units units;
    const sm_node *values; /* a constant of eight bytes for each time */
    uint64_t count;
} sm_times;

/* Computes x now. Fails unless it holds times that have dates. */
sm_status sm_times_read(const sm_call *call, const sm_variable *x, sm_times *times);

/* In C order; SM_NO_INSTANT for a missing one. */
sm_instant sm_time_at(const sm_times *times, uint64_t i);

/* Whether xarray holds them as datetime64 with a pandas index, and not as cftime's objects. */
bool sm_times_are_datetime64(const sm_times *times);

/* An ndarray of one axis, in the calendar and with the attributes of `like`, which holds times. It
 * has its units and dtype too, if these hold every instant exactly. Where it holds durations,
 * the instants are those, in nanoseconds. */
sm_status sm_variable_of_instants(const sm_call *call, const sm_instant *instants, uint64_t count,
                                  const sm_variable *like, sm_variable *x);

/* x.dt.<field>, whose node is a constant: int64, or float64 if a time is missing. Seasons are
 * strings, with "nan" for a missing time. */
sm_status sm_date_field(const sm_call *call, const sm_variable *x, const char *field,
                        sm_variable *result);
