/* OME-Zarr images, whose group lists arrays of one picture at several pixel sizes. All local. */
#pragma once

#include "base/attr.h"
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
