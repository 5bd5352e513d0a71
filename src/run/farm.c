#include "run/farm.h"

#include "base/checked.h"
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

#define BRIEF_WORK 2e7 /* nanoseconds that are not worth sharing */

static int largest_first(const void *a, const void *b)
{
    const sm_batch *x = a, *y = b;
    return x->work != y->work ? (x->work < y->work) - (x->work > y->work)
                              : (x->entries > y->entries) - (x->entries < y->entries);
}

/* Back and forth over the ranks, which evens out sizes that fall. */
static bool is_mine(const sm_comm *comm, size_t index)
{
    const size_t size = (size_t)comm->size, turn = index % (2 * size);
    return (turn < size ? turn : 2 * size - 1 - turn) == (size_t)comm->rank;
}

static sm_status run_alone(sm_context *context, const sm_comm *comm, const sm_batch *batches,
                           size_t count, sm_batch_run *run, void *user, sm_error *err)
{
    const sm_comm alone = sm_comm_alone();
    char what[64];
    snprintf(what, sizeof what, "%s %zu results",
             context->purpose == SM_TO_RUN ? "write" : "verify", count);
    sm_farm farm = {.pulse = sm_pulse_begin(comm, NULL),
                    .what = what,
                    .portion = context->portion,
                    .began = sm_seconds()};
    for (size_t i = 0; i < count; i++) farm.total = sm_add(farm.total, batches[i].bytes);
    context->farm = &farm;

    sm_status rc = SM_OK;
    for (size_t i = 0; i < count && rc == SM_OK; i++) {
        if (!is_mine(comm, i)) continue;
        farm.current = batches[i].bytes;
        context->portion = (sm_portion){0, 1};
        rc = sm_context_check_stop(context, err);
        if (rc == SM_OK) rc = run(user, &alone, &batches[i], err);
        farm.done += farm.current;
    }
    sm_error unheard;
    while (!sm_pulse_finish(&farm.pulse, farm.done,
                            rc != SM_OK ? rc : sm_context_check_stop(context, &unheard)))
        sm_context_farm_progress(context);
    context->farm = NULL;
    json_array_append_new(context->pass_times,
                          json_pack("{ss sf}", "what", what, "seconds", sm_seconds() - farm.began));
    return sm_agree(comm, rc, err);
}

sm_status sm_run_batches(sm_context *context, const sm_comm *comm, sm_batch *batches, size_t count,
                         sm_batch_run *run, void *user, sm_error *err)
{
    if (count) qsort(batches, count, sizeof *batches, largest_first);
    double rest = 0;
    for (size_t i = 0; i < count; i++) rest += batches[i].work;
    const sm_portion whole = context->portion;
    const double total = rest;
    size_t shared = 0;
    for (; shared < count; rest -= batches[shared++].work) {
        const double work = batches[shared].work;
        if (!context->farm && count - shared > 1 &&
            (work < BRIEF_WORK || work * comm->size < 1.25 * rest))
            break;
        context->portion = sm_portion_of(whole, total - rest, work, total);
        SM_TRY(run(user, comm, &batches[shared], err));
    }
    context->portion = sm_portion_of(whole, total - rest, rest, total);
    return shared < count
               ? run_alone(context, comm, batches + shared, count - shared, run, user, err)
               : SM_OK;
}
