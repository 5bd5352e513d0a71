/* Keeps a second job out of a store in S3, by an object that only one can make. It does not end
 * with its process, so it says who made it. All local, and for one who holds the lock of the area.
 */
#pragma once

#include "publish/lock.h"

/* Takes over from a holder that used this area, or that has ended on this host. With `force`, one
 * on another host is taken to be dead. */
sm_status sm_bucket_lock_take(sm_lock *lock, const char *store, bool force, sm_error *err);

/* Fails if another job has taken over. */
sm_status sm_bucket_lock_check(const sm_lock *lock, sm_error *err);
void sm_bucket_lock_release(sm_lock *lock);
