/* What a pass does and why, in words. */
#include "plan/planning.h"

enum { MOST_NAMED = 8 };

static const sm_node *below_views(const sm_node *node)
{
    while (node->kind == SM_NODE_VIEW) node = node->inputs[0];
    return node;
}

/* The name that the job has for a node, or NULL. */
static const char *name_of(const sm_result *result, const sm_node *node)
{
    for (const sm_member *m = result->members; m < result->members + result->member_count; m++)
        if (m->role != SM_ROLE_COORDINATE && m->node && below_views(m->node) == node)
            return m->role == SM_ROLE_STATISTIC && node->message ? node->message
                                                                 : sm_last_part(m->target.name);
    for (size_t i = 0; i < result->assignment_count && result->spec->compute.where; i++)
        if (result->assignments[i].node && below_views(result->assignments[i].node) == node)
            return result->assignments[i].name;
    return NULL;
}

/* The step that a node is part of, or else its place in the job. */
static const char *origin_of(const sm_spec *spec, const sm_node *node)
{
    for (size_t i = 0; i < spec->step_count; i++)
        if (spec->steps[i].where == node->where) return spec->steps[i].name;
    return node->where ? node->where : "a matrix";
}

void sm_name_goal(const sm_result *result, const sm_goal *goal, sm_phrase *what)
{
    static const char *const plurals[] = {
        [SM_STATISTIC_MEAN] = "means",      [SM_STATISTIC_SUM] = "sums",
        [SM_STATISTIC_MIN] = "minima",      [SM_STATISTIC_MAX] = "maxima",
        [SM_STATISTIC_STD] = "deviations",  [SM_STATISTIC_VAR] = "variances",
        [SM_STATISTIC_COUNT] = "counts",    [SM_STATISTIC_DIVISOR] = "deviations",
        [SM_STATISTIC_MEDIAN] = "medians",  [SM_STATISTIC_QUANTILE] = "quantiles",
        [SM_STATISTIC_ARGMIN] = "minima",   [SM_STATISTIC_ARGMAX] = "maxima",
        [SM_STATISTIC_COV] = "covariances", [SM_STATISTIC_CORRCOEF] = "correlations",
        [SM_STATISTIC_DOT] = "products"};
    const sm_node *node = goal->node;
    const char *name = goal->member ? goal->target->name : name_of(result, node);
    if (goal->halved)
        sm_phrase_append(what, "the means for the next level");
    else if (name)
        sm_phrase_append(what, "%s", *name ? name : "the array");
    else
        sm_phrase_append(what, "the %s for %s",
                         goal->reduces ? plurals[node->statistic.kind] : "values",
                         origin_of(result->spec, node));
    const sm_range batch = goal->temporary ? goal->temporary->batch : (sm_range){0};
    if (batch.end)
        sm_phrase_append(what, " in groups %llu:%llu", (unsigned long long)batch.begin,
                         (unsigned long long)batch.end);
}

sm_status sm_name_pass(const sm_planning *p, bool delayed, sm_pass *pass)
{
    static const char *const verbs[] = {"write", "find", "keep"};
    const sm_program *program = &pass->program;
    sm_phrase what = {""};
    size_t named = 0;
    bool waited_for = false;
    for (size_t verb = 0; verb < SM_COUNT(verbs); verb++) {
        sm_phrase last = {""};
        for (const sm_program_output *o = program->outputs;
             o < program->outputs + program->output_count; o++) {
            const sm_goal *goal = &o->goal;
            if ((goal->member ? 0 : goal->reduces ? 1 : 2) != verb) continue;
            sm_phrase name = {""};
            sm_name_goal(p->result, goal, &name);
            /* Each quantile of a list is a goal of its own. */
            if (sm_same_text(name.text, last.text)) continue;
            const bool first = !*last.text;
            last = name;
            if (named++ >= MOST_NAMED) continue;
            if (first)
                sm_phrase_append(&what, "%s%s ", *what.text ? " and " : "",
                                 goal->blocks ? "compute" : verbs[verb]);
            else
                sm_phrase_append(&what, ", ");
            sm_phrase_append(&what, "%s", name.text);
        }
    }
    for (const sm_pending *later = p->goals; later < p->goals + p->goal_count; later++)
        waited_for |= !later->done && !sm_program_is_ready(&later->alone) &&
                      (later->alone.reads_files || later->goal.blocks);
    if (named > MOST_NAMED) sm_phrase_append(&what, " and %zu more", named - MOST_NAMED);
    if (sm_pass_is_symmetric(pass)) sm_phrase_append(&what, " in blocks");
    pass->why = pass->minor ? ""
                : sm_pass_is_symmetric(pass)
                    ? "the matrix is too large for every rank to hold its sums"
                : waited_for && !sm_pass_writes_files(pass)
                    ? "a later pass needs these, and cannot make them from its own tiles"
                : delayed ? "these need other tiles, or more memory, than the passes before leave"
                          : "";
    return sm_arena_print(p->compiler->arena, &pass->what, p->err, "%s", what.text);
}
