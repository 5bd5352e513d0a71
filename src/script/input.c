#include "script/input.h"

#include "base/checked.h"
#include "catalog/describe.h"
#include "script/convert.h"
#include "script/coordinate.h"

#include <fnmatch.h>

sm_status sm_carry_attrs(const char *owner, const sm_attrs *from, sm_attrs *to, sm_arena *arena,
                         sm_notes *notes, sm_error *err)
{
    SM_TRY(sm_attrs_after(from, SM_COPIED, NULL, arena, to, err));
    for (size_t i = 0; i < to->count;) {
        const char *name = to->items[i].name;
        if (to->items[i].type != SM_TYPE_NONE) {
            i++;
            continue;
        }
        if (!sm_attr_is_bookkeeping(name))
            sm_warn(notes,
                    "the attribute '%s' of '%s' has a type or size that cannot be carried, and is "
                    "left out",
                    name, *owner ? owner : "/");
        sm_attrs_remove(to, name);
    }
    return SM_OK;
}

bool sm_input_moves_axes(const sm_input_spec *spec)
{
    return spec->transpose.where || spec->stack_datasets || spec->combine == SM_COMBINE_STACK;
}

sm_status sm_attrs_after_input(const sm_input_spec *spec, sm_attrs *attrs, sm_arena *arena,
                               sm_error *err)
{
    if (sm_input_moves_axes(spec)) SM_TRY(sm_attrs_after(attrs, SM_MOVED, NULL, arena, attrs, err));
    return spec->select.where ? sm_attrs_after(attrs, SM_SELECTED, NULL, arena, attrs, err) : SM_OK;
}

/* The axis of the series that the data's axis runs along, a stack of files, or else none. */
static bool source_along(const sm_view_axis *data, const sm_series *series, int *source)
{
    *source = SM_FROM_FILES;
    if (data->source < 0) return data->source == SM_FROM_FILES && series->joined;
    for (*source = 0; *source < series->outline.ndim; ++*source)
        if (series->data_axis[*source] == data->source) return true;
    return false;
}

/* A coordinate is seen through the same picks as its data. */
static sm_status lay_out(const sm_view *data, const sm_series *series, sm_arena *arena,
                         sm_coordinate *c, sm_view *view, sm_error *err)
{
    *view = (sm_view){.files = {data->files.paths, series->joined ? data->files.count : 1},
                      .series = series,
                      .series_count = 1,
                      .file_axis = -1,
                      .starts = data->starts};
    for (int a = 0, source; a < data->ndim; a++) {
        if (!source_along(&data->axes[a], series, &source)) continue;
        if (a == data->file_axis) view->file_axis = view->ndim;
        c->axes |= sm_axis_bit(a);
        view->axes[view->ndim++] = (sm_view_axis){source, data->axes[a].pick};
    }
    const int last = series->outline.ndim - 1;
    if (last < 0 || series->data_axis[last] >= 0) return SM_OK;
    if (view->ndim == SM_MAX_DIMS)
        return sm_fail(err, SM_INVALID, "'%s' would have over %d axes", series->name, SM_MAX_DIMS);
    const uint64_t length = series->outline.shape[last];
    view->axes[view->ndim++] = (sm_view_axis){last, sm_pick_range(0, length)};
    c->own_dim = series->outline.dims[last];
    return c->own_dim ? SM_OK : sm_stand_in_name(SM_MAX_DIMS, length, arena, &c->own_dim, err);
}

/* Character arrays of different widths can be joined only as strings. They stay bytes unless the
 * file says how they are encoded. */
static void join_as_text(const sm_series *series, sm_coordinate *c, sm_view *view)
{
    const int last = series->outline.ndim - 1;
    bool ragged = false;
    for (uint64_t f = 0; f < view->files.count; f++)
        ragged |= series->variants[f]->axes[last].length != series->outline.shape[last];
    if (!ragged) return;
    sm_view_as_text(view);
    c->own_dim = NULL;
    c->text_bytes = sm_attrs_find(&c->attrs, "_Encoding") ? 0 : 1;
    sm_attrs_remove(&c->attrs, "_Encoding");
}

