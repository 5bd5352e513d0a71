#include "script/coordinate.h"

#include "labels/calendar.h"
#include "labels/conventions.h"
#include "labels/missing.h"

#include <string.h>

/* Coordinates up to this size are compared in memory, so that their files are read only once. */
enum { SMALL_BYTES = 256 * 1024 };

sm_status sm_coordinates_add(sm_graph *graph, sm_coordinates *list, const sm_coordinate *coordinate,
                             sm_error *err)
{
    SM_TRY(sm_graph_check(graph, err));
    SM_TRY(SM_PUSH(graph->arena, list->items, list->count, err));
    list->items[list->count - 1] = *coordinate;
    return SM_OK;
}

sm_coordinate sm_coordinate_of(sm_graph *graph, const sm_variable *values, const char *name,
                               int axis)
{
    return (sm_coordinate){.name = name,
                           .role = SM_SERIES_COORDINATE,
                           .attrs = values->attrs,
                           .node = sm_node_cast(graph, values->node, values->dtype),
                           .axes = sm_axis_bit(axis)};
}

bool sm_coordinate_is_dimension(const sm_coordinate *c, const sm_variable *x)
{
    return c->name && __builtin_popcount(c->axes) == 1 &&
           sm_same_text(c->name, x->dims[__builtin_ctz(c->axes)]);
}

bool sm_coordinate_names_files(const sm_coordinate *c)
{
    return sm_same_text(c->provenance, "source_file");
}

sm_status sm_coordinate_edit_bounds(sm_graph *graph, sm_coordinate *c, sm_coordinate **bounds,
                                    sm_error *err)
{
    *bounds = NULL;
    if (!c->bounds) return SM_OK;
    SM_TRY(SM_NEW(graph->arena, *bounds, 1, err));
    **bounds = *c->bounds;
    c->bounds = *bounds;
    return SM_OK;
}

sm_status sm_coordinate_drop_bounds(sm_graph *graph, sm_coordinate *c, sm_error *err)
{
    c->bounds = NULL;
    SM_TRY(sm_attrs_after(&c->attrs, SM_COPIED, NULL, graph->arena, &c->attrs, err));
    sm_attrs_remove(&c->attrs, "bounds");
    sm_attrs_remove(&c->attrs, "climatology");
    return SM_OK;
}

sm_status sm_coordinate_move(sm_graph *graph, sm_coordinate *c, const sm_mapping *mapping,
                             const uint64_t *shape, sm_axes spread, sm_error *err)
{
    sm_mapping own[SM_MAX_DIMS];
    int count = 0, ndim = 0;
    for (int a = 0; a < SM_MAX_DIMS; a++)
        if (sm_axes_has(c->axes, a))
            own[count++] = mapping ? mapping[a] : (sm_mapping){a, sm_pick_range(0, shape[a])};
    c->axes = spread;
    for (int i = 0; i < count; i++)
        if (own[i].along >= 0) c->axes |= sm_axis_bit(own[i].along);
    for (int i = 0; i < count; i++)
        if (own[i].along >= 0) own[i].along = sm_coordinate_axis(c, own[i].along);

    uint64_t lengths[SM_MAX_DIMS];
    for (int a = 0; a < SM_MAX_DIMS; a++)
        if (sm_axes_has(c->axes, a)) lengths[ndim++] = shape[a];
    if (c->own_dim) {
        if (ndim == SM_MAX_DIMS)
            return sm_fail(err, SM_INVALID, "'%s' would have over %d axes", c->name, SM_MAX_DIMS);
        own[count] = (sm_mapping){ndim, sm_pick_range(0, c->node->shape[count])};
        lengths[ndim++] = c->node->shape[count];
    }
    c->node = sm_node_view(graph, c->node, ndim, lengths, own);
    SM_TRY(sm_graph_check(graph, err));

    sm_coordinate *bounds;
    SM_TRY(sm_coordinate_edit_bounds(graph, c, &bounds, err));
    return bounds ? sm_coordinate_move(graph, bounds, mapping, shape, spread, err) : SM_OK;
}

sm_status sm_coordinate_reordered(sm_graph *graph, sm_coordinate *c, sm_error *err)
{
    sm_coordinate *bounds;
    SM_TRY(sm_attrs_after(&c->attrs, SM_SELECTED, NULL, graph->arena, &c->attrs, err));
    SM_TRY(sm_coordinate_edit_bounds(graph, c, &bounds, err));
    return bounds ? sm_coordinate_reordered(graph, bounds, err) : SM_OK;
}

