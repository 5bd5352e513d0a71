/* Where stored bytes come from. Readers of formats use these calls, and none of the system's.
 * Every call is local, and every failure names the path. */
#pragma once

#include "base/file.h"

typedef enum {
    SM_STORED_NOTHING,
    SM_STORED_FILE,
    SM_STORED_FOLDER,
    SM_STORED_OTHER
} sm_stored_kind;

typedef struct {
    sm_stored_kind kind;
    uint64_t bytes;
    uint64_t stamp; /* changes when a file does */
} sm_stat;

/* A file that is open for reading. Starts zeroed, which is closed. */
typedef struct {
    char *path;
    sm_stat stat; /* when it was opened */
    int fd;
} sm_blob;

/* A folder opens too, as its `stat` shows. After a failure the blob is closed. */
sm_status sm_blob_open(const char *path, sm_blob *blob, sm_error *err);

/* Reads exactly `bytes` bytes; a file that ends early is a failure. */
sm_status sm_blob_read(const sm_blob *blob, void *data, uint64_t bytes, uint64_t offset,
                       sm_error *err);

/* Says that those bytes will be read soon, after all that were hinted before. */
void sm_blob_hint(const sm_blob *blob, uint64_t bytes, uint64_t offset);

/* Moves an open blob to a new owner. */
static inline sm_blob sm_blob_take(sm_blob *blob)
{
    const sm_blob taken = *blob;
    *blob = (sm_blob){0};
    return taken;
}

/* Accepts a closed one. */
void sm_blob_close(sm_blob *blob);
