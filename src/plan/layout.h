/* How an array is stored: its chunks, shards and compressor. The ranks play no part. */
#pragma once

#include "plan/reads.h"
#include "plan/result.h"

/* Refuses what the job asks for and the output's format does not have. */
sm_status sm_layout_check(const sm_result *result, sm_error *err);

/* For the main array, whose values come as `reads` says. Automatic chunks span `span`, which are
 * axes of the frame, if they can. */
sm_status sm_layout_array(const sm_result *result, const sm_reads *reads, sm_axes span,
                          uint64_t budget_bytes, sm_target *target, sm_error *err);

/* For a coordinate or a statistic. */
void sm_layout_beside(const sm_result *result, uint64_t budget_bytes, sm_target *target);

/* Gives a target these chunks, and the job's compressor. */
void sm_layout_chunks(const sm_result *result, const uint64_t *chunk, sm_target *target);

uint64_t sm_target_bytes(const sm_target *target);

/* The shape of the target's chunks, cut down to hold at most `bytes`. */
sm_phrase sm_show_smaller_chunks(const sm_target *target, uint64_t bytes);
