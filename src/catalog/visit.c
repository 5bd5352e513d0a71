/* Holds one file's arrays against those of the first. */
#include "catalog/fill.h"
#include "catalog/scan.h"
#include "labels/calendar.h"
#include "labels/conventions.h"
#include "labels/missing.h"

#include <math.h>

enum { SMALL_COORDINATE = 64 * 1024 }; /* in values; these are read like metadata */

static const sm_variant *variant_in(const sm_text *packed)
{
    return (const sm_variant *)packed->data;
}

static sm_phrase show_dims(int ndim, const char *const *dims)
{
    sm_phrase phrase = {""};
    for (int a = 0; a < ndim; a++)
        sm_phrase_append(&phrase, "%s%.32s", a ? ", " : "", dims[a] ? dims[a] : "unnamed");
    return phrase;
}

/* Axis a of the series is the array's order[a]: by name where both have one, else by position. */
static sm_status match_dims(const sm_outline *first, const sm_description *array,
                            const sm_input_spec *spec, int *order, sm_error *err)
{
    const bool by_name = !spec->dim_count;
    if (array->info.ndim != first->ndim)
        return sm_fail(err, SM_INVALID, "its shape is %s, but the first array's is %s",
                       sm_show_shape(array->info.ndim, array->info.shape).text,
                       sm_show_shape(first->ndim, first->shape).text);
    const char *const *dims = array->labels.dims;
    sm_axes used = 0;
    for (int a = 0; a < first->ndim; a++) {
        order[a] = a;
        for (int b = 0; by_name && first->dims[a] && b < first->ndim; b++)
            if (sm_same_text(dims[b], first->dims[a]) && !sm_same_text(dims[a], first->dims[a]))
                order[a] = b;
        const bool clash = by_name && first->dims[a] && dims[order[a]] &&
                           !sm_same_text(first->dims[a], dims[order[a]]);
        if (clash || sm_axes_has(used, order[a]))
            return sm_fail(err, SM_INVALID,
                           "its axes are (%s), but the first array's are (%s); to match them by "
                           "position, name them in %s.dims",
                           show_dims(first->ndim, dims).text,
                           show_dims(first->ndim, first->dims).text, spec->key);
        used |= sm_axis_bit(order[a]);
    }
    return SM_OK;
}

static sm_status selected_shape(const sm_visit *visit, const sm_series *series,
                                const sm_variant *variant, uint64_t *shape, sm_error *err)
{
    sm_pick picks[SM_MAX_DIMS];
    SM_TRY(sm_series_picks(series, variant, visit->spec->select.where, picks, err));
    for (int a = 0; a < series->outline.ndim; a++) shape[a] = picks[a].count;
    return SM_OK;
}

/* Along the concat axis, a dataset must match the first of its own file. */
static sm_status check_shape(const sm_visit *visit, const sm_input *input, size_t d, sm_error *err)
{
    const sm_series *first = input->series;
    const int ndim = first->outline.ndim;
    uint64_t found[SM_MAX_DIMS], wanted[SM_MAX_DIMS], beside[SM_MAX_DIMS];
    SM_TRY(selected_shape(visit, first, variant_in(&visit->variants[d]), found, err));
    SM_TRY(selected_shape(visit, first, variant_in(&visit->variants[0]), beside, err));
    SM_TRY(selected_shape(visit, first, first->variants[0], wanted, err));
    for (int a = 0; a < ndim; a++)
        if (found[a] != (sm_is_concat_axis(input, a) ? beside : wanted)[a])
            return sm_fail(err, SM_INVALID,
                           "its %sshape is %s, but the first array's is %s; lengths may differ "
                           "only along a concat axis",
                           visit->spec->select.where ? "selected " : "",
                           sm_show_shape(ndim, found).text,
                           sm_show_shape(ndim, sm_is_concat_axis(input, a) ? beside : wanted).text);
    return SM_OK;
}

/* Numbers without units are taken at their word, unless the others are times. */
static sm_status check_units_given(const sm_visit *visit, const sm_series *series,
                                   const sm_description *array, sm_error *err)
{
    const char *units = sm_attrs_text(&array->labels.attrs, "units"),
               *first = sm_attrs_text(&series->attrs, "units"), *given = units ? units : first;
    if (!units == !first || series->role == SM_SERIES_BOUNDS) return SM_OK;
    if (sm_units_are_time(given))
        return sm_fail(err, SM_INVALID, "%s no units, but %s '%s'; give both their units",
                       units ? "the first file has" : "it has",
                       units ? "it has" : "the first file has", given);
    sm_warn(visit->options->notes, "some files give no units for '%s', and are taken to be in '%s'",
            series->name, given);
    return SM_OK;
}

