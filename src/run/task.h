/* A task is one result with its plan. It is made once to check the job and again to run it, so
 * that a job of many results never holds more than one. */
#pragma once

#include "exec/machine.h"
#include "plan/schedule.h"
#include "run/context.h"

/* What every rank remembers of each result: all that one dataset and file of `input` gives to one
 * output. */
typedef struct {
    const char *path, *resolved, *dataset;
    const char **names; /* these two and `dataset` as in sm_placement */
    size_t name_count;
    uint64_t file, input;
    sm_format format;
    uint64_t stamp, changed; /* of its inputs: a hash, and the time of their newest Zarr chunk */
    uint64_t budget_bytes, bytes;
    uint64_t disk_bytes; /* of its arrays that are not compressed */
    double work;
    bool may_replace, replaces;
    bool published; /* by an interrupted run of this job */
    bool labelled;  /* it has coordinates or names, which those beside it must agree with */
} sm_entry;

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

/* The name that is published last, which a lock keeps to one job at a time. */
static inline const char *sm_entry_last_name(const sm_entry *entry)
{
    return entry->names[entry->name_count - 1];
}

/* Orders datasets so that those of a group are together. */
int sm_compare_datasets(const char *a, const char *b);
bool sm_same_group(const char *a, const char *b);