/* A coordinate keeps its stored values if one unpacking serves all its files. */
static sm_status open_coordinate(sm_graph *graph, const sm_binding *binding,
                                 const sm_series *series, sm_notes *notes, sm_coordinate *c,
                                 sm_error *err)
{
    sm_arena *arena = graph->arena;
    sm_view view;
    *c = (sm_coordinate){
        .name = sm_last_part(series->name), .role = series->role, .text_bytes = series->text_bytes};
    SM_TRY(lay_out(&binding->input->view, series, arena, c, &view, err));
    const sm_view_traits traits = sm_view_survey(&view);
    view.unpacked = !traits.agree;
    view.type = traits.agree ? traits.stored : traits.unpacked;
    if (traits.agree && !sm_unpacking_is_idle(&series->variants[0]->unpacking))
        c->unpacking = &series->variants[0]->unpacking;

    SM_TRY(sm_carry_attrs(series->name, &series->attrs, &c->attrs, arena, notes, err));
    sm_attrs_remove(&c->attrs, "coordinates");
    if (sm_series_is_spelled(series)) join_as_text(series, c, &view);
    bool selected = series->role == SM_SERIES_MAPPING && binding->spec->select.where;
    for (int a = 0; a < series->outline.ndim; a++) selected |= series->selectors[a] != NULL;
    if (selected) SM_TRY(sm_coordinate_reordered(graph, c, err));
    if (view.unpacked) SM_TRY(sm_view_unpack_attrs(&view, &traits, &c->attrs, arena, err));
    SM_TRY(sm_view_mark_missing(&view, &traits, view.unpacked, view.type, &c->attrs, arena, err));
    c->node = sm_node_input(graph, &view);
    return sm_graph_check(graph, err);
}

/* Records which file or dataset gave each position of a stack. */
static sm_status add_provenance(sm_graph *graph, const sm_input *input, int axis,
                                sm_coordinates *list, sm_error *err)
{
    const bool of_files = input->view.axes[axis].source == SM_FROM_FILES;
    const uint64_t count = of_files ? input->view.files.count : input->data_count;
    const char **datasets;
    sm_series *series;
    SM_TRY(SM_NEW(graph->arena, datasets, input->data_count, err));
    for (size_t d = 0; d < input->data_count; d++) datasets[d] = input->series[d].name;
    SM_TRY(SM_NEW(graph->arena, series, 1, err));
    SM_TRY(sm_series_made_up(series, SM_TEXT, 1, &count, graph->arena, err));
    series->text_limit_bytes = SM_MAX_EXTENT; /* the names are in memory already */

    const sm_view view = {.files = sm_files_none(),
                          .series = series,
                          .series_count = 1,
                          .memory = of_files ? input->view.files.paths : datasets,
                          .type = SM_TEXT,
                          .ndim = 1,
                          .axes = {{0, input->view.axes[axis].pick}},
                          .file_axis = -1};
    sm_coordinate c = {.name = input->outline.dims[axis],
                       .role = SM_SERIES_COORDINATE,
                       .node = sm_node_input(graph, &view),
                       .axes = sm_axis_bit(axis),
                       .provenance = of_files ? "source_file" : "source_dataset"};
    if (c.name && sm_is_stand_in_name(c.name)) c.name = NULL;
    for (size_t i = input->data_count; i < input->series_count; i++)
        if (sm_same_text(sm_last_part(input->series[i].name), c.name)) c.name = NULL;
    return sm_coordinates_add(graph, list, &c, err);
}

static sm_status open_labels(sm_graph *graph, const sm_binding *binding, sm_notes *notes,
                             sm_variable *x, sm_error *err)
{
    const sm_input *input = binding->input;
    sm_coordinates list = {0};
    for (size_t i = input->data_count; i < input->series_count; i++) {
        sm_coordinate *c;
        SM_TRY(SM_NEW(graph->arena, c, 1, err));
        SM_TRY(open_coordinate(graph, binding, &input->series[i], notes, c, err));
        if (c->role == SM_SERIES_BOUNDS && list.count)
            list.items[list.count - 1].bounds = c;
        else
            SM_TRY(sm_coordinates_add(graph, &list, c, err));
    }
    for (int a = 0; a < input->view.ndim; a++) {
        const int source = input->view.axes[a].source;
        x->dims[a] = input->outline.dims[a];
        if (!input->view.recipe &&
            (source == SM_FROM_FILES || (source == SM_FROM_DATASETS && a != input->view.file_axis)))
            SM_TRY(add_provenance(graph, input, a, &list, err));
    }
    sm_variable_set_coordinates(x, list);
    return SM_OK;
}

