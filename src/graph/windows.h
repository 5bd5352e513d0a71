/* Nodes for windows along one axis. They give float64, and fail as those of graph.h do. All local.
 */
#pragma once

#include "graph/graph.h"
#include "kernel/window.h"

/* The input's length and width are filled in. A step, and a length or width of the result, that is
 * 0 becomes the usual one. What the window points to is borrowed. */
const sm_node *sm_node_window(sm_graph *graph, const sm_node *x, int axis, sm_window window);

/* The same where the first axis of `x` and of the result runs over components. */
const sm_node *sm_node_window_of_components(sm_graph *graph, const sm_node *x, int axis,
                                            sm_window window);

/* These add such an axis of length 1, and take it away. */
const sm_node *sm_node_add_components(sm_graph *graph, const sm_node *x);
const sm_node *sm_node_drop_components(sm_graph *graph, const sm_node *x);

/* Whether it holds the states of a recurrence's blocks, which have passes of their own. */
static inline bool sm_node_holds_states(const sm_node *node)
{
    return node->window && node->window->kind >= SM_WINDOW_BLOCK_STATE;
}

enum { SM_LONGEST_WARM_UP = 4096 };

/* Every `step`th value of a recurrence, whose blocks are chosen here. If it takes longer than
 * SM_LONGEST_WARM_UP to forget, earlier passes find its state at the start of each. */
const sm_node *sm_node_recurrence(sm_graph *graph, const sm_node *x, int axis,
                                  sm_recurrence recurrence, sm_edge edge, uint64_t step);
