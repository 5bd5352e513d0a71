#include "comm/comm.h"

#include "base/checked.h"
#include "base/clock.h"
#include "storage/storage.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>

enum { TAG_BYTES = 100 }; /* apart from the tags of share.c */

sm_comm sm_comm_open(MPI_Comm mpi, double *waited)
{
    sm_comm comm = {.waited = waited};
    MPI_Comm_dup(mpi, &comm.mpi);
    MPI_Comm_set_errhandler(comm.mpi, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm.mpi, &comm.rank);
    MPI_Comm_size(comm.mpi, &comm.size);
    MPI_Comm host;
    MPI_Comm_split_type(comm.mpi, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &comm.neighbours);
    MPI_Comm_free(&host);
    return comm;
}

void sm_comm_close(sm_comm *comm)
{
    MPI_Comm_free(&comm->mpi);
}

bool sm_comm_wait(const sm_comm *comm, MPI_Request *request, double patience,
                  void (*meanwhile)(void *user), void *user)
{
    const double began = sm_seconds();
    double waited = 0;
    int done = 0;
    for (;;) {
        if (meanwhile) meanwhile(user);
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        waited = sm_seconds() - began;
        if (done || waited > patience) break;
        if (waited < 2e-3)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
    if (comm->waited) *comm->waited += waited;
    return done;
}

/* Higher ranks wait longer, so that one message comes out when several have failed. */
double sm_comm_patience(const sm_comm *comm)
{
    return 5 + 2 * log2(1 + comm->rank);
}

sm_status sm_agree_or_abort(const sm_comm *comm, sm_status local, const sm_abort_handler *on_abort,
                            sm_error *err)
{
    local = sm_storage_check(local, err);
    if (comm->size == 1) return local;
    const int size = comm->size;
    int first = local == SM_OK ? 2 * size : local == SM_STOPPED ? size + comm->rank : comm->rank;
    const bool in_danger = on_abort && first < size;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm->mpi, &request);

    const double patience = in_danger ? sm_comm_patience(comm) : (double)INFINITY;
    if (!sm_comm_wait(comm, &request, patience, NULL, NULL) && in_danger) {
        on_abort->before_abort(on_abort->user, err);
        MPI_Abort(comm->mpi, SM_FAILED);
    }
    if (first == 2 * size) return SM_OK;
    MPI_Bcast(err, sizeof *err, MPI_BYTE, first % size, comm->mpi);
    return err->code;
}

sm_status sm_agree_among(const sm_comm *comm, sm_status local, sm_error *err)
{
    return sm_agree_or_abort(comm, local, NULL, err);
}

void sm_send(const sm_comm *comm, int to, const void *data, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes; done += SM_GIB) {
        MPI_Request request;
        MPI_Issend((const char *)data + done, (int)sm_min(bytes - done, SM_GIB), MPI_BYTE, to,
                   TAG_BYTES, comm->mpi, &request);
        sm_comm_wait(comm, &request, INFINITY, NULL, NULL);
    }
}

void sm_receive(const sm_comm *comm, int from, void *data, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes; done += SM_GIB) {
        MPI_Request request;
        MPI_Irecv((char *)data + done, (int)sm_min(bytes - done, SM_GIB), MPI_BYTE, from, TAG_BYTES,
                  comm->mpi, &request);
        sm_comm_wait(comm, &request, INFINITY, NULL, NULL);
    }
}

void sm_broadcast(const sm_comm *comm, void *data, uint64_t bytes)
{
    for (uint64_t done = 0; comm->size > 1 && done < bytes; done += SM_GIB)
        MPI_Bcast((char *)data + done, (int)sm_min(bytes - done, SM_GIB), MPI_BYTE, 0, comm->mpi);
}

