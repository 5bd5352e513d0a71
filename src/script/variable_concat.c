/* Concatenation, as NumPy and as xarray do it. */
#include "base/checked.h"
#include "labels/calendar.h"
#include "script/variable_align.h"

#include <math.h>
#include <string.h>

/* Parts that are in one frame, but for their lengths along `axis`. */
typedef struct {
    sm_graph *graph;
    sm_variable *parts;
    size_t count;
    int axis;
} concatenation;

/* Joins the values and attributes. The result has the labels of the first part. */
static sm_status join_parts(sm_graph *graph, const sm_variable *parts, size_t count, int axis,
                            sm_variable *result, sm_error *err)
{
    const sm_node **nodes;
    SM_TRY(SM_NEW(graph->arena, nodes, count, err));
    sm_variable joined = parts[0];
    for (size_t i = 0; i < count; i++) {
        nodes[i] = parts[i].node;
        joined.bound = fmax(joined.bound, parts[i].bound);
        SM_TRY(sm_variable_after(graph, &joined, SM_SELECTED, &parts[i], err));
    }
    joined.node = sm_node_join(graph, nodes, count, axis);
    *result = joined;
    return sm_graph_check(graph, err);
}

sm_status sm_variables_concatenate(sm_graph *graph, const sm_variable *parts, size_t count,
                                   int axis, sm_variable *result, sm_error *err)
{
    SM_TRY(sm_graph_check(graph, err));
    for (const sm_variable *x = parts + 1; x < parts + count; x++) {
        bool fits = x->node->ndim == parts->node->ndim;
        for (int a = 0; fits && a < x->node->ndim; a++)
            fits = a == axis || x->node->shape[a] == parts->node->shape[a];
        if (!fits)
            return sm_fail(err, SM_INVALID,
                           "the shapes %s and %s cannot be joined along axis %d, as all their "
                           "other axes must be equal",
                           sm_show_variable(parts).text, sm_show_variable(x).text, axis);
    }
    SM_TRY(join_parts(graph, parts, count, axis, result, err));
    sm_variable_drop_labels(result);
    return SM_OK;
}

static bool are_stored_alike(const sm_coordinate *a, const sm_coordinate *b)
{
    return a->node->type == b->node->type &&
           (a->unpacking && b->unpacking ? sm_unpacking_equal(a->unpacking, b->unpacking)
                                         : a->unpacking == b->unpacking);
}

static bool can_be_joined(const sm_coordinate *a, const sm_coordinate *b)
{
    const sm_node *x = a->node, *y = b->node;
    return a->axes == b->axes && x->ndim == y->ndim &&
           (!a->own_dim || x->shape[x->ndim - 1] == y->shape[y->ndim - 1]) &&
           (x->type == y->type || (sm_type_is_number(x->type) && sm_type_is_number(y->type)));
}

/* Bounds of times that are not in the units of their coordinate are not converted with it. */
static bool has_joinable_bounds(const sm_coordinate *c)
{
    if (!c->bounds) return false;
    const char *own = sm_attrs_text(&c->bounds->attrs, "units");
    return !(sm_units_are_time(own) || sm_units_are_span(own)) ||
           sm_same_text(own, sm_attrs_text(&c->attrs, "units"));
}

/* Joins one piece for each part, in the first. They keep their packing if all have the same. */
static sm_status join_pieces(const concatenation *j, sm_coordinate *pieces, sm_error *err)
{
    sm_graph *graph = j->graph;
    bool alike = true;
    for (size_t i = 1; i < j->count; i++) alike &= are_stored_alike(pieces, &pieces[i]);
    sm_type type = pieces->node->type;
    for (size_t i = 0; !alike && i < j->count; i++) {
        SM_TRY(sm_coordinate_unpack(graph, &pieces[i], err));
        type = sm_type_promote(i ? type : SM_TYPE_NONE, pieces[i].node->type);
    }
    const sm_node **nodes;
    SM_TRY(SM_NEW(graph->arena, nodes, j->count, err));
    for (size_t i = 0; i < j->count; i++) {
        nodes[i] = sm_node_cast(graph, pieces[i].node, type);
        pieces->text_bytes = sm_max(pieces->text_bytes, pieces[i].text_bytes);
        SM_TRY(sm_attrs_after(&pieces->attrs, SM_SELECTED, &pieces[i].attrs, graph->arena,
                              &pieces->attrs, err));
    }
    pieces->node = sm_node_join(graph, nodes, j->count, sm_coordinate_axis(pieces, j->axis));
    return sm_graph_check(graph, err);
}

