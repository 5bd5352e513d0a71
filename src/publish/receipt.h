/* A receipt says that a result is published, until all of its job's are. It is written just before
 * the commit, and counts only while the output holds the very array that was staged. All local. */
#pragma once

#include "journal/journal.h"
#include "publish/entry.h"

/* Changes when the array is replaced or lengthened, but not when it is moved. 0 if it is absent. */
uint64_t sm_array_mark(sm_format format, const char *output, const char *name);

sm_status sm_receipt_save(const sm_spec *spec, const sm_entry *entry, const sm_journal *journal,
                          sm_error *err);

/* Gives whether one counts, and then whether the inputs are still those that it was for. */
bool sm_receipt_find(const sm_spec *spec, const sm_entry *entry, bool *current);

void sm_receipt_remove(const sm_entry *entry);
