/* One attempt at a request, and what comes of it. For the thread of transport.c alone. */
#pragma once

#include "storage/request.h"
#include "storage/settings.h"

#include <curl/curl.h>

/* What attempts learn, for those after them. */
typedef struct {
    sm_store_settings settings;
    struct {
        uint64_t bucket; /* a hash of its name */
        char region[64];
    } moved[16];
    size_t moved_count;
    time_t clock_lead; /* of S3, once it has refused our time */
} sm_client;

typedef enum {
    SM_ENDED,    /* well or not */
    SM_AGAIN,    /* at `not_before`, if attempts are left */
    SM_THROTTLED /* the same, and the server wants fewer requests */
} sm_verdict;

/* Gives a handle to run, or NULL for a request that has failed. */
CURL *sm_exchange_begin(sm_client *client, sm_request *request);
CURL *sm_exchange_handle(const sm_request *request);

/* Puts the reply in the request, or the reason for a failure. */
sm_verdict sm_exchange_judge(sm_client *client, sm_request *request, CURLcode outcome);
void sm_exchange_end(sm_request *request);
