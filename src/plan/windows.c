#include "plan/windows.h"
#include "base/checked.h"

#include "numeric/window.h"

#include <stdlib.h>
#include <string.h>

enum {
    BRIDGED_ROWS = 64, /* that no window needs, and are cheaper to read than to skip */
    LONGEST_IN_CELLS = 64,
    FEWEST_CELL_LANES = 32
};

sm_pick sm_window_run(const sm_window *window, const sm_pick *pick, uint64_t first)
{
    if (!pick->list) {
        const bool sparse = sm_mul((uint64_t)llabs(pick->step), window->step) >
                            sm_window_most_needed(window, 0, 1) + BRIDGED_ROWS;
        return sm_pick_part(pick, first, sparse && llabs(pick->step) > 1 ? 1 : pick->count - first);
    }
    sm_pick run = sm_pick_range(sm_pick_at(pick, first), 1);
    while (first + run.count < pick->count &&
           sm_pick_at(pick, first + run.count) == (uint64_t)run.start + run.count)
        run.count++;
    return run;
}

/* Cells are short, so only short windows qualify, and they take lanes from a later axis. */
static bool suits_cells(const sm_compilation *c, const sm_leaf *leaf)
{
    const sm_program *p = c->program;
    const sm_node *node = leaf->node;
    const sm_mapping *axis = &leaf->mapping[node->axis];
    for (size_t i = 0; i < p->leaf_count; i++)
        if (p->leaves[i].host == leaf - p->leaves) return false;
    return c->depth == 0 && leaf->host < 0 && !leaf->domain.within && node->input_count == 1 &&
           node->shape[0] == 1 && axis->along >= 0 && axis->along < p->frame.ndim - 1 &&
           !axis->pick.list && axis->pick.step == 1 &&
           sm_window_most_needed(node->window, 0, 1) <= LONGEST_IN_CELLS &&
           memcmp(leaf->domain.shape, p->frame.count, (size_t)p->frame.ndim * sizeof(uint64_t)) ==
               0;
}

sm_status sm_compile_window(const sm_compilation *c, sm_leaf *leaf)
{
    const sm_node *node = leaf->node;
    const sm_pick *pick = &leaf->mapping[node->axis].pick;
    const uint64_t ends[] = {sm_pick_at(pick, 0), sm_pick_at(pick, pick->count - 1)};
    uint64_t low = sm_min(ends[0], ends[1]), high = sm_max(ends[0], ends[1]);
    leaf->longest_run = sm_window_run(node->window, pick, 0).count;
    leaf->run_count = pick->list ? 0 : pick->count / leaf->longest_run;
    for (uint64_t done = 0; pick->list && done < pick->count; leaf->run_count++) {
        const sm_pick run = sm_window_run(node->window, pick, done);
        low = sm_min(low, (uint64_t)run.start);
        high = sm_max(high, (uint64_t)run.start + run.count - 1);
        leaf->longest_run = sm_max(leaf->longest_run, run.count);
        done += run.count;
    }
    if (suits_cells(c, leaf)) leaf->in_cells = sm_axis_bit(leaf->mapping[node->axis].along);
    SM_TRY(SM_NEW(c->compiler->arena, leaf->parts, node->input_count, c->err));
    for (size_t i = 0; i < node->input_count; i++, leaf->part_count++) {
        const sm_pick needed = sm_window_needs(node->window, i, low, high - low + 1);
        sm_box frame = {.ndim = node->ndim};
        sm_mapping *mapping;
        SM_TRY(SM_NEW(c->compiler->arena, mapping, (size_t)node->ndim, c->err));
        for (int a = 0; a < node->ndim; a++) {
            mapping[a] = (sm_mapping){a, a == 0 ? sm_pick_range(0, node->inputs[i]->shape[0])
                                         : a == node->axis ? needed
                                                           : leaf->mapping[a].pick};
            frame.count[a] = mapping[a].pick.count;
        }
        sm_mapping_simplify(node->ndim, mapping);
        SM_TRY(sm_compile_part(c, node->inputs[i], mapping, &frame, &leaf->parts[i]));
        leaf->parts[i].start = (uint64_t)needed.start;
        leaf->reads_files |= leaf->parts[i].reads_files;
    }
    return SM_OK;
}

