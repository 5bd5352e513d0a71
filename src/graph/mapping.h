/* How an array lies in another, the *outer* one: a view of it, or the frame of a pass. All local.
 */
#pragma once

#include "base/arena.h"
#include "base/box.h"
#include "base/pick.h"

/* For one axis of the inner array. An outer axis that none runs along repeats the values. */
typedef struct {
    int along;    /* the outer axis, or -1 if the pick has one position; no two run along one */
    sm_pick pick; /* as many positions as the outer axis has */
} sm_mapping;

/* The mapping of an array to an outer one of the same shape. */
void sm_mapping_identity(int ndim, const uint64_t *shape, sm_mapping *mapping);

/* The long lists that have been made in one arena. The planner composes the same mappings over and
 * over, and gets each list only once. */
typedef struct {
    bool borrows; /* the lists that it is given outlive the arena */
    sm_pick *picks;
    size_t count;
} sm_list_pool;

/* Makes `inner` map to the array that `outer` maps to. Lists are made in `arena`, or shared if
 * they are there already. Gives false if that runs out of memory. */
bool sm_mapping_compose(int ndim, sm_mapping *inner, const sm_mapping *outer, sm_arena *arena,
                        sm_list_pool *pool);

/* Gives mappings that mean the same one spelling: a single position runs along no axis, and a list
 * that is a slice becomes one. */
void sm_mapping_simplify(int ndim, sm_mapping *mapping);

/* For simplified mappings. */
bool sm_mapping_equal(int ndim, const sm_mapping *a, const sm_mapping *b);
uint64_t sm_mapping_hash(uint64_t hash, int ndim, const sm_mapping *mapping);

/* The outer axes that the array runs along. */
sm_axes sm_mapping_axes(int ndim, const sm_mapping *mapping);