/* Of a coordinate that every part has. It is repeated along the axes that only others have. */
static sm_status join_coordinate(const concatenation *j, const sm_coordinate *like,
                                 sm_coordinates *list, sm_error *err)
{
    sm_graph *graph = j->graph;
    sm_coordinate *pieces, *bounds;
    sm_axes axes = sm_axis_bit(j->axis);
    SM_TRY(SM_NEW(graph->arena, pieces, j->count, err));
    SM_TRY(SM_NEW(graph->arena, bounds, j->count, err));
    for (size_t i = 0; i < j->count; i++) {
        pieces[i] = *sm_variable_namesake(&j->parts[i], like);
        axes |= pieces[i].axes;
    }
    bool bounded = true;
    for (size_t i = 0; i < j->count; i++) {
        bool possible = true;
        SM_TRY(sm_coordinate_move(graph, &pieces[i], NULL, j->parts[i].node->shape, axes, err));
        if (i > 0) SM_TRY(sm_coordinate_retime(graph, &pieces[i], pieces, &possible, err));
        if (!possible || !can_be_joined(pieces, &pieces[i]))
            return sm_fail(err, SM_INVALID,
                           "the coordinate '%s' cannot be joined, as array %zu has %s than the "
                           "first; convert one of them",
                           like->name, i + 1,
                           possible ? "another type or width" : "other units or another calendar");
        bounded = bounded && has_joinable_bounds(&pieces[i]) &&
                  can_be_joined(pieces->bounds, pieces[i].bounds);
        if (bounded) bounds[i] = *pieces[i].bounds;
    }
    const sm_attrs first = pieces->attrs;
    SM_TRY(join_pieces(j, pieces, err));
    if (!bounded) {
        SM_TRY(sm_coordinate_drop_bounds(graph, pieces, err));
        return sm_coordinates_add(graph, list, pieces, err);
    }
    /* The parts may call their bounds by different names. */
    const sm_attr *link = sm_attrs_find(&first, "bounds");
    if (!link) link = sm_attrs_find(&first, "climatology");
    SM_TRY(sm_attrs_put(&pieces->attrs, graph->arena, link, err));
    SM_TRY(join_pieces(j, bounds, err));
    pieces->bounds = bounds;
    return sm_coordinates_add(graph, list, pieces, err);
}

/* A coordinate is joined if it runs along the dimension, or differs between the parts. */
static sm_status concat_coordinate(const concatenation *j, const sm_coordinate *first,
                                   sm_coordinates *list, sm_error *err)
{
    const bool own = sm_same_text(first->name, j->parts->dims[j->axis]);
    const sm_coordinate *dimension = NULL;
    if (!own) SM_TRY(sm_variables_dimension(j->graph, j->parts, j->count, first, &dimension, err));
    if (dimension) return sm_coordinates_add(j->graph, list, dimension, err);

    const sm_variable *lacking = NULL;
    sm_difference difference = {.found = own};
    for (const sm_variable *x = j->parts; x < j->parts + j->count; x++) {
        const sm_coordinate *c = sm_variable_namesake(x, first);
        if (!c) lacking = x;
        if (!c || difference.found) continue;
        difference.found = c->axes != first->axes || sm_axes_has(c->axes, j->axis);
        if (!difference.found) SM_TRY(sm_coordinate_compare(j->graph, c, first, &difference, err));
    }
    if (!difference.found) return sm_coordinates_add(j->graph, list, first, err);
    if (first->role == SM_SERIES_MAPPING || (lacking && first->provenance)) return SM_OK;
    if (!lacking) return join_coordinate(j, first, list, err);
    return sm_fail(err, SM_INVALID,
                   "the coordinate '%s' cannot be joined, as array %zu has none; drop it from the "
                   "others, as isel(..., drop=True) does",
                   first->name, (size_t)(lacking - j->parts) + 1);
}

/* Brings the parts to one frame, in which a dimension that none has comes first. */
static sm_status enter_parts(concatenation *j, const sm_variable *parts, const char *dim,
                             sm_error *err)
{
    sm_frame frame = {0};
    bool known = false;
    for (size_t i = 0; i < j->count; i++) known |= sm_variable_axis(&parts[i], dim) >= 0;
    if (!known) frame.outline = (sm_outline){1, {1}, {dim}};
    for (size_t i = 0; i < j->count; i++) SM_TRY(sm_frame_add(&frame, &parts[i], dim, err));
    while (!sm_same_text(frame.outline.dims[j->axis], dim)) j->axis++;
    frame.kept &= ~sm_axis_bit(j->axis);

    SM_TRY(SM_NEW(j->graph->arena, j->parts, j->count, err));
    for (size_t i = 0; i < j->count; i++) {
        const int own = sm_variable_axis(&parts[i], dim);
        frame.outline.shape[j->axis] = own < 0 ? 1 : parts[i].node->shape[own];
        j->parts[i] = parts[i];
        SM_TRY(sm_frame_enter(j->graph, &frame, &j->parts[i], err));
    }
    return SM_OK;
}

sm_status sm_variables_concat(sm_graph *graph, const sm_variable *parts, size_t count,
                              const char *dim, const sm_variable *labels, sm_variable *result,
                              sm_error *err)
{
    concatenation j = {.graph = graph, .count = count};
    sm_variable joined;
    SM_TRY(sm_graph_check(graph, err));
    SM_TRY(enter_parts(&j, parts, dim, err));
    SM_TRY(join_parts(graph, j.parts, count, j.axis, &joined, err));

    sm_coordinates list = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t c = 0; c < j.parts[i].coordinate_count; c++) {
            const sm_coordinate *first = &j.parts[i].coordinates[c];
            if (!sm_variables_have(j.parts, i, first) &&
                !(labels && sm_same_text(first->name, dim)))
                SM_TRY(concat_coordinate(&j, first, &list, err));
        }
    }
    if (labels) {
        if (labels->node->ndim != 1 || labels->node->shape[0] != joined.node->shape[j.axis])
            return sm_fail(err, SM_INVALID,
                           "the joined array has the shape %s, but the labels of '%s' have %s",
                           sm_show_variable(&joined).text, dim, sm_show_variable(labels).text);
        const sm_coordinate given = sm_coordinate_of(graph, labels, dim, j.axis);
        SM_TRY(sm_coordinates_add(graph, &list, &given, err));
    }
    sm_variable_set_coordinates(&joined, list);
    *result = joined;
    return SM_OK;
}
