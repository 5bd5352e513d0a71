#include "exec/worker.h"

#include "comm/comm.h"
#include "kernel/halve.h"

/* Those that are shared, or those of units. */
static sm_status begin_reductions(sm_worker *w, bool shared, const sm_box *region, sm_error *err)
{
    const sm_program *program = &w->pass->program;
    for (size_t i = 0; i < program->reduction_count; i++) {
        const sm_scope scope = program->reductions[i].scope;
        if (scope == SM_SCOPE_CELL || (scope == SM_SCOPE_SHARED) != shared) continue;
        const sm_box box = sm_domain_box(program, &program->reductions[i].domain, region);
        SM_TRY(sm_reducing_begin(&w->machine.reductions[i], &box, false, err));
    }
    return SM_OK;
}

sm_status sm_worker_begin(sm_worker *w, sm_error *err)
{
    const sm_program *program = &w->pass->program;
    sm_machine *m = &w->machine;
    const size_t why_count = program->instruction_count + program->output_count;
    m->env = &w->env;
    SM_TRY(SM_NEW(&w->arena, m->why, why_count, err));
    SM_TRY(SM_NEW(&w->arena, m->reductions, program->reduction_count, err));
    SM_TRY(SM_NEW(&w->arena, w->rooms, 2 * program->output_count, err));
    SM_TRY(SM_NEW(&w->arena, w->writes, 2 * program->output_count, err));
    SM_TRY(SM_NEW(&w->arena, w->tiles, program->output_count, err));
    SM_TRY(SM_NEW(&w->arena, w->parts, 1 + SM_ACCUMULATOR_PARTS * program->reduction_count, err));
    for (size_t i = 0; i < program->reduction_count; i++)
        m->reductions[i] =
            (sm_reducing){&program->reductions[i].reduction, .kernels = w->env.kernels};
    SM_TRY(begin_reductions(w, true, &program->frame, err));

    w->parts[w->part_count++] =
        (sm_accumulator_part){m->why, why_count, sizeof *m->why, sm_merge_or};
    for (size_t i = 0; i < program->reduction_count; i++) {
        for (int k = 0; k < SM_ACCUMULATOR_PARTS && program->reductions[i].scope == SM_SCOPE_SHARED;
             k++) {
            w->parts[w->part_count] = sm_accumulator_part_at(&m->reductions[i].accumulator, k);
            w->part_count += w->parts[w->part_count].count > 0;
        }
    }
    return SM_OK;
}

bool sm_worker_is_between_units(const sm_worker *w)
{
    return w->step == 0 || w->part_count == 1 || w->machine.skips_shared;
}

void sm_worker_rest(sm_worker *w)
{
    const sm_program *program = &w->pass->program;
    sm_machine_free(&w->machine);
    sm_bytes_free(&w->results);
    for (size_t i = 0; w->rooms && i < 2 * program->output_count; i++) sm_bytes_free(&w->rooms[i]);
    for (size_t i = 0; w->machine.reductions && i < program->reduction_count; i++)
        (program->reductions[i].scope == SM_SCOPE_SHARED ? sm_reducing_rest : sm_reducing_free)(
            &w->machine.reductions[i]);
    sm_reader_release(w->env.reader);
}

void sm_worker_free(sm_worker *w)
{
    sm_worker_rest(w);
    for (size_t i = 0; w->machine.reductions && i < w->pass->program.reduction_count; i++)
        sm_reducing_free(&w->machine.reductions[i]);
    sm_arena_free(&w->arena);
}

static sm_box mirror_image(const sm_box *box)
{
    return (sm_box){2, {box->start[1], box->start[0]}, {box->count[1], box->count[0]}};
}

int sm_unit_boxes(const sm_pass *pass, const sm_program_output *output, uint64_t unit,
                  sm_box boxes[2])
{
    const sm_box region = sm_pass_unit(pass, unit);
    boxes[0] = sm_output_box(output, &region);
    boxes[1] = mirror_image(&boxes[0]);
    return output->goal.blocks && region.start[0] != region.start[1] ? 2 : 1;
}

/* Lists a write of `box`, and gives it its room. */
static sm_status add_write(sm_worker *w, size_t index, const sm_box *box, bool mirrored,
                           sm_slab *values, sm_error *err)
{
    const sm_program_output *output = &w->pass->program.outputs[index];
    const sm_box most = sm_output_room(w->pass, output);
    sm_bytes *room = &w->rooms[2 * index + mirrored];
    SM_TRY(sm_bytes_reserve(room, sm_box_volume(&most) * sm_type_bytes(output->type), err));
    *values = sm_slab_in(room->data, output->type, box, most.count);
    w->writes[w->write_count++] = (sm_write){index, mirrored, *values};
    return SM_OK;
}

