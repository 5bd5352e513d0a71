/* Lets a staged HDF5 file outlive a kill while its metadata changes, which is as arrays are defined
 * and as compressed ones are written. The bytes that will be overwritten are saved first, and the
 * next run puts them back. All local, on the rank that holds the lock. */
#pragma once

#include "format/sink.h"
#include "journal/journal.h"

typedef struct {
    const sm_journal *journal;
    uint64_t steps; /* saved so far */
    sm_guard guard;
} sm_undo;

/* Around the defining of a result. With `worth_keeping`, the guard saves what is overwritten.
 * Ending takes the status so far, and frees `undo`. */
sm_status sm_undo_begin_define(sm_undo *undo, const sm_journal *journal, uint64_t key,
                               bool worth_keeping, sm_error *err);
sm_status sm_undo_end_define(sm_undo *undo, uint64_t key, sm_status status, sm_error *err);

bool sm_undo_is_defined(const sm_journal *journal, uint64_t key);

/* Around each attempt at a pass that endangers the file. A kill undoes all attempts at it. */
sm_status sm_undo_begin_pass(const sm_journal *journal, uint64_t key, uint64_t signature,
                             sm_error *err);
sm_status sm_undo_end_pass(const sm_journal *journal, bool finished, sm_error *err);

/* Undoes a change that was cut off. Where that cannot be done, it drops the staged file. */
sm_status sm_undo_recover(const sm_journal *journal, sm_error *err);
