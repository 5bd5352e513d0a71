/* From nodes to instructions. Going down from a goal, each view is folded into the mapping of its
 * input to the frame, so that a selection anywhere shrinks what is read. */
#include "base/checked.h"
#include "graph/windows.h"
#include "numeric/groups.h"
#include "plan/compilation.h"
#include "plan/matmul.h"
#include "plan/traffic.h"

#include <string.h>

/* A node that lies in a program in more ways than this is computed once and kept: if they overlap,
 * and in any case. */
enum { MANY_PLACEMENTS = 16, TOO_MANY_PLACEMENTS = 1024 };

/* Values of a slot, so that the roundings of its cells stay small. */
enum { MOST_IN_TURN = 1 << 18 };

/* One way in which a node lies in a program. */
struct sm_placed {
    struct sm_placed *next;
    uint64_t program;
    const sm_pick *within;
    const sm_mapping *mapping;
    size_t value;
};

sm_status sm_compiler_record(sm_compiler *compiler, const sm_node *node,
                             struct sm_node_record **record, sm_error *err)
{
    if (node->id >= compiler->record_count) {
        const size_t count = compiler->graph->node_count + compiler->record_count + 16;
        struct sm_node_record *records;
        SM_TRY(SM_NEW(compiler->arena, records, count, err));
        for (size_t i = 0; i < compiler->record_count; i++) records[i] = compiler->records[i];
        compiler->records = records;
        compiler->record_count = count;
    }
    *record = &compiler->records[node->id];
    return SM_OK;
}

void sm_compiler_reset(sm_compiler *compiler)
{
    for (size_t i = 0; i < compiler->record_count; i++) compiler->records[i].temporary = NULL;
    compiler->kept_more = compiler->settled = false;
    compiler->longest_spanned = 0;
}

sm_status sm_compiler_keep(sm_compiler *compiler, const sm_node *node, sm_error *err)
{
    struct sm_node_record *record;
    SM_TRY(sm_compiler_record(compiler, node, &record, err));
    record->kept = true;
    return SM_OK;
}

sm_status sm_compiler_temporary(sm_compiler *compiler, const sm_node *node,
                                sm_temporary **temporary, sm_error *err)
{
    struct sm_node_record *record;
    SM_TRY(sm_compiler_record(compiler, node, &record, err));
    if (!record->temporary) SM_TRY(SM_NEW(compiler->arena, record->temporary, 1, err));
    *temporary = record->temporary;
    (*temporary)->node = node;
    return SM_OK;
}

static bool have_one_shape(const sm_program *p, const sm_domain *a, const sm_domain *b)
{
    return memcmp(a->shape, b->shape, (size_t)p->frame.ndim * sizeof *a->shape) == 0;
}

static sm_status emit(const sm_compilation *c, const sm_instruction *instruction, size_t *value)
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

/* A domain that varies along no axis yet. */
static sm_status new_domain(const sm_compilation *c, sm_domain *domain, uint64_t **shape)
{
    SM_TRY(SM_NEW(c->compiler->arena, *shape, (size_t)c->program->frame.ndim, c->err));
    for (int a = 0; a < c->program->frame.ndim; a++) (*shape)[a] = 1;
    *domain = (sm_domain){*shape, c->within};
    return SM_OK;
}

static sm_status domain_of(const sm_compilation *c, int ndim, const sm_mapping *mapping,
                           sm_domain *domain)
{
    uint64_t *shape, *extent = c->program->extent;
    SM_TRY(new_domain(c, domain, &shape));
    for (const sm_mapping *axis = mapping; axis < mapping + ndim; axis++) {
        if (axis->along < 0) continue;
        shape[axis->along] = axis->pick.count;
        extent[axis->along] = sm_max(extent[axis->along], axis->pick.count);
    }
    return SM_OK;
}

static sm_status copy_mapping(const sm_compilation *c, int ndim, const sm_mapping *from,
                              sm_mapping **to)
{
    SM_TRY(SM_NEW(c->compiler->arena, *to, (size_t)ndim, c->err));
    for (int a = 0; a < ndim; a++) (*to)[a] = from[a];
    return SM_OK;
}

