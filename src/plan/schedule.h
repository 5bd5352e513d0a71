/* The planner: from a result and a budget to a list of passes. It does no I/O and needs no MPI. */
#pragma once

#include "plan/pass.h"

typedef struct {
    const sm_sink_ops *sink;
    uint64_t budget_bytes;
    uint64_t held_bytes; /* of the budget, by the catalog and the like */
    int ranks, threads;
    uint64_t transfers; /* 1 if it reads from object stores, and 2 if it writes to one too */
} sm_resources;

typedef struct {
    sm_pass *passes;
    size_t pass_count;
    uint64_t memory_bytes; /* the most at any time, with what is held */
    double price;          /* infinite if the budget is too small */
    const char *too_large; /* then: what found no room first */
} sm_schedule;

/* Also lays out the result's arrays. A budget that is too small is no failure. Everything lives in
 * `arena`, or in that of the result's graph. */
sm_status sm_schedule_make(sm_result *result, const sm_resources *resources, sm_arena *arena,
                           sm_schedule *schedule, sm_error *err);

/* The least budget, in whole MiB, above one that is too small. It is 0 if none would do. */
sm_status sm_schedule_least_budget(sm_result *result, const sm_resources *resources,
                                   uint64_t *bytes, sm_error *err);
