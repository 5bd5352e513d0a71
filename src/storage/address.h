/* The parts of an address, and text on its way into and out of a URL. Pure. */
#pragma once

#include "base/text.h"

typedef enum { SM_SCHEME_HTTP, SM_SCHEME_S3, SM_SCHEME_GS } sm_scheme;

typedef struct {
    sm_scheme scheme;
    const char *bucket; /* or the host; it ends where `bucket_length` says */
    int bucket_length;
    const char *key; /* without its leading slash */
} sm_address;

/* For text of which sm_is_address holds. */
sm_address sm_address_parse(const char *text);

/* What is wrong with an address, or NULL. Such an address is never shown, as it may hold keys. */
const char *sm_address_fault(const char *text);

/* Appends `text`, escaping all but unreserved characters and those in `spared`. */
void sm_url_escape(sm_text *url, const char *text, size_t bytes, const char *spared);

/* Appends an http or https address, escaping only what its user cannot have meant as an escape. */
void sm_url_of_http(sm_text *url, const char *address);

/* Undoes the escapes of a form in place. Gives false for one that is malformed or a NUL. */
bool sm_url_unescape(char *text);