/* Makes the value dense, and repeats it to fill `domain` unless that is NULL. */
static sm_status make_dense(const sm_compilation *c, const sm_domain *domain, size_t *value)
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
    return emit(
        c,
        &(sm_instruction){SM_DO_COPY, from.node, from.type, *domain, {*value}, .operand_count = 1},
        value);
}

static sm_status place(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                       size_t *value);

static sm_status place_leaf(const sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                            bool kept, size_t *value)
{
    sm_program *p = c->program, *top = c->top;
    sm_arena *arena = c->compiler->arena;
    SM_TRY(SM_PUSH(arena, p->leaves, p->leaf_count, c->err));
    sm_leaf *leaf = &p->leaves[p->leaf_count - 1];
    *leaf = (sm_leaf){node, mapping, .host = -1};
    SM_TRY(domain_of(c, node->ndim, mapping, &leaf->domain));
    if (kept) SM_TRY(sm_compiler_temporary(c->compiler, node, &leaf->temporary, c->err));
    if (kept && !c->compiler->records[node->id].needed) {
        c->compiler->records[node->id].needed = true;
        SM_TRY(SM_PUSH(arena, top->needs, top->need_count, c->err));
        top->needs[top->need_count - 1] = leaf->temporary;
    }
    return emit(
        c,
        &(sm_instruction){SM_DO_LOAD, node, node->type, leaf->domain, .index = p->leaf_count - 1},
        value);
}

static sm_status place_view(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                            size_t *value)
{
    const sm_node *input = node->inputs[0];
    sm_mapping *composed;
    SM_TRY(copy_mapping(c, input->ndim, node->mapping, &composed));
    if (!sm_mapping_compose(input->ndim, composed, mapping, c->compiler->arena))
        return sm_fail_memory(c->err);
    return place(c, input, composed, value);
}

/* One position of a join is in one of its inputs. */
static sm_status place_in_join(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                               size_t *value)
{
    sm_mapping *inside;
    SM_TRY(copy_mapping(c, node->ndim, mapping, &inside));
    const sm_node *const *input = node->inputs;
    int64_t *position = &inside[node->axis].pick.start;
    while ((uint64_t)*position >= (*input)->shape[node->axis])
        *position -= (int64_t)(*input++)->shape[node->axis];
    return place(c, *input, inside, value);
}

static sm_status place_map(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                           size_t *value)
{
    sm_instruction map = {SM_DO_MAP, node, node->type, .operand_count = node->input_count};
    uint64_t *shape;
    SM_TRY(new_domain(c, &map.domain, &shape));
    for (size_t i = 0; i < node->input_count; i++) {
        SM_TRY(place(c, node->inputs[i], mapping, &map.operands[i]));
        if (node->kind != SM_NODE_CAST) SM_TRY(make_dense(c, NULL, &map.operands[i]));
        for (int a = 0; a < c->program->frame.ndim; a++)
            shape[a] = sm_max(shape[a], c->program->instructions[map.operands[i]].domain.shape[a]);
    }
    return emit(c, &map, value);
}

/* Adds the inputs of a reduce or product node, as they lie by `mapping`, to a new reduction or to
 * one that has them already. */
