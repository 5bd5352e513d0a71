/* Evenly spaced samples of the results, for pictures. One that cannot be made is left out. */
#include "base/checked.h"
#include "publish/stored.h"
#include "run/report.h"

#include <math.h>
#include <strings.h>

enum { MOST_PREVIEWS = 12, ROWS = 200, COLUMNS = 400, POINTS = 1000, MOST_COLOURS = 4 };

#define MOST_DECODED_BYTES SM_GIB /* for one preview */

/* The axes that a picture runs along; -1 where the array has too few. */
typedef struct {
    int rows, columns;
} plane;

static plane last_axes_over(const sm_array_info *info, uint64_t length)
{
    plane found = {-1, -1};
    for (int a = 0; a < info->ndim; a++)
        if (info->shape[a] > length) found = (plane){found.columns, a};
    return found;
}

static int axis_named(const sm_description *stored, const char *name, const char *or_else)
{
    for (int a = 0; a < stored->info.ndim; a++) {
        const char *dim = stored->labels.dims[a];
        if (dim && stored->info.shape[a] > 1 &&
            (!strcasecmp(dim, name) || !strcasecmp(dim, or_else)))
            return a;
    }
    return -1;
}

/* A map is shown where there is one. A very short axis, such as an image's colours, is passed over
 * if there are others to show. */
static plane choose_plane(const sm_description *stored)
{
    const sm_array_info *info = &stored->info;
    const plane map = {axis_named(stored, "lat", "latitude"),
                       axis_named(stored, "lon", "longitude")};
    if (map.rows >= 0 && map.columns >= 0) return map;
    const plane large = last_axes_over(info, MOST_COLOURS);
    return large.rows >= 0 ? large : last_axes_over(info, 1);
}

static sm_pick spread(uint64_t length, uint64_t most)
{
    const uint64_t step = sm_ceil_div(length, most);
    return (sm_pick){.count = sm_ceil_div(length, step), .step = (int64_t)step};
}

static uint64_t decoded_bytes(const sm_array_info *info, const sm_pick *picks)
{
    uint64_t bytes = info->layout == SM_LAYOUT_FLAT ? 0 : sm_type_bytes(info->type);
    for (int a = 0; bytes && a < info->ndim; a++)
        bytes = sm_mul(bytes,
                       sm_mul(info->chunk[a],
                              sm_min(picks[a].count, sm_ceil_div(info->shape[a], info->chunk[a]))));
    return bytes;
}

/* At the start of the other axes. A square is sampled alike on both, which keeps its diagonal. */
static void choose_picks(const sm_array_info *info, plane shown, sm_pick *picks)
{
    const uint64_t columns = shown.rows < 0                                          ? POINTS
                             : info->shape[shown.rows] == info->shape[shown.columns] ? ROWS
                                                                                     : COLUMNS;
    for (uint64_t thinning = 1; thinning <= 64; thinning *= 2) {
        for (int a = 0; a < info->ndim; a++) {
            const uint64_t most = a == shown.rows ? ROWS : a == shown.columns ? columns : 1;
            picks[a] = spread(info->shape[a], sm_ceil_div(most, thinning));
        }
        if (decoded_bytes(info, picks) <= MOST_DECODED_BYTES) break;
    }
}

/* Reads the picks as float64, with the rows of the plane outermost. */
static sm_status read_values(sm_reader *reader, const sm_description *stored, const sm_pick *picks,
                             plane shown, sm_arena *arena, json_t **list, sm_error *err)
{
    sm_box box = {.ndim = stored->info.ndim};
    for (int a = 0; a < box.ndim; a++) box.count[a] = picks[a].count;
    const uint64_t count = sm_box_volume(&box);
    double *values;
    SM_TRY(SM_NEW(arena, values, count, err));
    sm_slab sample = sm_slab_in(values, SM_FLOAT64, &box, box.count);
    if (shown.rows >= 0) {
        sample.strides[shown.rows] = (int64_t)(box.count[shown.columns] * sizeof *values);
        sample.strides[shown.columns] = sizeof *values;
    }
    sm_origin origin = sm_stored_origin(stored);
    origin.unpacking = &stored->unpacking;
    SM_TRY(sm_reader_read(reader, &origin, picks, &sample, err));
    *list = json_array();
    for (uint64_t i = 0; i < count; i++)
        json_array_append_new(*list, isfinite(values[i]) ? json_real(values[i]) : json_null());
    return SM_OK;
}

