/* The order of the passes. A goal that others wait for gets its pass as soon as it can, and the
 * rest wait for a pass that they can join. */
#include "plan/keeping.h"
#include "plan/planning.h"

#include <math.h>

enum { MOST_TRIES = 4, SMALL_VALUES = 1 << 20 };

/* Whether a temporary is needed for more than being written. */
static bool is_awaited(const sm_planning *p, const sm_temporary *temporary)
{
    for (const sm_pending *other = p->goals; temporary && other < p->goals + p->goal_count; other++)
        for (size_t i = 0;
             i < other->alone.need_count && !other->done &&
             (other->alone.reads_files || other->goal.temporary || other->goal.blocks);
             i++)
            if (other->alone.needs[i] == temporary) return true;
    return false;
}

/* Coordinates come first; then what reads no files, as that frees memory; then the smallest goal
 * that others wait for, as they may then join the larger ones. Gives NULL when all are done. */
static sm_pending *next_goal(const sm_planning *p)
{
    sm_pending *next = NULL;
    for (sm_pending *pending = p->goals; pending < p->goals + p->goal_count; pending++) {
        if (pending->done || !sm_program_is_ready(&pending->alone)) continue;
        if (!pending->alone.reads_files ||
            (pending->goal.member && pending->goal.member->role == SM_ROLE_COORDINATE))
            return pending;
        if (!next ||
            (pending->awaited && (!next->awaited || sm_box_volume(&pending->alone.frame) <
                                                        sm_box_volume(&next->alone.frame))))
            next = pending;
    }
    return next;
}

static sm_status append(sm_planning *p, const sm_pass *pass)
{
    sm_schedule *s = &p->schedule;
    SM_TRY(SM_PUSH(p->compiler->arena, s->passes, s->pass_count, p->err));
    sm_pass *added = &s->passes[s->pass_count - 1];
    *added = *pass;
    added->cost.memory_bytes = sm_add(added->cost.memory_bytes, p->held_bytes);
    sm_pass_claim_scratch(added);
    sm_pass_lay_out_scratch(added);
    for (size_t i = 0; i < added->program.need_count; i++)
        added->program.needs[i]->last_reader = s->pass_count - 1;
    for (size_t i = 0; i < added->program.output_count; i++) {
        sm_temporary *temporary = added->program.outputs[i].goal.temporary;
        if (!temporary) continue;
        temporary->planned = true;
        temporary->writer = temporary->last_reader = s->pass_count - 1;
    }
    return SM_OK;
}

/* A temporary in memory is held until all goals that read it are done. */
static void account_for(sm_planning *p, const sm_pass *pass)
{
    p->held_bytes += sm_pass_kept_bytes(pass);
    for (sm_pending *pending = p->goals; pending < p->goals + p->goal_count; pending++) {
        for (size_t i = 0; pending->done && i < pending->alone.need_count; i++) {
            sm_temporary *temporary = pending->alone.needs[i];
            if (--temporary->readers == 0 && temporary->in_memory)
                p->held_bytes -= sm_node_bytes(temporary->node);
        }
        if (pending->done) pending->alone.need_count = 0;
    }
}

static bool is_minor(const sm_pass *pass)
{
    const sm_program *program = &pass->program;
    const sm_member *member = program->outputs->goal.member;
    if (member && member->role == SM_ROLE_COORDINATE) return true;
    bool from_reductions = program->need_count > 0;
    for (size_t i = 0; i < program->need_count; i++)
        from_reductions &= program->needs[i]->node->kind >= SM_NODE_REDUCE;
    return !program->reads_files && !sm_pass_is_symmetric(pass) &&
           (from_reductions || sm_box_volume(&program->frame) <= SMALL_VALUES);
}

static sm_status plan_pass(sm_planning *p, sm_pending *seed)
{
    sm_pass pass;
    sm_pending *host = sm_find_host(p, seed);
    const bool delayed = host->delayed;
    SM_TRY(seed->goal.blocks ? sm_plan_blocks(p, seed->goal, &pass)
                             : sm_group_goals(p, host, &pass));
    seed->done |= seed->goal.blocks;
    p->schedule.price += sm_pass_price(&pass);
    if (!isfinite(p->schedule.price)) {
        sm_goal goal = (seed->goal.blocks ? seed : host)->goal;
        sm_phrase what = {""};
        if (goal.member) goal.target = &goal.member->target;
        sm_name_goal(p->result, &goal, &what);
        return sm_arena_print(p->compiler->arena, &p->schedule.too_large, p->err, "%s", what.text);
    }

    sm_limits limits = sm_planning_limits(p);
    limits.ranks = (uint64_t)p->resources->ranks;
    pass.minor = is_minor(&pass);
    SM_TRY(sm_name_pass(p, delayed, &pass));
    SM_TRY(sm_pass_spread(&pass, p->compiler, &limits, p->err));
    for (size_t i = 0; i < pass.stage_count; i++) SM_TRY(append(p, &pass.stages[i]));
    SM_TRY(append(p, &pass));
    account_for(p, &pass);
    return SM_OK;
}

/* Gives up once the price reaches `limit`. */
static sm_status plan_passes(sm_planning *p, double limit)
{
    SM_TRY(sm_find_goals(p));
    for (sm_pending *pending = p->goals; pending < p->goals + p->goal_count; pending++)
        pending->awaited = is_awaited(p, pending->goal.temporary);
    for (sm_pending *next; p->schedule.price < limit && (next = next_goal(p));)
        SM_TRY(plan_pass(p, next));
    return SM_OK;
}

