/* From values to the stored ones that stand for them: the reverse of sm_node_unpack. All local. */
#pragma once

#include "graph/graph.h"

typedef enum {
    SM_PACK_ROUNDED, /* to the nearest stored value */
    SM_PACK_VALUES,  /* the same, but a fraction fails in a plain integer type, and so does a value
                        that would read as missing */
    SM_PACK_TIMES    /* as values, but no type may round them by more than 1e-6 */
} sm_packing_care;

/* Replaces `*x` by a node of `type`. A value that does not fit fails the run, with a message that
 * begins with `name`. Times must be in the stored units already. */
sm_status sm_node_pack(sm_graph *graph, const sm_node **x, sm_type type,
                       const sm_unpacking *unpacking, sm_packing_care care, const char *name,
                       sm_error *err);
