#include "run/making.h"

#include "base/checked.h"
#include "base/clock.h"
#include "run/announce.h"
#include "run/passes.h"
#include "run/receipt.h"
#include "run/survey.h"
#include "run/undo.h"
#include "run/verify.h"
#include "run/watch.h"

#include <string.h>
#include <unistd.h>

static uint64_t key_of(const sm_entry *entry)
{
    return sm_hash_text(0, entry->dataset);
}

/* One budget serves all results of an output. Where theirs differ, some may have been cut to what
 * is allowed. */
static uint64_t budget_of(const sm_context *context, const sm_lot *lot)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (const sm_entry *entry = lot->entries; entry < lot->entries + lot->count; entry++) {
        least = sm_min(least, entry->budget_bytes);
        most = sm_max(most, entry->budget_bytes);
    }
    return least == most ? most : sm_min(most, context->allowed_bytes);
}

/* A resumed run keeps its budget, and with it the bits of its results. A stage that only helps
 * more ranks to share the reading is left out if it takes more than there is. */
static sm_status plan_task(const sm_making *m, const sm_entry *entry, int ranks, sm_task *task,
                           sm_error *err)
{
    sm_context *context = m->context;
    const uint64_t now = context->spec.resources.memory_bytes ? context->spec.resources.memory_bytes
                                                              : context->allowed_bytes;
    SM_TRY(sm_task_plan(context, entry, ranks, m->journal.budget_bytes, task, err));
    if (task->schedule.memory_bytes <= now) return SM_OK;
    if (ranks > 1) return plan_task(m, entry, 1, task, err);
    if (!m->journal.resumed) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "the interrupted run had a budget of %s and needs %s a rank, which no longer "
                   "fits in %s; give it that much, or add --restart",
                   sm_show_bytes(m->journal.budget_bytes).text,
                   sm_show_bytes(task->schedule.memory_bytes).text, sm_show_bytes(now).text);
}

/* Another output of the job may be an HDF5 file that this one reads. Adding to it keeps its
 * arrays as they are, and its receipt shows that nothing else has changed it since. */
static bool is_own_change(void *user, const char *path)
{
    const sm_context *context = user;
    const sm_survey *survey = context->survey;
    sm_path resolved;
    sm_error ignored;
    bool current;
    if (sm_path_resolve(path, &resolved, &ignored) != SM_OK) return false;
    for (const sm_entry *e = survey->entries; e < survey->entries + survey->pending; e++)
        if (strcmp(e->resolved, resolved.text) == 0)
            return sm_receipt_find(&context->spec, e, &current);
    return false;
}

static sm_footprint_terms terms_of(sm_context *context)
{
    return (sm_footprint_terms){context->scan_began_ns, &context->notes, is_own_change, context};
}

/* Collective. Gives `status`, unless an input has changed, which also explains a failure. */
static sm_status check_inputs(sm_making *m, const sm_comm *comm, sm_status status, sm_error *err)
{
    if (status == SM_STOPPED) return status;
    const sm_footprint_terms terms = terms_of(m->context);
    sm_error change;
    if (sm_agree(comm, sm_footprint_check(&m->footprint, &terms, &change), &change) == SM_OK)
        return status;
    m->inputs_changed = true;
    *err = change;
    return SM_FAILED;
}

/* Collective. A file that is treated alone is scanned again, and must be as the survey found it. */
static sm_status scan_entry(sm_making *m, const sm_comm *comm, const sm_entry *entry, sm_task *task,
                            sm_error *err)
{
    const sm_status rc = sm_task_scan(m->context, comm, entry->file, task, err);
    if (rc == SM_STOPPED || !m->context->spec.output.per_file) return rc;
    const char *path = m->context->files.paths[entry->file];
    if (rc != SM_OK) {
        sm_error_prefix(err, "the input %s could be read when the job began, but no longer", path);
        return err->code = SM_FAILED;
    }
    if (sm_named_inputs_stamp(&m->context->named, task->catalog->stamp) == entry->stamp)
        return SM_OK;
    const sm_footprint_terms terms = terms_of(m->context);
    return sm_agree(comm, sm_footprint_explain(task->catalog, &terms, err), err);
}

/* Where many results share the named inputs, those are watched once, and whole. */
static bool shares_named_inputs(const sm_making *m)
{
    return m->lot->count > 1;
}

static sm_status plan_entry(sm_making *m, const sm_comm *comm, const sm_entry *entry, sm_task *task,
                            bool **skipped, sm_error *err)
{
    SM_TRY(plan_task(m, entry, comm->size, task, err));
    SM_TRY(SM_NEW(&task->arena, *skipped, task->result.member_count, err));
    const size_t watched =
        shares_named_inputs(m) ? m->context->spec.has_input : task->result.binding_count;
    SM_TRY(sm_watch_task(&m->footprint, comm, task, watched, err));
    if (comm->rank != 0) return SM_OK;
    sm_context_enter(m->context, SM_TIME_WRITE);
    if (m->context->purpose == SM_TO_VERIFY)
        return sm_verify_members(m->context, entry, &task->result, *skipped, err);
    return sm_making_define(m, entry, task, key_of(entry), *skipped, err);
}

