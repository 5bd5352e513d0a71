/* Nodes that only move values. */
#include "base/checked.h"
#include "graph/intern.h"

#include <string.h>

const sm_node *sm_node_view(sm_graph *graph, const sm_node *x, int ndim, const uint64_t *shape,
                            const sm_mapping *mapping)
{
    if (!x) return NULL;
    sm_mapping outer[SM_MAX_DIMS], composed[SM_MAX_DIMS];
    for (int a = 0; a < x->ndim; a++) outer[a] = mapping[a];
    sm_mapping_simplify(x->ndim, outer);
    sm_mapping_identity(x->ndim, x->shape, composed);
    if (x->kind == SM_NODE_VIEW) {
        for (int a = 0; a < x->inputs[0]->ndim; a++) composed[a] = x->mapping[a];
        x = x->inputs[0];
    }
    const uint64_t before = graph->arena->bytes;
    if (!sm_mapping_compose(x->ndim, composed, outer, graph->arena, &graph->lists))
        return sm_graph_fail(graph, SM_FAILED, "out of memory");
    graph->constant_bytes += graph->arena->bytes - before;

    sm_mapping_identity(x->ndim, x->shape, outer);
    if (sm_node_has_shape(x, ndim, shape) && sm_mapping_equal(ndim, composed, outer)) return x;
    return sm_graph_intern(
        graph, &(sm_node){SM_NODE_VIEW, x->type, ndim, shape, &x, 1, .mapping = composed});
}

const sm_node *sm_node_select(sm_graph *graph, const sm_node *x, const sm_pick *picks,
                              sm_axes dropped)
{
    if (!x) return NULL;
    sm_mapping mapping[SM_MAX_DIMS];
    uint64_t shape[SM_MAX_DIMS];
    int ndim = 0;
    for (int a = 0; a < x->ndim; a++) {
        mapping[a] = (sm_mapping){sm_axes_has(dropped, a) ? -1 : ndim, picks[a]};
        if (mapping[a].along >= 0) shape[ndim++] = picks[a].count;
    }
    return sm_node_view(graph, x, ndim, shape, mapping);
}

const sm_node *sm_node_along(sm_graph *graph, const sm_node *x, int axis, sm_pick pick)
{
    if (!x) return NULL;
    sm_pick picks[SM_MAX_DIMS];
    for (int a = 0; a < x->ndim; a++) picks[a] = a == axis ? pick : sm_pick_range(0, x->shape[a]);
    return sm_node_select(graph, x, picks, 0);
}

const sm_node *sm_node_transpose(sm_graph *graph, const sm_node *x, int ndim, const int *order)
{
    if (!x) return NULL;
    sm_mapping mapping[SM_MAX_DIMS];
    uint64_t shape[SM_MAX_DIMS];
    sm_mapping_identity(x->ndim, x->shape, mapping);
    for (int a = 0; a < ndim; a++) {
        shape[a] = order[a] < 0 ? 1 : x->shape[order[a]];
        if (order[a] >= 0) mapping[order[a]].along = a;
    }
    return sm_node_view(graph, x, ndim, shape, mapping);
}

const sm_node *sm_node_on_axis(sm_graph *graph, const sm_node *x, int axis, int ndim)
{
    int order[SM_MAX_DIMS];
    for (int a = 0; a < ndim; a++) order[a] = a == axis ? 0 : -1;
    return sm_node_transpose(graph, x, ndim, order);
}

const sm_node *sm_node_broadcast(sm_graph *graph, const sm_node *x, int ndim, const uint64_t *shape)
{
    if (!x) return NULL;
    sm_mapping mapping[SM_MAX_DIMS];
    sm_mapping_identity(x->ndim, x->shape, mapping);
    for (int a = 0; a < x->ndim; a++)
        if (mapping[a].along >= 0) mapping[a].along += ndim - x->ndim;
    return sm_node_view(graph, x, ndim, shape, mapping);
}

const sm_node *sm_node_join(sm_graph *graph, const sm_node *const *parts, size_t count, int axis)
{
    uint64_t shape[SM_MAX_DIMS], length = 0;
    for (size_t i = 0; i < count; i++) {
        if (!parts[i]) return NULL;
        length = sm_add(length, parts[i]->shape[axis]);
    }
    const sm_node *first = parts[0];
    if (count == 1) return first;
    memcpy(shape, first->shape, (size_t)first->ndim * sizeof *shape);
    shape[axis] = length;
    return sm_graph_intern(graph, &(sm_node){SM_NODE_JOIN, first->type, first->ndim, shape, parts,
                                             count, .axis = axis});
}

