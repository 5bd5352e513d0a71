/* Where the arrays of a job go, as far as the job itself tells. All local. */
#pragma once

#include "job/spec.h"

/* What goes to one output, but for coordinates. */
typedef struct {
    const char *path;
    const char *dataset; /* that the statistics are named after; under `compute`, the last name */
    const char **names;  /* in the order of publishing: statistics, and then arrays */
    size_t count;
} sm_placement;

typedef struct {
    sm_placement *items;
    size_t count;
} sm_placements;

/* For one dataset and file of `input`, which are as for sm_resolve_template. All lives in `arena`.
 */
sm_status sm_placements_make(const sm_spec *spec, const char *name, const char *file,
                             sm_arena *arena, sm_placements *placements, sm_error *err);

/* The name of a level of the OME-Zarr image in `group`. */
sm_status sm_level_name(const char *group, int level, sm_arena *arena, const char **name,
                        sm_error *err);
