/* Matrix products, eigenvectors and linear systems. */
#include "graph/matrices.h"

#include "base/checked.h"
#include "script/reductions.h"

#include <math.h>
#include <string.h>

/* A sum of integers that float64 cannot be shown to hold is cut into at most so many that it can.
 */
enum { MOST_PIECES = 64 };

/* More right-hand sides than this, and than the matrix has rows, are multiplied by its inverse. */
enum { MANY_SIDES = 1024 };

/* ---- Products ---- */

static sm_operand half_of(sm_graph *graph, sm_operand x, int axis, bool second)
{
    const uint64_t length = x.node->shape[axis], half = length / 2;
    const sm_pick pick = second ? sm_pick_range(half, length - half) : sm_pick_range(0, half);
    x.node = sm_node_along(graph, x.node, axis, pick);
    return x;
}

/* The sum of x * y along `axes`, which stay with length 1. The two have one shape. Without rows or
 * columns there is nothing for BLAS to gain, and it has no exact product of large integers. */
static sm_operand contract(sm_graph *graph, sm_operand x, sm_operand y, sm_axes axes)
{
    if (!x.node || !y.node) return (sm_operand){NULL, SM_FLOAT64, 0};
    const sm_axes of_x = sm_node_varying_axes(x.node), of_y = sm_node_varying_axes(y.node);
    const uint64_t *shape = x.node->shape, inner = sm_extent_on(x.node->ndim, shape, axes);
    const bool floats = sm_type_is_float(x.dtype) || sm_type_is_float(y.dtype);
    const double bound = floats ? 0 : x.bound * y.bound * (double)inner;
    if (inner == 1 || !(of_x & ~of_y & ~axes) || !(of_y & ~of_x & ~axes) ||
        bound >= 0x1p52 * fmin(MOST_PIECES, (double)inner / 256 + 1))
        return sm_reduce_operand(graph, sm_arithmetic(graph, SM_OP_MULTIPLY, x, y), axes,
                                 (sm_statistic){.kind = SM_STATISTIC_SUM});
    if (bound < 0x1p53) {
        const sm_node *sums = sm_node_matmul(graph, x.node, y.node, axes);
        return floats ? (sm_operand){sums, sm_result_type(x.dtype, y.dtype), 0}
                      : (sm_operand){sums, SM_INT64, bound};
    }
    int longest = __builtin_ctz(axes);
    for (int a = longest; a < x.node->ndim; a++)
        if (sm_axes_has(axes, a) && shape[a] > shape[longest]) longest = a;
    sm_operand halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] =
            contract(graph, half_of(graph, x, longest, i), half_of(graph, y, longest, i), axes);
    return sm_arithmetic(graph, SM_OP_ADD, halves[0], halves[1]);
}

/* The product of bools is whether any pair is true. */
static sm_operand dot_product(sm_graph *graph, sm_operand x, sm_operand y, sm_axes axes)
{
    const sm_operand sums = contract(graph, x, y, axes);
    return x.dtype == SM_BOOL && y.dtype == SM_BOOL ? sm_bool_operand(sm_truth(graph, sums)) : sums;
}

/* `places` has the axis of the product for each axis of an operand. The product loses `inner`. */
static sm_status multiply_placed(const sm_call *call, const sm_variable *pair, int ndim,
                                 int places[2][SM_MAX_DIMS], int inner, sm_object *result)
{
    sm_graph *graph = call->graph;
    if (ndim > SM_MAX_DIMS)
        return sm_call_fail(call, "the product takes over %d axes", SM_MAX_DIMS);
    uint64_t shape[SM_MAX_DIMS] = {0};
    int orders[2][SM_MAX_DIMS];
    memset(orders, -1, sizeof orders);
    for (int i = 0; i < 2; i++) {
        for (int a = 0; a < pair[i].node->ndim; a++) {
            const int at = places[i][a];
            const uint64_t length = pair[i].node->shape[a];
            if (shape[at] && shape[at] != length && (at == inner || sm_min(shape[at], length) > 1))
                return sm_call_fail(
                    call, "%s and %s cannot be multiplied as matrices: %s of %llu and %llu differ",
                    sm_show_variable(&pair[0]).text, sm_show_variable(&pair[1]).text,
                    at == inner ? "the inner lengths" : "the stacks", (unsigned long long)shape[at],
                    (unsigned long long)length);
            shape[at] = sm_max(shape[at], length);
            orders[i][at] = a;
        }
    }
    sm_operand both[2];
    for (int i = 0; i < 2; i++) {
        both[i] = sm_operand_of(&pair[i]);
        both[i].node = sm_node_broadcast(
            graph, sm_node_transpose(graph, pair[i].node, ndim, orders[i]), ndim, shape);
    }
    sm_operand product = dot_product(graph, both[0], both[1], sm_axis_bit(inner));
    for (int a = 0; a < ndim - 1; a++) orders[0][a] = a + (a >= inner);
    product.node = sm_node_transpose(graph, product.node, ndim - 1, orders[0]);
    return sm_return_operand(call, product, result);
}

