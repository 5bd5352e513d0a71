#include "plan/route.h"

#include "base/checked.h"
#include "plan/layout.h"
#include "plan/tiling.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BLOCK_SIDE = 2048,
    LEAST_BLOCK_SIDE = 16,
    PAIRS_BLOCK_SIDE = 256,
    MOST_SPANNED_VARIABLES = 1024, /* by automatic chunks */
    MOST_TALLIED_VARIABLES = 512   /* without a look at what blocks would cost */
};

/* A route while it is being planned. */
typedef struct {
    const sm_route *route;
    const sm_program *program;
    sm_arena *arena;
    sm_schedule *schedule;
    sm_store *stores;    /* of the ops */
    uint64_t held_bytes; /* by now */
    sm_reads reads;      /* of the pass that was last begun */
    sm_pass *last;       /* the passes over the last step's result, */
    size_t last_count;   /* which are added when all statistics have their place */
} planning;

static sm_scales scales_beside(const planning *p, uint64_t bytes)
{
    return (sm_scales){&p->reads,
                       sm_less(p->route->means->budget_bytes, sm_add(p->held_bytes, bytes)), 1};
}

static void count_held(sm_pass *pass, uint64_t bytes)
{
    for (; pass; pass = pass->filling)
        pass->cost.memory_bytes = sm_add(pass->cost.memory_bytes, bytes);
}

/* `beside` is memory that is in use during the pass, on top of what is always held. */
static sm_status add_pass(planning *p, sm_pass *pass, uint64_t beside, sm_error *err)
{
    sm_schedule *s = p->schedule;
    s->price += sm_pass_price(pass);
    if (!isfinite(s->price)) return SM_OK;
    sm_scales scales = scales_beside(p, beside);
    scales.ranks = (uint64_t)p->route->means->ranks;
    SM_TRY(sm_pass_spread(pass, &scales, p->arena, err));
    count_held(pass, sm_add(p->held_bytes, beside));
    SM_TRY(SM_PUSH(p->arena, s->passes, s->pass_count, err));
    s->passes[s->pass_count - 1] = *pass;
    return SM_OK;
}

static void drain_to(const planning *p, sm_member *member, sm_pass *pass)
{
    pass->drain = SM_DRAIN_OUTPUT;
    pass->member = member;
    pass->target = member->target;
    pass->format = p->route->result->format;
}

static sm_status add_minor_pass(planning *p, sm_pass *pass, sm_member *member, uint64_t beside,
                                sm_error *err)
{
    const sm_scales scales = scales_beside(p, beside);
    pass->minor = true;
    pass->why = "";
    pass->threads = 1;
    drain_to(p, member, pass);
    sm_layout_beside(p->route->result, p->route->means->budget_bytes, &pass->target);
    SM_TRY(sm_arena_print(p->arena, &pass->what, err, "write %s", member->target.name));
    SM_TRY(sm_pass_fit(pass, &scales, p->arena, err));
    return add_pass(p, pass, beside, err);
}

static sm_status plan_coordinate(planning *p, sm_member *member, sm_error *err)
{
    sm_pass pass = {
        .box = sm_view_box(&member->view), .type = member->view.type, .view = member->view};
    const sm_view_traits traits = sm_view_survey(&member->view);
    if (pass.type == SM_TEXT || sm_box_volume(&pass.box) == 0) { /* defining it is all it takes */
        sm_layout_beside(p->route->result, 0, &member->target);
        return SM_OK;
    }
    SM_TRY(sm_reads_sample(&member->view, &traits, p->arena, &p->reads, err));
    return add_minor_pass(p, &pass, member, 0, err);
}

