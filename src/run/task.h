/* A task is one result with its plan. It is made once to check the job and again to run it, so
 * that a job of many results never holds more than one. */
#pragma once

#include "plan/schedule.h"
#include "run/context.h"

/* What every rank remembers of each result. */
typedef struct {
    const char *path, *resolved, *dataset;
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
    sm_result result;
    sm_means means;
    sm_schedule schedule;
} sm_task;

/* Collective. Finds the inputs of one file, if the job runs once for each. */
sm_status sm_task_scan(sm_context *context, const sm_comm *comm, uint64_t file, sm_task *task,
                       sm_error *err);

/* Local. Plans an entry, in place of any other. With a budget of 0, it chooses one. */
sm_status sm_task_plan(sm_context *context, const sm_entry *entry, int ranks, uint64_t budget_bytes,
                       sm_task *task, sm_error *err);

void sm_task_free(sm_task *task);

/* The name of an entry's statistic, or with spec->stat_count that of its array. */
sm_status sm_entry_name(const sm_spec *spec, const sm_entry *entry, size_t index, sm_arena *arena,
                        const char **name, sm_error *err);

static inline size_t sm_entry_name_count(const sm_spec *spec)
{
    return spec->stat_count + spec->output.array;
}

/* Orders datasets so that those of a group are together. */
int sm_compare_datasets(const char *a, const char *b);
bool sm_same_group(const char *a, const char *b);
