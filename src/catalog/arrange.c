/* From the keys of `input` to a view. */
#include "base/checked.h"
#include "catalog/scan.h"
#include "labels/pyramid.h"

static sm_status name_dims(const sm_input_spec *spec, sm_input *input, sm_error *err)
{
    sm_outline *outline = &input->series->outline;
    if (!spec->dim_count) return SM_OK;
    if (spec->dim_count != (size_t)outline->ndim)
        return sm_fail(
            err, SM_INVALID,
            "%s: dims has %zu names, but the array's shape is %s; give one for each axis",
            spec->dims_where, spec->dim_count, sm_show_shape(outline->ndim, outline->shape).text);
    for (int a = 0; a < outline->ndim; a++) outline->dims[a] = spec->dims[a];
    return SM_OK;
}

/* Gives each axis of the data, and of its coordinates, the selector that applies to it. */
static sm_status hand_out_selectors(const sm_selection *selection, sm_input *input, sm_error *err)
{
    sm_series *data = input->series;
    int axis = 0;
    for (const sm_selector *s = selection->items; s < selection->items + selection->count; s++) {
        if (selection->by_axis) SM_TRY(sm_resolve_axis(&s->axis, &data->outline, &axis, err));
        if (s->kind != SM_SELECT_REST)
            data->selectors[axis++] = s;
        else if (!selection->by_axis)
            axis += data->outline.ndim - (int)(selection->count - 1);
    }
    for (size_t i = 1; i < input->series_count; i++) {
        sm_series *series = &input->series[i];
        if (i < input->data_count) series->outline = data->outline; /* the scan holds it to that */
        for (int a = 0; a < series->outline.ndim; a++) {
            if (i < input->data_count) series->data_axis[a] = a;
            if (series->data_axis[a] >= 0)
                series->selectors[a] = data->selectors[series->data_axis[a]];
        }
    }
    return SM_OK;
}

static sm_status insert_axis(sm_input *input, int at, int source, uint64_t length, const char *name,
                             const char *where, sm_error *err)
{
    sm_outline *outline = &input->outline;
    if (outline->ndim == SM_MAX_DIMS)
        return sm_fail(err, SM_INVALID, "%s: stacking would make over %d axes", where, SM_MAX_DIMS);
    for (int a = 0; source < 0 && name && a < outline->ndim; a++)
        if (sm_same_text(name, outline->dims[a]))
            return sm_fail(err, SM_INVALID,
                           "%s: the arrays have an axis '%s' already; give the new axis another "
                           "name, or use 'combine: concat'",
                           where, name);
    for (int a = outline->ndim++; a > at; a--) {
        outline->shape[a] = outline->shape[a - 1];
        outline->dims[a] = outline->dims[a - 1];
        input->view.axes[a] = input->view.axes[a - 1];
    }
    outline->shape[at] = length;
    outline->dims[at] = name;
    input->view.axes[at].source = source;
    return SM_OK;
}

static sm_status select_and_transpose(const sm_input_spec *spec, sm_input *input, sm_error *err)
{
    const sm_outline *stored = &input->series->outline;
    sm_pick picks[SM_MAX_DIMS];
    sm_axes dropped = 0;
    SM_TRY(sm_resolve_selection(&spec->select, stored, picks, &dropped, err));
    SM_TRY(hand_out_selectors(&spec->select, input, err));

    sm_outline selected = {0};
    int source[SM_MAX_DIMS], order[SM_MAX_DIMS];
    for (int a = 0; a < stored->ndim; a++) {
        if (sm_axes_has(dropped, a)) continue;
        source[selected.ndim] = a;
        selected.dims[selected.ndim] = stored->dims[a];
        selected.shape[selected.ndim++] = picks[a].count;
    }
    SM_TRY(sm_resolve_transpose(&spec->transpose, &selected, order, err));
    for (int a = 0; a < selected.ndim; a++)
        SM_TRY(insert_axis(input, a, source[order[a]], selected.shape[order[a]],
                           selected.dims[order[a]], spec->where, err));
    return SM_OK;
}

static sm_status stack_files(const sm_input_spec *spec, sm_input *input, sm_error *err)
{
    const int64_t ndim = input->outline.ndim + 1, number = spec->axis.name ? 0 : spec->axis.number;
    if (number < -ndim || number >= ndim)
        return sm_fail(err, SM_INVALID, "%s: axis %lld is out of range for a stack with %lld axes",
                       spec->axis.where, (long long)number, (long long)ndim);
    input->view.file_axis = (int)(number < 0 ? number + ndim : number);
    /* A scalar coordinate that the new axis is named after becomes the coordinate of that axis. */
    for (size_t i = input->data_count; i < input->series_count; i++) {
        sm_series *series = &input->series[i];
        series->joined = series->role == SM_SERIES_BOUNDS
                             ? series[-1].joined
                             : sm_series_is_point(series) &&
                                   sm_same_text(spec->axis.name, sm_last_part(series->name));
    }
    return insert_axis(input, input->view.file_axis, SM_FROM_FILES, input->view.files.count,
                       spec->axis.name, spec->axis.where, err);
}

