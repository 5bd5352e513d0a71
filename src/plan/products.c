/* How matrix products and LAPACK's results lie in a program. */
#include "plan/compilation.h"
#include "plan/matmul.h"

sm_status sm_place_product(const sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                           size_t *value)
{
    const sm_box *frame = &c->program->frame;
    const uint64_t repeats =
        sm_extent_on(frame->ndim, frame->count, ~sm_mapping_axes(node->ndim, mapping));
    const bool streamed =
        sm_node_is_matmul(node) &&
        (node == c->keeping || (c->depth < SM_DEEPEST_PART && !sm_matmul_is_kept(node, repeats)));
    return sm_place_leaf(c, node, mapping, !streamed, value);
}

/* Makes both operands of a matrix product dense, as it lies in the frame by `mapping`. Both get the
 * inner axes, and the first gets those that neither varies along. */
static sm_status place_factors(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                               sm_instruction *product)
{
    sm_program *p = c->program;
    sm_axes inner = 0, varying[2] = {0};
    product->operand_count = 2;
    SM_TRY(sm_domain_of(c, node->ndim, mapping, &product->domain));
    for (size_t side = 0; side < 2; side++) {
        const sm_node *operand = sm_matmul_operand(c->compiler->graph, node, side);
        sm_mapping *own;
        SM_TRY(sm_graph_check(c->compiler->graph, c->err));
        SM_TRY(sm_copy_mapping(c, node->ndim, mapping, &own));
        for (int a = 0; a < node->ndim; a++) {
            if (sm_axes_has(node->axes, a) && mapping[a].along >= 0)
                inner |= sm_axis_bit(mapping[a].along);
            if (operand->shape[a] == 1) own[a] = (sm_mapping){-1, sm_pick_range(0, 1)};
        }
        SM_TRY(sm_place_node(c, operand, own, &product->operands[side]));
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
        SM_TRY(sm_new_domain(c, &domain, &shape));
        for (int a = 0; a < p->frame.ndim; a++)
            if (!sm_axes_has(side ? p->rows : p->columns, a)) shape[a] = product->domain.shape[a];
        SM_TRY(sm_make_dense(c, &domain, &product->operands[side]));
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
    return sm_emit(c, add, &(size_t){0});
}

sm_status sm_place_shared_matmul(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                                 sm_program_output *output)
{
    sm_program *p = c->program;
    sm_instruction add = {SM_DO_ADD, node, .index = 0};
    SM_TRY(place_factors(c, node, mapping, &add));
    p->span |= (p->rows | p->columns) & sm_mapping_axes(node->ndim, mapping);
    output->reduction = (int)p->reduction_count;
    return add_to_new_reduction(c, &add, SM_OF_TWO, p->inner, SM_SCOPE_SHARED);
}

sm_status sm_place_linalg(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                          size_t *value)
{
    if (node != c->keeping) return sm_place_leaf(c, node, mapping, true, value);
    sm_instruction add = {SM_DO_ADD, node, .operand_count = node->input_count};
    SM_TRY(sm_domain_of(c, node->ndim, mapping, &add.domain));
    c->goal_span = node->axes;
    c->program->span |= node->axes;
    for (size_t i = 0; i < node->input_count; i++) {
        const sm_node *input = node->inputs[i];
        sm_mapping *own;
        sm_domain domain;
        SM_TRY(SM_NEW(c->compiler->arena, own, (size_t)input->ndim, c->err));
        sm_mapping_identity(input->ndim, input->shape, own);
        SM_TRY(sm_domain_of(c, input->ndim, own, &domain));
        SM_TRY(sm_place_node(c, input, own, &add.operands[i]));
        SM_TRY(sm_make_dense(c, &domain, &add.operands[i]));
    }
    SM_TRY(add_to_new_reduction(c, &add, SM_OF_REALS, node->axes, SM_SCOPE_CELL));
    return sm_emit(
        c, &(sm_instruction){SM_DO_FINISH, node, node->type, add.domain, .index = add.index},
        value);
}

/* The input of a product as a matrix of variables by observations. NULL if the graph fails. */
static const sm_node *variables_of(sm_graph *graph, const sm_node *product)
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

sm_status sm_place_blocks(sm_compilation *c, const sm_node *product, sm_program_output *output)
{
    sm_program *p = c->program;
    const sm_node *variables = variables_of(c->compiler->graph, product);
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
        SM_TRY(sm_copy_mapping(c, 2, both, &mapping));
        sm_mapping_simplify(2, mapping);
        SM_TRY(sm_visit_node(c, variables, &record));
        SM_TRY(sm_place_leaf(c, variables, mapping, true, &r.inputs[side]));
        const sm_domain domain = p->instructions[r.inputs[side]].domain;
        SM_TRY(variables->type == SM_FLOAT64 ? sm_make_dense(c, NULL, &r.inputs[side])
                                             : sm_emit(c,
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
    return r.domain.shape ? sm_emit(c,
                                    &(sm_instruction){SM_DO_ADD, product, .domain = r.domain,
                                                      .operands = {r.inputs[0], r.inputs[1]},
                                                      .operand_count = 2},
                                    &(size_t){0})
                          : sm_fail_memory(c->err);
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
    SM_TRY(sm_compilation_begin(&c, &frame, 0));
    SM_TRY(place_factors(&c, node, mapping, &multiply));
    SM_TRY(sm_emit(&c, &multiply, &(size_t){0}));
    SM_TRY(sm_compilation_finish(&c));
    leaf->reads_files = leaf->parts->reads_files;
    return SM_OK;
}
