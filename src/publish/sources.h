/* The stored arrays that a job reads, so that none is replaced, by whatever name. All local. */
#pragma once

#include "catalog/catalog.h"
#include "publish/entry.h"

/* Starts zeroed. It is found once for all results that have the same inputs. */
typedef struct {
    uint64_t key;
    sm_text identities; /* sorted */
} sm_sources;

/* Whether the array `name` of the entry's output is one of the catalogs', or holds values of one.
 * `version` tells them from the catalogs of other calls. */
sm_status sm_sources_include(sm_sources *sources, const sm_catalog *catalogs, size_t count,
                             uint64_t version, const sm_entry *entry, const char *name, bool *found,
                             sm_error *err);

/* The same for one input array. */
sm_status sm_sources_of_one_include(const char *path, const char *array, const sm_entry *entry,
                                    const char *name, bool *found, sm_error *err);

void sm_sources_free(sm_sources *sources);
