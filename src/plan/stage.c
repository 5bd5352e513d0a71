#include "plan/stage.h"

#include "plan/matmul.h"
#include "plan/sorting.h"
#include "plan/tiling.h"
#include "plan/traffic.h"

#include <math.h>
#include <string.h>

/* Reading the input more often than this is avoided even where it would be quicker. */
#define MOST_REREADING 2.2

static sm_read_cost least_reading(const sm_program *program, const sm_leaf *leaf)
{
    return sm_leaf_reading(program, leaf, &(sm_traversal){program->frame.count, 0, 1});
}

/* A copy of a product would be made in other tiles, and so with other bits. For a window,
 * plan/keeping.h decides. */
static bool can_stage(const sm_pass *pass, const sm_leaf *leaf)
{
    return leaf->reads_files && !leaf->temporary && !(leaf->view && !leaf->view->files.paths[0]) &&
           !sm_leaf_is_borrowed(&pass->program, leaf, pass->tile) && !sm_leaf_multiplies(leaf) &&
           !leaf->node->window;
}

static bool is_dear(const sm_pass *pass, const sm_leaf *leaf)
{
    const sm_read_cost least = least_reading(&pass->program, leaf);
    const sm_read_cost direct =
        sm_leaf_reading(&pass->program, leaf, &(sm_traversal){pass->tile, pass->cache_slots, 1});
    return !isfinite(pass->cost.work) || direct.work >= 1.5 * least.work ||
           direct.bytes >= 1.5 * least.bytes;
}

/* Gives the node that the stage copies, and how that lies in the frame. */
static sm_status staged_node(const sm_leaf *leaf, int ndim, sm_compiler *compiler,
                             const sm_node **node, sm_mapping *mapping, sm_error *err)
{
    sm_sorting sorting = {.axis = -1};
    if (leaf->view) SM_TRY(sm_view_sort(leaf->view, leaf->reads, compiler->arena, &sorting, err));
    *node = sm_node_view(compiler->graph, leaf->node, ndim, leaf->domain.shape, leaf->mapping);
    sm_mapping_identity(ndim, leaf->domain.shape, mapping);
    for (int a = ndim - 1, in_view = leaf->node->ndim; a >= 0 && sorting.axis >= 0; a--) {
        if (leaf->domain.shape[a] == 1 || --in_view != sorting.axis) continue;
        mapping[a].pick = sorting.sorted;
        *node = sm_node_view(compiler->graph, *node, ndim, leaf->domain.shape, mapping);
        mapping[a].pick = sorting.restored;
    }
    return sm_graph_check(compiler->graph, err);
}

static sm_status add_stage(sm_pass *pass, sm_leaf *leaf, const char *why, sm_compiler *compiler,
                           sm_error *err)
{
    sm_program *p = &pass->program;
    sm_goal goal = {0};
    sm_mapping *mapping;
    SM_TRY(SM_NEW(compiler->arena, mapping, (size_t)p->frame.ndim, err));
    SM_TRY(staged_node(leaf, p->frame.ndim, compiler, &goal.node, mapping, err));
    SM_TRY(SM_NEW(compiler->arena, goal.temporary, 1, err));
    SM_TRY(SM_PUSH(compiler->arena, pass->stages, pass->stage_count, err));
    *goal.temporary = (sm_temporary){goal.node, .planned = true};
    sm_pass *stage = &pass->stages[pass->stage_count - 1];
    *stage = (sm_pass){"copy the input to scratch", why, .threads = 1, .serves_next = true,
                       .staged_leaf = (size_t)(leaf - p->leaves)};
    const sm_box frame = sm_goal_alone(&goal);
    SM_TRY(sm_program_compile(compiler, &frame, &goal, 1, &stage->program, err));

    *leaf = (sm_leaf){goal.node, mapping, leaf->domain, leaf->reach, .temporary = goal.temporary,
                      .host = -1};
    p->needs[p->need_count++] = goal.temporary;
    return SM_OK;
}

