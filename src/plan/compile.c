/* From nodes to instructions. Going down from a goal, each view is folded into the mapping of its
 * input to the frame, so that a selection anywhere shrinks what is read. */
#include "base/checked.h"
#include "graph/matrices.h"
#include "graph/windows.h"
#include "numeric/groups.h"
#include "plan/compilation.h"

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

sm_status sm_place_leaf(const sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                        bool kept, size_t *value)
{
    sm_program *p = c->program, *top = c->top;
    sm_arena *arena = c->compiler->arena;
    SM_TRY(SM_PUSH(arena, p->leaves, p->leaf_count, c->err));
    sm_leaf *leaf = &p->leaves[p->leaf_count - 1];
    *leaf = (sm_leaf){node, mapping, .host = -1};
    SM_TRY(sm_domain_of(c, node->ndim, mapping, &leaf->domain));
    if (kept) SM_TRY(sm_compiler_temporary(c->compiler, node, &leaf->temporary, c->err));
    if (kept && !c->compiler->records[node->id].needed) {
        c->compiler->records[node->id].needed = true;
        SM_TRY(SM_PUSH(arena, top->needs, top->need_count, c->err));
        top->needs[top->need_count - 1] = leaf->temporary;
    }
    return sm_emit(
        c,
        &(sm_instruction){SM_DO_LOAD, node, node->type, leaf->domain, .index = p->leaf_count - 1},
        value);
}

/* How the input of a view lies in the frame. */
static sm_status compose_view(const sm_compilation *c, const sm_node *view,
                              const sm_mapping *mapping, const sm_mapping **of_input)
{
    const int ndim = view->inputs[0]->ndim;
    sm_mapping *composed;
    SM_TRY(sm_copy_mapping(c, ndim, view->mapping, &composed));
    if (!sm_mapping_compose(ndim, composed, mapping, c->compiler->arena, &c->compiler->lists))
        return sm_fail_memory(c->err);
    *of_input = composed;
    return SM_OK;
}

static sm_status place_view(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                            size_t *value)
{
    SM_TRY(compose_view(c, node, mapping, &mapping));
    return sm_place_node(c, node->inputs[0], mapping, value);
}

/* One position of a join is in one of its inputs. */
static sm_status place_in_join(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                               size_t *value)
{
    sm_mapping *inside;
    SM_TRY(sm_copy_mapping(c, node->ndim, mapping, &inside));
    const sm_node *const *input = node->inputs;
    int64_t *position = &inside[node->axis].pick.start;
    while ((uint64_t)*position >= (*input)->shape[node->axis])
        *position -= (int64_t)(*input++)->shape[node->axis];
    return sm_place_node(c, *input, inside, value);
}

static sm_status place_map(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                           size_t *value)
{
    sm_instruction map = {SM_DO_MAP, node, node->type, .operand_count = node->input_count};
    uint64_t *shape;
    SM_TRY(sm_new_domain(c, &map.domain, &shape));
    for (size_t i = 0; i < node->input_count; i++) {
        SM_TRY(sm_place_node(c, node->inputs[i], mapping, &map.operands[i]));
        if (node->kind != SM_NODE_CAST) SM_TRY(sm_make_dense(c, NULL, &map.operands[i]));
        for (int a = 0; a < c->program->frame.ndim; a++)
            shape[a] = sm_max(shape[a], c->program->instructions[map.operands[i]].domain.shape[a]);
    }
    return sm_emit(c, &map, value);
}

/* What is made in cells may be made again by another pass, with other company, and must then have
 * the same bits. */
static bool round_alike(const sm_reduction *a, const sm_reduction *b)
{
    return !((a->wants ^ b->wants) & SM_WANT_SQUARES) && a->run == b->run &&
           memcmp(a->position_strides, b->position_strides, sizeof a->position_strides) == 0;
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
    r->reduction.run = 1;
    for (int a = input->ndim - 1; a >= 0 && (input->shape[a] == 1 || sm_axes_has(node->axes, a));
         a--)
        r->reduction.run *= input->shape[a];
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
    SM_TRY(sm_domain_of(c, input->ndim, mapping, &r->domain));
    for (size_t i = 0; i < node->input_count; i++) {
        SM_TRY(sm_place_node(c, node->inputs[i], mapping, &r->inputs[i]));
        SM_TRY(sm_make_dense(c, groups && i + 1 == node->input_count ? NULL : &r->domain,
                             &r->inputs[i]));
    }
    for (*index = 0; *index < p->reduction_count; ++*index) {
        sm_program_reduction *other = &p->reductions[*index];
        if (scope == SM_SCOPE_CELL && !round_alike(&other->reduction, &r->reduction)) continue;
        if (other->scope == scope && memcmp(other->inputs, r->inputs, sizeof r->inputs) == 0 &&
            sm_reduction_absorb(&other->reduction, &r->reduction))
            return SM_OK;
    }
    SM_TRY(SM_PUSH(c->compiler->arena, p->reductions, p->reduction_count, c->err));
    p->reductions[*index] = *r;
    return sm_emit(c,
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
    SM_TRY(sm_new_domain(c, &finish.domain, &shape));
    const sm_program_reduction *r = &c->program->reductions[finish.index];
    for (int a = 0; a < c->program->frame.ndim; a++)
        if (!sm_axes_has(r->reduction.axes, a)) shape[a] = r->domain.shape[a];
    return sm_emit(c, &finish, value);
}

static sm_status place_kept_reduction(sm_compilation *c, const sm_node *node,
                                      const sm_mapping *mapping, size_t *value)
{
    const sm_crop *crop = c->compiler->records[node->id].crop;
    sm_mapping *located = NULL;
    if (crop) SM_TRY(sm_copy_mapping(c, node->ndim, mapping, &located));
    return crop && sm_crop_locate(crop, mapping, c->compiler->arena, located)
               ? sm_place_node(c, crop->node, located, value)
               : sm_place_leaf(c, node, mapping, true, value);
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
    if (node->evaluated) return sm_place_node(c, node->evaluated, mapping, value);
    const sm_node *input = node->inputs[0];
    const sm_box *frame = &c->program->frame;
    sm_mapping *of_input;
    SM_TRY(sm_copy_mapping(c, node->ndim, mapping, &of_input));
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
    return sm_place_leaf(c, node, mapping, listed || c->depth == SM_DEEPEST_PART, value);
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
    case SM_NODE_HALVE: return sm_place_leaf(c, node, mapping, true, value);
    case SM_NODE_PRODUCT: return sm_place_product(c, node, mapping, value);
    case SM_NODE_LINALG: return sm_place_linalg(c, node, mapping, value);
    case SM_NODE_JOIN:
    case SM_NODE_MERGE:
    case SM_NODE_SPLIT: return place_nested(c, node, mapping, value);
    case SM_NODE_WINDOW:
        return sm_place_leaf(c, node, mapping,
                             mapping[0].pick.list || c->depth == SM_DEEPEST_PART ||
                                 (sm_node_holds_states(node) && node != c->keeping),
                             value);
    default: return sm_place_leaf(c, node, mapping, false, value);
    }
}

