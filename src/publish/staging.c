#include "publish/staging.h"

#include "base/checked.h"
#include "base/clock.h"
#include "publish/commit.h"
#include "publish/receipt.h"
#include "publish/undo.h"

/* One budget serves all results of an output. Where theirs differ, some may have been cut to what
 * is allowed. */
static uint64_t budget_of(const sm_context *context, const sm_batch *batch)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (const sm_entry *entry = batch->entries; entry < batch->entries + batch->count; entry++) {
        least = sm_min(least, entry->budget_bytes);
        most = sm_max(most, entry->budget_bytes);
    }
    return least == most ? most : sm_min(most, context->allowed_bytes);
}

void sm_staging_init(sm_staging *s, sm_context *context, const sm_batch *batch)
{
    *s = (sm_staging){.context = context, .batch = batch, .began = sm_seconds(), .lock.fd = -1};
    s->output = (sm_output){.format = batch->entries->format,
                            .path = batch->entries->resolved,
                            .staged = s->journal.staged.text,
                            .notes = &context->notes,
                            .stop = context->options.stop};
    s->journal.budget_bytes = budget_of(context, batch);
}

void sm_staging_free(sm_staging *s)
{
    sm_neighbours_free(&s->neighbours);
    sm_name_set_free(&s->names);
    sm_arena_free(&s->arena);
}

static sm_status lock_output(sm_staging *s, sm_error *err)
{
    /* A job that adds an array beside those that grow would count on their old length. */
    const bool whole = sm_sink_for(s->output.format)->one_file || s->context->spec.output.append;
    uint64_t *keys = NULL;
    size_t count = 0;
    for (const sm_entry *e = s->batch->entries; !whole && e < s->batch->entries + s->batch->count;
         e++) {
        for (size_t n = 0; n < e->name_count; n++) {
            SM_TRY(SM_PUSH(&s->arena, keys, count, err));
            keys[count - 1] = sm_hash_text(0, e->names[n]);
        }
    }
    return sm_lock_arrays(&s->lock, s->journal.area.text, keys, count,
                          s->context->options.flags & SM_RUN_RESTART, s->batch->entries->path, err);
}

static sm_status resume_file(sm_staging *s, sm_error *err)
{
    sm_error damage;
    if (sm_sink_for(s->output.format)->resume(&s->output, &damage) == SM_OK) return SM_OK;
    sm_warn(&s->context->notes, "%s; its arrays are written again", damage.message);
    s->begun = false;
    return sm_journal_drop_staged(&s->journal, err);
}

/* Work that appends to a store holds only while the stored arrays stay as they are. */
static sm_status watch_stored(const sm_staging *s, const sm_entry *entry, uint64_t *fingerprint,
                              uint64_t *changed, sm_error *err)
{
    for (size_t n = 0; n < entry->name_count; n++) {
        const uint64_t mark = sm_array_mark(entry->format, entry->resolved, entry->names[n]);
        sm_path folder;
        SM_TRY(sm_path_print(&folder, err, "%s/%s", entry->resolved, entry->names[n]));
        *fingerprint = sm_hash(*fingerprint, &mark, sizeof mark);
        if (mark && sm_path_exists(s->journal.work.text))
            *changed = sm_max(*changed, sm_tree_changed(folder.text));
    }
    return SM_OK;
}

sm_status sm_staging_open(sm_staging *s, sm_error *err)
{
    const sm_context *context = s->context;
    const sm_entry *first = s->batch->entries;
    const bool one_file = sm_sink_for(first->format)->one_file;
    const char *name = sm_entry_last_name(first);
    SM_TRY(sm_journal_locate(&s->journal, first->resolved, one_file ? 0 : sm_hash_text(0, name),
                             context->spec.resources.scratch, err));
    SM_TRY(lock_output(s, err));
    /* Another appender may have died in its commit since the survey. */
    const bool lengthens = context->spec.output.append && !one_file;
    if (lengthens && !s->lock.owner && !s->lock.store)
        SM_TRY(sm_commit_recover(first->resolved, false, &s->context->notes, err));

    s->old_stamp = one_file ? sm_path_stamp(0, first->resolved) : 0;
    uint64_t fingerprint = sm_hash(context->spec.identity + first->format, &s->old_stamp,
                                   sizeof s->old_stamp),
             changed = 0;
    for (const sm_entry *entry = first; entry < first + s->batch->count; entry++) {
        fingerprint =
            sm_hash_text(sm_hash(fingerprint, &entry->stamp, sizeof entry->stamp), entry->dataset);
        changed = sm_max(changed, entry->changed);
        if (lengthens) SM_TRY(watch_stored(s, entry, &fingerprint, &changed, err));
    }
    const uint64_t budget_bytes = s->journal.budget_bytes;
    SM_TRY(sm_journal_open(&s->journal, fingerprint, changed,
                           context->options.flags & SM_RUN_RESTART, err));
    if (one_file && s->journal.resumed) SM_TRY(sm_undo_recover(&s->journal, err));
    s->begun = one_file && sm_path_exists(s->journal.staged.text);
    if (s->begun) SM_TRY(resume_file(s, err));
    if (s->journal.discarded)
        sm_context_note(
            context,
            "the job or its inputs have changed since the interrupted run, so it starts afresh");
    if (s->journal.outdated)
        sm_warn(&s->context->notes,
                "an earlier version of slabmill began this run, and saved its work in another "
                "layout, so what it had not published is done again");
    if (s->journal.resumed && !context->farm)
        sm_context_note(context, "continuing the interrupted run of %s", first->path);
    if (s->journal.budget_bytes != budget_bytes)
        sm_warn(&s->context->notes, "a resumed run keeps the budget that it began with, %s",
                sm_show_bytes(s->journal.budget_bytes).text);
    return SM_OK;
}
