/* The inputs that a job names under `inputs`. They stay the same for all of its results. */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    const sm_catalog *catalog;
    size_t index; /* among its inputs */
} sm_catalog_input;

/* Starts zeroed. Inputs with the same `files` share a catalog, and so a scan. */
typedef struct {
    sm_catalog *catalogs;
    size_t catalog_count;
    sm_catalog_input *inputs; /* in the job's order */
    uint64_t bytes;           /* as in sm_catalog_bytes */
    sm_arena arena;
} sm_named_inputs;

/* Collective. `main_files` are those of the key `input`. */
sm_status sm_named_inputs_scan(const sm_comm *comm, const sm_scan_options *options,
                               sm_files main_files, sm_named_inputs *named, sm_error *err);

/* Local. Adds their stamps to that of another catalog. */
uint64_t sm_named_inputs_stamp(const sm_named_inputs *named, uint64_t stamp);

/* Local. */
void sm_named_inputs_free(sm_named_inputs *named);
