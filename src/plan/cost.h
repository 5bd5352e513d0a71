/* The time, traffic and memory of a pass whose tile is chosen. */
#pragma once

#include "plan/pass.h"
#include "plan/reads.h"

typedef struct {
    const sm_reads *reads; /* of the pass's view, if it has one */
    uint64_t room_bytes;   /* that the pass may take */
    uint64_t ranks;        /* 1 for any choice that could change a bit */
} sm_scales;

/* From pass->tile, sets the unit, the cell, the chunk cache and the cost. */
void sm_pass_weigh(sm_pass *pass, const sm_scales *scales);

/* The same for a pass that is fed panels, whose tile is a block of its matrix. Its units are
 * a block below the diagonal with its mirror image, or two blocks on the diagonal. */
void sm_blocks_weigh(sm_pass *pass, const sm_scales *scales);

/* The factor by which idle ranks slow `work` in so many units, on a machine of fitting size. */
double sm_idle_penalty(double work, double units);

/* The nanoseconds that the pass and its fillings take on so many ranks. */
double sm_pass_time(const sm_pass *pass, uint64_t ranks);
