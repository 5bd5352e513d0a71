#include "plan/pass.h"

#include "plan/matmul.h"

#include "numeric/groups.h"

#include <math.h>
#include <string.h>

const sm_reduction *sm_pass_runs(const sm_pass *pass)
{
    const sm_program *p = &pass->program;
    for (size_t i = 0; i < p->reduction_count; i++)
        if (p->reductions[i].scope == SM_SCOPE_RUNS) return &p->reductions[i].reduction;
    return NULL;
}

sm_axes sm_pass_unit_span(const sm_pass *pass)
{
    const sm_program *p = &pass->program;
    sm_axes span = 0;
    for (const sm_program_reduction *r = p->reductions; r < p->reductions + p->reduction_count;
         r++) {
        if (r->scope == SM_SCOPE_UNIT) span |= r->reduction.axes;
        if (r->scope == SM_SCOPE_RUNS) span |= r->reduction.axes & ~r->reduction.label_axes;
    }
    return span;
}

static sm_box unit_in_runs(const sm_pass *pass, const sm_reduction *runs, uint64_t index)
{
    const int a = __builtin_ctz(runs->label_axes);
    const uint64_t *starts = runs->groups->starts;
    sm_box frame = pass->program.frame;
    uint64_t unit[SM_MAX_DIMS];
    memcpy(unit, pass->unit, sizeof unit);
    frame.count[a] = runs->groups->count;
    unit[a] = pass->unit_groups;
    sm_box box = sm_grid_piece(&frame, unit, index);
    box.count[a] = starts[box.start[a] + box.count[a]] - starts[box.start[a]];
    box.start[a] = starts[box.start[a]];
    return box;
}

sm_box sm_pass_unit(const sm_pass *pass, uint64_t index)
{
    const sm_box *frame = &pass->program.frame;
    const sm_reduction *runs = sm_pass_runs(pass);
    if (runs) return unit_in_runs(pass, runs, index);
    if (sm_pass_is_symmetric(pass)) {
        uint64_t row = (uint64_t)sqrt(2 * (double)index);
        while (row * (row + 1) / 2 > index) row--;
        index += row * sm_ceil_div(frame->count[0], pass->unit[0]) - row * (row + 1) / 2;
    }
    return sm_grid_piece(frame, pass->unit, index);
}

uint64_t sm_pass_tile_count(const sm_pass *pass)
{
    const sm_box *frame = &pass->program.frame;
    if (sm_pass_is_symmetric(pass))
        return sm_mul(pass->unit_count, sm_ceil_div(frame->count[2], pass->tile[2]));
    uint64_t count = 1;
    const sm_reduction *runs = sm_pass_runs(pass);
    for (int a = 0; a < frame->ndim; a++) {
        const uint64_t length = frame->count[a];
        const uint64_t unit =
            runs && sm_axes_has(runs->label_axes, a)
                ? sm_ceil_div(length, sm_ceil_div(runs->groups->count, pass->unit_groups))
                : pass->unit[a];
        count = sm_mul(count, sm_nested_count(length, unit, pass->tile[a]));
    }
    return count;
}

bool sm_pass_writes_files(const sm_pass *pass)
{
    for (size_t i = 0; i < pass->program.output_count; i++)
        if (pass->program.outputs[i].goal.member) return true;
    return false;
}

bool sm_pass_writes_scratch(const sm_pass *pass)
{
    for (size_t i = 0; i < pass->program.output_count; i++)
        if (pass->program.outputs[i].goal.temporary &&
            !sm_output_is_shared(&pass->program.outputs[i]))
            return true;
    return false;
}

bool sm_pass_is_copy(const sm_pass *pass)
{
    for (size_t i = 0; i < pass->program.output_count; i++)
        if (pass->program.outputs[i].goal.member || pass->program.outputs[i].goal.reduces)
            return false;
    return !sm_pass_calls_lapack(pass);
}

bool sm_pass_compresses(const sm_pass *pass)
{
    for (size_t i = 0; i < pass->program.output_count; i++) {
        const sm_target *target = pass->program.outputs[i].goal.target;
        if (target && target->compressor.kind != SM_COMPRESS_NONE) return true;
    }
    return false;
}

bool sm_pass_grows_in_place(const sm_pass *pass)
{
    for (size_t i = 0; i < pass->program.output_count; i++) {
        const sm_target *target = pass->program.outputs[i].goal.target;
        if (target && target->growth.kind == SM_GROWTH_IN_PLACE) return true;
    }
    return false;
}

uint64_t sm_pass_bytes(const sm_pass *pass)
{
    const sm_program *p = &pass->program;
    uint64_t bytes = 0;
    for (const sm_leaf *leaf = p->leaves;
         leaf < p->leaves + p->leaf_count && !sm_pass_is_symmetric(pass); leaf++)
        if (leaf->host < 0)
            bytes = sm_add(bytes, sm_mul(sm_product(p->frame.ndim, leaf->domain.shape),
                                         sm_type_bytes(leaf->node->type)));
    return bytes ? bytes : sm_node_bytes(p->outputs->goal.node);
}

