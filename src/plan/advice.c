#include "plan/advice.h"

#include "plan/layout.h"

enum { MANY_VARIABLES = 1000 };

#define LARGE_BYTES SM_GIB

uint64_t sm_target_files(const sm_target *target)
{
    const sm_box whole = sm_box_whole(target->ndim, target->shape);
    return sm_grid_count(&whole, target->shard);
}

sm_phrase sm_show_target(const sm_target *target)
{
    sm_phrase name = {""};
    sm_phrase_append(&name, *target->name ? "'%.200s'" : "the array", target->name);
    return name;
}

static void advise_on_chunks(const sm_result *result, const sm_pass *pass, const sm_target *target,
                             int ranks, sm_notes *advice)
{
    const sm_phrase name = sm_show_target(target),
                    chunks = sm_show_shape(target->ndim, target->chunk);
    const unsigned long long files = sm_target_files(target);
    uint64_t bytes = 0;
    for (size_t i = 0; i < pass->stage_count; i++)
        bytes = sm_add(bytes, pass->stages[i].cost.scratch_bytes);
    if (bytes)
        sm_warn(advice,
                "with chunks of %s for %s, %s go through scratch; 'chunks: auto' follows the "
                "input's grid, and resources.scratch can name a faster disk",
                chunks.text, name.text, sm_show_bytes(bytes).text);
    if (target->contiguous) return;
    if (files < (uint64_t)ranks && sm_target_bytes(target) > 16 * SM_MIB)
        sm_warn(advice,
                "only %llu of %d ranks can write %s, as each %s has one writer; smaller ones would "
                "give all of them work",
                files, ranks, name.text, target->sharded ? "shard" : "chunk");
    if (files < SM_MANY_FILES) return;
    if (sm_target_chunk_bytes(target) < SM_SMALL_FILE_BYTES)
        sm_warn(advice,
                "chunks of %s hold only %s each of %s; about a megabyte is far quicker to write "
                "and to read",
                chunks.text, sm_show_bytes(sm_target_chunk_bytes(target)).text, name.text);
    else if (sm_format_is_zarr(result->format) && !target->sharded)
        sm_warn(advice,
                "%s will be %llu files, which can use up a quota; 'shards: auto'%s in output puts "
                "many chunks in each",
                name.text, files, result->format == SM_FORMAT_ZARR2 ? " with 'format: zarr3'" : "");
}

static const sm_node *largest_input(const sm_schedule *schedule)
{
    const sm_node *largest = NULL;
    for (const sm_pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count;
         pass++) {
        for (size_t i = 0; i < pass->program.node_count; i++) {
            const sm_node *node = pass->program.nodes[i];
            if (node->kind == SM_NODE_INPUT &&
                (!largest || sm_node_volume(node) > sm_node_volume(largest)))
                largest = node;
        }
    }
    return largest;
}

static void advise_on_type(const sm_target *target, const sm_node *input, sm_notes *advice)
{
    const uint64_t bytes = sm_target_bytes(target);
    if (target->type != SM_FLOAT64 || bytes < LARGE_BYTES || !input ||
        sm_type_bytes(input->type) > sizeof(float) || bytes <= sm_node_bytes(input))
        return;
    sm_warn(advice,
            "%s will be %s of float64, made from %s of %s; 'dtype: float32' in output halves that, "
            "and keeps 7 digits",
            sm_show_target(target).text, sm_show_bytes(bytes).text,
            sm_show_bytes(sm_node_bytes(input)).text, sm_type_name(input->type));
}

static void advise_on_matrix(const sm_result *result, const sm_node *node, sm_notes *advice)
{
    const sm_node *x = node->inputs[0];
    const unsigned long long variables = node->shape[0],
                             observations = sm_extent_on(x->ndim, x->shape, node->axes);
    if (variables < MANY_VARIABLES || variables <= observations) return;
    sm_warn(advice,
            "%s: the matrix will be %llu by %llu (%s), from only %llu observations of each "
            "variable; if you mean %llu by %llu, %s",
            node->where ? node->where : "the job", variables, variables,
            sm_show_bytes(sm_node_bytes(node)).text, observations, observations, observations,
            !result->spec->compute.where ? "give the axis that the samples run along"
            : node->axes == 1            ? "leave out rowvar=False"
                                         : "add rowvar=False");
}

void sm_advise(const sm_result *result, const sm_schedule *schedule, const sm_resources *resources,
               sm_notes *advice)
{
    const sm_node *input = largest_input(schedule);
    for (const sm_pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count;
         pass++) {
        for (size_t i = 0; i < pass->program.output_count; i++) {
            const sm_goal *goal = &pass->program.outputs[i].goal;
            if (goal->reduces && goal->node->kind == SM_NODE_PRODUCT &&
                goal->node->statistic.kind != SM_STATISTIC_DOT)
                advise_on_matrix(result, goal->node, advice);
            if (!goal->member || goal->member->role != SM_ROLE_ARRAY) continue;
            if (!goal->blocks) advise_on_type(goal->target, input, advice);
            advise_on_chunks(result, pass, goal->target, resources->ranks, advice);
        }
    }
}
