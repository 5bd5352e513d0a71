/* Positions chosen along one axis: a slice, or a slice of a list. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t count;
    int64_t start, step; /* into the axis, or into `list` if there is one */
    const int64_t *list; /* borrowed */
    uint64_t length;     /* of the axis, from whose end negative list entries count */
} sm_pick;

static inline sm_pick sm_pick_range(uint64_t start, uint64_t count)
{
    return (sm_pick){.count = count, .start = (int64_t)start, .step = 1};
}

/* All of a list that has no negative entries. */
static inline sm_pick sm_pick_list(const int64_t *list, uint64_t count)
{
    return (sm_pick){.count = count, .step = 1, .list = list};
}

static inline uint64_t sm_pick_at(const sm_pick *pick, uint64_t i)
{
    const int64_t at = pick->start + (int64_t)i * pick->step;
    if (!pick->list) return (uint64_t)at;
    return (uint64_t)pick->list[at] + (pick->list[at] < 0 ? pick->length : 0);
}

/* `count` of the pick's positions, from its `first`. */
static inline sm_pick sm_pick_part(const sm_pick *pick, uint64_t first, uint64_t count)
{
    sm_pick part = *pick;
    part.start += (int64_t)first * pick->step;
    part.count = count;
    return part;
}

/* The positions of x[inner][outer - offset]. If `outer` has a list, the result's list is written
 * to `room`, which holds outer->count entries. */
sm_pick sm_pick_compose(const sm_pick *inner, const sm_pick *outer, uint64_t offset, int64_t *room);

/* How many positions from the `first` on, without a break, lie in [low, high). */
uint64_t sm_pick_run_within(const sm_pick *pick, uint64_t first, uint64_t low, uint64_t high);

bool sm_pick_equal(const sm_pick *a, const sm_pick *b);

/* Makes a slice of a list that is one. */
void sm_pick_simplify(sm_pick *pick);
