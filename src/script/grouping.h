/* A DataArray whose positions are in groups, as groupby, groupby_bins and resample give it. All
 * local. */
#pragma once

#include "script/convert.h"
#include "script/coordinate.h"

#define SM_GROUPBY_CLASS "DataArrayGroupBy"

typedef struct sm_grouping {
    sm_variable x;
    sm_axes axes; /* of x, that the labels have */

    /* The dimension of the results, whose coordinate has no node if there is none. */
    const char *dim;
    uint64_t length;
    sm_coordinate coordinate;

    /* The graph knows only of the groups that have positions. */
    const sm_node *labels, *sizes;
    const int64_t *rows; /* the group at each position of the dimension, or -1 */
} sm_grouping;

/* Sets `x` and `axes`, and gives the node of `by` with x's axes. */
sm_status sm_grouping_begin(const sm_call *call, const sm_variable *by, sm_grouping *grouping,
                            const sm_node **labels);

/* Once the dimension is set. `places` are the positions in it of the labels, or -1; they are spent.
 */
sm_status sm_return_grouping(const sm_call *call, sm_grouping *grouping, const sm_node *labels,
                             int32_t *places, sm_object *result);

/* The axes that the argument `dim` chooses. If the groups lie across none of them, they play no
 * part, and `*grouping` becomes NULL. */
sm_status sm_grouping_axes(const sm_call *call, const sm_grouping **grouping, sm_variable *x,
                           sm_axes *axes);

/* As sm_node_reduce; and the positions that each of those results is of. */
const sm_node *sm_reduce_by(sm_graph *graph, const sm_grouping *grouping, const sm_node *x,
                            sm_axes axes, sm_statistic statistic);
const sm_node *sm_group_sizes(sm_graph *graph, const sm_grouping *grouping, sm_axes axes);

/* As sm_variable_reduce. A group without positions gets NaN. */
sm_status sm_variable_reduce_by(const sm_call *call, const sm_grouping *grouping, sm_variable *x,
                                sm_operand values, sm_axes axes, sm_operation operation);

/* For arithmetic between groups and an array with a value for each: makes arrays of both, in which
 * each position has the value of its group. */
sm_status sm_ungroup_operands(const sm_call *call, sm_object *groups, sm_object *values);

/* ---- Blocks ---- */

#define SM_COARSEN_CLASS "DataArrayCoarsen"

typedef struct sm_coarsening {
    sm_variable blocks; /* with two axes for each one that is coarsened */
    sm_axes axes;       /* that lie within a block */
    sm_variable coarse; /* has the shape and the labels of a result */
} sm_coarsening;
