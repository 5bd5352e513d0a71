/* The report of a finished run, as docs/command-line.md describes it. */
#pragma once

#include "run/survey.h"

/* NULL if memory runs out. */
json_t *sm_plan_json(const sm_context *context, const sm_survey *survey);

/* Collective. Gives rank 0 the text, if its options ask for it. */
sm_status sm_report_make(sm_context *context, const sm_survey *survey, double seconds,
                         sm_error *err);

/* preview.c, local: samples of the first results, read back from the output. */
json_t *sm_previews_json(sm_context *context, const sm_survey *survey);
