/* Choosing the tile of a pass, and whether its input goes through a stage. */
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

/* Gives the pass its cheapest tile, and a filling if a stage is worth it. If nothing fits, its
 * work is infinite. The number of ranks plays no part. */
sm_status sm_pass_fit(sm_pass *pass, const sm_scales *scales, sm_arena *arena, sm_error *err);

/* Adds a stage to a fitted pass if `scales->ranks` gain by it. This changes no arithmetic. */
sm_status sm_pass_spread(sm_pass *pass, const sm_scales *scales, sm_arena *arena, sm_error *err);

/* What choices between passes go by: the work of the pass and its fillings, and their idle ranks.
 */
double sm_pass_price(const sm_pass *pass);
