#include "format/walk.h"

#include "base/checked.h"

#include <stdlib.h>

static int compare_entries(const void *a, const void *b)
{
    const sm_walk_entry *x = a, *y = b;
    if (x->position != y->position) return x->position < y->position ? -1 : 1;
    return x->place < y->place ? -1 : 1;
}

/* Moves an axis to the chunk that holds its entry `begin`. */
static void enter_chunk(sm_walk *walk, int a, uint64_t begin)
{
    sm_walk_axis *axis = &walk->axes[a];
    const uint64_t first = sm_walk_entry_at(axis, begin).position, index = first / axis->chunk;
    const uint64_t beyond = (index + 1) * axis->chunk;
    uint64_t end = begin + 1;
    if (axis->sorted)
        while (end < axis->count && axis->sorted[end].position < beyond) end++;
    else
        end = sm_min(axis->count, begin + sm_ceil_div(beyond - first, axis->step));
    axis->begin = begin;
    axis->end = end;
    walk->index[a] = index;
    walk->needed.start[a] = first;
    walk->needed.count[a] = sm_walk_entry_at(axis, end - 1).position - first + 1;
}

sm_status sm_walk_begin(sm_walk *walk, int ndim, const sm_pick *picks, const uint64_t *chunk,
                        sm_text *room, sm_error *err)
{
    uint64_t listed = 0;
    for (int a = 0; a < ndim; a++) listed += picks[a].list ? picks[a].count : 0;
    room->size = 0;
    sm_walk_entry *entries = sm_text_extend(room, listed * sizeof *entries);
    if (!entries) return sm_fail_memory(err);

    walk->ndim = walk->needed.ndim = ndim;
    for (int a = 0; a < ndim; a++) {
        sm_pick simple = picks[a], *pick = &simple;
        sm_pick_simplify(pick);
        const bool reversed = pick->step < 0;
        walk->axes[a] = (sm_walk_axis){.count = pick->count,
                                       .chunk = chunk[a],
                                       .first = sm_pick_at(pick, reversed ? pick->count - 1 : 0),
                                       .step = pick->count > 1 ? (uint64_t)llabs(pick->step) : 1,
                                       .reversed = reversed};
        if (pick->list) {
            for (uint64_t i = 0; i < pick->count; i++)
                entries[i] = (sm_walk_entry){sm_pick_at(pick, i), i};
            qsort(entries, pick->count, sizeof *entries, compare_entries);
            walk->axes[a].sorted = entries;
            entries += pick->count;
        }
        enter_chunk(walk, a, 0);
    }
    return SM_OK;
}

bool sm_walk_next(sm_walk *walk)
{
    for (int a = walk->ndim - 1; a >= 0; a--) {
        const sm_walk_axis *axis = &walk->axes[a];
        const bool more = axis->end < axis->count;
        if (more || axis->begin > 0) enter_chunk(walk, a, more ? axis->end : 0);
        if (more) return true;
    }
    return false;
}

/* How many entries from `first` on are evenly spaced, and by what `step`. */
static uint64_t run_from(const sm_walk_axis *axis, uint64_t first, sm_walk_entry *step)
{
    *step = (sm_walk_entry){1, 1};
    if (first + 1 == axis->end) return 1;
    const sm_walk_entry one = sm_walk_entry_at(axis, first),
                        two = sm_walk_entry_at(axis, first + 1);
    *step = (sm_walk_entry){two.position - one.position, two.place - one.place};
    const sm_walk_entry *list = axis->sorted;
    uint64_t end = list ? first + 2 : axis->end;
    while (list && end < axis->end &&
           list[end].position - list[end - 1].position == step->position &&
           list[end].place - list[end - 1].place == step->place)
        end++;
    return end - first;
}

bool sm_walk_run(const sm_walk *walk, uint64_t *at, const sm_slab *values, const sm_slab *picked,
                 sm_slab *from, sm_slab *to)
{
    from->type = values->type;
    from->data = values->data;
    to->type = picked->type;
    to->data = picked->data;
    from->box.ndim = to->box.ndim = walk->ndim;
    bool more = false;
    for (int a = walk->ndim - 1; a >= 0; a--) {
        const sm_walk_axis *axis = &walk->axes[a];
        const sm_walk_entry first = sm_walk_entry_at(axis, axis->begin + at[a]);
        sm_walk_entry step;
        const uint64_t count = run_from(axis, axis->begin + at[a], &step);
        from->data += (int64_t)(first.position - values->box.start[a]) * values->strides[a];
        from->strides[a] = (int64_t)step.position * values->strides[a];
        to->data += (int64_t)first.place * picked->strides[a];
        to->strides[a] = (int64_t)step.place * picked->strides[a];
        from->box.start[a] = to->box.start[a] = 0;
        from->box.count[a] = to->box.count[a] = count;
        if (more) continue;
        more = axis->begin + at[a] + count < axis->end;
        at[a] = more ? at[a] + count : 0;
    }
    return more;
}

uint64_t sm_walk_run_volume(const sm_walk *walk)
{
    uint64_t values = 1, runs = 1;
    for (const sm_walk_axis *axis = walk->axes; axis < walk->axes + walk->ndim; axis++) {
        sm_walk_entry step;
        uint64_t along = 0;
        for (uint64_t at = axis->begin; at < axis->end; at += run_from(axis, at, &step)) along++;
        values *= axis->end - axis->begin;
        runs *= sm_max(1, along);
    }
    return values / runs;
}
