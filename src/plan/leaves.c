/* How the leaves of a program are read: from files, or by programs of their own. */
#include "base/checked.h"
#include "plan/traffic.h"
#include "plan/windows.h"

#include <stdlib.h>

/* Sampling the files of a view is slow, and many programs are tried. */
struct sm_sampled_view {
    struct sm_sampled_view *next;
    sm_view view;
    sm_reads reads;
};

static bool are_same_views(const sm_view *a, const sm_view *b)
{
    for (int i = 0; i < a->ndim; i++)
        if (a->axes[i].source != b->axes[i].source ||
            !sm_pick_equal(&a->axes[i].pick, &b->axes[i].pick))
            return false;
    return true;
}

static sm_status sample_files(const sm_compilation *c, sm_leaf *leaf)
{
    sm_arena *arena = c->compiler->arena;
    struct sm_node_record *record;
    sm_view view;
    SM_TRY(sm_compiler_record(c->compiler, leaf->node, &record, c->err));
    if (!sm_view_through(leaf->node->view, leaf->mapping, arena, &c->compiler->lists, &view))
        return sm_fail_memory(c->err);
    struct sm_sampled_view *sampled = record->views;
    while (sampled && !are_same_views(&sampled->view, &view)) sampled = sampled->next;
    if (!sampled) {
        const sm_view_traits traits =
            record->views ? record->views->reads.traits : sm_view_survey(&view);
        SM_TRY(SM_NEW(arena, sampled, 1, c->err));
        *sampled = (struct sm_sampled_view){record->views, view, .reads.file_axis = -1};
        SM_TRY(sm_reads_sample(&sampled->view, &traits, arena, &sampled->reads, c->err));
        record->views = sampled;
    }
    leaf->view = &sampled->view;
    leaf->reads = &sampled->reads;
    leaf->reads_files = true;
    return SM_OK;
}

static sm_status add_part(const sm_compilation *c, sm_leaf *leaf, const sm_node *node,
                          const sm_mapping *mapping, const sm_box *frame)
{
    sm_program part;
    SM_TRY(sm_compile_part(c, node, mapping, frame, &part));
    SM_TRY(SM_PUSH(c->compiler->arena, leaf->parts, leaf->part_count, c->err));
    leaf->parts[leaf->part_count - 1] = part;
    leaf->reads_files |= part.reads_files;
    return SM_OK;
}

/* The slice meets the inputs in their order, or the reverse. */
static sm_status compile_join(const sm_compilation *c, sm_leaf *leaf)
{
    const sm_node *node = leaf->node;
    const sm_mapping *joined = &leaf->mapping[node->axis];
    const bool forward = joined->pick.step > 0;
    sm_box frame = sm_box_whole(c->program->frame.ndim, leaf->domain.shape);
    sm_mapping *mapping;
    uint64_t passed = 0, done = 0;
    for (size_t i = 0; i < node->input_count && done < joined->pick.count; i++) {
        const sm_node *input = node->inputs[forward ? i : node->input_count - 1 - i];
        const uint64_t length = input->shape[node->axis],
                       low = forward ? passed : node->shape[node->axis] - passed - length;
        const uint64_t run = sm_pick_run_within(&joined->pick, done, low, low + length);
        passed += length;
        if (run == 0) continue;
        if (!(mapping = sm_arena_copy(c->compiler->arena, leaf->mapping,
                                      (size_t)node->ndim * sizeof *mapping)))
            return sm_fail_memory(c->err);
        mapping[node->axis].pick = sm_pick_part(&joined->pick, done, run);
        mapping[node->axis].pick.start -= (int64_t)low;
        sm_mapping_simplify(node->ndim, mapping);
        frame.count[joined->along] = run;
        SM_TRY(add_part(c, leaf, input, mapping, &frame));
        leaf->parts[leaf->part_count - 1].start = done;
        done += run;
    }
    return SM_OK;
}

/* The part has the input's axes. Those that are reshaped are whole, and the others are picked. */
static sm_status compile_reshape(const sm_compilation *c, sm_leaf *leaf)
{
    const sm_node *node = leaf->node, *input = node->inputs[0];
    const int last = node->axis + (node->kind == SM_NODE_MERGE);
    sm_box frame = {.ndim = input->ndim};
    sm_mapping *mapping;
    SM_TRY(SM_NEW(c->compiler->arena, mapping, (size_t)input->ndim, c->err));
    for (int a = 0; a < input->ndim; a++) {
        mapping[a] = (sm_mapping){a, a < node->axis ? leaf->mapping[a].pick
                                     : a > last ? leaf->mapping[a + node->ndim - input->ndim].pick
                                                : sm_pick_range(0, input->shape[a])};
        frame.count[a] = mapping[a].pick.count;
    }
    sm_mapping_simplify(input->ndim, mapping);
    return add_part(c, leaf, input, mapping, &frame);
}

