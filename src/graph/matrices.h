/* Nodes of linear algebra. All compute and give float64. All local. */
#pragma once

#include "graph/graph.h"

/* The axes that a node is not merely repeated along. */
sm_axes sm_node_varying_axes(const sm_node *x);

/* Its first position along `axes`, which stay. */
const sm_node *sm_node_first_along(sm_graph *graph, const sm_node *x, sm_axes axes);

/* The sum of x * y along `axes`, which stay with length 1. The two have one shape. Each should be
 * repeated along some other axis, as there is no matrix to multiply otherwise. */
const sm_node *sm_node_matmul(sm_graph *graph, const sm_node *x, const sm_node *y, sm_axes axes);

static inline bool sm_node_is_matmul(const sm_node *node)
{
    return node->kind == SM_NODE_PRODUCT && node->input_count == 2;
}

/* An input of such a product, with length 1 on the axes that it is repeated along. */
const sm_node *sm_matmul_operand(sm_graph *graph, const sm_node *product, size_t side);

/* The most rows for which LAPACK can count its work space. */
enum { SM_MAX_LINALG_SIDE = 32000 };

/* These take square matrices on the last two axes. */

/* Of symmetric ones, whose lower triangles are used. The first row of each result has the rising
 * eigenvalues. With `vectors` a row for each of those follows, whose largest entry is positive. */
const sm_node *sm_node_eigen(sm_graph *graph, const sm_node *a, bool vectors);

/* For each row of `b`, the row x for which a x is that. The other axes are those of `a`. */
const sm_node *sm_node_solve(sm_graph *graph, const sm_node *a, const sm_node *b);
