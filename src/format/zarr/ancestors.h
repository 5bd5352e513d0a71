/* The groups above a Zarr node, which may go on above an output's own path. Paths are absolute, and
 * every call is local. `spare` is a free path on the same file system, outside any store. */
#pragma once

#include "base/file.h"
#include "format/format.h"

/* What a folder is stored as, if it is a node; version 3 if it is both. */
sm_format sm_zarr_version(const char *folder);

/* The version of the nearest node above `path`, if there is one. */
sm_format sm_zarr_version_above(const char *path);

/* Refuses a new output inside a store whose readers could not be shown it. */
sm_status sm_zarr_check_nesting(const char *path, sm_format format, sm_error *err);

/* Makes groups of the plain folders between an output and the groups above it. */
sm_status sm_zarr_join_above(const char *path, sm_format format, const char *spare, sm_error *err);

/* Brings consolidated metadata up to date after many nodes have changed, once for each group. */
typedef struct {
    const char *spare;
    const char *top; /* the last group to be looked at, or NULL */
    void *seen;      /* starts as NULL */
} sm_zarr_refresh;

sm_status sm_zarr_refresh_above(sm_zarr_refresh *refresh, const char *node, sm_error *err);

/* Whether the groups above a node have been brought up to date. */
bool sm_zarr_refresh_has(const sm_zarr_refresh *refresh, const char *node);
void sm_zarr_refresh_end(sm_zarr_refresh *refresh);
