#include "plan/schedule.h"

#include "base/checked.h"
#include "plan/layout.h"
#include "plan/route.h"

#include <math.h>
#include <string.h>

typedef enum { ALL_LOCAL, REFERENCES_LOCAL, SHORT_LOCAL, NONE_LOCAL, CHOICES } locality;

/* An operand can be measured in cells if every later pass sees all of its axes. */
static sm_status choose_locals(const sm_program *p, locality choice, sm_arena *arena, bool *local,
                               sm_error *err)
{
    sm_axes narrowed = 0, span = 0;
    uint64_t shape[SM_MAX_DIMS] = {0};
    for (size_t i = p->op_count; i-- > 0;) {
        const sm_op *op = &p->ops[i];
        if (!sm_op_has_operand(op)) continue;
        sm_view domain;
        SM_TRY(sm_program_domain(p, op->index_axis < 0 ? i : i + 1, arena, &domain, err));
        for (int a = 0; a < domain.ndim; a++)
            if (sm_axes_has(op->axes, a))
                shape[a] = sm_max(p->outline.shape[a], domain.axes[a].pick.count);
        const uint64_t most = choice == SHORT_LOCAL ? 1024 : SM_MOST_SPANNED;
        local[i] = choice != NONE_LOCAL && (choice != REFERENCES_LOCAL || op->index_axis >= 0) &&
                   !(op->axes & (narrowed | sm_program_cut_after(p, i))) &&
                   sm_extent_on(domain.ndim, shape, span | op->axes) <= most;
        if (local[i]) span |= op->axes;
        if (!local[i] && op->index_axis >= 0) narrowed |= op->axes;
    }
    return SM_OK;
}

static sm_status choose_route(sm_route *route, sm_schedule *best, sm_error *err)
{
    const sm_program *program = &route->result->program;
    const size_t count = program->op_count;
    bool *choices;
    SM_TRY(SM_NEW(route->arena, choices, CHOICES * count, err));
    *best = (sm_schedule){.price = INFINITY};
    for (locality choice = ALL_LOCAL; choice < CHOICES; choice++) {
        bool *local = choices + choice * count, tried = false;
        SM_TRY(choose_locals(program, choice, route->arena, local, err));
        for (size_t earlier = 0; earlier < choice; earlier++)
            tried |= memcmp(choices + earlier * count, local, count) == 0;
        if (tried) continue;
        sm_schedule schedule;
        route->local = local;
        SM_TRY(sm_route_plan(route, &schedule, err));
        /* Later routes have more passes, which storage that is slower than assumed makes dear. */
        if (1.5 * schedule.price < best->price) *best = schedule;
    }
    return SM_OK;
}

/* Threads get the memory that is left, so they change no tile. */
static void grant_threads(sm_pass *pass, const sm_means *means)
{
    const sm_sink_ops *sink = sm_sink_for(pass->format);
    const uint64_t *tile = pass->tile + pass->box.ndim - pass->target.ndim;
    const uint64_t rest = pass->cost.memory_bytes - sink->work_bytes(&pass->target, tile, 1);
    for (pass->threads = means->threads; pass->threads > 1; pass->threads--)
        if (sm_add(rest, sink->work_bytes(&pass->target, tile, pass->threads)) <=
            means->budget_bytes)
            break;
    pass->cost.memory_bytes = rest + sink->work_bytes(&pass->target, tile, pass->threads);
}

sm_status sm_schedule_make(sm_result *result, const sm_means *means, sm_arena *arena,
                           sm_schedule *schedule, sm_error *err)
{
    sm_route route = {result, means, arena, sm_view_survey(&result->program.view), NULL};
    SM_TRY(sm_layout_check(result, err));
    SM_TRY(choose_route(&route, schedule, err));
    for (sm_pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count; pass++) {
        if (pass->member) pass->member->target = pass->target;
        if (pass->member && pass->target.compressor.kind != SM_COMPRESS_NONE)
            grant_threads(pass, means);
        for (const sm_pass *part = pass; part; part = part->filling)
            schedule->memory_bytes = sm_max(schedule->memory_bytes, part->cost.memory_bytes);
    }
    return SM_OK;
}

sm_status sm_schedule_least_budget(sm_result *result, const sm_means *means, uint64_t *bytes,
                                   sm_error *err)
{
    uint64_t low = means->budget_bytes / SM_MIB, high = 0; /* too small, and enough */
    while (high ? high - low > 1 : low < SM_MAX_EXTENT / SM_MIB) {
        const uint64_t middle = high ? (low + high) / 2 : 2 * low + 1;
        const sm_means trial = {middle * SM_MIB, means->held_bytes, 1, 1};
        sm_arena arena = {0};
        sm_schedule schedule;
        const sm_status rc = sm_schedule_make(result, &trial, &arena, &schedule, err);
        sm_arena_free(&arena);
        SM_TRY(rc);
        *(isfinite(schedule.price) ? &high : &low) = middle;
    }
    *bytes = high * SM_MIB;
    return SM_OK;
}
