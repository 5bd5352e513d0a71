/* A task is one result with its plan. It is made once to check the job and again to run it, so
 * that a job of many results never holds more than one. */
#pragma once

#include "context/context.h"
#include "exec/machine.h"
#include "plan/schedule.h"
#include "publish/entry.h"

/* Starts zeroed. */
typedef struct {
    sm_catalog own;
    const sm_catalog *catalog;
    sm_arena arena;
    sm_environment environment;
    sm_graph graph;
    sm_result result;
    sm_catalog_input *origins; /* of the result's bindings */
    sm_resources resources;
    sm_schedule schedule;
} sm_task;

/* Collective. Finds the inputs of one file, if the job runs once for each. */
sm_status sm_task_scan(sm_context *context, const sm_comm *comm, uint64_t file, sm_task *task,
                       sm_error *err);

/* Local. Plans an entry, in place of any other. With a budget of 0, it chooses one. */
sm_status sm_task_plan(sm_context *context, const sm_entry *entry, int ranks, uint64_t budget_bytes,
                       sm_task *task, sm_error *err);

void sm_task_free(sm_task *task);