static sm_status place_reduction(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                                 sm_scope scope, size_t *index)
{
    const sm_node *input = node->inputs[0];
    const sm_subject subject = node->kind == SM_NODE_PRODUCT              ? SM_OF_VARIABLES
                               : node->statistic.kind >= SM_STATISTIC_COV ? SM_OF_TWO
                               : input->type == SM_INT64                  ? SM_OF_INTEGERS
                                                                          : SM_OF_REALS;
    const sm_groups *groups = node->groups;
    sm_program_reduction *r;
    SM_TRY(SM_NEW(c->compiler->arena, r, 1, c->err)); /* not on the stack, which is deep here */
    r->reduction = sm_reduction_for(&node->statistic, subject);
    r->scope = scope;
    uint64_t stride = 1;
    for (int a = input->ndim - 1; a >= 0; a--) {
        if (!sm_axes_has(node->axes, a) || mapping[a].along < 0) continue;
        r->reduction.axes |= sm_axis_bit(mapping[a].along);
        r->reduction.position_strides[mapping[a].along] = stride;
        stride *= input->shape[a];
        if (groups && sm_axes_has(groups->axes, a))
            r->reduction.label_axes |= sm_axis_bit(mapping[a].along);
    }
    const bool sized = groups && groups->labels;
    const uint64_t length =
        sized
            ? sm_extent_on(input->ndim, input->shape, node->axes & ~groups->axes) * groups->largest
            : stride;
    r->reduction.groups = groups;
    r->reduction.in_runs = scope == SM_SCOPE_RUNS;
    r->reduction.in_turn = scope != SM_SCOPE_SHARED && length <= MOST_IN_TURN;
    sm_program *p = c->program;
    if (scope == SM_SCOPE_CELL) p->span |= r->reduction.axes;
    if (r->reduction.reducer->matrix)
        p->span |= sm_mapping_axes(input->ndim, mapping) & ~r->reduction.axes;
    SM_TRY(domain_of(c, input->ndim, mapping, &r->domain));
    for (size_t i = 0; i < node->input_count; i++) {
        SM_TRY(place(c, node->inputs[i], mapping, &r->inputs[i]));
        SM_TRY(
            make_dense(c, groups && i + 1 == node->input_count ? NULL : &r->domain, &r->inputs[i]));
    }
    for (*index = 0; *index < p->reduction_count; ++*index) {
        sm_program_reduction *other = &p->reductions[*index];
        if (other->scope == scope && memcmp(other->inputs, r->inputs, sizeof r->inputs) == 0 &&
            sm_reduction_absorb(&other->reduction, &r->reduction))
            return SM_OK;
    }
    SM_TRY(SM_PUSH(c->compiler->arena, p->reductions, p->reduction_count, c->err));
    p->reductions[*index] = *r;
    return emit(c,
                &(sm_instruction){SM_DO_ADD, node, .domain = r->domain,
                                  .operands = {r->inputs[0], r->inputs[1], r->inputs[2]},
                                  .operand_count = node->input_count, .index = *index},
                &(size_t){0});
}

static sm_status place_in_cells(sm_compilation *c, const sm_node *node, const sm_mapping *of_input,
                                size_t *value)
{
    sm_instruction finish = {SM_DO_FINISH, node, node->type, .operand_count = 0};
    uint64_t *shape;
    SM_TRY(place_reduction(c, node, of_input, SM_SCOPE_CELL, &finish.index));
    SM_TRY(new_domain(c, &finish.domain, &shape));
    const sm_program_reduction *r = &c->program->reductions[finish.index];
    for (int a = 0; a < c->program->frame.ndim; a++)
        if (!sm_axes_has(r->reduction.axes, a)) shape[a] = r->domain.shape[a];
    return emit(c, &finish, value);
}

static sm_status place_kept_reduction(sm_compilation *c, const sm_node *node,
                                      const sm_mapping *mapping, size_t *value)
{
    const sm_crop *crop = c->compiler->records[node->id].crop;
    sm_mapping *located = NULL;
    if (crop) SM_TRY(copy_mapping(c, node->ndim, mapping, &located));
    return crop && sm_crop_locate(crop, mapping, c->compiler->arena, located)
               ? place(c, crop->node, located, value)
               : place_leaf(c, node, mapping, true, value);
}

/* The free axis of the frame that suits a reduced axis best, or -1. It need not be as long if it
 * comes from the same axis of an input, as where a baseline is subtracted. */
static int choose_axis(const sm_compilation *c, const sm_node *input, int axis, sm_axes free)
{
    int found = -1;
    for (int a = c->program->frame.ndim - 1; a >= 0; a--) {
        if (!sm_axes_has(free, a)) continue;
        if (c->lineage[a] == input->lineage[axis]) return a;
        if (c->program->frame.count[a] == input->shape[axis]) found = a;
    }
    return found;
}

/* A reduction is made in the cells that use it if it is broadcast along just as many axes as it
 * reduces, and if cells can span those. */
