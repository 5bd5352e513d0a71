/* What the operations on variables do to one coordinate. Its bounds go along. All local. */
#pragma once

#include "catalog/fill.h"
#include "script/variable.h"

/* A list of coordinates in the making. Starts zeroed. */
typedef struct {
    sm_coordinate *items;
    size_t count;
} sm_coordinates;

sm_status sm_coordinates_add(sm_graph *graph, sm_coordinates *list, const sm_coordinate *coordinate,
                             sm_error *err);

static inline void sm_variable_set_coordinates(sm_variable *x, sm_coordinates list)
{
    x->coordinates = list.items;
    x->coordinate_count = list.count;
}

/* Makes x a view, as sm_node_view does of its node. Names and coordinates follow their axes. */
sm_status sm_variable_move(sm_graph *graph, sm_variable *x, int ndim, const uint64_t *shape,
                           const sm_mapping *mapping, sm_error *err);

/* A coordinate of one axis, from an array of its values. */
sm_coordinate sm_coordinate_of(sm_graph *graph, const sm_variable *values, const char *name,
                               int axis);

/* Whether it is the coordinate of a dimension of x. */
bool sm_coordinate_is_dimension(const sm_coordinate *coordinate, const sm_variable *x);

/* Whether it holds the file names of a stack. */
bool sm_coordinate_names_files(const sm_coordinate *coordinate);

/* The axis of its node that runs along one of the variable's. */
static inline int sm_coordinate_axis(const sm_coordinate *coordinate, int axis)
{
    return __builtin_popcount(coordinate->axes & sm_axes_all(axis));
}

/* Follows its variable into a view of `shape`, and is repeated along that view's axes `spread`.
 * `mapping` is the variable's, or NULL if the axes stay. */
sm_status sm_coordinate_move(sm_graph *graph, sm_coordinate *coordinate, const sm_mapping *mapping,
                             const uint64_t *shape, sm_axes spread, sm_error *err);

/* Gives it a copy of its bounds that can be changed, or NULL if it has none. */
sm_status sm_coordinate_edit_bounds(sm_graph *graph, sm_coordinate *coordinate,
                                    sm_coordinate **bounds, sm_error *err);
sm_status sm_coordinate_drop_bounds(sm_graph *graph, sm_coordinate *coordinate, sm_error *err);

/* Keeps the attributes that are true of some of its positions, or of another order. */
sm_status sm_coordinate_reordered(sm_graph *graph, sm_coordinate *coordinate, sm_error *err);

/* Replaces stored values by those that they stand for. Its bounds stay as they are. */
sm_status sm_coordinate_unpack(sm_graph *graph, sm_coordinate *coordinate, sm_error *err);

/* Puts times in the units of `wanted`. Gives false in `*possible` if only one of the two holds
 * times, or their calendars differ. Other values stay as they are. */
sm_status sm_coordinate_retime(sm_graph *graph, sm_coordinate *coordinate,
                               const sm_coordinate *wanted, bool *possible, sm_error *err);

/* Its stored values, in a view whose first `*dropped` axes have one position. They are evaluated
 * unless they are a plain view of files. `parent` is NULL but for bounds. */
sm_status sm_coordinate_view(sm_graph *graph, const sm_coordinate *coordinate,
                             const sm_coordinate *parent, sm_view *view, int *dropped,
                             sm_error *err);

/* Where two coordinates that run along the same axes differ by more than rounding. Their bounds are
 * not looked at. */
sm_status sm_coordinate_compare(sm_graph *graph, const sm_coordinate *coordinate,
                                const sm_coordinate *wanted, sm_difference *difference,
                                sm_error *err);
