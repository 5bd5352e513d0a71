/* A reduction by groups has a slot for each group beside each slot of a plain one. A cell is sorted
 * by its labels, and the reducer is given each group's part as if that were a cell. */
#pragma once

#include "base/arena.h"
#include "base/ranges.h"
#include "numeric/reducer.h"

/* Labels count from 0, and are -1 where a position is in no group. */
typedef struct sm_groups {
    uint64_t count;
    sm_axes axes; /* that the labels vary along */
    double run;   /* the mean length of runs of one label */

    /* The rest is there only if the labels are known while planning. No group is empty then. */
    const int32_t *labels;  /* in C order; borrowed */
    const uint64_t *before; /* the positions in earlier groups, for each and after the last */
    uint64_t largest;
    const int64_t *list; /* the labels as a pick has them, once a quantile is taken by them */

    /* Along one axis, the groups can be gone through one after another. */
    const int64_t *order;   /* of the positions, or NULL if they are in it already */
    const uint64_t *starts; /* of each group in that order, and the length of the axis */
    uint64_t longest;       /* from one start to the next */
} sm_groups;

/* Describes the labels of an array of this shape. Gives false if memory runs out. */
bool sm_groups_survey(sm_groups *groups, const int32_t *labels, int ndim, const uint64_t *shape,
                      uint64_t count, sm_arena *arena);

/* What that took of the arena. */
uint64_t sm_groups_bytes(const sm_groups *groups);

/* The groups that lie at these positions of their order. */
sm_range sm_groups_at(const sm_groups *groups, uint64_t start, uint64_t count);

/* `labels` is dense, and has length 1 on the axes that it does not vary along. */
sm_status sm_add_by_group(sm_reducing *state, const sm_slab *cells, size_t count,
                          const sm_slab *labels, sm_error *err);

sm_reducer_cost sm_cost_by_group(const sm_reduction *reduction, const sm_box *cell);