sm_status sm_visit_node(const sm_compilation *c, const sm_node *node,
                        struct sm_node_record **record)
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

sm_status sm_place_node(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                        size_t *value)
{
    struct sm_node_record *record;
    SM_TRY(sm_visit_node(c, node, &record));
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
    SM_TRY(kept ? sm_place_leaf(c, node, mapping, true, value)
                : place_anew(c, node, mapping, value));
    SM_TRY(SM_NEW(c->compiler->arena, placed, 1, c->err));
    *placed = (struct sm_placed){record->placed, c->identity, c->within, mapping, *value};
    record->placed = placed;
    return SM_OK;
}

/* A last cast is made straight into the output's tile. */
static sm_status place_stored(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                              sm_program_output *output)
{
    sm_instruction store = {SM_DO_STORE, .type = output->type, .operand_count = 1,
                            .index = c->program->output_count};
    struct sm_node_record *record;
    SM_TRY(sm_visit_node(c, node, &record));
    SM_TRY(sm_domain_of(c, node->ndim, mapping, &store.domain));
    if (node->kind == SM_NODE_VIEW && node->inputs[0]->kind == SM_NODE_CAST && !record->kept) {
        SM_TRY(compose_view(c, node, mapping, &mapping));
        SM_TRY(sm_visit_node(c, node = node->inputs[0], &record));
    }
    if (node->kind == SM_NODE_CAST && node->type == output->type && !record->kept) {
        store.node = node;
        node = node->inputs[0];
    }
    SM_TRY(sm_place_node(c, node, mapping, store.operands));
    if (store.node || !sm_is_lone_leaf(c->program, store.operands[0], &store.domain, output->type))
        return sm_emit(c, &store, &(size_t){0});
    output->leaf = (int)c->program->instructions[store.operands[0]].index;
    return SM_OK;
}

static sm_status place_goal(sm_compilation *c, const sm_goal *goal, sm_program_output *output)
{
    const sm_node *node = goal->node, *domain = sm_goal_domain(goal);
    struct sm_node_record *record;
    SM_TRY(sm_visit_node(c, node, &record));
    if (goal->blocks) return sm_place_blocks(c, node, output);
    sm_mapping *mapping;
    SM_TRY(SM_NEW(c->compiler->arena, mapping, (size_t)domain->ndim, c->err));
    sm_mapping_identity(domain->ndim, domain->shape, mapping);
    for (int a = 0; a < domain->ndim; a++) {
        if (mapping[a].along < 0) continue;
        mapping[a].along = goal->along[a];
        c->lineage[goal->along[a]] = domain->lineage[a];
    }
    if (!goal->reduces) return place_stored(c, node, mapping, output);
    if (sm_node_is_matmul(node)) return sm_place_shared_matmul(c, node, mapping, output);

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
    return sm_emit(c,
                   &(sm_instruction){SM_DO_STORE,
                                     NULL,
                                     output->type,
                                     c->program->instructions[index].domain,
                                     {index},
                                     1,
                                     .index = c->program->output_count},
                   &index);
}

sm_status sm_compile_part(const sm_compilation *outer, const sm_node *node,
                          const sm_mapping *mapping, const sm_box *frame, sm_program *part)
{
    sm_compilation c = {outer->compiler,   part,
                        outer->top,        .again = outer->again,
                        .err = outer->err, .depth = outer->depth + 1};
    SM_TRY(sm_compilation_begin(&c, frame, 1));
    *part->outputs =
        (sm_program_output){.goal.node = node, .type = node->type, .reduction = -1, .leaf = -1};
    SM_TRY(place_stored(&c, node, mapping, part->outputs));
    part->output_count = 1;
    return sm_compilation_finish(&c);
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
        SM_TRY(sm_compilation_begin(&c, frame, count));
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
        SM_TRY(sm_compilation_finish(&c));
    }
    return SM_OK;
}