sm_status sm_coordinate_unpack(sm_graph *graph, sm_coordinate *c, sm_error *err)
{
    if (!c->unpacking) return SM_OK;
    SM_TRY(sm_attrs_unpacked(&c->attrs, c->node->type, c->unpacking, graph->arena, &c->attrs, err));
    c->node = sm_node_unpack(graph, c->node, c->unpacking);
    c->unpacking = NULL;
    return sm_graph_check(graph, err);
}

/* Bounds that name no units or calendar have their coordinate's, and go on to do so. */
static sm_status convert_times(sm_graph *graph, sm_coordinate *c, const sm_retiming *retiming,
                               const sm_attrs *wanted, sm_error *err)
{
    if (retiming->factor) {
        sm_unpacking *conversion;
        SM_TRY(sm_coordinate_unpack(graph, c, err));
        SM_TRY(SM_NEW(graph->arena, conversion, 1, err));
        conversion->time = *retiming;
        conversion->not_a_time = conversion->whole = c->node->type == SM_INT64;
        c->node = sm_node_unpack(graph, c->node, conversion);
        SM_TRY(sm_graph_check(graph, err));
    }
    SM_TRY(sm_attrs_after(&c->attrs, retiming->factor ? SM_UNPACKED : SM_COPIED, NULL, graph->arena,
                          &c->attrs, err));
    static const char *const names[] = {"units", "calendar"};
    for (size_t i = 0; i < SM_COUNT(names); i++) {
        const sm_attr *attr = sm_attrs_find(wanted, names[i]);
        sm_attrs_remove(&c->attrs, names[i]);
        if (attr) SM_TRY(sm_attrs_put(&c->attrs, graph->arena, attr, err));
    }
    return SM_OK;
}

sm_status sm_coordinate_retime(sm_graph *graph, sm_coordinate *c, const sm_coordinate *wanted,
                               bool *possible, sm_error *err)
{
    const char *units = sm_attrs_text(&c->attrs, "units"),
               *wanted_units = sm_attrs_text(&wanted->attrs, "units");
    const bool times = sm_units_are_time(units) || sm_units_are_span(units);
    sm_retiming retiming = {0};
    sm_error ignored;
    *possible = sm_units_are_time(units) == sm_units_are_time(wanted_units);
    if (!*possible || !times || !wanted_units) return SM_OK;
    *possible = sm_match_units(&c->attrs, &wanted->attrs, &retiming, &ignored) == SM_OK;
    if (!*possible) return SM_OK;

    sm_coordinate *bounds;
    const char *own = c->bounds ? sm_attrs_text(&c->bounds->attrs, "units") : NULL;
    if (own && !sm_same_text(own, units)) SM_TRY(sm_coordinate_drop_bounds(graph, c, err));
    SM_TRY(sm_coordinate_edit_bounds(graph, c, &bounds, err));
    if (bounds)
        SM_TRY(convert_times(graph, bounds, &retiming, own ? &wanted->attrs : &(sm_attrs){0}, err));
    return convert_times(graph, c, &retiming, &wanted->attrs, err);
}

/* As in a catalog, the series of bounds follows that of their coordinate. */
static sm_status view_in_memory(sm_graph *graph, const sm_coordinate *c,
                                const sm_coordinate *parent, sm_view *view, sm_error *err)
{
    const sm_node *constant;
    sm_series *pair;
    SM_TRY(sm_graph_evaluate(graph, c->node, &constant, err));
    SM_TRY(SM_NEW(graph->arena, pair, 2, err));
    if (parent) pair[0] = (sm_series){.name = parent->name, .attrs = parent->attrs};

    const sm_origin origin = sm_origin_flat(constant->type, constant->ndim, constant->shape);
    SM_TRY(sm_series_begin(&pair[1], "", &origin.info, &(sm_array_labels){.attrs = c->attrs},
                           c->unpacking ? c->unpacking : &(sm_unpacking){0}, 1, graph->arena, err));
    pair[1].role = c->role;
    pair[1].text_limit_bytes = SM_MAX_EXTENT; /* its strings are in memory already */
    *view = (sm_view){.files = sm_files_none(),
                      .series = &pair[1],
                      .series_count = 1,
                      .memory = constant->values,
                      .type = constant->type,
                      .ndim = constant->ndim,
                      .file_axis = -1};
    for (int a = 0; a < view->ndim; a++)
        view->axes[a] = (sm_view_axis){a, sm_pick_range(0, constant->shape[a])};
    return SM_OK;
}

sm_status sm_coordinate_view(sm_graph *graph, const sm_coordinate *c, const sm_coordinate *parent,
                             sm_view *view, int *dropped, sm_error *err)
{
    /* The values of another array have a series that tells nothing of this one. */
    if (sm_node_as_view(graph, c->node, view, dropped) &&
        (view->memory || view->series->role == c->role))
        return SM_OK;
    *dropped = 0;
    const sm_status rc = view_in_memory(graph, c, parent, view, err);
    if (rc == SM_INVALID && graph->status == SM_OK)
        sm_error_prefix(err, "the coordinate '%s'", c->name ? c->name : c->provenance);
    return rc;
}

