/* Which goals share a pass. They are laid on one frame by the leaves that they have in common. */
#include "graph/matrices.h"
#include "numeric/groups.h"
#include "plan/planning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FILES = 64,              /* that one pass writes */
    MOST_SPANNED_VARIABLES = 1024 /* by automatic chunks */
};

/* How much dearer than in a pass of its own a goal may be, if that saves reading and if not. */
#define WORTH_SHARING 3.0
#define WORTH_JOINING 1.05

/* A goal as it would lie in the pass at hand. */
typedef struct {
    sm_pending *pending;
    sm_goal goal;
    bool shares; /* some leaf with it */
} candidate;

static bool is_solitary(const sm_goal *goal)
{
    if (goal->member) return goal->member->role != SM_ROLE_ARRAY;
    return goal->node->kind == SM_NODE_LINALG || sm_node_is_matmul(goal->node);
}

static bool is_sociable(const sm_pending *pending)
{
    return !pending->done && !pending->goal.blocks && !is_solitary(&pending->goal) &&
           sm_program_is_ready(&pending->alone);
}

static bool fills_frame(const sm_program *program, const sm_leaf *leaf)
{
    return !leaf->domain.within &&
           (leaf->reads_files || leaf->host >= 0 ||
            (leaf->temporary && !leaf->temporary->in_memory)) &&
           memcmp(leaf->domain.shape, program->frame.count,
                  (size_t)program->frame.ndim * sizeof(uint64_t)) == 0;
}

/* Lays the frame of `leaf` on that of `host`, which is of the same node. Gives whether it can be,
 * and in `part` whether it then takes only some slices. */
static bool align_leaves(const sm_leaf *leaf, const sm_leaf *host, int *along, sm_pick *within,
                         bool *part)
{
    for (int a = 0; a < leaf->node->ndim; a++) {
        const sm_mapping *own = &leaf->mapping[a], *hosts = &host->mapping[a];
        sm_pick located;
        if (!sm_pick_locate(&hosts->pick, &own->pick, NULL, &located) || located.step < 0)
            return false;
        if (own->along >= 0) along[own->along] = hosts->along;
        if (hosts->along >= 0) within[hosts->along] = located;
        *part |= located.count != hosts->pick.count;
    }
    return true;
}

/* The variables of a matrix are counted in the order of the frame. */
static bool keeps_variables(const sm_goal *goal)
{
    const sm_node *input = sm_goal_domain(goal);
    for (int a = 0, last = -1;
         goal->reduces && goal->node->kind == SM_NODE_PRODUCT && a < input->ndim; a++) {
        if (sm_axes_has(goal->node->axes, a) || input->shape[a] == 1) continue;
        if (goal->along[a] < last) return false;
        last = goal->along[a];
    }
    return true;
}

/* `within` gets the slices for a goal that points to it. */
static bool align(sm_pending *pending, const sm_program *host, sm_pick *within, candidate *c)
{
    const sm_program *own = &pending->alone;
    *c = (candidate){pending, pending->goal, true};
    for (const sm_leaf *leaf = own->leaves; leaf < own->leaves + own->leaf_count; leaf++) {
        for (const sm_leaf *other = host->leaves;
             other < host->leaves + host->leaf_count && fills_frame(own, leaf); other++) {
            bool part = false;
            if (other->node != leaf->node || !fills_frame(host, other)) continue;
            for (int a = 0; a < host->frame.ndim; a++) within[a] = sm_pick_range(0, 1);
            if (!align_leaves(leaf, other, c->goal.along, within, &part) ||
                !keeps_variables(&c->goal))
                continue;
            c->goal.within = part ? within : NULL;
            if (!part || (c->goal.reduces && !own->span)) return true;
        }
    }
    *c = (candidate){pending, pending->goal, false};
    return own->reads_files == host->reads_files && own->frame.ndim == host->frame.ndim &&
           memcmp(own->frame.count, host->frame.count,
                  (size_t)host->frame.ndim * sizeof(uint64_t)) == 0;
}

