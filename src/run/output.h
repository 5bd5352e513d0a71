/* Writes or verifies one output, with all the results that go to it. */
#pragma once

#include "run/farm.h"
#include "run/survey.h"

typedef struct {
    sm_context *context;
    const sm_survey *survey;
} sm_job_run;

/* Collective. Its user is an sm_job_run, and its batch has all entries of an output. */
sm_batch_run sm_output_run;