static void put_texts(json_t *json, const sm_attrs *attrs)
{
    static const char *const names[] = {"units", "calendar", "positive"};
    for (size_t i = 0; i < SM_COUNT(names); i++)
        if (sm_attrs_text(attrs, names[i]))
            json_object_set_new(json, names[i], sm_json_string(sm_attrs_text(attrs, names[i])));
}

/* The coordinate of an axis at the pick, or null if it has none of numbers. */
static json_t *coordinate_json(sm_reader *reader, const sm_description *stored, int axis,
                               const sm_pick *pick, sm_arena *arena)
{
    const char *dim = stored->labels.dims[axis], *name = NULL;
    sm_source *source;
    sm_description coordinate;
    sm_error ignored;
    json_t *values;
    if (!dim || sm_handles_source(&reader->handles, stored->path, &source, &ignored) != SM_OK ||
        sm_find_relative(source, stored->name, dim, arena, &name, &ignored) != SM_OK || !name ||
        sm_describe(&reader->handles, stored->path, name, false, arena, &coordinate, &ignored) !=
            SM_OK ||
        coordinate.info.ndim != 1 || coordinate.info.shape[0] != stored->info.shape[axis] ||
        !sm_same_text(coordinate.labels.dims[0], dim) || coordinate.info.type > SM_FLOAT64 ||
        read_values(reader, &coordinate, pick, (plane){-1, 0}, arena, &values, &ignored) != SM_OK)
        return json_null();
    json_t *json = json_pack("{so}", "values", values);
    put_texts(json, &coordinate.labels.attrs);
    return json;
}

static json_t *preview_json(const sm_entry *entry, const sm_description *stored, const char *op,
                            plane shown, const sm_pick *picks)
{
    const int ndim = stored->info.ndim;
    sm_target target = {.name = stored->name, .ndim = ndim};
    for (int a = 0; a < ndim; a++) {
        target.shape[a] = stored->info.shape[a];
        target.dims[a] = stored->labels.dims[a];
    }
    json_t *json = sm_json_array(entry->path, &target), *axes = json_array(), *steps = json_array();
    json_object_set_new(json, "op", json_string(op));
    put_texts(json, &stored->labels.attrs);
    for (int i = 0; i < 2; i++) {
        const int a = i ? shown.columns : shown.rows;
        json_object_set_new(json, i ? "columns" : "rows",
                            json_integer(a < 0 ? 1 : (json_int_t)picks[a].count));
        if (a < 0) continue;
        json_array_append_new(axes, json_integer(a));
        json_array_append_new(steps, json_integer(picks[a].step));
    }
    json_object_set_new(json, "axes", axes);
    json_object_set_new(json, "steps", steps);
    return json;
}

static sm_status add_preview(sm_context *context, const sm_entry *entry, size_t index,
                             sm_arena *arena, json_t *list, sm_error *err)
{
    const sm_spec *spec = &context->spec;
    const char *name = entry->names[index];
    sm_description stored;
    SM_TRY(
        sm_describe(&context->reader.handles, entry->resolved, name, false, arena, &stored, err));
    if (sm_type_is_complex(stored.info.type)) return SM_OK;

    sm_pick picks[SM_MAX_DIMS];
    const plane shown = choose_plane(&stored);
    choose_picks(&stored.info, shown, picks);
    json_t *values;
    SM_TRY(read_values(&context->reader, &stored, picks, shown, arena, &values, err));
    const char *op = index < spec->stat_count ? spec->stats[index].op : "array";
    json_t *json = preview_json(entry, &stored, op, shown, picks), *coordinates = json_array();
    for (int a = 0; a < stored.info.ndim; a++)
        json_array_append_new(coordinates,
                              coordinate_json(&context->reader, &stored, a, &picks[a], arena));
    json_object_set_new(json, "coordinates", coordinates);
    json_object_set_new(json, "values", values);
    json_array_append_new(list, json);
    return SM_OK;
}

json_t *sm_previews_json(sm_context *context, const sm_survey *survey)
{
    json_t *list = json_array();
    size_t tried = 0;
    for (const sm_entry *e = survey->entries; e < survey->entries + survey->count; e++) {
        for (size_t n = 0; n < e->name_count && tried < MOST_PREVIEWS; n++, tried++) {
            sm_arena arena = {0};
            sm_error ignored;
            const size_t arrays_first = (n + context->spec.stat_count) % e->name_count;
            (void)add_preview(context, e, arrays_first, &arena, list, &ignored);
            sm_reader_release(&context->reader);
            sm_arena_free(&arena);
        }
    }
    return list;
}
