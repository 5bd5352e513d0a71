#include "publish/bucket_lock.h"

#include "format/zarr/bucket.h"
#include "journal/record.h"
#include "storage/bucket.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* The object's text is "TOKEN PID HOST". The token is kept in the area, and stands for that. */
static sm_status locate(const sm_lock *lock, sm_path *object, sm_path *token, sm_error *err)
{
    SM_TRY(sm_path_print(object, err, "%s/" SM_BUCKET_AREA "/lock", lock->store));
    return sm_path_print(token, err, "%s.token", lock->path.text);
}

static sm_status find_token(const char *path, uint64_t *token, sm_error *err)
{
    if (sm_record_load_since(path, 1, token, sizeof *token)) return SM_OK;
    if (getrandom(token, sizeof *token, 0) < 0) return sm_fail_errno(err, "cannot draw a number");
    return sm_record_save(path, &(sm_record_part){token, sizeof *token}, 1, true, err);
}

static bool is_mine(const sm_lock *lock, const sm_small_object *found)
{
    return found->version[0] && strtoull(found->text, NULL, 16) == lock->token;
}

static sm_status check_vacant(const sm_lock *lock, const sm_small_object *found, const char *host,
                              bool force, sm_error *err)
{
    if (!found->version[0] || is_mine(lock, found)) return SM_OK;
    char *rest;
    const long pid = strtol(found->text + strcspn(found->text, " "), &rest, 10);
    const bool here = *rest == ' ' && strcmp(rest + 1, host) == 0;
    if (here ? !sm_process_is_running(pid) : force) return SM_OK;
    sm_error_set(err, SM_INVALID, "another job is writing %s", lock->store);
    if (here)
        sm_error_append(err, "; wait for it to end, or choose another output");
    else
        sm_error_append(err,
                        " from another host, or was killed while it did. If you know that it has "
                        "ended, run it again in its working directory, or add --restart");
    return SM_INVALID;
}

/* A write whose reply was lost is refused when it is sent again, so a look has the last word. */
static sm_status acquire(const sm_lock *lock, const char *object, bool force, sm_error *err)
{
    char host[128] = "";
    gethostname(host, sizeof host - 1);
    sm_phrase me = {{0}};
    sm_phrase_append(&me, "%016" PRIx64 " %ld %s", lock->token, (long)getpid(), host);
    bool done = false;
    for (int tries = 0; tries < 3 && !done; tries++) {
        sm_small_object found;
        SM_TRY(sm_bucket_look(object, &found, err));
        if (strcmp(found.text, me.text) == 0) return SM_OK;
        SM_TRY(check_vacant(lock, &found, host, force, err));
        SM_TRY(sm_bucket_swap(object, found.version, me.text, &done, err));
    }
    return done ? SM_OK : sm_fail(err, SM_INVALID, "other jobs keep taking the lock %s", object);
}

sm_status sm_bucket_lock_take(sm_lock *lock, const char *store, bool force, sm_error *err)
{
    sm_path object, token;
    lock->store = store;
    sm_status rc = locate(lock, &object, &token, err);
    if (rc == SM_OK) rc = find_token(token.text, &lock->token, err);
    if (rc == SM_OK) rc = acquire(lock, object.text, force, err);
    sm_storage_forget(); /* another job may have published until now */
    return rc;
}

sm_status sm_bucket_lock_check(const sm_lock *lock, sm_error *err)
{
    sm_path object, token;
    sm_small_object found;
    SM_TRY(locate(lock, &object, &token, err));
    SM_TRY(sm_bucket_look(object.text, &found, err));
    if (is_mine(lock, &found)) return SM_OK;
    return sm_fail(err, SM_FAILED, "another job has taken over %s, so nothing was published",
                   lock->store);
}

/* If the object may be left, so is the token, by which the next run takes over. */
void sm_bucket_lock_release(sm_lock *lock)
{
    sm_path object, token;
    sm_small_object found;
    sm_error ignored;
    if (locate(lock, &object, &token, &ignored) == SM_OK &&
        sm_bucket_look(object.text, &found, &ignored) == SM_OK &&
        (!is_mine(lock, &found) ||
         sm_bucket_settle(sm_bucket_remove(object.text, &ignored), &ignored) == SM_OK))
        unlink(token.text);
    lock->store = NULL;
}