/* By the node's axis `a`, for a reshape or a window. */
static uint64_t part_period(const sm_leaf *leaf, int a)
{
    const sm_node *node = leaf->node;
    const uint64_t *period = leaf->parts->period;
    const int axis = node->axis;
    const sm_pick *pick = &leaf->mapping[a].pick;
    if (node->window && (a == 0 || (a == axis && pick->list))) return pick->count;
    if (node->window)
        return sm_ceil_div(period[a],
                           a == axis ? node->window->step * (uint64_t)llabs(pick->step) : 1);
    const bool split = node->kind == SM_NODE_SPLIT;
    if (a < axis || a > axis + split) return period[a < axis ? a : split ? a - 1 : a + 1];
    const uint64_t inner = (split ? node : node->inputs[0])->shape[axis + 1];
    const uint64_t whole = !split      ? period[axis] > 1 ? period[axis] * inner : period[axis + 1]
                                : a == axis ? sm_ceil_div(period[axis], inner)
                                       : period[axis];
    return sm_ceil_div(whole, (uint64_t)llabs(pick->step));
}

static void find_period(const sm_leaf *leaf, sm_program *program)
{
    const sm_node *node = leaf->node;
    const sm_axes varying = sm_mapping_axes(node->ndim, leaf->mapping);
    for (int a = 0; a < node->ndim; a++) {
        const int along = leaf->mapping[a].along;
        if (along < 0) continue;
        const int later = __builtin_popcount(varying >> along);
        const uint64_t period = leaf->reads         ? leaf->reads->period[node->ndim - later]
                                : !leaf->part_count ? program->frame.count[along]
                                : node->kind == SM_NODE_PRODUCT ? leaf->parts->period[a]
                                : node->kind == SM_NODE_JOIN    ? leaf->parts->period[along]
                                                                : part_period(leaf, a);
        program->period[along] = sm_min(period, program->frame.count[along]);
    }
}

/* As the means in x - means[labels]. A part's memory does not last from one tile to the next. */
static bool can_reside(const sm_compilation *c, const sm_leaf *leaf)
{
    const sm_program *program = c->program;
    const int index = (int)(leaf - program->leaves);
    if (c->depth || !leaf->temporary || leaf->host >= 0 || leaf->reach ||
        sm_node_bytes(leaf->node) > c->compiler->most_resident_bytes ||
        sm_product(program->frame.ndim, leaf->domain.shape) < 2 * sm_node_volume(leaf->node))
        return false;
    for (size_t i = 0; i < program->leaf_count; i++)
        if (program->leaves[i].host == index) return false;
    return !sm_leaf_is_output(program, (size_t)index);
}

sm_status sm_compile_leaves(const sm_compilation *c)
{
    sm_program *program = c->program;
    SM_TRY(sm_program_share_leaves(program, c->compiler->arena, c->err));
    for (int a = 0; a < program->frame.ndim; a++) program->period[a] = program->frame.count[a];
    uint64_t most_bytes = 0;
    for (sm_leaf *leaf = program->leaves; leaf < program->leaves + program->leaf_count; leaf++) {
        const sm_node_kind kind = leaf->node->kind;
        leaf->resident = can_reside(c, leaf);
        if (leaf->temporary || (leaf->host >= 0 && !leaf->host_span)) continue;
        if (kind == SM_NODE_INPUT) SM_TRY(sample_files(c, leaf));
        if (kind == SM_NODE_PRODUCT) SM_TRY(sm_compile_matmul(c, leaf));
        if (kind == SM_NODE_JOIN) SM_TRY(compile_join(c, leaf));
        if (kind == SM_NODE_MERGE || kind == SM_NODE_SPLIT) SM_TRY(compile_reshape(c, leaf));
        if (kind == SM_NODE_WINDOW) SM_TRY(sm_compile_window(c, leaf));
        program->reads_files |= leaf->reads_files;
        const uint64_t bytes = sm_mul(sm_product(program->frame.ndim, leaf->domain.shape),
                                      sm_type_bytes(leaf->node->type));
        if (!leaf->reads_files || bytes <= most_bytes) continue;
        most_bytes = bytes;
        find_period(leaf, program);
    }
    return SM_OK;
}