/* A pass over the domain of `op`, which applies the ops before it. */
static sm_status begin_pass(planning *p, size_t op, sm_pass *pass, sm_error *err)
{
    const sm_program *program = p->program;
    *pass = (sm_pass){.unpacking = p->route->result->unpacking,
                      .ops = program->ops,
                      .op_count = op,
                      .threads = 1};
    SM_TRY(sm_program_domain(program, op, p->arena, &pass->view, err));
    pass->box = sm_view_box(&pass->view);
    pass->type = pass->view.type;
    SM_TRY(SM_NEW(p->arena, pass->operands, op, err));
    for (size_t i = 0; i < op; i++) {
        sm_operand *operand = &pass->operands[i];
        operand->local = p->route->local[i];
        if (operand->local || !sm_op_has_operand(&program->ops[i])) continue;
        operand->store = p->stores[i];
        SM_TRY(sm_program_operand_picks(program, i, op, p->arena, operand->picks, err));
    }
    return sm_reads_sample(&pass->view, &p->route->traits, p->arena, &p->reads, err);
}

/* Gives `best` the pass with one more reduction, in its cheapest scope. */
static sm_status fit_with(planning *p, const sm_pass *pass, sm_reduction reduction, sm_pass *best,
                          sm_error *err)
{
    const sm_scales scales = scales_beside(p, 0);
    const sm_scope last = reduction.kind == SM_REDUCE_MOMENTS ? SM_SCOPE_DIRECT : SM_SCOPE_SHARED;
    *best = *pass;
    best->cost.work = INFINITY;
    best->cost.penalty = 1;
    for (reduction.scope = SM_SCOPE_SHARED; reduction.scope <= last; reduction.scope++) {
        sm_pass trial = *pass;
        SM_TRY(SM_NEW(p->arena, trial.reductions, ++trial.reduction_count, err));
        for (size_t i = 0; i < pass->reduction_count; i++)
            trial.reductions[i] = pass->reductions[i];
        trial.reductions[pass->reduction_count] = reduction;
        const sm_axes span = sm_pass_cell_span(&trial);
        if (span != sm_pass_cell_span(pass) &&
            sm_pass_extent(pass, pass->box.count, span) > SM_MOST_SPANNED)
            continue;
        SM_TRY(sm_pass_fit(&trial, &scales, p->arena, err));
        if (sm_pass_price(&trial) < sm_pass_price(best)) *best = trial;
    }
    return SM_OK;
}

static sm_status add_yield(sm_arena *arena, sm_reduction *reduction, sm_yield yield, sm_error *err)
{
    const unsigned wants = sm_measure_wants(yield.measure.kind);
    reduction->gather.wants |= wants;
    reduction->gather.skip |= yield.measure.skipna || yield.measure.kind == SM_MEASURE_COUNT ||
                              (wants & SM_WANT_EXTREMES);
    SM_TRY(SM_PUSH(arena, reduction->yields, reduction->yield_count, err));
    reduction->yields[reduction->yield_count - 1] = yield;
    return SM_OK;
}

/* One pass gives the operands of all ops of a step, as a deviation does not notice centering. */
static sm_status plan_operands(planning *p, size_t first, sm_error *err)
{
    const sm_op *ops = p->program->ops;
    sm_reduction reduction = {.gather.axes = ops[first].axes};
    for (size_t i = first; i < p->program->op_count && ops[i].step == ops[first].step; i++)
        SM_TRY(add_yield(p->arena, &reduction, (sm_yield){ops[i].measure, i, NULL, &ops[i]}, err));

    sm_pass bare, pass;
    SM_TRY(begin_pass(p, first, &bare, err));
    bare.why = sm_program_cut_after(p->program, first) & ops[first].axes
                   ? "the step needs values that a later select leaves out"
                   : "the step needs all of its axis, which no tile holds";
    SM_TRY(sm_arena_print(p->arena, &bare.what, err, "find the %s for %s",
                          ops[first].index_axis >= 0  ? "reference"
                          : reduction.yield_count > 1 ? "means and deviations"
                                                      : "means",
                          ops[first].step->name));
    SM_TRY(fit_with(p, &bare, reduction, &pass, err));
    SM_TRY(add_pass(p, &pass, 0, err));
    if (!isfinite(p->schedule->price)) return SM_OK;
    for (size_t i = 0; i < reduction.yield_count; i++)
        p->stores[first + i] = sm_pass_store(&pass, pass.reductions, &reduction.yields[i]);
    p->held_bytes += sm_pass_kept_bytes(&pass);
    return SM_OK;
}

