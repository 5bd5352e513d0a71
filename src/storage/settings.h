/* How to reach object stores, from the environment and AWS's profile files. Nothing else is asked.
 * All local. */
#pragma once

#include "base/arena.h"
#include "storage/address.h"

/* What is not set is NULL. Starts zeroed. */
typedef struct {
    const char *key_id, *secret, *token;
    const char *region, *endpoint, *google_endpoint;
    const char *ca_file, *ca_folder;
    int attempts;
    long stall_seconds;
    sm_phrase s3_fault; /* why S3 cannot be used; else empty */
    sm_arena arena;
} sm_store_settings;

void sm_store_settings_load(sm_store_settings *settings);
void sm_store_settings_free(sm_store_settings *settings);

/* Appends the URL of an address, without a query. `region` is the bucket's. */
void sm_store_url(const sm_store_settings *settings, const char *address, const char *region,
                  sm_text *url);

/* The value of `name` in one section of a profile file's text, or NULL. Sets `*found` if the text
 * has that section. */
const char *sm_profile_value(const char *text, const char *section, const char *name, bool *found,
                             sm_arena *arena);

/* Whether it could be the name of a region, and so be part of a host's. */
bool sm_is_region(const char *text);
