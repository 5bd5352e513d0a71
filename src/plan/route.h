/* A route is one way to a result: a choice of the ops whose operands are measured in cells, and
 * the passes that follow from it. */
#pragma once

#include "plan/reads.h"
#include "plan/schedule.h"

typedef struct {
    sm_result *result;
    const sm_means *means;
    sm_arena *arena;
    sm_view_traits traits;
    const bool *local; /* for each op */
} sm_route;

/* Chooses the passes for any number of ranks. */
sm_status sm_route_plan(const sm_route *route, sm_schedule *schedule, sm_error *err);

/* The most values that cells may have to span. */
enum { SM_MOST_SPANNED = 128 * 1024 };
