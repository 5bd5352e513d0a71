/* Conflicts between the results of one job. All local. */
#pragma once

#include "context/context.h"
#include "publish/entry.h"

/* Notes the other files that hold values of the only file's input. */
sm_status sm_note_loans(const sm_input *input, sm_text *loans, sm_error *err);

/* Refuses results that would meet, or replace an input of another. */
sm_status sm_check_collisions(const sm_context *context, const sm_entry *entries, size_t count,
                              const sm_text *loans, sm_error *err);
