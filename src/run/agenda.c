#include "run/agenda.h"

#include "base/checked.h"
#include "run/work.h"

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

static bool is_whole(const sm_pass *pass, sm_sink *sink, int fd, uint64_t unit)
{
    const uint64_t slot = sm_digests_slot(fd, unit);
    if (slot == 0) return false;
    uint64_t digest = 0;
    sm_box boxes[2];
    for (int i = sm_unit_boxes(pass, unit, boxes); i-- > 0;)
        digest += sm_sink_for(pass->format)->digest(sink, &boxes[i]);
    return slot == sm_digest_as_slot(digest);
}

/* Local. Reads this rank's share of the files back. */
static sm_status check_digests(const sm_course *course, const sm_pass *pass, int fd,
                               sm_ranges *unwritten, sm_error *err)
{
    const uint64_t size = (uint64_t)course->comm->size, rank = (uint64_t)course->comm->rank;
    const sm_comm alone = sm_comm_alone();
    const sm_sink_spec spec = sm_sink_spec_for(course, &alone, pass);
    const sm_sink_ops *ops = sm_sink_for(pass->format);
    sm_sink *sink;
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
    const char *folder = agenda->folder.text;
    SM_TRY(sm_agree(
        course->comm,
        course->comm->rank == 0 ? sm_digests_merge(folder, pass->unit_count, err) : SM_OK, err));
    sm_ranges mine = {0};
    int fd;
    sm_status rc = sm_digests_open(folder, &fd, err);
    if (rc == SM_OK) {
        rc = check_digests(course, pass, fd, &mine, err);
        close(fd);
    }
    rc = sm_agree(course->comm, rc, err);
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
    sm_digest_log_close(&agenda->digests);
}
