/* One request to an object store, with its retries and redirects. A thread of its own moves the
 * bytes, so that transfers go on while the rank computes. All local. */
#pragma once

#include "storage/storage.h"

#include <stdatomic.h>

/* The header by which an upload keeps its sm_stat.mark. */
#define SM_MARK_HEADER "x-amz-meta-slabmill-mark"

/* Its owner fills the first part, and touches nothing between starting it and its end. */
typedef struct sm_request {
    const char *method;
    char *address;
    sm_text query;   /* "name=value&...", escaped */
    sm_text headers; /* "name:value" in lower case, each with its NUL */
    sm_text body;
    uint64_t offset, bytes; /* a range to read into `data`, unless `bytes` is 0 */
    bool at_end;            /* the range is the object's last bytes */
    int connections;        /* the most that may be open, of all requests */
    bool once;              /* no retries */

    /* The reply. */
    bool failed;
    long status; /* of HTTP; 0 if there was none */
    sm_phrase reason;
    unsigned char *data; /* `offset` and `bytes` now tell what it holds */
    sm_text text;        /* a body that is no range */
    sm_stat stat;
    char etag[128];
    int64_t clock_lead_ns; /* of the server over ours, where they clearly differ */

    /* For the thread. */
    atomic_bool ended, awaited, abandoned;
    atomic_bool withdrawn; /* by its owner, at any time: it ends once no attempt is running */
    struct sm_request *next;
    struct sm_exchange *exchange;
    char *location; /* that it was redirected to */
    int attempts, redirects;
    double not_before;
} sm_request;

/* A request that cannot start ends at once, as failed. */
void sm_request_start(sm_request *request);

/* Gives false if it has not ended within that time. */
bool sm_request_wait(sm_request *request, double seconds);

/* Gives up a request that has not ended. It is the thread's to free if this gives true. */
bool sm_request_abandon(sm_request *request);

/* Ends the thread and its connections. No request may be left. */
void sm_requests_end(void);

/* session.c. For the owner. Accepts NULL, and leaves one that is on its way to the thread. */
void sm_request_free(sm_request *request);

/* Frees it at once, so no other thread may have it. */
void sm_request_destroy(sm_request *request);
