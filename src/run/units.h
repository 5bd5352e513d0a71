/* The pass loop: the ranks share the units that are left of one pass. */
#pragma once

#include "exec/worker.h"
#include "run/backlog.h"

typedef struct {
    const sm_execution *run;
    const sm_pass *pass;
    sm_backlog *backlog;
    sm_worker *worker;
    int number, count; /* of the pass among those that progress counts */

    double began;
    bool worked;        /* this rank has done some unit */
    const char *writes; /* the mode in which several ranks wrote to one file, or NULL */
} sm_unit_loop;

/* Collective. After a stop, what can be saved is. */
sm_status sm_units_run(sm_unit_loop *loop, sm_error *err);
