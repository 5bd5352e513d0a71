#include "graph/matrices.h"

#include "graph/intern.h"

#include <string.h>

static const sm_statistic dot = {.kind = SM_STATISTIC_DOT};

sm_axes sm_node_varying_axes(const sm_node *x)
{
    if (x->kind == SM_NODE_VIEW) return sm_mapping_axes(x->inputs[0]->ndim, x->mapping);
    sm_axes axes = 0;
    for (int a = 0; a < x->ndim; a++) axes |= x->shape[a] > 1 ? sm_axis_bit(a) : 0;
    return axes;
}

const sm_node *sm_node_first_along(sm_graph *graph, const sm_node *x, sm_axes axes)
{
    sm_pick picks[SM_MAX_DIMS];
    for (int a = 0; a < x->ndim; a++)
        picks[a] = sm_pick_range(0, sm_axes_has(axes, a) ? 1 : x->shape[a]);
    return sm_node_select(graph, x, picks, 0);
}

const sm_node *sm_matmul_operand(sm_graph *graph, const sm_node *product, size_t side)
{
    const sm_node *x = product->inputs[side];
    return sm_node_first_along(graph, x, ~sm_node_varying_axes(x));
}

/* x x' with more observations than variables is a covariance that is not centered, for which x is
 * read once and half of the products are made. Gives NULL for any other product. */
static const sm_node *as_gram_matrix(sm_graph *graph, const sm_node *x, const sm_node *y,
                                     sm_axes axes)
{
    int order[SM_MAX_DIMS], sides[SM_MAX_DIMS], count = 0;
    for (int a = 0; a < x->ndim; a++) {
        order[a] = a;
        if (!sm_axes_has(axes, a) && x->shape[a] > 1) sides[count++] = a;
    }
    if (count != 2 || x->shape[sides[0]] > sm_extent_on(x->ndim, x->shape, axes)) return NULL;
    order[sides[0]] = sides[1];
    order[sides[1]] = sides[0];
    const sm_axes repeated = ~sm_node_varying_axes(x) & ~axes;
    if (sm_extent_on(x->ndim, x->shape, repeated) != x->shape[sides[0]] ||
        sm_node_transpose(graph, x, x->ndim, order) != y)
        return NULL;

    /* The axes stay as the input has them, so that it can share a pass with other statistics. */
    int kept[SM_MAX_DIMS], ndim = 0;
    sm_axes observed = 0;
    for (int a = 0; a < x->ndim; a++) {
        order[a] = a == sides[0] ? 0 : a == sides[1] ? 1 : -1;
        if (sm_axes_has(axes, a)) observed |= sm_axis_bit(ndim);
        if (!sm_axes_has(repeated, a)) kept[ndim++] = a;
    }
    const sm_node *variables =
        sm_node_transpose(graph, sm_node_first_along(graph, x, repeated), ndim, kept);
    return sm_node_transpose(graph, sm_node_product(graph, variables, observed, dot, NULL), x->ndim,
                             order);
}

/* Adds those of `axes` that `order` lacks, each before the first that follows it in the array that
 * x is made from. */
static int add_in_stored_order(const sm_node *x, sm_axes axes, int *order, int count, int fixed)
{
    for (int a = 0; a < x->ndim; a++) {
        if (!sm_axes_has(axes, a)) continue;
        int at = fixed;
        while (at < count && x->lineage[order[at]] <= x->lineage[a]) at++;
        memmove(order + at + 1, order + at, (size_t)(count++ - at) * sizeof *order);
        order[at] = a;
    }
    return count;
}

const sm_node *sm_node_matmul(sm_graph *graph, const sm_node *x, const sm_node *y, sm_axes axes)
{
    const sm_node *pair[] = {sm_node_cast(graph, x, SM_FLOAT64),
                             sm_node_cast(graph, y, SM_FLOAT64)};
    if (!pair[0] || !pair[1]) return NULL;
    const sm_node *gram = as_gram_matrix(graph, pair[0], pair[1], axes);
    if (gram) return gram;

    /* Batches come first, and then the axes lie as they are stored, so that reading turns neither
     * operand. BLAS takes them either way. */
    const int ndim = x->ndim;
    const sm_axes varying[] = {sm_node_varying_axes(x), sm_node_varying_axes(y)};
    const sm_axes batch = sm_axes_all(ndim) & ~(varying[0] ^ varying[1]) & ~axes;
    const int larger =
        sm_extent_on(ndim, x->shape, varying[1]) > sm_extent_on(ndim, x->shape, varying[0]);
    const sm_axes first = (varying[larger] | axes) & ~batch;
    int order[SM_MAX_DIMS], back[SM_MAX_DIMS];
    const int fixed = add_in_stored_order(pair[larger], batch, order, 0, 0);
    const int count = add_in_stored_order(pair[larger], first, order, fixed, fixed);
    add_in_stored_order(pair[!larger], ~(batch | first), order, count, fixed);

    uint64_t shape[SM_MAX_DIMS];
    sm_axes inner = 0;
    for (int a = 0; a < ndim; a++) {
        back[order[a]] = a;
        shape[a] = sm_axes_has(axes, order[a]) ? 1 : x->shape[order[a]];
        if (sm_axes_has(axes, order[a])) inner |= sm_axis_bit(a);
    }
    for (int i = 0; i < 2; i++) pair[i] = sm_node_transpose(graph, pair[i], ndim, order);
    const sm_node product = {SM_NODE_PRODUCT, SM_FLOAT64,      ndim, shape, pair, 2,
                             .axes = inner,   .statistic = dot};
    return sm_node_transpose(graph, sm_graph_intern(graph, &product), ndim, back);
}

static const sm_node *linalg(sm_graph *graph, const sm_node *const *inputs, size_t count,
                             uint64_t rows, sm_statistic_kind kind)
{
    const sm_node *a = inputs[0];
    if (!a) return NULL;
    sm_box box = sm_box_whole(a->ndim, a->shape);
    box.count[a->ndim - 2] = rows;
    return sm_graph_intern(graph, &(sm_node){SM_NODE_LINALG, SM_FLOAT64, box.ndim, box.count,
                                             inputs, count, .axes = (sm_axes)3 << (a->ndim - 2),
                                             .statistic.kind = kind});
}

const sm_node *sm_node_eigen(sm_graph *graph, const sm_node *a, bool vectors)
{
    if (!(a = sm_node_cast(graph, a, SM_FLOAT64))) return NULL;
    return linalg(graph, &a, 1, vectors ? 1 + a->shape[a->ndim - 1] : 1,
                  vectors ? SM_STATISTIC_EIGH : SM_STATISTIC_EIGVALSH);
}

const sm_node *sm_node_solve(sm_graph *graph, const sm_node *a, const sm_node *b)
{
    const sm_node *pair[] = {sm_node_cast(graph, a, SM_FLOAT64),
                             sm_node_cast(graph, b, SM_FLOAT64)};
    return b ? linalg(graph, pair, 2, b->shape[b->ndim - 2], SM_STATISTIC_SOLVE) : NULL;
}
