/* A program's memory, and its instructions. */
#include "exec/machine.h"

#include "base/checked.h"
#include "kernel/cast.h"
#include "numeric/matmul.h"
#include "plan/windows.h"

#include <stdlib.h>
#include <string.h>

static uint64_t leaf_bytes(const sm_machine *m, size_t index)
{
    const sm_program *program = m->program;
    const uint64_t in_cells = sm_window_in_cells(program, index, m->tile, m->cell).bytes;
    if (in_cells) return sm_round_up(in_cells, 64);
    const sm_leaf *leaf = &program->leaves[index];
    if (leaf->resident) return sm_resident_room(program, leaf, m->cell);
    const sm_box most = sm_leaf_most(program, leaf, m->tile);
    return sm_leaf_is_output(program, index)
               ? 0
               : sm_round_up(sm_box_volume(&most) * sm_type_bytes(leaf->node->type), 64);
}

sm_status sm_machine_load(sm_machine *m, const sm_program *program, const uint64_t *tile,
                          const uint64_t *cell, sm_error *err)
{
    const uint64_t slab_bytes =
        sm_round_up((program->leaf_count + program->instruction_count) * sizeof(sm_slab), 4096);
    m->program = program;
    memcpy(m->tile, tile, (size_t)program->frame.ndim * sizeof *tile);
    memcpy(m->cell, cell, (size_t)program->frame.ndim * sizeof *cell);
    uint64_t bytes = slab_bytes;
    for (int partial = 0; partial < 2; partial++) {
        m->buffer_bytes[partial] = sm_program_buffer_bytes(program, cell, partial);
        bytes += (uint64_t)program->buffer_counts[partial] * m->buffer_bytes[partial];
    }
    for (size_t i = 0; i < program->leaf_count; i++) bytes += leaf_bytes(m, i);
    SM_TRY(sm_bytes_reserve(&m->memory, bytes, err));

    unsigned char *next = m->memory.data + slab_bytes;
    m->leaves = (sm_slab *)m->memory.data;
    m->values = m->leaves + program->leaf_count;
    for (size_t i = 0; i < program->leaf_count; next += leaf_bytes(m, i++))
        m->leaves[i] = (sm_slab){.box.ndim = -1, .data = next};
    m->buffers[0] = next;
    m->buffers[1] = next + (uint64_t)program->buffer_counts[0] * m->buffer_bytes[0];
    return SM_OK;
}

void sm_machine_free(sm_machine *m)
{
    if (m->inner) sm_machine_free(m->inner);
    free(m->inner);
    m->inner = NULL;
    sm_bytes_free(&m->memory);
    sm_bytes_free(&m->hull);
}

sm_status sm_fail_at(const sm_node *node, sm_error *err)
{
    if (node->where) sm_error_prefix(err, "%s", node->where);
    return err->code;
}

sm_status sm_finish_statistic(sm_reducing *state, const sm_node *node, void *results, uint64_t *why,
                              sm_error *err)
{
    unsigned found = 0;
    if (state->reduction->reducer->finish(state, &node->statistic, results, &found, err) != SM_OK)
        return sm_fail_at(node, err);
    *why |= found;
    if (!(found & SM_WHY_OVERFLOW)) return SM_OK;
    sm_error_set(err, SM_FAILED,
                 "a sum of integers does not fit int64; convert them with astype(float) first");
    return sm_fail_at(node, err);
}

/* The values of `from` wherever `box` has them, repeated along the axes that they lack. */
static sm_slab repeated(const sm_slab *from, const sm_box *box)
{
    sm_slab slab = *from;
    for (int a = 0; a < box->ndim; a++)
        if (from->box.count[a] == 1) slab.strides[a] = 0;
    slab.box = *box;
    return slab;
}

static sm_status cast(const sm_machine *m, const sm_node *node, const sm_slab *to,
                      const sm_slab *from, sm_error *err)
{
    const sm_node *stored = node->inputs[0];
    if (node->unpacking) {
        while (stored->input_count) stored = stored->inputs[0];
        const sm_screening screening = {m->env->notes,
                                        stored->view ? stored->view->series->name : ""};
        return sm_unpack(m->env->kernels, to, from, false, node->unpacking, screening, err);
    }
    long double misfit;
    if (sm_cast_saturating(m->env->kernels, to, from, &misfit)) return SM_OK;
    sm_error_set(err, SM_FAILED, "the value %.20Lg does not fit %s; clip or fill it first", misfit,
                 sm_type_name(to->type));
    return sm_fail_at(node, err);
}

static sm_status operate(const sm_machine *m, const sm_instruction *now, const sm_slab *result,
                         sm_error *err)
{
    const sm_node *node = now->node;
    const sm_slab *operands[SM_MAX_OPERANDS];
    for (size_t k = 0; k < now->operand_count; k++) operands[k] = &m->values[now->operands[k]];
    if (sm_cell_apply(m->env->kernels, node->op, result, operands)) return SM_OK;
    sm_error_set(
        err, SM_FAILED, "%s",
        node->message ? node->message
        : node->op == SM_OP_INT_FLOOR_DIVIDE || node->op == SM_OP_INT_REMAINDER
            ? "an integer is divided by 0, or the quotient does not fit int64; convert it with "
              "astype(float) first"
        : node->op == SM_OP_INT_POWER
            ? "an integer has a negative exponent, or its power does not fit int64; convert it "
              "with astype(float) first"
            : "a result does not fit int64; convert the integers with astype(float) first");
    return sm_fail_at(node, err);
}

