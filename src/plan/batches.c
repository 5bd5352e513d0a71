/* The sums of a climatology of large maps are too many to share, and its groups too few to be the
 * units of many ranks. It is then made a few groups at a time. Each batch has a pass that reads
 * only its own positions, so the input is still read once. */
#include "numeric/groups.h"
#include "plan/planning.h"

#include <math.h>

enum { MOST_BATCHES = 32, SLOT_BYTES = 2 * sizeof(sm_exact) + sizeof(sm_mark) };

#define WORTH_BATCHES 0.9 /* of the price, as each pass ends in an exchange */

static sm_range batch_at(uint64_t groups, uint64_t batches, uint64_t index)
{
    return (sm_range){sm_share_start(groups, batches, index),
                      sm_share_start(groups, batches, index + 1)};
}

static const sm_node *reduce_batch(sm_graph *graph, const sm_node *node, sm_range batch)
{
    const sm_groups *groups = node->groups;
    const uint64_t start = groups->starts[batch.begin], count = groups->starts[batch.end] - start;
    const int axis = __builtin_ctz(groups->axes);
    const sm_node *x = node->inputs[0];
    sm_mapping mapping[SM_MAX_DIMS];
    sm_box box = sm_box_whole(x->ndim, x->shape);
    sm_mapping_identity(x->ndim, x->shape, mapping);
    box.count[axis] = count;
    mapping[axis].pick =
        sm_pick_part(&(sm_pick){x->shape[axis], 0, 1, groups->order, x->shape[axis]}, start, count);
    sm_mapping_simplify(x->ndim, mapping);
    const sm_node *labels = sm_node_view(graph, node->inputs[1], x->ndim, box.count, mapping);
    return sm_node_reduce_groups(
        graph, sm_node_view(graph, x, x->ndim, box.count, mapping), node->axes, node->statistic,
        sm_node_subtract(graph, labels, sm_node_real(graph, (double)batch.begin)),
        batch.end - batch.begin, node->axis);
}

sm_status sm_choose_batches(const sm_planning *p, sm_goal *goal)
{
    const sm_node *node = goal->node;
    if (!node->groups->starts || node->statistic.kind > SM_STATISTIC_COUNT ||
        node->type != SM_FLOAT64)
        return SM_OK;
    /* Every statistic gets the same batches, so that they can share their passes. */
    const uint64_t groups = node->groups->count,
                   group_bytes = sm_mul(sm_node_volume(node) / groups, SLOT_BYTES),
                   room = sm_less(sm_planning_limits(p).room_bytes, sm_node_bytes(node)),
                   batches = sm_ceil_div(groups, sm_max(1, room / 2 / group_bytes));
    if (batches == 1 || batches > MOST_BATCHES) return SM_OK;

    sm_graph *graph = p->compiler->graph;
    const sm_node *parts[MOST_BATCHES];
    graph->where = node->where;
    for (uint64_t b = 0; b < batches; b++)
        parts[b] = reduce_batch(graph, node, batch_at(groups, batches, b));
    const sm_node *joined = sm_node_join(graph, parts, batches, node->axis);
    SM_TRY(sm_graph_check(graph, p->err));

    double whole = INFINITY, price, apart = 0;
    for (sm_goal tried = *goal; tried.scope <= SM_SCOPE_RUNS; tried.scope++) {
        if (tried.scope == SM_SCOPE_CELL) continue;
        SM_TRY(sm_price_alone(p, tried, &price));
        whole = fmin(whole, price);
    }
    sm_planning later = *p; /* when the other batches' results are in memory */
    later.held_bytes = sm_add(p->held_bytes, sm_node_bytes(node));
    for (uint64_t b = 0; b < batches && apart < WORTH_BATCHES * whole; b++, apart += price) {
        sm_temporary sums = {.node = parts[b]};
        SM_TRY(sm_price_alone(&later, (sm_goal){parts[b], .temporary = &sums, .reduces = true},
                              &price));
    }
    if (apart >= WORTH_BATCHES * whole) return SM_OK;
    *goal = (sm_goal){joined, .temporary = goal->temporary};
    for (uint64_t b = 0; b < batches; b++) {
        sm_temporary *sums;
        SM_TRY(sm_compiler_temporary(p->compiler, parts[b], &sums, p->err));
        sums->batch = batch_at(groups, batches, b);
    }
    return SM_OK;
}
