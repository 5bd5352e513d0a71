/* What a plan suggests changing in its job. */
#pragma once

#include "plan/schedule.h"

enum { SM_MANY_FILES = 10000, SM_SMALL_FILE_BYTES = 64 * 1024 };

/* That a Zarr array is made of. */
uint64_t sm_target_files(const sm_target *target);

/* "'group/x'", or "the array" for one without a name. */
sm_phrase sm_show_target(const sm_target *target);

void sm_advise(const sm_result *result, const sm_schedule *schedule, const sm_resources *resources,
               sm_notes *advice);
