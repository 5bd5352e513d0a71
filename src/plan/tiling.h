/* Choosing the tile of a pass, which the number of ranks plays no part in. */
#pragma once

#include "plan/cost.h"

/* What a search may choose from: on each axis a multiple of `grain`, up to `limit`. */
typedef struct {
    int ndim;
    uint64_t grain[SM_MAX_DIMS], limit[SM_MAX_DIMS];
    const uint64_t *period; /* of the input, or NULL */
} sm_shape_range;

/* Grows `shape` for as long as that lowers its price, which is infinite for one that is too large.
 * Gives the last price. */
typedef double sm_shape_price(void *user, const uint64_t *shape);
double sm_shape_grow(const sm_shape_range *range, uint64_t *shape, sm_shape_price *price,
                     void *user);

/* Gives the pass its cheapest tile. If none fits, its work is infinite. */
void sm_pass_choose_tile(sm_pass *pass, const sm_limits *limits);

/* Gives it the least tile that its outputs and spans allow, without weighing it. */
void sm_pass_least_tile(sm_pass *pass);
