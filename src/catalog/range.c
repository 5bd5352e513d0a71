#include "catalog/range.h"

#include "catalog/fill.h"
#include "labels/calendar.h"

#include <math.h>

/* Narrows the view to its ends. Gives how many values are left, or 0 if it has no two ends. */
static uint64_t keep_ends(sm_view *view)
{
    uint64_t count = 1;
    for (sm_view_axis *axis = view->axes; axis < view->axes + view->ndim; axis++) {
        if (axis->pick.count == 1) continue;
        if (axis->pick.count == 0 || count > 1) return 0;
        axis->pick.step *= (int64_t)axis->pick.count - 1;
        count = axis->pick.count = 2;
    }
    return count;
}

/* `values` has one or two. */
static sm_status word_numbers(const sm_attrs *attrs, sm_type stored, const sm_slab *values,
                              sm_arena *arena, sm_coordinate_range *range, sm_error *err)
{
    const char *units = sm_attrs_text(attrs, "units");
    const int digits = !sm_type_is_float(values->type) ? 20 : sm_type_bytes(stored) < 8 ? 7 : 12;
    for (uint64_t end = 0; end < 2; end++) {
        const uint64_t at = end * (sm_box_volume(&values->box) - 1) * sm_type_bytes(values->type);
        const long double x = sm_value_get(values->type, values->data + at);
        sm_phrase text = {""};
        bool date = sm_units_are_time(units);
        if (isnan(x) || (values->type == SM_INT64 && x == SM_NO_TIME))
            sm_phrase_append(&text, "missing");
        else if (!(date = sm_show_time(x, units, sm_attrs_text(attrs, "calendar"), &text)))
            sm_phrase_append(&text, "%.*Lg", digits, x);
        if (!date && !sm_same_text(units, "1")) range->units = units; /* "1" is CF's none */
        SM_TRY(sm_arena_print(arena, end ? &range->last : &range->first, err, "%s", text.text));
    }
    return SM_OK;
}

static sm_status word_texts(const char *const *texts, uint64_t count, sm_arena *arena,
                            sm_coordinate_range *range, sm_error *err)
{
    SM_TRY(sm_arena_print(arena, &range->last, err, "%.60s", texts[count - 1]));
    return sm_arena_print(arena, &range->first, err, "%.60s", texts[0]);
}

sm_status sm_view_range(sm_reader *reader, const sm_view *view, sm_arena *arena,
                        sm_coordinate_range *range, sm_error *err)
{
    sm_view ends = *view;
    *range = (sm_coordinate_range){0};
    if (ends.type == SM_CHAR && sm_series_is_spelled(ends.series)) sm_view_as_text(&ends);
    const uint64_t count = keep_ends(&ends);
    if (count == 0 || (ends.type > SM_FLOAT64 && ends.type != SM_TEXT)) return SM_OK;

    if (ends.type == SM_TEXT) {
        sm_arena all = {0}; /* text is read a file at a time */
        const char **texts;
        sm_status rc = sm_view_texts(reader, &ends, &all, &texts, err);
        if (rc == SM_OK) rc = word_texts(texts, count, arena, range, err);
        sm_arena_free(&all);
        return rc;
    }
    const sm_view_traits traits = sm_view_survey(view);
    const sm_box box = sm_view_box(&ends);
    uint64_t values[2];
    ends.unpacked = true;
    ends.type = traits.unpacked;
    const sm_slab slab = sm_slab_in(values, ends.type, &box, box.count);
    SM_TRY(sm_view_fill(reader, &ends, &slab, err));
    return word_numbers(&view->series->attrs, traits.stored, &slab, arena, range, err);
}

sm_status sm_array_range(sm_reader *reader, const sm_description *array, sm_arena *arena,
                         sm_coordinate_range *range, sm_error *err)
{
    enum { MOST_TEXTS = 10000 }; /* as all of them have to be read */
    const sm_array_info *info = &array->info;
    const uint64_t length = sm_product(info->ndim, info->shape);
    *range = (sm_coordinate_range){0};
    if (info->ndim > 1 || length == 0) return SM_OK;
    if (info->type == SM_TEXT && length <= MOST_TEXTS) {
        sm_open_array *open;
        const char **texts;
        SM_TRY(sm_handles_array(&reader->handles, array->path, array->name, &open, err));
        SM_TRY(open->array->source->ops->read_text(open->array, SM_GIB, arena, &texts, err));
        return word_texts(texts, length, arena, range, err);
    }
    if (info->type > SM_FLOAT64) return SM_OK;
    const sm_pick ends = {.count = sm_min(length, 2), .step = (int64_t)sm_max(1, length - 1)};
    const sm_box box = sm_box_whole(info->ndim, &ends.count);
    uint64_t values[2];
    const sm_slab slab =
        sm_slab_in(values, sm_unpacked_type(&array->unpacking, info->type), &box, box.count);
    const sm_origin origin = {array->path, array->name, .info = *info,
                              .unpacking = &array->unpacking};
    SM_TRY(sm_reader_read(reader, &origin, &ends, &slab, err));
    return word_numbers(&array->labels.attrs, info->type, &slab, arena, range, err);
}
