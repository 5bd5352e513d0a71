/* What it costs to read a view in tiles of some shape, judged from a few of its files. */
#pragma once

#include "plan/sample.h"

typedef struct {
    sm_box box;
    sm_view_traits traits;
    int file_axis, dataset_axis; /* or -1 */
    sm_sample sample;
    uint64_t period[SM_MAX_DIMS]; /* positions in one chunk, or in one file that has none */
} sm_reads;

typedef struct {
    double work, bytes; /* nanoseconds, and bytes before decompression */
    uint64_t slots;     /* of the chunk cache that this counts on */
} sm_read_cost;

/* `traits` are those of any view that holds this one. */
sm_status sm_reads_sample(const sm_view *view, const sm_view_traits *traits, sm_arena *arena,
                          sm_reads *reads, sm_error *err);

/* Whether a list picks from several chunks. The period of its axis is then no chunk, but all of it.
 */
bool sm_reads_list_spans_chunks(const sm_reads *reads);

/* For tiles in C order, shared out among `ranks` in unbroken runs, with a cache of at most
 * `most_slots` chunks. With none, the order does not matter. */
sm_read_cost sm_reads_cost(const sm_reads *reads, const uint64_t *tile, uint64_t most_slots,
                           uint64_t ranks);
