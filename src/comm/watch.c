#include "comm/watch.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

static void *keep_watch(void *user)
{
    sm_watch *watch = user;
    pthread_mutex_lock(&watch->mutex);
    while (watch->running) {
        struct timespec until;
        sm_error err;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
        if (pthread_cond_timedwait(&watch->ended, &watch->mutex, &until) != ETIMEDOUT) continue;
        if (watch->cause && ++watch->seconds > sm_comm_patience(watch->comm) &&
            watch->diagnose(watch->user, *watch->cause, &err) != SM_OK) {
            watch->on_abort->before_abort(watch->on_abort->user, &err);
            _exit(SM_FAILED);
        }
    }
    pthread_mutex_unlock(&watch->mutex);
    return NULL;
}

void sm_watch_begin(sm_watch *watch)
{
    if (watch->comm->size == 1) return;
    watch->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    watch->ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    watch->running = true;
    if (pthread_create(&watch->thread, NULL, keep_watch, watch) != 0) watch->running = false;
}

void sm_watch_end(sm_watch *watch)
{
    if (!watch->running) return;
    pthread_mutex_lock(&watch->mutex);
    watch->running = false;
    pthread_cond_signal(&watch->ended);
    pthread_mutex_unlock(&watch->mutex);
    pthread_join(watch->thread, NULL);
}

static void set_cause(sm_watch *watch, const int *cause)
{
    if (!watch->running) return;
    pthread_mutex_lock(&watch->mutex);
    watch->cause = cause;
    watch->seconds = 0;
    pthread_mutex_unlock(&watch->mutex);
}

void sm_watch_enter(sm_watch *watch)
{
    errno = 0;
    set_cause(watch, &errno);
}

void sm_watch_leave(sm_watch *watch)
{
    set_cause(watch, NULL);
}