static sm_status matmul_arrays(const sm_call *call, const sm_variable *pair, sm_object *result)
{
    const int of_x = pair[0].node->ndim, of_y = pair[1].node->ndim;
    if (!of_x || !of_y)
        return sm_call_fail(call, "a matrix product needs arrays with axes; use * for a number");
    const int inner = (of_x > of_y ? of_x : of_y) - 1 - (of_x == 1 && of_y > 1);
    int places[2][SM_MAX_DIMS];
    for (int a = 0; a < of_x; a++) places[0][a] = inner - (of_x - 1 - a);
    for (int a = 0; a < of_y; a++)
        places[1][a] = of_y == 1 ? inner : inner - (of_y - 2 - a) - (a < of_y - 2 && of_x > 1);
    return multiply_placed(call, pair, inner + 1 + (of_y > 1), places, inner, result);
}

static sm_status read_pair(const sm_call *call, sm_variable *pair)
{
    SM_TRY(sm_to_real_array(call, call->arguments[0], &pair[0]));
    return sm_to_real_array(call, call->arguments[1], &pair[1]);
}

static sm_status matmul(const sm_call *call, sm_object *result)
{
    if (sm_is_labelled(call->arguments[0]) || sm_is_labelled(call->arguments[1]))
        return sm_call_fail(call, "a DataArray is multiplied only with another, by @ or xr.dot; "
                                  "take its .values to multiply by position");
    sm_variable pair[2];
    SM_TRY(read_pair(call, pair));
    return matmul_arrays(call, pair, result);
}

static sm_status dot(const sm_call *call, sm_object *result)
{
    sm_variable pair[2];
    SM_TRY(read_pair(call, pair));
    const int of_x = pair[0].node->ndim, of_y = pair[1].node->ndim;
    if (!of_x || !of_y)
        return sm_return_operand(call,
                                 sm_arithmetic(call->graph, SM_OP_MULTIPLY, sm_operand_of(&pair[0]),
                                               sm_operand_of(&pair[1])),
                                 result);
    const int inner = of_x - 1, summed = of_y - 1 - (of_y > 1);
    int places[2][SM_MAX_DIMS];
    for (int a = 0; a < of_x; a++) places[0][a] = a;
    for (int a = 0; a < of_y; a++) places[1][a] = a == summed ? inner : of_x + a - (a > summed);
    return multiply_placed(call, pair, of_x + of_y - 1, places, inner, result);
}

