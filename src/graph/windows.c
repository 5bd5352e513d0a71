/* Windows along one axis. */
#include "graph/windows.h"
#include "base/checked.h"
#include "graph/intern.h"
#include "numeric/window.h"

#include <math.h>

#include <string.h>

const sm_node *sm_node_add_components(sm_graph *graph, const sm_node *x)
{
    if (!x) return NULL;
    if (x->ndim == SM_MAX_DIMS)
        return sm_graph_fail(graph, SM_INVALID, "a window takes an array of under %d axes",
                             SM_MAX_DIMS);
    int order[SM_MAX_DIMS];
    for (int a = 0; a <= x->ndim; a++) order[a] = a - 1;
    return sm_node_transpose(graph, x, x->ndim + 1, order);
}

const sm_node *sm_node_drop_components(sm_graph *graph, const sm_node *x)
{
    if (!x) return NULL;
    int order[SM_MAX_DIMS];
    for (int a = 1; a < x->ndim; a++) order[a - 1] = a;
    return sm_node_transpose(graph, x, x->ndim - 1, order);
}

/* The narrowest type that holds the values and that panels are packed from. */
static sm_type packed_type(const sm_node *x)
{
    if (x->kind == SM_NODE_VIEW) x = x->inputs[0];
    if (x->kind == SM_NODE_CAST && x->type == SM_FLOAT64 && !x->unpacking) x = x->inputs[0];
    if (sm_window_can_pack(x->type)) return x->type;
    return x->type == SM_FLOAT16 ? SM_FLOAT32 : sm_type_bytes(x->type) == 1 ? SM_INT16 : SM_FLOAT64;
}

static const sm_node *add_window(sm_graph *graph, const sm_node *x, const sm_node *carried,
                                 int axis, sm_window window)
{
    if (!x || !(x = sm_node_cast(graph, x, packed_type(x)))) return NULL;
    window.length = x->shape[axis];
    window.width = x->shape[0];
    if (!window.step) window.step = 1;
    if (!window.result_length) window.result_length = sm_ceil_div(window.length, window.step);
    if (!window.result_width) window.result_width = 1;
    uint64_t shape[SM_MAX_DIMS];
    memcpy(shape, x->shape, (size_t)x->ndim * sizeof *shape);
    shape[0] = window.result_width;
    shape[axis] = window.result_length;
    const sm_window *copy = sm_arena_copy(graph->arena, &window, sizeof window);
    if (!copy) return sm_graph_fail(graph, SM_FAILED, "out of memory");
    return sm_graph_intern(graph, &(sm_node){SM_NODE_WINDOW, SM_FLOAT64, x->ndim, shape,
                                             (const sm_node *[]){x, carried},
                                             window.recurrence.carried ? 2 : 1, .axis = axis,
                                             .window = copy});
}

const sm_node *sm_node_window_of_components(sm_graph *graph, const sm_node *x, int axis,
                                            sm_window window)
{
    return add_window(graph, x, NULL, axis, window);
}

const sm_node *sm_node_window(sm_graph *graph, const sm_node *x, int axis, sm_window window)
{
    return sm_node_drop_components(
        graph, add_window(graph, sm_node_add_components(graph, x), NULL, axis + 1, window));
}

enum {
    LONGEST_BLOCK = 4096, /* but for those of an axis whose carried states would be too many */
    SHORTEST_BLOCK = 16,
    SHORTEST_WARMED_BLOCK = 256,
    BLOCK_VALUES = 1 << 20,
    MOST_CARRIED = 1 << 17 /* numbers of one lane */
};

static uint64_t power_of_two_from(uint64_t least)
{
    uint64_t power = 1;
    while (power < least) power *= 2;
    return power;
}

/* Blocks are short where the later axes are long, so that a tile can hold one and follow the
 * input's layout. */
static uint64_t carried_block(const sm_node *x, int axis, const sm_recurrence *r, uint64_t length)
{
    const uint64_t inner = sm_product(x->ndim - axis - 1, x->shape + axis + 1);
    const uint64_t least =
        sm_max(SHORTEST_BLOCK * r->order, sm_mul(length, r->order) / MOST_CARRIED);
    return power_of_two_from(sm_max(least, sm_min(LONGEST_BLOCK, BLOCK_VALUES / 2 / inner)));
}

