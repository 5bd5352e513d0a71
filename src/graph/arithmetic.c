/* Nodes that compute. */
#include "base/checked.h"
#include "graph/intern.h"

#include <string.h>

static bool is_word(sm_type type)
{
    return type == SM_INT64 || type == SM_UINT64;
}

/* Whether float64 holds every value of the type. */
static bool widens_exactly(sm_type type)
{
    return sm_type_is_real(type) && !is_word(type);
}

const sm_node *sm_node_cast(sm_graph *graph, const sm_node *x, sm_type type)
{
    if (!x || x->type == type) return x;
    /* Below a view, the cast is shared with the other views of its input. */
    if (x->kind == SM_NODE_VIEW)
        return sm_node_view(graph, sm_node_cast(graph, x->inputs[0], type), x->ndim, x->shape,
                            x->mapping);
    if (x->kind == SM_NODE_CAST && !x->unpacking && x->type == SM_FLOAT64 &&
        widens_exactly(x->inputs[0]->type))
        return sm_node_cast(graph, x->inputs[0], type);
    uint64_t value;
    if (x->kind == SM_NODE_CONSTANT && x->ndim == 0 && !sm_type_is_complex(x->type) &&
        !sm_type_is_complex(type) && sm_value_set(type, &value, sm_value_get(x->type, x->values)))
        return sm_node_constant(graph, type, 0, NULL, &value);
    return sm_graph_intern(graph,
                           &(sm_node){SM_NODE_CAST, type, x->ndim, x->shape, &x, 1, .id = 0});
}

const sm_node *sm_node_unpack(sm_graph *graph, const sm_node *x, const sm_unpacking *unpacking)
{
    if (!x || sm_unpacking_is_idle(unpacking)) return x;
    return sm_graph_intern(graph, &(sm_node){SM_NODE_CAST, sm_unpacked_type(unpacking, x->type),
                                             x->ndim, x->shape, &x, 1, .unpacking = unpacking});
}

/* Gives the operands one shape, which it sets. Gives false if one is NULL. */
static bool broadcast_together(sm_graph *graph, const sm_node **operands, size_t count, sm_box *box)
{
    *box = (sm_box){0};
    for (size_t i = 0; i < count; i++) {
        if (!operands[i]) return false;
        if (operands[i]->ndim > box->ndim) box->ndim = operands[i]->ndim;
    }
    for (int a = 0; a < box->ndim; a++) {
        box->count[a] = 1;
        for (size_t i = 0; i < count; i++) {
            const int own = a - box->ndim + operands[i]->ndim;
            if (own >= 0) box->count[a] = sm_max(box->count[a], operands[i]->shape[own]);
        }
    }
    for (size_t i = 0; i < count; i++)
        if (!(operands[i] = sm_node_broadcast(graph, operands[i], box->ndim, box->count)))
            return false;
    return true;
}

static const sm_node *operate(sm_graph *graph, sm_op op, sm_type type, const sm_node **operands,
                              const char *message)
{
    const size_t count = (size_t)sm_op_operands(op);
    sm_box box;
    if (!broadcast_together(graph, operands, count, &box)) return NULL;
    return sm_graph_intern(graph, &(sm_node){SM_NODE_OPERATION, type, box.ndim, box.count, operands,
                                             count, .op = op, .message = message});
}

static const sm_node *real(sm_graph *graph, const sm_node *x)
{
    return sm_node_cast(graph, x, SM_FLOAT64);
}

const sm_node *sm_node_unary(sm_graph *graph, sm_op op, const sm_node *x)
{
    return operate(graph, op, SM_FLOAT64, (const sm_node *[]){real(graph, x)}, NULL);
}

const sm_node *sm_node_binary(sm_graph *graph, sm_op op, const sm_node *x, const sm_node *y)
{
    if (!x || !y) return NULL;
    const sm_node *operands[] = {x, y};
    for (size_t i = 0; i < 2; i++)
        if (op < SM_OP_BIT_AND || !is_word(operands[i]->type))
            operands[i] =
                sm_node_cast(graph, operands[i], op < SM_OP_INT_ADD ? SM_FLOAT64 : SM_INT64);
    const sm_type type = op < SM_OP_INT_ADD || op == SM_OP_INT_EQUAL || op == SM_OP_INT_LESS
                             ? SM_FLOAT64
                         : op >= SM_OP_BIT_AND && x->type == SM_UINT64 ? SM_UINT64
                                                                       : SM_INT64;
    return operate(graph, op, type, operands, NULL);
}