/* Of more than two arrays, all but the last are multiplied value by value. */
static sm_status dot_by_name(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const bool is_method = call->function->variant;
    const size_t count = is_method ? 2 : call->arguments[0].count;
    const sm_object *objects = is_method ? call->arguments : call->arguments[0].items;
    if (count == 0) return sm_call_fail(call, "xr.dot needs at least one DataArray");
    sm_variable *arrays, x;
    SM_TRY(SM_RESERVE(call, arrays, count));
    for (size_t i = 0; i < count; i++) {
        if (!sm_is_labelled(objects[i])) return sm_refuse_object(call, objects[i], "a DataArray");
        SM_TRY(sm_to_real_array(call, objects[i], &arrays[i]));
    }
    SM_TRY(sm_variables_align(graph, arrays, count, &x, call->err));
    sm_axes axes = 0;
    for (int a = 0; a < x.node->ndim; a++) {
        size_t having = 0;
        for (size_t i = 0; i < count; i++)
            having += sm_variable_axis(objects[i].array, x.dims[a]) >= 0;
        if (having > 1) axes |= sm_axis_bit(a);
    }
    if (!sm_is_none(sm_argument(call, "dim"))) SM_TRY(sm_chosen_axes(call, &x, &axes));

    sm_operand left = sm_operand_of(arrays), right = sm_operand_of(&arrays[count - 1]);
    for (size_t i = 1; i + 1 < count; i++) {
        const sm_operand next = sm_operand_of(&arrays[i]);
        SM_TRY(sm_graph_check(graph, call->err));
        const sm_axes varying = sm_node_varying_axes(left.node) | sm_node_varying_axes(next.node);
        sm_operand cut[] = {left, next};
        for (int k = 0; k < 2; k++) cut[k].node = sm_node_first_along(graph, cut[k].node, ~varying);
        left = sm_arithmetic(graph, SM_OP_MULTIPLY, cut[0], cut[1]);
        left.node = sm_node_broadcast(graph, left.node, x.node->ndim, x.node->shape);
    }
    if (count == 1) {
        right = sm_scalar(graph, 1, left.dtype);
        right.node = sm_node_broadcast(graph, right.node, x.node->ndim, x.node->shape);
    }
    const sm_operand product = dot_product(graph, left, right, axes);
    SM_TRY(sm_graph_check(graph, call->err));
    SM_TRY(sm_variable_after(graph, &x, SM_SCALED, objects[count - 1].array, call->err));
    SM_TRY(sm_variable_reduce(graph, &x, product.node, axes, false, SM_REDUCED, call->err));
    x.dtype = product.dtype;
    x.bound = product.bound;
    return sm_return_array(call, &x, result);
}

/* ---- np.linalg ---- */

static sm_status read_square(const sm_call *call, sm_variable *a)
{
    SM_TRY(sm_to_real_array(call, call->arguments[0], a));
    const int ndim = a->node->ndim;
    if (ndim < 2 || a->node->shape[ndim - 1] != a->node->shape[ndim - 2])
        return sm_refuse_object(call, call->arguments[0], "a square matrix or a stack of them");
    if (a->node->shape[ndim - 1] > SM_MAX_LINALG_SIDE)
        return sm_call_fail(call, "the matrix is %s, and np.linalg takes at most %d rows",
                            sm_show_variable(a).text, SM_MAX_LINALG_SIDE);
    return SM_OK;
}

static const sm_node *swap_last(sm_graph *graph, const sm_node *x)
{
    if (!x) return NULL;
    int order[SM_MAX_DIMS];
    for (int a = 0; a < x->ndim; a++) order[a] = a < x->ndim - 2 ? a : 2 * x->ndim - 3 - a;
    return sm_node_transpose(graph, x, x->ndim, order);
}

/* Of each matrix: all rows from `first` on, or only that one. */
static const sm_node *rows_from(sm_graph *graph, const sm_node *x, uint64_t first, bool only)
{
    if (!x || x->ndim < 2) return NULL;
    sm_pick picks[SM_MAX_DIMS], *rows = &picks[x->ndim - 2];
    for (int a = 0; a < x->ndim; a++) picks[a] = sm_pick_range(0, x->shape[a]);
    *rows = sm_pick_part(rows, first, only ? 1 : rows->count - first);
    return sm_node_select(graph, x, picks, only ? sm_axis_bit(x->ndim - 2) : 0);
}

static sm_status eigen(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    const bool vectors = call->function->variant;
    sm_variable a;
    int triangle;
    SM_TRY(read_square(call, &a));
    SM_TRY(sm_to_choice(call, sm_argument(call, "UPLO"),
                        (const char *const[]){"L", "U", "l", "u", NULL}, &triangle));
    const sm_node *all =
        sm_node_eigen(graph, triangle % 2 ? swap_last(graph, a.node) : a.node, vectors);
    const sm_type dtype = sm_float_type(a.dtype);
    sm_object both[2];
    SM_TRY(sm_return_operand(call, (sm_operand){rows_from(graph, all, 0, true), dtype, 0},
                             vectors ? both : result));
    if (!vectors) return SM_OK;
    SM_TRY(sm_return_operand(
        call, (sm_operand){swap_last(graph, rows_from(graph, all, 1, false)), dtype, 0}, &both[1]));
    return sm_return_items(call, SM_OBJECT_TUPLE, both, 2, result);
}

