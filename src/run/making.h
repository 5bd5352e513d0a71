/* The making of one output, with the results that a job adds to it. It is published as a whole. */
#pragma once

#include "catalog/footprint.h"
#include "run/deal.h"
#include "run/journal.h"
#include "run/labels.h"
#include "run/lock.h"
#include "run/neighbours.h"

typedef struct {
    sm_context *context;
    const sm_lot *lot;
    sm_journal journal;
    sm_output output;
    bool begun; /* the staged output exists */
    double began;
    sm_escape escape; /* the context's own */
    sm_footprint footprint;
    bool inputs_changed; /* so the work so far cannot be trusted */

    /* On the first rank. */
    sm_lock lock;
    uint64_t old_stamp;
    sm_arena arena;
    sm_release *releases; /* the coordinates so far */
    size_t release_count;
    sm_labels labels;
    sm_neighbours neighbours;
    sm_numbering numbering;
} sm_making;

/* Collective. Writes or verifies the lot's output. `context` is an sm_context. */
sm_lot_run sm_output_run;

/* define.c, on the first rank: starts the staged output. */
sm_status sm_making_begin(sm_making *making, const sm_catalog *catalog, sm_error *err);

/* Makes a result's arrays in the staged output. `reused` gets a flag
 * for each member that is there already. */
sm_status sm_making_define(sm_making *making, const sm_entry *entry, sm_task *task, uint64_t key,
                           bool *reused, sm_error *err);

/* ending.c, on the first rank: publishes the staged output, which is synced. After a failure,
 * `committed` says that part of it is in place, and that the next run will do the rest. */
sm_status sm_making_publish(sm_making *making, bool *committed, sm_error *err);

/* Keeps or removes the work of a run that has stopped or failed. */
void sm_making_clear_up(sm_making *making, sm_status status);
