#include "comm/share.h"

#include "base/checked.h"
#include "base/clock.h"

#include <math.h>

enum { ASK = 1, ANSWER, FARTHEST = 4 };

/* Work that takes less is not worth the files and chunks that another rank has to open again. */
#define LEAST_SECONDS 0.01
#define SETTLING_SECONDS 0.25 /* for which a busy rank does not answer, to learn its pace */

sm_share sm_share_begin(const sm_comm *comm, uint64_t count)
{
    const uint64_t size = (uint64_t)comm->size, rank = (uint64_t)comm->rank;
    return (sm_share){comm, sm_share_start(count, size, rank),
                      sm_share_start(count, size, rank + 1), 0, sm_seconds()};
}

uint64_t sm_share_take(sm_share *share)
{
    share->taken++;
    return share->next++;
}

static uint64_t spare_jobs(const sm_share *share)
{
    const uint64_t half = (share->end - share->next) / 2;
    return (sm_seconds() - share->began) * (double)half > LEAST_SECONDS * (double)share->taken
               ? half
               : 0;
}

void sm_share_answer(void *user)
{
    sm_share *share = user;
    if (!sm_share_is_empty(share) && sm_seconds() - share->began < SETTLING_SECONDS) return;
    for (int asked = share->comm->size > 1; asked;) {
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, ASK, share->comm->mpi, &asked, &status);
        if (!asked) break;
        const uint64_t given[] = {share->end - spare_jobs(share), share->end};
        share->end = given[0];
        MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, ASK, share->comm->mpi, MPI_STATUS_IGNORE);
        MPI_Send(given, 2, MPI_UINT64_T, status.MPI_SOURCE, ANSWER, share->comm->mpi);
    }
}

bool sm_share_refill(sm_share *share)
{
    const sm_comm *comm = share->comm;
    for (int away = 1; sm_share_is_empty(share) && away <= FARTHEST && away < comm->size;
         away *= 2) {
        const int other = (comm->rank + away) % comm->size;
        uint64_t given[2];
        MPI_Request answer, question;
        MPI_Irecv(given, 2, MPI_UINT64_T, other, ANSWER, comm->mpi, &answer);
        MPI_Isend(NULL, 0, MPI_BYTE, other, ASK, comm->mpi, &question);
        sm_comm_wait(comm, &answer, INFINITY, sm_share_answer, share);
        MPI_Wait(&question, MPI_STATUS_IGNORE);
        share->next = given[0];
        share->end = given[1];
    }
    return !sm_share_is_empty(share);
}
