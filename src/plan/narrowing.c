/* A quantile is selected from values that one rank holds, or narrowed down in a few passes. */
#include "numeric/groups.h"
#include "plan/planning.h"

#include <math.h>

enum { SURELY_HELD = 32 * 1024, LEAST_BITS = 4, MOST_BITS = 16 };

/* The leading bits of a float64 in which these values can differ. */
static int significant_bits(const sm_node *x)
{
    enum { SIGN_AND_EXPONENT = 12 };
    while (x->kind == SM_NODE_VIEW) x = x->inputs[0];
    if (x->kind != SM_NODE_CAST || x->unpacking) return 64;
    const sm_type type = x->inputs[0]->type;
    const int bits = type == SM_FLOAT32 ? 23 : 8 * (int)sm_type_bytes(type);
    return bits > 52 ? 64 : SIGN_AND_EXPONENT + bits;
}

/* The counts of all quantiles of the array are to fit one pass, and to be small beside it. */
static int bits_per_round(const sm_planning *p, const sm_node *node)
{
    uint64_t slots = 0;
    for (const sm_pending *other = p->goals; other < p->goals + p->goal_count; other++)
        if (other->goal.reduces && sm_statistic_is_quantile(&other->goal.node->statistic) &&
            other->goal.node->inputs[0] == node->inputs[0] && other->goal.node->type == SM_FLOAT64)
            slots = sm_add(slots, sm_node_volume(other->goal.node));
    const uint64_t counts = sm_min(sm_planning_limits(p).room_bytes / 2 / sizeof(uint64_t),
                                   sm_node_volume(node->inputs[0]) / 8);
    int bits = MOST_BITS;
    while (bits > LEAST_BITS && counts >> bits < slots) bits--;
    return bits;
}

static sm_status price_of_holding(const sm_planning *p, sm_goal goal, double *price)
{
    const sm_groups *groups = goal.node->groups;
    double in_runs = INFINITY;
    goal.scope = SM_SCOPE_RUNS;
    if (groups && groups->starts) SM_TRY(sm_price_alone(p, goal, &in_runs));
    goal.scope = SM_SCOPE_UNIT;
    SM_TRY(sm_price_alone(p, goal, price));
    *price = fmin(*price, in_runs);
    return SM_OK;
}

sm_status sm_choose_narrowing(const sm_planning *p, sm_goal *goal)
{
    const sm_node *node = goal->node, *x = node->inputs[0];
    if (node->statistic.narrowing.bits ||
        sm_extent_on(x->ndim, x->shape, node->axes) <= SURELY_HELD)
        return SM_OK;
    sm_graph *graph = p->compiler->graph;
    const int all = significant_bits(x), most = bits_per_round(p, node);
    const int rounds = (all + most - 1) / most;
    const sm_node *first = NULL, *last = NULL;
    for (int round = 0, known = 0; round < rounds; round++) {
        const int bits = (all - known + rounds - round - 1) / (rounds - round);
        last = sm_node_narrow(graph, node, last, (sm_narrowing){known, bits, round + 1 == rounds});
        if (!first) first = last;
        known += bits;
    }
    SM_TRY(sm_graph_check(graph, p->err));

    sm_temporary prefix = {.node = first};
    double held, counted;
    SM_TRY(price_of_holding(p, *goal, &held));
    SM_TRY(sm_price_alone(p, (sm_goal){first, .temporary = &prefix, .reduces = true}, &counted));
    if (!isfinite(held) || rounds * counted < held) goal->node = last;
    return SM_OK;
}
