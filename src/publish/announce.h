/* Outputs may lie in a Zarr store, whose consolidated metadata must then list them. Rewriting that
 * after each of many would take quadratic time, so new ones are announced together. */
#pragma once

#include "comm/comm.h"
#include "publish/entry.h"

/* Pure. An array that is replaced cannot wait, as the old metadata would have it misread. */
bool sm_announce_can_wait(const sm_batch *batch);

/* Collective. Follows the writing of all of several outputs, whose status it takes, and gives the
 * last. */
sm_status sm_announce(const sm_comm *comm, const sm_entry *entries, size_t count, sm_status status,
                      sm_error *err);
