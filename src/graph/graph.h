/* A job as a graph with one node for each array. All local, and without I/O.
 *
 * A node says how its values are made and in which type they are held. Names, labels and Python's
 * types are the script's business. Nodes never change, and asking for the same one twice gives the
 * same pointer, so shared parts of a job are found as it is built. Inputs and windows are made anew
 * by each call.
 *
 * A constructor that fails gives NULL and leaves the cause in the graph, and any constructor that
 * is given NULL gives NULL. So they can be nested, and checked once with sm_graph_check. Callers
 * see to it that axes, positions and shapes are valid. */
#pragma once

#include "catalog/view.h"
#include "graph/mapping.h"
#include "kernel/operation.h"
#include "numeric/statistic.h"

enum { SM_MAX_NODES = 100000, SM_MAX_DEPTH = 2000 };

typedef enum {
    /* Sources. */
    SM_NODE_INPUT,    /* a view of files */
    SM_NODE_CONSTANT, /* values in memory */
    SM_NODE_ARANGE,   /* 0, 1, 2, ... */

    /* Views. */
    SM_NODE_VIEW,  /* selects, transposes and broadcasts */
    SM_NODE_JOIN,  /* its inputs one after another along `axis` */
    SM_NODE_MERGE, /* makes one axis of its input's `axis` and the next */
    SM_NODE_SPLIT, /* makes `axis` and the next of one */

    /* Maps, whose inputs have their shape. */
    SM_NODE_OPERATION,
    SM_NODE_CAST,
    SM_NODE_LOOKUP,
    SM_NODE_LINALG, /* maps whole matrices, whose `axes` may have other lengths than its own */

    SM_NODE_WINDOW, /* along `axis`; see graph/windows.h */
    SM_NODE_HALVE,  /* the means of pairs along `axes`, which a pass leaves in scratch */

    SM_NODE_REDUCE,
    SM_NODE_PRODUCT /* a statistic of each pair of its input's variables; or of two inputs, their
                       matrix product */
} sm_node_kind;

typedef struct sm_node {
    sm_node_kind kind;
    sm_type type;
    int ndim;
    const uint64_t *shape;
    const struct sm_node *const *inputs;
    size_t input_count;

    /* Those that the kind does not use are zero. */
    const sm_view *view;
    const void *values; /* of a constant, or the table of a lookup */
    const sm_mapping *mapping;
    const struct sm_window *window;
    int axis;
    sm_op op;
    const sm_unpacking *unpacking; /* what a cast does first, or NULL */
    sm_axes axes;                  /* of the input, that are reduced */
    sm_statistic statistic;
    const struct sm_groups *groups; /* of labels; or of a reduction whose last input is those */
    const char *message; /* why a requirement fails, or what a statistic is called in warnings */

    size_t id;       /* counts the graph's nodes; an input's is lower */
    uint64_t digest; /* of the kinds and shapes that make it; alike in every build */
    int depth;
    const uint64_t *lineage; /* for each axis, a number for the source's axis that it comes from */
    bool only_moves;   /* it is made from its sources by views alone, and so keeps every bit */
    const char *where; /* in the job it was first asked for */
    const struct sm_node *evaluated;
} sm_node;

typedef struct sm_graph sm_graph;

/* Fills `values` with a node's, in C order. Text that it gives lives in the graph's arena. */
typedef sm_status sm_evaluator(void *user, sm_graph *graph, const sm_node *node, void *values,
                               sm_error *err);

/* Starts zeroed but for the first five. */
struct sm_graph {
    sm_arena *arena;
    sm_evaluator *evaluate;
    void *evaluator;
    sm_reader *reader;         /* for comparing coordinates */
    uint64_t evaluation_bytes; /* the most that all evaluated nodes may take */

    const char *where; /* for the nodes that are made next */
    const sm_node **table;
    size_t node_count, table_size;
    sm_list_pool lists;
    uint64_t constant_bytes;
    sm_status status;
    sm_phrase failure;
};

/* Fails if a constructor has. */
sm_status sm_graph_check(const sm_graph *graph, sm_error *err);