static sm_status place_reduce(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                              size_t *value)
{
    const sm_node *input = node->inputs[0];
    const sm_box *frame = &c->program->frame;
    sm_mapping *of_input;
    SM_TRY(copy_mapping(c, node->ndim, mapping, &of_input));
    sm_axes free = 0, span = c->goal_span;
    uint64_t length = 1;
    for (int a = 0; a < frame->ndim; a++) free |= frame->count[a] > 1 ? sm_axis_bit(a) : 0;
    free &= ~sm_mapping_axes(node->ndim, mapping);
    bool fits = c->depth == 0 && !c->within && !node->groups && !node->statistic.narrowing.bits;
    for (int a = 0; a < node->ndim && fits; a++) {
        if (!sm_axes_has(node->axes, a) || input->shape[a] == 1) continue;
        const int along = choose_axis(c, input, a, free);
        if (!(fits = along >= 0)) break;
        of_input[a] = (sm_mapping){along, sm_pick_range(0, input->shape[a])};
        free &= ~sm_axis_bit(along);
        span |= sm_axis_bit(along);
        length = sm_mul(length, sm_max(input->shape[a], frame->count[along]));
    }
    if (!fits || free || length > c->compiler->most_spanned ||
        sm_extent_on(frame->ndim, frame->count, span) > SM_MOST_SPANNED)
        return place_kept_reduction(c, node, mapping, value);
    c->goal_span = span;
    c->compiler->longest_spanned = sm_max(c->compiler->longest_spanned, length);
    return place_in_cells(c, node, of_input, value);
}

/* A list is taken from a kept copy. The pass that makes the copy has none, and is never nested. */
static sm_status place_nested(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                              size_t *value)
{
    const bool listed = mapping[node->axis].pick.list ||
                        (node->kind == SM_NODE_SPLIT && mapping[node->axis + 1].pick.list);
    if (node->kind == SM_NODE_JOIN && mapping[node->axis].along < 0)
        return place_in_join(c, node, mapping, value);
    return place_leaf(c, node, mapping, listed || c->depth == SM_DEEPEST_PART, value);
}

static sm_status place_product(const sm_compilation *c, const sm_node *node,
                               const sm_mapping *mapping, size_t *value)
{
    const sm_box *frame = &c->program->frame;
    const uint64_t repeats =
        sm_extent_on(frame->ndim, frame->count, ~sm_mapping_axes(node->ndim, mapping));
    const bool streamed =
        sm_node_is_matmul(node) &&
        (node == c->keeping || (c->depth < SM_DEEPEST_PART && !sm_matmul_is_kept(node, repeats)));
    return place_leaf(c, node, mapping, !streamed, value);
}

/* Makes both operands of a matrix product dense, as it lies in the frame by `mapping`. Both get the
 * inner axes, and the first gets those that neither varies along. */
static sm_status place_factors(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                               sm_instruction *product)
{
    sm_program *p = c->program;
    sm_axes inner = 0, varying[2] = {0};
    product->operand_count = 2;
    SM_TRY(domain_of(c, node->ndim, mapping, &product->domain));
    for (size_t side = 0; side < 2; side++) {
        const sm_node *operand = sm_matmul_operand(c->compiler->graph, node, side);
        sm_mapping *own;
        SM_TRY(sm_graph_check(c->compiler->graph, c->err));
        SM_TRY(copy_mapping(c, node->ndim, mapping, &own));
        for (int a = 0; a < node->ndim; a++) {
            if (sm_axes_has(node->axes, a) && mapping[a].along >= 0)
                inner |= sm_axis_bit(mapping[a].along);
            if (operand->shape[a] == 1) own[a] = (sm_mapping){-1, sm_pick_range(0, 1)};
        }
        SM_TRY(place(c, operand, own, &product->operands[side]));
        for (int a = 0; a < p->frame.ndim; a++)
            if (p->instructions[product->operands[side]].domain.shape[a] > 1)
                varying[side] |= sm_axis_bit(a);
    }
    p->inner = inner;
    p->rows = ~varying[1] & ~inner;
    p->columns = varying[1] & ~varying[0] & ~inner;
    for (size_t side = 0; side < 2; side++) {
        sm_domain domain;
        uint64_t *shape;
        SM_TRY(new_domain(c, &domain, &shape));
        for (int a = 0; a < p->frame.ndim; a++)
            if (!sm_axes_has(side ? p->rows : p->columns, a)) shape[a] = product->domain.shape[a];
        SM_TRY(make_dense(c, &domain, &product->operands[side]));
    }
    return SM_OK;
}

