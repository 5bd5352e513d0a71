#include "run/loop.h"

#include "base/checked.h"
#include "base/clock.h"
#include "plan/overview.h"
#include "run/agenda.h"
#include "run/undo.h"
#include "run/verify.h"
#include "run/work.h"

#include <math.h>
#include <stdio.h>

#define TICKS 4096.0 /* of progress, for one unit */

/* Tallies cannot be saved in the middle of a unit. A rank that is asked to stop goes on for this
 * long to finish it: if only that unit is at stake, and if finished ones are too. */
#define UNIT_PATIENCE_SECONDS 1.0
#define UNSAVED_PATIENCE_SECONDS 60.0

/* Redoing a filling that took less than this is cheaper than syncing it. */
#define BRIEF_SECONDS 5.0

typedef struct {
    sm_course *course;
    const sm_pass *pass;
    sm_agenda agenda;
    char writer[48]; /* names this attempt and rank in the journal */
    sm_work work;
    sm_comm team; /* the ranks that work on it */
    const sm_sink_ops *ops;
    sm_sink *sink;
    const char *writes; /* the mode in which several ranks wrote to one file, or NULL */
    sm_comparison comparison;

    sm_share mine;           /* of the units that are left */
    sm_ranges_cursor cursor; /* in those */
    sm_ranges counted;       /* by this rank in this attempt */
    uint64_t units_done;
    bool unsaved; /* some of `counted` are in no checkpoint */
    double share; /* of the unit at hand */
    double began, next_save;
    double asked_to_stop; /* when, or 0 */
} loop;

static bool has_more(const loop *l)
{
    return l->work.step || !sm_share_is_empty(&l->mine);
}

static uint64_t ticks(const loop *l)
{
    return (uint64_t)(((double)l->units_done + l->share) * TICKS);
}

static void show_progress(const loop *l, uint64_t all_ticks)
{
    const sm_pass *pass = l->pass;
    if (pass->minor && pass->unit_count == 1) return;
    const double units = (double)pass->unit_count, done = (double)all_ticks / TICKS;
    const double bytes = (double)sm_box_volume(&pass->box) * (double)sm_type_bytes(pass->type);
    const sm_progress progress = {pass->what,
                                  l->course->pass_number ? l->course->pass_number : 1,
                                  l->course->pass_count,
                                  fmin(1, (units - (double)l->agenda.left + done) / units),
                                  bytes * done / units,
                                  sm_seconds() - l->began};
    sm_context_progress(l->course->context, &progress);
}

/* Whether the tallies hold whole units only. */
static bool can_save(const loop *l)
{
    for (size_t i = 0; l->work.step && l->work.counts && i < l->work.gathered.tally_count; i++)
        if (l->work.gathered.shared[i]) return false;
    return true;
}

static sm_status check_stop(loop *l, bool halted, sm_error *err)
{
    sm_context *context = l->course->context;
    if (!halted && sm_context_check_stop(context, err) == SM_OK) return SM_OK;
    if (l->asked_to_stop == 0) l->asked_to_stop = sm_seconds();
    const double patience = l->unsaved ? UNSAVED_PATIENCE_SECONDS : UNIT_PATIENCE_SECONDS;
    if (!can_save(l) && sm_seconds() - l->asked_to_stop < patience) return SM_OK;
    return sm_fail_stopped(context, err);
}

static sm_status sync_scratch(loop *l, sm_error *err)
{
    SM_TRY(sm_scratch_close(&l->work.scratch, SM_OK, err));
    return sm_pass_writes_scratch(l->pass) && l->units_done
               ? sm_tree_sync(l->agenda.folder.text, err)
               : SM_OK;
}

/* Saving comes less often as a pass goes on, and never takes a noticeable part of the time. */
static sm_status save_progress(loop *l, sm_error *err)
{
    if (!l->agenda.checkpointed || !l->counted.text.size || !can_save(l)) return SM_OK;
    const double began = sm_seconds();
    SM_TRY(sm_text_check(&l->counted.text, err));
    SM_TRY(sync_scratch(l, err));
    SM_TRY(
        sm_checkpoint_save(l->agenda.folder.text, l->writer, &l->counted, &l->work.gathered, err));
    l->unsaved = false;
    const double now = sm_seconds();
    l->next_save = now + fmax(100 * (now - began), fmin(300, (now - l->began) / 4));
    return SM_OK;
}

