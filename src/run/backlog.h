/* What is left to do of a pass, according to the journal.
 *
 * A unit is *counted* once a checkpoint has it. That also vouches for what it wrote to scratch or
 * to an HDF5 file, which was synced first. Zarr files are vouched for by their digests instead, so
 * they need no sync, and one that was damaged is made again. */
#pragma once

#include "base/ranges.h"
#include "journal/digests.h"
#include "run/passes.h"

/* Starts zeroed. */
typedef struct {
    bool needed; /* the pass is, by a member or by a later pass */
    const char *folder;
    bool journaled, checkpointed, digested;
    sm_ranges uncounted, unwritten, either;
    uint64_t left;         /* units, on all ranks */
    sm_text checkpoints;   /* on rank 0: those of earlier attempts */
    sm_digest_log digests; /* of this rank */
} sm_backlog;

/* Collective. The folder's name lives in `arena`. */
sm_status sm_backlog_make(const sm_execution *run, const sm_pass *pass, sm_arena *arena,
                          sm_backlog *backlog, sm_error *err);

/* Local. */
void sm_backlog_free(sm_backlog *backlog);