/* Threads get the memory that is left, so they change no tile. */
static void grant_threads(sm_pass *pass, const sm_resources *resources)
{
    const sm_program *program = &pass->program;
    const uint64_t alone = pass->cost.memory_bytes;
    for (pass->threads = resources->threads; pass->threads > 0; pass->threads--) {
        pass->cost.memory_bytes = alone;
        for (const sm_program_output *o = program->outputs;
             o < program->outputs + program->output_count; o++) {
            if (!o->goal.target) continue;
            const sm_box room = sm_output_room(pass, o);
            pass->cost.memory_bytes =
                sm_add(pass->cost.memory_bytes,
                       resources->sink->work_bytes(o->goal.target, room.count, pass->threads) -
                           resources->sink->work_bytes(o->goal.target, room.count, 1));
        }
        if (pass->cost.memory_bytes <= resources->budget_bytes || pass->threads == 1) return;
    }
}

/* The layout of scratch counts, as a pass on other ranks may want other pieces. */
static uint64_t signature_of(const sm_pass *pass, uint64_t place)
{
    const sm_program *program = &pass->program;
    const size_t extents = (size_t)program->frame.ndim * sizeof(uint64_t);
    uint64_t hash = sm_hash(sm_hash(place, program->frame.count, extents), pass->unit, extents);
    hash = sm_hash(sm_hash(hash, pass->tile, extents), pass->cell, extents);
    for (const sm_program_output *o = program->outputs;
         o < program->outputs + program->output_count; o++) {
        const sm_temporary *temporary = o->goal.temporary;
        const uint64_t words[] = {o->goal.scope, o->type, o->goal.node->digest,
                                  o->goal.reduces ? o->goal.node->id : 0};
        hash = sm_hash_text(sm_hash(hash, words, sizeof words),
                            o->goal.member ? o->goal.target->name : "");
        if (!temporary || temporary->in_memory) continue;
        hash = sm_hash(hash, temporary->reader_unit, sizeof temporary->reader_unit);
        hash = sm_hash(hash, temporary->reader_tile, sizeof temporary->reader_tile);
    }
    return hash;
}

static void finish(sm_schedule *schedule, const sm_resources *resources)
{
    uint64_t place = 0;
    for (sm_pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count; pass++) {
        const sm_program *program = &pass->program;
        for (const sm_program_output *o = program->outputs;
             o < program->outputs + program->output_count; o++)
            if (o->goal.member) o->goal.member->target = *o->goal.target;
        if (sm_pass_compresses(pass)) grant_threads(pass, resources);
        schedule->memory_bytes = sm_max(schedule->memory_bytes, pass->cost.memory_bytes);
        if (pass->serves_next) continue;
        pass->signature = signature_of(pass, ++place);
        for (sm_pass *stage = pass - pass->stage_count; stage < pass; stage++)
            stage->signature = signature_of(stage, pass->signature + stage->staged_leaf);
    }
}

/* Reductions are first made in cells wherever they can be, and then only ever shorter ones. */
static sm_status schedule_with(sm_result *result, const sm_resources *resources,
                               const sm_keeping *keeping, sm_arena *arena, sm_schedule *schedule,
                               sm_error *err)
{
    sm_compiler compiler = {result->graph, arena, .most_spanned = SM_MOST_SPANNED,
                            .most_resident_bytes = resources->budget_bytes / 8,
                            .lists.borrows = true};
    for (size_t i = 0; i < keeping->count; i++)
        if (keeping->choices[i].kept)
            SM_TRY(sm_compiler_keep(&compiler, keeping->choices[i].node, err));
    *schedule = (sm_schedule){.price = INFINITY};
    for (int tries = 1; tries <= MOST_TRIES; tries++) {
        sm_planning p = {result,
                         resources,
                         &compiler,
                         {resources->sink, resources->budget_bytes},
                         .held_bytes = resources->held_bytes +
                                       resources->transfers *
                                           sm_storage_memory_bytes(resources->budget_bytes),
                         .err = err};
        /* Later tries have more passes, which storage that is slower than assumed makes dear. */
        const double limit = schedule->price / 1.5;
        SM_TRY(plan_passes(&p, limit));
        if (p.schedule.price < limit || !isfinite(schedule->price)) *schedule = p.schedule;
        if (compiler.longest_spanned == 0) break;
        compiler.most_spanned = tries + 1 < MOST_TRIES ? compiler.longest_spanned - 1 : 0;
    }
    return SM_OK;
}

static sm_status price_keeping(sm_result *result, const sm_resources *resources,
                               const sm_keeping *keeping, double *price, sm_error *err)
{
    sm_arena arena = {0};
    sm_schedule schedule = {0};
    const sm_status rc = schedule_with(result, resources, keeping, &arena, &schedule, err);
    sm_arena_free(&arena);
    *price = schedule.price;
    return rc;
}

sm_status sm_schedule_make(sm_result *result, const sm_resources *resources, sm_arena *arena,
                           sm_schedule *schedule, sm_error *err)
{
    sm_keeping keeping;
    SM_TRY(sm_keeping_choose(result, resources, price_keeping, arena, &keeping, err));
    SM_TRY(schedule_with(result, resources, &keeping, arena, schedule, err));
    finish(schedule, resources);
    return SM_OK;
}

sm_status sm_schedule_least_budget(sm_result *result, const sm_resources *resources,
                                   uint64_t *bytes, sm_error *err)
{
    uint64_t low = resources->budget_bytes / SM_MIB, high = 0; /* too small, and enough */
    while (high ? high - low > 1 : low < SM_MAX_EXTENT / SM_MIB) {
        const uint64_t middle = high ? (low + high) / 2 : 2 * low + 1;
        const sm_resources trial = {
            resources->sink, middle * SM_MIB, resources->held_bytes, 1, 1, resources->transfers};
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