static sm_member *member_of(const planning *p, const sm_stat *stat)
{
    sm_member *member = p->route->result->members;
    while (member->role != SM_ROLE_STATISTIC || &p->program->stats[member->stat] != stat) member++;
    return member;
}

/* Blocks of about this side, evened out. There are enough of them to be dealt evenly. */
static void set_blocks(const planning *p, sm_pass *pass, uint64_t most)
{
    const uint64_t variables = pass->box.count[0];
    most = sm_min(most, sm_max(256, sm_ceil_div(variables, 8)));
    const uint64_t side =
        sm_min(variables, sm_round_up(sm_ceil_div(variables, sm_ceil_div(variables, most)), 8));
    pass->tile[0] = pass->tile[1] = side;
    sm_layout_chunks(p->route->result, pass->tile, &pass->target);
}

/* Makes a matrix block by block, from a copy of its variables in scratch. */
static sm_status plan_blocks(planning *p, const sm_pass *bare, const sm_stat *stat, sm_pass *pass,
                             sm_error *err)
{
    sm_member *member = member_of(p, stat);
    const bool pairs = stat->measure.skipna;
    sm_pass copy = *bare, *filling;
    SM_TRY(SM_NEW(p->arena, filling, 1, err));
    copy.what = "copy the variables to scratch";
    copy.why = "the blocks of a large matrix each read them again";
    copy.drain = SM_DRAIN_PANELS;
    copy.matrix = stat;
    const uint64_t width =
        sm_min(pairs ? 2048 : 768, p->route->means->budget_bytes / (32 * SM_KIB) + 16);
    memcpy(copy.parcel, copy.box.count, sizeof copy.parcel);
    sm_shape_shrink(copy.box.ndim, copy.parcel, stat->axes, sm_mul(member->target.shape[0], width));

    const size_t store = p->program->op_count + p->program->stat_count + 2 * member->stat;
    sm_reduction moments = {.gather.axes = stat->axes};
    SM_TRY(add_yield(p->arena, &moments,
                     (sm_yield){.measure.kind = SM_MEASURE_MEAN, .store = store}, err));
    SM_TRY(add_yield(p->arena, &moments,
                     (sm_yield){.measure.kind = SM_MEASURE_SQUARES, .store = store + 1}, err));
    SM_TRY(fit_with(p, &copy, moments, filling, err));

    *pass = (sm_pass){.why = "the matrix is too large for every rank to hold its sums",
                      .box = sm_box_whole(2, member->target.shape),
                      .type = SM_FLOAT64,
                      .feed = SM_FEED_PANELS,
                      .filling = filling,
                      .matrix = stat,
                      .threads = 1};
    drain_to(p, member, pass);
    const sm_scales scales = scales_beside(p, sm_pass_kept_bytes(filling));
    for (uint64_t most = pairs ? PAIRS_BLOCK_SIDE : MOST_BLOCK_SIDE; most >= LEAST_BLOCK_SIDE;
         most = most * 3 / 4) {
        set_blocks(p, pass, most);
        sm_blocks_weigh(pass, &scales);
        if (isfinite(pass->cost.work)) break;
    }
    pass->cost.memory_bytes += sm_pass_kept_bytes(filling);
    return sm_arena_print(p->arena, &pass->what, err, "compute %s in blocks", member->target.name);
}

static sm_status add_last(planning *p, const sm_pass *pass, sm_error *err)
{
    SM_TRY(SM_PUSH(p->arena, p->last, p->last_count, err));
    p->last[p->last_count - 1] = *pass;
    return SM_OK;
}

