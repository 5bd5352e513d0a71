/* One axis of a preview: where its samples lie, by its coordinate or else by their positions. All
 * local. */
#pragma once

#include "cli/report/chart.h"

#include <jansson.h>

typedef struct {
    size_t index; /* among the array's axes; SIZE_MAX if the preview has too few */
    size_t count; /* of samples */
    double length, step;
    sm_phrase name, label;

    const json_t *values; /* of a coordinate that only rises or only falls; else NULL */
    bool dated, downward, vertical, in_degrees;
    sm_time_units time;
} sm_preview_axis;

/* That of the columns if `back` is 0, and of the rows if it is 1. */
sm_preview_axis sm_preview_axis_of(const json_t *preview, size_t back);

/* Of any of the array's axes: its name, or "axis 2". */
sm_phrase sm_preview_axis_name(const json_t *preview, size_t index);

double sm_preview_axis_at(const sm_preview_axis *axis, size_t sample);

/* Sets a scale's values to hold all samples, with half a step at each end. It borrows the axis. */
void sm_preview_axis_span(const sm_preview_axis *axis, sm_scale *scale);

/* For each of the evenly spaced pixels from the scale's low end to its high one, the nearest
 * sample. Gives how many there are; `samples` has room for SM_MOST_PIXELS. */
enum { SM_MOST_PIXELS = 1000 };
size_t sm_preview_axis_pixels(const sm_preview_axis *axis, const sm_scale *scale, size_t *samples);

/* "2001-01-03", "12.5", or the position. */
sm_phrase sm_preview_axis_show(const sm_preview_axis *axis, size_t sample);