/* Those of the first file. Stacked datasets keep the ones that they share. */
static sm_status gather_attrs(const sm_binding *binding, sm_arena *arena, sm_notes *notes,
                              sm_opened_input *opened, sm_error *err)
{
    const sm_input *input = binding->input;
    sm_attrs *stored = &opened->read.attrs, *decoded = &opened->decoded.attrs;
    SM_TRY(sm_carry_attrs(input->series->name, &input->series->attrs, stored, arena, notes, err));
    sm_attrs_remove(stored, "coordinates");
    for (size_t d = 1; d < input->data_count; d++)
        SM_TRY(sm_attrs_after(stored, SM_MOVED, &input->series[d].attrs, arena, stored, err));
    SM_TRY(sm_attrs_after_input(binding->spec, stored, arena, err));

    *decoded = *stored;
    if (binding->spec->decode)
        SM_TRY(sm_view_unpack_attrs(&input->view, &opened->traits, decoded, arena, err));
    else /* with several scales not even the units hold for all */
        SM_TRY(sm_attrs_after(stored, opened->traits.same_scale ? SM_CAST : SM_SCALED, NULL, arena,
                              decoded, err));
    if (opened->view->unpacked || !opened->traits.agree) *stored = *decoded;
    return SM_OK;
}

sm_status sm_input_open(sm_graph *graph, const sm_binding *binding, sm_view_use use,
                        sm_notes *notes, sm_opened_input *opened, sm_error *err)
{
    sm_view view = binding->input->view;
    const sm_unpacking *later = NULL;
    opened->traits = sm_view_survey(&view);
    view.type = opened->traits.stored;
    if (binding->spec->decode)
        SM_TRY(sm_view_decode(&view, &opened->traits, use, graph->arena, &later, err));
    const sm_node *read = sm_node_input(graph, &view),
                  *decoded = later ? sm_node_unpack(graph, read, later) : read;
    SM_TRY(sm_graph_check(graph, err));

    opened->view = read->view;
    opened->read = sm_variable_of(read, read->type);
    opened->decoded = sm_variable_of(decoded, decoded->type);
    SM_TRY(gather_attrs(binding, graph->arena, notes, opened, err));
    SM_TRY(open_labels(graph, binding, notes, &opened->read, err));
    for (int a = 0; a < view.ndim; a++) opened->decoded.dims[a] = opened->read.dims[a];
    opened->decoded.coordinates = opened->read.coordinates;
    opened->decoded.coordinate_count = opened->read.coordinate_count;
    return SM_OK;
}

/* Lines do no arithmetic on times, so those of int64 keep all their digits, as coordinates do. */
static sm_status keep_times_whole(sm_graph *graph, const sm_binding *binding,
                                  const sm_opened_input *opened, sm_variable *x, sm_error *err)
{
    sm_view view = binding->input->view;
    const sm_unpacking *first = &view.series->variants[0]->unpacking;
    const sm_node *node = opened->read.node;
    if (opened->traits.agree && !first->packed && first->not_a_time) {
        sm_unpacking *whole;
        SM_TRY(SM_NEW(graph->arena, whole, 1, err));
        *whole = *first;
        whole->whole = true;
        view.type = SM_INT64;
        node = sm_node_unpack(graph, sm_node_input(graph, &view), whole);
        SM_TRY(sm_graph_check(graph, err));
    } else if (!opened->view->unpacked) {
        return SM_OK;
    }
    if (node->type != SM_INT64) return SM_OK;
    x->node = node;
    x->dtype = SM_INT64;
    x->bound = sm_variable_of(node, SM_INT64).bound;
    return SM_OK;
}

sm_status sm_variable_open(sm_graph *graph, const sm_binding *binding, sm_notes *notes,
                           sm_variable *x, sm_error *err)
{
    sm_opened_input opened;
    SM_TRY(sm_input_open(graph, binding, (sm_view_use){.computes = true}, notes, &opened, err));
    *x = binding->spec->decode ? opened.decoded : opened.read;
    x->name = binding->name;
    x->labelled = true;
    for (int a = 0; a < x->node->ndim; a++)
        x->labelled &= x->dims[a] && !sm_is_stand_in_name(x->dims[a]) &&
                       fnmatch("phony_dim_+([0-9])", x->dims[a], FNM_EXTMATCH) != 0;
    if (!x->labelled) sm_variable_drop_labels(x);
    if (!binding->spec->decode) return SM_OK;
    return sm_holds_times(x) ? keep_times_whole(graph, binding, &opened, x, err)
                             : sm_variable_decode_bools(graph, x, &opened.read.attrs, err);
}
