/* A product of two arrays has a frame with the axes of both. It is summed in one of two places.
 *
 * A long sum with a small result is a shared reduction, as a covariance is. Any other product is a
 * leaf of the program that uses it: its one part runs over the leaf's tile and, a piece at a time,
 * along the inner axes. */
#pragma once

#include "graph/matrices.h"
#include "plan/traffic.h"

/* Whether the product, where it is `repeats` times in a frame, is better made once and kept. */
bool sm_matmul_is_kept(const sm_node *product, uint64_t repeats);

/* Whether the leaf is a product, or has one among its parts. */
bool sm_leaf_multiplies(const sm_leaf *leaf);

/* What BLAS takes for all products of a program. */
uint64_t sm_matmul_bytes(const sm_program *program);

/* The box of a leaf's part for a box of the leaf, and the tiles in which it is gone through. */
sm_box sm_matmul_region(const sm_leaf *leaf, const sm_box *box, uint64_t *tile);

/* Shrinks the cell of a program that multiplies. */
void sm_matmul_cell(const sm_program *program, uint64_t *cell);

/* What filling the leaf takes in tiles of `most`. */
sm_read_cost sm_matmul_reading(const sm_leaf *leaf, const sm_box *most, const sm_traversal *how);
