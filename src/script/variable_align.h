/* What aligning and concatenating have in common: they bring several arrays to one set of axes, and
 * make one coordinate of those with one name. All local. */
#pragma once

#include "script/coordinate.h"

/* The axes that several arrays are brought to. Starts zeroed. */
typedef struct {
    sm_outline outline;
    sm_axes kept;                          /* as in sm_variable, in all that have the axis */
    const sm_variable *given[SM_MAX_DIMS]; /* by which array each length was, for messages */
} sm_frame;

/* Adds the dimensions of a DataArray. Lengths must agree, but on `free_dim`, which may be NULL. */
sm_status sm_frame_add(sm_frame *frame, const sm_variable *x, const char *free_dim, sm_error *err);

/* Transposes and broadcasts a DataArray that was added. */
sm_status sm_frame_enter(sm_graph *graph, const sm_frame *frame, sm_variable *x, sm_error *err);

/* The coordinate of x that has the name of `like`, or its provenance if it has none; or NULL. */
const sm_coordinate *sm_variable_namesake(const sm_variable *x, const sm_coordinate *like);

/* Of arrays in one frame: finds the coordinate of a dimension, or NULL if `like` is named after
 * none that has one. Fails if they disagree on it. */
sm_status sm_variables_dimension(sm_graph *graph, const sm_variable *arrays, size_t count,
                                 const sm_coordinate *like, const sm_coordinate **found,
                                 sm_error *err);

/* Whether an array before arrays[index] has a namesake of the coordinate. */
bool sm_variables_have(const sm_variable *arrays, size_t index, const sm_coordinate *like);