const sm_node *sm_node_where(sm_graph *graph, const sm_node *condition, const sm_node *yes,
                             const sm_node *no)
{
    if (!yes || !no) return NULL;
    const sm_type type = is_word(yes->type) ? yes->type : is_word(no->type) ? no->type : SM_FLOAT64;
    const sm_node *operands[] = {real(graph, condition), sm_node_cast(graph, yes, type),
                                 sm_node_cast(graph, no, type)};
    return operate(graph, SM_OP_WHERE, type, operands, NULL);
}

const sm_node *sm_node_require(sm_graph *graph, const sm_node *condition, const sm_node *x,
                               const char *message)
{
    if (!x) return NULL;
    const sm_type type = is_word(x->type) ? x->type : SM_FLOAT64;
    const sm_node *operands[] = {real(graph, condition), sm_node_cast(graph, x, type)};
    return operate(graph, SM_OP_REQUIRE, type, operands, message);
}

const sm_node *sm_node_lookup(sm_graph *graph, const sm_node *table, const sm_node *positions)
{
    if (!table || !(positions = real(graph, positions))) return NULL;
    return sm_graph_intern(graph,
                           &(sm_node){SM_NODE_LOOKUP, table->type, positions->ndim,
                                      positions->shape, &positions, 1, .values = table->values});
}

/* The mean along `axes` that `x` subtracts from its first operand, or NULL. */
static const sm_node *subtracted_mean(sm_graph *graph, const sm_node *x, sm_axes axes)
{
    if (x->kind != SM_NODE_OPERATION || x->op != SM_OP_SUBTRACT) return NULL;
    const sm_node *mean =
        x->inputs[1]->kind == SM_NODE_VIEW ? x->inputs[1]->inputs[0] : x->inputs[1];
    const bool centers = mean->kind == SM_NODE_REDUCE && !mean->groups &&
                         mean->statistic.kind == SM_STATISTIC_MEAN && mean->axes == axes &&
                         mean->inputs[0] == x->inputs[0] &&
                         sm_node_broadcast(graph, mean, x->ndim, x->shape) == x->inputs[1];
    return centers ? mean : NULL;
}

/* A spread does not notice centering along its own axes, so it need not wait for the means. One
 * that skips NaN does if centering spreads that over a row, or if a pair would have left out an
 * infinity that the mean has met. */
static const sm_node *uncentered(sm_graph *graph, const sm_node *x, sm_axes axes,
                                 sm_statistic statistic)
{
    const bool pairs =
        statistic.kind == SM_STATISTIC_COV || statistic.kind == SM_STATISTIC_CORRCOEF;
    const bool spread = pairs || statistic.kind == SM_STATISTIC_STD ||
                        statistic.kind == SM_STATISTIC_VAR ||
                        statistic.kind == SM_STATISTIC_DIVISOR;
    const sm_node *mean = x && spread ? subtracted_mean(graph, x, axes) : NULL;
    return mean && (!statistic.skipna || (mean->statistic.skipna && !pairs)) ? x->inputs[0] : x;
}

static const sm_node *reduce(sm_graph *graph, const sm_node *const *inputs, size_t count,
                             sm_type type, sm_axes axes, sm_statistic statistic, const char *name)
{
    uint64_t shape[SM_MAX_DIMS];
    const sm_node *x = inputs[0];
    if (!x) return NULL;
    for (int a = 0; a < x->ndim; a++) shape[a] = sm_axes_has(axes, a) ? 1 : x->shape[a];
    return sm_graph_intern(graph, &(sm_node){SM_NODE_REDUCE, type, x->ndim, shape, inputs, count,
                                             .axes = axes & sm_axes_all(x->ndim),
                                             .statistic = statistic, .message = name});
}

