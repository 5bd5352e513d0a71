/* The set of nodes, and the sources. */
#include "base/checked.h"
#include "graph/intern.h"

#include <string.h>

enum { HASHED_BYTES = 256 }; /* of a constant */

const sm_node *sm_graph_fail(sm_graph *graph, sm_status status, const char *format, ...)
{
    if (graph->status != SM_OK) return NULL;
    graph->status = status;
    if (graph->where) sm_phrase_append(&graph->failure, "%s: ", graph->where);
    va_list arguments;
    va_start(arguments, format);
    sm_string_append(graph->failure.text, sizeof graph->failure.text, format, arguments);
    va_end(arguments);
    return NULL;
}

sm_status sm_graph_check(const sm_graph *graph, sm_error *err)
{
    return graph->status == SM_OK ? SM_OK : sm_fail(err, graph->status, "%s", graph->failure.text);
}

uint64_t sm_node_volume(const sm_node *node)
{
    return sm_product(node->ndim, node->shape);
}

uint64_t sm_node_bytes(const sm_node *node)
{
    return sm_mul(sm_node_volume(node), sm_type_bytes(node->type));
}

bool sm_node_has_shape(const sm_node *node, int ndim, const uint64_t *shape)
{
    bool same = node->ndim == ndim;
    for (int a = 0; same && a < ndim; a++) same = node->shape[a] == shape[a];
    return same;
}

static uint64_t digest_of(const sm_node *node)
{
    const uint64_t words[] = {node->kind, node->type,           node->op,
                              node->axes, (uint64_t)node->axis, node->statistic.kind};
    uint64_t hash = sm_hash(0, words, sizeof words);
    for (int a = 0; a < node->ndim; a++) hash = sm_hash(hash, &node->shape[a], sizeof *node->shape);
    for (size_t i = 0; i < node->input_count; i++)
        hash = sm_hash(hash, &node->inputs[i]->digest, sizeof node->digest);
    return node->mapping ? sm_mapping_hash(hash, node->inputs[0]->ndim, node->mapping) : hash;
}

static uint64_t hash_node(const sm_node *node)
{
    uint64_t hash = sm_hash(node->digest, &(uintptr_t){(uintptr_t)node->view}, sizeof(uintptr_t));
    for (size_t i = 0; i < node->input_count; i++)
        hash = sm_hash(hash, &node->inputs[i]->id, sizeof node->id);
    return node->kind == SM_NODE_CONSTANT
               ? sm_hash(hash, node->values, sm_min(HASHED_BYTES, sm_node_bytes(node)))
               : hash;
}

static bool are_same_statistic(const sm_statistic *a, const sm_statistic *b)
{
    return a->kind == b->kind && a->skipna == b->skipna && a->ddof == b->ddof &&
           a->quantile == b->quantile && a->narrowing.bits == b->narrowing.bits &&
           a->narrowing.known_bits == b->narrowing.known_bits;
}

static bool are_equal(const sm_node *a, const sm_node *b)
{
    if (a->kind != b->kind || a->type != b->type || !sm_node_has_shape(a, b->ndim, b->shape) ||
        a->input_count != b->input_count || a->view != b->view || a->axis != b->axis ||
        a->window != b->window || a->op != b->op || a->unpacking != b->unpacking ||
        a->axes != b->axes || !are_same_statistic(&a->statistic, &b->statistic) ||
        !sm_same_text(a->message, b->message))
        return false;
    for (size_t i = 0; i < a->input_count; i++)
        if (a->inputs[i] != b->inputs[i]) return false;
    if (a->mapping) return sm_mapping_equal(a->inputs[0]->ndim, a->mapping, b->mapping);
    return a->values == b->values ||
           (a->kind == SM_NODE_CONSTANT && memcmp(a->values, b->values, sm_node_bytes(a)) == 0);
}

static const sm_node **find_slot(const sm_graph *graph, const sm_node *wanted)
{
    size_t at = hash_node(wanted) % graph->table_size;
    while (graph->table[at] && !are_equal(graph->table[at], wanted))
        at = (at + 1) % graph->table_size;
    return &graph->table[at];
}

static bool make_room(sm_graph *graph)
{
    if (2 * graph->node_count < graph->table_size) return true;
    const sm_node **old = graph->table;
    const size_t old_size = graph->table_size, size = 4 * old_size + 61;
    const sm_node **table = sm_arena_alloc(graph->arena, size, sizeof(const sm_node *));
    if (!table) return false;
    graph->table = table;
    graph->table_size = size;
    for (size_t i = 0; i < old_size; i++)
        if (old[i]) *find_slot(graph, old[i]) = old[i];
    return true;
}

static const void *copy_of(sm_graph *graph, const void *data, uint64_t bytes)
{
    const void *copy = bytes ? sm_arena_copy(graph->arena, data, bytes) : "";
    if (!copy) sm_graph_fail(graph, SM_FAILED, "out of memory");
    return copy;
}

static void trace_lineage(const sm_node *node, uint64_t *lineage)
{
    for (int a = 0; a < node->ndim; a++)
        lineage[a] = node->mapping ? 0 : (node->id + 1) * SM_MAX_DIMS + (uint64_t)a;
    for (int a = 0; node->mapping && a < node->inputs[0]->ndim; a++)
        if (node->mapping[a].along >= 0)
            lineage[node->mapping[a].along] = node->inputs[0]->lineage[a];
    if (node->mapping || node->kind == SM_NODE_MERGE || node->kind == SM_NODE_SPLIT ||
        (node->kind == SM_NODE_PRODUCT && node->input_count == 1))
        return;
    for (size_t i = node->input_count; i-- > 0;)
        for (int a = 0; a < node->ndim; a++)
            if (node->inputs[i]->lineage[a]) lineage[a] = node->inputs[i]->lineage[a];
}

