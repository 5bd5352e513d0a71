#include "run/output.h"

#include "base/clock.h"
#include "publish/announce.h"
#include "publish/destination.h"
#include "publish/receipt.h"
#include "publish/staging.h"
#include "run/footprint.h"
#include "run/passes.h"
#include "run/verify.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    sm_context *context;
    const sm_survey *survey;
    sm_staging staging;
    sm_footprint footprint;
    sm_abort_handler on_abort; /* the context's own */
} output_run;

/* A resumed run keeps its budget, and with it the bits of its results. A stage that only helps
 * more ranks to share the reading is left out if it takes more than there is. */
static sm_status plan_task(const output_run *o, const sm_entry *entry, int ranks, sm_task *task,
                           sm_error *err)
{
    sm_context *context = o->context;
    const uint64_t now = context->spec.resources.memory_bytes ? context->spec.resources.memory_bytes
                                                              : context->allowed_bytes;
    SM_TRY(sm_task_plan(context, entry, ranks, o->staging.journal.budget_bytes, task, err));
    if (task->schedule.memory_bytes <= now) return SM_OK;
    if (ranks > 1) return plan_task(o, entry, 1, task, err);
    if (!o->staging.journal.resumed) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "the interrupted run had a budget of %s and needs %s a rank, which no longer "
                   "fits in %s; give it that much, or add --restart",
                   sm_show_bytes(o->staging.journal.budget_bytes).text,
                   sm_show_bytes(task->schedule.memory_bytes).text, sm_show_bytes(now).text);
}

/* Another output of the job may be an HDF5 file that this one reads. Adding to it keeps its
 * arrays as they are, and its receipt shows that nothing else has changed it since. */
static bool is_own_change(void *user, const char *path)
{
    const output_run *o = user;
    const sm_survey *survey = o->survey;
    sm_path resolved;
    sm_error ignored;
    bool current;
    if (sm_path_resolve(path, &resolved, &ignored) != SM_OK) return false;
    for (const sm_entry *e = survey->entries; e < survey->entries + survey->pending; e++)
        if (strcmp(e->resolved, resolved.text) == 0)
            return sm_receipt_find(&o->context->spec, e, &current);
    return false;
}

static sm_footprint_terms terms_of(output_run *o)
{
    return (sm_footprint_terms){o->context->scan_began_ns, &o->context->notes, is_own_change, o};
}

/* Collective. Gives `status`, unless an input has changed, which also explains a failure. */
static sm_status check_inputs(output_run *o, const sm_comm *comm, sm_status status, sm_error *err)
{
    if (status == SM_STOPPED) return status;
    const sm_footprint_terms terms = terms_of(o);
    sm_error change;
    if (sm_agree(comm, sm_footprint_check(&o->footprint, &terms, &change), &change) == SM_OK)
        return status;
    /* A store that does not answer is no reason to distrust the work so far. */
    o->staging.inputs_changed = !sm_reduce_one(comm, sm_storage_has_failed(), sm_merge_or);
    if (!o->staging.inputs_changed && status != SM_OK) return status;
    *err = change;
    return SM_FAILED;
}

/* Collective. A file that is treated alone is scanned again, and must be as the survey found it. */
static sm_status scan_entry(output_run *o, const sm_comm *comm, const sm_entry *entry,
                            sm_task *task, sm_error *err)
{
    const sm_status rc = sm_task_scan(o->context, comm, entry->file, task, err);
    if (rc == SM_STOPPED || !o->context->spec.output.per_file) return rc;
    const char *path = o->context->files.paths[entry->file];
    if (rc != SM_OK) {
        sm_error_prefix(err, "the input %s could be read when the job began, but no longer", path);
        return err->code = SM_FAILED;
    }
    if (sm_named_inputs_stamp(&o->context->named, task->catalog->stamp) == entry->stamp)
        return SM_OK;
    const sm_footprint_terms terms = terms_of(o);
    return sm_agree(comm, sm_footprint_explain(task->catalog, &terms, err), err);
}

/* Where many results share the named inputs, those are watched once, and whole. */
static bool shares_named_inputs(const output_run *o)
{
    return o->staging.batch->count > 1;
}

