/* For the constructors. All local. */
#pragma once

#include "graph/graph.h"

/* The graph's node that equals `wanted`, which is added if there is none. Its shape, inputs and
 * mapping are copied. Gives NULL if one of its inputs is. */
const sm_node *sm_graph_intern(sm_graph *graph, const sm_node *wanted);

/* Keeps the first failure, and gives NULL. */
const sm_node *sm_graph_fail(sm_graph *graph, sm_status status, const char *format, ...)
    SM_PRINTF(3, 4);

/* The type that a statistic of values of this type is computed and given in. */
sm_type sm_reduced_type(sm_type type, sm_statistic_kind kind);