/* Collective. */
static sm_status run_entry(void *user, const sm_comm *comm, const sm_lot *lot, sm_error *err)
{
    sm_making *m = user;
    const sm_entry *entry = lot->entries;
    const sm_execution run = {m->context, comm, &m->journal, &m->output, key_of(entry)};
    sm_task task = {0};
    bool *skipped = NULL;
    sm_status rc = scan_entry(m, comm, entry, &task, err);
    if (rc == SM_OK) rc = sm_agree(comm, plan_entry(m, comm, entry, &task, &skipped, err), err);
    if (rc == SM_OK) {
        sm_broadcast(comm, skipped, task.result.member_count * sizeof *skipped);
        rc = sm_passes_run(&run, &task.result, &task.schedule, skipped, err);
    }
    sm_task_free(&task);
    return rc;
}

/* Results can be made side by side if they share no file and no label. */
static bool are_independent(const sm_making *m)
{
    bool independent = m->lot->count > 1 && (m->context->purpose == SM_TO_VERIFY ||
                                             !sm_sink_for(m->output.format)->one_file);
    for (size_t i = 0; i < m->lot->count; i++) independent &= !m->lot->entries[i].labelled;
    return independent;
}

/* Collective. */
static sm_status run_entries(sm_making *m, const sm_comm *comm, sm_error *err)
{
    const sm_lot *lot = m->lot;
    if (shares_named_inputs(m) && m->context->spec.input_count)
        SM_TRY(sm_agree(comm, sm_watch_named(&m->footprint, comm, m->context, err), err));
    if (!are_independent(m)) {
        for (size_t i = 0; i < lot->count; i++)
            SM_TRY(run_entry(m, comm, &(sm_lot){.entries = &lot->entries[i], .count = 1}, err));
        return SM_OK;
    }
    sm_lot *lots;
    sm_status rc = SM_NEW(&m->arena, lots, lot->count, err);
    if (rc == SM_OK && comm->rank == 0 && m->context->purpose == SM_TO_RUN)
        rc = sm_making_begin(m, &m->context->catalog, err);
    SM_TRY(sm_agree(comm, rc, err));
    m->begun = true;
    for (size_t i = 0; i < lot->count; i++) lots[i] = sm_lot_of(&lot->entries[i], 1);
    return sm_deal(m->context, comm, lots, lot->count, run_entry, m, err);
}

static sm_status lock_output(sm_making *m, sm_error *err)
{
    const bool whole = sm_sink_for(m->output.format)->one_file;
    uint64_t *keys = NULL;
    size_t count = 0;
    for (const sm_entry *e = m->lot->entries; !whole && e < m->lot->entries + m->lot->count; e++) {
        for (size_t n = 0; n < e->name_count; n++) {
            SM_TRY(SM_PUSH(&m->arena, keys, count, err));
            keys[count - 1] = sm_hash_text(0, e->names[n]);
        }
    }
    return sm_lock_arrays(&m->lock, m->journal.area.text, keys, count,
                          m->context->options.flags & SM_RUN_RESTART, m->lot->entries->path, err);
}

static sm_status resume_file(sm_making *m, sm_error *err)
{
    sm_error damage;
    if (sm_sink_for(m->output.format)->resume(&m->output, &damage) == SM_OK) return SM_OK;
    sm_warn(&m->context->notes, "%s; its arrays are written again", damage.message);
    m->begun = false;
    return sm_journal_drop_staged(&m->journal, err);
}

