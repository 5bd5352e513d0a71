/* Variables, and the operations on one that keep or drop whole axes. */
#include "base/checked.h"
#include "script/arithmetic.h"
#include "script/coordinate.h"

#include <math.h>

sm_variable sm_variable_of(const sm_node *node, sm_type dtype)
{
    const int bits = 8 * (int)sm_type_bytes(dtype);
    const char kind = sm_type_kind(dtype);
    const double bound = kind == 'b'   ? 1
                         : kind == 'i' ? ldexp(1, bits - 1)
                         : kind == 'u' ? ldexp(1, bits) - 1
                                       : INFINITY;
    return (sm_variable){.node = node, .dtype = dtype, .bound = bound};
}

void sm_variable_drop_labels(sm_variable *x)
{
    *x = (sm_variable){.node = x->node, .dtype = x->dtype, .bound = x->bound, .attrs = x->attrs};
}

int sm_variable_axis(const sm_variable *x, const char *dim)
{
    for (int a = 0; dim && a < x->node->ndim; a++)
        if (sm_same_text(x->dims[a], dim)) return a;
    return -1;
}

const sm_coordinate *sm_variable_find(const sm_variable *x, const char *name)
{
    for (size_t i = 0; name && i < x->coordinate_count; i++) {
        const sm_coordinate *c = &x->coordinates[i];
        if (sm_same_text(c->name, name))
            return sm_variable_axis(x, name) < 0 || sm_coordinate_is_dimension(c, x) ? c : NULL;
    }
    return NULL;
}

sm_phrase sm_show_variable(const sm_variable *x)
{
    sm_phrase phrase = {"("};
    for (int a = 0; a < x->node->ndim; a++)
        sm_phrase_append(&phrase, "%s%s%s%llu", a ? ", " : "", x->dims[a] ? x->dims[a] : "",
                         x->dims[a] ? ": " : "", (unsigned long long)x->node->shape[a]);
    sm_phrase_append(&phrase, "%s)", x->node->ndim == 1 && !x->dims[0] ? "," : "");
    return phrase;
}

sm_status sm_variable_after(sm_graph *graph, sm_variable *x, sm_operation operation,
                            const sm_variable *other, sm_error *err)
{
    return sm_attrs_after(&x->attrs, operation, other ? &other->attrs : NULL, graph->arena,
                          &x->attrs, err);
}

sm_status sm_variable_move(sm_graph *graph, sm_variable *x, int ndim, const uint64_t *shape,
                           const sm_mapping *mapping, sm_error *err)
{
    const sm_variable old = *x;
    x->node = sm_node_view(graph, old.node, ndim, shape, mapping);
    SM_TRY(sm_graph_check(graph, err));
    x->kept = 0;
    for (int a = 0; a < SM_MAX_DIMS; a++) x->dims[a] = NULL;
    for (int a = 0; a < old.node->ndim; a++) {
        const int to = mapping[a].along;
        if (to < 0) continue;
        x->dims[to] = old.dims[a];
        if (sm_axes_has(old.kept, a) && shape[to] == 1) x->kept |= sm_axis_bit(to);
    }
    sm_coordinates moved = {0};
    for (size_t i = 0; i < old.coordinate_count; i++) {
        sm_coordinate c = old.coordinates[i];
        SM_TRY(sm_coordinate_move(graph, &c, mapping, shape, 0, err));
        SM_TRY(sm_coordinates_add(graph, &moved, &c, err));
    }
    sm_variable_set_coordinates(x, moved);
    return SM_OK;
}

static sm_status take_picks(sm_graph *graph, sm_variable *x, const sm_pick *picks, sm_axes dropped,
                            sm_error *err)
{
    sm_mapping mapping[SM_MAX_DIMS];
    uint64_t shape[SM_MAX_DIMS];
    int ndim = 0;
    for (int a = 0; a < x->node->ndim; a++) {
        mapping[a] = (sm_mapping){sm_axes_has(dropped, a) ? -1 : ndim, picks[a]};
        if (mapping[a].along >= 0) shape[ndim++] = picks[a].count;
    }
    return sm_variable_move(graph, x, ndim, shape, mapping, err);
}

sm_status sm_variable_select(sm_graph *graph, sm_variable *x, const sm_pick *picks, sm_axes dropped,
                             bool drop, sm_error *err)
{
    sm_axes narrowed = 0;
    for (int a = 0; a < x->node->ndim; a++) {
        const sm_pick all = sm_pick_range(0, x->node->shape[a]);
        if (!sm_pick_equal(&picks[a], &all)) narrowed |= sm_axis_bit(a);
    }
    sm_coordinates kept = {0};
    for (size_t i = 0; i < x->coordinate_count; i++) {
        sm_coordinate c = x->coordinates[i];
        if (drop && c.axes && !(c.axes & ~dropped)) continue;
        /* A projection describes the whole grid. */
        if (c.axes & narrowed || c.role == SM_SERIES_MAPPING)
            SM_TRY(sm_coordinate_reordered(graph, &c, err));
        SM_TRY(sm_coordinates_add(graph, &kept, &c, err));
    }
    sm_variable_set_coordinates(x, kept);
    SM_TRY(take_picks(graph, x, picks, dropped, err));
    return sm_variable_after(graph, x, SM_SELECTED, NULL, err);
}

