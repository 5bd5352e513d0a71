/* What interrupted runs of a job have left, and whether it can still be trusted. */
#pragma once

#include "context/context.h"
#include "publish/entry.h"

/* Collective. The time of the newest Zarr chunk of the inputs that all results are made from. It is
 * UINT64_MAX if no earlier work can be met. */
sm_status sm_find_newest_chunk(sm_context *context, uint64_t *changed, sm_error *err);

/* Local. Sets the entry's `changed` and `published`, and lets it replace what the job has made.
 * `changed` is from the call above. */
sm_status sm_find_earlier_work(const sm_context *context, const sm_input *input, uint64_t changed,
                               sm_entry *entry, sm_error *err);
