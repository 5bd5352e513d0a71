/* The checksums of what a pass has written, one for each unit, in the pass's folder. All local.
 *
 * Each rank of each attempt appends to a log of its own, so that no page has two writers. Before a
 * run is resumed, one rank moves the logs into a table with a slot for each unit. */
#pragma once

#include "base/file.h"

/* Starts zeroed. */
typedef struct {
    bool open;
    int fd;
    uint64_t bytes;
} sm_digest_log;

/* `writer` names the attempt and the rank. */
sm_status sm_digest_log_add(sm_digest_log *log, const char *folder, const char *writer,
                            uint64_t unit, uint64_t digest, sm_error *err);
void sm_digest_log_close(sm_digest_log *log);

sm_status sm_digests_merge(const char *folder, uint64_t unit_count, sm_error *err);

/* Opens the table that merging has left. */
sm_status sm_digests_open(const char *folder, int *fd, sm_error *err);

/* The slot of a unit, which is 0 if none was written, and what it would be for a digest. */
uint64_t sm_digests_slot(int fd, uint64_t unit);

static inline uint64_t sm_digest_as_slot(uint64_t digest)
{
    return digest | 1;
}
