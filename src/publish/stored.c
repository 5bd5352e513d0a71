#include "publish/stored.h"

#include "labels/calendar.h"
#include "labels/conventions.h"

#include <stdio.h>
#include <string.h>

sm_origin sm_stored_origin(const sm_description *stored)
{
    return (sm_origin){.path = stored->path, .name = stored->name, .info = stored->info};
}

static bool differs_outwardly(const sm_array_info *info, const sm_target *target, sm_phrase *what)
{
    if (info->ndim != target->ndim ||
        memcmp(info->shape, target->shape, (size_t)info->ndim * sizeof *info->shape) != 0) {
        snprintf(what->text, sizeof what->text, "the shape %.100s, not %.100s",
                 sm_show_shape(info->ndim, info->shape).text,
                 sm_show_shape(target->ndim, target->shape).text);
        return true;
    }
    *what = (sm_phrase){"a type that cannot be compared"};
    return info->type == SM_TYPE_NONE ||
           (sm_type_is_complex(info->type) && info->type != target->type);
}

bool sm_differs_in_units(const sm_attrs *found, const sm_attrs *wanted, sm_retiming *retiming,
                         sm_phrase *what)
{
    const sm_attrs *const both[] = {found, wanted};
    const char *units[2], *calendars[2];
    for (int i = 0; i < 2; i++) {
        units[i] = sm_attrs_text(both[i], "units");
        calendars[i] = sm_attrs_text(both[i], "calendar");
    }
    sm_error ignored;
    if (sm_units_are_time(units[0]) == sm_units_are_time(units[1]) &&
        sm_match_units(found, wanted, retiming, &ignored) == SM_OK)
        return false;
    if (!sm_same_calendar(calendars[0], calendars[1]))
        snprintf(what->text, sizeof what->text, "the calendar '%.100s', not '%.100s'",
                 calendars[0] ? calendars[0] : "standard",
                 calendars[1] ? calendars[1] : "standard");
    else if (!sm_same_text(units[0], units[1]))
        snprintf(what->text, sizeof what->text, "the units '%.100s', not '%.100s'",
                 units[0] ? units[0] : "", units[1] ? units[1] : "");
    else
        *what = (sm_phrase){"another map projection"};
    return true;
}

sm_attrs sm_measure_of(const sm_attrs *bounds, const sm_attrs *parent, sm_attr room[2])
{
    static const char *const names[] = {"units", "calendar"};
    sm_attrs measure = {room, 0};
    for (size_t i = 0; i < SM_COUNT(names); i++) {
        const sm_attr *attr = sm_attrs_find(bounds, names[i]);
        if (!attr) attr = sm_attrs_find(parent, names[i]);
        if (attr) room[measure.count++] = *attr;
    }
    return measure;
}

/* The attributes of the coordinate beside stored bounds, or `otherwise` if it is not there. */
static sm_attrs stored_parent(sm_reader *reader, const sm_description *stored,
                              const sm_series *bounded, const sm_attrs *otherwise, sm_arena *arena)
{
    const int group = (int)(sm_last_part(stored->name) - stored->name);
    const char *name;
    sm_description parent;
    sm_error ignored; /* a staged store lacks a coordinate that was reused */
    const bool there =
        sm_arena_print(arena, &name, &ignored, "%.*s%s", group, stored->name,
                       sm_last_part(bounded->name)) == SM_OK &&
        sm_describe_label(&reader->handles, stored->path, name, arena, &parent, &ignored) == SM_OK;
    return there ? parent.labels.attrs : *otherwise;
}

static sm_status compare(sm_reader *reader, const char *path, const sm_member *coordinate,
                         sm_arena *arena, sm_difference *difference, sm_error *err)
{
    sm_description stored;
    SM_TRY(sm_describe_label(&reader->handles, path, coordinate->target.name, arena, &stored, err));
    sm_attrs found = stored.labels.attrs, attrs = coordinate->target.attrs;
    sm_attr rooms[2][2];
    if (coordinate->view.series->role == SM_SERIES_BOUNDS) {
        const sm_series *bounded = coordinate->view.series - 1;
        attrs = sm_measure_of(&coordinate->target.attrs, &bounded->attrs, rooms[0]);
        const sm_attrs parent = stored_parent(reader, &stored, bounded, &attrs, arena);
        found = sm_measure_of(&stored.labels.attrs, &parent, rooms[1]);
    }
    /* Of an array that is appended to, only the coordinate's own part counts. */
    const sm_target *target = &coordinate->target;
    const int axis = target->growth.axis;
    const bool part = target->growth.kind > SM_GROWTH_FIRST &&
                      stored.info.shape[axis] >= sm_target_extent(target, axis);
    sm_array_info outline = stored.info;
    if (part) outline.shape[axis] = target->shape[axis];
    difference->found =
        differs_outwardly(&outline, target, &difference->what) ||
        sm_differs_in_units(&found, &attrs, &stored.unpacking.time, &difference->what);
    /* All that a projection says is in its attributes. */
    if (coordinate->view.series->role == SM_SERIES_MAPPING) return SM_OK;
    if (difference->found) return SM_OK;

    sm_series series = {0}, one;
    sm_view view, wanted = coordinate->view;
    SM_TRY(sm_series_begin(&series, stored.name, &stored.info, &stored.labels, &stored.unpacking, 1,
                           arena, err));
    series.text_limit_bytes = wanted.series->text_limit_bytes;
    SM_TRY(sm_view_of_one(&series, &path, series.variants, &one, &view, err));
    if (part) view.axes[axis].pick = sm_pick_range(target->growth.offset, target->shape[axis]);
    memmove(view.axes + coordinate->dropped, view.axes, (size_t)view.ndim * sizeof *view.axes);
    for (int a = 0; a < coordinate->dropped; a++)
        view.axes[a] = (sm_view_axis){SM_FROM_FILES, sm_pick_range(0, 1)};
    view.ndim = wanted.ndim;
    wanted.unpacked = true;
    if (wanted.type != SM_TEXT) wanted.type = sm_view_survey(&wanted).unpacked;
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
