#include "plan/traffic.h"

#include "base/checked.h"
#include "plan/matmul.h"
#include "plan/windows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PER_COPIED_BYTE 0.1
#define PER_SLOW_VALUE 1.5    /* of a transcendental function, or one that is no vector code */
#define PER_FETCHED_VALUE 1.0 /* from beyond the cache */
#define PER_RUN 5.0
#define PER_INSTRUCTION 300.0

uint64_t sm_common_multiple(uint64_t a, uint64_t b)
{
    uint64_t divisor = a;
    for (uint64_t rest = b, next; rest; rest = next) next = divisor % rest, divisor = rest;
    return sm_mul(a / divisor, b);
}

double sm_piece_count(uint64_t length, uint64_t one, uint64_t other)
{
    return (double)(sm_ceil_div(length, one) + sm_ceil_div(length, other) -
                    sm_ceil_div(length, sm_common_multiple(one, other)));
}

static void add_cost(sm_read_cost *sum, sm_read_cost cost, double times)
{
    sum->work += cost.work * times;
    sum->bytes += cost.bytes * times;
    sum->slots += cost.slots;
}

static double tiles_along(const sm_program *program, const uint64_t *tile, int a)
{
    return (double)sm_ceil_div(program->frame.count[a], tile[a]);
}

/* The tile of a part for the leaf's `most`, and the volume that a reshape holds for it. Not for a
 * window. */
static uint64_t part_tile(const sm_leaf *leaf, const sm_program *part, const sm_box *most,
                          uint64_t *tile)
{
    if (part->inner) {
        sm_matmul_region(leaf, most, tile);
        return 0;
    }
    sm_box box = *most;
    uint64_t held = 0;
    if (leaf->node->kind != SM_NODE_JOIN) {
        const sm_hull hull = sm_leaf_hull(leaf, most);
        const bool merged = leaf->node->kind == SM_NODE_MERGE;
        held = sm_box_volume(&hull.box);
        for (int a = 0; a < part->frame.ndim; a++)
            box.count[a] = hull.box.count[a - (merged && a > hull.axis)];
        if (merged) box.count[hull.axis] = sm_ceil_div(box.count[hull.axis], hull.inner);
    }
    for (int a = 0; a < part->frame.ndim; a++) tile[a] = sm_min(box.count[a], part->frame.count[a]);
    return held;
}

sm_read_cost sm_part_reading(const sm_program *part, const uint64_t *tile, const sm_traversal *how)
{
    uint64_t cell[SM_MAX_DIMS];
    sm_program_cell(part, tile, cell);
    sm_read_cost cost =
        sm_program_reading(part, &(sm_traversal){tile, how->cache_slots, how->ranks});
    cost.work += sm_program_work(part, tile, cell);
    return cost;
}

static sm_read_cost read_parts(const sm_leaf *leaf, const sm_box *most, const sm_traversal *how)
{
    if (leaf->parts->inner) return sm_matmul_reading(leaf, most, how);
    if (leaf->node->window) return sm_window_reading(leaf, most, how);
    double tiles = 1;
    for (int a = 0; a < most->ndim; a++)
        tiles *= (double)leaf->domain.shape[a] / (double)most->count[a];
    sm_read_cost sum = {.work = tiles * SM_PER_PART};
    uint64_t slots = 0;
    for (const sm_program *part = leaf->parts; part < leaf->parts + leaf->part_count; part++) {
        uint64_t tile[SM_MAX_DIMS] = {0};
        const uint64_t held = part_tile(leaf, part, most, tile);
        const sm_read_cost cost = sm_part_reading(part, tile, how);
        add_cost(&sum, cost, held ? tiles * (double)held / (double)sm_box_volume(&part->frame) : 1);
        slots = sm_max(slots, cost.slots);
    }
    sum.slots = slots;
    return sum;
}

static sm_read_cost read_files(const sm_leaf *leaf, const sm_box *most, const sm_traversal *how)
{
    uint64_t tile[SM_MAX_DIMS];
    int next = leaf->view->ndim;
    for (int a = most->ndim - 1; a >= 0; a--)
        if (leaf->domain.shape[a] > 1) tile[--next] = most->count[a];
    while (next > 0) tile[--next] = 1;
    return sm_reads_cost(leaf->reads, tile, how->cache_slots, how->ranks);
}

static sm_read_cost read_scratch(const sm_leaf *leaf, const sm_box *most, double bytes)
{
    double reads = 1;
    for (int a = 0; a < leaf->node->ndim; a++) {
        const sm_mapping *axis = &leaf->mapping[a];
        if (axis->along < 0) continue;
        const uint64_t written = leaf->temporary->tile[a] / (uint64_t)llabs(axis->pick.step);
        reads *= axis->pick.list ? (double)axis->pick.count
                                 : sm_piece_count(axis->pick.count, most->count[axis->along],
                                                  written ? written : most->count[axis->along]);
    }
    return (sm_read_cost){(bytes * SM_PER_WRITTEN_BYTE + reads * SM_PER_WRITE) / 2, bytes, 0};
}

