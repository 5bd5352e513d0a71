/* What a run knows of object stores as a whole: its memory for them. And the first failure of any
 * storage. */
#include "base/checked.h"
#include "storage/remote.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_WINDOW_BYTES (2 * SM_MIB)
#define MOST_WINDOW_BYTES (64 * SM_MIB)
#define CONNECTION_BYTES (192 * SM_KIB) /* libcurl's buffers, and those of TLS */

/* A request to stop lets a healthy transfer end, so that its unit is not lost. */
#define PATIENCE_SECONDS 2.0

static struct {
    uint64_t budget_bytes;
    const volatile sig_atomic_t *stop;
    sm_error failure;
} session;

static uint64_t window_for(uint64_t budget_bytes)
{
    return sm_max(LEAST_WINDOW_BYTES, sm_min(MOST_WINDOW_BYTES, budget_bytes / 8));
}

static uint64_t connections_for(uint64_t window_bytes)
{
    return sm_max(8, sm_min(64, window_bytes / (SM_MIB / 2)));
}

/* A quarter more is for the blocks of metadata that are kept. */
uint64_t sm_storage_memory_bytes(uint64_t budget_bytes)
{
    const uint64_t window = window_for(budget_bytes);
    return window + window / 4 + connections_for(window) * CONNECTION_BYTES;
}

void sm_storage_set_budget(uint64_t budget_bytes)
{
    session.budget_bytes = budget_bytes;
}

uint64_t sm_remote_window_bytes(void)
{
    return window_for(session.budget_bytes ? session.budget_bytes : UINT64_MAX);
}

void sm_storage_begin(const volatile sig_atomic_t *stop)
{
    session.stop = stop;
}

void sm_storage_end(void)
{
    sm_storage_forget();
    sm_bucket_abandon();
    sm_requests_end();
    session.budget_bytes = 0;
    session.stop = NULL;
    session.failure.code = SM_OK;
}

bool sm_storage_has_failed(void)
{
    return session.failure.code != SM_OK;
}

sm_status sm_storage_remember(sm_status status, const sm_error *err)
{
    if (status != SM_OK && !sm_storage_has_failed()) session.failure = *err;
    return status;
}

sm_status sm_storage_check(sm_status status, sm_error *err)
{
    if (!sm_storage_has_failed()) return status;
    const bool stopped = session.failure.code == SM_STOPPED;
    if (status != SM_OK && !stopped && strstr(err->message, session.failure.message)) return status;
    *err = session.failure;
    return err->code = status == SM_INVALID && !stopped ? SM_INVALID : err->code;
}

sm_request *sm_remote_request(const char *method, const char *address)
{
    sm_request *request = calloc(1, sizeof *request);
    if (request && (request->address = strdup(address))) {
        request->method = method;
        return request;
    }
    free(request);
    return NULL;
}

void sm_remote_send(sm_request *request)
{
    request->connections = (int)connections_for(sm_remote_window_bytes());
    request->once = sm_storage_has_failed();
    if (request->bytes) request->data = malloc(request->bytes);
    request->failed = (request->bytes && !request->data) || request->query.failed ||
                      request->headers.failed || request->body.failed;
    if (request->failed) {
        request->reason = (sm_phrase){"out of memory"};
        request->ended = true;
    } else {
        sm_request_start(request);
    }
}

sm_status sm_remote_await(sm_request *request, const char *verb, long accepted, sm_error *err)
{
    while (!sm_request_wait(request, PATIENCE_SECONDS))
        if (session.stop && *session.stop)
            return sm_fail(err, SM_STOPPED, "stopped while waiting for %s", request->address);
    if (!request->failed || (accepted && request->status == accepted)) return SM_OK;
    return sm_fail(err, SM_FAILED, "cannot %s %s: %s", verb, request->address,
                   request->reason.text);
}

void sm_request_destroy(sm_request *request)
{
    sm_text_free(&request->query);
    sm_text_free(&request->headers);
    sm_text_free(&request->body);
    sm_text_free(&request->text);
    free(request->address);
    free(request->location);
    free(request->data);
    free(request);
}

void sm_request_free(sm_request *request)
{
    if (request && !(request->connections && sm_request_abandon(request)))
        sm_request_destroy(request);
}
