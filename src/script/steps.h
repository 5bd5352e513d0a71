/* Lowers a job's `steps` and `statistics` to the graph. All local. */
#pragma once

#include "labels/attributes.h"
#include "script/result.h"

/* As sm_result_make, for a job without `compute`. */
sm_status sm_steps_lower(sm_result *result, sm_notes *notes, sm_error *err);

/* What each does to attributes. */
sm_operation sm_step_operation(const sm_step_spec *step);
sm_operation sm_statistic_operation(const sm_stat_spec *statistic);

/* Whether the input is a level of an OME-Zarr image, and its array will be one too. */
bool sm_stays_level(const sm_spec *spec, const sm_input *input, sm_format format,
                    const char *dataset);
