/* The time, traffic and memory of a pass whose tile is chosen. */
#pragma once

#include "plan/pass.h"

typedef struct {
    const sm_sink_ops *sink;
    uint64_t room_bytes; /* that the pass may take */
    uint64_t ranks;      /* 1 for any choice that could change a bit */
} sm_limits;

/* From pass->tile, sets the unit, the cell, the chunk cache and the cost. */
void sm_pass_weigh(sm_pass *pass, const sm_limits *limits);

/* The factor by which idle ranks slow `work` in so many units, on a machine of fitting size. */
double sm_idle_penalty(double work, double units);

/* The nanoseconds that the pass and its stages take on so many ranks. */
double sm_pass_time(const sm_pass *pass, uint64_t ranks);

/* What choices between passes go by: the work of the pass and its stages, and their idle ranks. */
double sm_pass_price(const sm_pass *pass);