uint64_t sm_pass_kept_bytes(const sm_pass *pass)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < pass->program.output_count; i++)
        if (sm_output_is_shared(&pass->program.outputs[i]))
            bytes = sm_add(bytes, sm_node_bytes(pass->program.outputs[i].goal.node));
    return bytes;
}

int sm_output_along(const sm_program_output *output, int a)
{
    return output->goal.node->shape[a] == 1 || a == sm_goal_group_axis(&output->goal)
               ? -1
               : output->goal.along[a];
}

sm_axes sm_pass_halved(const sm_pass *pass)
{
    const sm_program *p = &pass->program;
    sm_axes axes = 0;
    for (const sm_program_output *o = p->outputs; o < p->outputs + p->output_count; o++)
        for (int a = 0; a < o->goal.node->ndim; a++)
            if (sm_axes_has(o->goal.halved, a)) axes |= sm_axis_bit(o->goal.along[a]);
    return axes;
}

sm_box sm_output_box(const sm_program_output *output, const sm_box *region)
{
    const sm_node *node = output->goal.node;
    sm_box box = {.ndim = node->ndim};
    for (int a = 0; a < box.ndim; a++) {
        const int along = sm_output_along(output, a);
        box.start[a] = along < 0 ? 0 : region->start[along];
        box.count[a] = along < 0 ? node->shape[a] : region->count[along];
    }
    if (output->goal.scope == SM_SCOPE_RUNS) {
        const int along = output->goal.along[__builtin_ctz(node->groups->axes)];
        const sm_range groups =
            sm_groups_at(node->groups, region->start[along], region->count[along]);
        box.start[node->axis] = groups.begin;
        box.count[node->axis] = groups.end - groups.begin;
    }
    return box;
}

static sm_box output_most(const sm_pass *pass, const sm_program_output *output,
                          const uint64_t *shape)
{
    const sm_box region = sm_box_whole(pass->program.frame.ndim, shape);
    sm_box most = sm_output_box(output, &region);
    if (output->goal.scope == SM_SCOPE_RUNS)
        most.count[output->goal.node->axis] = pass->unit_groups;
    return most;
}

sm_box sm_output_room(const sm_pass *pass, const sm_program_output *output)
{
    const sm_target *target = output->goal.target;
    sm_box room = output_most(pass, output, output->reduction >= 0 ? pass->unit : pass->tile);
    for (int a = 0; target && !target->contiguous && a < room.ndim; a++)
        room.count[a] = sm_round_up(room.count[a], target->chunk[a]);
    return room;
}

void sm_pass_lay_out_scratch(const sm_pass *pass)
{
    for (size_t i = 0; i < pass->program.output_count; i++) {
        const sm_program_output *output = &pass->program.outputs[i];
        sm_temporary *temporary = output->goal.temporary;
        if (!temporary) continue;
        temporary->number = i;
        temporary->in_memory = sm_output_is_shared(output);
        if (temporary->in_memory) continue;
        const sm_box unit = output_most(pass, output, pass->unit),
                     tile = sm_output_room(pass, output);
        for (int a = 0; a < unit.ndim; a++) {
            temporary->unit[a] = unit.count[a] >> sm_axes_has(output->goal.halved, a);
            temporary->tile[a] = tile.count[a] >> sm_axes_has(output->goal.halved, a);
        }
    }
}

/* A window's parts have its tiles on all axes but its own. */
static void claim_scratch(const sm_program *p, const uint64_t *unit, const uint64_t *tile,
                          sm_axes unaligned)
{
    for (const sm_leaf *leaf = p->leaves; leaf < p->leaves + p->leaf_count; leaf++) {
        sm_temporary *temporary = leaf->temporary;
        const bool claims = temporary && !temporary->reader_tile[0] && leaf->host < 0;
        uint64_t own_unit[SM_MAX_DIMS], own_tile[SM_MAX_DIMS];
        sm_axes own_unaligned = sm_axis_bit(0) | sm_axis_bit(leaf->node->axis);
        for (int a = 0; a < leaf->node->ndim; a++) {
            const int along = leaf->mapping[a].along;
            const sm_pick *pick = &leaf->mapping[a].pick;
            const bool aligned = along >= 0 && !pick->list && pick->start == 0 && pick->step == 1 &&
                                 !sm_axes_has(p->span | unaligned, along);
            own_unit[a] = aligned ? unit[along] : leaf->node->shape[a];
            own_tile[a] = aligned ? tile[along] : leaf->node->shape[a];
            if (!aligned) own_unaligned |= sm_axis_bit(a);
            if (claims)
                temporary->reader_unit[a] = own_unit[a], temporary->reader_tile[a] = own_tile[a];
        }
        if (leaf->part_count && leaf->parts->inner) {
            const sm_box most = sm_leaf_most(p, leaf, tile),
                         region = sm_matmul_region(leaf, &most, own_tile);
            claim_scratch(leaf->parts, region.count, own_tile, 0);
        }
        for (size_t i = 0; leaf->node->window && i < leaf->part_count; i++)
            claim_scratch(&leaf->parts[i], own_unit, own_tile, own_unaligned);
    }
}

void sm_pass_claim_scratch(const sm_pass *pass)
{
    const sm_reduction *runs = sm_pass_runs(pass);
    claim_scratch(&pass->program, pass->unit, pass->tile, runs ? runs->label_axes : 0);
}
