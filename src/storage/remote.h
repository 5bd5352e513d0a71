/* The object stores' side of storage, for this folder alone. All calls come from the one thread
 * that runs the job. */
#pragma once

#include "storage/request.h"

/* session.c: what lasts for a run. */

/* The most that is on its way at once, in one direction. */
uint64_t sm_remote_window_bytes(void);

/* A new request, or NULL without memory. */
sm_request *sm_remote_request(const char *method, const char *address);
void sm_remote_send(sm_request *request);

/* Waits for the reply. Fails, with "cannot <verb> <address>: ...", unless that is a success or has
 * the HTTP status `accepted`. */
sm_status sm_remote_await(sm_request *request, const char *verb, long accepted, sm_error *err);

/* pieces.c: ranges of objects, fetched ahead or kept. An opening of NULL is the first block. */
sm_status sm_remote_open(const char *address, const sm_opening *opening, sm_stat *stat,
                         sm_error *err);
void sm_remote_hint_opening(const char *address, const sm_opening *opening);
sm_status sm_remote_read(const sm_blob *blob, void *data, uint64_t bytes, uint64_t offset,
                         sm_error *err);
void sm_remote_hint(const sm_blob *blob, uint64_t bytes, uint64_t offset);
void sm_remote_forget_object(const char *address);

/* listing.c: as sm_storage_list, but only the names that begin with `start`. */
sm_status sm_remote_list(const char *folder, const char *start, bool deep, sm_storage_visit *visit,
                         void *user, sm_error *err);

/* bucket.c: gives up the changes that are on their way. */
void sm_bucket_abandon(void);
