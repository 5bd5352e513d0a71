/* The thread that runs requests through libcurl, many at a time, and tries them again. It starts
 * with the first request, and calls no MPI. */
#include "base/clock.h"
#include "storage/exchange.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_PAUSE_SECONDS 0.1
#define LONGEST_PAUSE_SECONDS 5.0

typedef struct {
    sm_request *first, **end;
} queue;

static struct {
    pthread_mutex_t mutex; /* for `arrived`, `closing`, and a request's `ended` and `abandoned` */
    pthread_cond_t ended;
    queue arrived;
    bool running, closing;
    pthread_t thread;
    CURLM *multi;

    /* The thread's own. */
    sm_client client;
    sm_request *requests; /* in the order of their coming */
    int active;
    int allowed; /* halves when the server throttles, and grows with each success */
    unsigned seed;
} transport = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void end_attempt(sm_request *request)
{
    CURL *handle = sm_exchange_handle(request);
    if (handle) curl_multi_remove_handle(transport.multi, handle);
    transport.active -= handle != NULL;
    sm_exchange_end(request);
}

/* Hands the request at `link` back to its owner, if it has one. */
static void retire(sm_request **link)
{
    sm_request *request = *link;
    *link = request->next;
    end_attempt(request);
    pthread_mutex_lock(&transport.mutex);
    const bool abandoned = request->abandoned, awaited = request->awaited;
    request->ended = true;
    pthread_mutex_unlock(&transport.mutex);
    if (abandoned) sm_request_destroy(request);
    if (awaited) pthread_cond_signal(&transport.ended);
}

/* Starts what may start, and gives the seconds until a pause ends. The request that the rank is
 * waiting for needs no turn. */
static double start_attempts(void)
{
    const double now = sm_seconds();
    double pause = 1;
    for (sm_request **link = &transport.requests, *r; (r = *link);) {
        const bool has_turn = r->awaited || (transport.active < transport.allowed &&
                                             transport.active < r->connections);
        bool over = r->abandoned || (r->withdrawn && !r->exchange);
        if (!r->exchange && r->not_before > now) pause = fmin(pause, r->not_before - now);
        if (!over && !r->exchange && r->not_before <= now && has_turn) {
            CURL *handle = sm_exchange_begin(&transport.client, r);
            transport.active += handle != NULL;
            over = !handle || curl_multi_add_handle(transport.multi, handle) != CURLM_OK;
        }
        if (over)
            retire(link);
        else
            link = &r->next;
    }
    return pause;
}

/* Pauses double, and are spread so that ranks do not come back together. */
static bool schedule_retry(sm_request *r)
{
    if (r->not_before < 0) return true;
    if (r->once || r->attempts >= transport.client.settings.attempts) {
        if (!r->once) sm_phrase_append(&r->reason, ", and trying again did not help");
        return false;
    }
    const double longest = fmin(LONGEST_PAUSE_SECONDS, ldexp(FIRST_PAUSE_SECONDS, r->attempts - 1));
    const double share = 0.5 + 0.5 * rand_r(&transport.seed) / RAND_MAX;
    r->not_before = fmax(r->not_before, sm_seconds() + share * longest);
    free(r->location); /* where it was sent may have expired */
    r->location = NULL;
    r->redirects = 0;
    return true;
}

static void conclude(CURL *handle, CURLcode outcome)
{
    sm_request **link = &transport.requests;
    while (sm_exchange_handle(*link) != handle) link = &(*link)->next;
    sm_request *r = *link;
    r->not_before = 0;
    const sm_verdict verdict = sm_exchange_judge(&transport.client, r, outcome);
    if (verdict == SM_THROTTLED) transport.allowed = transport.active / 2 + 1;
    if (verdict == SM_ENDED && transport.allowed < r->connections) transport.allowed++;
    if (verdict != SM_ENDED && schedule_retry(r))
        end_attempt(r);
    else
        retire(link);
}

/* Gives false once the thread is to end. */
static bool take_arrivals(void)
{
    sm_request **end = &transport.requests;
    while (*end) end = &(*end)->next;
    pthread_mutex_lock(&transport.mutex);
    *end = transport.arrived.first;
    transport.arrived = (queue){NULL, &transport.arrived.first};
    const bool closing = transport.closing;
    pthread_mutex_unlock(&transport.mutex);
    return !closing || transport.requests;
}

static void *run(void *unused)
{
    while (take_arrivals()) {
        const double pause = start_attempts();
        int count;
        bool concluded = false;
        curl_multi_perform(transport.multi, &count);
        for (const CURLMsg *m; (m = curl_multi_info_read(transport.multi, &count));
             concluded = true)
            conclude(m->easy_handle, m->data.result);
        if (!concluded && (transport.requests || take_arrivals()))
            curl_multi_poll(transport.multi, NULL, 0, (int)(1000 * pause) + 1, NULL);
    }
    return unused;
}

/* Signals are for the rank's own thread. */
static bool begin_thread(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) return false;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&transport.ended, &attributes);
    pthread_condattr_destroy(&attributes);
    transport.arrived = (queue){NULL, &transport.arrived.first};
    transport.closing = false;
    transport.allowed = INT_MAX;
    transport.seed = (unsigned)getpid();
    transport.multi = curl_multi_init();
    if (!transport.multi) return false;
    curl_multi_setopt(transport.multi, CURLMOPT_MAXCONNECTS, 72L);
    sm_store_settings_load(&transport.client.settings);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    transport.running = pthread_create(&transport.thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return transport.running;
}

void sm_request_start(sm_request *request)
{
    if (!transport.running && !begin_thread()) {
        request->reason = (sm_phrase){"libcurl or its thread could not be started"};
        request->failed = true;
        request->ended = true;
        return;
    }
    pthread_mutex_lock(&transport.mutex);
    *transport.arrived.end = request;
    transport.arrived.end = &request->next;
    pthread_mutex_unlock(&transport.mutex);
    curl_multi_wakeup(transport.multi);
}

bool sm_request_wait(sm_request *request, double seconds)
{
    if (request->ended) return true;
    const double end = sm_seconds() + seconds;
    const struct timespec deadline = {(time_t)end, (long)(1e9 * (end - floor(end)))};
    pthread_mutex_lock(&transport.mutex);
    request->awaited = true;
    curl_multi_wakeup(transport.multi);
    while (!request->ended &&
           pthread_cond_timedwait(&transport.ended, &transport.mutex, &deadline) == 0) {
    }
    pthread_mutex_unlock(&transport.mutex);
    return request->ended;
}

bool sm_request_abandon(sm_request *request)
{
    if (request->ended) return false;
    pthread_mutex_lock(&transport.mutex);
    const bool left = !request->ended;
    request->abandoned = left;
    pthread_mutex_unlock(&transport.mutex);
    curl_multi_wakeup(transport.multi);
    return left;
}

void sm_requests_end(void)
{
    if (!transport.running) return;
    pthread_mutex_lock(&transport.mutex);
    transport.closing = true;
    pthread_mutex_unlock(&transport.mutex);
    curl_multi_wakeup(transport.multi);
    pthread_join(transport.thread, NULL);
    transport.running = false;
    curl_multi_cleanup(transport.multi);
    curl_global_cleanup();
    pthread_cond_destroy(&transport.ended);
    sm_store_settings_free(&transport.client.settings);
    transport.client = (sm_client){0};
}
