#include "plan/keeping.h"

#include "graph/matrices.h"
#include "graph/windows.h"

#include <math.h>

enum { MOST_TRIALS = 24 };

#define BRIEF_WORK 2e8     /* nanoseconds, that are not worth a search */
#define WORTH_KEEPING 0.85 /* of the price, as scratch also takes room */

typedef struct {
    const sm_node *node;
    size_t users;
    bool feeds_window, follows_window;
} usage;

static void count_users(usage *all, const sm_node *node)
{
    usage *own = &all[node->id];
    if (own->users++) return;
    own->node = node;
    own->follows_window = node->kind == SM_NODE_WINDOW;
    for (size_t i = 0; i < node->input_count; i++) {
        count_users(all, node->inputs[i]);
        all[node->inputs[i]->id].feeds_window |= node->kind == SM_NODE_WINDOW;
        own->follows_window |= all[node->inputs[i]->id].follows_window;
    }
}

/* A product's tiles span its inner axes, which may suit neither its operands nor its users.
 * Keeping it may pay only once an operand is kept, so it is tried twice. */
static sm_status list_product(sm_graph *graph, const sm_node *product, sm_arena *arena,
                              sm_keeping *keeping, sm_error *err)
{
    const sm_node *const nodes[] = {product, sm_matmul_operand(graph, product, 0),
                                    sm_matmul_operand(graph, product, 1), product};
    SM_TRY(sm_graph_check(graph, err));
    for (size_t i = 0; i < sizeof nodes / sizeof(const sm_node *); i++) {
        SM_TRY(SM_PUSH(arena, keeping->choices, keeping->count, err));
        keeping->choices[keeping->count - 1] = (sm_keeping_choice){.node = nodes[i]};
    }
    return SM_OK;
}

/* Products, windows, their inputs, and what is made from them for several users; the later ones
 * first. */
static sm_status list_choices(const sm_result *result, sm_arena *arena, sm_keeping *keeping,
                              sm_error *err)
{
    usage *all;
    *keeping = (sm_keeping){0};
    SM_TRY(SM_NEW(arena, all, result->graph->node_count, err));
    for (size_t i = 0; i < result->member_count; i++)
        if (result->members[i].node) count_users(all, result->members[i].node);
    for (size_t id = result->graph->node_count; id-- > 0;) {
        const usage *u = &all[id];
        if (u->node && sm_node_is_matmul(u->node))
            SM_TRY(list_product(result->graph, u->node, arena, keeping, err));
        if (!u->node || u->node->kind >= SM_NODE_REDUCE || sm_node_holds_states(u->node)) continue;
        const bool borders = u->feeds_window || u->node->kind == SM_NODE_WINDOW;
        if (!borders && !(u->follows_window && u->users > 1)) continue;
        SM_TRY(SM_PUSH(arena, keeping->choices, keeping->count, err));
        keeping->choices[keeping->count - 1] = (sm_keeping_choice){u->node, false, borders};
    }
    return SM_OK;
}

static void keep_borders(const sm_keeping *keeping, bool kept)
{
    for (size_t i = 0; i < keeping->count; i++)
        keeping->choices[i].kept = kept && keeping->choices[i].borders;
}

/* The search starts with none kept or with all borders, as some help only together. */
sm_status sm_keeping_choose(sm_result *result, const sm_resources *resources,
                            sm_keeping_price *price, sm_arena *arena, sm_keeping *keeping,
                            sm_error *err)
{
    sm_resources alone = *resources;
    alone.ranks = alone.threads = 1;
    double best, tried;
    SM_TRY(list_choices(result, arena, keeping, err));
    if (!keeping->count) return SM_OK;
    SM_TRY(price(result, &alone, keeping, &best, err));
    if (best < BRIEF_WORK) return SM_OK;
    keep_borders(keeping, true);
    SM_TRY(price(result, &alone, keeping, &tried, err));
    keep_borders(keeping, tried < best * WORTH_KEEPING);
    if (tried < best * WORTH_KEEPING) best = tried;

    for (size_t i = 0; i < sm_min(keeping->count, MOST_TRIALS) && isfinite(best); i++) {
        bool *kept = &keeping->choices[i].kept;
        *kept = !*kept;
        SM_TRY(price(result, &alone, keeping, &tried, err));
        if (tried < (*kept ? best * WORTH_KEEPING : best / WORTH_KEEPING))
            best = tried;
        else
            *kept = !*kept;
    }
    return SM_OK;
}
