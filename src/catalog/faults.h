/* Faults, such as bad input files, that are reported all at once. */
#pragma once

#include "comm/comm.h"

/* Starts zeroed. */
typedef struct {
    sm_text messages;
    uint64_t count;
} sm_faults;

/* Local. */
void sm_faults_add(sm_faults *faults, const sm_error *fault);

/* Collective. Counts the faults of all ranks, and frees them. If there are any, the first few are
 * left in err->message, each on a new line. */
sm_status sm_faults_list(const sm_comm *comm, sm_faults *faults, uint64_t *count, sm_error *err);

/* Collective. Fails if any rank has a fault among the `files`. Frees the faults. */
sm_status sm_faults_report(const sm_comm *comm, sm_faults *faults, uint64_t files, sm_error *err);
