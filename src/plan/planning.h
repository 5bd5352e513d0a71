/* One schedule while it is made. goals.c finds what has to be computed, grouping.c puts that into
 * passes, naming.c says what they do, and schedule.c decides their order. */
#pragma once

#include "plan/layout.h"
#include "plan/schedule.h"
#include "plan/stage.h"

/* A goal that has no pass yet, or has just been given one. */
typedef struct {
    sm_goal goal;
    sm_program alone;
    bool awaited; /* by goals that do more than write it */
    bool done;
    bool refused; /* by the pass at hand, or by an earlier one if `delayed` */
    bool delayed;
} sm_pending;

typedef struct {
    sm_result *result;
    const sm_resources *resources;
    sm_compiler *compiler;
    sm_layout_terms terms;
    sm_pending *goals;
    size_t goal_count;
    uint64_t held_bytes; /* by now */
    sm_schedule schedule;
    sm_error *err;
} sm_planning;

static inline sm_limits sm_planning_limits(const sm_planning *p)
{
    return (sm_limits){p->resources->sink, sm_less(p->resources->budget_bytes, p->held_bytes), 1};
}

/* Whether all that it needs is planned. */
bool sm_program_is_ready(const sm_program *program);

/* Lists the members, and the temporaries that they need in turn. */
sm_status sm_find_goals(sm_planning *p);

/* Crops the reductions of which the goals read little. They must then be listed again. */
sm_status sm_crop_goals(const sm_planning *p);

/* Of a pass that makes only this goal. */
sm_status sm_price_alone(const sm_planning *p, sm_goal goal, double *price);

/* Gives a quantile's goal the last of several rounds as its node, if that is better. */
sm_status sm_choose_narrowing(const sm_planning *p, sm_goal *goal);

/* Gives a goal that reduces by groups a join of several reductions as its node, if that is better.
 */
sm_status sm_choose_batches(const sm_planning *p, sm_goal *goal);

/* The pass of a goal in blocks. */
sm_status sm_plan_blocks(const sm_planning *p, sm_goal goal, sm_pass *pass);

/* The ready goal with the largest frame that `seed` can share a pass with; perhaps itself. */
sm_pending *sm_find_host(const sm_planning *p, sm_pending *seed);

/* A pass on the frame of `host`, with all ready goals that are worth joining it. They are marked
 * done, unless not even the host fits. */
sm_status sm_group_goals(sm_planning *p, sm_pending *host, sm_pass *pass);

void sm_name_goal(const sm_result *result, const sm_goal *goal, sm_phrase *what);
sm_status sm_name_pass(const sm_planning *p, bool delayed, sm_pass *pass);
