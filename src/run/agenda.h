/* What is left to do of a pass, according to the journal.
 *
 * A unit is *counted* once a checkpoint has it. That also vouches for what it wrote to scratch or
 * to an HDF5 file, which was synced first. Zarr files are vouched for by their digests instead, so
 * they need no sync, and one that was damaged is made again. */
#pragma once

#include "base/ranges.h"
#include "run/digests.h"
#include "run/loop.h"

/* Starts zeroed. */
typedef struct {
    sm_path folder;
    bool journaled, checkpointed, digested;
    sm_ranges uncounted, unwritten, either;
    uint64_t left;         /* units, on all ranks */
    sm_text checkpoints;   /* on rank 0: those of earlier attempts */
    sm_digest_log digests; /* of this rank */
} sm_agenda;

/* Collective. */
sm_status sm_agenda_make(const sm_course *course, const sm_pass *pass, sm_agenda *agenda,
                         sm_error *err);

/* Local. */
void sm_agenda_free(sm_agenda *agenda);

sm_sink_spec sm_sink_spec_for(const sm_course *course, const sm_comm *comm, const sm_pass *pass);
