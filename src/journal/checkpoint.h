/* What the journal knows of one pass, in a folder of its own. All local.
 *
 * A checkpoint holds some units, and the accumulators of just those. Each rank of each attempt has
 * its own, so they never overlap and can simply be merged. A finished pass has one for all. */
#pragma once

#include "base/file.h"
#include "base/ranges.h"
#include "numeric/accumulator.h"

#define SM_WHOLE_PASS "whole"

sm_status sm_checkpoint_save(const char *folder, const char *name, const sm_ranges *units,
                             const sm_accumulator_part *parts, size_t count, sm_error *err);

/* Finds the checkpoints that count, and their units. `names` gets each name with its NUL. Damaged
 * ones are removed, so that their units are done again, and only once. */
sm_status sm_checkpoints_find(const char *folder, uint64_t unit_count, sm_text *names,
                              sm_ranges *units, sm_error *err);

sm_status sm_checkpoints_remove(const char *folder, sm_error *err);

sm_status sm_checkpoints_merge(const char *folder, const sm_text *names,
                               const sm_accumulator_part *parts, size_t count, sm_error *err);