static void look_up(const sm_node *node, const sm_slab *result, const sm_slab *positions)
{
    for (uint64_t i = 0, count = sm_box_volume(&result->box); i < count; i++)
        memcpy(sm_cell_values(result) + i,
               (const uint64_t *)node->values + (uint64_t)sm_cell_values(positions)[i],
               sizeof(uint64_t));
}

static sm_status add(const sm_machine *m, const sm_instruction *now, const sm_box *box,
                     sm_error *err)
{
    sm_reducing *state = &m->reductions[now->index];
    const sm_scope scope = m->program->reductions[now->index].scope;
    if (scope == SM_SCOPE_SHARED && m->skips_shared) return SM_OK;
    if (scope == SM_SCOPE_CELL) SM_TRY(sm_reducing_begin(state, box, true, err));
    sm_slab cells[SM_MAX_OPERANDS];
    for (size_t k = 0; k < now->operand_count; k++) cells[k] = m->values[now->operands[k]];
    return sm_reducing_add(state, cells, now->operand_count, err);
}

/* Cells come in order along the inner axes, and the first starts the sums. */
static void multiply(const sm_machine *m, const sm_instruction *now, const sm_box *box,
                     const sm_slab *output)
{
    const sm_axes inner = m->program->inner;
    const sm_box slots = sm_box_collapse(box, inner);
    const sm_slab sums = sm_slab_part(output, &slots);
    bool begun = false;
    for (int a = 0; a < box->ndim; a++) begun |= sm_axes_has(inner, a) && box->start[a] > 0;
    sm_matmul(&sums, &m->values[now->operands[0]], &m->values[now->operands[1]], inner, begun);
}

sm_status sm_cast_for(const sm_kernels *kernels, const sm_target *target, const sm_slab *to,
                      const sm_slab *from, sm_error *err)
{
    const sm_status rc = sm_cast(kernels, to, from, err);
    if (rc != SM_OK && target)
        sm_error_prefix(err, "cannot write %s", *target->name ? target->name : "the array");
    return rc;
}

static sm_status store(const sm_machine *m, const sm_instruction *now, const sm_slab *to,
                       sm_error *err)
{
    const sm_slab from = repeated(&m->values[now->operands[0]], &to->box);
    if (now->node) return cast(m, now->node, to, &from, err);
    return sm_cast_for(m->env->kernels, m->program->outputs[now->index].goal.target, to, &from,
                       err);
}

static sm_status execute(const sm_machine *m, size_t index, const sm_box *box,
                         const sm_slab *outputs, sm_error *err)
{
    const sm_instruction *now = &m->program->instructions[index];
    const sm_slab *operand = &m->values[now->operands[0]];
    sm_slab *value = &m->values[index];
    if (now->buffer >= 0)
        *value = sm_slab_in(m->buffers[now->partial] +
                                (uint64_t)now->buffer * m->buffer_bytes[now->partial],
                            now->type, box, box->count);
    switch (now->opcode) {
    case SM_DO_LOAD:
        if (m->program->leaves[now->index].resident)
            return sm_machine_resident_cell(m, now->index, box, value, err);
        if (m->program->leaves[now->index].in_cells)
            return sm_machine_window_cell(m, now->index, box, value, err);
        *value = sm_slab_part(&m->leaves[now->index], box);
        break;
    case SM_DO_COPY: {
        const sm_slab from = repeated(operand, box);
        if (m->program->instructions[now->operands[0]].opcode == SM_DO_LOAD &&
            sm_slab_lies_as(&from, box->count))
            value->data = from.data;
        else
            sm_copy(m->env->kernels, value, &from);
        break;
    }
    case SM_DO_MAP:
        if (now->node->kind == SM_NODE_CAST) return cast(m, now->node, value, operand, err);
        if (now->node->kind == SM_NODE_OPERATION) return operate(m, now, value, err);
        look_up(now->node, value, operand);
        break;
    case SM_DO_ADD: return add(m, now, box, err);
    case SM_DO_MULTIPLY: multiply(m, now, box, outputs); break;
    case SM_DO_FINISH:
        return sm_finish_statistic(&m->reductions[now->index], now->node, value->data,
                                   &m->why[index], err);
    case SM_DO_STORE:
        *value = sm_slab_part(&outputs[now->index], box);
        return store(m, now, value, err);
    }
    return SM_OK;
}

sm_status sm_machine_compute(sm_machine *m, const sm_box *tile, const sm_slab *outputs,
                             sm_error *err)
{
    const sm_program *program = m->program;
    bool idle = true;
    for (size_t i = 0; i < program->instruction_count; i++)
        idle &= program->instructions[i].opcode == SM_DO_LOAD;
    for (uint64_t c = 0, cells = idle ? 0 : sm_grid_count(tile, m->cell); c < cells; c++) {
        const sm_box cell = sm_grid_piece(tile, m->cell, c);
        for (size_t i = 0; i < program->instruction_count; i++) {
            const sm_box box = sm_domain_box(program, &program->instructions[i].domain, &cell);
            if (sm_box_volume(&box)) SM_TRY(execute(m, i, &box, outputs, err));
        }
    }
    return SM_OK;
}
