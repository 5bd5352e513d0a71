/* Finding a job's input files. */
#pragma once

#include "comm/comm.h"
#include "job/spec.h"

enum { SM_MAX_FILES = 10 * 1000 * 1000 };

typedef struct {
    const char *const *paths; /* generated input has one, which is NULL */
    uint64_t count;
} sm_files;

/* Those of generated input, of values in memory, and of a job without the key `input`. */
sm_files sm_files_none(void);

/* Collective. Rank 0 expands an input's patterns, which pass over the job's own outputs, or reads
 * its list. For an input of `inputs`, `main_files` are those of the key `input`, after which the
 * outputs may be named. The result lives in `arena`. */
sm_status sm_files_find(const sm_comm *comm, const sm_spec *spec, const sm_input_spec *input,
                        sm_files main_files, sm_arena *arena, sm_files *files, sm_error *err);

/* Local. The files that some patterns match, outside any job. Messages begin with `where`. */
sm_status sm_files_match(const char **patterns, size_t count, const char *where, sm_arena *arena,
                         sm_files *files, sm_error *err);

/* Local. Fails if there are several, and the input does not say how they meet. */
sm_status sm_files_check_count(const sm_input_spec *input, sm_files files, sm_error *err);