sm_status sm_broadcast_text(const sm_comm *comm, sm_text *text, sm_error *err)
{
    uint64_t bytes = text->size;
    sm_broadcast(comm, &bytes, sizeof bytes);
    if (comm->rank != 0) {
        text->size = 0;
        sm_text_extend(text, bytes);
    }
    SM_TRY(sm_agree(comm, sm_text_check(text, err), err));
    sm_broadcast(comm, text->data, bytes);
    return SM_OK;
}

static sm_status gather(const sm_comm *comm, const sm_text *mine, sm_text *all, bool everywhere,
                        sm_error *err)
{
    if (comm->size == 1) {
        sm_text_append(all, mine->data, mine->size);
        return mine->failed ? sm_fail_memory(err) : sm_text_check(all, err);
    }
    const uint64_t total = sm_reduce_one(comm, mine->size, sm_merge_add);
    if (total > INT_MAX)
        return sm_fail(err, SM_INVALID, "the inputs' metadata takes over 2 GiB; split the job");
    int *sizes = calloc(2 * (size_t)comm->size, sizeof *sizes);
    char *room = sm_text_extend(all, everywhere || comm->rank == 0 ? total : 0);
    const sm_status rc =
        sm_agree(comm, sizes && room && !mine->failed ? SM_OK : sm_fail_memory(err), err);
    if (rc == SM_OK) {
        int *starts = sizes + comm->size;
        const int size = (int)mine->size;
        MPI_Allgather(&size, 1, MPI_INT, sizes, 1, MPI_INT, comm->mpi);
        for (int r = 1; r < comm->size; r++) starts[r] = starts[r - 1] + sizes[r - 1];
        if (everywhere)
            MPI_Allgatherv(mine->data, size, MPI_BYTE, room, sizes, starts, MPI_BYTE, comm->mpi);
        else
            MPI_Gatherv(mine->data, size, MPI_BYTE, room, sizes, starts, MPI_BYTE, 0, comm->mpi);
    }
    free(sizes);
    return rc;
}

sm_status sm_exchange(const sm_comm *comm, const sm_text *mine, sm_text *all, sm_error *err)
{
    return gather(comm, mine, all, true, err);
}

sm_status sm_collect(const sm_comm *comm, const sm_text *mine, sm_text *all, sm_error *err)
{
    return gather(comm, mine, all, false, err);
}

/* MPI gives a reduction's function no argument of ours. */
static sm_merge *merge_in_use;

static void apply_merge(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)type;
    merge_in_use(into, from, (size_t)*count);
}

void sm_reduce(const sm_comm *comm, void *items, uint64_t count, size_t item_bytes, sm_merge *merge)
{
    if (comm->size == 1) return;
    const double began = sm_seconds();
    MPI_Datatype type;
    MPI_Op op;
    MPI_Type_contiguous((int)item_bytes, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(apply_merge, 1, &op);
    merge_in_use = merge;
    const uint64_t most = SM_REDUCE_BYTES / item_bytes;
    for (uint64_t done = 0; done < count; done += most)
        MPI_Allreduce(MPI_IN_PLACE, (char *)items + done * item_bytes,
                      (int)sm_min(most, count - done), type, op, comm->mpi);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    if (comm->waited) *comm->waited += sm_seconds() - began;
}

static uint64_t either(uint64_t a, uint64_t b)
{
    return a | b;
}

static void merge_words(uint64_t *into, const uint64_t *from, size_t count,
                        uint64_t (*both)(uint64_t, uint64_t))
{
    for (size_t i = 0; i < count; i++) into[i] = both(into[i], from[i]);
}

void sm_merge_add(void *into, const void *from, size_t count)
{
    merge_words(into, from, count, sm_add);
}

void sm_merge_or(void *into, const void *from, size_t count)
{
    merge_words(into, from, count, either);
}

void sm_merge_min(void *into, const void *from, size_t count)
{
    merge_words(into, from, count, sm_min);
}

void sm_merge_max(void *into, const void *from, size_t count)
{
    merge_words(into, from, count, sm_max);
}
