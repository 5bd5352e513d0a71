#include "publish/lock.h"

#include "base/clock.h"
#include "base/text.h"
#include "publish/bucket_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The ranks of a job that was just killed can take a moment to go. */
#define PATIENCE_SECONDS 1.0

enum { COMMIT_BYTE = 0, FIRST_ARRAY_BYTE = 1, MOST_KEYS = 1024 };

/* A length of 0 reaches to the end. Gives 0 or the system's reason. */
static int set_range(int fd, int command, short type, uint64_t start, uint64_t length)
{
    struct flock range = {
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)start, .l_len = (off_t)length};
    int outcome;
    do outcome = fcntl(fd, command, &range);
    while (outcome != 0 && errno == EINTR);
    return outcome == 0 ? 0 : errno;
}

static bool is_held(int cause)
{
    return cause == EAGAIN || cause == EACCES;
}

typedef struct {
    const uint64_t *keys;
    size_t count;
    bool commit, force;
} wish;

static int set_ranges(int fd, const wish *w)
{
    if (w->commit) return set_range(fd, F_OFD_SETLKW, F_WRLCK, COMMIT_BYTE, 1);
    if (w->count == 0 || w->count > MOST_KEYS)
        return set_range(fd, F_OFD_SETLK, F_WRLCK, FIRST_ARRAY_BYTE, 0);
    int cause = 0;
    for (size_t i = 0; i < w->count && !cause; i++)
        cause = set_range(fd, F_OFD_SETLK, F_WRLCK, FIRST_ARRAY_BYTE + (w->keys[i] >> 34), 1);
    return cause;
}

/* In a container, every run may have the same number. */
bool sm_process_is_running(long pid)
{
    return pid > 0 && pid != getpid() && (kill((pid_t)pid, 0) == 0 || errno == EPERM);
}

/* The owner is a link to "PID@HOST", which is made and read in one step on any file system. */
static int become_owner(sm_lock *lock, bool force)
{
    char host[256] = "", me[300], other[300] = "", *at;
    sm_path path;
    sm_error ignored;
    gethostname(host, sizeof host - 1);
    snprintf(me, sizeof me, "%ld@%s", (long)getpid(), host);
    if (sm_path_print(&path, &ignored, "%s.owner", lock->path.text) != SM_OK) return ENAMETOOLONG;
    lock->owner = symlink(me, path.text) == 0;
    if (lock->owner || errno != EEXIST) return lock->owner ? 0 : errno;
    if (readlink(path.text, other, sizeof other - 1) < 0) return ENOENT;
    const long pid = strtol(other, &at, 10);
    const bool here = *at == '@' && strcmp(at + 1, host) == 0;
    if (here ? sm_process_is_running(pid) : !force) return here ? EAGAIN : EBUSY;
    unlink(path.text);
    return ENOENT;
}

/* A lock on a file that another job has removed keeps nobody out. */
static bool is_current(const sm_lock *lock)
{
    struct stat about;
    return fstat(lock->fd, &about) == 0 && about.st_ino == sm_path_inode(lock->path.text);
}

/* Gives ENOENT if the file was removed under us, and a new try may do. */
static int try_once(sm_lock *lock, const wish *w)
{
    lock->fd = open(lock->path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock->fd < 0) return errno == EACCES ? EPERM : errno;
    int cause = set_ranges(lock->fd, w);
    if (cause && !is_held(cause)) cause = become_owner(lock, w->force);
    if (!cause && !lock->owner && !is_current(lock)) cause = ENOENT;
    if (!cause) return 0;
    close(lock->fd);
    lock->fd = -1;
    return cause;
}

static sm_status take(sm_lock *lock, const char *area, const wish *w, const char *shown,
                      sm_error *err)
{
    *lock = (sm_lock){.fd = -1};
    SM_TRY(sm_path_print(&lock->path, err, "%s/lock", area));
    const double began = sm_seconds();
    int cause;
    for (;;) {
        SM_TRY(sm_folder_make(area, err));
        cause = try_once(lock, w);
        if (!cause) return SM_OK;
        if ((cause != ENOENT && !is_held(cause)) || sm_seconds() - began > PATIENCE_SECONDS) break;
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    if (is_held(cause))
        return sm_fail(err, SM_INVALID,
                       "another job is writing %s%s; wait for it to end, or choose another output",
                       w->count ? "the same array in " : "", shown);
    if (cause == EBUSY)
        return sm_fail(err, SM_INVALID,
                       "a job on another host is writing %s, or was killed while it did; this file "
                       "system has no locks to tell which. If you know that it has ended, remove "
                       "%s.owner to continue its work, or add --restart",
                       shown, lock->path.text);
    errno = cause;
    const sm_status rc = sm_fail_errno(err, "cannot write beside %s", shown);
    rmdir(area);
    return rc;
}

static sm_status take_store(sm_lock *lock, const char *area, bool force, const char *store,
                            sm_error *err)
{
    SM_TRY(take(lock, area, &(wish){.force = force}, store, err));
    const sm_status rc = sm_bucket_lock_take(lock, store, force, err);
    if (rc != SM_OK) sm_lock_release(lock);
    return rc;
}

sm_status sm_lock_arrays(sm_lock *lock, const char *area, const uint64_t *keys, size_t count,
                         bool force, const char *shown, sm_error *err)
{
    if (sm_is_address(shown)) return take_store(lock, area, force, shown, err);
    return take(lock, area, &(wish){keys, count, false, force}, shown, err);
}

sm_status sm_lock_commit_alone(sm_lock *lock, const char *area, bool force, const char *shown,
                               sm_error *err)
{
    if (sm_is_address(shown)) return take_store(lock, area, force, shown, err);
    return take(lock, area, &(wish){.commit = true, .force = force}, shown, err);
}

sm_status sm_lock_commit(sm_lock *lock, sm_error *err)
{
    if (lock->store) return sm_bucket_lock_check(lock, err);
    errno = lock->owner ? 0 : set_ranges(lock->fd, &(wish){.commit = true});
    return errno ? sm_fail_errno(err, "cannot lock %s", lock->path.text) : SM_OK;
}

void sm_lock_release(sm_lock *lock)
{
    if (lock->fd < 0) return;
    if (lock->store) sm_bucket_lock_release(lock);
    sm_path owner;
    sm_error ignored;
    set_range(lock->fd, F_OFD_SETLK, F_UNLCK, 0, 0);
    if (lock->owner || (set_range(lock->fd, F_OFD_SETLK, F_WRLCK, 0, 0) == 0 && is_current(lock)))
        unlink(lock->path.text);
    if (lock->owner && sm_path_print(&owner, &ignored, "%s.owner", lock->path.text) == SM_OK)
        unlink(owner.text);
    close(lock->fd);
    lock->fd = -1;
    rmdir(sm_path_parent(lock->path.text).text);
}

void sm_lock_abandon(const char *area)
{
    static const char *const names[] = {"lock", "lock.owner"};
    for (size_t i = 0; i < SM_COUNT(names); i++) {
        sm_path path;
        sm_error ignored;
        if (sm_path_print(&path, &ignored, "%s/%s", area, names[i]) == SM_OK) unlink(path.text);
    }
    rmdir(area);
}
