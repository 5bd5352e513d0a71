/* The first file says which arrays a job reads, and which coordinates come with them. */
#include "base/checked.h"
#include "catalog/scan.h"

#include <string.h>

enum { MAX_COORDINATES = 200 };

typedef struct {
    const sm_scan_options *options;
    sm_catalog *catalog;
    sm_input *input;
    sm_source *source;
    sm_description data;
} search;

/* NULL if the job names no dataset. */
static const char *pattern_of(const sm_input *input, size_t series)
{
    return input->spec->dataset_count ? input->spec->datasets[input->first_dataset + series] : NULL;
}

sm_status sm_describe_series(const sm_scan_options *options, const char *path,
                             const sm_input *input, size_t series, sm_arena *arena,
                             sm_description *array, sm_error *err)
{
    const sm_input_spec *spec = input->spec;
    sm_handles *handles = &options->reader->handles;
    const char *pattern = pattern_of(input, series);
    if (spec->raw) {
        *array = (sm_description){.path = path, .name = ""};
        const sm_blob *file;
        SM_TRY(sm_handles_blob(handles, path, &file, err));
        SM_TRY(sm_raw_describe(spec->raw, file, &array->info, err));
        array->file_stamp = array->info.stamp;
        return SM_OK;
    }
    if (spec->attribute)
        return sm_describe_attribute(handles, path, pattern, spec->attribute, spec->key, arena,
                                     array, err);
    SM_TRY(sm_describe_data(handles, path, pattern, spec->key, spec->decode, arena, array, err));
    if (*array->name || spec->dataset_count <= 1) return SM_OK;
    return sm_fail(err, SM_INVALID, "%s is a single array, but %s.dataset lists several", path,
                   spec->key);
}

sm_status sm_blame_input(const sm_scan_options *options, const sm_input *input, sm_status status,
                         sm_error *err)
{
    if (status != SM_OK && input->spec != &options->spec->input)
        sm_error_prefix(err, "%s", input->spec->key);
    return status;
}

static sm_status add_series(search *s, const sm_description *array, sm_series **series,
                            sm_error *err)
{
    sm_arena *arena = &s->catalog->arena;
    SM_TRY(SM_PUSH(arena, s->input->series, s->input->series_count, err));
    *series = &s->input->series[s->input->series_count - 1];
    return sm_series_begin(*series, array->name, &array->info, &array->labels, &array->unpacking,
                           s->catalog->files.count, arena, err);
}

static bool is_known(const sm_input *input, const char *name)
{
    for (size_t i = 0; i < input->series_count; i++)
        if (strcmp(sm_last_part(input->series[i].name), sm_last_part(name)) == 0) return true;
    return false;
}

/* Matches a coordinate's axes with the data's by name. Only the last may be its own, as the corners
 * of bounds and the letters of a character array are. */
static bool match_axes(const sm_description *data, const sm_description *array, sm_series_role role,
                       int *data_axis)
{
    sm_axes used = 0;
    for (int a = 0; a < array->info.ndim; a++) {
        const char *dim = array->labels.dims[a];
        data_axis[a] = -1;
        for (int d = data->info.ndim - 1; dim && d >= 0; d--)
            if (sm_same_text(dim, data->labels.dims[d]) && !sm_axes_has(used, d)) data_axis[a] = d;
        if (data_axis[a] >= 0) used |= sm_axis_bit(data_axis[a]);
        const bool may_be_own =
            a == array->info.ndim - 1 && (role == SM_SERIES_BOUNDS || array->info.type == SM_CHAR);
        if (data_axis[a] < 0 ? !may_be_own || !array->info.shape[a]
                             : array->info.shape[a] != data->info.shape[data_axis[a]])
            return false;
    }
    return true;
}

/* Text is read whole, between passes, and is copied a few times on its way. */
static uint64_t text_limit_bytes(const sm_spec *spec)
{
    const uint64_t memory = spec->resources.memory_bytes;
    return sm_max(16 * SM_MIB, (memory ? memory : SM_GIB) / 8);
}

