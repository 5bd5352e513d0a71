/* Evenly spaced samples of the results, for pictures. One that cannot be made is left out. */
#include "base/checked.h"
#include "publish/stored.h"
#include "run/report.h"

#include <math.h>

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

/* A very short axis, such as an image's colours, is passed over if there are others to show. */
static plane choose_plane(const sm_array_info *info)
{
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
static sm_box choose_picks(const sm_array_info *info, plane shown, sm_pick *picks)
{
    sm_box box = {.ndim = info->ndim};
    const uint64_t columns = shown.rows < 0                                          ? POINTS
                             : info->shape[shown.rows] == info->shape[shown.columns] ? ROWS
                                                                                     : COLUMNS;
    for (uint64_t thinning = 1; thinning <= 64; thinning *= 2) {
        for (int a = 0; a < info->ndim; a++) {
            const uint64_t most = a == shown.rows ? ROWS : a == shown.columns ? columns : 1;
            picks[a] = spread(info->shape[a], sm_ceil_div(most, thinning));
            box.count[a] = picks[a].count;
        }
        if (decoded_bytes(info, picks) <= MOST_DECODED_BYTES) break;
    }
    return box;
}

static json_t *preview_json(const sm_entry *entry, const sm_description *stored, const char *op,
                            plane shown, const sm_slab *sample)
{
    const int ndim = stored->info.ndim;
    sm_target target = {.name = stored->name, .ndim = ndim};
    for (int a = 0; a < ndim; a++) {
        target.shape[a] = stored->info.shape[a];
        target.dims[a] = stored->labels.dims[a];
    }
    json_t *json = sm_json_array(entry->path, &target), *values = json_array();
    const uint64_t count = sm_box_volume(&sample->box),
                   columns = shown.columns >= 0 ? sample->box.count[shown.columns] : 1;
    for (const double *value = (const double *)sample->data;
         value < (const double *)sample->data + count; value++)
        json_array_append_new(values, isfinite(*value) ? json_real(*value) : json_null());
    json_object_set_new(json, "op", json_string(op));
    json_t *axes = json_array();
    if (shown.rows >= 0) json_array_append_new(axes, json_integer(shown.rows));
    if (shown.columns >= 0) json_array_append_new(axes, json_integer(shown.columns));
    json_object_set_new(json, "axes", axes);
    json_object_set_new(json, "rows", json_integer((json_int_t)(count / columns)));
    json_object_set_new(json, "columns", json_integer((json_int_t)columns));
    json_object_set_new(json, "values", values);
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
    if (sm_type_kind(stored.info.type) == 'c') return SM_OK;

    sm_pick picks[SM_MAX_DIMS];
    const plane shown = choose_plane(&stored.info);
    const sm_box box = choose_picks(&stored.info, shown, picks);
    double *values;
    SM_TRY(SM_NEW(arena, values, sm_box_volume(&box), err));
    const sm_slab sample = sm_slab_in(values, SM_FLOAT64, &box, box.count);
    sm_origin origin = sm_stored_origin(&stored);
    origin.unpacking = &stored.unpacking;
    SM_TRY(sm_reader_read(&context->reader, &origin, picks, &sample, err));
    const char *op = index < spec->stat_count ? spec->stats[index].op : "array";
    json_array_append_new(list, preview_json(entry, &stored, op, shown, &sample));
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