/* Whether both take the same positions of the same arrays, as two inputs from one set of files do.
 */
static bool are_same_source(const sm_view *a, const sm_view *b)
{
    if (a->memory || b->memory || a->ndim != b->ndim || a->file_axis != b->file_axis ||
        a->files.count != b->files.count)
        return false;
    for (int i = 0; i < a->ndim; i++)
        if (a->axes[i].source != b->axes[i].source ||
            !sm_pick_equal(&a->axes[i].pick, &b->axes[i].pick))
            return false;
    for (uint64_t f = 0; f < a->files.count; f++) {
        const sm_variant *x = a->series->variants[f], *y = b->series->variants[f];
        sm_pick picks[2][SM_MAX_DIMS];
        sm_error ignored;
        if (!sm_same_text(a->files.paths[f], b->files.paths[f]) || x->bytes != y->bytes ||
            memcmp(x, y, x->bytes) != 0 ||
            sm_series_picks(a->series, x, "", picks[0], &ignored) != SM_OK ||
            sm_series_picks(b->series, y, "", picks[1], &ignored) != SM_OK)
            return false;
        for (int s = 0; s < x->ndim; s++)
            if (!sm_pick_equal(&picks[0][s], &picks[1][s])) return false;
    }
    return true;
}

/* Puts further axes with one position before those of a view. */
static void widen_view(sm_view *view, int ndim)
{
    const int added = ndim - view->ndim;
    memmove(view->axes + added, view->axes, (size_t)view->ndim * sizeof *view->axes);
    for (int a = 0; a < added; a++)
        view->axes[a] = (sm_view_axis){SM_FROM_FILES, sm_pick_range(0, 1)};
    if (view->file_axis >= 0) view->file_axis += added;
    view->ndim = ndim;
}

/* Strings are compared whole, however many letters each array has room for. */
static sm_status view_values(sm_graph *graph, const sm_coordinate *c, sm_view *view, sm_error *err)
{
    int dropped;
    const uint64_t bytes = sm_node_bytes(c->node);
    if (!c->own_dim && bytes <= SMALL_BYTES &&
        graph->constant_bytes + bytes <= graph->evaluation_bytes / 2)
        SM_TRY(view_in_memory(graph, c, NULL, view, err));
    else
        SM_TRY(sm_coordinate_view(graph, c, NULL, view, &dropped, err));
    view->unpacked = true;
    if (c->own_dim && !view->memory)
        sm_view_as_text(view);
    else if (view->type != SM_TEXT)
        view->type = sm_view_survey(view).unpacked;
    return SM_OK;
}

sm_status sm_coordinate_compare(sm_graph *graph, const sm_coordinate *coordinate,
                                const sm_coordinate *wanted, sm_difference *difference,
                                sm_error *err)
{
    sm_coordinate c = *coordinate;
    sm_view views[2];
    int dropped;
    *difference = (sm_difference){.what = {"other units or another calendar"}};
    if (c.role == SM_SERIES_MAPPING && wanted->role == SM_SERIES_MAPPING) {
        sm_error ignored; /* all that a projection says is in its attributes */
        difference->what = (sm_phrase){"another map projection"};
        difference->found =
            sm_match_units(&c.attrs, &wanted->attrs, &(sm_retiming){0}, &ignored) != SM_OK;
        return SM_OK;
    }
    if (c.node == wanted->node) return SM_OK;

    bool comparable;
    c.bounds = NULL;
    SM_TRY(sm_coordinate_retime(graph, &c, wanted, &comparable, err));
    difference->found = !comparable;
    if (!comparable || (sm_node_as_view(graph, c.node, &views[0], &dropped) &&
                        sm_node_as_view(graph, wanted->node, &views[1], &dropped) &&
                        are_same_source(&views[0], &views[1])))
        return SM_OK;

    SM_TRY(view_values(graph, &c, &views[0], err));
    SM_TRY(view_values(graph, wanted, &views[1], err));
    if (views[0].type == SM_CHAR || views[1].type == SM_CHAR) {
        *difference = (sm_difference){views[0].type != views[1].type ||
                                          sm_node_volume(c.node) != sm_node_volume(wanted->node),
                                      {"strings of another width"}};
        if (difference->found) return SM_OK;
        views[0].type = views[1].type = SM_CHAR;
    }
    const int narrower = views[1].ndim < views[0].ndim;
    widen_view(&views[narrower], views[!narrower].ndim);
    return sm_view_compare(graph->reader, &views[0], &views[1], difference, err);
}