static sm_status compute_step(loop *l, sm_step *step, sm_error *err)
{
    sm_work *work = &l->work;
    if (work->step == 0) {
        work->unit = sm_ranges_at(&l->agenda.either, sm_share_take(&l->mine), &l->cursor);
        work->counts = sm_ranges_have(&l->agenda.uncounted, work->unit);
        work->writes =
            l->agenda.digested ? sm_ranges_have(&l->agenda.unwritten, work->unit) : work->counts;
    }
    SM_TRY(sm_work_step(work, step, err));
    l->share = step->share;
    sm_context_enter(l->course->context, SM_TIME_WRITE);
    return SM_OK;
}

/* Comes when the step's values are written. */
static sm_status end_step(loop *l, sm_error *err)
{
    sm_work *work = &l->work;
    if (work->step) return SM_OK;
    if (l->agenda.digested && work->writes)
        SM_TRY(sm_digest_log_add(&l->agenda.digests, l->agenda.folder.text, l->writer, work->unit,
                                 l->sink->digest, err));
    if (l->sink) l->sink->digest = 0;
    if (work->counts) sm_ranges_add(&l->counted, work->unit, work->unit + 1);
    l->unsaved |= work->counts && l->agenda.checkpointed;
    l->units_done++;
    l->share = 0;
    return SM_OK;
}

static sm_status step_freely(loop *l, sm_error *err)
{
    sm_step step;
    SM_TRY(compute_step(l, &step, err));
    for (int i = 0; i < step.slab_count; i++)
        SM_TRY(l->sink ? l->ops->write(l->sink, &step.slabs[i], err)
                       : sm_compare(&l->comparison, &step.slabs[i], err));
    SM_TRY(end_step(l, err));
    return sm_seconds() >= l->next_save ? save_progress(l, err) : SM_OK;
}

/* Collective over the team. Each rank goes at its own pace. */
static sm_status work_freely(loop *l, sm_error *err)
{
    sm_pulse pulse = sm_pulse_begin(&l->team, &l->mine);
    sm_status rc = SM_OK;
    while (rc == SM_OK && (has_more(l) || sm_share_refill(&l->mine))) {
        rc = check_stop(l, pulse.halted, err);
        if (rc == SM_OK) rc = step_freely(l, err);
        sm_share_answer(&l->mine);
        if (sm_pulse_poll(&pulse, ticks(l))) show_progress(l, pulse.progress);
    }
    l->mine.next = l->mine.end; /* a rank that halts gives nothing away */
    sm_error unheard;
    while (!sm_pulse_finish(&pulse, ticks(l),
                            rc != SM_OK ? rc : sm_context_check_stop(l->course->context, &unheard)))
        show_progress(l, pulse.progress);
    return sm_agree(&l->team, rc, err);
}

/* Collective over the team. Every rank joins every write, with or without values. */
static sm_status work_in_rounds(loop *l, sm_error *err)
{
    enum { TICKS_DONE, BUSY, FAILED, STOPPING, ONE_SLAB, TWO_SLABS, WORDS };
    for (bool halted = false;;) {
        sm_step step = {0};
        sm_error unheard;
        const bool stopping = has_more(l) && check_stop(l, halted, &unheard) != SM_OK,
                   busy = has_more(l) && !stopping;
        const sm_status rc = busy ? compute_step(l, &step, err) : SM_OK;
        uint64_t all[WORDS] = {ticks(l),
                               busy,
                               rc != SM_OK,
                               stopping ||
                                   sm_context_check_stop(l->course->context, &unheard) != SM_OK,
                               step.slab_count > 0,
                               step.slab_count > 1};
        sm_reduce(&l->team, all, WORDS, sizeof *all, sm_merge_add);
        if (all[FAILED]) return sm_agree(&l->team, rc, err);
        if (!all[BUSY])
            return sm_reduce_one(&l->team, stopping, sm_merge_or)
                       ? sm_fail_stopped(l->course->context, err)
                       : SM_OK;
        halted = all[STOPPING] > 0;
        for (int i = 0; i < 2 && all[ONE_SLAB + i]; i++)
            SM_TRY(l->ops->write(l->sink, i < step.slab_count ? &step.slabs[i] : NULL, err));
        if (busy) (void)end_step(l, &unheard); /* only digests can fail it */
        show_progress(l, all[TICKS_DONE]);
    }
}