static sm_status concat_files(const sm_scan_options *options, sm_input *input, sm_error *err)
{
    const sm_input_spec *spec = input->spec;
    SM_TRY(sm_resolve_axis(&spec->axis, &input->outline, &input->view.file_axis, err));
    const int source = input->view.axes[input->view.file_axis].source;
    const sm_selector *s = source >= 0 ? input->series->selectors[source] : NULL;
    if (s && s->kind == SM_SELECT_SLICE && s->step != 1 && input->view.files.count > 1)
        sm_warn(
            options->notes,
            "%s: the stride along the concat axis starts again in every file; for one that runs "
            "on across the files, make the select a step",
            spec->select.where);
    for (sm_series *series = input->series; series < input->series + input->series_count; series++)
        for (int a = 0; a < series->outline.ndim; a++)
            series->joined |= sm_is_concat_axis(input, series->data_axis[a]);
    return SM_OK;
}

bool sm_is_concat_axis(const sm_input *input, int data_axis)
{
    return data_axis >= 0 && input->view.file_axis >= 0 &&
           input->view.axes[input->view.file_axis].source == data_axis;
}

sm_status sm_arrange(const sm_scan_options *options, sm_catalog *catalog, sm_input *input,
                     sm_error *err)
{
    const sm_input_spec *spec = input->spec;
    input->view = (sm_view){.files = catalog->files,
                            .series = input->series,
                            .series_count = input->data_count,
                            .recipe = spec->generate,
                            .file_axis = -1};
    SM_TRY(name_dims(spec, input, err));
    SM_TRY(select_and_transpose(spec, input, err));
    if (spec->stack_datasets)
        SM_TRY(insert_axis(input, 0, SM_FROM_DATASETS, input->data_count, spec->dataset_dim,
                           spec->where, err));
    if (spec->combine == SM_COMBINE_STACK) return stack_files(spec, input, err);
    return spec->combine == SM_COMBINE_CONCAT ? concat_files(options, input, err) : SM_OK;
}

static sm_status find_starts(sm_catalog *catalog, sm_input *input, sm_error *err)
{
    const int along = input->view.file_axis, source = input->view.axes[along].source;
    uint64_t *starts;
    SM_TRY(SM_NEW(&catalog->arena, starts, catalog->files.count + 1, err));
    for (uint64_t f = 0; f < catalog->files.count; f++) {
        sm_pick picks[SM_MAX_DIMS];
        SM_TRY(
            sm_series_picks(input->series, input->series->variants[f], "input.select", picks, err));
        starts[f + 1] = sm_add(starts[f], source >= 0 ? picks[source].count : input->data_count);
    }
    input->outline.shape[along] = starts[catalog->files.count];
    input->view.starts = starts;
    return SM_OK;
}

/* An array that input.dims gives other axes is no longer the image's. */
static sm_status find_level(const sm_input_spec *spec, sm_catalog *catalog, sm_input *input,
                            sm_error *err)
{
    const size_t ndim = (size_t)input->series->outline.ndim;
    SM_TRY(sm_pyramid_axes(&catalog->attrs, input->series->name, (int)ndim, &catalog->arena,
                           &input->level_axes, err));
    for (size_t a = 0; input->level_axes && a < sm_min(ndim, spec->dim_count); a++)
        if (!sm_same_text(spec->dims[a], input->level_axes[a])) input->level_axes = NULL;
    return SM_OK;
}

sm_status sm_join(sm_catalog *catalog, sm_input *input, sm_error *err)
{
    const sm_input_spec *spec = input->spec;
    const sm_outline *outline = &input->outline;
    if (spec->combine == SM_COMBINE_CONCAT) SM_TRY(find_starts(catalog, input, err));
    SM_TRY(find_level(spec, catalog, input, err));
    input->view.ndim = outline->ndim;
    for (int a = 0; a < outline->ndim; a++)
        input->view.axes[a].pick = sm_pick_range(0, outline->shape[a]);

    const uint64_t volume = sm_product(outline->ndim, outline->shape);
    if (volume > 0 && volume <= SM_MAX_EXTENT / SM_MAX_ITEM_BYTES) return SM_OK;
    return sm_fail(err, SM_INVALID, "%s: %s has the shape %s, which is %s",
                   spec->select.where ? spec->select.where : spec->where,
                   sm_same_text(spec->key, "input") ? "the input" : spec->key,
                   sm_show_shape(outline->ndim, outline->shape).text,
                   volume ? "too large" : "empty; there must be a value to write");
}
