/* How an array is stored: its chunks, shards and compressor. The ranks play no part. */
#pragma once

#include "plan/program.h"

/* What the arrays of one output have in common. */
typedef struct {
    const sm_sink_ops *sink;
    uint64_t budget_bytes;
} sm_layout_terms;

/* For an array that `program` makes, on the array's own frame. Automatic chunks follow its input's,
 * and have all of the axes `span` if they can. Or they are `like`, unless that is NULL. */
sm_status sm_layout_array(const sm_layout_terms *terms, const sm_layout_request *request,
                          const sm_program *program, sm_axes span, const uint64_t *like,
                          sm_target *target, sm_error *err);

/* For a coordinate or a statistic. */
void sm_layout_beside(const sm_layout_terms *terms, const sm_layout_request *request,
                      sm_target *target);

/* Gives a target these chunks, and the compressor that is asked for. */
void sm_layout_chunks(const sm_layout_terms *terms, const sm_layout_request *request,
                      const uint64_t *chunk, sm_target *target);

uint64_t sm_target_bytes(const sm_target *target);

/* The shape of the target's chunks, cut down to hold at most `bytes`. */
sm_phrase sm_show_smaller_chunks(const sm_target *target, uint64_t bytes);