/* Plans a reduction's matrices in blocks, and keeps that if it costs no more than `price`. */
static sm_status try_blocks(planning *p, const sm_pass *bare, const sm_reduction *reduction,
                            double price, bool *kept, sm_error *err)
{
    sm_pass *passes;
    double total = 0;
    SM_TRY(SM_NEW(p->arena, passes, reduction->yield_count, err));
    for (size_t i = 0; i < reduction->yield_count; i++) {
        SM_TRY(plan_blocks(p, bare, reduction->yields[i].stat, &passes[i], err));
        total += sm_pass_price(&passes[i]);
    }
    *kept = total <= price;
    for (size_t i = 0; *kept && i < reduction->yield_count; i++)
        SM_TRY(add_last(p, &passes[i], err));
    return SM_OK;
}

/* Puts a reduction in a pass that is there already, unless one of its own is far cheaper. */
static sm_status place_reduction(planning *p, const sm_pass *bare, const sm_reduction *reduction,
                                 sm_error *err)
{
    sm_pass best, trial, *host = NULL;
    SM_TRY(fit_with(p, bare, *reduction, &best, err));
    double price = sm_pass_price(&best);
    for (sm_pass *pass = p->last; pass < p->last + p->last_count; pass++) {
        /* A pass that did not fit lacks its reduction, and must go on failing the route. */
        if (pass->feed == SM_FEED_PANELS || !isfinite(sm_pass_price(pass))) continue;
        SM_TRY(fit_with(p, pass, *reduction, &trial, err));
        const double added = sm_pass_price(&trial) - sm_pass_price(pass);
        if (added < (host ? price : 3 * price)) price = added, best = trial, host = pass;
    }
    const bool large =
        sm_pass_extent(bare, bare->box.count, ~reduction->gather.axes) > MOST_TALLIED_VARIABLES;
    bool in_blocks = false;
    if (reduction->kind != SM_REDUCE_MOMENTS && (large || !isfinite(price)))
        SM_TRY(try_blocks(p, bare, reduction, price, &in_blocks, err));
    if (in_blocks) return SM_OK;
    if (!host) return add_last(p, &best, err);
    *host = best;
    return SM_OK;
}

static sm_reduction_kind kind_for(const sm_measure *measure)
{
    return !sm_measure_is_matrix(measure->kind) ? SM_REDUCE_MOMENTS
           : measure->skipna                    ? SM_REDUCE_PAIRS
                                                : SM_REDUCE_GRAM;
}

/* Statistics of one kind over the same axes are one reduction. */
static sm_status place_statistics(planning *p, const sm_pass *bare, sm_error *err)
{
    const sm_stat *stats = p->program->stats;
    for (size_t i = 0; i < p->program->stat_count; i++) {
        sm_reduction reduction = {.kind = kind_for(&stats[i].measure),
                                  .gather.axes = stats[i].axes};
        bool first = true;
        for (size_t j = 0; j < p->program->stat_count && first; j++) {
            if (kind_for(&stats[j].measure) != reduction.kind || stats[j].axes != stats[i].axes)
                continue;
            first = j >= i;
            SM_TRY(add_yield(
                p->arena, &reduction,
                (sm_yield){stats[j].measure, p->program->op_count + j, &stats[j], NULL}, err));
        }
        if (first) SM_TRY(place_reduction(p, bare, &reduction, err));
    }
    return SM_OK;
}

