#include "run/stored.h"

#include <stdio.h>
#include <string.h>

sm_origin sm_stored_origin(const sm_description *stored)
{
    return (sm_origin){.path = stored->path, .name = stored->name, .info = stored->info};
}

static bool differs_outwardly(const sm_description *stored, const sm_target *target,
                              sm_phrase *what)
{
    static const char *const keys[] = {"units", "calendar"};
    const sm_array_info *info = &stored->info;
    if (info->ndim != target->ndim ||
        memcmp(info->shape, target->shape, (size_t)info->ndim * sizeof *info->shape) != 0) {
        snprintf(what->text, sizeof what->text, "the shape %.100s, not %.100s",
                 sm_show_shape(info->ndim, info->shape).text,
                 sm_show_shape(target->ndim, target->shape).text);
        return true;
    }
    for (size_t i = 0; i < SM_COUNT(keys); i++) {
        const char *found = sm_attrs_text(&stored->labels.attrs, keys[i]),
                   *wanted = sm_attrs_text(&target->attrs, keys[i]);
        if (sm_same_text(found, wanted)) continue;
        snprintf(what->text, sizeof what->text, "the %s '%.100s', not '%.100s'", keys[i],
                 found ? found : "", wanted ? wanted : "");
        return true;
    }
    *what = (sm_phrase){"a type that cannot be compared"};
    return info->type == SM_TYPE_NONE ||
           (sm_type_kind(info->type) == 'c' && info->type != target->type);
}

static sm_status compare(sm_reader *reader, const char *path, const sm_member *coordinate,
                         sm_arena *arena, sm_difference *difference, sm_error *err)
{
    sm_description stored;
    SM_TRY(
        sm_describe(&reader->handles, path, coordinate->target.name, false, arena, &stored, err));
    difference->found = differs_outwardly(&stored, &coordinate->target, &difference->what);
    if (difference->found) return SM_OK;

    sm_series series = {0}, one;
    sm_view view, wanted = coordinate->view;
    SM_TRY(sm_series_begin(&series, stored.name, &stored.info, &stored.labels, &stored.unpacking, 1,
                           arena, err));
    SM_TRY(sm_view_of_one(&series, &path, series.variants, &one, &view, err));
    memmove(view.axes + coordinate->dropped, view.axes, (size_t)view.ndim * sizeof *view.axes);
    for (int a = 0; a < coordinate->dropped; a++)
        view.axes[a] = (sm_view_axis){SM_FROM_FILES, sm_pick_range(0, 1)};
    view.ndim = wanted.ndim;
    wanted.unpacked = true;
    wanted.type = sm_view_survey(&wanted).unpacked;
    return sm_view_compare(reader, &view, &wanted, difference, err);
}

sm_status sm_stored_differs(sm_reader *reader, const char *path, const sm_member *coordinate,
                            sm_difference *difference, sm_error *err)
{
    sm_arena arena = {0};
    const sm_status rc = compare(reader, path, coordinate, &arena, difference, err);
    sm_arena_free(&arena);
    return rc;
}
