/* Ranks: agreement, exchange and reduction. Every function that takes a communicator is
 * collective, unless it says otherwise. With one rank none of them calls MPI, so planning can do
 * without it. */
#pragma once

#include "base/text.h"

typedef struct {
    MPI_Comm mpi;
    int rank, size;
    int neighbours; /* the ranks on this one's host, itself included */
    double *waited; /* seconds spent on other ranks are added here; may be NULL */
} sm_comm;

/* Local. */
static inline sm_comm sm_comm_alone(void)
{
    return (sm_comm){.mpi = MPI_COMM_SELF, .size = 1, .neighbours = 1};
}

/* A private copy of `mpi`, so that the caller's messages and ours cannot meet. */
sm_comm sm_comm_open(MPI_Comm mpi, double *waited);
void sm_comm_close(sm_comm *comm);

/* Local. */
static inline bool sm_comm_spans_hosts(const sm_comm *comm)
{
    return comm->neighbours < comm->size;
}

/* Local. Whether MPI-IO can be kept from data sieving. OMPIO takes no hint for that, and needs
 * what sm_prepare_mpi sets. */
bool sm_mpi_io_is_prepared(void);

/* Every rank gets the error of the lowest rank that failed, or else that stopped, or SM_OK. A rank
 * that storage has failed counts as failed (sm_storage_check). */
sm_status sm_agree_among(const sm_comm *comm, sm_status local, sm_error *err);

static inline sm_status sm_agree(const sm_comm *comm, sm_status local, sm_error *err)
{
    const sm_status all = sm_agree_among(comm, local, err);
    return all != SM_OK ? all : local; /* the same, but analysers see that a failure stays one */
}

/* As sm_agree, after a call in which the other ranks may be stuck for good if this one failed.
 * A failed rank that has waited some seconds calls `before_abort` and aborts the job. */
typedef struct {
    void (*before_abort)(void *user, const sm_error *err);
    void *user;
} sm_abort_handler;

sm_status sm_agree_or_abort(const sm_comm *comm, sm_status local, const sm_abort_handler *on_abort,
                            sm_error *err);

/* Local. Those seconds. */
double sm_comm_patience(const sm_comm *comm);

/* Between two ranks, which must give the same size. Sending waits for the receiver. */
void sm_send(const sm_comm *comm, int to, const void *data, uint64_t bytes);
void sm_receive(const sm_comm *comm, int from, void *data, uint64_t bytes);

/* From rank 0. */
void sm_broadcast(const sm_comm *comm, void *data, uint64_t bytes);
sm_status sm_broadcast_text(const sm_comm *comm, sm_text *text, sm_error *err);

/* Appends every rank's `mine`, in the order of ranks, to `all`: on every rank, or on rank 0. */
sm_status sm_exchange(const sm_comm *comm, const sm_text *mine, sm_text *all, sm_error *err);
sm_status sm_collect(const sm_comm *comm, const sm_text *mine, sm_text *all, sm_error *err);

/* MPI_Allreduce in place. `merge` must give the same bits in any order. */
typedef void sm_merge(void *into, const void *from, size_t count);
void sm_reduce(const sm_comm *comm, void *items, uint64_t count, size_t item_bytes,
               sm_merge *merge);

/* Merges of uint64_t. */
sm_merge sm_merge_add, sm_merge_or, sm_merge_min, sm_merge_max;

static inline uint64_t sm_reduce_one(const sm_comm *comm, uint64_t value, sm_merge *merge)
{
    sm_reduce(comm, &value, 1, sizeof value, merge);
    return value;
}

enum { SM_REDUCE_BYTES = 1 << 20 }; /* the most that one MPI_Allreduce is given */

/* Local. Waits, without holding a core for long, until the request is done or `patience` seconds
 * have passed. Calls `meanwhile` all along, unless it is NULL. Gives whether it is done. */
bool sm_comm_wait(const sm_comm *comm, MPI_Request *request, double patience,
                  void (*meanwhile)(void *user), void *user);
