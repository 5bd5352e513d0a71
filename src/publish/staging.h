/* An output that grows in its journal's folder, with the results that a job adds to it. It is
 * published as a whole. All local, and for the first rank unless a comment says otherwise. */
#pragma once

#include "journal/journal.h"
#include "publish/lock.h"
#include "publish/name_set.h"
#include "publish/neighbours.h"
#include "script/result.h"

typedef struct {
    sm_context *context;
    const sm_batch *batch; /* all entries of the output */
    sm_journal journal;
    sm_output output;
    bool begun; /* the staged output exists */
    double began;
    bool inputs_changed; /* so the work so far cannot be trusted */

    /* On the first rank. */
    sm_lock lock;
    uint64_t old_stamp;
    sm_arena arena;
    sm_staged_array *arrays; /* to publish; until then, the coordinates so far */
    size_t array_count;
    sm_name_set names;
    sm_neighbours neighbours;
    sm_numbering numbering;
} sm_staging;

/* On every rank. A staging must not move. */
void sm_staging_init(sm_staging *staging, sm_context *context, const sm_batch *batch);
void sm_staging_free(sm_staging *staging);

/* Takes the locks, and starts a journal or continues the one that is there. */
sm_status sm_staging_open(sm_staging *staging, sm_error *err);

/* define.c: starts the staged output. */
sm_status sm_staging_begin(sm_staging *staging, const sm_catalog *catalog, sm_error *err);

/* Makes a result's arrays in the staged output. `reused` gets a flag for each member that is there
 * already. */
sm_status sm_staging_define(sm_staging *staging, const sm_entry *entry, const sm_catalog *catalog,
                            sm_result *result, bool *reused, sm_error *err);

/* ending.c: waits until no other job is publishing. `contested` says that one has brought a
 * coordinate of ours in the meantime, so that the results must be checked again. */
sm_status sm_staging_lock_commit(sm_staging *staging, bool *contested, sm_error *err);

/* Publishes the staged output, which is synced. After a failure, `committed` says that part of it
 * is in place, and that the next run will do the rest. */
sm_status sm_staging_publish(sm_staging *staging, bool *committed, sm_error *err);

/* Keeps or removes the work of a run that has stopped or failed. For any rank that ends the job. */
void sm_staging_clear_up(sm_staging *staging, sm_status status);