/* A label that cannot be followed is left out, and never stops the job. */
static sm_status add_label(search *s, const char *from, const char *word, sm_series_role role,
                           sm_error *err)
{
    sm_arena *arena = &s->catalog->arena;
    const char *name;
    SM_TRY(sm_find_relative(s->source, from, word, arena, &name, err));
    if (!name || is_known(s->input, name) || s->input->series_count > MAX_COORDINATES) return SM_OK;

    sm_description array;
    int data_axis[SM_MAX_DIMS];
    sm_error cause;
    if (sm_describe_label(&s->options->reader->handles, s->data.path, name, arena, &array,
                          &cause) != SM_OK) {
        sm_warn(s->options->notes, "a coordinate is left out: %s", cause.message);
        return SM_OK;
    }
    if (!match_axes(&s->data, &array, role, data_axis)) {
        sm_warn(s->options->notes,
                "the coordinate '%s' is left out, as its axes are not those of '%s'", name,
                s->data.name);
        return SM_OK;
    }
    sm_series *series;
    SM_TRY(add_series(s, &array, &series, err));
    series->role = role;
    series->text_limit_bytes = text_limit_bytes(s->options->spec);
    memcpy(series->data_axis, data_axis, (size_t)array.info.ndim * sizeof *data_axis);

    const char *bounds = sm_attrs_text(&array.labels.attrs, "bounds");
    if (!bounds) bounds = sm_attrs_text(&array.labels.attrs, "climatology");
    return bounds && role == SM_SERIES_COORDINATE
               ? add_label(s, name, bounds, SM_SERIES_BOUNDS, err)
               : SM_OK;
}

static sm_status add_listed(search *s, const char *attribute, sm_series_role role, sm_error *err)
{
    const char *list = sm_attrs_text(&s->data.labels.attrs, attribute), *word;
    do {
        SM_TRY(sm_next_word(&list, &s->catalog->arena, &word, err));
        if (word) SM_TRY(add_label(s, s->data.name, word, role, err));
    } while (word);
    return SM_OK;
}

/* NWB keeps a factor for each channel, which is the second axis, and the sampling rate beside its
 * data. One that is not as NWB has it is passed over. */
static sm_status add_sibling(search *s, const char *word, int ndim, sm_error *err)
{
    sm_arena *arena = &s->catalog->arena;
    const char *name;
    sm_description array;
    sm_error ignored;
    SM_TRY(sm_find_nwb_sibling(s->source, &s->data, word, arena, &name, err));
    if (!name || is_known(s->input, name) ||
        sm_describe_label(&s->options->reader->handles, s->data.path, name, arena, &array,
                          &ignored) != SM_OK ||
        array.info.ndim != ndim || !sm_type_is_number(array.info.type) ||
        (ndim > 0 && (s->data.info.ndim < 2 || array.info.shape[0] != s->data.info.shape[1])))
        return SM_OK;
    sm_series *series;
    SM_TRY(add_series(s, &array, &series, err));
    series->role = SM_SERIES_SIBLING;
    series->data_axis[0] = 1;
    return SM_OK;
}

static sm_status add_labels(search *s, sm_error *err)
{
    const sm_array_labels *labels = &s->data.labels;
    for (int a = 0; a < s->data.info.ndim; a++) {
        const char *word = labels->scales[a] ? labels->scales[a] : labels->dims[a];
        if (word) SM_TRY(add_label(s, s->data.name, word, SM_SERIES_COORDINATE, err));
    }
    SM_TRY(add_listed(s, "coordinates", SM_SERIES_COORDINATE, err));
    SM_TRY(add_listed(s, "grid_mapping", SM_SERIES_MAPPING, err));
    SM_TRY(add_sibling(s, "channel_conversion", 1, err));
    return add_sibling(s, "starting_time", 0, err);
}