sm_pending *sm_find_host(const sm_planning *p, sm_pending *seed)
{
    sm_pending *host = seed;
    for (sm_pending *other = p->goals; other < p->goals + p->goal_count && is_sociable(seed);
         other++) {
        sm_pick within[SM_MAX_DIMS];
        candidate c;
        const uint64_t volume = sm_box_volume(&other->alone.frame),
                       best = sm_box_volume(&host->alone.frame);
        const bool better =
            volume > best || (volume == best && other->goal.member && !host->goal.member);
        if (better && is_sociable(other) && align(seed, &other->alone, within, &c) && c.shares)
            host = other;
    }
    return host;
}

/* A pass while goals are added to it. */
typedef struct {
    sm_planning *p;
    sm_pending *host;
    sm_goal *goals; /* with room for all */
    candidate *batch;
    size_t goal_count, batch_count, files;
    sm_program unstaged;
    sm_pass pass;
} group;

static sm_axes reduced_axes(const sm_goal *goal)
{
    sm_axes axes = 0;
    const sm_node *input = sm_goal_domain(goal);
    for (int a = 0; goal->reduces && a < input->ndim; a++)
        if (sm_axes_has(goal->node->axes, a) && input->shape[a] > 1)
            axes |= sm_axis_bit(goal->along[a]);
    return axes;
}

static bool is_matrix(const sm_goal *goal)
{
    return goal->reduces && goal->node->kind == SM_NODE_PRODUCT;
}

static const sm_groups *groups_of(const sm_goal *goal)
{
    return goal->reduces ? goal->node->groups : NULL;
}

static bool holds_values(const sm_goal *goal)
{
    const sm_statistic *statistic = &goal->node->statistic;
    return goal->reduces && sm_statistic_is_quantile(statistic) && !statistic->narrowing.bits;
}

/* Goals that are alike are tried together, and get one scope. */
static bool are_alike(const candidate *a, const candidate *b)
{
    return a->shares == b->shares && a->goal.reduces == b->goal.reduces &&
           !a->goal.within == !b->goal.within && !a->goal.member == !b->goal.member &&
           is_matrix(&a->goal) == is_matrix(&b->goal) &&
           groups_of(&a->goal) == groups_of(&b->goal) &&
           (groups_of(&a->goal) || holds_values(&a->goal) == holds_values(&b->goal)) &&
           reduced_axes(&a->goal) == reduced_axes(&b->goal);
}

/* The host comes first. Gives no goals once all have been tried. */
static sm_status next_batch(group *g)
{
    const sm_planning *p = g->p;
    const sm_program *program = g->goal_count ? &g->unstaged : &g->host->alone;
    g->batch_count = 0;
    if (!g->goal_count) g->batch[g->batch_count++] = (candidate){g->host, g->host->goal, true};
    if (is_solitary(&g->host->goal)) return SM_OK;
    for (int shares = 1; shares >= 0 && (shares || !g->batch_count); shares--) {
        for (sm_pending *pending = p->goals; pending < p->goals + p->goal_count; pending++) {
            sm_pick within[SM_MAX_DIMS];
            candidate *c = &g->batch[g->batch_count];
            if (pending == g->host || pending->refused || !is_sociable(pending) ||
                !align(pending, program, within, c) || c->shares != shares ||
                !are_alike(g->batch, c) ||
                (c->goal.member && g->files + g->batch_count >= MOST_FILES))
                continue;
            if (c->goal.within &&
                !(c->goal.within = sm_arena_copy(p->compiler->arena, within,
                                                 (size_t)program->frame.ndim * sizeof *within)))
                return sm_fail_memory(p->err);
            g->batch_count++;
        }
    }
    return SM_OK;
}