static const sm_node *merge(sm_graph *graph, const sm_node *x, int axis)
{
    if (x->kind == SM_NODE_SPLIT && x->axis == axis) return x->inputs[0];
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < x->ndim - 1; a++) shape[a] = x->shape[a + (a > axis)];
    shape[axis] = x->shape[axis] * x->shape[axis + 1];
    return sm_graph_intern(
        graph, &(sm_node){SM_NODE_MERGE, x->type, x->ndim - 1, shape, &x, 1, .axis = axis});
}

static const sm_node *split(sm_graph *graph, const sm_node *x, int axis, uint64_t outer)
{
    if (x->kind == SM_NODE_MERGE && x->axis == axis && x->inputs[0]->shape[axis] == outer)
        return x->inputs[0];
    if (x->ndim == SM_MAX_DIMS)
        return sm_graph_fail(graph, SM_INVALID, "reshaping takes over %d axes", SM_MAX_DIMS);
    uint64_t shape[SM_MAX_DIMS] = {0};
    for (int a = 0; a <= x->ndim; a++) shape[a] = x->shape[a - (a > axis)];
    shape[axis] = outer;
    shape[axis + 1] /= outer;
    return sm_graph_intern(
        graph, &(sm_node){SM_NODE_SPLIT, x->type, x->ndim + 1, shape, &x, 1, .axis = axis});
}

const sm_node *sm_node_reshape(sm_graph *graph, const sm_node *x, int ndim, const uint64_t *shape)
{
    if (!x) return NULL;
    int order[SM_MAX_DIMS], done = 0;
    for (int a = 0; a < x->ndim; a++)
        if (x->shape[a] > 1) order[done++] = a;
    x = sm_node_transpose(graph, x, done, order);

    /* Each new axis is cut from the front of the old ones that are left. */
    done = 0;
    for (int a = 0; a < ndim; a++) {
        order[a] = shape[a] > 1 ? done++ : -1;
        if (order[a] < 0) continue;
        while (x && x->shape[order[a]] % shape[a]) x = merge(graph, x, order[a]);
        if (x && x->shape[order[a]] > shape[a]) x = split(graph, x, order[a], shape[a]);
    }
    return sm_node_transpose(graph, x, ndim, order);
}

bool sm_node_as_view(sm_graph *graph, const sm_node *node, sm_view *view, int *dropped)
{
    const sm_node *input = node->kind == SM_NODE_VIEW ? node->inputs[0] : node;
    if (input->kind != SM_NODE_INPUT) return false;
    sm_mapping mapping[SM_MAX_DIMS];
    sm_mapping_identity(input->ndim, input->shape, mapping);
    for (int a = 0; node->mapping && a < input->ndim; a++) mapping[a] = node->mapping[a];

    /* An axis of length 1 is made of any that has one position. */
    sm_axes found = sm_mapping_axes(input->ndim, mapping);
    for (int a = node->ndim - 1, spare = input->ndim - 1; a >= 0; a--) {
        if (sm_axes_has(found, a)) continue;
        while (spare >= 0 && mapping[spare].along >= 0) spare--;
        if (node->shape[a] != 1 || spare < 0) return false;
        mapping[spare].along = a;
    }
    *dropped = input->ndim - node->ndim;
    return sm_view_through(input->view, mapping, graph->arena, &graph->lists, view);
}

bool sm_view_through(const sm_view *view, const sm_mapping *mapping, sm_arena *arena,
                     sm_list_pool *pool, sm_view *seen)
{
    sm_mapping own[SM_MAX_DIMS];
    for (int a = 0; a < view->ndim; a++) own[a] = (sm_mapping){a, view->axes[a].pick};
    if (!sm_mapping_compose(view->ndim, own, mapping, arena, pool)) return false;
    *seen = *view;
    int next = 0;
    for (int along = -1; along < SM_MAX_DIMS; along++) {
        for (int a = 0; a < view->ndim; a++) {
            if (mapping[a].along != along) continue;
            if (a == view->file_axis) seen->file_axis = next;
            seen->axes[next++] = (sm_view_axis){view->axes[a].source, own[a].pick};
        }
    }
    return true;
}
