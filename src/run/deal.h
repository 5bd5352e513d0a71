/* Shares independent jobs among ranks. */
#pragma once

#include "run/task.h"

/* Some entries that are run together. */
typedef struct {
    const sm_entry *entries;
    size_t count;
    double work;
    uint64_t bytes;
} sm_lot;

sm_lot sm_lot_of(const sm_entry *entries, size_t count);

/* Collective over the communicator that it is given. */
typedef sm_status sm_lot_run(void *user, const sm_comm *comm, const sm_lot *lot, sm_error *err);

/* Collective. All ranks share each lot that would keep one of them busy long after the others.
 * The rest are dealt by size, and run alone. Sorts the lots. */
sm_status sm_deal(sm_context *context, const sm_comm *comm, sm_lot *lots, size_t count,
                  sm_lot_run *run, void *user, sm_error *err);