/* A copy of the pass with a stage for all leaves that can have one, or for the dear ones. */
static sm_status with_stages(const sm_pass *pass, bool all, const char *why, sm_compiler *compiler,
                             sm_pass *staged, sm_error *err)
{
    const sm_program *from = &pass->program;
    sm_program *p = &staged->program;
    *staged = *pass;
    SM_TRY(SM_NEW(compiler->arena, p->leaves, from->leaf_count, err));
    SM_TRY(SM_NEW(compiler->arena, p->needs, from->need_count + from->leaf_count, err));
    for (size_t i = 0; i < from->need_count; i++) p->needs[i] = from->needs[i];
    for (size_t i = 0; i < from->leaf_count; i++) {
        p->leaves[i] = from->leaves[i];
        if (can_stage(pass, &p->leaves[i]) && (all || is_dear(pass, &p->leaves[i])))
            SM_TRY(add_stage(staged, &p->leaves[i], why, compiler, err));
    }
    return SM_OK;
}

static void fit_stages(const sm_pass *pass, const sm_limits *limits)
{
    for (sm_pass *stage = pass->stages; stage < pass->stages + pass->stage_count; stage++) {
        sm_temporary *temporary = stage->program.outputs->goal.temporary;
        memcpy(temporary->reader_tile, pass->tile, sizeof pass->tile);
        sm_pass_choose_tile(stage, limits);
        sm_pass_lay_out_scratch(stage);
        memset(temporary->reader_tile, 0, sizeof pass->tile); /* until the pass is final */
    }
}

/* Replaces the pass by the staged one if that takes under `share` of its time, or if it saves
 * reading the input over and over. */
static void prefer(sm_pass *pass, const sm_pass *staged, double share, uint64_t ranks)
{
    const double least =
        sm_program_reading(&pass->program, &(sm_traversal){pass->program.frame.count, 0, 1}).bytes;
    const double time = sm_pass_time(staged, ranks);
    uint64_t read_bytes = staged->cost.read_bytes;
    for (size_t i = 0; i < staged->stage_count; i++)
        read_bytes = sm_add(read_bytes, staged->stages[i].cost.read_bytes);
    const bool rereads = (double)pass->cost.read_bytes > MOST_REREADING * least &&
                         pass->cost.read_bytes > read_bytes;
    if (isfinite(time) && (rereads || time < share * sm_pass_time(pass, ranks))) *pass = *staged;
}

sm_status sm_pass_fit(sm_pass *pass, sm_compiler *compiler, const sm_limits *limits, sm_error *err)
{
    sm_pass_choose_tile(pass, limits);
    if (pass->in_chunks || !pass->program.reads_files) return SM_OK;
    sm_pass staged;
    SM_TRY(with_stages(pass, false,
                       "the input's grid crosses the next pass's, which would read it many times",
                       compiler, &staged, err));
    if (!staged.stage_count) return SM_OK;

    /* Each side's best tile depends on the other's. */
    sm_pass_least_tile(&staged);
    fit_stages(&staged, limits);
    memcpy(staged.program.period, staged.program.frame.count, sizeof staged.program.period);
    sm_pass_choose_tile(&staged, limits);
    fit_stages(&staged, limits);
    sm_pass_weigh(&staged, limits);
    prefer(pass, &staged, 1, 1);
    return SM_OK;
}

sm_status sm_pass_spread(sm_pass *pass, sm_compiler *compiler, const sm_limits *limits,
                         sm_error *err)
{
    if (pass->stage_count || pass->in_chunks || !pass->program.reads_files || limits->ranks == 1)
        return SM_OK;
    sm_pass_weigh(pass, limits);
    sm_pass staged;
    SM_TRY(with_stages(pass, true,
                       "the ranks could not share the reading well on the next pass's grid",
                       compiler, &staged, err));
    if (!staged.stage_count) return SM_OK;
    fit_stages(&staged, &(sm_limits){limits->sink, limits->room_bytes, 1});
    for (size_t i = 0; i < staged.stage_count; i++) sm_pass_weigh(&staged.stages[i], limits);
    sm_pass_weigh(&staged, limits);
    const bool brief = pass->cost.work < 1e8;
    prefer(pass, &staged, brief ? 0 : 0.7, limits->ranks);
    return SM_OK;
}
