/* What `slabmill plan` tells of a job, as docs/command-line.md describes it. */
#pragma once

#include "catalog/range.h"
#include "plan/schedule.h"

#include <jansson.h>

/* Starts zeroed. Overviews of different results join by adding the sums and taking the greatest
 * of the rest; the lists stay those of the first. */
typedef struct {
    struct {
        uint64_t read_bytes, write_bytes, files, arrays, usable_ranks;
        uint64_t results, store_bytes; /* in scratch, where they stay until the output is whole */
    } sums;
    struct {
        uint64_t passes, scratch_bytes, memory_bytes, budget_bytes, threads;
    } most;
    json_t *arrays, *coordinates, *passes, *lines;
    bool has_steps; /* which are its lines */
    sm_notes advice;
    sm_text coordinate_keys; /* of those that the sums do not count yet */
} sm_overview;

/* Also warns of layouts that will hurt. */
void sm_overview_add(sm_overview *overview, const sm_result *result, const sm_schedule *schedule,
                     const sm_resources *resources, const char *path, sm_notes *notes);

/* Counts each coordinate once. `all` has the keys of all overviews that are to be joined. */
void sm_overview_count_coordinates(sm_overview *overview, sm_text *all);

/* Of the coordinate of that name. */
bool sm_overview_has_range(const sm_overview *overview, const char *name);
void sm_overview_add_range(sm_overview *overview, const char *name,
                           const sm_coordinate_range *range);

/* NULL if memory runs out. */
json_t *sm_overview_json(const sm_overview *overview, int ranks, uint64_t input_files,
                         uint64_t outputs, const sm_notes *warnings);

void sm_overview_free(sm_overview *overview);

/* These take any bytes as text. */
json_t *sm_json_string(const char *text);
json_t *sm_json_notes(const sm_notes *notes);
json_t *sm_json_range(const sm_coordinate_range *range);

/* The path, dataset, shape and dims of an array. */
json_t *sm_json_array(const char *path, const sm_target *target);
