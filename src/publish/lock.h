/* Keeps two jobs from writing the same arrays. Locks are byte ranges of one file in the output's
 * area, so they end with their process, however it dies. All local. */
#pragma once

#include "base/file.h"

typedef struct {
    sm_path path;
    int fd;     /* or -1 */
    bool owner; /* the file system has no locks, and an owner's file stands for all of them */
    const char *store; /* in S3, which is locked too (publish/bucket_lock.h); or NULL */
    uint64_t token;
} sm_lock;

/* Locks the arrays with these keys, or the whole output if there are none; makes the area. Gives
 * SM_INVALID if another job has one. `shown` is the output, for messages. With `force`, an owner
 * on another host is taken to be dead. An address is always locked whole. */
sm_status sm_lock_arrays(sm_lock *lock, const char *area, const uint64_t *keys, size_t count,
                         bool force, const char *shown, sm_error *err);

/* Waits until no other job is publishing. The first form is for a lock that has arrays. */
sm_status sm_lock_commit(sm_lock *lock, sm_error *err);
sm_status sm_lock_commit_alone(sm_lock *lock, const char *area, bool force, const char *shown,
                               sm_error *err);

/* Whether another process on this host has that number. */
bool sm_process_is_running(long pid);

/* Also removes the area, if nothing is left in it. */
void sm_lock_release(sm_lock *lock);

/* Removes the lock on a whole output for the rank that holds it, which is about to be killed. */
void sm_lock_abandon(const char *area);
