/* OME-Zarr images, whose group lists arrays of one picture at several pixel sizes. All local. */
#pragma once

#include "base/attr.h"
#include "base/box.h"
#include "format/format.h"

/* If a group with these attributes has the array `name` as a level with `ndim` axes, gives their
 * names, each of which is NULL before version 0.4; else NULL. */
sm_status sm_pyramid_axes(const sm_attrs *group, const char *name, int ndim, sm_arena *arena,
                          const char ***axes, sm_error *err);

/* A level that is written with every pixel in its place. */
typedef struct {
    const char *from, *to; /* its names in the input and the output */
} sm_level;

/* Adds to `attrs` what describes these levels of `group`: version 0.5 in Zarr v3, and 0.4 in v2,
 * which alone can keep an older one. What depends on the pixels' values comes along only with
 * `same_values`. */
sm_status sm_pyramid_describe(const sm_attrs *group, const sm_level *levels, size_t count,
                              sm_format format, bool same_values, sm_arena *arena, sm_attrs *attrs,
                              sm_error *err);

enum { SM_IMAGE_AXES = 5 };

/* An image whose levels are the arrays "0", "1", ... of its group. */
typedef struct {
    int ndim;
    const char *const *names;
    int levels;
    sm_axes halved;              /* from each level to the next */
    double sizes[SM_IMAGE_AXES]; /* of the first level's pixels; 0 where none is given */
    const char *unit;            /* or NULL */
} sm_image;

/* Adds the attribute that describes it. Refuses axes for which OME-Zarr has no types. */
sm_status sm_pyramid_make(const sm_image *image, sm_format format, sm_arena *arena, sm_attrs *attrs,
                          sm_error *err);