/* Adds the instruction's operands to a reduction that serves nothing else. */
static sm_status add_to_new_reduction(const sm_compilation *c, sm_instruction *add,
                                      sm_subject subject, sm_axes axes, sm_scope scope)
{
    sm_program *p = c->program;
    SM_TRY(SM_PUSH(c->compiler->arena, p->reductions, p->reduction_count, c->err));
    sm_program_reduction *r = &p->reductions[add->index = p->reduction_count - 1];
    *r = (sm_program_reduction){sm_reduction_for(&add->node->statistic, subject), scope,
                                add->domain, .inputs = {add->operands[0], add->operands[1]}};
    r->reduction.axes = axes;
    return emit(c, add, &(size_t){0});
}

/* Cells span the rows and the columns, so that runs of them have the same slots. */
static sm_status place_shared_matmul(sm_compilation *c, const sm_node *node,
                                     const sm_mapping *mapping, sm_program_output *output)
{
    sm_program *p = c->program;
    sm_instruction add = {SM_DO_ADD, node, .index = 0};
    SM_TRY(place_factors(c, node, mapping, &add));
    p->span |= (p->rows | p->columns) & sm_mapping_axes(node->ndim, mapping);
    output->reduction = (int)p->reduction_count;
    return add_to_new_reduction(c, &add, SM_OF_TWO, p->inner, SM_SCOPE_SHARED);
}

/* It is made only in the pass that keeps it, whose frame has its own axes. So every rank reads the
 * same vectors, whichever of many equally good ones LAPACK has picked. */
static sm_status place_linalg(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                              size_t *value)
{
    if (node != c->keeping) return place_leaf(c, node, mapping, true, value);
    sm_instruction add = {SM_DO_ADD, node, .operand_count = node->input_count};
    SM_TRY(domain_of(c, node->ndim, mapping, &add.domain));
    c->goal_span = node->axes;
    c->program->span |= node->axes;
    for (size_t i = 0; i < node->input_count; i++) {
        const sm_node *input = node->inputs[i];
        sm_mapping *own;
        sm_domain domain;
        SM_TRY(SM_NEW(c->compiler->arena, own, (size_t)input->ndim, c->err));
        sm_mapping_identity(input->ndim, input->shape, own);
        SM_TRY(domain_of(c, input->ndim, own, &domain));
        SM_TRY(place(c, input, own, &add.operands[i]));
        SM_TRY(make_dense(c, &domain, &add.operands[i]));
    }
    SM_TRY(add_to_new_reduction(c, &add, SM_OF_REALS, node->axes, SM_SCOPE_CELL));
    return emit(c,
                &(sm_instruction){SM_DO_FINISH, node, node->type, add.domain, .index = add.index},
                value);
}

static sm_status place_anew(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                            size_t *value)
{
    switch (node->kind) {
    case SM_NODE_VIEW: return place_view(c, node, mapping, value);
    case SM_NODE_OPERATION:
    case SM_NODE_CAST:
    case SM_NODE_LOOKUP: return place_map(c, node, mapping, value);
    case SM_NODE_REDUCE: return place_reduce(c, node, mapping, value);
    case SM_NODE_HALVE: return place_leaf(c, node, mapping, true, value);
    case SM_NODE_PRODUCT: return place_product(c, node, mapping, value);
    case SM_NODE_LINALG: return place_linalg(c, node, mapping, value);
    case SM_NODE_JOIN:
    case SM_NODE_MERGE:
    case SM_NODE_SPLIT: return place_nested(c, node, mapping, value);
    case SM_NODE_WINDOW:
        return place_leaf(c, node, mapping,
                          mapping[0].pick.list || c->depth == SM_DEEPEST_PART ||
                              (sm_node_holds_states(node) && node != c->keeping),
                          value);
    default: return place_leaf(c, node, mapping, false, value);
    }
}

