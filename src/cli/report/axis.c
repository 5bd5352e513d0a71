#include "cli/report/axis.h"

#include "cli/fields.h"

#include <math.h>
#include <string.h>

enum { NAME_BYTES = 80 }; /* a longer name would not fit along an axis */

sm_phrase sm_preview_axis_name(const json_t *preview, size_t index)
{
    const char *name = sm_item_text(json_object_get(preview, "dims"), index);
    sm_phrase phrase = {""};
    if (*name && strlen(name) <= NAME_BYTES)
        sm_phrase_append(&phrase, "%s", name);
    else
        sm_phrase_append(&phrase, "axis %zu", index);
    return phrase;
}

/* Steps that are lost in rounding, or overflow, could not be drawn. */
static bool is_monotonic(const json_t *values, size_t count)
{
    if (json_array_size(values) != count || count < 2) return false;
    double before = NAN, direction = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(values, i);
        const double value = json_number_value(item);
        if (!json_is_number(item) || fabs(value) > 1e300) return false;
        if (i == 1) direction = copysign(1, value - before);
        if (i && (value - before) * direction <= 1e-13 * fabs(value) + 1e-290) return false;
        before = value;
    }
    return true;
}

static void take_coordinate(sm_preview_axis *axis, const json_t *coordinate)
{
    const char *units = sm_field_text(coordinate, "units"),
               *positive = sm_field_text(coordinate, "positive");
    const bool pressure = strcmp(units, "Pa") == 0 || strcmp(units, "hPa") == 0;
    sm_instant instant;
    axis->values = json_object_get(coordinate, "values");
    axis->dated =
        sm_time_units_read(units, json_string_value(json_object_get(coordinate, "calendar")),
                           &axis->time) &&
        sm_time_decode(&axis->time, sm_preview_axis_at(axis, 0), &instant) &&
        sm_time_decode(&axis->time, sm_preview_axis_at(axis, axis->count - 1), &instant);
    axis->vertical = *positive || pressure;
    axis->downward = *positive ? *positive == 'd' || *positive == 'D' : pressure;
    axis->in_degrees = strncmp(units, "degree", strlen("degree")) == 0;
    axis->label = axis->name;
    if (*units && !axis->dated && strlen(units) <= NAME_BYTES)
        sm_phrase_append(&axis->label, " (%s)", units);
}

sm_preview_axis sm_preview_axis_of(const json_t *preview, size_t back)
{
    const json_t *axes = json_object_get(preview, "axes");
    const size_t place = json_array_size(axes) - 1 - back;
    sm_preview_axis axis = {SIZE_MAX, sm_field_count(preview, back ? "rows" : "columns"), 1,
                            .step = 1};
    if (!json_array_get(axes, place)) return axis;
    axis.index = (size_t)json_integer_value(json_array_get(axes, place));
    axis.length = json_number_value(json_array_get(json_object_get(preview, "shape"), axis.index));
    axis.step = json_number_value(json_array_get(json_object_get(preview, "steps"), place));
    axis.name = sm_preview_axis_name(preview, axis.index);
    const json_t *coordinate = json_array_get(json_object_get(preview, "coordinates"), axis.index);
    if (is_monotonic(json_object_get(coordinate, "values"), axis.count))
        take_coordinate(&axis, coordinate);
    else
        sm_phrase_append(&axis.label, "position along %s", axis.name.text);
    return axis;
}

double sm_preview_axis_at(const sm_preview_axis *axis, size_t sample)
{
    return axis->values ? json_number_value(json_array_get(axis->values, sample))
                        : (double)sample * axis->step;
}

void sm_preview_axis_span(const sm_preview_axis *axis, sm_scale *scale)
{
    if (!axis->values) {
        sm_scale_count(scale, axis->length, axis->label.text);
        return;
    }
    const size_t last = axis->count - 1;
    const double begin = 1.5 * sm_preview_axis_at(axis, 0) - 0.5 * sm_preview_axis_at(axis, 1),
                 end = 1.5 * sm_preview_axis_at(axis, last) -
                       0.5 * sm_preview_axis_at(axis, last - 1);
    sm_scale_span(scale, fmin(begin, end), fmax(begin, end), axis->label.text);
    scale->time = axis->dated ? &axis->time : NULL;
    scale->whole = !axis->dated;
    for (size_t i = 0; i <= last; i++)
        scale->whole &= sm_preview_axis_at(axis, i) == floor(sm_preview_axis_at(axis, i));
}

size_t sm_preview_axis_pixels(const sm_preview_axis *axis, const sm_scale *scale, size_t *samples)
{
    const size_t last = axis->count - 1;
    const double first = sm_preview_axis_at(axis, 0),
                 step = (sm_preview_axis_at(axis, last) - first) / (double)last;
    bool even = axis->count <= SM_MOST_PIXELS;
    for (size_t i = 0; i <= last; i++)
        even &= fabs(sm_preview_axis_at(axis, i) - first - step * (double)i) <= fabs(step) / 8;
    const size_t count = even ? axis->count : SM_MOST_PIXELS;
    for (size_t pixel = 0, passed = 0; pixel < count; pixel++) {
        const double value =
            scale->low + (scale->high - scale->low) * ((double)pixel + 0.5) / (double)count;
        if (even) passed = pixel;
        for (; !even && passed < last; passed++) {
            const size_t at = step > 0 ? passed : last - passed - 1;
            if (2 * value < sm_preview_axis_at(axis, at) + sm_preview_axis_at(axis, at + 1)) break;
        }
        samples[pixel] = step > 0 ? passed : last - passed;
    }
    return count;
}

sm_phrase sm_preview_axis_show(const sm_preview_axis *axis, size_t sample)
{
    const double value = sm_preview_axis_at(axis, sample);
    sm_instant instant;
    if (axis->dated && sm_time_decode(&axis->time, value, &instant))
        return sm_show_instant(axis->time.calendar, instant);
    sm_phrase phrase = {""};
    sm_phrase_append(&phrase, "%.7g", value);
    return phrase;
}
