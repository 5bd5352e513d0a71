/* Where a program's values lie in its tiles and cells. */
#include "plan/program.h"

#include "base/checked.h"
#include "plan/matmul.h"

enum { CELL_VALUES = 32 * 1024, LONG_RUN = 128, SHORT_RUN = 16 };

/* How many positions of a rising slice come before `position`. */
static uint64_t count_before(const sm_pick *slice, uint64_t position)
{
    return sm_min(slice->count,
                  sm_ceil_div(sm_less(position, (uint64_t)slice->start), (uint64_t)slice->step));
}

sm_box sm_domain_box(const sm_program *program, const sm_domain *domain, const sm_box *region)
{
    sm_box box = *region;
    for (int a = 0; a < box.ndim; a++) {
        if (domain->within) {
            box.start[a] = count_before(&domain->within[a], region->start[a]);
            box.count[a] = count_before(&domain->within[a], region->start[a] + region->count[a]) -
                           box.start[a];
        }
        if (box.count[a] && (domain->shape[a] == 1 || sm_axes_has(program->span, a))) {
            box.start[a] = 0;
            box.count[a] = domain->shape[a];
        }
    }
    return box;
}

static sm_box add_reach(const sm_program *program, const sm_leaf *leaf, sm_box box)
{
    for (int a = 0; leaf->reach && a < box.ndim; a++)
        if (box.count[a] && !sm_axes_has(program->span, a))
            box.count[a] = sm_min(box.count[a] + leaf->reach[a], leaf->domain.shape[a]);
    return box;
}

sm_box sm_leaf_box(const sm_program *program, const sm_leaf *leaf, const sm_box *tile)
{
    return add_reach(program, leaf, sm_domain_box(program, &leaf->domain, tile));
}

sm_box sm_domain_most(const sm_program *program, const sm_domain *domain, const uint64_t *shape)
{
    sm_box box = sm_box_whole(program->frame.ndim, domain->shape);
    for (int a = 0; a < box.ndim; a++)
        if (!sm_axes_has(program->span, a))
            box.count[a] =
                sm_min(box.count[a], domain->within
                                         ? sm_ceil_div(shape[a], (uint64_t)domain->within[a].step)
                                         : shape[a]);
    return box;
}

sm_box sm_leaf_most(const sm_program *program, const sm_leaf *leaf, const uint64_t *tile)
{
    return add_reach(program, leaf, sm_domain_most(program, &leaf->domain, tile));
}

uint64_t sm_resident_bytes(const sm_leaf *leaf)
{
    return leaf->temporary && !leaf->temporary->in_memory
               ? sm_round_up(sm_node_bytes(leaf->node), 64)
               : 0;
}

uint64_t sm_resident_room(const sm_program *program, const sm_leaf *leaf, const uint64_t *cell)
{
    const sm_box most = sm_domain_most(program, &leaf->domain, cell);
    return sm_resident_bytes(leaf) +
           sm_round_up(sm_box_volume(&most) * sm_type_bytes(leaf->node->type), 64);
}

bool sm_leaf_is_borrowed(const sm_program *program, const sm_leaf *leaf, const uint64_t *tile)
{
    for (int a = 0; a < program->frame.ndim; a++)
        if (sm_axes_has(leaf->host_span, a) && tile[a] < program->frame.count[a]) return false;
    return leaf->host >= 0;
}

static void halve_down_to(uint64_t *cell, int ndim, int axis, uint64_t least, uint64_t values)
{
    while (cell[axis] >= 2 * least && sm_product(ndim, cell) > values)
        cell[axis] = sm_ceil_div(cell[axis], 2);
}

bool sm_instruction_is_repeated(const sm_program *program, const sm_instruction *instruction)
{
    return instruction->partial && instruction->opcode == SM_DO_MAP &&
           instruction->node->kind == SM_NODE_OPERATION &&
           sm_product(program->frame.ndim, instruction->domain.shape) > CELL_VALUES;
}

static sm_axes repeating_axes(const sm_program *program)
{
    sm_axes axes = 0;
    for (const sm_instruction *i = program->instructions;
         i < program->instructions + program->instruction_count; i++)
        for (int a = 0; a < program->frame.ndim && sm_instruction_is_repeated(program, i); a++)
            if (i->domain.shape[a] == 1) axes |= sm_axis_bit(a);
    return axes;
}

/* A cell is long on the axes that are reduced, or else on those that computed values repeat along,
 * which spreads the cost of each slot over many values, and keeps runs in memory that vector code
 * can use. Matrix products need many observations at a time.
 */
void sm_program_cell(const sm_program *program, const uint64_t *tile, uint64_t *cell)
{
    const int ndim = program->frame.ndim;
    int last = -1;
    for (int a = 0; a < ndim; a++) {
        cell[a] = sm_axes_has(program->span, a) ? program->extent[a] : tile[a];
        if (cell[a] > 1) last = a;
    }
    if (program->inner) {
        sm_matmul_cell(program, cell);
        return;
    }
    sm_axes reduced = 0;
    uint64_t values = CELL_VALUES / sm_max(1, sm_min(8, (uint64_t)program->buffer_counts[0]));
    for (size_t i = 0; i < program->reduction_count; i++) {
        const sm_reduction *r = &program->reductions[i].reduction;
        if (r->reducer->blocks) return;
        reduced |= r->axes;
        values =
            sm_max(values, sm_mul(sm_slot_count(r, &program->frame), r->reducer->observations));
    }
    for (size_t i = 0; i < program->leaf_count; i++) reduced |= program->leaves[i].in_cells;
    if (!reduced) reduced = repeating_axes(program);
    if (last < 0) return;
    const sm_axes free = ~program->span, outer = free & ~sm_axis_bit(last);
    reduced &= free;
    sm_shape_shrink(ndim, cell, outer & ~reduced, values);
    if (reduced && sm_axes_has(free & ~reduced, last))
        halve_down_to(cell, ndim, last, LONG_RUN, values);
    sm_shape_shrink(ndim, cell, outer, values);
    if (sm_axes_has(free, last)) halve_down_to(cell, ndim, last, SHORT_RUN, values);
}

sm_hull sm_leaf_hull(const sm_leaf *leaf, const sm_box *box)
{
    const sm_node *node = leaf->node;
    const bool split = node->kind == SM_NODE_SPLIT;
    sm_hull hull = {.box.ndim = node->ndim - split,
                    .axis = node->axis,
                    .inner = (split ? node : node->inputs[0])->shape[node->axis + 1]};
    uint64_t first = 0, last = 0;
    for (int a = 0, to = 0; a < node->ndim; a++) {
        const sm_mapping *axis = &leaf->mapping[a];
        const uint64_t start = axis->along < 0 ? 0 : box->start[axis->along];
        const uint64_t count = axis->along < 0 ? 1 : box->count[axis->along];
        if (a < node->axis || a > node->axis + split) {
            hull.box.start[to] = start;
            hull.box.count[to++] = count;
            continue;
        }
        const uint64_t ends[] = {sm_pick_at(&axis->pick, start),
                                 sm_pick_at(&axis->pick, start + count - 1)};
        first = first * hull.inner + sm_min(ends[0], ends[1]);
        last = last * hull.inner + sm_max(ends[0], ends[1]);
        to = node->axis + 1;
    }
    hull.box.start[node->axis] = first;
    hull.box.count[node->axis] = last - first + 1;
    return hull;
}
