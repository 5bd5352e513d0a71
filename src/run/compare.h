/* Takes the values of an array as a sink would, and compares them with those that are stored. A
 * difference is no failure: it is collected in the context. All local. */
#pragma once

#include "catalog/describe.h"
#include "context/context.h"
#include "format/sink.h"

/* Starts zeroed but for the first four. */
typedef struct {
    sm_context *context;
    const char *path;
    const sm_target *target;
    bool exact; /* floats too must be equal to the bit */

    sm_reader reader;
    sm_arena arena;
    sm_description stored;
    sm_bytes values;
} sm_comparison;

sm_status sm_compare(sm_comparison *comparison, const sm_slab *values, sm_error *err);
void sm_comparison_free(sm_comparison *comparison);
