/* How much of a job is done, and how long the rest will take. All local. */
#pragma once

#include "slabmill.h"

/* A stretch of the job's planned work, of which all is from 0 to 1. */
typedef struct {
    double start, size;
} sm_portion;

/* Of `whole`, which is `total` work: the part that is `own` work, after `before`. */
static inline sm_portion sm_portion_of(sm_portion whole, double before, double own, double total)
{
    return total > 0
               ? (sm_portion){whole.start + whole.size * before / total, whole.size * own / total}
               : whole;
}

/* Starts zeroed. What an interrupted run has done is passed over at once, and so is not gained. */
typedef struct {
    double gained, seconds;  /* of the job, in the passes before this one */
    sm_portion portion;      /* of the pass at hand, */
    sm_progress first, last; /* and its reports */
} sm_pace;

/* Takes in the progress of a pass that is `portion` of the job, and fills in the job's. */
void sm_pace_update(sm_pace *pace, sm_portion portion, sm_progress *progress);
