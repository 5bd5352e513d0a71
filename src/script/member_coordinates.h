/* The coordinates that the arrays of a group share. All local. */
#pragma once

#include "script/member.h"

static inline bool sm_format_holds(sm_format format, sm_type type)
{
    return format != SM_FORMAT_NETCDF4 ||
           (type != SM_BOOL && type != SM_FLOAT16 && !sm_type_is_complex(type));
}

/* Appends a member, with the name, dimensions and shape of these axes of x. Earlier ones may move.
 */
sm_status sm_result_add(sm_result *result, sm_role role, const char *name, const sm_variable *x,
                        sm_axes axes, sm_member **member, sm_error *err);

/* Refuses arrays that disagree about a dimension of their group. Adds each coordinate once, but for
 * those that would clash, and completes attrs[i], the attributes of stored[i], with the names of
 * those that it has. */
sm_status sm_result_add_coordinates(sm_result *result, const sm_stored_variable *stored,
                                    size_t count, sm_attrs *attrs, sm_notes *notes, sm_error *err);
