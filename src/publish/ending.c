/* How the staging of an output ends: it is published, kept for the next run, or removed. */
#include "base/checked.h"
#include "base/clock.h"
#include "format/zarr/bucket.h"
#include "format/zarr/node.h"
#include "publish/bucket_lock.h"
#include "publish/commit.h"
#include "publish/receipt.h"
#include "publish/staging.h"

#include <string.h>

/* After a failure, work that took longer than this is kept for another try. */
#define WORTH_KEEPING_SECONDS 60.0

/* Of the array with that name in a store, or of the file. */
static uint64_t inode_in(const sm_staging *s, const char *output, const char *name)
{
    sm_path path;
    sm_error ignored;
    if (sm_sink_for(s->output.format)->one_file) return sm_path_inode(output);
    return sm_path_print(&path, &ignored, "%s/%s", output, name) == SM_OK ? sm_path_inode(path.text)
                                                                          : 0;
}

sm_status sm_staging_lock_commit(sm_staging *s, bool *contested, sm_error *err)
{
    SM_TRY(sm_lock_commit(&s->lock, err));
    *contested = false;
    for (size_t i = 0; !sm_sink_for(s->output.format)->one_file && i < s->array_count; i++)
        *contested |= s->arrays[i].shared && inode_in(s, s->output.path, s->arrays[i].name);
    sm_neighbours_free(&s->neighbours); /* they are out of date */
    return SM_OK;
}

/* A new group brings the description of its image along. One that exists gets it after the levels.
 */
static sm_status list_images(sm_staging *s, sm_error *err)
{
    for (size_t i = 0, count = s->array_count; i < count; i++) {
        const char *name = s->arrays[i].name, *level = sm_last_part(name), *group;
        if (strcmp(level, "0") != 0) continue;
        SM_TRY(sm_arena_print(&s->arena, &group, err, "%.*s", (int)(level - name) - (level > name),
                              name));
        sm_path place;
        SM_TRY(sm_path_print(&place, err, "%s%s%s", s->output.path, *group ? "/" : "", group));
        if (sm_zarr_node(place.text, s->output.format) != SM_ZARR_GROUP) continue;
        SM_TRY(SM_PUSH(&s->arena, s->arrays, s->array_count, err));
        s->arrays[s->array_count - 1] = (sm_staged_array){.name = group};
    }
    return SM_OK;
}

/* Coordinates come first, and the main arrays last. */
static sm_status list_arrays(sm_staging *s, sm_error *err)
{
    const sm_batch *batch = s->batch;
    size_t most = 0;
    for (size_t i = 0; i < batch->count; i++) most = sm_max(most, batch->entries[i].name_count);
    for (size_t n = 0; n < most; n++) {
        for (const sm_entry *e = batch->entries; e < batch->entries + batch->count; e++) {
            if (n >= e->name_count) continue;
            SM_TRY(SM_PUSH(&s->arena, s->arrays, s->array_count, err));
            s->arrays[s->array_count - 1] =
                (sm_staged_array){.name = e->names[n], .replace = e->may_replace};
        }
    }
    if (s->context->spec.output.multiscale.levels) SM_TRY(list_images(s, err));
    for (sm_staged_array *array = s->arrays; array < s->arrays + s->array_count; array++)
        array->inode = inode_in(s, s->output.staged, array->name);
    return SM_OK;
}

/* Changes when any of the arrays is made, begun or lengthened. */
static uint64_t occupants(const sm_staging *s)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < s->array_count; i++) {
        const uint64_t inode = inode_in(s, s->output.path, s->arrays[i].name);
        const uint64_t mark = sm_array_mark(s->output.format, s->output.path, s->arrays[i].name);
        hash = sm_hash(hash + mark, &inode, sizeof inode);
    }
    return hash;
}

static sm_status commit(sm_staging *s, bool *committed, sm_error *err)
{

    SM_TRY(list_arrays(s, err));
    for (size_t i = 0; i < s->batch->count; i++)
        SM_TRY(sm_receipt_save(&s->context->spec, &s->batch->entries[i], &s->journal, err));
    const uint64_t before = occupants(s);
    const sm_status rc =
        sm_commit(&s->journal, &s->output, s->old_stamp, s->arrays, s->array_count, err);
    *committed = rc == SM_FAILED && (s->lock.store || occupants(s) != before);
    return rc;
}

sm_status sm_staging_publish(sm_staging *s, bool *committed, sm_error *err)
{
    const sm_status rc = commit(s, committed, err);
    if (*committed)
        sm_error_append(err, "; running the job again will finish putting its result in place");
    if (rc != SM_OK) return err->code = SM_FAILED;
    sm_error left;
    if (sm_journal_remove(s->journal.work.text, &left) != SM_OK)
        sm_warn(&s->context->notes, "the result is whole, but %s", left.message);
    return SM_OK;
}

void sm_staging_clear_up(sm_staging *s, sm_status status)
{
    const double seconds = sm_seconds() - s->began;
    const sm_farm *farm = s->context->farm;
    sm_error ignored; /* the failure at hand is the one to tell */
    if (status == SM_STOPPED && !(farm && farm->pulse.failed)) return;
    sm_commit_withdraw(&s->journal);
    for (size_t i = 0; i < s->batch->count; i++) {
        bool current;
        if (!sm_receipt_find(&s->context->spec, &s->batch->entries[i], &current))
            sm_receipt_remove(&s->batch->entries[i]);
    }
    if (!s->inputs_changed &&
        (s->journal.resumed || (seconds > WORTH_KEEPING_SECONDS && status != SM_INVALID))) {
        if (status != SM_INVALID) (void)sm_folder_discard(s->journal.scratch.text, &ignored);
        sm_warn(&s->context->notes,
                "the work so far is kept in %s for the next run of this job; remove that folder to "
                "drop it",
                s->journal.work.text);
        return;
    }
    if (s->lock.store && sm_bucket_lock_check(&s->lock, &ignored) == SM_OK)
        (void)sm_zarr_bucket_discard(&s->output, &ignored);
    (void)sm_folder_discard(s->journal.scratch.text, &ignored);
    (void)sm_journal_remove(s->journal.work.text, &ignored);
}