static uint64_t length_along(const sm_leaf *leaf, const sm_box *most, int a)
{
    return leaf->mapping[a].along < 0 ? 1 : most->count[leaf->mapping[a].along];
}

sm_window_room sm_window_room_for(const sm_leaf *leaf, const sm_box *most)
{
    const sm_node *node = leaf->node;
    const sm_pick *pick = &leaf->mapping[node->axis].pick;
    const uint64_t run = sm_min(length_along(leaf, most, node->axis), leaf->longest_run);
    sm_window_room room = {.count = (run - 1) * (pick->list ? 1 : (uint64_t)llabs(pick->step)) + 1,
                           .lanes = 1};
    for (int a = 1; a < node->ndim; a++)
        if (a != node->axis) room.lanes = sm_mul(room.lanes, length_along(leaf, most, a));
    for (size_t i = 0; i < leaf->part_count; i++) {
        const uint64_t *frame = leaf->parts[i].frame.count;
        uint64_t *tile = room.tiles[i];
        for (int a = 0; a < node->ndim; a++) tile[a] = a ? length_along(leaf, most, a) : frame[a];
        tile[node->axis] =
            sm_min(frame[node->axis], sm_window_most_needed(node->window, i, room.count));
        room.tile_bytes[i] = sm_round_up(
            sm_mul(sm_product(node->ndim, tile), sm_type_bytes(node->inputs[i]->type)), 64);
    }
    room.work_bytes = sm_window_work_bytes(node->window, room.count, room.lanes);
    return room;
}

sm_window_cells sm_window_in_cells(const sm_program *program, size_t index, const uint64_t *tile,
                                   const uint64_t *cell)
{
    const sm_leaf *leaf = &program->leaves[index];
    if (!leaf->in_cells || sm_leaf_is_output(program, index)) return (sm_window_cells){0};
    const sm_box in_tile = sm_leaf_most(program, leaf, tile),
                 in_cell = sm_leaf_most(program, leaf, cell);
    const sm_window_room whole = sm_window_room_for(leaf, &in_tile),
                         one = sm_window_room_for(leaf, &in_cell);
    const uint64_t reach = sm_window_most_needed(leaf->node->window, 0, 1);
    if (one.count < sm_min(whole.count, 2 * reach) ||
        one.lanes < sm_min(whole.lanes, FEWEST_CELL_LANES))
        return (sm_window_cells){0};
    const uint64_t results = whole.tile_bytes[0],
                   work = sm_add(results,
                                 sm_round_up(sm_mul(sm_box_volume(&in_cell), sizeof(double)), 64));
    return (sm_window_cells){results, work, sm_add(work, one.work_bytes)};
}

sm_read_cost sm_window_reading(const sm_leaf *leaf, const sm_box *most, const sm_traversal *how)
{
    const sm_node *node = leaf->node;
    const sm_window_room room = sm_window_room_for(leaf, most);
    double runs = 1;
    for (int a = 0; a < node->ndim; a++) {
        const uint64_t count = leaf->mapping[a].pick.count, length = length_along(leaf, most, a);
        if (a == node->axis)
            runs *= (double)sm_min(count, leaf->run_count - 1 + sm_ceil_div(count, length));
        else
            runs *= a ? (double)count / (double)length : (double)sm_ceil_div(count, length);
    }
    sm_read_cost sum = {
        .work = runs * (SM_PER_PART + sm_window_cost(node->window, room.count, room.lanes))};
    for (size_t i = 0; i < leaf->part_count; i++) {
        const sm_program *part = &leaf->parts[i];
        const sm_read_cost cost = sm_part_reading(part, room.tiles[i], how);
        const double times = runs * (double)sm_product(node->ndim, room.tiles[i]) /
                             (double)sm_box_volume(&part->frame);
        sum = (sm_read_cost){sum.work + times * cost.work, sum.bytes + times * cost.bytes,
                             sm_max(sum.slots, cost.slots)};
    }
    return sum;
}