static sm_status open_journal(sm_making *m, sm_error *err)
{
    const sm_context *context = m->context;
    const sm_entry *first = m->lot->entries;
    const bool one_file = sm_sink_for(first->format)->one_file;
    const char *name = sm_entry_last_name(first);
    SM_TRY(sm_journal_locate(&m->journal, first->resolved, one_file ? 0 : sm_hash_text(0, name),
                             context->spec.resources.scratch, err));
    SM_TRY(lock_output(m, err));

    m->old_stamp = one_file ? sm_path_stamp(0, first->resolved) : 0;
    uint64_t fingerprint = sm_hash(context->spec.identity + first->format, &m->old_stamp,
                                   sizeof m->old_stamp),
             changed = 0;
    for (const sm_entry *entry = first; entry < first + m->lot->count; entry++) {
        fingerprint =
            sm_hash_text(sm_hash(fingerprint, &entry->stamp, sizeof entry->stamp), entry->dataset);
        changed = sm_max(changed, entry->changed);
    }
    const uint64_t budget_bytes = m->journal.budget_bytes;
    SM_TRY(sm_journal_open(&m->journal, fingerprint, changed,
                           context->options.flags & SM_RUN_RESTART, err));
    if (one_file && m->journal.resumed) SM_TRY(sm_undo_recover(&m->journal, err));
    m->begun = one_file && sm_path_exists(m->journal.staged.text);
    if (m->begun) SM_TRY(resume_file(m, err));
    if (m->journal.discarded)
        sm_context_note(
            context,
            "the job or its inputs have changed since the interrupted run, so it starts afresh");
    if (m->journal.outdated)
        sm_warn(&m->context->notes,
                "an earlier version of slabmill began this run, and saved its work in another "
                "layout, so what it had not published is done again");
    if (m->journal.resumed && !context->solo)
        sm_context_note(context, "continuing the interrupted run of %s", first->path);
    if (m->journal.budget_bytes != budget_bytes)
        sm_warn(&m->context->notes, "a resumed run keeps the budget that it began with, %s",
                sm_show_bytes(m->journal.budget_bytes).text);
    return SM_OK;
}

/* Verifying keeps no journal, but may need scratch. */
static sm_status place_scratch(sm_making *m, sm_error *err)
{
    const char *scratch = m->context->spec.resources.scratch;
    const sm_path beside = sm_path_parent(m->lot->entries->resolved);
    return sm_path_print(&m->journal.scratch, err, "%s/.slabmill-verify-%ld-%.0f",
                         scratch ? scratch : beside.text, (long)getpid(), 1e6 * sm_seconds());
}

/* A rank that has to abort the job clears up in place of the first. */
static void end_alone(void *user, const sm_error *err)
{
    sm_making *m = user;
    m->escape.last_words(m->escape.user, err);
    sm_making_clear_up(m, SM_FAILED);
    if (!sm_path_exists(m->journal.work.text)) sm_lock_abandon(m->journal.area.text);
}

/* Collective. */
static sm_status write_output(sm_making *m, const sm_comm *comm, sm_error *err)
{
    const sm_sink_ops *ops = sm_sink_for(m->output.format);
    const bool first = comm->rank == 0;
    bool committed = false;
    sm_status rc = sm_agree(comm, first ? open_journal(m, err) : SM_OK, err);
    sm_broadcast(comm, &m->journal, sizeof m->journal);
    m->context->escape = (sm_escape){end_alone, m};
    if (rc == SM_OK) rc = run_entries(m, comm, err);
    m->context->escape = m->escape;
    sm_context_enter(m->context, SM_TIME_PUBLISH);
    if (rc == SM_OK) rc = sm_agree(comm, first ? ops->seal(&m->output, err) : SM_OK, err);
    if (rc == SM_OK) rc = sm_agree(comm, ops->sync(&m->output, err), err);
    rc = check_inputs(m, comm, rc, err);
    if (rc == SM_OK)
        rc = sm_agree(comm, first ? sm_making_publish(m, &committed, err) : SM_OK, err);
    if (rc != SM_OK && m->lock.fd >= 0 && !committed) sm_making_clear_up(m, rc);
    sm_lock_release(&m->lock);
    return rc;
}

/* Collective. */
static sm_status verify_output(sm_making *m, const sm_comm *comm, sm_error *err)
{
    SM_TRY(sm_agree(comm, place_scratch(m, err), err));
    sm_broadcast(comm, &m->journal, sizeof m->journal);
    const sm_status rc = check_inputs(m, comm, run_entries(m, comm, err), err);
    sm_error ignored;
    if (comm->rank == 0) (void)sm_tree_remove(m->journal.scratch.text, &ignored);
    return rc;
}

sm_status sm_output_run(void *context, const sm_comm *comm, const sm_lot *lot, sm_error *err)
{
    sm_making m = {.context = context, .lot = lot, .began = sm_seconds(), .lock.fd = -1};
    m.escape = m.context->escape;
    m.output = (sm_output){.format = lot->entries->format,
                           .path = lot->entries->resolved,
                           .staged = m.journal.staged.text,
                           .notes = &m.context->notes,
                           .stop = m.context->options.stop,
                           .announced_later = sm_announce_can_wait(m.context->survey, lot)};
    m.journal.budget_bytes = budget_of(context, lot);
    sm_context_enter(context, SM_TIME_PUBLISH);
    const sm_status rc =
        (m.context->purpose == SM_TO_RUN ? write_output : verify_output)(&m, comm, err);
    sm_footprint_free(&m.footprint);
    sm_neighbours_free(&m.neighbours);
    sm_labels_free(&m.labels);
    sm_arena_free(&m.arena);
    return rc;
}