static sm_status plan_array(planning *p, const sm_pass *bare, sm_member *member, sm_error *err)
{
    sm_pass pass = *bare;
    sm_axes span = sm_pass_cell_span(bare);
    for (const sm_stat *stat = p->program->stats; stat < p->program->stats + p->program->stat_count;
         stat++)
        if (sm_measure_is_matrix(stat->measure.kind) &&
            member_of(p, stat)->target.shape[0] <= MOST_SPANNED_VARIABLES)
            span |= ~stat->axes;
    drain_to(p, member, &pass);
    SM_TRY(sm_layout_array(p->route->result, &p->reads, span, p->route->means->budget_bytes,
                           &pass.target, err));
    member->target = pass.target; /* for the message if it does not fit */
    const sm_scales scales = scales_beside(p, 0);
    SM_TRY(sm_pass_fit(&pass, &scales, p->arena, err));
    return add_last(p, &pass, err);
}

static sm_status name_last_pass(const planning *p, sm_pass *pass, sm_error *err)
{
    sm_text what = {0};
    if (pass->member)
        sm_text_print(&what, "write %s", *pass->target.name ? pass->target.name : "the array");
    const char *before = pass->member ? " and find " : "find ";
    for (const sm_reduction *r = pass->reductions; r < pass->reductions + pass->reduction_count;
         r++)
        for (size_t i = 0; i < r->yield_count; i++, before = ", ")
            sm_text_print(&what, "%s%s", before, r->yields[i].stat->spec->name);
    sm_status rc = sm_text_check(&what, err);
    if (rc == SM_OK) rc = sm_arena_print(p->arena, &pass->what, err, "%s", what.data);
    pass->why = pass == p->last
                    ? ""
                    : "these need other tiles, or more memory, than the passes before leave";
    sm_text_free(&what);
    return rc;
}

/* Each statistic is written straight after its pass, which frees its memory. */
static sm_status add_with_statistics(planning *p, sm_pass *pass, sm_error *err)
{
    if (!pass->what) SM_TRY(name_last_pass(p, pass, err));
    SM_TRY(add_pass(p, pass, 0, err));
    for (const sm_reduction *r = pass->reductions; r < pass->reductions + pass->reduction_count;
         r++) {
        for (const sm_yield *yield = r->yields; yield < r->yields + r->yield_count; yield++) {
            sm_member *member = member_of(p, yield->stat);
            sm_pass copy = {.box = sm_box_whole(member->target.ndim, member->target.shape),
                            .type = SM_FLOAT64,
                            .feed = SM_FEED_STORE,
                            .source = sm_pass_store(pass, r, yield)};
            copy.source.ndim = copy.box.ndim;
            memcpy(copy.source.shape, copy.box.count, sizeof copy.source.shape);
            SM_TRY(add_minor_pass(p, &copy, member, sm_pass_kept_bytes(pass), err));
        }
    }
    return SM_OK;
}

sm_status sm_route_plan(const sm_route *route, sm_schedule *schedule, sm_error *err)
{
    sm_result *result = route->result;
    const sm_program *program = &result->program;
    planning p = {route, program, route->arena, schedule, .held_bytes = route->means->held_bytes};
    *schedule = (sm_schedule){.store_count = program->op_count + 3 * program->stat_count};
    SM_TRY(SM_NEW(p.arena, p.stores, program->op_count, err));
    for (size_t i = 0; i < result->member_count && result->members[i].role == SM_ROLE_COORDINATE;
         i++)
        SM_TRY(plan_coordinate(&p, &result->members[i], err));
    for (size_t i = 0; i < program->op_count && isfinite(schedule->price); i++)
        if (program->ops[i].kind == SM_OP_SUBTRACT && !route->local[i])
            SM_TRY(plan_operands(&p, i, err));

    sm_pass bare;
    SM_TRY(begin_pass(&p, program->op_count, &bare, err));
    if (sm_result_array(result)) SM_TRY(plan_array(&p, &bare, sm_result_array(result), err));
    if (!isfinite(schedule->price)) return SM_OK;
    SM_TRY(place_statistics(&p, &bare, err));
    for (size_t i = 0; i < p.last_count; i++) SM_TRY(add_with_statistics(&p, &p.last[i], err));
    return SM_OK;
}
