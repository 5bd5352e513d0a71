/* Small arrays are computed while planning by the same programs as large ones, in passes of one
 * tile whose temporaries are all in memory. */
#include "exec/worker.h"
#include "numeric/groups.h"
#include "plan/traffic.h"

#include <string.h>

typedef struct {
    const sm_environment *env;
    sm_compiler compiler;
    sm_temporary **made;
    size_t made_count;
    sm_error *err;
} evaluation;

static sm_status run(evaluation *e, const sm_pass *pass, void *values)
{
    const sm_node *node = pass->program.outputs->goal.node;
    sm_worker worker = {pass, .env = *e->env};
    worker.env.texts = e->compiler.graph->arena;
    sm_status rc = sm_worker_begin(&worker, e->err);
    if (rc == SM_OK) rc = sm_worker_read(&worker, e->err);
    if (rc == SM_OK) rc = sm_worker_compute(&worker, false, e->err);
    if (rc == SM_OK) rc = sm_worker_finish(&worker, e->err);
    if (rc == SM_OK && worker.write_count)
        memcpy(values, worker.writes->values.data, sm_node_bytes(node));
    sm_worker_free(&worker);
    return rc;
}

static sm_status check_size(const evaluation *e, const sm_pass *pass)
{
    const sm_program *program = &pass->program;
    const sm_graph *graph = e->compiler.graph;
    uint64_t bytes = sm_add(sm_program_bytes(program, pass->tile, pass->cell),
                            sm_mul(2, sm_node_bytes(program->outputs->goal.node)));
    for (size_t i = 0; i < e->made_count; i++) bytes = sm_add(bytes, e->made[i]->values.capacity);
    for (const sm_program_reduction *r = program->reductions;
         r < program->reductions + program->reduction_count; r++)
        if (r->scope == SM_SCOPE_SHARED)
            bytes =
                sm_add(bytes, sm_accumulator_bytes(sm_reduction_size(
                                  &r->reduction, &program->frame,
                                  r->reduction.groups ? r->reduction.groups->count : 1, false)));
    if (bytes <= graph->evaluation_bytes) return SM_OK;
    return sm_fail(e->err, SM_INVALID,
                   "this is computed while planning, from an array of %s, which takes %s and does "
                   "not fit resources.memory; raise that well beyond, or store it with one job and "
                   "make it an input of another",
                   sm_show_shape(program->frame.ndim, program->frame.count).text,
                   sm_show_bytes(bytes).text);
}

/* Into `values`, or else into the temporary. */
static sm_status evaluate(evaluation *e, const sm_node *node, sm_temporary *temporary, void *values)
{
    sm_goal goal = {node, .temporary = temporary,
                    .reduces = temporary && node->kind >= SM_NODE_REDUCE};
    sm_pass *pass;
    SM_TRY(SM_NEW(e->compiler.arena, pass, 1, e->err));
    pass->program.frame = sm_goal_alone(&goal);
    const sm_box frame = pass->program.frame;
    if (node->kind == SM_NODE_REDUCE && !node->groups &&
        sm_extent_on(frame.ndim, frame.count, node->axes) <= SM_MOST_SPANNED)
        goal.scope = SM_SCOPE_CELL;
    SM_TRY(sm_program_compile(&e->compiler, &frame, &goal, 1, &pass->program, e->err));
    memcpy(pass->unit, frame.count, sizeof pass->unit);
    memcpy(pass->tile, frame.count, sizeof pass->tile);
    sm_program_cell(&pass->program, pass->tile, pass->cell);
    pass->unit_count = 1;
    SM_TRY(check_size(e, pass));
    for (size_t i = 0; i < pass->program.need_count; i++) {
        sm_temporary *need = pass->program.needs[i];
        if (!need->planned) SM_TRY(evaluate(e, need->node, need, NULL));
    }
    if (!temporary) return run(e, pass, values);

    temporary->planned = temporary->in_memory = true;
    SM_TRY(SM_PUSH(e->compiler.arena, e->made, e->made_count, e->err));
    e->made[e->made_count - 1] = temporary;
    SM_TRY(sm_bytes_reserve(&temporary->values, sm_node_bytes(node), e->err));
    SM_TRY(run(e, pass, temporary->values.data));
    /* The run would round these sums otherwise, and then miss an extreme that was found here. */
    if (node->kind == SM_NODE_REDUCE && sm_statistic_is_moment(&node->statistic))
        sm_graph_remember(e->compiler.graph, node, temporary->values.data);
    return sm_graph_check(e->compiler.graph, e->err);
}

sm_status sm_evaluate_whole(void *user, sm_graph *graph, const sm_node *node, void *values,
                            sm_error *err)
{
    if (sm_node_volume(node) == 0) return SM_OK;
    sm_arena arena = {0};
    evaluation e = {user, {graph, &arena, .most_spanned = 0, .lists.borrows = true}, .err = err};
    const sm_status rc = evaluate(&e, node, NULL, values);
    for (size_t i = 0; i < e.made_count; i++) sm_bytes_free(&e.made[i]->values);
    sm_arena_free(&arena);
    return sm_as_invalid(rc, err);
}
