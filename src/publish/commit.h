/* Publishing, in a way that the next run can finish. All local. */
#pragma once

#include "format/sink.h"
#include "journal/journal.h"

/* Records the arrays and makes them. The caller has the commit lock, and has synced the staged
 * output. `old_stamp` is that of the HDF5 file that the staged one is a copy of. Gives SM_INVALID
 * if something is in the way, which trying again would not help. */
sm_status sm_commit(const sm_journal *journal, const sm_output *output, uint64_t old_stamp,
                    const sm_staged_array *arrays, size_t count, sm_error *err);

/* Drops the record of a commit that has changed nothing, so that no other job makes it. */
void sm_commit_withdraw(const sm_journal *journal);

/* Finishes any commit to the output at `resolved` that a dead job left. `force` is as for locks. */
sm_status sm_commit_recover(const char *resolved, bool force, sm_notes *notes, sm_error *err);

/* Refuses an output file that another program has open for writing, as a commit would. */
sm_status sm_commit_check_idle(const char *path, sm_error *err);
