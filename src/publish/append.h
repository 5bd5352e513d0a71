/* output.append: a result continues the arrays that its output holds. All local; nothing is
 * written. */
#pragma once

#include "catalog/describe.h"
#include "publish/neighbours.h"
#include "script/result.h"

/* Puts the members in the types, units and chunks of the stored arrays. Each then begins with the
 * stored values of the chunks that it has to write again, at the offset of those. To verify, it is
 * placed where the stored coordinate has its values. */
sm_status sm_append_fit(sm_context *context, const sm_entry *entry, sm_result *result,
                        sm_error *err);

/* append_check.c: refuses a fitted result that would leave arrays of its groups short. */
sm_status sm_append_check(sm_context *context, sm_neighbours *neighbours, const sm_entry *entry,
                          const sm_catalog *catalog, const sm_result *result, sm_error *err);

/* append_coordinate.c. `values` is the new part of the coordinate of the axis, as it will be
 * stored. `stored` is NULL if it is the first, and then `attrs` are its own. */
typedef struct {
    sm_graph *graph;
    const sm_node *values;
    const sm_description *stored;
    const sm_node *stored_values;
    const sm_attrs *attrs;
    const char *shown; /* "archive.zarr: time" */
} sm_continuation;

/* Refuses numbers that do not go on in one direction, and names that are there already. */
sm_status sm_continuation_check(const sm_continuation *c, sm_error *err);

/* Where the stored coordinate has the first of the new values, with room for the rest. */
sm_status sm_continuation_find(const sm_continuation *c, uint64_t *position, sm_error *err);
