/* A result while append.c fits it to the stored arrays. All local. */
#pragma once

#include "publish/append.h"

/* One group of the output. */
typedef struct {
    sm_context *context;
    const sm_entry *entry;
    sm_result *result;
    sm_graph *graph;
    const char *axis, *where;
    const char *coordinate; /* the name of the axis's, with the group */
    uint64_t length;        /* that it has there */
    uint64_t position;      /* of the new values in it */

    /* Of the coordinate before the member at hand, which may be its bounds. */
    sm_attrs parent, stored_parent;
} sm_fitting;

/* A member, and the array that it continues. */
typedef struct {
    sm_member *member;
    sm_description stored;
    const sm_node *stored_values;
    const char *shown;
} sm_pairing;

/* append_values.c. The first gives the member's values the stored type, packing and units. The
 * second gives it the stored attributes, once it is known whether it grows in place. */
sm_status sm_fit_values(sm_fitting *f, const sm_pairing *p, sm_error *err);
sm_status sm_fit_attrs(const sm_fitting *f, const sm_pairing *p, sm_error *err);
