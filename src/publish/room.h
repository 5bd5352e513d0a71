/* Refuses results that plainly cannot fit on the disk, before any work is done. All local. */
#pragma once

#include "publish/entry.h"
#include "script/result.h"

/* Sets the entry's `disk_bytes`, and refuses a matrix that is too large by itself. */
sm_status sm_room_measure(sm_entry *entry, const sm_result *result, sm_error *err);

/* Adds up entries, which are in the order of their outputs. */
sm_status sm_room_check(const sm_entry *entries, size_t count, sm_error *err);
