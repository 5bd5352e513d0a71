/* Conflicts between the results of one job. All local. */
#pragma once

#include "context/context.h"
#include "publish/entry.h"

/* Notes the *loans* of an input of one file: the other HDF5 files that hold values of its arrays,
 * as for a virtual dataset. */
sm_status sm_note_loans(const sm_input *input, sm_text *loans, sm_error *err);

/* Refuses results that would meet, or replace an input of another. */
sm_status sm_check_collisions(const sm_context *context, const sm_entry *entries, size_t count,
                              const sm_text *loans, sm_error *err);