static bool keeps_undo(const loop *l)
{
    return l->team.rank == 0 && sm_pass_endangers_file(l->pass);
}

/* Collective over the team. */
static sm_status begin_file(loop *l, sm_error *err)
{
    const sm_course *course = l->course;
    l->next_save = INFINITY; /* only closing the file gets all values out of the library */
    return sm_agree(&l->team,
                    keeps_undo(l) ? sm_undo_begin_pass(course->journal, course->key, l->pass, err)
                                  : SM_OK,
                    err);
}

/* Collective over the team. What a checkpoint vouches for must be on the disk first. */
static sm_status settle_file(const loop *l, bool finished, sm_error *err)
{
    SM_TRY(sm_agree(&l->team, l->agenda.journaled ? l->ops->sync(l->course->output, err) : SM_OK,
                    err));
    return sm_agree(
        &l->team, keeps_undo(l) ? sm_undo_end_pass(l->course->journal, finished, err) : SM_OK, err);
}

/* Collective over the team. */
static sm_status write_output(loop *l, sm_error *err)
{
    const sm_sink_spec spec = sm_sink_spec_for(l->course, &l->team, l->pass);
    l->ops = sm_sink_for(l->pass->format);
    if (l->ops->one_file) SM_TRY(begin_file(l, err));
    SM_TRY(l->ops->open(&spec, &l->sink, err));
    sm_status rc = (l->sink->mode == SM_WRITE_INDEPENDENT ? work_freely : work_in_rounds)(l, err);
    l->course->context->written_bytes += l->sink->written_bytes;
    if (l->ops->one_file && l->team.size > 1) l->writes = sm_write_mode_name(l->sink->mode);
    rc = l->ops->close(l->sink, rc, err);
    if (l->ops->one_file && (rc == SM_OK || rc == SM_STOPPED))
        SM_TRY(settle_file(l, rc == SM_OK, err));
    return rc;
}

/* Collective. */
static sm_status do_units(loop *l, sm_error *err)
{
    sm_course *course = l->course;
    const bool verifies = course->context->purpose == SM_TO_VERIFY;
    l->began = sm_seconds();
    l->next_save = l->began + (sm_pass_writes_scratch(l->pass) ? 6 * BRIEF_SECONDS : 1);
    l->team = l->agenda.left == 1 ? sm_comm_alone() : *course->comm;
    l->mine = sm_share_begin(&l->team, l->agenda.left);
    l->comparison =
        (sm_comparison){.context = course->context, .path = course->output->path, .pass = l->pass};
    show_progress(l, 0);

    sm_status rc = SM_OK;
    if (l->agenda.left > 1 || course->comm->rank == 0)
        rc = (l->pass->member && !verifies ? write_output : work_freely)(l, err);
    sm_comparison_free(&l->comparison);
    sm_work_rest(&l->work);
    rc = sm_agree(course->comm, sm_scratch_close(&l->work.scratch, rc, err), err);
    if (rc == SM_STOPPED) {
        SM_TRY(sm_agree(course->comm, save_progress(l, err), err));
        /* A rank that is stopped in its first unit keeps nothing of the pass either. */
        course->context->progress_lost |= l->unsaved || (l->work.step && !l->units_done);
    }
    if (rc == SM_OK) show_progress(l, (uint64_t)((double)l->agenda.left * TICKS));
    return rc;
}

/* Collective. Replaces the checkpoints of a finished pass by one. */
static sm_status save_whole(loop *l, sm_error *err)
{
    const sm_comm *comm = l->course->comm;
    const bool filling = l->pass->drain == SM_DRAIN_STAGE || l->pass->drain == SM_DRAIN_PANELS;
    if (filling && !sm_reduce_one(comm, sm_seconds() - l->began > BRIEF_SECONDS, sm_merge_or))
        return SM_OK;
    SM_TRY(sm_agree(comm, sync_scratch(l, err), err));
    sm_range all = {0, l->pass->unit_count};
    const sm_ranges units = {{.data = (char *)&all, .size = sizeof all}};
    return sm_agree(comm,
                    comm->rank == 0 ? sm_checkpoint_save(l->agenda.folder.text, SM_WHOLE_PASS,
                                                         &units, &l->work.gathered, err)
                                    : SM_OK,
                    err);
}

