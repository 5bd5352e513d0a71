/* What a result takes: its members, and the temporaries that they need. */
#include "graph/matrices.h"
#include "kernel/window.h"
#include "plan/compilation.h"
#include "plan/planning.h"

#include <math.h>

enum {
    MOST_BLOCK_SIDE = 2048,
    LEAST_BLOCK_SIDE = 16,
    PAIRS_BLOCK_SIDE = 256,
    MOST_CROPS = 8,             /* each reaches the reductions that the last ones need */
    MOST_SHARED_VARIABLES = 512 /* without a look at what blocks would cost */
};

#define BRIEF_WORK 5e6 /* nanoseconds, that are not worth a file in scratch */

bool sm_program_is_ready(const sm_program *program)
{
    for (size_t i = 0; i < program->need_count; i++)
        if (!program->needs[i]->planned) return false;
    return true;
}

static sm_status compile_alone(const sm_planning *p, sm_goal *goal, sm_program *program)
{
    const sm_box frame = sm_goal_alone(goal);
    return sm_program_compile(p->compiler, &frame, goal, 1, program, p->err);
}

sm_status sm_plan_blocks(const sm_planning *p, sm_goal goal, sm_pass *pass)
{
    sm_target *target = NULL;
    if (goal.member) {
        SM_TRY(SM_NEW(p->compiler->arena, target, 1, p->err));
        *target = goal.member->target;
    }
    goal.target = target;
    *pass = (sm_pass){.threads = 1};
    SM_TRY(compile_alone(p, &goal, &pass->program));
    const sm_limits limits = sm_planning_limits(p);
    const uint64_t *frame = pass->program.frame.count, variables = frame[0];
    const uint64_t observations = pass->program.reductions->reduction.reducer->observations;
    pass->tile[2] =
        sm_min(frame[2], sm_min(observations, p->resources->budget_bytes / (32 * SM_KIB) + 16));

    /* Blocks are evened out, and there are enough of them to be dealt evenly. */
    uint64_t most = sm_min(goal.node->statistic.skipna ? PAIRS_BLOCK_SIDE : MOST_BLOCK_SIDE,
                           sm_max(256, sm_ceil_div(variables, 8)));
    do {
        pass->tile[0] = pass->tile[1] =
            sm_min(variables, sm_round_up(sm_ceil_div(variables, sm_ceil_div(variables, most)), 8));
        if (target) sm_layout_chunks(&p->terms, &goal.member->layout, pass->tile, target);
        sm_pass_weigh(pass, &limits);
        most = most * 3 / 4;
    } while (!isfinite(pass->cost.work) && most >= LEAST_BLOCK_SIDE);
    return SM_OK;
}

sm_status sm_price_alone(const sm_planning *p, sm_goal goal, double *price)
{
    sm_pass pass = {.threads = 1};
    const sm_limits limits = sm_planning_limits(p);
    SM_TRY(compile_alone(p, &goal, &pass.program));
    SM_TRY(sm_pass_fit(&pass, p->compiler, &limits, p->err));
    *price = sm_pass_price(&pass);
    return SM_OK;
}

/* A matrix is summed whole by every rank, or made block by block from a copy of its variables. */
static sm_status choose_blocks(const sm_planning *p, sm_goal *goal)
{
    double whole, copy = 0;
    SM_TRY(sm_price_alone(p, *goal, &whole));
    if (goal->node->shape[0] == 1 ||
        (isfinite(whole) && goal->node->shape[0] <= MOST_SHARED_VARIABLES))
        return SM_OK;
    sm_goal in_blocks = *goal;
    sm_pass pass;
    in_blocks.blocks = true;
    in_blocks.scope = SM_SCOPE_UNIT;
    SM_TRY(sm_plan_blocks(p, in_blocks, &pass));
    sm_temporary *variables = pass.program.needs[0];
    if (variables->node->kind < SM_NODE_REDUCE)
        SM_TRY(sm_price_alone(p, (sm_goal){variables->node, .temporary = variables}, &copy));
    if (sm_pass_price(&pass) + copy > whole) return SM_OK;
    sm_pass_claim_scratch(&pass);
    *goal = in_blocks;
    return SM_OK;
}

/* A product of two arrays is summed whole by every rank, or made tile by tile for scratch. */
static sm_status choose_sharing(const sm_planning *p, sm_goal *goal)
{
    double shared, tiled;
    SM_TRY(sm_price_alone(p, *goal, &shared));
    SM_TRY(sm_price_alone(p, (sm_goal){goal->node, .temporary = goal->temporary}, &tiled));
    goal->reduces = isfinite(shared) && shared <= fmax(tiled, BRIEF_WORK);
    return SM_OK;
}

static sm_status choose_method(const sm_planning *p, sm_goal *goal)
{
    const sm_node *node = goal->node;
    if (node->kind == SM_NODE_PRODUCT)
        return (sm_node_is_matmul(node) ? choose_sharing : choose_blocks)(p, goal);
    if (sm_statistic_is_quantile(&node->statistic)) return sm_choose_narrowing(p, goal);
    return node->groups ? sm_choose_batches(p, goal) : SM_OK;
}

static sm_status add_goal(sm_planning *p, sm_goal goal)
{
    SM_TRY(SM_PUSH(p->compiler->arena, p->goals, p->goal_count, p->err));
    p->goals[p->goal_count - 1].goal = goal;
    return SM_OK;
}

/* Means of pairs are taken from whole tiles of their input, so they share a pass with that. */
static sm_goal goal_for(sm_temporary *temporary)
{
    const sm_node *node = temporary->node;
    if (node->kind == SM_NODE_HALVE)
        return (sm_goal){node->inputs[0], .temporary = temporary, .halved = node->axes};
    return (sm_goal){node, .temporary = temporary, .reduces = node->kind >= SM_NODE_REDUCE};
}

