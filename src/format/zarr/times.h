/* When the chunk files of Zarr arrays last changed. Every call is local.
 *
 * Chunks are too many to stamp, so a change shows as a time (ctime) later than some start. A chunk
 * that was removed shows in the time of its folder. */
#pragma once

#include "base/file.h"
#include "format/reader.h"

/* Sets of chunk files. Starts zeroed. A set takes a few words for each axis, and more only where
 * its selection skips files. */
typedef struct {
    sm_text records;
} sm_chunk_sets;

/* Adds one of `parts` equal shares of the files that hold a selection. Does nothing for an array
 * whose chunks are not files. No pick may be empty. */
sm_status sm_chunk_sets_add(sm_chunk_sets *sets, const sm_origin *origin, const sm_pick *picks,
                            uint64_t part, uint64_t parts, sm_error *err);

/* Calls `visit` with the time, in nanoseconds, of each file of the sets and of the folders that
 * would show its loss, until one call fails. `key` is the path below `folder`, or "". */
typedef sm_status sm_chunk_time_visit(void *user, const char *folder, const char *key,
                                      uint64_t changed_ns, sm_error *err);
sm_status sm_chunk_sets_visit(const sm_chunk_sets *sets, sm_chunk_time_visit *visit, void *user,
                              sm_error *err);