static sm_status keep_paths(const loop *l, sm_error *err)
{
    for (size_t i = 0; i < l->pass->reduction_count; i++) {
        const sm_reduction *r = &l->pass->reductions[i];
        for (size_t y = 0; y < r->yield_count && r->scope != SM_SCOPE_SHARED; y++) {
            sm_path path;
            SM_TRY(sm_store_path(l->agenda.folder.text, r->yields[y].store, &path, err));
            SM_TRY(sm_arena_print(l->course->arena, &l->course->kept[r->yields[y].store].path, err,
                                  "%s", path.text));
        }
    }
    return SM_OK;
}

/* Collective. */
static sm_status conclude(loop *l, sm_error *err)
{
    const sm_comm *comm = l->course->comm;
    sm_context_enter(l->course->context, SM_TIME_COMPUTE);
    if (l->course->journal->resumed)
        SM_TRY(sm_agree(comm,
                        sm_checkpoints_merge(l->agenda.folder.text, &l->agenda.checkpoints,
                                             &l->work.gathered, err),
                        err));
    sm_reductions_join(&l->work, comm);
    if (l->agenda.checkpointed && l->agenda.left) SM_TRY(save_whole(l, err));
    const sm_status rc = keep_paths(l, err);
    return sm_agree(comm, rc == SM_OK ? sm_reductions_finish(&l->work, err) : rc, err);
}

static void note_time(const loop *l)
{
    const sm_context *context = l->course->context;
    if (l->pass->minor || !l->agenda.left || context->solo ||
        json_array_size(context->pass_times) >= 100)
        return;
    json_array_append_new(context->pass_times,
                          json_pack("{so sf ss*}", "what", sm_json_string(l->pass->what), "seconds",
                                    sm_seconds() - l->began, "writes", l->writes));
}

int sm_pass_count(const sm_pass *pass)
{
    return pass ? !pass->minor + sm_pass_count(pass->filling) : 0;
}

/* Collective. Freeing large files takes a while, so the ranks share that. The checkpoints go first,
 * with the folder's name. */
static sm_status discard_filling(const sm_comm *comm, const char *folder, sm_error *err)
{
    sm_path aside;
    SM_TRY(sm_path_print(&aside, err, "%s~", folder));
    SM_TRY(sm_agree(comm, comm->rank == 0 ? sm_folder_set_aside(folder, &aside, err) : SM_OK, err));
    return sm_agree(comm, sm_stage_remove(aside.text, comm->rank, comm->size, err), err);
}

/* Collective. */
static sm_status run_loop(loop *l, sm_path *feed_folder, sm_error *err)
{
    sm_course *course = l->course;
    const sm_pass *pass = l->pass;
    const int number = course->pass_number + sm_pass_count(pass);
    SM_TRY(sm_agenda_make(course, pass, &l->agenda, err));
    if (pass->filling) {
        SM_TRY(
            sm_journal_pass_folder(course->journal, course->key, pass->filling, feed_folder, err));
        if (l->agenda.left) SM_TRY(sm_pass_run(course, pass->filling, err));
    }
    course->pass_number = number;
    SM_TRY(sm_agree(course->comm, sm_work_begin(&l->work, err), err));
    if (l->agenda.left) SM_TRY(do_units(l, err));
    SM_TRY(conclude(l, err));
    note_time(l);
    if (!pass->filling) return SM_OK;
    sm_context_enter(course->context, SM_TIME_WRITE);
    return discard_filling(course->comm, feed_folder->text, err);
}

sm_status sm_pass_run(sm_course *course, const sm_pass *pass, sm_error *err)
{
    sm_path feed_folder;
    loop l = {.course = course,
              .pass = pass,
              .work = {.context = course->context,
                       .pass = pass,
                       .kept = course->kept,
                       .feed_folder = feed_folder.text}};
    l.work.scratch.folder = l.agenda.folder.text;
    snprintf(l.writer, sizeof l.writer, "%016llx-%d", (unsigned long long)course->journal->attempt,
             course->comm->rank);
    const sm_status rc = run_loop(&l, &feed_folder, err);
    sm_work_free(&l.work);
    sm_agenda_free(&l.agenda);
    sm_text_free(&l.counted.text);
    return rc;
}
