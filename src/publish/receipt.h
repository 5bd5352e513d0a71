/* A receipt says that a result is published, until all of its job's are. It is written just before
 * the commit, and counts only while the output holds the very array that was staged. All local. */
#pragma once

#include "journal/journal.h"
#include "publish/entry.h"

sm_status sm_receipt_save(const sm_spec *spec, const sm_entry *entry, const sm_journal *journal,
                          sm_error *err);

/* Gives whether one counts, and then whether the inputs are still those that it was for. */
bool sm_receipt_find(const sm_spec *spec, const sm_entry *entry, bool *current);

void sm_receipt_remove(const sm_entry *entry);
