#include "run/backlog.h"

#include "base/checked.h"
#include "exec/scratch.h"
#include "journal/checkpoint.h"
#include "run/sinks.h"

#include <stdlib.h>
#include <unistd.h>

static bool is_whole(const sm_pass *pass, const sm_sink_ops *ops, sm_sink *const *sinks, int fd,
                     uint64_t unit)
{
    const uint64_t slot = sm_digests_slot(fd, unit);
    uint64_t digest = 0;
    for (size_t o = 0; slot && o < pass->program.output_count; o++) {
        if (!sinks[o]) continue;
        sm_box boxes[2];
        uint64_t own = 0;
        for (int i = sm_unit_boxes(pass, &pass->program.outputs[o], unit, boxes); i-- > 0;)
            own += ops->digest(sinks[o], &boxes[i]);
        digest = sm_hash(digest, &own, sizeof own);
    }
    return slot == sm_digest_as_slot(digest);
}

/* Local. Reads this rank's share of the files back. */
static sm_status check_digests(const sm_execution *run, const sm_pass *pass, int fd,
                               sm_ranges *unwritten, sm_error *err)
{
    const uint64_t size = (uint64_t)run->comm->size, rank = (uint64_t)run->comm->rank;
    const size_t count = pass->program.output_count;
    const sm_comm alone = sm_comm_alone();
    const sm_sink_ops *ops = sm_sink_for(run->output->format);
    sm_sink **sinks = calloc(count, sizeof(sm_sink *));
    if (!sinks) return sm_fail_memory(err);
    sm_status rc = SM_OK;
    for (size_t o = 0; rc == SM_OK && o < count; o++) {
        const sm_sink_spec spec = sm_sink_spec_for(run, &alone, pass, o);
        if (spec.target) rc = ops->open(&spec, &sinks[o], err);
    }
    for (uint64_t unit = sm_share_start(pass->unit_count, size, rank);
         rc == SM_OK && unit < sm_share_start(pass->unit_count, size, rank + 1); unit++) {
        if (!is_whole(pass, ops, sinks, fd, unit)) sm_ranges_add(unwritten, unit, unit + 1);
        rc = sm_context_check_stop(run->context, err);
    }
    for (size_t o = 0; o < count; o++)
        if (sinks[o]) rc = ops->close(sinks[o], rc, err);
    free(sinks);
    return rc;
}

/* Collective. */
static sm_status find_unwritten(const sm_execution *run, const sm_pass *pass, sm_backlog *backlog,
                                sm_error *err)
{
    const char *folder = backlog->folder;
    SM_TRY(sm_agree(run->comm,
                    run->comm->rank == 0 ? sm_digests_merge(folder, pass->unit_count, err) : SM_OK,
                    err));
    sm_ranges mine = {0};
    int fd;
    sm_status rc = sm_digests_open(folder, &fd, err);
    if (rc == SM_OK) {
        rc = check_digests(run, pass, fd, &mine, err);
        close(fd);
    }
    rc = sm_agree(run->comm, rc, err);
    if (rc == SM_OK) rc = sm_exchange(run->comm, &mine.text, &backlog->unwritten.text, err);
    sm_text_free(&mine.text);
    return rc;
}

/* Collective. */
static sm_status find_uncounted(const sm_execution *run, const sm_pass *pass, sm_backlog *backlog,
                                sm_error *err)
{
    sm_ranges counted = {0};
    sm_status rc = run->comm->rank == 0 ? sm_checkpoints_find(backlog->folder, pass->unit_count,
                                                              &backlog->checkpoints, &counted, err)
                                        : SM_OK;
    rc = sm_agree(run->comm, rc, err);
    if (rc == SM_OK) rc = sm_broadcast_text(run->comm, &counted.text, err);
    sm_ranges_complement(&counted, pass->unit_count, &backlog->uncounted);
    sm_text_free(&counted.text);
    return rc;
}

static sm_status join_units(sm_backlog *backlog, sm_error *err)
{
    sm_text *either = &backlog->either.text;
    sm_text_append(either, backlog->uncounted.text.data, backlog->uncounted.text.size);
    sm_text_append(either, backlog->unwritten.text.data, backlog->unwritten.text.size);
    sm_ranges_sort(&backlog->either);
    backlog->left = sm_ranges_size(&backlog->either);
    return either->failed || backlog->uncounted.text.failed || backlog->unwritten.text.failed
               ? sm_fail_memory(err)
               : SM_OK;
}

/* What was counted before may have been in the file. */
static sm_status make_scratch_file(void *user, const char *path, const char *name, sm_error *err)
{
    (void)name;
    bool *counts = user;
    if (*counts) SM_TRY(sm_checkpoints_remove(sm_path_parent(path).text, err));
    *counts = false;
    return sm_file_save(path, "", 0, err);
}

static sm_status make_folder(const sm_execution *run, const sm_pass *pass, sm_arena *arena,
                             sm_backlog *backlog, sm_error *err)
{
    const bool in_file = sm_pass_writes_one_file(run, pass);
    sm_path folder;
    SM_TRY(sm_journal_pass_folder(run->journal, run->key, sm_pass_writes_scratch(pass), in_file,
                                  pass->signature, &folder, err));
    SM_TRY(sm_arena_print(arena, &backlog->folder, err, "%s", folder.text));
    const bool needed = backlog->journaled || sm_pass_writes_scratch(pass);
    if (!needed || run->comm->rank != 0) return SM_OK;
    SM_TRY(sm_folder_make(backlog->folder, err));
    bool counts = run->journal->resumed;
    for (const sm_program_output *o = pass->program.outputs;
         o < pass->program.outputs + pass->program.output_count; o++)
        if (o->goal.temporary && !o->goal.temporary->in_memory)
            SM_TRY(sm_scratch_each_missing(backlog->folder, o->goal.temporary, make_scratch_file,
                                           &counts, err));
    return SM_OK;
}

static bool leaves_temporaries(const sm_pass *pass)
{
    return sm_pass_writes_scratch(pass) || sm_pass_kept_bytes(pass);
}

sm_status sm_backlog_make(const sm_execution *run, const sm_pass *pass, sm_arena *arena,
                          sm_backlog *backlog, sm_error *err)
{
    const bool resumed = run->journal->resumed;
    const bool trifling = pass->minor && pass->unit_count == 1 &&
                          !sm_pass_endangers_file(run, pass) && !sm_pass_calls_lapack(pass);
    backlog->journaled = run->journal->kept && !trifling;
    backlog->digested = backlog->journaled && sm_pass_writes_files(pass) &&
                        sm_sink_for(run->output->format)->digest;
    backlog->checkpointed = backlog->journaled && (!backlog->digested || leaves_temporaries(pass));
    SM_TRY(sm_agree(run->comm, make_folder(run, pass, arena, backlog, err), err));

    if (backlog->checkpointed && resumed)
        SM_TRY(find_uncounted(run, pass, backlog, err));
    else if (backlog->checkpointed || !backlog->digested)
        sm_ranges_add(&backlog->uncounted, 0, pass->unit_count);
    if (backlog->digested && resumed)
        SM_TRY(find_unwritten(run, pass, backlog, err));
    else if (backlog->digested)
        sm_ranges_add(&backlog->unwritten, 0, pass->unit_count);
    return sm_agree(run->comm, join_units(backlog, err), err);
}

void sm_backlog_free(sm_backlog *backlog)
{
    sm_text_free(&backlog->uncounted.text);
    sm_text_free(&backlog->unwritten.text);
    sm_text_free(&backlog->either.text);
    sm_text_free(&backlog->checkpoints);
    sm_digest_log_close(&backlog->digests);
}