static sm_status visit(const sm_compilation *c, const sm_node *node, struct sm_node_record **record)
{
    SM_TRY(sm_compiler_record(c->compiler, node, record, c->err));
    if ((*record)->compilation == c->compiler->compilation) return SM_OK;
    **record = (struct sm_node_record){(*record)->temporary, (*record)->kept, (*record)->views,
                                       (*record)->crop, .compilation = c->compiler->compilation};
    SM_TRY(SM_PUSH(c->compiler->arena, c->top->nodes, c->top->node_count, c->err));
    c->top->nodes[c->top->node_count - 1] = node;
    return SM_OK;
}

static bool is_placed_too_often(const sm_node *node, const sm_mapping *mapping,
                                struct sm_node_record *record)
{
    if (node->depth == 0 || node->kind == SM_NODE_VIEW ||
        (node->kind == SM_NODE_CAST && node->depth == 1))
        return false;
    uint64_t volume = 1;
    for (int a = 0; a < node->ndim; a++) volume *= mapping[a].pick.count;
    record->placed_volume = sm_add(record->placed_volume, volume);
    return ++record->placements > (record->placed_volume > 2 * sm_node_volume(node)
                                       ? MANY_PLACEMENTS
                                       : TOO_MANY_PLACEMENTS);
}

/* Gives the instruction that holds the node as it lies in the frame by `mapping`. */
static sm_status place(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                       size_t *value)
{
    struct sm_node_record *record;
    SM_TRY(visit(c, node, &record));
    struct sm_placed *placed = record->placed;
    while (placed && (placed->program != c->identity || placed->within != c->within ||
                      (placed->mapping != mapping &&
                       !sm_mapping_equal(node->ndim, placed->mapping, mapping))))
        placed = placed->next;
    if (placed) return *value = placed->value, SM_OK;

    /* Once it is clear that the compilation starts over, it need not go down any further. */
    if (!record->kept && node->depth > 0 && !*c->again && !c->compiler->settled &&
        is_placed_too_often(node, mapping, record))
        record->kept = *c->again = c->compiler->kept_more = true;
    const bool kept = (record->kept && node != c->keeping) || (*c->again && node->depth > 0);
    SM_TRY(kept ? place_leaf(c, node, mapping, true, value) : place_anew(c, node, mapping, value));
    SM_TRY(SM_NEW(c->compiler->arena, placed, 1, c->err));
    *placed = (struct sm_placed){record->placed, c->identity, c->within, mapping, *value};
    record->placed = placed;
    return SM_OK;
}

static bool is_lone_leaf(const sm_program *p, size_t value, const sm_domain *domain, sm_type type)
{
    const sm_instruction *load = &p->instructions[value];
    return load->opcode == SM_DO_LOAD && load->type == type &&
           have_one_shape(p, &load->domain, domain) && !sm_leaf_is_output(p, load->index);
}

/* A last cast is made straight into the output's tile. */
static sm_status place_stored(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                              sm_program_output *output)
{
    sm_instruction store = {SM_DO_STORE, .type = output->type, .operand_count = 1,
                            .index = c->program->output_count};
    struct sm_node_record *record;
    SM_TRY(visit(c, node, &record));
    if (node->kind == SM_NODE_CAST && node->type == output->type && !record->kept) {
        store.node = node;
        node = node->inputs[0];
    }
    SM_TRY(domain_of(c, node->ndim, mapping, &store.domain));
    SM_TRY(place(c, node, mapping, store.operands));
    if (store.node || !is_lone_leaf(c->program, store.operands[0], &store.domain, output->type))
        return emit(c, &store, &(size_t){0});
    output->leaf = (int)c->program->instructions[store.operands[0]].index;
    return SM_OK;
}

const sm_node *sm_product_variables(sm_graph *graph, const sm_node *product)
{
    const sm_node *x = product->inputs[0];
    if (x->kind == SM_NODE_CAST && !x->unpacking) x = x->inputs[0];
    int order[SM_MAX_DIMS], next = 0;
    for (int observed = 0; observed < 2; observed++)
        for (int a = 0; a < x->ndim; a++)
            if (sm_axes_has(product->axes, a) == observed) order[next++] = a;
    const uint64_t shape[] = {product->shape[0], sm_extent_on(x->ndim, x->shape, product->axes)};
    return sm_node_reshape(graph, sm_node_transpose(graph, x, x->ndim, order), 2, shape);
}

