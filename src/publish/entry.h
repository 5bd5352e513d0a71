/* The entries of a job's list of results, and batches of them. All local. */
#pragma once

#include "job/placement.h"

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

/* Sets the paths and names, which are borrowed. */
sm_status sm_entry_locate(sm_entry *entry, const sm_placement *placement, sm_arena *arena,
                          sm_error *err);

/* The name that is published last, which a lock keeps to one job at a time. */
static inline const char *sm_entry_last_name(const sm_entry *entry)
{
    return entry->names[entry->name_count - 1];
}

/* Tells it from the others of its output, in the journal. */
uint64_t sm_entry_key(const sm_entry *entry);

/* For qsort: by output, group and dataset. */
int sm_compare_entries(const void *a, const void *b);

/* How many of `count` entries go to the first one's output. */
size_t sm_entries_together(const sm_entry *entries, size_t count);

/* Some entries that are run together. */
typedef struct {
    const sm_entry *entries;
    size_t count;
    double work;
    uint64_t bytes;
} sm_batch;

sm_batch sm_batch_of(const sm_entry *entries, size_t count);
