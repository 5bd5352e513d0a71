/* Shares independent batches among ranks: the large ones together, the rest as a task farm. */
#pragma once

#include "context/context.h"
#include "publish/entry.h"

/* Collective over the communicator that it is given. */
typedef sm_status sm_batch_run(void *user, const sm_comm *comm, const sm_batch *batch,
                               sm_error *err);

/* Collective. All ranks share each batch that would keep one of them busy long after the others.
 * The rest are dealt by size, and run alone. Sorts the batches. */
sm_status sm_run_batches(sm_context *context, const sm_comm *comm, sm_batch *batches, size_t count,
                         sm_batch_run *run, void *user, sm_error *err);
