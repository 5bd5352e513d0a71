/* How a selection of a flat array is cut into reads. Pure, so the planner can ask. */
#pragma once

#include "base/pick.h"
#include "format/source.h"

enum { SM_SPAN_BYTES = 256 * 1024 }; /* the longest read, which fits the second-level cache */

/* A flat array with its axes in the order of storage: reversed, if that is Fortran's. */
typedef struct {
    int ndim;
    uint64_t item_bytes;
    uint64_t shape[SM_MAX_DIMS], strides[SM_MAX_DIMS]; /* the latter in bytes */
} sm_flat;

void sm_flat_of(const sm_array_info *info, sm_flat *flat);

typedef struct {
    uint64_t grain[SM_MAX_DIMS]; /* one read serves each piece of this grid */
    uint64_t reads, bytes;       /* in all, or nearly */
} sm_spans;

sm_spans sm_spans_of(const sm_flat *flat, const sm_pick *picks);
