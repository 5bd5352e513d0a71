/* The pass loop. */
#pragma once

#include "run/context.h"
#include "run/journal.h"
#include "run/scratch.h"

/* What the passes of one result share. */
typedef struct {
    sm_context *context;
    const sm_comm *comm;
    const sm_journal *journal;
    const sm_output *output;
    uint64_t key; /* of the result */
    sm_kept *kept;
    sm_arena *arena;
    int pass_number, pass_count; /* for progress; minor passes are not counted */
} sm_course;

/* Collective. Does what is left of a pass, and of its filling if that is needed. */
sm_status sm_pass_run(sm_course *course, const sm_pass *pass, sm_error *err);

/* The passes that progress counts for this one. */
int sm_pass_count(const sm_pass *pass);