static const sm_node *inverse(sm_graph *graph, const sm_node *a)
{
    const uint64_t side = a->shape[a->ndim - 1];
    const sm_node *eye = sm_node_binary(graph, SM_OP_EQUAL, sm_positions(graph, side, 0, 2).node,
                                        sm_positions(graph, side, 1, 2).node);
    return swap_last(graph,
                     sm_node_solve(graph, a, sm_node_broadcast(graph, eye, a->ndim, a->shape)));
}

static sm_status invert(const sm_call *call, sm_object *result)
{
    sm_variable a;
    SM_TRY(read_square(call, &a));
    return sm_return_operand(
        call, (sm_operand){inverse(call->graph, a.node), sm_float_type(a.dtype), 0}, result);
}

static sm_status solve(const sm_call *call, sm_object *result)
{
    sm_graph *graph = call->graph;
    sm_variable pair[2];
    SM_TRY(read_square(call, &pair[0]));
    SM_TRY(sm_to_real_array(call, call->arguments[1], &pair[1]));
    const sm_node *a = pair[0].node, *b = pair[1].node;
    const bool is_vector = b->ndim == 1;
    const int ndim = a->ndim > b->ndim ? a->ndim : b->ndim;
    uint64_t shape[SM_MAX_DIMS];
    bool fits = b->ndim > 0;
    if (fits) b = is_vector ? sm_node_transpose(graph, b, 2, (int[]){-1, 0}) : swap_last(graph, b);
    SM_TRY(sm_graph_check(graph, call->err));
    for (int back = 1; back <= ndim && fits; back++) {
        const uint64_t of_a = back <= a->ndim ? a->shape[a->ndim - back] : 1,
                       of_b = back <= b->ndim ? b->shape[b->ndim - back] : 1;
        shape[ndim - back] = back == 2 ? of_a : sm_max(of_a, of_b);
        fits = back == 2 || of_a == of_b || (back > 2 && sm_min(of_a, of_b) == 1);
    }
    if (!fits)
        return sm_call_fail(call, "the right-hand side %s does not fit the matrix %s",
                            sm_show_variable(&pair[1]).text, sm_show_variable(&pair[0]).text);

    const sm_type dtype =
        sm_type_promote(sm_float_type(pair[0].dtype), sm_float_type(pair[1].dtype));
    const uint64_t sides = b->shape[b->ndim - 2];
    if (sides > sm_max(MANY_SIDES, shape[ndim - 1])) {
        sm_variable_set(&pair[0], (sm_operand){inverse(graph, a), dtype, 0});
        return pair[0].node ? matmul_arrays(call, pair, result) : sm_graph_check(graph, call->err);
    }
    a = sm_node_broadcast(graph, a, ndim, shape);
    shape[ndim - 2] = sides;
    const sm_node *x = sm_node_solve(graph, a, sm_node_broadcast(graph, b, ndim, shape));
    x = is_vector ? rows_from(graph, x, 0, true) : swap_last(graph, x);
    return sm_return_operand(call, (sm_operand){x, dtype, 0}, result);
}

const sm_function sm_matrix_functions[] = {
    {"np.matmul", "x1, x2, /", matmul, 0, SM_REFUSES_LABELS},
    {"np.dot ndarray.dot", "a, b", dot, 0, SM_DROPS_LABELS},
    {"xr.dot", "*arrays, dim=None", dot_by_name, false, SM_KEEPS_LABELS},
    {"DataArray.dot", "a, other, dim=None", dot_by_name, true, SM_KEEPS_LABELS},
    {"np.linalg.eigh", "a, UPLO='L'", eigen, true, SM_REFUSES_LABELS},
    {"np.linalg.eigvalsh", "a, UPLO='L'", eigen, false, SM_DROPS_LABELS},
    {"np.linalg.inv", "a", invert, 0, SM_REFUSES_LABELS},
    {"np.linalg.solve", "a, b", solve, 0, SM_REFUSES_LABELS},
    {0},
};