static sm_status plan_entry(output_run *o, const sm_comm *comm, const sm_entry *entry,
                            sm_task *task, bool **skipped, sm_error *err)
{
    SM_TRY(plan_task(o, entry, comm->size, task, err));
    SM_TRY(SM_NEW(&task->arena, *skipped, task->result.member_count, err));
    const size_t watched =
        shares_named_inputs(o) ? o->context->spec.has_input : task->result.binding_count;
    SM_TRY(sm_footprint_add_task(&o->footprint, comm, task, watched, err));
    if (comm->rank != 0) return SM_OK;
    sm_context_enter(o->context, SM_TIME_WRITE);
    if (o->context->purpose == SM_TO_VERIFY)
        return sm_verify_members(o->context, entry, &task->result, *skipped, err);
    return sm_staging_define(&o->staging, entry, task->catalog, &task->result, *skipped, err);
}

/* Collective. */
static sm_status run_entry(void *user, const sm_comm *comm, const sm_batch *batch, sm_error *err)
{
    output_run *o = user;
    const sm_entry *entry = batch->entries;
    const sm_execution run = {o->context, comm, &o->staging.journal, &o->staging.output,
                              sm_entry_key(entry)};
    sm_task task = {0};
    bool *skipped = NULL;
    sm_status rc = scan_entry(o, comm, entry, &task, err);
    if (rc == SM_OK) rc = sm_agree(comm, plan_entry(o, comm, entry, &task, &skipped, err), err);
    if (rc == SM_OK) {
        sm_broadcast(comm, skipped, task.result.member_count * sizeof *skipped);
        rc = sm_passes_run(&run, &task.result, &task.schedule, skipped, err);
    }
    sm_task_free(&task);
    return rc;
}

/* Results can be made side by side if they share no file and no label. */
static bool are_independent(const output_run *o)
{
    bool independent =
        o->staging.batch->count > 1 &&
        (o->context->purpose == SM_TO_VERIFY || !sm_sink_for(o->staging.output.format)->one_file);
    for (size_t i = 0; i < o->staging.batch->count; i++)
        independent &= !o->staging.batch->entries[i].labelled;
    return independent;
}

/* Collective. */
static sm_status run_entries(output_run *o, const sm_comm *comm, sm_error *err)
{
    const sm_batch *batch = o->staging.batch;
    if (shares_named_inputs(o) && o->context->spec.input_count)
        SM_TRY(sm_agree(comm, sm_footprint_add_named(&o->footprint, comm, o->context, err), err));
    if (!are_independent(o)) {
        const sm_portion whole = o->context->portion;
        double before = 0;
        for (size_t i = 0; i < batch->count; before += batch->entries[i++].work) {
            o->context->portion = sm_portion_of(whole, before, batch->entries[i].work, batch->work);
            SM_TRY(run_entry(o, comm, &(sm_batch){.entries = &batch->entries[i], .count = 1}, err));
        }
        return SM_OK;
    }
    sm_batch *batches;
    sm_status rc = SM_NEW(&o->staging.arena, batches, batch->count, err);
    if (rc == SM_OK && comm->rank == 0 && o->context->purpose == SM_TO_RUN)
        rc = sm_staging_begin(&o->staging, &o->context->catalog, err);
    SM_TRY(sm_agree(comm, rc, err));
    o->staging.begun = true;
    for (size_t i = 0; i < batch->count; i++) batches[i] = sm_batch_of(&batch->entries[i], 1);
    return sm_run_batches(o->context, comm, batches, batch->count, run_entry, o, err);
}

/* Verifying keeps no journal, but may need scratch. */
static sm_status place_scratch(output_run *o, sm_error *err)
{
    const char *scratch = o->context->spec.resources.scratch;
    sm_path area;
    SM_TRY(sm_area_path(o->staging.batch->entries->resolved, &area, err));
    const sm_path beside = sm_path_parent(area.text);
    return sm_path_print(&o->staging.journal.scratch, err, "%s/.slabmill-verify-%ld-%.0f",
                         scratch ? scratch : beside.text, (long)getpid(), 1e6 * sm_seconds());
}

