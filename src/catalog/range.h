/* Where a coordinate begins and ends, for people to read. */
#pragma once

#include "catalog/describe.h"
#include "catalog/view.h"

/* All NULL if the coordinate has no such range. */
typedef struct {
    const char *first, *last; /* "1996-06-23", "-30.5" or a text */
    const char *units;        /* NULL for dates, and where there are none */
} sm_coordinate_range;

/* Local. Reads the two ends of a view that runs along one axis at most, unpacked, and words them
 * by its first file's units and calendar. The texts live in `arena`. */
sm_status sm_view_range(sm_reader *reader, const sm_view *view, sm_arena *arena,
                        sm_coordinate_range *range, sm_error *err);

/* Local. The same for one file's array of numbers or strings. */
sm_status sm_array_range(sm_reader *reader, const sm_description *array, sm_arena *arena,
                         sm_coordinate_range *range, sm_error *err);