static sm_status pack(sm_visit *visit, const sm_series *series, sm_description *array,
                      sm_text *variant, sm_error *err)
{
    int order[SM_MAX_DIMS];
    sm_outline shared = series->outline; /* corners and letters go by many names */
    if (shared.ndim > 0 && series->data_axis[shared.ndim - 1] < 0)
        shared.dims[shared.ndim - 1] = NULL;
    SM_TRY(match_dims(&shared, array, visit->spec, order, err));
    SM_TRY(check_units_given(visit, series, array, err));
    const sm_attrs *parent = series->role == SM_SERIES_BOUNDS ? &series[-1].attrs : NULL;
    SM_TRY(sm_match_units_under(parent, &array->labels.attrs, &series->attrs,
                                &array->unpacking.time, err));
    if (array->unpacking.time.factor &&
        (array->info.type > SM_FLOAT64 || (series->role == SM_SERIES_DATA && !visit->spec->decode)))
        return sm_fail(
            err, SM_INVALID,
            "its units differ from the first file's, and its values are not being decoded");
    if (visit->file > 0)
        SM_TRY(sm_attrs_match(&array->labels.attrs, &series->attrs,
                              &visit->findings[variant - visit->variants].disputes, err));
    visit->stamp = sm_hash(visit->stamp, &array->info.stamp, sizeof array->info.stamp);
    SM_TRY(sm_description_stamps(&visit->options->reader->handles, array, &visit->stamps, err));
    return sm_variant_pack(array->name, &array->info, order, &array->unpacking, variant, err);
}

static sm_status warn_of_channel_factors(sm_visit *visit, const sm_description *array,
                                         sm_error *err)
{
    sm_source *source;
    const char *name;
    SM_TRY(sm_handles_source(&visit->options->reader->handles, array->path, &source, err));
    SM_TRY(sm_find_nwb_sibling(source, array, "channel_conversion", &visit->arena, &name, err));
    if (name)
        sm_warn(
            visit->options->notes,
            "'%s' is neither applied nor carried, and without it the values are not in their unit",
            name);
    return SM_OK;
}

static sm_status visit_data(sm_visit *visit, size_t index, size_t d, sm_error *err)
{
    const sm_input *input = &visit->catalog->inputs[index];
    const char *path = visit->catalog->files.paths[visit->file];
    sm_description array;
    SM_TRY(sm_describe_series(visit->options, path, input, d, &visit->arena, &array, err));
    if (!input->spec->raw) SM_TRY(warn_of_channel_factors(visit, &array, err));
    sm_status rc = pack(visit, &input->series[d], &array, &visit->variants[d], err);
    if (rc == SM_OK) rc = check_shape(visit, input, d, err);
    if (rc != SM_OK) sm_error_prefix(err, "%s", sm_show_array(path, array.name).text);
    return rc;
}

void sm_trend_append(sm_trend *trend, const sm_trend *later)
{
    if (!later->begun) return;
    if (!trend->begun) {
        *trend = *later;
        return;
    }
    if (!trend->repeats_at)
        trend->repeats_at = later->first == trend->last ? later->first_file + 1 : later->repeats_at;
    if (!trend->falls_at)
        trend->falls_at = later->first < trend->last ? later->first_file + 1 : later->falls_at;
    trend->rises |= later->rises || later->first > trend->last;
    trend->falls_inside |= later->falls_inside;
    trend->last = later->last;
}

/* Of a long coordinate only the ends are read. */
static sm_status follow_trend(sm_visit *visit, sm_view *view, sm_trend *trend, sm_error *err)
{
    sm_pick *pick = &view->axes[0].pick;
    if (view->ndim > 0 && pick->count > SMALL_COORDINATE)
        *pick = (sm_pick){.count = 2, .step = (int64_t)pick->count - 1};
    const sm_box box = sm_view_box(view);
    const uint64_t count = sm_box_volume(&box);
    if (count == 0) return SM_OK;
    unsigned char *values;
    SM_TRY(SM_NEW(&visit->arena, values, count * sm_type_bytes(view->type), err));
    const sm_slab slab = sm_slab_in(values, view->type, &box, box.count);
    SM_TRY(sm_view_fill(visit->options->reader, view, &slab, err));

    sm_trend inside = {0};
    for (uint64_t i = 0; i < count; i++) {
        const long double x = sm_value_get(view->type, values + i * sm_type_bytes(view->type));
        if (!isnan(x) && x != SM_NO_TIME)
            sm_trend_append(
                &inside,
                &(sm_trend){.first = x, .last = x, .begun = true, .first_file = visit->file});
    }
    inside.falls_inside = inside.falls_at != 0;
    sm_trend_append(trend, &inside);
    return SM_OK;
}

/* Whether the series orders the joined axis: as its own coordinate, or as a time. */
static bool should_be_ordered(const sm_series *series)
{
    return series->role == SM_SERIES_COORDINATE && series->outline.ndim <= 1 &&
           series->type <= SM_FLOAT64 &&
           (series->outline.ndim == 0 ||
            sm_same_text(series->outline.dims[0], sm_last_part(series->name)) ||
            sm_units_are_time(sm_attrs_text(&series->attrs, "units")));
}

