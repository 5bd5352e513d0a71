#include "plan/sorting.h"

#include <stdlib.h>

static bool is_shuffled(const sm_pick *pick)
{
    for (uint64_t i = 1; pick->list && i < pick->count; i++)
        if (sm_pick_at(pick, i) < sm_pick_at(pick, i - 1)) return true;
    return false;
}

static int compare_positions(const void *a, const void *b, void *pick)
{
    const int64_t i = *(const int64_t *)a, j = *(const int64_t *)b;
    const uint64_t x = sm_pick_at(pick, (uint64_t)i), y = sm_pick_at(pick, (uint64_t)j);
    return x != y ? (x > y) - (x < y) : (i > j) - (i < j);
}

/* One file's piece gives the order. Any other order would be slower, but still right. */
sm_status sm_view_sort(const sm_view *view, const sm_reads *reads, sm_arena *arena,
                       sm_sorting *sorting, sm_error *err)
{
    *sorting = (sm_sorting){.axis = -1};
    if (reads->sample.count == 0) return SM_OK;
    const sm_piece *piece = reads->sample.pieces;
    int shuffled = 0, axis = view->ndim;
    sm_pick stored = {0};
    for (int s = 0; s < piece->origin.info.ndim; s++) {
        const int a = piece->view_axis[s];
        if (a < 0 || !is_shuffled(&piece->picks[s])) continue;
        shuffled++;
        if (a > axis || piece->picks[s].count != view->axes[a].pick.count) continue;
        axis = a;
        stored = piece->picks[s];
    }
    if (shuffled < 2 || axis == view->ndim) return SM_OK;

    int64_t *places, *back;
    SM_TRY(SM_NEW(arena, places, stored.count, err));
    SM_TRY(SM_NEW(arena, back, stored.count, err));
    for (uint64_t i = 0; i < stored.count; i++) places[i] = (int64_t)i;
    qsort_r(places, stored.count, sizeof *places, compare_positions, &stored);
    for (uint64_t i = 0; i < stored.count; i++) back[places[i]] = (int64_t)i;
    *sorting = (sm_sorting){axis,
                            {.count = stored.count, .step = 1, .list = places},
                            {.count = stored.count, .step = 1, .list = back}};
    return SM_OK;
}
