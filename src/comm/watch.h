/* A watch over collective calls of a library that may never return after an error on one rank, on
 * that rank either. Once a call has lasted some seconds, a thread asks every second whether there
 * is a reason. If so it calls the handler's `before_abort` and ends the process, and the launcher
 * then ends the others. That thread may not call MPI, not even MPI_Abort. All local. */
#pragma once

#include "comm/comm.h"

#include <pthread.h>

/* Runs on the watch's thread. `cause` is the errno of the thread that is in the call. */
typedef sm_status sm_diagnose(const void *user, int cause, sm_error *err);

/* Starts zeroed but for the first four. */
typedef struct {
    const sm_comm *comm;
    const sm_abort_handler *on_abort;
    sm_diagnose *diagnose;
    const void *user;

    bool running;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t ended;
    const volatile int *cause; /* NULL between calls */
    int seconds;               /* that the call has lasted */
} sm_watch;

/* With one rank, or if no thread can be had, nothing is watched. */
void sm_watch_begin(sm_watch *watch);
void sm_watch_end(sm_watch *watch);

/* Around each call. Entering clears errno. */
void sm_watch_enter(sm_watch *watch);
void sm_watch_leave(sm_watch *watch);
