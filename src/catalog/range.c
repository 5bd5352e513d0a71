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

/* Gives whether it has become a date. */
static bool show_value(const sm_view *view, sm_type stored, const void *value, sm_phrase *text)
{
    const sm_attrs *attrs = &view->series->attrs;
    const char *units = sm_attrs_text(attrs, "units");
    const long double x = sm_value_get(view->type, value);
    *text = (sm_phrase){""};
    if (isnan(x) || (view->type == SM_INT64 && x == SM_NO_TIME)) {
        sm_phrase_append(text, "missing");
        return sm_units_are_time(units);
    }
    if (sm_show_time(x, units, sm_attrs_text(attrs, "calendar"), text)) return true;
    sm_phrase_append(text, "%.*Lg",
                     sm_type_kind(view->type) != 'f' ? 20
                     : sm_type_bytes(stored) < 8     ? 7
                                                     : 12,
                     x);
    return false;
}

sm_status sm_view_range(sm_reader *reader, const sm_view *view, sm_arena *arena,
                        sm_coordinate_range *range, sm_error *err)
{
    sm_view ends = *view;
    *range = (sm_coordinate_range){0};
    if (ends.type == SM_CHAR && sm_series_is_spelled(ends.series)) sm_view_as_text(&ends);
    const uint64_t count = keep_ends(&ends);
    if (count == 0 || (ends.type > SM_FLOAT64 && ends.type != SM_TEXT)) return SM_OK;

    sm_phrase shown[2] = {{""}, {""}};
    bool dates = true;
    sm_status rc;
    if (ends.type == SM_TEXT) {
        sm_arena all = {0}; /* text is read a file at a time */
        const char **texts;
        rc = sm_view_texts(reader, &ends, &all, &texts, err);
        for (uint64_t i = 0; rc == SM_OK && i < count; i++)
            sm_phrase_append(&shown[i], "%.60s", texts[i]);
        sm_arena_free(&all);
    } else {
        const sm_view_traits traits = sm_view_survey(view);
        const sm_box box = sm_view_box(&ends);
        uint64_t values[2];
        ends.unpacked = true;
        ends.type = traits.unpacked;
        const sm_slab slab = sm_slab_in(values, ends.type, &box, box.count);
        rc = sm_view_fill(reader, &ends, &slab, err);
        for (uint64_t i = 0; rc == SM_OK && i < count; i++)
            dates &= show_value(&ends, traits.stored, slab.data + i * sm_type_bytes(ends.type),
                                &shown[i]);
    }
    SM_TRY(rc);
    const char *units = sm_attrs_text(&view->series->attrs, "units");
    range->units = dates || sm_same_text(units, "1") ? NULL : units; /* CF's way to say none */
    SM_TRY(sm_arena_print(arena, &range->last, err, "%s", shown[count - 1].text));
    return sm_arena_print(arena, &range->first, err, "%s", shown[0].text);
}
