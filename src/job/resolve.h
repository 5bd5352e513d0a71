/* The parts of a job that have a meaning only beside an array: axes, selections and names.
 * All local. */
#pragma once

#include "job/spec.h"

/* An array as it is at one stage of a job. */
typedef struct {
    int ndim;
    uint64_t shape[SM_MAX_DIMS];
    const char *dims[SM_MAX_DIMS]; /* NULL where an axis has no name */
} sm_outline;

sm_status sm_resolve_axis(const sm_axis_ref *ref, const sm_outline *array, int *axis,
                          sm_error *err);

/* Refuses an axis that is named twice. */
sm_status sm_resolve_axes(const sm_axis_list *list, const sm_outline *array, sm_axes *axes,
                          sm_error *err);

/* New axis a is old axis order[a]. A transpose that is not given keeps the order. */
sm_status sm_resolve_transpose(const sm_axis_list *list, const sm_outline *array, int *order,
                               sm_error *err);

/* The positions that one selector takes from `axis`; there may be none. A list is borrowed. */
sm_status sm_resolve_selector(const sm_selector *selector, const char *where,
                              const sm_outline *array, int axis, sm_pick *pick, sm_error *err);

/* A pick for every axis, and the axes that integers drop. Picks may be empty. A selection that is
 * not given takes everything. */
sm_status sm_resolve_selection(const sm_selection *selection, const sm_outline *array,
                               sm_pick *picks, sm_axes *dropped, sm_error *err);

/* The lengths that a list or mapping gives, with -1 replaced; 0 for axes that it leaves out. */
sm_status sm_resolve_grid(const sm_grid_spec *grid, const sm_outline *array, uint64_t *lengths,
                          sm_error *err);

/* Sets and removes attributes in a list of the caller's own. Values are borrowed from the spec. */
sm_status sm_resolve_attrs(const sm_attrs_spec *spec, sm_attrs *attrs, sm_arena *arena,
                           sm_error *err);

/* Fills {name}, {stem} and {parent}, which speak of `input`, in the path or dataset of the output
 * or of one of its arrays. `name` is NULL or "" for an array without one, and `file` may be NULL if
 * the pattern does not need it. */
sm_status sm_resolve_template(const char *pattern, const char *name, const char *file,
                              sm_arena *arena, const char **text, sm_error *err);
