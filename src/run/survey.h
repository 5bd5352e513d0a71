/* Plans and checks every result of a job before any is begun. */
#pragma once

#include "plan/overview.h"
#include "run/task.h"

/* Starts zeroed. Every rank gets all entries: those still to do first, by output and then by
 * dataset. The overview's lists are on rank 0. */
typedef struct sm_survey {
    sm_entry *entries;
    size_t count, pending;
    uint64_t outputs;
    sm_overview overview;
    sm_text packed, texts;
    sm_arena arena;
} sm_survey;

/* Collective. */
sm_status sm_survey_make(sm_context *context, sm_survey *survey, sm_error *err);
void sm_survey_free(sm_survey *survey);

/* How many of `count` entries go to the first one's output. */
size_t sm_entries_together(const sm_entry *entries, size_t count);

/* collisions.c, local: notes the other files that hold values of the only file's input. */
sm_status sm_note_loans(const sm_input *input, sm_text *loans, sm_error *err);

/* Refuses results that would meet, or replace an input of another. */
sm_status sm_check_collisions(const sm_context *context, const sm_entry *entries, size_t count,
                              const sm_text *loans, sm_error *err);
