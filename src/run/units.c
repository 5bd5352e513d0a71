#include "run/units.h"

#include "base/clock.h"
#include "journal/checkpoint.h"
#include "run/sinks.h"

#include <math.h>
#include <stdio.h>

#define TICKS 4096.0 /* of progress, for one unit */

/* A part of a unit cannot be saved. A rank that is asked to stop goes on for this long to finish
 * it: if only that unit is at stake, and if the sums of finished ones are too. */
#define UNIT_PATIENCE_SECONDS 1.0
#define UNSAVED_PATIENCE_SECONDS 60.0

/* Until the first checkpoint: of a pass without scratch, and of one that has to sync it. */
#define FIRST_SAVE_SECONDS 1.0
#define FIRST_SYNC_SECONDS 30.0

typedef struct {
    sm_unit_loop *loop;
    sm_context *context;
    sm_comm team;
    sm_sinks sinks;
    char writer[48]; /* names this attempt and rank in the journal */

    sm_share mine;           /* of the units that are left */
    sm_ranges_cursor cursor; /* in those */
    bool counts, writes;     /* the unit at hand: after an interruption, it may need only one */
    uint64_t units_done;

    sm_ranges counted; /* by this rank in this attempt */
    bool unsaved;      /* some of those are in no checkpoint */
    double next_save;
    double asked_to_stop; /* when, or 0 */
} rank;

static bool has_more(const rank *r)
{
    return r->loop->worker->step || !sm_share_is_empty(&r->mine);
}

static uint64_t ticks(const rank *r)
{
    const sm_worker *worker = r->loop->worker;
    return (uint64_t)(((double)r->units_done + (worker->step ? worker->share : 0)) * TICKS);
}

static void show_progress(const rank *r, uint64_t all_ticks)
{
    const sm_unit_loop *loop = r->loop;
    const sm_pass *pass = loop->pass;
    if (pass->minor && pass->unit_count == 1) return;
    const double units = (double)pass->unit_count, done = (double)all_ticks / TICKS;
    const sm_progress progress = {pass->what,
                                  loop->number ? loop->number : 1,
                                  loop->count ? loop->count : 1,
                                  fmin(1, (units - (double)loop->backlog->left + done) / units),
                                  (double)sm_pass_bytes(pass) * done / units,
                                  .seconds = sm_seconds() - loop->began};
    sm_context_progress(r->context, &progress);
}

static sm_status check_stop(rank *r, bool halted, sm_error *err)
{
    if (!halted && sm_context_check_stop(r->context, err) == SM_OK) return SM_OK;
    if (r->asked_to_stop == 0) r->asked_to_stop = sm_seconds();
    const sm_worker *worker = r->loop->worker;
    const double patience = r->unsaved && !sm_worker_is_between_units(worker)
                                ? UNSAVED_PATIENCE_SECONDS
                                : UNIT_PATIENCE_SECONDS;
    if (worker->step && sm_seconds() - r->asked_to_stop < patience) return SM_OK;
    return sm_fail_stopped(r->context, err);
}

/* Saving comes less often as a pass goes on, and never takes a noticeable part of the time. */
static sm_status save_progress(rank *r, sm_error *err)
{
    const sm_unit_loop *loop = r->loop;
    const char *folder = loop->backlog->folder;
    if (!r->unsaved || !sm_worker_is_between_units(loop->worker)) return SM_OK;
    const double began = sm_seconds();
    SM_TRY(sm_text_check(&r->counted.text, err));
    SM_TRY(sm_sinks_flush_scratch(&r->sinks, err));
    if (sm_pass_writes_scratch(loop->pass)) SM_TRY(sm_tree_sync(folder, err));
    SM_TRY(sm_checkpoint_save(folder, r->writer, &r->counted, loop->worker->parts,
                              loop->worker->part_count, err));
    r->unsaved = false;
    const double now = sm_seconds();
    r->next_save = now + fmax(100 * (now - began), fmin(300, (now - loop->began) / 4));
    return SM_OK;
}

/* Reads and computes one tile, and makes those of its writes that need no other rank. */
static sm_status take_step(rank *r, sm_error *err)
{
    const sm_backlog *backlog = r->loop->backlog;
    sm_worker *worker = r->loop->worker;
    if (worker->step == 0) {
        worker->unit = sm_ranges_at(&backlog->either, sm_share_take(&r->mine), &r->cursor);
        worker->unit_end =
            sm_min(worker->pass->unit_count, worker->unit + 1 + (r->mine.end - r->mine.next));
        r->counts = sm_ranges_have(&backlog->uncounted, worker->unit);
        r->writes =
            backlog->digested ? sm_ranges_have(&backlog->unwritten, worker->unit) : r->counts;
    }
    sm_context_enter(r->context, SM_TIME_READ);
    SM_TRY(sm_worker_read(worker, err));
    sm_context_enter(r->context, SM_TIME_COMPUTE);
    r->context->seconds[SM_TIME_READ] -= worker->machine.computed_seconds;
    r->context->seconds[SM_TIME_COMPUTE] += worker->machine.computed_seconds;
    SM_TRY(sm_worker_compute(worker, !r->counts, err));
    sm_context_enter(r->context, SM_TIME_WRITE);
    return sm_sinks_write(&r->sinks, worker->writes, worker->write_count, r->writes, r->counts,
                          err);
}