sm_status sm_variable_take(sm_graph *graph, sm_variable *x, int axis, sm_pick pick, bool single,
                           bool drop, sm_error *err)
{
    sm_pick picks[SM_MAX_DIMS];
    for (int a = 0; a < x->node->ndim; a++) picks[a] = sm_pick_range(0, x->node->shape[a]);
    picks[axis] = pick;
    return sm_variable_select(graph, x, picks, single ? sm_axis_bit(axis) : 0, drop, err);
}

sm_status sm_variable_along(sm_graph *graph, sm_variable *x, int axis, sm_pick pick, sm_error *err)
{
    return sm_variable_take(graph, x, axis, pick, false, false, err);
}

sm_status sm_variable_transpose(sm_graph *graph, sm_variable *x, int ndim, const int *order,
                                sm_error *err)
{
    sm_mapping mapping[SM_MAX_DIMS];
    uint64_t shape[SM_MAX_DIMS];
    for (int a = 0; a < ndim; a++) {
        shape[a] = order[a] < 0 ? 1 : x->node->shape[order[a]];
        if (order[a] >= 0) mapping[order[a]] = (sm_mapping){a, sm_pick_range(0, shape[a])};
    }
    SM_TRY(sm_variable_move(graph, x, ndim, shape, mapping, err));
    return sm_variable_after(graph, x, SM_MOVED, NULL, err);
}

sm_status sm_variable_expand(sm_graph *graph, sm_variable *x, int axis, const char *dim,
                             uint64_t length, const sm_variable *labels, sm_error *err)
{
    const sm_coordinate *namesake = sm_variable_find(x, dim);
    if (sm_variable_axis(x, dim) >= 0 || (namesake && (namesake->axes || (!labels && length > 1))))
        return sm_fail(err, SM_INVALID,
                       "the array %s has a %s '%s' already; give the new dimension another name",
                       sm_show_variable(x).text,
                       sm_variable_axis(x, dim) >= 0 ? "dimension" : "coordinate", dim);
    const int ndim = x->node->ndim;
    if (ndim == SM_MAX_DIMS)
        return sm_fail(err, SM_INVALID, "an array can have at most %d axes", SM_MAX_DIMS);

    sm_mapping mapping[SM_MAX_DIMS];
    uint64_t shape[SM_MAX_DIMS];
    shape[axis] = length;
    for (int a = 0; a < ndim; a++) {
        mapping[a] = (sm_mapping){a + (a >= axis), sm_pick_range(0, x->node->shape[a])};
        shape[mapping[a].along] = x->node->shape[a];
    }
    SM_TRY(sm_variable_move(graph, x, ndim + 1, shape, mapping, err));
    x->dims[axis] = dim;

    sm_coordinates list = {0};
    for (size_t i = 0; i < x->coordinate_count; i++) {
        sm_coordinate c = x->coordinates[i];
        const bool promoted = sm_same_text(c.name, dim);
        if (promoted) SM_TRY(sm_coordinate_move(graph, &c, NULL, shape, sm_axis_bit(axis), err));
        if (!promoted || !labels) SM_TRY(sm_coordinates_add(graph, &list, &c, err));
    }
    if (labels) {
        const sm_coordinate given = sm_coordinate_of(graph, labels, dim, axis);
        SM_TRY(sm_coordinates_add(graph, &list, &given, err));
    }
    sm_variable_set_coordinates(x, list);
    return sm_variable_after(graph, x, SM_MOVED, NULL, err);
}

sm_status sm_variable_drop_coordinates(sm_graph *graph, sm_variable *x, sm_axes axes, sm_error *err)
{
    sm_coordinates kept = {0};
    for (size_t i = 0; i < x->coordinate_count; i++) {
        sm_coordinate c = x->coordinates[i];
        if (c.axes & axes) continue;
        if (c.bounds && c.bounds->axes & axes) SM_TRY(sm_coordinate_drop_bounds(graph, &c, err));
        SM_TRY(sm_coordinates_add(graph, &kept, &c, err));
    }
    sm_variable_set_coordinates(x, kept);
    return SM_OK;
}

