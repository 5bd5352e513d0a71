/* Which nodes around windows and matrix products are worth keeping in scratch. A window may need
 * long and narrow tiles that suit neither its input nor its users, and several passes may need its
 * results. */
#pragma once

#include "plan/schedule.h"

typedef struct {
    const sm_node *node;
    bool kept;
    bool borders; /* it is a window or the input of one */
} sm_keeping_choice;

typedef struct {
    sm_keeping_choice *choices;
    size_t count;
} sm_keeping;

/* Gives the price of the best schedule with these choices. */
typedef sm_status sm_keeping_price(sm_result *result, const sm_resources *resources,
                                   const sm_keeping *keeping, double *price, sm_error *err);

/* Tries the choices one by one. The number of ranks plays no part. */
sm_status sm_keeping_choose(sm_result *result, const sm_resources *resources,
                            sm_keeping_price *price, sm_arena *arena, sm_keeping *keeping,
                            sm_error *err);