/* The axes of the small matrices that could share the host's pass. */
static sm_axes variable_axes(const group *g)
{
    sm_axes axes = 0;
    for (sm_pending *pending = g->p->goals; pending < g->p->goals + g->p->goal_count; pending++) {
        sm_pick within[SM_MAX_DIMS];
        candidate c;
        if (is_matrix(&pending->goal) && is_sociable(pending) &&
            pending->goal.node->shape[0] <= MOST_SPANNED_VARIABLES &&
            align(pending, &g->host->alone, within, &c))
            axes |= ~reduced_axes(&c.goal);
    }
    return axes;
}

/* Automatic chunks are those of the pass's first array, so that one tile serves all. */
static sm_status lay_out(const group *g, const sm_goal *first, candidate *c)
{
    const sm_planning *p = g->p;
    const sm_member *member = c->goal.member;
    sm_target *target;
    SM_TRY(SM_NEW(p->compiler->arena, target, 1, p->err));
    *target = member->target;
    c->goal.target = target;
    if (member->role != SM_ROLE_ARRAY) {
        sm_layout_beside(&p->terms, &member->layout, target);
        return SM_OK;
    }
    uint64_t in_frame[SM_MAX_DIMS] = {0}, like[SM_MAX_DIMS] = {0};
    for (int a = 0; first && a < first->target->ndim; a++)
        if (first->node->shape[a] > 1) in_frame[first->along[a]] = first->target->chunk[a];
    for (int a = 0; first && a < target->ndim; a++)
        like[a] = target->shape[a] > 1 ? in_frame[c->goal.along[a]] : 1;
    return sm_layout_array(&p->terms, &member->layout, &c->pending->alone,
                           c->pending == g->host ? variable_axes(g) : 0,
                           first && !first->target->contiguous ? like : NULL, target, p->err);
}

static sm_status lay_out_batch(group *g)
{
    const sm_goal *first = NULL;
    for (size_t i = g->goal_count; i-- > 0;)
        if (g->goals[i].member) first = &g->goals[i];
    for (size_t i = 0; i < g->batch_count && g->batch->goal.member; i++) {
        SM_TRY(lay_out(g, first, &g->batch[i]));
        if (!first) first = &g->batch->goal;
    }
    return SM_OK;
}

/* Units that are cut at groups serve no output but those of these groups, and shared ones. */
static bool suits_runs(const sm_program *program)
{
    const sm_reduction *runs = NULL;
    bool regular = false;
    for (const sm_program_output *o = program->outputs;
         o < program->outputs + program->output_count; o++) {
        if (o->goal.scope != SM_SCOPE_RUNS) {
            regular |= !sm_output_is_shared(o);
            continue;
        }
        const sm_reduction *own = &program->reductions[o->reduction].reduction;
        if (runs && (own->groups != runs->groups || own->label_axes != runs->label_axes))
            return false;
        runs = own;
    }
    return !runs || (!regular && !(program->span & runs->label_axes));
}

/* A goal may lie otherwise in a shared frame than in its own, and then need other temporaries. */
static bool can_run(const sm_program *program, sm_axes span_before)
{
    for (size_t i = 0; i < program->need_count; i++)
        if (!program->needs[i]->planned || !program->needs[i]->readers) return false;
    if (!suits_runs(program)) return false;
    return program->span == span_before ||
           sm_extent_on(program->frame.ndim, program->extent, program->span) <= SM_MOST_SPANNED;
}

typedef struct {
    double price;
    sm_scope scope;
    sm_program unstaged;
    sm_pass pass;
} trial;

static bool can_have_scope(const sm_goal *goal, sm_scope scope)
{
    const sm_groups *groups = groups_of(goal);
    if (scope == SM_SCOPE_SHARED) return !holds_values(goal);
    if (!goal->reduces || goal->within || is_matrix(goal)) return false;
    return scope == SM_SCOPE_UNIT || (scope == SM_SCOPE_CELL ? !groups : groups && groups->starts);
}

