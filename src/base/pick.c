#include "base/pick.h"

#include "base/checked.h"

sm_pick sm_pick_compose(const sm_pick *inner, const sm_pick *outer, uint64_t offset, int64_t *room)
{
    if (outer->list) {
        for (uint64_t i = 0; i < outer->count; i++)
            room[i] = (int64_t)sm_pick_at(inner, sm_pick_at(outer, i) - offset);
        return (sm_pick){.count = outer->count, .step = 1, .list = room};
    }
    sm_pick pick = sm_pick_part(inner, (uint64_t)outer->start - offset, outer->count);
    pick.step = outer->count > 1 ? inner->step * outer->step : 1;
    return pick;
}

uint64_t sm_pick_run_within(const sm_pick *pick, uint64_t first, uint64_t low, uint64_t high)
{
    const uint64_t left = pick->count - first;
    uint64_t run = 0;
    for (; run < left; run++) {
        const uint64_t at = sm_pick_at(pick, first + run);
        if (at < low || at >= high) break;
        if (pick->list) continue;
        return sm_min(left, pick->step > 0 ? sm_ceil_div(high - at, (uint64_t)pick->step)
                                           : (at - low) / (uint64_t)-pick->step + 1);
    }
    return run;
}

bool sm_pick_equal(const sm_pick *a, const sm_pick *b)
{
    if (a->count != b->count) return false;
    const uint64_t telling = a->list || b->list ? a->count : sm_min(a->count, 2);
    for (uint64_t i = 0; i < telling; i++)
        if (sm_pick_at(a, i) != sm_pick_at(b, i)) return false;
    return true;
}

void sm_pick_simplify(sm_pick *pick)
{
    if (pick->count == 0) return;
    const int64_t first = (int64_t)sm_pick_at(pick, 0);
    const int64_t step = pick->count > 1 ? (int64_t)sm_pick_at(pick, 1) - first : 1;
    for (uint64_t i = 2; pick->list && i < pick->count; i++)
        if ((int64_t)sm_pick_at(pick, i) - (int64_t)sm_pick_at(pick, i - 1) != step) return;
    if (step) *pick = (sm_pick){.count = pick->count, .start = first, .step = step};
}
