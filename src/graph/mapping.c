#include "graph/mapping.h"

#include "base/text.h"

void sm_mapping_identity(int ndim, const uint64_t *shape, sm_mapping *mapping)
{
    for (int a = 0; a < ndim; a++)
        mapping[a] = (sm_mapping){shape[a] == 1 ? -1 : a, sm_pick_range(0, shape[a])};
}

bool sm_mapping_compose(int ndim, sm_mapping *inner, const sm_mapping *outer, sm_arena *arena)
{
    for (sm_mapping *axis = inner; axis < inner + ndim; axis++) {
        if (axis->along < 0) continue;
        const sm_mapping *by = &outer[axis->along];
        const bool unmoved = !axis->pick.list && axis->pick.start == 0 && axis->pick.step == 1;
        if (by->pick.list && unmoved && sm_arena_holds(arena, by->pick.list)) {
            *axis = *by;
            continue;
        }
        int64_t *room = by->pick.list ? sm_arena_alloc(arena, by->pick.count, sizeof *room) : NULL;
        if (by->pick.list && !room) return false;
        *axis = (sm_mapping){by->along, sm_pick_compose(&axis->pick, &by->pick, 0, room)};
    }
    sm_mapping_simplify(ndim, inner);
    return true;
}

static void simplify_pick(sm_pick *pick)
{
    if (pick->count == 0) return;
    const int64_t first = (int64_t)sm_pick_at(pick, 0);
    const int64_t step = pick->count > 1 ? (int64_t)sm_pick_at(pick, 1) - first : 1;
    for (uint64_t i = 2; pick->list && i < pick->count; i++)
        if ((int64_t)sm_pick_at(pick, i) - (int64_t)sm_pick_at(pick, i - 1) != step) return;
    if (step) *pick = (sm_pick){.count = pick->count, .start = first, .step = step};
}

void sm_mapping_simplify(int ndim, sm_mapping *mapping)
{
    for (int a = 0; a < ndim; a++) {
        simplify_pick(&mapping[a].pick);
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
