/* Faults, such as bad input files, that are reported all at once. */
#pragma once

#include "comm/comm.h"

/* Starts zeroed. */
typedef struct {
    sm_text kinds, messages;
    uint64_t count;
} sm_faults;

/* Local. Faults that differ only in their `path` are reported as one. It may be NULL. */
void sm_faults_add(sm_faults *faults, const sm_error *fault, const char *path);
void sm_faults_free(sm_faults *faults);

/* Collective. Counts the faults of all ranks, and frees them. If there are any, the first few are
 * left in err->message, each on a new line. */
sm_status sm_faults_list(const sm_comm *comm, sm_faults *faults, uint64_t *count, sm_error *err);

/* Collective. Fails if any rank has a fault among the `files`. Frees the faults. */
sm_status sm_faults_report(const sm_comm *comm, sm_faults *faults, uint64_t files, sm_error *err);
