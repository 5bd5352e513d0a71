/* A *stage* copies a leaf to scratch, for a pass whose grid crosses that of its files. The leaf is
 * then read twice in all, however small the budget. */
#pragma once

#include "plan/cost.h"

/* Gives the pass its cheapest tile, and the stages that are worth it. If nothing fits, its work is
 * infinite. The number of ranks plays no part. */
sm_status sm_pass_fit(sm_pass *pass, sm_compiler *compiler, const sm_limits *limits, sm_error *err);

/* Adds stages to a fitted pass if `limits->ranks` gain by it. This changes no arithmetic. */
sm_status sm_pass_spread(sm_pass *pass, sm_compiler *compiler, const sm_limits *limits,
                         sm_error *err);