sm_type sm_reduced_type(sm_type type, sm_statistic_kind kind)
{
    const bool exact =
        kind == SM_STATISTIC_SUM || kind == SM_STATISTIC_MIN || kind == SM_STATISTIC_MAX;
    return exact && type == SM_INT64 ? SM_INT64 : SM_FLOAT64;
}

const sm_node *sm_node_reduce(sm_graph *graph, const sm_node *x, sm_axes axes,
                              sm_statistic statistic, const char *name)
{
    if (!x) return NULL;
    axes &= sm_axes_all(x->ndim);
    /* All values of a reshaped array are those of its input, in the same order. */
    if ((x->kind == SM_NODE_MERGE || x->kind == SM_NODE_SPLIT) && axes == sm_axes_all(x->ndim)) {
        const sm_box ones = sm_box_collapse(&(sm_box){.ndim = x->ndim}, axes);
        return sm_node_reshape(graph,
                               sm_node_reduce(graph, x->inputs[0], ~(sm_axes)0, statistic, name),
                               ones.ndim, ones.count);
    }
    const sm_statistic_kind kind = statistic.kind;
    const bool position = kind == SM_STATISTIC_ARGMIN || kind == SM_STATISTIC_ARGMAX;
    const sm_type type = sm_reduced_type(x->type, kind);
    if (type != SM_INT64 && !(position && x->type == SM_INT64))
        x = uncentered(graph, real(graph, x), axes, statistic);
    return reduce(graph, &x, 1, type, axes, statistic, name);
}

const sm_node *sm_node_crop(sm_graph *graph, const sm_node *reduction, const sm_pick *picks)
{
    const sm_node *inputs[SM_MAX_OPERANDS];
    sm_pick taken[SM_MAX_DIMS];
    uint64_t shape[SM_MAX_DIMS] = {0};
    for (int a = 0; a < reduction->ndim; a++) shape[a] = picks[a].count;
    graph->where = reduction->where;
    for (size_t i = 0; i < reduction->input_count; i++) {
        const sm_node *input = reduction->inputs[i];
        for (int a = 0; a < input->ndim; a++)
            taken[a] = shape[a] < reduction->shape[a] && input->shape[a] > 1
                           ? picks[a]
                           : sm_pick_range(0, input->shape[a]);
        inputs[i] = sm_node_select(graph, input, taken, 0);
    }
    sm_node part = *reduction;
    part.shape = shape;
    part.inputs = inputs;
    part.evaluated = NULL;
    return sm_graph_intern(graph, &part);
}

const sm_node *sm_node_halve(sm_graph *graph, const sm_node *x, sm_axes axes)
{
    if (!x) return NULL;
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < x->ndim; a++) shape[a] = x->shape[a] >> sm_axes_has(axes, a);
    return sm_graph_intern(graph, &(sm_node){SM_NODE_HALVE, sm_type_promote(x->type, SM_FLOAT32),
                                             x->ndim, shape, &x, 1, .axes = axes});
}

const sm_node *sm_node_reduce_pair(sm_graph *graph, const sm_node *x, const sm_node *y,
                                   sm_axes axes, sm_statistic statistic)
{
    const sm_node *pair[] = {real(graph, x), real(graph, y)};
    sm_box box;
    if (!broadcast_together(graph, pair, 2, &box)) return NULL;
    for (int i = 0; i < 2 && statistic.skipna; i++) {
        const sm_node *other = pair[!i];
        pair[i] =
            sm_node_where(graph, sm_node_binary(graph, SM_OP_EQUAL, other, other), pair[i], other);
    }
    return reduce(graph, pair, 2, SM_FLOAT64, axes, statistic, NULL);
}

const sm_node *sm_node_product(sm_graph *graph, const sm_node *x, sm_axes axes,
                               sm_statistic statistic, const char *name)
{
    if (!x) return NULL;
    axes &= sm_axes_all(x->ndim);
    if (!(x = uncentered(graph, real(graph, x), axes, statistic))) return NULL;
    const uint64_t side = sm_extent_on(x->ndim, x->shape, ~axes), shape[] = {side, side};
    return sm_graph_intern(graph,
                           &(sm_node){SM_NODE_PRODUCT, SM_FLOAT64, 2, shape, &x, 1, .axes = axes,
                                      .statistic = statistic, .message = name});
}