/* Comes when the step's values are written. */
static sm_status end_step(rank *r, sm_error *err)
{
    sm_backlog *backlog = r->loop->backlog;
    const sm_worker *worker = r->loop->worker;
    if (worker->step) return SM_OK;
    const uint64_t digest = sm_sinks_take_digest(&r->sinks);
    if (backlog->digested && r->writes)
        SM_TRY(sm_digest_log_add(&backlog->digests, backlog->folder, r->writer, worker->unit,
                                 digest, err));
    if (r->counts) sm_ranges_add(&r->counted, worker->unit, worker->unit + 1);
    r->unsaved |= r->counts && backlog->checkpointed;
    r->units_done++;
    return SM_OK;
}

/* Collective over the team. Each rank goes at its own pace. */
static sm_status work_freely(rank *r, sm_error *err)
{
    sm_pulse pulse = sm_pulse_begin(&r->team, &r->mine);
    sm_status rc = SM_OK;
    while (rc == SM_OK && (has_more(r) || sm_share_refill(&r->mine))) {
        rc = check_stop(r, pulse.halted, err);
        if (rc == SM_OK) rc = take_step(r, err);
        if (rc == SM_OK) rc = end_step(r, err);
        if (rc == SM_OK && sm_seconds() >= r->next_save) rc = save_progress(r, err);
        sm_share_answer(&r->mine);
        if (sm_pulse_poll(&pulse, ticks(r))) show_progress(r, pulse.progress);
    }
    r->mine.next = r->mine.end; /* a rank that halts gives nothing away */
    sm_error unheard;
    while (!sm_pulse_finish(&pulse, ticks(r),
                            rc != SM_OK ? rc : sm_context_check_stop(r->context, &unheard)))
        show_progress(r, pulse.progress);
    return sm_agree(&r->team, rc, err);
}

/* Collective over the team. Every rank joins every write, with or without values. */
static sm_status work_in_rounds(rank *r, sm_error *err)
{
    enum { TICKS_DONE, BUSY, FAILED, STOPPING, WRITING, MIRRORING, WORDS };
    const sm_worker *worker = r->loop->worker;
    for (bool halted = false;;) {
        sm_error unheard;
        const bool stopping = has_more(r) && check_stop(r, halted, &unheard) != SM_OK,
                   busy = has_more(r) && !stopping;
        const sm_status rc = busy ? take_step(r, err) : SM_OK;
        const size_t count = busy && rc == SM_OK ? worker->write_count : 0;
        uint64_t all[WORDS] = {
            ticks(r),    busy,
            rc != SM_OK, stopping || sm_context_check_stop(r->context, &unheard) != SM_OK,
            count > 0,   count > 0 && worker->writes[count - 1].mirrored};
        sm_reduce(&r->team, all, WORDS, sizeof *all, sm_merge_add);
        if (all[FAILED]) return sm_agree(&r->team, rc, err);
        if (!all[BUSY])
            return sm_reduce_one(&r->team, stopping, sm_merge_or) ? sm_fail_stopped(r->context, err)
                                                                  : SM_OK;
        halted = all[STOPPING] > 0;
        for (int mirrored = 0; mirrored < 2 && all[WRITING + mirrored]; mirrored++)
            SM_TRY(sm_sinks_write_round(&r->sinks, worker->writes, count, mirrored, err));
        if (busy) (void)end_step(r, &unheard); /* only digests can fail it */
        show_progress(r, all[TICKS_DONE]);
    }
}

/* Collective over the team. */
static sm_status work(rank *r, sm_error *err)
{
    sm_unit_loop *loop = r->loop;
    const bool one_file = sm_pass_writes_one_file(loop->run, loop->pass);
    /* Only closing such a file gets all values out of its library. */
    r->next_save = one_file
                       ? INFINITY
                       : loop->began + (sm_pass_writes_scratch(loop->pass) ? FIRST_SYNC_SECONDS
                                                                           : FIRST_SAVE_SECONDS);
    r->sinks = (sm_sinks){loop->run, loop->pass, .team = &r->team};
    sm_status rc = sm_sinks_open(&r->sinks, err);
    if (rc == SM_OK)
        rc = (r->sinks.mode == SM_WRITE_INDEPENDENT ? work_freely : work_in_rounds)(r, err);
    if (one_file && r->team.size > 1 && r->context->purpose == SM_TO_RUN)
        loop->writes = sm_write_mode_name(r->sinks.mode);
    return sm_sinks_close(&r->sinks, loop->backlog->journaled, rc, err);
}

sm_status sm_units_run(sm_unit_loop *loop, sm_error *err)
{
    const sm_execution *run = loop->run;
    const uint64_t left = loop->backlog->left;
    rank r = {loop, run->context, .team = left == 1 ? sm_comm_alone() : *run->comm};
    snprintf(r.writer, sizeof r.writer, "%016llx-%d", (unsigned long long)run->journal->attempt,
             run->comm->rank);
    r.mine = sm_share_begin(&r.team, left);
    loop->began = sm_seconds();
    show_progress(&r, 0);

    sm_status rc =
        sm_agree(run->comm, left > 1 || run->comm->rank == 0 ? work(&r, err) : SM_OK, err);
    sm_worker_rest(loop->worker);
    loop->worked = r.units_done > 0;
    if (rc == SM_OK) show_progress(&r, (uint64_t)((double)left * TICKS));
    if (rc == SM_STOPPED) {
        const sm_status saved = sm_agree(run->comm, save_progress(&r, err), err);
        if (saved != SM_OK) rc = saved;
        /* A rank that is stopped in its first unit keeps nothing of the pass either. */
        run->context->progress_lost |= r.unsaved || (loop->worker->step && !r.units_done);
    }
    sm_text_free(&r.counted.text);
    return rc;
}