static sm_status check_values(sm_visit *visit, const sm_series *series, const sm_variant *variant,
                              sm_findings *findings, sm_error *err)
{
    const char *const *paths = visit->catalog->files.paths;
    sm_series ones[2];
    sm_view here, first;
    SM_TRY(sm_view_of_one(series, &paths[visit->file], &variant, &ones[0], &here, err));
    if (series->joined)
        return should_be_ordered(series) ? follow_trend(visit, &here, &findings->trend, err)
                                         : SM_OK;

    SM_TRY(sm_view_of_one(series, paths, series->variants, &ones[1], &first, err));
    const sm_box box = sm_view_box(&first);
    const bool sibling = series->role == SM_SERIES_SIBLING; /* each file has its starting time */
    if (visit->file == 0 || series->role == SM_SERIES_MAPPING || (sibling && box.ndim == 0) ||
        findings->differs || (sm_box_volume(&box) > SMALL_COORDINATE && !visit->options->thorough))
        return SM_OK;
    if (sm_series_is_spelled(series)) {
        sm_view_as_text(&here);
        sm_view_as_text(&first);
    }
    sm_difference difference;
    SM_TRY(sm_view_compare(visit->options->reader, &here, &first, &difference, err));
    if (difference.found && sibling)
        return sm_fail(err, SM_INVALID,
                       "%s has %s as in the first file, so their values mean different things; "
                       "convert one of them",
                       sm_show_array(paths[visit->file], series->name).text, difference.what.text);
    /* A coordinate that is one value for a whole file can become one along the stack of files. */
    findings->differs =
        difference.found && sm_series_is_point(series) && visit->spec->combine == SM_COMBINE_STACK;
    if (!difference.found || findings->differs) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s: this coordinate differs from that of %s: it has %s; files are joined by "
                   "position, so put them on one grid first",
                   sm_show_array(paths[visit->file], series->name).text, paths[0],
                   difference.what.text);
}

static bool fits_data(const sm_series *series, const sm_variant *variant, const sm_variant *data)
{
    for (int a = 0; a < variant->ndim - sm_series_is_spelled(series); a++) {
        const int d = series->data_axis[a];
        if (variant->axes[a].length != (d < 0 ? series->outline.shape[a] : data->axes[d].length))
            return false;
    }
    return sm_type_is_number(series->type) ? sm_type_is_number(variant->type)
                                           : series->type == variant->type;
}

/* Bounds without units have their coordinate's, and each file may do either. */
static sm_status retime_bounds(sm_visit *visit, const sm_input *input, size_t i,
                               sm_description *bounds, sm_error *err)
{
    const sm_series *series = &input->series[i], *parent = series - 1;
    sm_unpacking_inherit(&bounds->unpacking, bounds->info.type,
                         &variant_in(&visit->variants[i - 1])->unpacking);
    const char *own = sm_attrs_text(&bounds->labels.attrs, "units"),
               *first = sm_attrs_text(&series->attrs, "units"), *given = own ? own : first;
    if (!sm_units_are_time(given) && !sm_units_are_span(given)) return SM_OK;
    sm_retiming *retiming = &bounds->unpacking.time;
    *retiming = (sm_retiming){0};
    if (own && first) return SM_OK; /* they are matched like any array */
    if (own)
        return sm_match_units_under(&parent->attrs, &bounds->labels.attrs, &parent->attrs, retiming,
                                    err);
    if (visit->findings[i - 1].lacking) return SM_OK;
    sm_description coordinate;
    SM_TRY(sm_describe_label(&visit->options->reader->handles, bounds->path, parent->name,
                             &visit->arena, &coordinate, err));
    return sm_match_units_under(&parent->attrs, &coordinate.labels.attrs, &series->attrs, retiming,
                                err);
}

static sm_status visit_label(sm_visit *visit, const sm_input *input, size_t i, sm_error *err)
{
    const sm_series *series = &input->series[i];
    const char *path = visit->catalog->files.paths[visit->file];
    sm_handles *handles = &visit->options->reader->handles;
    sm_text *variant = &visit->variants[i];
    sm_source *source;
    SM_TRY(sm_handles_source(handles, path, &source, err));

    bool found = source->ops->has(source, series->name);
    if (found) {
        sm_description array;
        SM_TRY(sm_describe_label(handles, path, series->name, &visit->arena, &array, err));
        sm_status rc = SM_OK;
        if (series->role == SM_SERIES_BOUNDS) rc = retime_bounds(visit, input, i, &array, err);
        if (rc == SM_OK) rc = pack(visit, series, &array, variant, err);
        if (rc != SM_OK) sm_error_prefix(err, "%s", sm_show_array(path, series->name).text);
        SM_TRY(rc);
        found = fits_data(series, variant_in(variant), variant_in(visit->variants));
    }
    if (found)
        return visit->catalog->files.count > 1
                   ? check_values(visit, series, variant_in(variant), &visit->findings[i], err)
                   : SM_OK;

    visit->findings[i].lacking = visit->file + 1;
    variant->size = 0;
    sm_text_append(variant, series->variants[0], series->variants[0]->bytes);
    return sm_text_check(variant, err);
}

sm_status sm_visit_input(sm_visit *visit, size_t index, sm_error *err)
{
    const sm_input *input = &visit->catalog->inputs[index];
    visit->spec = input->spec;
    for (size_t i = 0; i < input->series_count; i++)
        SM_TRY(i < input->data_count ? visit_data(visit, index, i, err)
                                     : visit_label(visit, input, i, err));
    return SM_OK;
}