static sm_slab by_frame_axes(const sm_program *program, const sm_program_output *output,
                             const sm_slab *values)
{
    sm_slab slab = {.box = sm_box_collapse(&program->frame, ~(sm_axes)0),
                    .type = values->type,
                    .data = values->data};
    for (int a = 0; a < values->box.ndim; a++) {
        const int along = sm_output_along(output, a);
        if (along < 0) continue;
        slab.box.start[along] = values->box.start[a];
        slab.box.count[along] = values->box.count[a];
        slab.strides[along] = values->strides[a];
    }
    return slab;
}

/* The system reads the next tile while this one is worked on. An object store is asked for as many
 * as there is room for. */
static void hint_ahead(sm_worker *w, const sm_box *own)
{
    enum { MOST_TILES = 1024 };
    const sm_pass *pass = w->pass;
    if (w->ahead.tiles == 0 || w->ahead.next_unit != w->unit || --w->ahead.tiles == 0) {
        w->ahead.unit = w->unit;
        w->ahead.step = w->step;
        w->ahead.tiles = 0;
    }
    w->ahead.next_unit = w->unit + (w->step + 1 == sm_grid_count(own, pass->tile));
    while (w->ahead.tiles == 0 || (sm_storage_wants_hints() && w->ahead.tiles < MOST_TILES)) {
        sm_box unit = w->ahead.unit == w->unit ? *own : sm_pass_unit(pass, w->ahead.unit);
        const bool last = w->ahead.step + 1 == sm_grid_count(&unit, pass->tile);
        if (last && w->ahead.unit + 1 >= (w->ahead.tiles ? w->unit_end : pass->unit_count)) return;
        if (last) unit = sm_pass_unit(pass, ++w->ahead.unit);
        w->ahead.step = last ? 0 : w->ahead.step + 1;
        w->ahead.tiles++;
        const sm_box tile = sm_grid_piece(&unit, pass->tile, w->ahead.step);
        sm_machine_hint(&w->machine, &tile);
    }
}

sm_status sm_worker_read(sm_worker *w, sm_error *err)
{
    const sm_pass *pass = w->pass;
    const sm_program *program = &pass->program;
    if (!w->machine.memory.data) {
        SM_TRY(sm_machine_load(&w->machine, program, pass->tile, pass->cell, err));
        sm_handles *handles = &w->env.reader->handles;
        handles->extra = sm_max(handles->extra, pass->extra_handles);
        if (pass->chunk_bytes)
            SM_TRY(sm_reader_prepare(w->env.reader, pass->cache_slots, pass->chunk_bytes, err));
    }
    const sm_box unit = sm_pass_unit(pass, w->unit),
                 tile = sm_grid_piece(&unit, pass->tile, w->step);
    w->write_count = 0;
    for (size_t i = 0; i < program->output_count; i++) {
        if (program->outputs[i].reduction >= 0) continue;
        const sm_box box = sm_output_box(&program->outputs[i], &tile);
        sm_slab values;
        SM_TRY(add_write(w, i, &box, false, &values, err));
        w->tiles[i] = by_frame_axes(program, &program->outputs[i], &values);
    }
    SM_TRY(sm_machine_read(&w->machine, &tile, w->tiles, err));
    hint_ahead(w, &unit);
    return SM_OK;
}

/* A reducer gives its results by group and then in the order of the frame's axes, as eight bytes
 * each. */
static sm_status finish_output(sm_worker *w, size_t index, const sm_slab *to, sm_error *err)
{
    const sm_program *program = &w->pass->program;
    const sm_program_output *output = &program->outputs[index];
    const sm_node *node = output->goal.node;
    sm_reducing *state = &w->machine.reductions[output->reduction];
    uint64_t *why = &w->machine.why[program->instruction_count + index];
    if (state->reduction->reducer->matrix)
        return sm_finish_statistic(state, node, to->data, why, err);

    sm_slab results = {to->box, node->type, .data = NULL};
    int64_t stride = (int64_t)sm_type_bytes(node->type);
    for (int along = program->frame.ndim - 1; along >= -1; along--)
        for (int a = 0; a < node->ndim; a++)
            if (sm_output_along(output, a) == along)
                stride = sm_slab_lay_out(&results, sm_axis_bit(a), stride);
    if (to->type == node->type && sm_slab_lies_as(to, to->box.count) &&
        sm_slab_lies_as(&results, to->box.count))
        return sm_finish_statistic(state, node, to->data, why, err);
    SM_TRY(sm_bytes_reserve(&w->results, (uint64_t)stride, err));
    results.data = w->results.data;
    SM_TRY(sm_finish_statistic(state, node, results.data, why, err));
    return sm_cast_for(w->env.kernels, output->goal.target, to, &results, err);
}

