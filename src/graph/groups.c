/* Nodes that reduce by groups, or give each position the result of its group. */
#include "numeric/groups.h"
#include "graph/intern.h"

static const sm_groups *groups_of(sm_graph *graph, const sm_node *labels, uint64_t count)
{
    if (labels->kind == SM_NODE_CONSTANT && labels->groups && labels->groups->count == count)
        return labels->groups;
    sm_groups *groups = sm_arena_alloc(graph->arena, 1, sizeof *groups);
    if (!groups) return NULL;
    *groups = (sm_groups){count, sm_axes_all(labels->ndim), .run = 1};
    return groups;
}

const sm_node *sm_node_labels(sm_graph *graph, int ndim, const uint64_t *shape,
                              const int32_t *labels, uint64_t count)
{
    sm_node *node = (sm_node *)sm_node_constant(graph, SM_INT32, ndim, shape, labels);
    if (!node || node->groups) return node;
    sm_groups *groups = sm_arena_alloc(graph->arena, 1, sizeof *groups);
    if (!groups || !sm_groups_survey(groups, node->values, ndim, shape, count, graph->arena))
        return sm_graph_fail(graph, SM_FAILED, "out of memory");
    graph->constant_bytes += sm_groups_bytes(groups);
    node->groups = groups; /* which changes nothing that the node means */
    return node;
}

/* The planner may narrow a quantile down, which takes this list. It is made beforehand, so that it
 * counts against the budget. */
static bool list_labels(sm_graph *graph, const sm_node *labels)
{
    if (labels->groups->list) return true;
    const uint64_t positions = sm_node_volume(labels);
    int64_t *list = sm_arena_alloc(graph->arena, positions, sizeof *list);
    if (!list) return false;
    graph->constant_bytes += positions * sizeof *list;
    for (uint64_t i = 0; i < positions; i++) list[i] = labels->groups->labels[i];
    ((sm_groups *)labels->groups)->list = list;
    return true;
}

const sm_node *sm_node_reduce_groups(sm_graph *graph, const sm_node *x, sm_axes axes,
                                     sm_statistic statistic, const sm_node *labels, uint64_t count,
                                     int axis)
{
    statistic.skipna = true;
    const sm_type type = x ? sm_reduced_type(x->type, statistic.kind) : SM_TYPE_NONE;
    if (!labels || !(x = sm_node_cast(graph, x, type))) return NULL;
    const sm_groups *groups = groups_of(graph, labels, count);
    if (!groups ||
        (groups->labels && sm_statistic_is_quantile(&statistic) && !list_labels(graph, labels)))
        return sm_graph_fail(graph, SM_FAILED, "out of memory");
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < x->ndim; a++)
        shape[a] = a == axis ? count : sm_axes_has(axes, a) ? 1 : x->shape[a];
    const sm_node *inputs[] = {
        x, sm_node_broadcast(graph, sm_node_cast(graph, labels, SM_FLOAT64), x->ndim, x->shape)};
    return sm_graph_intern(graph, &(sm_node){SM_NODE_REDUCE, type, x->ndim, shape, inputs, 2,
                                             .axis = axis, .axes = axes & sm_axes_all(x->ndim),
                                             .statistic = statistic, .groups = groups});
}

/* What `reduced` has for each position of the input of `reduction`. */
static const sm_node *spread(sm_graph *graph, const sm_node *reduced, const sm_node *reduction)
{
    const sm_node *x = reduction->inputs[0];
    const sm_groups *groups = reduction->groups;
    if (!reduced || !groups) return sm_node_broadcast(graph, reduced, x->ndim, x->shape);
    const int axis = reduction->axis;
    if (x->ndim + __builtin_popcount(groups->axes) > SM_MAX_DIMS + 1)
        return sm_graph_fail(graph, SM_INVALID, "grouping takes over %d axes", SM_MAX_DIMS);

    /* The group axis is taken by the labels, and split into their axes. */
    sm_pick picks[SM_MAX_DIMS];
    sm_mapping mapping[SM_MAX_DIMS];
    uint64_t shape[SM_MAX_DIMS];
    int ndim = 0;
    for (int a = 0; a < x->ndim; a++) {
        picks[a] = sm_pick_range(0, reduced->shape[a]);
        for (int b = 0; b < x->ndim; b++) {
            if (a == axis ? !sm_axes_has(groups->axes, b) : b != a) continue;
            shape[ndim] = a == axis ? x->shape[b] : reduced->shape[a];
            mapping[ndim] = (sm_mapping){shape[ndim] > 1 ? b : -1, sm_pick_range(0, shape[ndim])};
            ndim++;
        }
    }
    const uint64_t positions = sm_extent_on(x->ndim, x->shape, groups->axes);
    picks[axis] = (sm_pick){positions, 0, 1, groups->list, groups->count};
    return sm_node_view(
        graph, sm_node_reshape(graph, sm_node_select(graph, reduced, picks, 0), ndim, shape),
        x->ndim, x->shape, mapping);
}

const sm_node *sm_node_narrow(sm_graph *graph, const sm_node *quantile, const sm_node *prefix,
                              sm_narrowing narrowing)
{
    const sm_node *inputs[3] = {quantile->inputs[0]};
    sm_node round = *quantile;
    round.input_count = 1;
    if (narrowing.known_bits) inputs[round.input_count++] = spread(graph, prefix, quantile);
    if (quantile->groups) inputs[round.input_count++] = quantile->inputs[1];
    round.inputs = inputs;
    round.type = narrowing.last ? SM_FLOAT64 : SM_UINT64;
    round.statistic.narrowing = narrowing;
    round.evaluated = NULL;
    graph->where = quantile->where;
    return sm_graph_intern(graph, &round);
}
