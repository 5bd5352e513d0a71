/* Compares what a job computes with what its output holds. Differences are not failures here:
 * they are collected in the context, and reported at the end. */
#pragma once

#include "catalog/describe.h"
#include "run/task.h"

/* Local. Compares the shapes and types of a result's arrays, and the values of its coordinates,
 * whose flags in `done` it sets. An array that is missing or of another shape is a failure. */
sm_status sm_verify_members(sm_context *context, const sm_entry *entry, const sm_result *result,
                            bool *done, sm_error *err);

/* Collective. Fails if any rank has found a difference. */
sm_status sm_verify_report(sm_context *context, sm_error *err);