static sm_status place_blocks(sm_compilation *c, const sm_node *product, sm_program_output *output)
{
    sm_program *p = c->program;
    const sm_node *variables = sm_product_variables(c->compiler->graph, product);
    SM_TRY(sm_graph_check(c->compiler->graph, c->err));
    sm_program_reduction r = {sm_reduction_for(&product->statistic, SM_OF_BLOCKS), SM_SCOPE_UNIT,
                              .inputs = {0}};
    r.reduction.axes = sm_axis_bit(2);
    r.domain.shape = sm_arena_copy(c->compiler->arena, p->frame.count, 3 * sizeof(uint64_t));
    for (int side = 0; side < 2; side++) {
        const sm_mapping both[] = {{side, sm_pick_range(0, p->frame.count[0])},
                                   {2, sm_pick_range(0, p->frame.count[2])}};
        sm_mapping *mapping;
        struct sm_node_record *record;
        SM_TRY(copy_mapping(c, 2, both, &mapping));
        sm_mapping_simplify(2, mapping);
        SM_TRY(visit(c, variables, &record));
        SM_TRY(place_leaf(c, variables, mapping, true, &r.inputs[side]));
        const sm_domain domain = p->instructions[r.inputs[side]].domain;
        SM_TRY(variables->type == SM_FLOAT64 ? make_dense(c, NULL, &r.inputs[side])
                                             : emit(c,
                                                    &(sm_instruction){SM_DO_MAP,
                                                                      product->inputs[0],
                                                                      SM_FLOAT64,
                                                                      domain,
                                                                      {r.inputs[side]},
                                                                      .operand_count = 1},
                                                    &r.inputs[side]));
    }
    SM_TRY(SM_NEW(c->compiler->arena, p->reductions, p->reduction_count = 1, c->err));
    p->reductions[output->reduction = 0] = r;
    return r.domain.shape
               ? emit(c,
                      &(sm_instruction){SM_DO_ADD, product, .domain = r.domain,
                                        .operands = {r.inputs[0], r.inputs[1]}, .operand_count = 2},
                      &(size_t){0})
               : sm_fail_memory(c->err);
}

static sm_status place_goal(sm_compilation *c, const sm_goal *goal, sm_program_output *output)
{
    const sm_node *node = goal->node, *domain = sm_goal_domain(goal);
    struct sm_node_record *record;
    SM_TRY(visit(c, node, &record));
    if (goal->blocks) return place_blocks(c, node, output);
    sm_mapping *mapping;
    SM_TRY(SM_NEW(c->compiler->arena, mapping, (size_t)domain->ndim, c->err));
    sm_mapping_identity(domain->ndim, domain->shape, mapping);
    for (int a = 0; a < domain->ndim; a++) {
        if (mapping[a].along < 0) continue;
        mapping[a].along = goal->along[a];
        c->lineage[goal->along[a]] = domain->lineage[a];
    }
    if (!goal->reduces) return place_stored(c, node, mapping, output);
    if (sm_node_is_matmul(node)) return place_shared_matmul(c, node, mapping, output);

    size_t index;
    if (goal->scope == SM_SCOPE_RUNS && node->groups->order) {
        sm_pick *pick = &mapping[__builtin_ctz(node->groups->axes)].pick;
        *pick = (sm_pick){pick->count, 0, 1, node->groups->order, pick->count};
    }
    if (goal->scope != SM_SCOPE_CELL) {
        SM_TRY(place_reduction(c, node, mapping, goal->scope, &index));
        output->reduction = (int)index;
        return SM_OK;
    }
    SM_TRY(place_in_cells(c, node, mapping, &index));
    return emit(c,
                &(sm_instruction){SM_DO_STORE,
                                  NULL,
                                  output->type,
                                  c->program->instructions[index].domain,
                                  {index},
                                  1,
                                  .index = c->program->output_count},
                &index);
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
                is_lone_leaf(p, load, &store->domain, store->type) && is_used_up(p, load, i))
                p->outputs[store->index].leaf = (int)p->instructions[load].index;
    }
}

