/* Shuffled lists on several axes make every tile touch every chunk. A stage can undo one of them:
 * it copies that axis in the order of storage, and its reader takes the slices back one by one. */
#pragma once

#include "plan/reads.h"

/* Position i on `axis` of a sorted view is position sorted.list[i] of the view that it was made
 * from, and `restored` leads back. */
typedef struct {
    int axis; /* or -1 if nothing is sorted */
    sm_pick sorted, restored;
} sm_sorting;

/* For the first of a view's axes with such a list, if there are several. `reads` are the view's. */
sm_status sm_view_sort(const sm_view *view, const sm_reads *reads, sm_arena *arena,
                       sm_sorting *sorting, sm_error *err);