/* Computes a node now, for one that decides a shape. Gives a constant node of its type and shape,
 * whose `values` are C-ordered. Asking again costs nothing. If it, or an input that it is made
 * from, does not fit the budget, the message has no place, which is for the caller to put before
 * it. */
sm_status sm_graph_evaluate(sm_graph *graph, const sm_node *node, const sm_node **constant,
                            sm_error *err);

/* Keeps a copy of values that an evaluation has found on its way, if they take little of the
 * budget. */
void sm_graph_remember(sm_graph *graph, const sm_node *node, const void *values);

uint64_t sm_node_volume(const sm_node *node);
uint64_t sm_node_bytes(const sm_node *node);
bool sm_node_has_shape(const sm_node *node, int ndim, const uint64_t *shape);

/* ---- Sources ---- */

/* The view is copied. Each call makes another node. */
const sm_node *sm_node_input(sm_graph *graph, const sm_view *view);

/* The values are copied; strings are borrowed. */
const sm_node *sm_node_constant(sm_graph *graph, sm_type type, int ndim, const uint64_t *shape,
                                const void *values);
const sm_node *sm_node_real(sm_graph *graph, double value);
const sm_node *sm_node_integer(sm_graph *graph, int64_t value);

/* As float64. */
const sm_node *sm_node_arange(sm_graph *graph, uint64_t length);

/* ---- Views, of any type ---- */

/* An array of this shape, in which `x` lies as the mapping says. Lists are borrowed. */
const sm_node *sm_node_view(sm_graph *graph, const sm_node *x, int ndim, const uint64_t *shape,
                            const sm_mapping *mapping);

/* Takes a pick of each axis, and leaves out the `dropped` ones, whose picks have one position. */
const sm_node *sm_node_select(sm_graph *graph, const sm_node *x, const sm_pick *picks,
                              sm_axes dropped);

/* Takes a pick of one axis. */
const sm_node *sm_node_along(sm_graph *graph, const sm_node *x, int axis, sm_pick pick);

/* New axis a is old axis order[a], or a further one of length 1 where that is -1. Old axes that are
 * left out have length 1. */
const sm_node *sm_node_transpose(sm_graph *graph, const sm_node *x, int ndim, const int *order);

/* Makes the one axis of `x` the `axis` of `ndim`. The others have length 1. */
const sm_node *sm_node_on_axis(sm_graph *graph, const sm_node *x, int axis, int ndim);

/* As numpy.broadcast_to. */
const sm_node *sm_node_broadcast(sm_graph *graph, const sm_node *x, int ndim,
                                 const uint64_t *shape);

/* As numpy.concatenate, of parts that have one type. */
const sm_node *sm_node_join(sm_graph *graph, const sm_node *const *parts, size_t count, int axis);

/* As numpy.reshape. */
const sm_node *sm_node_reshape(sm_graph *graph, const sm_node *x, int ndim, const uint64_t *shape);

/* Gives false unless the node only selects and transposes an input. The first `*dropped` axes of
 * the view have one position, and the others are the node's. Lists are made in the graph's arena.
 */
bool sm_node_as_view(sm_graph *graph, const sm_node *node, sm_view *view, int *dropped);

/* A view of files as it lies in an outer array. Its axes are those that have one position, and then
 * the others in the outer order. Gives false if memory runs out. */
bool sm_view_through(const sm_view *view, const sm_mapping *mapping, sm_arena *arena,
                     sm_list_pool *pool, sm_view *seen);

/* ---- Maps. Operands are broadcast as in NumPy, and cast to the type that the operation takes. */

const sm_node *sm_node_unary(sm_graph *graph, sm_op op, const sm_node *x);
const sm_node *sm_node_binary(sm_graph *graph, sm_op op, const sm_node *x, const sm_node *y);

static inline const sm_node *sm_node_add(sm_graph *graph, const sm_node *x, const sm_node *y)
{
    return sm_node_binary(graph, SM_OP_ADD, x, y);
}

