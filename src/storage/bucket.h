/* Changing objects in S3. Every call is local.
 *
 * A change is only sent, so that many are on their way at once, in no order. Its failure comes from
 * a later call, and at the latest from sm_bucket_settle. */
#pragma once

#include "base/checked.h"
#include "storage/storage.h"

/* A larger object goes in parts of this size, of which S3 takes 10,000. */
#define SM_PART_BYTES (8 * SM_MIB)
#define SM_MOST_UPLOAD_BYTES (10000 * SM_PART_BYTES)

/* An object that is being written. It appears whole or not at all. Starts zeroed. */
typedef struct {
    char *address;
    uint64_t mark;
    sm_text part;       /* being filled */
    sm_text id, listed; /* of a multipart upload, and of its parts that have arrived */
    int parts;
} sm_upload;

sm_status sm_upload_begin(sm_upload *upload, const char *address, sm_error *err);
sm_status sm_upload_append(sm_upload *upload, const void *data, uint64_t bytes, sm_error *err);

/* Makes the object if `status` is a success, and otherwise leaves nothing of it. Accepts an upload
 * that has not begun. */
sm_status sm_upload_end(sm_upload *upload, sm_status status, sm_error *err);

/* Uploads a file, with its sm_path_mark. */
sm_status sm_bucket_put_file(const char *address, const char *path, sm_error *err);

/* The store does the copying. */
sm_status sm_bucket_copy(const char *from, const char *to, uint64_t bytes, sm_error *err);

/* Nothing there is a success. */
sm_status sm_bucket_remove(const char *address, sm_error *err);

/* Waits for all changes. Gives `status` if that is a failure already. */
sm_status sm_bucket_settle(sm_status status, sm_error *err);

/* A small object as it is now, for agreeing with other jobs. These two wait for their reply. */
typedef struct {
    char version[128]; /* empty if there is no such object */
    char text[512];
} sm_small_object;

sm_status sm_bucket_look(const char *address, sm_small_object *object, sm_error *err);

/* Writes `text` only if the object still has that version; `*done` tells. */
sm_status sm_bucket_swap(const char *address, const char *version, const char *text, bool *done,
                         sm_error *err);
