/* Version 4 of AWS's signatures, for S3. Pure. */
#pragma once

#include "storage/settings.h"

#include <time.h>

typedef struct {
    const char *method, *url; /* which is escaped, and has a path */
    const char *region;
    const sm_text *body; /* NULL leaves it unsigned */
    time_t now;
} sm_signing;

/* Adds to `headers` (as in sm_request) those that sign them and the request. */
void sm_sign(const sm_store_settings *keys, const sm_signing *request, sm_text *headers);