static sm_status check_again(sm_staging *s, const sm_entry *entry, sm_task *task, sm_error *err)
{
    const sm_comm alone = sm_comm_alone();
    bool *reused, replaces;
    SM_TRY(sm_task_scan(s->context, &alone, entry->file, task, err));
    SM_TRY(sm_task_plan(s->context, entry, 1, s->journal.budget_bytes, task, err));
    SM_TRY(SM_NEW(&task->arena, reused, task->result.member_count, err));
    return sm_destination_check(s->context, &s->neighbours, entry, task->catalog, &task->result,
                                reused, &replaces, err);
}

/* On the first rank. */
static sm_status publish(output_run *o, bool *committed, sm_error *err)
{
    sm_staging *staging = &o->staging;
    bool contested = false;
    sm_status rc = sm_staging_lock_commit(staging, &contested, err);
    for (size_t i = 0; rc == SM_OK && contested && i < staging->batch->count; i++) {
        sm_task task = {0};
        rc = check_again(staging, &staging->batch->entries[i], &task, err);
        sm_task_free(&task);
    }
    return rc == SM_OK ? sm_staging_publish(staging, committed, err) : (err->code = SM_FAILED);
}

/* A rank that has to abort the job clears up in place of the first. */
static void end_alone(void *user, const sm_error *err)
{
    output_run *o = user;
    o->on_abort.before_abort(o->on_abort.user, err);
    sm_staging_clear_up(&o->staging, SM_FAILED);
    if (!sm_path_exists(o->staging.journal.work.text))
        sm_lock_abandon(o->staging.journal.area.text);
}

/* Collective. */
static sm_status write_output(output_run *o, const sm_comm *comm, sm_error *err)
{
    const sm_sink_ops *ops = sm_sink_for(o->staging.output.format);
    const bool first = comm->rank == 0;
    bool committed = false;
    sm_status rc = sm_agree(comm, first ? sm_staging_open(&o->staging, err) : SM_OK, err);
    sm_broadcast(comm, &o->staging.journal, sizeof o->staging.journal);
    o->context->on_abort = (sm_abort_handler){end_alone, o};
    if (rc == SM_OK) rc = run_entries(o, comm, err);
    o->context->on_abort = o->on_abort;
    sm_context_enter(o->context, SM_TIME_PUBLISH);
    if (rc == SM_OK) rc = sm_agree(comm, first ? ops->seal(&o->staging.output, err) : SM_OK, err);
    if (rc == SM_OK) rc = sm_agree(comm, ops->sync(&o->staging.output, err), err);
    rc = check_inputs(o, comm, rc, err);
    if (rc == SM_OK) rc = sm_agree(comm, first ? publish(o, &committed, err) : SM_OK, err);
    if (rc != SM_OK && o->staging.lock.fd >= 0 && !committed) sm_staging_clear_up(&o->staging, rc);
    sm_lock_release(&o->staging.lock);
    return rc;
}

/* Collective. */
static sm_status verify_output(output_run *o, const sm_comm *comm, sm_error *err)
{
    SM_TRY(sm_agree(comm, place_scratch(o, err), err));
    sm_broadcast(comm, &o->staging.journal, sizeof o->staging.journal);
    const sm_status rc = check_inputs(o, comm, run_entries(o, comm, err), err);
    sm_error ignored;
    if (comm->rank == 0) (void)sm_tree_remove(o->staging.journal.scratch.text, &ignored);
    return rc;
}

sm_status sm_output_run(void *user, const sm_comm *comm, const sm_batch *batch, sm_error *err)
{
    const sm_job_run *job = user;
    sm_context *context = job->context;
    output_run o = {context, job->survey, .on_abort = context->on_abort};
    sm_staging_init(&o.staging, context, batch);
    o.staging.output.announced_later = job->survey->outputs > 1 && sm_announce_can_wait(batch);
    sm_context_enter(context, SM_TIME_PUBLISH);
    const sm_status rc =
        (context->purpose == SM_TO_RUN ? write_output : verify_output)(&o, comm, err);
    sm_footprint_free(&o.footprint);
    sm_staging_free(&o.staging);
    return rc;
}
