#include "run/footprint.h"

/* The parts of one input's data that are read, of which none holds another that came later. */
typedef struct {
    const sm_input *input;
    const sm_view **items;
    size_t count;
    sm_arena *arena;
} view_list;

static bool is_data_of(const sm_view *view, const sm_input *input)
{
    return view && view->series == input->series;
}

static bool covers(const sm_view *outer, const sm_view *inner, sm_arena *arena)
{
    bool covered = outer->ndim == inner->ndim;
    for (int a = 0; covered && a < inner->ndim; a++) {
        int b = 0;
        while (b < outer->ndim && outer->axes[b].source != inner->axes[a].source) b++;
        sm_pick located;
        covered = b < outer->ndim &&
                  sm_pick_locate(&outer->axes[b].pick, &inner->axes[a].pick, arena, &located);
    }
    return covered;
}

static sm_status list_views(view_list *list, const sm_program *program, sm_error *err)
{
    for (const sm_leaf *leaf = program->leaves; leaf < program->leaves + program->leaf_count;
         leaf++) {
        for (size_t i = 0; i < leaf->part_count; i++)
            SM_TRY(list_views(list, &leaf->parts[i], err));
        bool known = !is_data_of(leaf->view, list->input);
        for (size_t i = 0; !known && i < list->count; i++)
            known = covers(list->items[i], leaf->view, list->arena);
        if (known) continue;
        SM_TRY(SM_PUSH(list->arena, list->items, list->count, err));
        list->items[list->count - 1] = leaf->view;
    }
    return SM_OK;
}

/* The nodes that were computed while planning, by their ids, with NULL for the others. */
static sm_status find_evaluated(const sm_graph *graph, const sm_node ***found, sm_error *err)
{
    const sm_node **nodes;
    SM_TRY(SM_NEW(graph->arena, nodes, graph->node_count, err));
    for (size_t i = 0; i < graph->table_size; i++)
        if (graph->table[i] && graph->table[i]->evaluated)
            nodes[graph->table[i]->id] = graph->table[i];
    for (size_t id = graph->node_count; id-- > 0;)
        for (size_t i = 0; nodes[id] && i < nodes[id]->input_count; i++)
            nodes[nodes[id]->inputs[i]->id] = nodes[id]->inputs[i];
    *found = nodes;
    return SM_OK;
}

static sm_status add_whole(sm_footprint *footprint, const sm_comm *comm, sm_catalog_input from,
                           sm_error *err)
{
    const sm_input *input = &from.catalog->inputs[from.index];
    SM_TRY(sm_footprint_add_files(footprint, comm, from.catalog, from.index, err));
    return sm_footprint_add_chunks(footprint, comm, input, &(const sm_view *){&input->view}, 1,
                                   err);
}

sm_status sm_footprint_add_named(sm_footprint *footprint, const sm_comm *comm,
                                 const sm_context *context, sm_error *err)
{
    for (size_t i = 0; i < context->spec.input_count; i++)
        SM_TRY(add_whole(footprint, comm, context->named.inputs[i], err));
    return SM_OK;
}

sm_status sm_footprint_add_task(sm_footprint *footprint, const sm_comm *comm, sm_task *task,
                                size_t count, sm_error *err)
{
    const sm_node **evaluated;
    SM_TRY(find_evaluated(&task->graph, &evaluated, err));
    for (size_t b = 0; b < count; b++) {
        const sm_catalog_input from = task->origins[b];
        view_list views = {task->result.bindings[b].input, .arena = &task->arena};
        for (size_t i = 0; i < task->schedule.pass_count; i++)
            SM_TRY(list_views(&views, &task->schedule.passes[i].program, err));
        bool whole = views.count == 0;
        for (size_t id = 0; id < task->graph.node_count; id++)
            whole |= evaluated[id] && is_data_of(evaluated[id]->view, views.input);
        if (whole) {
            SM_TRY(add_whole(footprint, comm, from, err));
            continue;
        }
        SM_TRY(sm_footprint_add_files(footprint, comm, from.catalog, from.index, err));
        SM_TRY(
            sm_footprint_add_chunks(footprint, comm, views.input, views.items, views.count, err));
    }
    return SM_OK;
}