/* Whether a goal outside the batch reads what the pass does. Runs would keep it out. */
static bool has_rival(const group *g)
{
    for (sm_pending *pending = g->p->goals; pending < g->p->goals + g->p->goal_count; pending++) {
        sm_pick within[SM_MAX_DIMS];
        candidate c;
        if (groups_of(&pending->goal) != groups_of(&g->batch->goal) && !pending->refused &&
            is_sociable(pending) && align(pending, &g->host->alone, within, &c) && c.shares)
            return true;
    }
    return false;
}

/* The cheapest pass of the goals from `first` on and of the batch, over the batch's scopes. */
static sm_status try_batch(const group *g, size_t first, trial *best)
{
    const sm_planning *p = g->p;
    const sm_limits limits = sm_planning_limits(p);
    const sm_axes span = g->goal_count ? g->unstaged.span : g->host->alone.span;
    best->price = INFINITY;
    for (sm_scope scope = SM_SCOPE_SHARED; scope <= SM_SCOPE_RUNS; scope++) {
        if (!can_have_scope(&g->batch->goal, scope)) continue;
        trial t = {.scope = scope, .pass.threads = 1};
        for (size_t i = 0; i < g->batch_count; i++) {
            g->goals[g->goal_count + i] = g->batch[i].goal;
            g->goals[g->goal_count + i].scope = scope;
        }
        SM_TRY(sm_program_compile(p->compiler, &g->host->alone.frame, g->goals + first,
                                  g->goal_count + g->batch_count - first, &t.unstaged, p->err));
        if (!can_run(&t.unstaged, span)) continue;
        t.pass.program = t.unstaged;
        SM_TRY(sm_pass_fit(&t.pass, p->compiler, &limits, p->err));
        t.price = sm_pass_price(&t.pass);
        const double odds = scope == SM_SCOPE_RUNS && has_rival(g) ? WORTH_SHARING : 1;
        if (odds * t.price < best->price) *best = t;
    }
    return SM_OK;
}

/* Adds the batch, or else half of it, and so on. */
static sm_status add_batch(group *g)
{
    trial joined = {.price = INFINITY}, apart = {.price = INFINITY};
    SM_TRY(lay_out_batch(g));
    for (;; g->batch_count /= 2) {
        if (g->batch_count == 0) {
            g->batch->pending->refused = g->batch->pending->delayed = true;
            return SM_OK;
        }
        SM_TRY(try_batch(g, 0, &joined));
        if (!isfinite(joined.price)) continue;
        if (!g->goal_count) break;
        SM_TRY(try_batch(g, g->goal_count, &apart));
        if (joined.price - sm_pass_price(&g->pass) <
            apart.price * (g->batch->shares ? WORTH_SHARING : WORTH_JOINING))
            break;
    }
    for (candidate *c = g->batch; c < g->batch + g->batch_count; c++) {
        c->pending->done = true;
        c->goal.scope = joined.scope;
        g->goals[g->goal_count++] = c->goal;
        g->files += c->goal.member != NULL;
    }
    g->unstaged = joined.unstaged;
    g->pass = joined.pass;
    return SM_OK;
}

sm_status sm_group_goals(sm_planning *p, sm_pending *host, sm_pass *pass)
{
    group g = {p, host, .pass.cost = {INFINITY, .penalty = 1}};
    g.goals = calloc(p->goal_count + 1, sizeof *g.goals);
    g.batch = calloc(p->goal_count + 1, sizeof *g.batch);
    sm_status rc = g.goals && g.batch ? SM_OK : sm_fail_memory(p->err);
    for (size_t i = 0; i < p->goal_count; i++) p->goals[i].refused = false;
    while (rc == SM_OK && !host->refused && (rc = next_batch(&g)) == SM_OK && g.batch_count)
        rc = add_batch(&g);
    /* The message for a budget that is too small suggests smaller chunks. */
    if (rc == SM_OK && host->refused && host->goal.member && g.batch->goal.target)
        host->goal.member->target = *g.batch->goal.target;
    *pass = g.pass;
    free(g.goals);
    free(g.batch);
    return rc;
}