/* One way along the axis, from states that earlier passes find. */
static const sm_node *carry(sm_graph *graph, const sm_node *x, int axis, sm_window window)
{
    if (!(x = sm_node_add_components(graph, x))) return NULL;
    sm_recurrence *r = &window.recurrence;
    const uint64_t blocks = sm_ceil_div(x->shape[++axis] + 2 * r->pad, r->block);
    const sm_node *states =
        add_window(graph, x, NULL, axis,
                   (sm_window){SM_WINDOW_BLOCK_STATE, -(int64_t)r->pad, r->block, r->block,
                               .result_length = blocks - 1, .result_width = r->order,
                               .edge = window.edge, .recurrence = *r});
    states = add_window(graph, states, NULL, axis,
                        (sm_window){SM_WINDOW_CARRY, .size = 1, .result_length = blocks,
                                    .result_width = r->order, .recurrence = *r});
    r->carried = true;
    return sm_node_drop_components(graph, add_window(graph, x, states, axis, window));
}

static const sm_node *recur(sm_graph *graph, const sm_node *x, int axis, sm_recurrence r,
                            sm_edge edge, uint64_t step)
{
    if (!x) return NULL;
    const uint64_t length = x->shape[axis], padded = length + 2 * r.pad;
    const bool forgets = r.warm_up <= SM_LONGEST_WARM_UP;
    r.block = forgets ? power_of_two_from(sm_max(SHORTEST_WARMED_BLOCK, r.warm_up))
                      : carried_block(x, axis, &r, padded);
    if (!forgets) r.warm_up = 0;
    const bool whole = padded <= 2 * r.block;
    if (whole) r.block = padded, r.warm_up = 0;
    sm_window window = {SM_WINDOW_RECURRENCE, .size = 1, .step = step, .edge = edge};
    window.recurrence = r;
    if (forgets || whole) return sm_node_window(graph, x, axis, window);

    double *transition = sm_arena_alloc(graph->arena, 2 * r.order * r.order, sizeof *transition);
    if (!transition) return sm_graph_fail(graph, SM_FAILED, "out of memory");
    sm_recurrence_transition(&r, transition);
    window.recurrence.transition = transition;
    window.recurrence.both_ways = false;
    if (!r.both_ways) return carry(graph, x, axis, window);

    window.step = 1;
    window.origin = -(int64_t)r.pad;
    window.result_length = padded;
    x = sm_node_along(graph, carry(graph, x, axis, window), axis,
                      (sm_pick){.count = padded, .start = (int64_t)padded - 1, .step = -1});
    window.step = step;
    window.origin = (int64_t)(r.pad + (length - 1) % step);
    window.result_length = sm_ceil_div(length, step);
    window.recurrence.pad = 0;
    return sm_node_along(graph, carry(graph, x, axis, window), axis,
                         (sm_pick){.count = window.result_length,
                                   .start = (int64_t)window.result_length - 1,
                                   .step = -1});
}

/* Which operand of x is a gain that stays the same along the axis, on narrow values; or -1. */
static int find_gain(const sm_node *x, int axis)
{
    const bool scales = x->op == SM_OP_MULTIPLY || x->op == SM_OP_DIVIDE;
    for (int i = 1; x->kind == SM_NODE_OPERATION && scales && i >= (x->op == SM_OP_DIVIDE); i--) {
        const sm_node *gain = x->inputs[i];
        if (gain->mapping && packed_type(x->inputs[!i]) != SM_FLOAT64 &&
            !sm_axes_has(sm_mapping_axes(gain->inputs[0]->ndim, gain->mapping), axis))
            return i;
    }
    return -1;
}

/* A filter is linear, so a gain can follow it. Its tiles then hold the narrow stored values. */
const sm_node *sm_node_recurrence(sm_graph *graph, const sm_node *x, int axis, sm_recurrence r,
                                  sm_edge edge, uint64_t step)
{
    const int gain = x && r.form != SM_FORM_SUM ? find_gain(x, axis) : -1;
    if (gain < 0) return recur(graph, x, axis, r, edge, step);
    const sm_node *by = sm_node_along(graph, x->inputs[gain], axis, sm_pick_range(0, 1)),
                  *factor = sm_node_binary(graph, x->op, sm_node_real(graph, 1), by),
                  *finite =
                      sm_node_binary(graph, SM_OP_LESS, sm_node_unary(graph, SM_OP_ABS, factor),
                                     sm_node_real(graph, INFINITY));
    return sm_node_binary(graph, x->op, recur(graph, x->inputs[!gain], axis, r, edge, step),
                          sm_node_require(graph, finite, by, SM_FILTER_MET_NAN));
}