static inline const sm_node *sm_node_subtract(sm_graph *graph, const sm_node *x, const sm_node *y)
{
    return sm_node_binary(graph, SM_OP_SUBTRACT, x, y);
}

static inline const sm_node *sm_node_multiply(sm_graph *graph, const sm_node *x, const sm_node *y)
{
    return sm_node_binary(graph, SM_OP_MULTIPLY, x, y);
}

static inline const sm_node *sm_node_divide(sm_graph *graph, const sm_node *x, const sm_node *y)
{
    return sm_node_binary(graph, SM_OP_DIVIDE, x, y);
}

/* Is int64 or uint64 if one of `yes` and `no` is, and float64 otherwise. */
const sm_node *sm_node_where(sm_graph *graph, const sm_node *condition, const sm_node *yes,
                             const sm_node *no);

/* Gives `x`, and fails the run with the message where the condition is false. */
const sm_node *sm_node_require(sm_graph *graph, const sm_node *condition, const sm_node *x,
                               const char *message);

/* Rounds to the nearest value. One that an integer type cannot hold fails the run, and one that a
 * float type cannot becomes infinite. Complex values can only become complex. */
const sm_node *sm_node_cast(sm_graph *graph, const sm_node *x, sm_type type);

/* The values that stored ones stand for. The unpacking is borrowed. */
const sm_node *sm_node_unpack(sm_graph *graph, const sm_node *x, const sm_unpacking *unpacking);

/* table[positions], for a constant table of float64, int64 or uint64 with one axis. All positions
 * must lie in it. */
const sm_node *sm_node_lookup(sm_graph *graph, const sm_node *table, const sm_node *positions);

/* ---- Reductions. With a `name`, results that are no ordinary numbers draw a warning. ---- */

/* The reduced axes stay, with length 1. The sum, minimum and maximum of int64 are exact and int64,
 * and its argmin and argmax are exact; a sum that overflows fails the run. Everything else is
 * computed and given as float64, where sums of whole numbers are exact below 2^51. */
const sm_node *sm_node_reduce(sm_graph *graph, const sm_node *x, sm_axes axes,
                              sm_statistic statistic, const char *name);

/* A reduce node that has only some of another's results. The picks of reduced axes are whole. */
const sm_node *sm_node_crop(sm_graph *graph, const sm_node *reduction, const sm_pick *picks);

/* The means of neighbouring pairs along `axes`, without an odd end. They are float32 if that holds
 * x's type, and else float64. It cannot be evaluated while planning. */
const sm_node *sm_node_halve(sm_graph *graph, const sm_node *x, sm_axes axes);

/* The covariance or correlation of two arrays along `axes`, which stay as above. */
const sm_node *sm_node_reduce_pair(sm_graph *graph, const sm_node *x, const sm_node *y,
                                   sm_axes axes, sm_statistic statistic);

/* The covariance or correlation matrix. `axes` run over the observations, and each position on the
 * others, in C order, is a variable. */
const sm_node *sm_node_product(sm_graph *graph, const sm_node *x, sm_axes axes,
                               sm_statistic statistic, const char *name);

/* ---- Groups ---- */

/* A constant that numbers `count` groups from 0, none of them empty. -1 is in no group. */
const sm_node *sm_node_labels(sm_graph *graph, int ndim, const uint64_t *shape,
                              const int32_t *labels, uint64_t count);

/* As sm_node_reduce for each group, which always skips NaN. The groups lie along `axis`, which is
 * one of `axes`. The labels have x's axes, and vary only along those. Any that are not from
 * sm_node_labels are whole numbers from -1 to below `count`, and serve no quantile. */
const sm_node *sm_node_reduce_groups(sm_graph *graph, const sm_node *x, sm_axes axes,
                                     sm_statistic statistic, const sm_node *labels, uint64_t count,
                                     int axis);

/* One round of narrowing for a quantile's node. `prefix` is the round before, if there is one. */
const sm_node *sm_node_narrow(sm_graph *graph, const sm_node *quantile, const sm_node *prefix,
                              sm_narrowing narrowing);
