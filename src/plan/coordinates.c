/* A coordinate is seen through the same picks as its data, and is copied like any array. */
#include "base/checked.h"
#include "catalog/decode.h"
#include "catalog/describe.h"
#include "catalog/view.h"
#include "labels/attributes.h"
#include "plan/attrs.h"
#include "plan/result.h"

#include <string.h>

typedef struct {
    sm_result *result;
    const sm_view *frame;
    const char *const *dims;
    sm_arena *arena;
    sm_notes *notes;
} gathering;

static void add_axis(sm_member *m, sm_view_axis axis, const char *dim)
{
    m->view.axes[m->view.ndim++] = axis;
    if (!dim) {
        m->dropped++;
        return;
    }
    m->target.shape[m->target.ndim] = axis.pick.count;
    m->target.dims[m->target.ndim++] = dim;
    m->target.named |= !sm_is_stand_in_name(dim);
}

/* The axis of the series that frame axis `a` runs along, a stack of files, or else none. */
static bool source_along(const gathering *g, const sm_series *series, int a, int *source)
{
    const int data_axis = g->frame->axes[a].source;
    *source = SM_FROM_FILES;
    if (data_axis < 0) return data_axis == SM_FROM_FILES && series->joined;
    for (*source = 0; *source < series->outline.ndim; ++*source)
        if (series->data_axis[*source] == data_axis) return true;
    return false;
}

static sm_status lay_out(const gathering *g, const sm_series *series, sm_member *m, sm_error *err)
{
    const sm_view *frame = g->frame;
    m->view = (sm_view){.files = {frame->files.paths, series->joined ? frame->files.count : 1},
                        .series = series,
                        .series_count = 1,
                        .file_axis = -1,
                        .starts = frame->starts};
    for (int a = 0, source; a < frame->ndim; a++) {
        if (!source_along(g, series, a, &source)) continue;
        if (a == frame->file_axis) m->view.file_axis = m->view.ndim;
        if (g->dims[a]) m->axes |= sm_axis_bit(a);
        add_axis(m, (sm_view_axis){source, frame->axes[a].pick}, g->dims[a]);
    }
    const int last = series->outline.ndim - 1;
    if (last < 0 || series->data_axis[last] >= 0) return SM_OK;
    if (m->view.ndim == SM_MAX_DIMS)
        return sm_fail(err, SM_INVALID, "'%s' would have over %d axes", series->name, SM_MAX_DIMS);
    const char *dim = series->outline.dims[last];
    if (!dim)
        SM_TRY(sm_stand_in_name(SM_MAX_DIMS, series->outline.shape[last], g->arena, &dim, err));
    add_axis(m, (sm_view_axis){last, sm_pick_range(0, series->outline.shape[last])}, dim);
    return SM_OK;
}

/* Character arrays of different widths can be joined only as strings. They stay bytes unless the
 * file says how they are encoded. */
static void join_as_text(const sm_series *series, sm_member *m)
{
    const int last = series->outline.ndim - 1;
    bool ragged = false;
    for (uint64_t f = 0; f < m->view.files.count; f++)
        ragged |= series->variants[f]->axes[last].length != series->outline.shape[last];
    if (!ragged) return;
    sm_view_as_text(&m->view);
    m->target.type = SM_TEXT;
    m->target.ndim--;
    m->target.text_bytes = sm_attrs_find(&m->target.attrs, "_Encoding") ? 0 : 1;
    sm_attrs_remove(&m->target.attrs, "_Encoding");
}

/* A dimension's name is for its own coordinate. Zarr also allows one that has it further back. */
static bool has_name_of_other_axis(const gathering *g, const sm_member *m)
{
    for (int a = 0; a < g->frame->ndim && !sm_target_is_axis(&m->target); a++)
        if (sm_same_text(g->dims[a], sm_last_part(m->target.name)))
            return !sm_axes_has(m->axes, a) || !sm_format_is_zarr(g->result->format);
    return false;
}

/* A projection describes the whole grid. */
static bool is_selected(const gathering *g, const sm_series *series)
{
    bool selected = series->role == SM_SERIES_MAPPING && sm_job_selects(g->result->spec);
    for (int a = 0; a < series->outline.ndim; a++) selected |= series->selectors[a] != NULL;
    for (int a = 0, source; a < g->frame->ndim; a++)
        selected |= source_along(g, series, a, &source) &&
                    !sm_pick_equal(&g->frame->axes[a].pick, &g->result->program.view.axes[a].pick);
    return selected;
}

