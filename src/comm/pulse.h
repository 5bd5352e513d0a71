/* Keeps ranks in touch while each works at its own pace. A small non-blocking reduction goes round
 * a few times a second, and tells all of them how far the work is and whether one has given up. */
#pragma once

#include "comm/share.h"

typedef struct {
    const sm_comm *comm;
    sm_share *share; /* answers while the pulse waits; may be NULL */
    MPI_Request request;
    bool pending;
    double posted; /* when */
    uint64_t mine[4], all[4];
    bool halted, failed; /* some rank has */
    bool finished;       /* all ranks have */
    uint64_t progress;   /* of all ranks, as last heard */
} sm_pulse;

/* Local. Until sm_pulse_finish gives true, no other collective call may use the communicator. */
sm_pulse sm_pulse_begin(const sm_comm *comm, sm_share *share);

/* Local and quick. Gives whether there is news in `halted` and `progress`. */
bool sm_pulse_poll(sm_pulse *pulse, uint64_t progress);

/* Collective. For a rank that is done, or that halts with `status`. It waits for one more round,
 * and is called until it gives true. */
bool sm_pulse_finish(sm_pulse *pulse, uint64_t progress, sm_status status);
