/* A histogram is a count by groups, whose labels are computed from the values. */
#include "graph/windows.h"
#include "script/reductions.h"

#include <math.h>

enum { MOST_BINS = 1 << 24, MOST_LATE_EDGES = 1024 };

#define ADD(x, y) sm_node_add(graph, x, y)
#define SUBTRACT(x, y) sm_node_subtract(graph, x, y)
#define MULTIPLY(x, y) sm_node_multiply(graph, x, y)
#define DIVIDE(x, y) sm_node_divide(graph, x, y)
#define LESS(x, y) sm_node_binary(graph, SM_OP_LESS, x, y)
#define AT_MOST(x, y) sm_node_binary(graph, SM_OP_LESS_EQUAL, x, y)
#define REAL(value) sm_node_real(graph, (double)(value))

typedef struct {
    uint64_t count;
    sm_operand edges;
    const sm_node *low, *high;
    const sm_node *labels; /* right for the values from `low` to `high` */
} bins;

static sm_status read_range(const sm_call *call, const sm_node *x, bins *b)
{
    sm_graph *graph = call->graph;
    const sm_object range = sm_argument(call, "range");
    const sm_node **ends[] = {&b->low, &b->high};
    if (!sm_is_none(range) && sm_item_count(range) != 2)
        return sm_refuse_object(call, range, "two numbers");
    for (size_t i = 0; i < 2; i++) {
        const sm_statistic extreme = {.kind = i ? SM_STATISTIC_MAX : SM_STATISTIC_MIN};
        sm_variable end = {
            .node = sm_node_reshape(graph, sm_node_reduce(graph, x, ~(sm_axes)0, extreme, NULL), 0,
                                    NULL)};
        if (!sm_is_none(range)) {
            SM_TRY(sm_to_real_array(call, sm_item(range, i), &end));
            if (end.node->ndim) return sm_refuse_object(call, range, "two numbers");
            if (!sm_is_number(sm_item(range, i)))
                b->edges.dtype = sm_result_type(b->edges.dtype, end.dtype);
        }
        *ends[i] = sm_node_cast(graph, end.node, SM_FLOAT64);
    }
    if (sm_is_none(range) || !sm_is_number(sm_item(range, 0)) || !sm_is_number(sm_item(range, 1)))
        return SM_OK;
    const double low = sm_number_value(sm_item(range, 0)),
                 high = sm_number_value(sm_item(range, 1));
    return low <= high && isfinite(high - low)
               ? SM_OK
               : sm_call_fail(call, "range must be finite and rise, not go from %g to %g", low,
                              high);
}

/* As NumPy: the bin is estimated, and then held against the edges as linspace rounds them. */
static sm_status even_bins(const sm_call *call, sm_operand values, bins *b)
{
    sm_graph *graph = call->graph;
    const sm_node *x = sm_node_cast(graph, values.node, SM_FLOAT64), *count = REAL(b->count);
    b->edges.dtype = sm_float_type(values.dtype);
    SM_TRY(read_range(call, x, b));
    const sm_node *margin =
        MULTIPLY(sm_node_binary(graph, SM_OP_EQUAL, b->low, b->high), REAL(0.5));
    const sm_node *low = b->low = SUBTRACT(b->low, margin), *high = b->high = ADD(b->high, margin);
    const sm_node *step = DIVIDE(SUBTRACT(high, low), count);
    step = sm_node_require(
        graph,
        MULTIPLY(LESS(step, REAL(INFINITY)),
                 MULTIPLY(LESS(low, ADD(low, step)), LESS(SUBTRACT(high, step), high))),
        step,
        "the range of the histogram is not finite, does not rise, or is too narrow for its bins; "
        "give range");
    const sm_node *marks = sm_node_arange(graph, b->count + 1);
    b->edges.node = sm_node_where(graph, LESS(marks, count), ADD(MULTIPLY(marks, step), low), high);

    const sm_node *nearest = sm_node_unary(graph, SM_OP_RINT, DIVIDE(SUBTRACT(x, low), step));
    b->labels = sm_node_binary(graph, SM_OP_MINIMUM,
                               SUBTRACT(nearest, LESS(x, ADD(MULTIPLY(nearest, step), low))),
                               REAL(b->count - 1));
    return SM_OK;
}

/* Edges that only the run can find, such as quantiles of a large array. Each value is held against
 * all of them. */
static sm_status late_bins(const sm_call *call, const sm_node *x, sm_operand edges, bins *b)
{
    sm_graph *graph = call->graph;
    const uint64_t count = edges.node->shape[0] - 1;
    const sm_node *at = sm_node_cast(graph, edges.node, SM_FLOAT64),
                  *lower = sm_node_along(graph, at, 0, sm_pick_range(0, count));
    lower =
        sm_node_require(graph, AT_MOST(lower, sm_node_along(graph, at, 0, sm_pick_range(1, count))),
                        lower, "the edges of the bins must rise");
    sm_box column = sm_box_collapse(&(sm_box){.ndim = x->ndim + 1}, ~(sm_axes)0);
    column.count[0] = count;
    const sm_node *passed = AT_MOST(sm_node_reshape(graph, lower, column.ndim, column.count),
                                    sm_node_add_components(graph, x));
    *b = (bins){count, edges, sm_node_along(graph, at, 0, sm_pick_range(0, 1)),
                sm_node_along(graph, at, 0, sm_pick_range(count, 1)),
                SUBTRACT(sm_node_drop_components(graph, sm_sum(graph, passed, 1)), REAL(1))};
    return sm_graph_check(graph, call->err);
}