static sm_status add_series(const gathering *g, const sm_series *series, sm_error *err)
{
    if (!sm_format_holds(g->result->format, series->type)) {
        sm_warn(g->notes, "the coordinate '%s' is left out, as netCDF has no %s", series->name,
                sm_type_name(series->type));
        return SM_OK;
    }
    sm_member *m;
    SM_TRY(sm_result_add(g->result, SM_ROLE_COORDINATE, sm_last_part(series->name), g->arena, &m,
                         err));
    SM_TRY(lay_out(g, series, m, err));
    if (has_name_of_other_axis(g, m)) {
        sm_warn(g->notes, "the coordinate '%s' is left out, as a dimension has its name",
                series->name);
        g->result->member_count--;
        return SM_OK;
    }
    m->listed = series->role == SM_SERIES_COORDINATE && !sm_target_is_axis(&m->target);

    const sm_view_traits traits = sm_view_survey(&m->view);
    m->view.unpacked = !traits.agree;
    m->target.type = m->view.type = traits.agree ? traits.stored : traits.unpacked;
    m->target.text_bytes = series->text_bytes;
    SM_TRY(sm_carry_attrs(&series->attrs, &m->target.attrs, g->arena, g->notes, err));
    sm_attrs_remove(&m->target.attrs, "coordinates");
    if (sm_series_is_spelled(series)) join_as_text(series, m);
    sm_attrs *attrs = &m->target.attrs;
    if (is_selected(g, series))
        SM_TRY(sm_attrs_after(attrs, SM_SELECTED, NULL, g->arena, attrs, err));
    if (!traits.agree) SM_TRY(sm_view_unpack_attrs(&m->view, &traits, attrs, g->arena, err));
    return sm_view_mark_missing(&m->view, &traits, !traits.agree, m->target.type, attrs, g->arena,
                                err);
}

static bool is_taken(const sm_result *result, const char *last_part)
{
    for (size_t i = 0; i < result->member_count; i++)
        if (strcmp(sm_last_part(result->members[i].target.name), last_part) == 0) return true;
    return false;
}

/* Records which file or dataset gave each position of frame axis `a`. */
static sm_status add_record(const gathering *g, int a, const char *what, const char *const *names,
                            uint64_t count, sm_error *err)
{
    const char *name = g->dims[a];
    const bool own = !name || sm_is_stand_in_name(name) || is_taken(g->result, name);
    if (own)
        SM_TRY(
            sm_arena_print(g->arena, &name, err, "%s_%s", sm_last_part(g->result->dataset), what));

    static const char *const no_path[] = {NULL};
    sm_member *m;
    sm_series *series;
    SM_TRY(SM_NEW(g->arena, series, 1, err));
    SM_TRY(sm_series_made_up(series, SM_TEXT, 1, &count, g->arena, err));
    series->text_limit_bytes = SM_MAX_EXTENT; /* the names are in memory already */
    SM_TRY(sm_result_add(g->result, SM_ROLE_COORDINATE, name, g->arena, &m, err));
    m->view = (sm_view){.files = {no_path, 1},
                        .series = series,
                        .series_count = 1,
                        .memory = names,
                        .type = SM_TEXT,
                        .file_axis = -1};
    m->target.type = SM_TEXT;
    m->axes = g->dims[a] ? sm_axis_bit(a) : 0;
    m->listed = m->own = own;
    add_axis(m, (sm_view_axis){0, g->frame->axes[a].pick}, g->dims[a]);
    return SM_OK;
}

static sm_status add_records(const gathering *g, sm_error *err)
{
    const sm_view *frame = g->frame;
    const sm_input *input = g->result->input;
    const char **names;
    SM_TRY(SM_NEW(g->arena, names, input->data_count, err));
    for (size_t d = 0; d < input->data_count; d++) names[d] = input->series[d].name;
    for (int a = 0; a < frame->ndim && !frame->recipe; a++) {
        if (frame->axes[a].source == SM_FROM_FILES)
            SM_TRY(add_record(g, a, "source_file", frame->files.paths, frame->files.count, err));
        else if (frame->axes[a].source == SM_FROM_DATASETS && a != frame->file_axis)
            SM_TRY(add_record(g, a, "source_dataset", names, input->data_count, err));
    }
    return SM_OK;
}

sm_status sm_result_add_coordinates(sm_result *result, const sm_view *view, const char *const *dims,
                                    sm_arena *arena, sm_notes *notes, sm_error *err)
{
    const gathering g = {result, view, dims, arena, notes};
    const sm_input *input = result->input;
    if (!*result->dataset) {
        if (input->series_count > input->data_count)
            sm_warn(notes, "coordinates are left out, as an array at the root of a store has "
                           "nothing beside it");
        return SM_OK;
    }
    for (size_t i = input->data_count; i < input->series_count; i++)
        SM_TRY(add_series(&g, &input->series[i], err));
    return add_records(&g, err);
}