static bool has_dataset(const sm_input_spec *spec, const char *name)
{
    for (size_t d = 0; d < spec->dataset_count; d++)
        if (sm_same_text(spec->datasets[d], name)) return true;
    return false;
}

/* Finds the arrays that a reader may take for an axis's coordinate, be they one or not. */
static sm_status find_namesakes(search *s, sm_error *err)
{
    const sm_input_spec *spec = s->input->spec;
    sm_names *namesakes = &s->input->namesakes;
    const bool renamed = spec->dim_count == (size_t)s->data.info.ndim;
    for (int a = 0; a < s->data.info.ndim; a++) {
        const char *dim = renamed ? spec->dims[a] : s->data.labels.dims[a], *name = NULL;
        if (dim)
            SM_TRY(sm_find_relative(s->source, s->data.name, dim, &s->catalog->arena, &name, err));
        if (!name || sm_same_text(name, s->data.name)) continue;
        SM_TRY(SM_PUSH(&s->catalog->arena, namesakes->items, namesakes->count, err));
        namesakes->items[namesakes->count - 1] = dim;
        bool told = sm_same_text(dim, s->data.labels.dims[a]) || is_known(s->input, name);
        told |= has_dataset(spec, name);
        for (size_t i = 0; i < s->options->spec->input_count; i++)
            told |= has_dataset(&s->options->spec->inputs[i], name);
        if (!told)
            sm_warn(s->options->notes,
                    "%s: the input's array '%s' is not carried, as %s.dims only names axes; to "
                    "keep it, give it a job of its own, or make it one of inputs for assign_coords",
                    spec->dims_where, name, spec->key);
    }
    return SM_OK;
}

static sm_status read_input(search *s, sm_error *err)
{
    const sm_input_spec *spec = s->input->spec;
    const char *path = s->catalog->files.paths[0];

    for (size_t d = 0; d < s->input->data_count; d++) {
        sm_description array;
        sm_series *series;
        SM_TRY(sm_describe_series(s->options, path, s->input, d, &s->catalog->arena, &array, err));
        SM_TRY(add_series(s, &array, &series, err));
        if (d == 0) s->data = array;
    }
    const char *given = pattern_of(s->input, 0), *own = s->data.name ? s->data.name : "",
               *name = *own || !given ? own : given;
    if (spec->attribute) name = spec->attribute;
    s->input->name = *name && s->input->data_count == 1 ? sm_last_part(name) : "data";
    if (spec->raw || spec->attribute) return SM_OK;
    SM_TRY(sm_handles_source(&s->options->reader->handles, path, &s->source, err));
    SM_TRY(add_labels(s, err));
    return find_namesakes(s, err);
}

static sm_status make_generated(const sm_recipe *recipe, sm_catalog *catalog, sm_error *err)
{
    sm_input *input = catalog->inputs;
    input->name = "data";
    input->series_count = 1;
    SM_TRY(SM_NEW(&catalog->arena, input->series, 1, err));
    return sm_series_made_up(input->series, recipe->type, recipe->ndim, recipe->shape,
                             &catalog->arena, err);
}

sm_status sm_read_first(const sm_scan_options *options, sm_catalog *catalog, sm_error *err)
{
    const sm_recipe *recipe = catalog->inputs->spec->generate;
    if (recipe) return make_generated(recipe, catalog, err);
    for (size_t i = 0; i < catalog->input_count; i++) {
        search s = {.options = options, .catalog = catalog, .input = &catalog->inputs[i]};
        SM_TRY(sm_blame_input(options, s.input, read_input(&s, err), err));
    }

    if (!*catalog->inputs->series->name) return SM_OK; /* its attributes are the array's */
    sm_source *source;
    SM_TRY(sm_handles_source(&options->reader->handles, catalog->files.paths[0], &source, err));
    return source->ops->attrs(source, &catalog->arena, &catalog->attrs, err);
}
