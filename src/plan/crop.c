/* A reduction that is kept for later passes is made only where they look at it. So the selection in
 * (x - x.mean(axis=0))[:, :10] also shrinks the pass that finds the means. */
#include "base/checked.h"
#include "plan/compilation.h"
#include "plan/planning.h"

static void bounds_of(const sm_pick *pick, uint64_t *low, uint64_t *high)
{
    const uint64_t step = pick->list || pick->count == 1 ? 1 : pick->count - 1;
    for (uint64_t i = 0; i < pick->count; i += step) {
        *low = sm_min(*low, sm_pick_at(pick, i));
        *high = sm_max(*high, sm_pick_at(pick, i));
    }
}

/* Makes `pick` hold the positions of `other` too. */
static void widen(sm_pick *pick, const sm_pick *other)
{
    if (pick->count == 0) *pick = *other;
    if (sm_pick_equal(pick, other)) return;
    uint64_t low = UINT64_MAX, high = 0;
    bounds_of(pick, &low, &high);
    bounds_of(other, &low, &high);
    *pick = sm_pick_range(low, high - low + 1);
}

static sm_status note_reads(const sm_planning *p, const sm_program *program)
{
    for (size_t i = 0; i < program->leaf_count; i++) {
        const sm_leaf *leaf = &program->leaves[i];
        for (size_t k = 0; k < leaf->part_count; k++) SM_TRY(note_reads(p, &leaf->parts[k]));
        sm_temporary *temporary = leaf->temporary;
        if (!temporary || leaf->node->kind != SM_NODE_REDUCE) continue;
        if (!temporary->wanted)
            SM_TRY(SM_NEW(p->compiler->arena, temporary->wanted, (size_t)leaf->node->ndim, p->err));
        for (int a = 0; a < leaf->node->ndim; a++)
            widen(&temporary->wanted[a], &leaf->mapping[a].pick);
    }
    return SM_OK;
}

/* A small saving is not worth a goal that may no longer share its pass. */
static sm_status crop_reduction(const sm_planning *p, const sm_temporary *temporary)
{
    const sm_node *node = temporary->node;
    sm_pick *picks = temporary->wanted;
    uint64_t volume = 1;
    for (int a = 0; a < node->ndim; a++) {
        if (sm_axes_has(node->axes, a) || picks[a].count >= node->shape[a])
            picks[a] = sm_pick_range(0, node->shape[a]);
        volume *= picks[a].count;
    }
    struct sm_node_record *record;
    SM_TRY(sm_compiler_record(p->compiler, node, &record, p->err));
    if (record->crop || 2 * volume > sm_node_volume(node)) return SM_OK;
    SM_TRY(SM_NEW(p->compiler->arena, record->crop, 1, p->err));
    *record->crop = (sm_crop){sm_node_crop(p->compiler->graph, node, picks), picks};
    p->compiler->kept_more = true;
    return sm_graph_check(p->compiler->graph, p->err);
}

sm_status sm_crop_goals(const sm_planning *p)
{
    for (size_t i = 0; i < p->goal_count; i++) SM_TRY(note_reads(p, &p->goals[i].alone));
    for (size_t i = 0; i < p->goal_count; i++) {
        const sm_temporary *temporary = p->goals[i].goal.temporary;
        if (temporary && temporary->wanted) SM_TRY(crop_reduction(p, temporary));
    }
    return SM_OK;
}

bool sm_crop_locate(const sm_crop *crop, const sm_mapping *mapping, sm_arena *arena,
                    sm_mapping *located)
{
    for (int a = 0; a < crop->node->ndim; a++) {
        located[a].along = mapping[a].along;
        if (!sm_pick_locate(&crop->picks[a], &mapping[a].pick, arena, &located[a].pick))
            return false;
    }
    sm_mapping_simplify(crop->node->ndim, located);
    return true;
}
