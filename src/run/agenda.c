#include "run/agenda.h"

#include "base/checked.h"
#include "run/work.h"

#include <fcntl.h>
#include <unistd.h>

sm_sink_spec sm_sink_spec_for(const sm_course *course, const sm_comm *comm, const sm_pass *pass)
{
    return (sm_sink_spec){comm,
                          &course->context->escape,
                          &course->context->kernels,
                          course->output,
                          &pass->target,
                          pass->threads};
}

static sm_status open_digests(sm_agenda *agenda, int *fd, sm_error *err)
{
    if (!agenda->digests_fd) {
        sm_path path;
        SM_TRY(sm_path_print(&path, err, "%s/digests", agenda->folder.text));
        SM_TRY(sm_file_open(path.text, O_RDWR | O_CREAT, fd, err));
        agenda->digests_fd = *fd + 1;
    }
    *fd = agenda->digests_fd - 1;
    return SM_OK;
}

/* A slot that was never written holds 0. */
static uint64_t slot_for(uint64_t digest)
{
    return digest | 1;
}

sm_status sm_agenda_note_digest(sm_agenda *agenda, uint64_t unit, uint64_t digest, sm_error *err)
{
    int fd;
    const uint64_t slot = slot_for(digest);
    SM_TRY(open_digests(agenda, &fd, err));
    return sm_file_write_at(fd, agenda->folder.text, &slot, sizeof slot, unit * sizeof slot, err);
}

static bool is_whole(const sm_pass *pass, sm_sink *sink, int fd, uint64_t unit)
{
    uint64_t slot = 0, digest = 0;
    if (pread(fd, &slot, sizeof slot, (off_t)(unit * sizeof slot)) != sizeof slot || slot == 0)
        return false;
    sm_box boxes[2];
    for (int i = sm_unit_boxes(pass, unit, boxes); i-- > 0;)
        digest += sm_sink_for(pass->format)->digest(sink, &boxes[i]);
    return slot == slot_for(digest);
}

/* Local. Reads this rank's share of the files back. */
static sm_status check_digests(const sm_course *course, const sm_pass *pass, sm_agenda *agenda,
                               sm_ranges *unwritten, sm_error *err)
{
    const uint64_t size = (uint64_t)course->comm->size, rank = (uint64_t)course->comm->rank;
    const sm_comm alone = sm_comm_alone();
    const sm_sink_spec spec = sm_sink_spec_for(course, &alone, pass);
    const sm_sink_ops *ops = sm_sink_for(pass->format);
    sm_sink *sink;
    int fd;
    SM_TRY(open_digests(agenda, &fd, err));
    SM_TRY(ops->open(&spec, &sink, err));
    sm_status rc = SM_OK;
    for (uint64_t unit = sm_share_start(pass->unit_count, size, rank);
         rc == SM_OK && unit < sm_share_start(pass->unit_count, size, rank + 1); unit++) {
        if (!is_whole(pass, sink, fd, unit)) sm_ranges_add(unwritten, unit, unit + 1);
        rc = sm_context_check_stop(course->context, err);
    }
    return ops->close(sink, rc, err);
}

/* Collective. */
static sm_status find_unwritten(const sm_course *course, const sm_pass *pass, sm_agenda *agenda,
                                sm_error *err)
{
    sm_ranges mine = {0};
    sm_status rc = sm_agree(course->comm, check_digests(course, pass, agenda, &mine, err), err);
    if (rc == SM_OK) rc = sm_exchange(course->comm, &mine.text, &agenda->unwritten.text, err);
    sm_text_free(&mine.text);
    return rc;
}

/* Collective. */
static sm_status find_uncounted(const sm_course *course, const sm_pass *pass, sm_agenda *agenda,
                                sm_error *err)
{
    sm_ranges counted = {0};
    sm_status rc = course->comm->rank == 0
                       ? sm_checkpoints_find(agenda->folder.text, pass->unit_count,
                                             &agenda->checkpoints, &counted, err)
                       : SM_OK;
    rc = sm_agree(course->comm, rc, err);
    if (rc == SM_OK) rc = sm_broadcast_text(course->comm, &counted.text, err);
    sm_ranges_complement(&counted, pass->unit_count, &agenda->uncounted);
    sm_text_free(&counted.text);
    return rc;
}

static sm_status join_units(sm_agenda *agenda, sm_error *err)
{
    sm_text *either = &agenda->either.text;
    sm_text_append(either, agenda->uncounted.text.data, agenda->uncounted.text.size);
    sm_text_append(either, agenda->unwritten.text.data, agenda->unwritten.text.size);
    sm_ranges_sort(&agenda->either);
    agenda->left = sm_ranges_size(&agenda->either);
    return either->failed || agenda->uncounted.text.failed || agenda->unwritten.text.failed
               ? sm_fail_memory(err)
               : SM_OK;
}

static sm_status make_folder(const sm_course *course, const sm_pass *pass, sm_agenda *agenda,
                             sm_error *err)
{
    SM_TRY(sm_context_check_stop(course->context, err));
    SM_TRY(sm_journal_pass_folder(course->journal, course->key, pass, &agenda->folder, err));
    const bool needed = agenda->journaled || sm_pass_writes_scratch(pass);
    return needed && course->comm->rank == 0 ? sm_folder_make(agenda->folder.text, err) : SM_OK;
}

sm_status sm_agenda_make(const sm_course *course, const sm_pass *pass, sm_agenda *agenda,
                         sm_error *err)
{
    const bool resumed = course->journal->resumed;
    const bool trifling = pass->minor && pass->unit_count == 1 && !sm_pass_endangers_file(pass);
    agenda->journaled = course->journal->kept && !trifling;
    agenda->digested = agenda->journaled && pass->member && sm_sink_for(pass->format)->digest;
    agenda->checkpointed = agenda->journaled && (!agenda->digested || pass->reduction_count);
    SM_TRY(sm_agree(course->comm, make_folder(course, pass, agenda, err), err));

    if (agenda->checkpointed && resumed)
        SM_TRY(find_uncounted(course, pass, agenda, err));
    else if (agenda->checkpointed || !agenda->digested)
        sm_ranges_add(&agenda->uncounted, 0, pass->unit_count);
    if (agenda->digested && resumed)
        SM_TRY(find_unwritten(course, pass, agenda, err));
    else if (agenda->digested)
        sm_ranges_add(&agenda->unwritten, 0, pass->unit_count);
    return sm_agree(course->comm, join_units(agenda, err), err);
}

void sm_agenda_free(sm_agenda *agenda)
{
    sm_text_free(&agenda->uncounted.text);
    sm_text_free(&agenda->unwritten.text);
    sm_text_free(&agenda->either.text);
    sm_text_free(&agenda->checkpoints);
    if (agenda->digests_fd) close(agenda->digests_fd - 1);
}