/* Leaves out `axes`, but for their first position, and the coordinates that run along them. */
static sm_status drop_axes(sm_graph *graph, sm_variable *x, sm_axes axes, sm_error *err)
{
    SM_TRY(sm_variable_drop_coordinates(graph, x, axes, err));
    sm_pick picks[SM_MAX_DIMS];
    for (int a = 0; a < x->node->ndim; a++)
        picks[a] = sm_pick_range(0, sm_axes_has(axes, a) ? 1 : x->node->shape[a]);
    return take_picks(graph, x, picks, axes, err);
}

/* Makes strings of a coordinate of characters. */
static sm_status join_letters(sm_graph *graph, sm_coordinate *c, sm_error *err)
{
    const int ndim = c->node->ndim - (c->own_dim != NULL);
    const uint64_t count = sm_product(ndim, c->node->shape),
                   width = c->own_dim ? c->node->shape[ndim] : 1;
    const sm_node *letters;
    const char **texts;
    SM_TRY(sm_graph_evaluate(graph, c->node, &letters, err));
    SM_TRY(SM_NEW(graph->arena, texts, count, err));
    for (uint64_t i = 0; i < count; i++)
        if (!(texts[i] =
                  sm_arena_copy(graph->arena, (const char *)letters->values + i * width, width)))
            return sm_fail_memory(err);
    *c = (sm_coordinate){.name = c->name,
                         .node = sm_node_constant(graph, SM_TEXT, ndim, c->node->shape, texts),
                         .axes = c->axes};
    return sm_graph_check(graph, err);
}

sm_status sm_variable_decode_bools(sm_graph *graph, sm_variable *x, const sm_attrs *stored,
                                   sm_error *err)
{
    if (x->dtype != SM_INT8 || !sm_same_text(sm_attrs_text(stored, "dtype"), "bool")) return SM_OK;
    sm_variable_set(x, sm_astype(graph, sm_operand_of(x), SM_BOOL));
    SM_TRY(sm_graph_check(graph, err));
    SM_TRY(sm_variable_after(graph, x, SM_COPIED, NULL, err)); /* others share its attributes */
    sm_attrs_remove(&x->attrs, "dtype");
    return SM_OK;
}

sm_status sm_variable_of_coordinate(sm_graph *graph, const sm_variable *x,
                                    const sm_coordinate *coordinate, sm_variable *result,
                                    sm_error *err)
{
    sm_coordinate c = *coordinate;
    if (c.node->type == SM_CHAR) SM_TRY(join_letters(graph, &c, err));
    sm_variable frame = *x;
    SM_TRY(drop_axes(graph, &frame, ~c.axes, err));
    SM_TRY(sm_coordinate_drop_bounds(graph, &c, err));
    SM_TRY(sm_coordinate_unpack(graph, &c, err));
    *result = frame;
    result->node = c.node;
    result->dtype = c.node->type;
    result->bound = sm_variable_of(c.node, c.node->type).bound;
    result->attrs = c.attrs;
    result->name = c.name;
    return sm_variable_decode_bools(graph, result, &coordinate->attrs, err);
}

sm_status sm_variable_reduce(sm_graph *graph, sm_variable *x, const sm_node *reduced, sm_axes axes,
                             bool keepdims, sm_operation operation, sm_error *err)
{
    SM_TRY(sm_graph_check(graph, err));
    axes &= sm_axes_all(reduced->ndim);
    x->node = reduced;
    x->kept |= axes;
    SM_TRY((keepdims ? sm_variable_drop_coordinates : drop_axes)(graph, x, axes, err));
    return sm_variable_after(graph, x, operation, NULL, err);
}

sm_status sm_variable_pair_up(sm_graph *graph, sm_variable *x, const sm_node *matrix, sm_axes axes,
                              sm_error *err)
{
    SM_TRY(sm_graph_check(graph, err));
    const bool flattened = __builtin_popcount(sm_axes_all(x->node->ndim) & ~axes) != 1;
    SM_TRY(drop_axes(graph, x, flattened ? ~(sm_axes)0 : axes, err));
    const char *dim = x->dims[0];
    if (dim) SM_TRY(sm_arena_print(graph->arena, &x->dims[1], err, "%s_2", dim));
    x->node = matrix;
    x->labelled &= dim != NULL;
    x->kept = 0;

    sm_coordinates list = {0};
    for (size_t i = 0; i < x->coordinate_count; i++)
        SM_TRY(sm_coordinates_add(graph, &list, &x->coordinates[i], err));
    const sm_coordinate *rows = sm_variable_find(x, dim);
    if (rows && rows->axes) {
        sm_coordinate columns = *rows;
        columns.name = x->dims[1];
        columns.axes = sm_axis_bit(1);
        SM_TRY(sm_coordinate_drop_bounds(graph, &columns, err));
        SM_TRY(sm_coordinates_add(graph, &list, &columns, err));
    }
    sm_variable_set_coordinates(x, list);
    return sm_variable_after(graph, x, SM_REDUCED, NULL, err);
}
