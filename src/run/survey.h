/* Plans and checks every result of a job before any is begun. */
#pragma once

#include "plan/overview.h"
#include "run/task.h"

/* Starts zeroed. Every rank gets all entries: those still to do first, by output and then by
 * dataset. The overview's lists are on rank 0. */
typedef struct {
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
