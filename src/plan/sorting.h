/* Shuffled lists on several axes make every tile touch every chunk. A stage can undo one of them:
 * its filling reads that axis in the order of storage, and puts each slice in its place. No I/O. */
#pragma once

#include "plan/reads.h"

/* Position i on `axis` of a sorted view is position places[i] of the view that it was made from. */
typedef struct {
    const int64_t *places; /* NULL if nothing is sorted */
    int axis;
} sm_sorting;

/* Sorts the first of a view's axes with such a list, if there are several. `reads` are the view's.
 */
sm_status sm_view_sort(sm_view *view, const sm_reads *reads, sm_arena *arena, sm_sorting *sorting,
                       sm_error *err);