static const sm_node *add_node(sm_graph *graph, const sm_node *wanted)
{
    sm_node node = *wanted;
    node.id = graph->node_count++;
    node.where = graph->where;
    node.depth = 0;
    node.only_moves = node.kind < SM_NODE_OPERATION;
    for (size_t i = 0; i < node.input_count; i++) {
        if (node.inputs[i]->depth >= node.depth) node.depth = node.inputs[i]->depth + 1;
        node.only_moves &= node.inputs[i]->only_moves;
    }
    if (node.id >= SM_MAX_NODES || node.depth > SM_MAX_DEPTH)
        return sm_graph_fail(graph, SM_INVALID,
                             "a job can have %d operations, and %d that follow from one another; "
                             "store an array on the way, and go on from it in another job",
                             SM_MAX_NODES, SM_MAX_DEPTH);
    uint64_t lineage[SM_MAX_DIMS];
    trace_lineage(&node, lineage);
    node.lineage = copy_of(graph, lineage, (size_t)node.ndim * sizeof *lineage);
    node.shape = copy_of(graph, node.shape, (size_t)node.ndim * sizeof *node.shape);
    node.inputs = copy_of(graph, node.inputs, node.input_count * sizeof(const sm_node *));
    if (node.mapping)
        node.mapping =
            copy_of(graph, node.mapping, (size_t)wanted->inputs[0]->ndim * sizeof *node.mapping);
    const sm_node *added = copy_of(graph, &node, sizeof node);
    return graph->status == SM_OK ? added : NULL;
}

const sm_node *sm_graph_intern(sm_graph *graph, const sm_node *wanted)
{
    for (size_t i = 0; i < wanted->input_count; i++)
        if (!wanted->inputs[i]) return NULL;
    if (sm_node_volume(wanted) > SM_MAX_EXTENT / SM_MAX_ITEM_BYTES)
        return sm_graph_fail(graph, SM_INVALID, "an array of the shape %s is too large",
                             sm_show_shape(wanted->ndim, wanted->shape).text);
    if (!make_room(graph)) return sm_graph_fail(graph, SM_FAILED, "out of memory");
    sm_node node = *wanted;
    node.digest = digest_of(wanted);
    const sm_node **slot = find_slot(graph, &node);
    if (!*slot) *slot = add_node(graph, &node);
    return *slot;
}

const sm_node *sm_node_input(sm_graph *graph, const sm_view *view)
{
    const sm_box box = sm_view_box(view);
    const sm_view *copy = copy_of(graph, view, sizeof *view);
    return copy ? sm_graph_intern(graph, &(sm_node){SM_NODE_INPUT, view->type, box.ndim, box.count,
                                                    .view = copy})
                : NULL;
}

const sm_node *sm_node_constant(sm_graph *graph, sm_type type, int ndim, const uint64_t *shape,
                                const void *values)
{
    sm_node node = {SM_NODE_CONSTANT, type, ndim, shape, .values = values};
    node.digest = digest_of(&node);
    if (graph->table_size && sm_node_bytes(&node)) {
        const sm_node *known = *find_slot(graph, &node);
        if (known) return known;
    }
    node.values = copy_of(graph, values, sm_node_bytes(&node));
    graph->constant_bytes += sm_node_bytes(&node);
    return node.values ? sm_graph_intern(graph, &node) : NULL;
}

const sm_node *sm_node_real(sm_graph *graph, double value)
{
    return sm_node_constant(graph, SM_FLOAT64, 0, NULL, &value);
}

const sm_node *sm_node_integer(sm_graph *graph, int64_t value)
{
    return sm_node_constant(graph, SM_INT64, 0, NULL, &value);
}

const sm_node *sm_node_arange(sm_graph *graph, uint64_t length)
{
    return sm_graph_intern(graph, &(sm_node){SM_NODE_ARANGE, SM_FLOAT64, 1, .shape = &length});
}

void sm_graph_remember(sm_graph *graph, const sm_node *node, const void *values)
{
    if (sm_add(graph->constant_bytes, sm_node_bytes(node)) <= graph->evaluation_bytes / 4)
        ((sm_node *)node)->evaluated =
            sm_node_constant(graph, node->type, node->ndim, node->shape, values);
}

sm_status sm_graph_evaluate(sm_graph *graph, const sm_node *node, const sm_node **constant,
                            sm_error *err)
{
    if (!node) return sm_graph_check(graph, err);
    *constant = node->kind == SM_NODE_CONSTANT ? node : node->evaluated;
    if (*constant) return SM_OK;
    const uint64_t bytes = sm_node_bytes(node);
    if (sm_add(graph->constant_bytes, bytes) > graph->evaluation_bytes)
        return sm_fail(err, SM_INVALID,
                       "this is computed while planning, and with the labels and positions before "
                       "it takes %s, which does not fit resources.memory; raise that",
                       sm_show_bytes(sm_add(graph->constant_bytes, bytes)).text);
    void *values = sm_arena_alloc(graph->arena, bytes, 1);
    if (!values) return sm_fail_memory(err);
    graph->constant_bytes += bytes;
    SM_TRY(graph->evaluate(graph->evaluator, graph, node, values, err));
    *constant = sm_graph_intern(
        graph, &(sm_node){SM_NODE_CONSTANT, node->type, node->ndim, node->shape, .values = values});
    ((sm_node *)node)->evaluated = *constant; /* which changes nothing that the node means */
    return sm_graph_check(graph, err);
}
