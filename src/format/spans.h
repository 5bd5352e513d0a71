/* How a selection of a flat, C-ordered array is cut into reads. Pure, so the planner can ask. */
#pragma once

#include "base/box.h"
#include "base/pick.h"

enum { SM_SPAN_BYTES = 256 * 1024 }; /* the longest read, which fits the second-level cache */

typedef struct {
    uint64_t grain[SM_MAX_DIMS]; /* one read serves each piece of this grid */
    uint64_t reads, bytes;       /* in all, or nearly */
} sm_spans;

sm_spans sm_spans_of(int ndim, const uint64_t *shape, uint64_t item_bytes, const sm_pick *picks);
