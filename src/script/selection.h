/* Selecting by label. All local. */
#pragma once

#include "script/convert.h"

#define SM_SEL_PARAMETERS "a, /, indexers=None, method=None, tolerance=None, drop=False, **dims"

/* DataArray.sel of x, with the call's other arguments. */
sm_status sm_select_by_label(const sm_call *call, sm_variable *x);

/* Leaves out, of both DataArrays, the positions along each dimension where the condition, which
 * holds bools, is never true. */
sm_status sm_drop_where_false(const sm_call *call, sm_variable *x, sm_variable *condition);
