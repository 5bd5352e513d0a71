/* Runs the passes of a schedule on all ranks, and keeps the journal of them. */
#pragma once

#include "context/context.h"
#include "journal/journal.h"
#include "plan/schedule.h"

/* What the passes of one result share. */
typedef struct {
    sm_context *context;
    const sm_comm *comm;
    const sm_journal *journal;
    const sm_output *output;
    uint64_t key; /* of the result */
} sm_execution;

/* Collective. Does what is left of the passes that the members need. `skipped` has a flag for each
 * member that is neither to be written nor compared. */
sm_status sm_passes_run(const sm_execution *run, const sm_result *result,
                        const sm_schedule *schedule, const bool *skipped, sm_error *err);