static sm_status given_bins(const sm_call *call, const sm_node *x, sm_object given, bins *b)
{
    sm_graph *graph = call->graph;
    sm_variable edges;
    const sm_node *table;
    if (given.kind != SM_OBJECT_STRING) SM_TRY(sm_to_real_array(call, given, &edges));
    if (given.kind == SM_OBJECT_STRING || edges.node->ndim != 1 || edges.node->shape[0] < 2)
        return sm_refuse_object(call, given, "a count, or at least two edges");
    const sm_status rc = sm_call_evaluate(call, edges.node, SM_FLOAT64, &table);
    if (rc == SM_INVALID && edges.node->shape[0] <= MOST_LATE_EDGES && x->ndim < SM_MAX_DIMS)
        return late_bins(call, x, sm_operand_of(&edges), b);
    SM_TRY(rc);
    const double *at = table->values;
    b->count = table->shape[0] - 1;
    for (uint64_t i = 0; i < b->count; i++)
        if (!(at[i] <= at[i + 1]))
            return sm_call_fail(call, "the edges of the bins must rise, but %g follows %g",
                                at[i + 1], at[i]);
    *b = (bins){b->count, sm_operand_of(&edges), REAL(at[0]), REAL(at[b->count]), REAL(0)};
    for (uint64_t leap = UINT64_C(1) << (63 - __builtin_clzll(b->count)); leap; leap /= 2) {
        const sm_node *further =
            sm_node_binary(graph, SM_OP_MINIMUM, ADD(b->labels, REAL(leap)), REAL(b->count - 1));
        b->labels = sm_node_where(graph, AT_MOST(sm_node_lookup(graph, table, further), x), further,
                                  b->labels);
    }
    return SM_OK;
}

static const sm_node *by_bin(sm_graph *graph, const bins *b, const sm_node *x,
                             sm_statistic_kind kind)
{
    const sm_node *each = sm_node_reduce_groups(graph, x, ~(sm_axes)0, (sm_statistic){.kind = kind},
                                                b->labels, b->count, 0);
    return sm_node_reshape(graph, each, 1, &b->count);
}

static sm_status weigh(const sm_call *call, const bins *b, sm_operand *counts)
{
    sm_graph *graph = call->graph;
    sm_variable weights;
    SM_TRY(sm_to_real_array(call, sm_argument(call, "weights"), &weights));
    if (weights.node->ndim == 0) SM_TRY(sm_variable_ravel(call, &weights));
    if (!sm_node_has_shape(weights.node, b->labels->ndim, b->labels->shape))
        return sm_call_fail(call, "the weights %s must have the shape %s",
                            sm_show_variable(&weights).text,
                            sm_show_shape(b->labels->ndim, b->labels->shape).text);
    if (!sm_type_is_float(weights.dtype)) {
        *counts = (sm_operand){
            by_bin(graph, b, sm_node_cast(graph, weights.node, SM_INT64), SM_STATISTIC_SUM),
            SM_INT64, 0x1p63};
        return SM_OK;
    }
    const sm_node *numbers = by_bin(graph, b, weights.node, SM_STATISTIC_COUNT);
    const sm_node *sums =
        sm_node_where(graph, numbers, by_bin(graph, b, weights.node, SM_STATISTIC_SUM), REAL(0));
    *counts = (sm_operand){sm_node_where(graph, LESS(numbers, counts->node), REAL(NAN), sums),
                           weights.dtype, 0};
    return SM_OK;
}

static const sm_node *density_of(sm_graph *graph, const bins *b, const sm_node *counts)
{
    const sm_pick lower = sm_pick_range(0, b->count), upper = sm_pick_range(1, b->count);
    const sm_node *widths = SUBTRACT(sm_node_select(graph, b->edges.node, &upper, 0),
                                     sm_node_select(graph, b->edges.node, &lower, 0));
    return DIVIDE(DIVIDE(counts, widths), sm_sum(graph, counts, 1));
}

static sm_status histogram(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const sm_object given = sm_argument(call, "bins");
    sm_variable x;
    bins b = {0};
    SM_TRY(sm_to_real_array(call, call->arguments[0], &x));
    if (x.node->ndim == 0) SM_TRY(sm_variable_ravel(call, &x));
    const bool even =
        sm_is_number(given) || (given.kind == SM_OBJECT_ARRAY && given.array->node->ndim == 0);
    if (even) SM_TRY(sm_to_length(call, given, &b.count));
    SM_TRY(even ? even_bins(call, sm_operand_of(&x), &b) : given_bins(call, x.node, given, &b));
    if (b.count > MOST_BINS) return sm_call_fail(call, "a histogram can have %d bins", MOST_BINS);
    b.labels = sm_node_where(graph, MULTIPLY(AT_MOST(b.low, x.node), AT_MOST(x.node, b.high)),
                             b.labels, REAL(-1));
    SM_TRY(sm_graph_check(graph, call->err));

    sm_operand counts = {by_bin(graph, &b, b.labels, SM_STATISTIC_COUNT), SM_INT64,
                         (double)sm_node_volume(x.node)};
    if (!sm_is_none(sm_argument(call, "weights"))) SM_TRY(weigh(call, &b, &counts));
    if (sm_flag(call, "density"))
        counts = (sm_operand){density_of(graph, &b, counts.node), SM_FLOAT64, 0};
    sm_object both[2];
    SM_TRY(sm_return_operand(call, counts, &both[0]));
    SM_TRY(sm_return_operand(call, b.edges, &both[1]));
    return sm_return_items(call, SM_OBJECT_TUPLE, both, 2, result);
}

const sm_function sm_histogram_functions[] = {
    {"np.histogram", "a, bins=10, range=None, density=False, weights=None", histogram, 0,
     SM_DROPS_LABELS},
    {0},
};