static sm_status list_goals(sm_planning *p)
{
    sm_compiler_reset(p->compiler);
    p->goals = NULL;
    p->goal_count = 0;
    for (sm_member *m = p->result->members; m < p->result->members + p->result->member_count; m++) {
        if (m->target.type != SM_TEXT && sm_target_bytes(&m->target))
            SM_TRY(add_goal(p, (sm_goal){m->node, .member = m}));
        else /* defining it is all it takes */
            sm_layout_beside(&p->terms, &m->layout, &m->target);
    }
    for (size_t i = 0; i < p->goal_count; i++) {
        if (p->goals[i].goal.reduces) SM_TRY(choose_method(p, &p->goals[i].goal));
        SM_TRY(compile_alone(p, &p->goals[i].goal, &p->goals[i].alone));
        for (size_t n = 0; n < p->goals[i].alone.need_count; n++) {
            sm_temporary *temporary = p->goals[i].alone.needs[n];
            if (temporary->readers++ == 0) SM_TRY(add_goal(p, goal_for(temporary)));
        }
    }
    return SM_OK;
}

/* Blocks that only a member needs go straight to its file, as its chunks. */
static void skip_scratch(sm_planning *p, sm_pending *blocks)
{
    for (sm_pending *other = p->goals;
         other < p->goals + p->goal_count && blocks->goal.temporary->readers == 1; other++) {
        sm_member *member = other->goal.member;
        if (!member || member->node != blocks->goal.node || member->layout.chunks != SM_GRID_AUTO ||
            member->layout.shards != SM_GRID_NONE || member->target.growth.kind)
            continue;
        other->done = true;
        blocks->goal.member = member;
        blocks->goal.temporary = NULL;
        return;
    }
}

static bool computes(const sm_program *program, const sm_node *node)
{
    for (size_t i = 0; i < program->need_count; i++)
        if (program->needs[i]->node == node) return false;
    for (size_t i = 0; i < program->node_count; i++)
        if (program->nodes[i] == node) return true;
    return false;
}

static bool is_made_in_cells(const sm_program *program, const sm_node *node)
{
    for (size_t i = 0; i < program->instruction_count; i++)
        if (program->instructions[i].opcode == SM_DO_FINISH &&
            program->instructions[i].node == node)
            return true;
    return false;
}

static bool is_ordered(const sm_node *node)
{
    const sm_window_kind kind = node->window ? node->window->kind : SM_WINDOW_TOTAL;
    return (node->kind == SM_NODE_REDUCE && !sm_statistic_is_moment(&node->statistic)) ||
           kind == SM_WINDOW_MIN || kind == SM_WINDOW_MAX || kind == SM_WINDOW_MEDIAN;
}

/* Sums in cells have other bits than those in a temporary. Whether the program could meet both: by
 * reading that temporary, or values or extremes that may have come from it. */
static bool may_meet_twin(const sm_program *program, const sm_node *node,
                          const struct sm_node_record *record)
{
    for (size_t i = 0; (record->temporary || record->crop) && i < program->need_count; i++) {
        const sm_node *read = program->needs[i]->node;
        if (read == node || (record->crop && read == record->crop->node) ||
            read->kind < SM_NODE_REDUCE || is_ordered(read))
            return true;
    }
    return false;
}

/* The bits of a matrix product, or of the covariance of two arrays, depend on the tile. Whether the
 * goal takes extremes or quantiles of one that is computed elsewhere too. A window's part counts as
 * elsewhere. */
static bool orders_twin(const sm_planning *p, const sm_pending *pending, const sm_node *node,
                        bool in_window)
{
    const bool reduces = pending->goal.reduces && is_ordered(pending->goal.node);
    if (!(reduces || in_window) || node == pending->goal.node || !computes(&pending->alone, node))
        return false;
    for (const sm_pending *other = p->goals; other < p->goals + p->goal_count && !in_window;
         other++)
        if (other != pending && computes(&other->alone, node)) return true;
    return in_window;
}

/* For y == y.max() to hold somewhere, y must have the same bits wherever it is computed. What could
 * have two roundings is made only once. */
static sm_status keep_twins(const sm_planning *p, const sm_pending *pending)
{
    const sm_program *program = &pending->alone;
    bool windows = false;
    for (size_t i = 0; i < program->node_count; i++)
        windows |= program->nodes[i]->window && is_ordered(program->nodes[i]);
    for (size_t i = 0; i < program->node_count; i++) {
        const sm_node *node = program->nodes[i];
        const bool sums =
            node->kind == SM_NODE_REDUCE && !is_ordered(node) && is_made_in_cells(program, node);
        if (!sums && !sm_node_is_matmul(node)) continue;
        struct sm_node_record *record;
        SM_TRY(sm_compiler_record(p->compiler, node, &record, p->err));
        if (!record->kept && ((sums && may_meet_twin(program, node, record)) ||
                              (node->input_count == 2 && orders_twin(p, pending, node, windows))))
            record->kept = p->compiler->kept_more = true;
    }
    return SM_OK;
}

sm_status sm_find_goals(sm_planning *p)
{
    int crops = 0;
    do {
        SM_TRY(list_goals(p));
        if (!p->compiler->kept_more && crops++ < MOST_CROPS) SM_TRY(sm_crop_goals(p));
        for (size_t i = 0, count = p->compiler->kept_more ? 0 : p->goal_count; i < count; i++)
            SM_TRY(keep_twins(p, &p->goals[i]));
    } while (p->compiler->kept_more);
    p->compiler->settled = true;
    for (sm_pending *pending = p->goals; pending < p->goals + p->goal_count; pending++)
        if (pending->goal.blocks) skip_scratch(p, pending);
    return SM_OK;
}