sm_read_cost sm_leaf_reading(const sm_program *program, const sm_leaf *leaf,
                             const sm_traversal *how)
{
    const sm_box most = sm_domain_most(program, &leaf->domain, how->tile);
    const double bytes =
        (double)sm_product(most.ndim, leaf->domain.shape) * (double)sm_type_bytes(leaf->node->type);
    const double held = (double)sm_resident_bytes(leaf);
    if (leaf->resident) return (sm_read_cost){held * SM_PER_WRITTEN_BYTE, held, 0};
    const bool borrowed = sm_leaf_is_borrowed(program, leaf, how->tile);
    const sm_read_cost once = borrowed ? (sm_read_cost){.work = bytes * PER_COPIED_BYTE}
                              : leaf->temporary && !leaf->temporary->in_memory
                                  ? read_scratch(leaf, &most, bytes)
                              : leaf->reads      ? read_files(leaf, &most, how)
                              : leaf->part_count ? read_parts(leaf, &most, how)
                                                 : (sm_read_cost){.work = bytes * PER_COPIED_BYTE};

    /* A leaf is read again along an axis that it lacks, unless its tile stays the same. */
    double times = 1;
    bool changes = false;
    for (int a = most.ndim - 1; a >= 0; a--) {
        if (leaf->domain.shape[a] == 1 && changes && !leaf->domain.within)
            times *= tiles_along(program, how->tile, a);
        if (most.count[a] == leaf->domain.shape[a]) continue;
        changes = true;
        if (leaf->reach && leaf->reach[a]) {
            const bool chunked = leaf->reads && leaf->reads->traits.chunk_bytes;
            times *= 1 + (double)sm_max(leaf->reach[a], chunked ? program->period[a] : 0) /
                             (double)most.count[a];
        }
    }
    sm_read_cost cost = {0};
    add_cost(&cost, once, times);
    return cost;
}

sm_read_cost sm_program_reading(const sm_program *program, const sm_traversal *how)
{
    sm_read_cost sum = {0};
    for (size_t i = 0; i < program->leaf_count; i++)
        add_cost(&sum, sm_leaf_reading(program, &program->leaves[i], how), 1);
    return sum;
}

/* A part's leaves are taken not to be borrowed. */
sm_read_needs sm_program_read_needs(const sm_program *program, const uint64_t *tile)
{
    sm_read_needs all = {0};
    for (const sm_leaf *leaf = program->leaves; leaf < program->leaves + program->leaf_count;
         leaf++) {
        if (leaf->temporary || (tile && sm_leaf_is_borrowed(program, leaf, tile))) continue;
        uint64_t chunked = 0, views = 0;
        for (size_t i = 0; i < (leaf->reads ? 1 : leaf->part_count); i++) {
            const sm_view_traits *traits = leaf->reads ? &leaf->reads->traits : NULL;
            const sm_read_needs one =
                traits ? (sm_read_needs){traits->chunk_bytes > 0, traits->chunk_bytes,
                                         traits->work_bytes, 1}
                       : sm_program_read_needs(&leaf->parts[i], NULL);
            chunked = sm_max(chunked, one.chunked);
            views = sm_add(views, one.views);
            all.chunk_bytes = sm_max(all.chunk_bytes, one.chunk_bytes);
            all.work_bytes = sm_max(all.work_bytes, one.work_bytes);
        }
        all.chunked += chunked;
        all.views += views;
    }
    return all;
}

static double work_per_value(const sm_instruction *instruction, double run)
{
    const sm_node *node = instruction->node;
    if (instruction->opcode == SM_DO_MULTIPLY) return SM_PER_PRODUCT;
    if (instruction->opcode == SM_DO_MAP && node->kind == SM_NODE_OPERATION)
        return (node->op >= SM_OP_EXP && node->op <= SM_OP_TANH) ||
                       (node->op >= SM_OP_FLOOR_DIVIDE && node->op <= SM_OP_HYPOT)
                   ? PER_SLOW_VALUE
                   : SM_PER_SWEPT_VALUE;
    return SM_PER_SWEPT_VALUE + PER_RUN / 2 / run;
}

double sm_program_repeated_work(const sm_program *program, const uint64_t *cell)
{
    double work = 0;
    for (const sm_instruction *i = program->instructions;
         i < program->instructions + program->instruction_count; i++) {
        double values = sm_instruction_is_repeated(program, i);
        for (int a = 0; a < program->frame.ndim && values > 0; a++)
            values *= i->domain.shape[a] == 1 ? tiles_along(program, cell, a)
                                              : (double)i->domain.shape[a];
        work += values * (double)i->operand_count * PER_FETCHED_VALUE;
    }
    return work;
}

