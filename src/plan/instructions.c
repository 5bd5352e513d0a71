/* A program's instructions, and the buffers of their cells. */
#include "base/checked.h"
#include "plan/compilation.h"
#include "plan/traffic.h"

#include <string.h>

static bool have_one_shape(const sm_program *p, const sm_domain *a, const sm_domain *b)
{
    return memcmp(a->shape, b->shape, (size_t)p->frame.ndim * sizeof *a->shape) == 0;
}

sm_status sm_emit(const sm_compilation *c, const sm_instruction *instruction, size_t *value)
{
    sm_program *p = c->program;
    SM_TRY(SM_PUSH(c->compiler->arena, p->instructions, p->instruction_count, c->err));
    p->instructions[ *value = p->instruction_count - 1] = *instruction;
    p->instructions[*value].buffer = -1;
    for (int a = 0; a < p->frame.ndim; a++)
        p->instructions[*value].partial |=
            instruction->domain.shape[a] < p->frame.count[a] && instruction->domain.shape[a] == 1;
    return SM_OK;
}

sm_status sm_new_domain(const sm_compilation *c, sm_domain *domain, uint64_t **shape)
{
    SM_TRY(SM_NEW(c->compiler->arena, *shape, (size_t)c->program->frame.ndim, c->err));
    for (int a = 0; a < c->program->frame.ndim; a++) (*shape)[a] = 1;
    *domain = (sm_domain){*shape, c->within};
    return SM_OK;
}

sm_status sm_domain_of(const sm_compilation *c, int ndim, const sm_mapping *mapping,
                       sm_domain *domain)
{
    uint64_t *shape, *extent = c->program->extent;
    SM_TRY(sm_new_domain(c, domain, &shape));
    for (const sm_mapping *axis = mapping; axis < mapping + ndim; axis++) {
        if (axis->along < 0) continue;
        shape[axis->along] = axis->pick.count;
        extent[axis->along] = sm_max(extent[axis->along], axis->pick.count);
    }
    return SM_OK;
}

sm_status sm_copy_mapping(const sm_compilation *c, int ndim, const sm_mapping *from,
                          sm_mapping **to)
{
    SM_TRY(SM_NEW(c->compiler->arena, *to, (size_t)ndim, c->err));
    for (int a = 0; a < ndim; a++) (*to)[a] = from[a];
    return SM_OK;
}

sm_status sm_make_dense(const sm_compilation *c, const sm_domain *domain, size_t *value)
{
    const sm_program *p = c->program;
    const sm_instruction from = p->instructions[*value];
    if (!domain) domain = &from.domain;
    if (from.opcode != SM_DO_LOAD && have_one_shape(p, domain, &from.domain)) return SM_OK;
    for (size_t i = *value + 1; i < p->instruction_count; i++) {
        const sm_instruction *copy = &p->instructions[i];
        if (copy->opcode != SM_DO_COPY || copy->operands[0] != *value ||
            !have_one_shape(p, domain, &copy->domain))
            continue;
        *value = i;
        return SM_OK;
    }
    return sm_emit(
        c,
        &(sm_instruction){SM_DO_COPY, from.node, from.type, *domain, {*value}, .operand_count = 1},
        value);
}

bool sm_is_lone_leaf(const sm_program *p, size_t value, const sm_domain *domain, sm_type type)
{
    const sm_instruction *load = &p->instructions[value];
    return load->opcode == SM_DO_LOAD && load->type == type &&
           have_one_shape(p, &load->domain, domain) && !sm_leaf_is_output(p, load->index);
}

/* A buffer is used again once no later instruction needs what it holds. */
static sm_status assign_buffers(const sm_compilation *c, bool partial)
{
    sm_program *p = c->program;
    size_t *last_use;
    int *free, free_count = 0;
    SM_TRY(SM_NEW(c->compiler->arena, last_use, p->instruction_count, c->err));
    SM_TRY(SM_NEW(c->compiler->arena, free, p->instruction_count, c->err));
    for (size_t i = 0; i < p->instruction_count; i++)
        for (size_t k = 0; k < p->instructions[i].operand_count; k++)
            last_use[p->instructions[i].operands[k]] = i;

    for (size_t i = 0; i < p->instruction_count; i++) {
        sm_instruction *now = &p->instructions[i];
        const bool fills =
            now->partial == partial &&
            (now->opcode == SM_DO_COPY || now->opcode == SM_DO_MAP || now->opcode == SM_DO_FINISH);
        const int free_before = free_count;
        for (size_t k = 0; k < now->operand_count; k++) {
            const sm_instruction *operand = &p->instructions[now->operands[k]];
            if (last_use[now->operands[k]] != i || operand->buffer < 0 ||
                operand->partial != partial)
                continue;
            last_use[now->operands[k]] = 0;
            const bool in_place = fills && now->opcode == SM_DO_MAP &&
                                  now->node->kind != SM_NODE_CAST && now->buffer < 0 &&
                                  have_one_shape(p, &operand->domain, &now->domain);
            *(in_place ? &now->buffer : &free[free_count++]) = operand->buffer;
        }
        if (!fills || now->buffer >= 0) continue;
        now->buffer = free_before ? free[free_before - 1] : p->buffer_counts[partial]++;
        if (free_before) free[free_before - 1] = free[--free_count];
    }
    return SM_OK;
}

/* Whether nothing after instruction `after` looks at the cell of a leaf. */
static bool is_used_up(const sm_program *p, size_t load, size_t after)
{
    for (size_t i = after; i < p->instruction_count; i++) {
        for (size_t k = 0; k < p->instructions[i].operand_count; k++) {
            const size_t used = p->instructions[i].operands[k];
            if (used == load || (p->instructions[used].opcode == SM_DO_COPY &&
                                 p->instructions[used].operands[0] == load))
                return false;
        }
    }
    return true;
}

/* An output's cells can take the place of those of a leaf that is used up by then. */
static void store_in_place(sm_program *p)
{
    for (size_t i = 0; i < p->instruction_count; i++) {
        const sm_instruction *store = &p->instructions[i];
        if (store->opcode != SM_DO_STORE || store->domain.within || store->partial) continue;
        for (size_t load = 0; p->outputs[store->index].leaf < 0 && load < i; load++)
            if (!p->instructions[load].domain.within &&
                sm_is_lone_leaf(p, load, &store->domain, store->type) &&
                !p->leaves[p->instructions[load].index].resident && is_used_up(p, load, i))
                p->outputs[store->index].leaf = (int)p->instructions[load].index;
    }
}

sm_status sm_compilation_finish(const sm_compilation *c)
{
    if (*c->again) return SM_OK;
    SM_TRY(sm_compile_leaves(c));
    store_in_place(c->program);
    SM_TRY(assign_buffers(c, false));
    return assign_buffers(c, true);
}

sm_status sm_compilation_begin(sm_compilation *c, const sm_box *frame, size_t outputs)
{
    *c->program = (sm_program){.frame = *frame};
    memcpy(c->program->extent, frame->count, sizeof frame->count);
    c->identity = ++c->compiler->programs;
    return SM_NEW(c->compiler->arena, c->program->outputs, outputs, c->err);
}
