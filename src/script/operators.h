/* Python's operators and subscripts, on any objects. All local. */
#pragma once

#include "job/syntax.h"
#include "script/function.h"

/* The function that the operator stands for between arrays. */
sm_status sm_operator_function(const sm_call *call, sm_operator op, const sm_function **function);

sm_status sm_operate_unary(const sm_call *call, sm_operator op, sm_object x, sm_object *result);
sm_status sm_operate_binary(const sm_call *call, sm_operator op, sm_object x, sm_object y,
                            sm_object *result);
sm_status sm_subscript(const sm_call *call, sm_object x, sm_object key, sm_object *result);