static sm_status end_unit(sm_worker *w, sm_error *err)
{
    const sm_program *program = &w->pass->program;
    for (sm_reducing *state = w->machine.reductions;
         state < w->machine.reductions + program->reduction_count; state++)
        if (state->reduction->reducer->flush) state->reduction->reducer->flush(state);
    for (size_t i = 0; i < program->output_count; i++) {
        if (program->outputs[i].reduction < 0 || sm_output_is_shared(&program->outputs[i]))
            continue;
        sm_box boxes[2];
        sm_slab values, mirrored;
        const int count = sm_unit_boxes(w->pass, &program->outputs[i], w->unit, boxes);
        SM_TRY(add_write(w, i, &boxes[0], false, &values, err));
        SM_TRY(finish_output(w, i, &values, err));
        if (count == 1) continue;
        SM_TRY(add_write(w, i, &boxes[1], true, &mirrored, err));
        sm_copy(
            w->env.kernels, &mirrored,
            &(sm_slab){boxes[1], values.type, values.data, {values.strides[1], values.strides[0]}});
    }
    return SM_OK;
}

/* Puts the means of pairs in place of the tiles that they come from. A tile that is only an odd
 * end gives none. */
static sm_status halve_writes(sm_worker *w, sm_error *err)
{
    size_t count = 0;
    for (sm_write *write = w->writes; write < w->writes + w->write_count; write++) {
        const sm_goal *goal = &w->pass->program.outputs[write->output].goal;
        if (goal->halved) {
            const sm_slab tile = write->values;
            const sm_box box = sm_box_halved(&tile.box, goal->halved);
            const sm_type type = goal->temporary->node->type;
            sm_bytes *room = &w->rooms[2 * write->output + 1];
            if (sm_box_volume(&box) == 0) continue;
            SM_TRY(sm_bytes_reserve(room, sm_box_volume(&box) * sm_type_bytes(type), err));
            write->values = sm_slab_in(room->data, type, &box, box.count);
            sm_halve(w->env.kernels, &write->values, &tile, goal->halved);
        }
        w->writes[count++] = *write;
    }
    w->write_count = count;
    return SM_OK;
}

sm_status sm_worker_compute(sm_worker *w, bool counted, sm_error *err)
{
    const sm_pass *pass = w->pass;
    const sm_box unit = sm_pass_unit(pass, w->unit),
                 tile = sm_grid_piece(&unit, pass->tile, w->step);
    const uint64_t tiles = sm_grid_count(&unit, pass->tile);
    w->machine.skips_shared = counted;
    if (w->step == 0) SM_TRY(begin_reductions(w, false, &unit, err));
    SM_TRY(sm_machine_compute(&w->machine, &tile, w->tiles, err));
    SM_TRY(halve_writes(w, err));
    w->share = (double)++w->step / (double)tiles;
    w->step %= tiles;
    return w->step ? SM_OK : end_unit(w, err);
}

sm_status sm_worker_finish(sm_worker *w, sm_error *err)
{
    const sm_program *program = &w->pass->program;
    const uint64_t *why = w->machine.why;
    for (size_t i = 0; i < program->instruction_count; i++)
        if (why[i]) sm_warn_of_statistic(w->env.notes, program->instructions[i].node, why[i]);
    for (size_t i = 0; i < program->output_count; i++) {
        const sm_goal *goal = &program->outputs[i].goal;
        if (sm_output_is_shared(&program->outputs[i])) {
            const sm_box whole = sm_box_whole(goal->node->ndim, goal->node->shape);
            SM_TRY(sm_bytes_reserve(&goal->temporary->values, sm_node_bytes(goal->node), err));
            const sm_slab values =
                sm_slab_in(goal->temporary->values.data, goal->node->type, &whole, whole.count);
            SM_TRY(finish_output(w, i, &values, err));
        }
        sm_warn_of_statistic(w->env.notes, goal->node, why[program->instruction_count + i]);
    }
    return SM_OK;
}
