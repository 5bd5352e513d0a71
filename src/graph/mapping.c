#include "graph/mapping.h"

#include "base/text.h"

enum { SHORTEST_POOLED = 1024 };

void sm_mapping_identity(int ndim, const uint64_t *shape, sm_mapping *mapping)
{
    for (int a = 0; a < ndim; a++)
        mapping[a] = (sm_mapping){shape[a] == 1 ? -1 : a, sm_pick_range(0, shape[a])};
}

static bool is_composition(const sm_pick *made, const sm_pick *inner, const sm_pick *outer)
{
    if (made->count != outer->count) return false;
    for (uint64_t i = 0; i < made->count; i++)
        if (sm_pick_at(made, i) != sm_pick_at(inner, sm_pick_at(outer, i))) return false;
    return true;
}

/* Makes `inner` what the list `outer` takes of it. */
static bool compose_list(sm_pick *inner, const sm_pick *outer, sm_arena *arena, sm_list_pool *pool)
{
    const bool pooled = outer->count >= SHORTEST_POOLED;
    for (size_t i = 0; pooled && i < pool->count; i++) {
        if (!is_composition(&pool->picks[i], inner, outer)) continue;
        *inner = pool->picks[i];
        return true;
    }
    int64_t *room = sm_arena_alloc(arena, outer->count, sizeof *room);
    if (!room) return false;
    *inner = sm_pick_compose(inner, outer, 0, room);
    if (!pooled) return true;
    sm_pick *picks = sm_arena_grow(arena, pool->picks, pool->count, sizeof *picks);
    if (!picks) return false;
    pool->picks = picks;
    picks[pool->count++] = *inner;
    return true;
}

bool sm_mapping_compose(int ndim, sm_mapping *inner, const sm_mapping *outer, sm_arena *arena,
                        sm_list_pool *pool)
{
    for (sm_mapping *axis = inner; axis < inner + ndim; axis++) {
        if (axis->along < 0) continue;
        const sm_mapping *by = &outer[axis->along];
        const bool unmoved = !axis->pick.list && axis->pick.start == 0 && axis->pick.step == 1;
        axis->along = by->along;
        if (!by->pick.list)
            axis->pick = sm_pick_compose(&axis->pick, &by->pick, 0, NULL);
        else if (unmoved && (pool->borrows || sm_arena_holds(arena, by->pick.list)))
            axis->pick = by->pick;
        else if (!compose_list(&axis->pick, &by->pick, arena, pool))
            return false;
    }
    sm_mapping_simplify(ndim, inner);
    return true;
}

void sm_mapping_simplify(int ndim, sm_mapping *mapping)
{
    for (int a = 0; a < ndim; a++) {
        sm_pick_simplify(&mapping[a].pick);
        if (mapping[a].pick.count == 1) mapping[a].along = -1;
    }
}

bool sm_mapping_equal(int ndim, const sm_mapping *a, const sm_mapping *b)
{
    for (int i = 0; i < ndim; i++)
        if (a[i].along != b[i].along || !sm_pick_equal(&a[i].pick, &b[i].pick)) return false;
    return true;
}

uint64_t sm_mapping_hash(uint64_t hash, int ndim, const sm_mapping *mapping)
{
    for (const sm_mapping *axis = mapping; axis < mapping + ndim; axis++) {
        const sm_pick *pick = &axis->pick;
        const uint64_t words[] = {(uint64_t)axis->along, pick->count,
                                  pick->count ? sm_pick_at(pick, 0) : 0,
                                  pick->count ? sm_pick_at(pick, pick->count - 1) : 0};
        hash = sm_hash(hash, words, sizeof words);
    }
    return hash;
}

sm_axes sm_mapping_axes(int ndim, const sm_mapping *mapping)
{
    sm_axes axes = 0;
    for (int a = 0; a < ndim; a++)
        if (mapping[a].along >= 0) axes |= sm_axis_bit(mapping[a].along);
    return axes;
}
