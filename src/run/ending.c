/* How the making of an output ends: it is published, kept for the next run, or removed. */
#include "base/clock.h"
#include "run/commit.h"
#include "run/destination.h"
#include "run/making.h"
#include "run/receipt.h"

/* After a failure, work that took longer than this is kept for another try. */
#define WORTH_KEEPING_SECONDS 60.0

/* Of the array with that name in a store, or of the file. */
static uint64_t inode_in(const sm_making *m, const char *output, const char *name)
{
    sm_path path;
    sm_error ignored;
    if (sm_sink_for(m->output.format)->one_file) return sm_path_inode(output);
    return sm_path_print(&path, &ignored, "%s/%s", output, name) == SM_OK ? sm_path_inode(path.text)
                                                                          : 0;
}

static sm_status check_again(sm_making *m, const sm_entry *entry, sm_task *task, sm_error *err)
{
    const sm_comm alone = sm_comm_alone();
    bool *reused, replaces;
    SM_TRY(sm_task_scan(m->context, &alone, entry->file, task, err));
    SM_TRY(sm_task_plan(m->context, entry, 1, m->journal.budget_bytes, task, err));
    SM_TRY(SM_NEW(&task->arena, reused, task->result.member_count, err));
    return sm_destination_check(m->context, &m->neighbours, entry, task, reused, &replaces, err);
}

/* A job that adds to the same store may have brought one of our coordinates in the meantime. */
static sm_status match_coordinates(sm_making *m, sm_error *err)
{
    bool met = false;
    if (sm_sink_for(m->output.format)->one_file) return SM_OK;
    for (size_t i = 0; i < m->release_count; i++)
        met |= m->releases[i].shared && inode_in(m, m->output.path, m->releases[i].name);
    sm_neighbours_free(&m->neighbours);
    for (size_t i = 0; met && i < m->lot->count; i++) {
        sm_task task = {0};
        const sm_status rc = check_again(m, &m->lot->entries[i], &task, err);
        sm_task_free(&task);
        SM_TRY(rc);
    }
    return SM_OK;
}

/* Coordinates come first, and the main arrays last. */
static sm_status list_releases(sm_making *m, sm_error *err)
{
    const sm_lot *lot = m->lot;
    size_t most = 0;
    for (size_t i = 0; i < lot->count; i++) most = sm_max(most, lot->entries[i].name_count);
    for (size_t n = 0; n < most; n++) {
        for (const sm_entry *e = lot->entries; e < lot->entries + lot->count; e++) {
            if (n >= e->name_count) continue;
            SM_TRY(SM_PUSH(&m->arena, m->releases, m->release_count, err));
            m->releases[m->release_count - 1] =
                (sm_release){.name = e->names[n], .replace = e->may_replace};
        }
    }
    for (sm_release *release = m->releases; release < m->releases + m->release_count; release++)
        release->inode = inode_in(m, m->output.staged, release->name);
    return SM_OK;
}

/* Changes when any of the releases is made, or begun. */
static uint64_t occupants(const sm_making *m)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < m->release_count; i++) {
        const uint64_t inode = inode_in(m, m->output.path, m->releases[i].name);
        hash = sm_hash(hash, &inode, sizeof inode);
    }
    return hash;
}

static sm_status commit(sm_making *m, bool *committed, sm_error *err)
{
    SM_TRY(sm_lock_commit(&m->lock, err));
    SM_TRY(match_coordinates(m, err));
    SM_TRY(list_releases(m, err));
    for (size_t i = 0; i < m->lot->count; i++)
        SM_TRY(sm_receipt_save(&m->context->spec, &m->lot->entries[i], &m->journal, err));
    const uint64_t before = occupants(m);
    const sm_status rc =
        sm_commit(&m->journal, &m->output, m->old_stamp, m->releases, m->release_count, err);
    *committed = rc == SM_FAILED && occupants(m) != before;
    return rc;
}

sm_status sm_making_publish(sm_making *m, bool *committed, sm_error *err)
{
    const sm_status rc = commit(m, committed, err);
    if (*committed)
        sm_error_append(err, "; running the job again will finish putting its result in place");
    if (rc != SM_OK) return err->code = SM_FAILED;
    sm_error left;
    if (sm_journal_remove(m->journal.work.text, &left) != SM_OK)
        sm_warn(&m->context->notes, "the result is whole, but %s", left.message);
    return SM_OK;
}

void sm_making_clear_up(sm_making *m, sm_status status)
{
    const double seconds = sm_seconds() - m->began;
    const sm_solo *solo = m->context->solo;
    sm_error ignored; /* the failure at hand is the one to tell */
    if (status == SM_STOPPED && !(solo && solo->pulse.failed)) return;
    sm_commit_withdraw(&m->journal);
    for (size_t i = 0; i < m->lot->count; i++) {
        bool current;
        if (!sm_receipt_find(&m->context->spec, &m->lot->entries[i], &current))
            sm_receipt_remove(&m->lot->entries[i]);
    }
    if (!m->inputs_changed &&
        (m->journal.resumed || (seconds > WORTH_KEEPING_SECONDS && status != SM_INVALID))) {
        if (status != SM_INVALID) (void)sm_folder_discard(m->journal.scratch.text, &ignored);
        sm_warn(&m->context->notes,
                "the work so far is kept in %s for the next run of this job; remove that folder to "
                "drop it",
                m->journal.work.text);
        return;
    }
    (void)sm_folder_discard(m->journal.scratch.text, &ignored);
    (void)sm_journal_remove(m->journal.work.text, &ignored);
}