double sm_program_work(const sm_program *program, const uint64_t *tile, const uint64_t *cell)
{
    const sm_box *frame = &program->frame;
    double run = 1, work = sm_program_repeated_work(program, cell);
    for (int a = frame->ndim - 1; a >= 0; a--) {
        run *= (double)cell[a];
        if (cell[a] < tile[a]) break;
    }
    const double cells = (double)sm_grid_count(frame, cell);
    for (const sm_instruction *i = program->instructions;
         i < program->instructions + program->instruction_count; i++) {
        if (i->opcode == SM_DO_LOAD) continue;
        double values = i->opcode != SM_DO_ADD;
        for (int a = 0; a < frame->ndim; a++)
            values *= i->domain.shape[a] == 1 ? tiles_along(program, cell, a)
                                              : (double)i->domain.shape[a];
        work += cells * PER_INSTRUCTION + values * work_per_value(i, run);
    }
    return work;
}

uint64_t sm_program_buffer_bytes(const sm_program *program, const uint64_t *cell, bool partial)
{
    uint64_t bytes = 0;
    for (const sm_instruction *i = program->instructions;
         i < program->instructions + program->instruction_count; i++) {
        if (i->buffer < 0 || i->partial != partial) continue;
        uint64_t own = sm_type_bytes(i->type);
        for (int a = 0; a < program->frame.ndim; a++)
            own = sm_mul(own, sm_min(cell[a], i->domain.shape[a]));
        bytes = sm_max(bytes, own);
    }
    return sm_round_up(bytes, 64);
}

bool sm_leaf_is_output(const sm_program *program, size_t leaf)
{
    for (size_t i = 0; i < program->output_count; i++)
        if (program->outputs[i].leaf == (int)leaf) return true;
    return false;
}

/* The programs at one depth share a machine, whose two buffers only grow. */
typedef struct {
    uint64_t own, held;
} depth_bytes;

static void count_bytes(const sm_program *program, const uint64_t *tile, const uint64_t *cell,
                        depth_bytes *depth)
{
    uint64_t bytes = (program->instruction_count + program->leaf_count) * sizeof(sm_slab);
    for (int partial = 0; partial < 2; partial++)
        bytes = sm_add(bytes, sm_mul((uint64_t)program->buffer_counts[partial],
                                     sm_program_buffer_bytes(program, cell, partial)));
    for (const sm_leaf *leaf = program->leaves; leaf < program->leaves + program->leaf_count;
         leaf++) {
        const sm_box most = sm_leaf_most(program, leaf, tile);
        const uint64_t item_bytes = sm_type_bytes(leaf->node->type);
        const size_t index = (size_t)(leaf - program->leaves);
        const uint64_t in_cells = leaf->resident
                                      ? sm_resident_room(program, leaf, cell)
                                      : sm_window_in_cells(program, index, tile, cell).bytes;
        bytes = sm_add(bytes, in_cells);
        /* Lines have many scalars, which are not worth the search. */
        if (!in_cells && (leaf->node->ndim == 0 || !sm_leaf_is_output(program, index)))
            bytes = sm_add(bytes, sm_mul(sm_box_volume(&most), item_bytes));
        for (size_t i = 0; i < leaf->part_count; i++) {
            uint64_t inner_tile[SM_MAX_DIMS], inner_cell[SM_MAX_DIMS], held;
            if (leaf->node->window) {
                const sm_window_room room = sm_window_room_for(leaf, &most);
                memcpy(inner_tile, room.tiles[i], sizeof inner_tile);
                held = in_cells ? 0 : sm_window_room_bytes(&room);
            } else {
                held = sm_mul(part_tile(leaf, &leaf->parts[i], &most, inner_tile), item_bytes);
            }
            depth->held = sm_max(depth->held, held);
            sm_program_cell(&leaf->parts[i], inner_tile, inner_cell);
            count_bytes(&leaf->parts[i], inner_tile, inner_cell, depth + 1);
        }
    }
    depth->own = sm_max(depth->own, bytes);
}

uint64_t sm_program_bytes(const sm_program *program, const uint64_t *tile, const uint64_t *cell)
{
    depth_bytes depths[SM_DEEPEST_PART + 1] = {{0}};
    uint64_t bytes = 0;
    count_bytes(program, tile, cell, depths);
    for (size_t i = 0; i < SM_COUNT(depths); i++)
        bytes = sm_add(bytes, sm_add(depths[i].own, depths[i].held));
    return bytes;
}
