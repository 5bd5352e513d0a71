#include "comm/pulse.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

enum { PROGRESS, FINISHED, HALTED, FAILED, WORDS };

#define INTERVAL_SECONDS 0.1

sm_pulse sm_pulse_begin(const sm_comm *comm, sm_share *share)
{
    return (sm_pulse){.comm = comm, .share = share, .posted = sm_seconds()};
}

static void post(sm_pulse *pulse, uint64_t progress, bool finished, sm_status status)
{
    pulse->mine[PROGRESS] = progress;
    pulse->mine[FINISHED] = finished;
    pulse->mine[HALTED] = status != SM_OK;
    pulse->mine[FAILED] = status != SM_OK && status != SM_STOPPED;
    pulse->pending = true;
    pulse->posted = sm_seconds();
    if (pulse->comm->size == 1)
        memcpy(pulse->all, pulse->mine, sizeof pulse->all);
    else
        MPI_Iallreduce(pulse->mine, pulse->all, WORDS, MPI_UINT64_T, MPI_SUM, pulse->comm->mpi,
                       &pulse->request);
}

static bool receive(sm_pulse *pulse, double patience)
{
    if (pulse->comm->size > 1 && !sm_comm_wait(pulse->comm, &pulse->request, patience,
                                               pulse->share ? sm_share_answer : NULL, pulse->share))
        return false;
    pulse->pending = false;
    pulse->progress = pulse->all[PROGRESS];
    pulse->finished = pulse->all[FINISHED] == (uint64_t)pulse->comm->size;
    pulse->halted |= pulse->all[HALTED] > 0;
    pulse->failed |= pulse->all[FAILED] > 0;
    return true;
}

bool sm_pulse_poll(sm_pulse *pulse, uint64_t progress)
{
    if (!pulse->pending && sm_seconds() - pulse->posted >= INTERVAL_SECONDS)
        post(pulse, progress, false, SM_OK);
    return pulse->pending && receive(pulse, -1);
}

bool sm_pulse_finish(sm_pulse *pulse, uint64_t progress, sm_status status)
{
    if (!pulse->pending) post(pulse, progress, true, status);
    receive(pulse, INFINITY);
    return pulse->finished;
}
