/* Finding a job's input files. */
#pragma once

#include "comm/comm.h"
#include "job/spec.h"

enum { SM_MAX_FILES = 10 * 1000 * 1000 };

typedef struct {
    const char *const *paths; /* generated input has one, which is NULL */
    uint64_t count;
} sm_files;

/* Collective. Rank 0 expands the patterns or reads the list. The result lives in `arena`. */
sm_status sm_files_find(const sm_comm *comm, const sm_spec *spec, sm_arena *arena, sm_files *files,
                        sm_error *err);