static sm_status finish(const sm_compilation *c)
{
    if (*c->again) return SM_OK;
    SM_TRY(sm_compile_leaves(c));
    store_in_place(c->program);
    SM_TRY(assign_buffers(c, false));
    return assign_buffers(c, true);
}

static sm_status begin(sm_compilation *c, const sm_box *frame, size_t outputs)
{
    *c->program = (sm_program){.frame = *frame};
    memcpy(c->program->extent, frame->count, sizeof frame->count);
    c->identity = ++c->compiler->programs;
    return SM_NEW(c->compiler->arena, c->program->outputs, outputs, c->err);
}

sm_status sm_compile_part(const sm_compilation *outer, const sm_node *node,
                          const sm_mapping *mapping, const sm_box *frame, sm_program *part)
{
    sm_compilation c = {outer->compiler,   part,
                        outer->top,        .again = outer->again,
                        .err = outer->err, .depth = outer->depth + 1};
    SM_TRY(begin(&c, frame, 1));
    *part->outputs =
        (sm_program_output){.goal.node = node, .type = node->type, .reduction = -1, .leaf = -1};
    SM_TRY(place_stored(&c, node, mapping, part->outputs));
    part->output_count = 1;
    return finish(&c);
}

sm_status sm_compile_matmul(const sm_compilation *outer, sm_leaf *leaf)
{
    const sm_node *node = leaf->node;
    sm_arena *arena = outer->compiler->arena;
    sm_box frame = {.ndim = node->ndim};
    sm_mapping *mapping;
    SM_TRY(SM_NEW(arena, mapping, (size_t)node->ndim, outer->err));
    for (int a = 0; a < node->ndim; a++) {
        mapping[a] =
            (sm_mapping){a, sm_axes_has(node->axes, a) ? sm_pick_range(0, node->inputs[0]->shape[a])
                                                       : leaf->mapping[a].pick};
        frame.count[a] = mapping[a].pick.count;
    }
    sm_mapping_simplify(node->ndim, mapping);
    SM_TRY(SM_NEW(arena, leaf->parts, leaf->part_count = 1, outer->err));
    sm_compilation c = {outer->compiler,       leaf->parts,       outer->top,
                        .again = outer->again, .err = outer->err, .depth = outer->depth + 1};
    sm_instruction multiply = {SM_DO_MULTIPLY, node, .type = node->type};
    SM_TRY(begin(&c, &frame, 0));
    SM_TRY(place_factors(&c, node, mapping, &multiply));
    SM_TRY(emit(&c, &multiply, &(size_t){0}));
    SM_TRY(finish(&c));
    leaf->reads_files = leaf->parts->reads_files;
    return SM_OK;
}

sm_box sm_goal_alone(sm_goal *goal)
{
    const sm_node *domain = sm_goal_domain(goal);
    for (int a = 0; a < SM_MAX_DIMS; a++) goal->along[a] = a;
    goal->within = NULL;
    if (!goal->blocks) return sm_box_whole(domain->ndim, domain->shape);
    const uint64_t side = goal->node->shape[0];
    return sm_box_whole(
        3, (uint64_t[]){side, side, sm_extent_on(domain->ndim, domain->shape, goal->node->axes)});
}

sm_status sm_program_compile(sm_compiler *compiler, const sm_box *frame, const sm_goal *goals,
                             size_t count, sm_program *program, sm_error *err)
{
    bool again = true;
    while (again) {
        again = false;
        compiler->compilation++;
        sm_compilation c = {compiler, program, program, .again = &again, .err = err};
        SM_TRY(begin(&c, frame, count));
        for (const sm_goal *goal = goals; goal < goals + count; goal++, program->output_count++) {
            sm_program_output *output = &program->outputs[goal - goals];
            *output =
                (sm_program_output){*goal, .type = goal->node->type, .reduction = -1, .leaf = -1};
            if (goal->member) output->type = goal->member->target.type;
            c.within = goal->within;
            c.goal_span = 0;
            c.keeping = goal->temporary ? goal->node : NULL;
            SM_TRY(place_goal(&c, goal, output));
        }
        SM_TRY(finish(&c));
    }
    return SM_OK;
}
