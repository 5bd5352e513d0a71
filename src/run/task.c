#include "run/task.h"

#include "base/checked.h"
#include "exec/worker.h"
#include "plan/layout.h"
#include "publish/append.h"

#include <math.h>

#define DEFAULT_BUDGET_BYTES SM_GIB
#define ENTRY_BYTES 384 /* with its names, and its place in lists */
#define NAME_BYTES 128  /* for each further array of `compute` */

sm_status sm_task_scan(sm_context *context, const sm_comm *comm, uint64_t file, sm_task *task,
                       sm_error *err)
{
    task->catalog = context->spec.output.per_file ? &task->own : &context->catalog;
    if (!context->spec.output.per_file) return SM_OK;
    sm_context_enter(context, SM_TIME_SCAN);
    return sm_context_scan(context, comm, (sm_files){context->files.paths + file, 1}, &task->own,
                           err);
}

static bool fits(const sm_task *task)
{
    return isfinite(task->schedule.price);
}

static sm_status plan_within(sm_task *task, uint64_t budget_bytes, sm_error *err)
{
    task->resources.budget_bytes = budget_bytes;
    return sm_schedule_make(&task->result, &task->resources, &task->arena, &task->schedule, err);
}

static sm_status refuse(const sm_context *context, const sm_task *task, const sm_target *array,
                        uint64_t least, sm_error *err)
{
    const uint64_t budget = task->resources.budget_bytes;
    if (least == 0)
        return sm_fail(err, SM_INVALID,
                       "the job cannot be done with any amount of memory; choose smaller chunks");
    sm_error_set(err, SM_INVALID,
                 "the job needs %llu MiB of memory a rank, as there is no room to make %s; ",
                 (unsigned long long)(least / SM_MIB), task->schedule.too_large);
    if (context->spec.resources.memory_bytes)
        sm_error_append(err, "resources.memory is %s, so set it to at least %lluMiB",
                        sm_show_bytes(budget).text, (unsigned long long)(least / SM_MIB));
    else
        sm_error_append(err,
                        "each rank has only %s here, so ask for more, or run fewer ranks on a node",
                        sm_show_bytes(budget).text);
    if (array && !array->contiguous && sm_target_chunk_bytes(array) > budget / 8 &&
        budget >= 8 * SM_MIB)
        sm_error_append(err, ", or use smaller chunks, such as %s",
                        sm_show_smaller_chunks(array, budget / 8).text);
    return SM_INVALID;
}

static sm_status refuse_with_least(const sm_context *context, sm_task *task, sm_error *err)
{
    const sm_member *member = NULL; /* the array with the largest chunks */
    for (const sm_member *m = task->result.members;
         m < task->result.members + task->result.member_count; m++)
        if (m->role == SM_ROLE_ARRAY &&
            (!member || sm_target_chunk_bytes(&m->target) > sm_target_chunk_bytes(&member->target)))
            member = m;
    const sm_target array = member ? member->target : (sm_target){0};
    uint64_t least;
    SM_TRY(sm_schedule_least_budget(&task->result, &task->resources, &least, err));
    return refuse(context, task, member ? &array : NULL, least, err);
}

/* The usual budget is kept wherever its plan needs no more than is allowed. So the bits of a
 * result seldom depend on how many ranks share a node. */
static sm_status choose_budget(const sm_context *context, sm_task *task, sm_error *err)
{
    const uint64_t allowed = context->allowed_bytes;
    SM_TRY(plan_within(task, DEFAULT_BUDGET_BYTES, err));
    if (!fits(task)) {
        uint64_t least;
        SM_TRY(sm_schedule_least_budget(&task->result, &task->resources, &least, err));
        SM_TRY(plan_within(task, sm_add(least, DEFAULT_BUDGET_BYTES / 16), err));
    }
    return fits(task) && task->schedule.memory_bytes <= allowed ? SM_OK
                                                                : plan_within(task, allowed, err);
}

static sm_status bind_inputs(const sm_context *context, const sm_entry *entry, sm_task *task,
                             sm_error *err)
{
    const sm_spec *spec = &context->spec;
    const size_t count = spec->has_input + spec->input_count;
    sm_binding *bindings;
    SM_TRY(SM_NEW(&task->arena, bindings, count, err));
    SM_TRY(SM_NEW(&task->arena, task->origins, count, err));
    for (size_t i = 0; i < count; i++) {
        task->origins[i] = i < spec->has_input ? (sm_catalog_input){task->catalog, entry->input}
                                               : context->named.inputs[i - spec->has_input];
        const sm_input *input = &task->origins[i].catalog->inputs[task->origins[i].index];
        bindings[i] = (sm_binding){input->spec->name, input, input->spec};
    }
    task->result.bindings = bindings;
    task->result.binding_count = count;
    return SM_OK;
}

static uint64_t held_bytes(const sm_context *context, const sm_task *task)
{
    const sm_output_spec *output = &context->spec.output;
    const uint64_t runs =
        sm_max(1, task->catalog->input_count) * (output->per_file ? context->files.count : 1);
    return sm_catalog_bytes(task->catalog) + context->named.bytes +
           runs * (ENTRY_BYTES + output->array_count * NAME_BYTES);
}

/* What is computed while planning is limited by the job alone, and not by the machine. */
static sm_status make_result(sm_context *context, const sm_entry *entry, sm_task *task,
                             sm_error *err)
{
    const sm_spec *spec = &context->spec;
    const uint64_t budget =
        spec->resources.memory_bytes ? spec->resources.memory_bytes : DEFAULT_BUDGET_BYTES;
    task->environment =
        (sm_environment){&context->kernels, &context->reader, &context->notes, &task->arena};
    task->graph =
        (sm_graph){.arena = &task->arena,
                   .evaluate = sm_evaluate_whole,
                   .evaluator = &task->environment,
                   .reader = &context->reader,
                   .evaluation_bytes = budget - sm_min(budget, task->resources.held_bytes)};
    task->result =
        (sm_result){.spec = spec,
                    .graph = &task->graph,
                    .format = entry->format,
                    .path = entry->path,
                    .file = spec->output.per_file ? context->files.paths[entry->file] : NULL};
    SM_TRY(bind_inputs(context, entry, task, err));
    sm_status rc = sm_result_make(&task->result, &context->notes, err);
    if (rc == SM_OK && spec->output.append) rc = sm_append_fit(context, entry, &task->result, err);
    sm_reader_release(&context->reader);
    task->resources.held_bytes += task->graph.constant_bytes;
    return rc;
}

static sm_status check_layouts(const sm_result *result, sm_error *err)
{
    const char *format = sm_format_name(result->format);
    for (const sm_member *m = result->members; m < result->members + result->member_count; m++) {
        if (m->layout.shards != SM_GRID_NONE && result->format != SM_FORMAT_ZARR3)
            return sm_fail(err, SM_INVALID, "%s: only zarr3 has shards, and the output is %s",
                           m->layout.shards_where, format);
        if (m->layout.chunks == SM_GRID_NONE && sm_format_is_zarr(result->format))
            return sm_fail(err, SM_INVALID,
                           "%s: %s always has chunks; give -1 for each axis to have only one",
                           m->layout.chunks_where, format);
    }
    return SM_OK;
}

/* Coordinates stay staged until they are published, since later results are compared with them. */
static void note_transfers(sm_task *task)
{
    sm_result *result = &task->result;
    const bool uploads = sm_is_address(result->path);
    bool downloads = uploads; /* the output's own metadata, and its values for verifying */
    for (size_t i = 0; i < result->binding_count; i++) {
        const sm_files *files = &task->origins[i].catalog->files;
        for (uint64_t f = 0; !downloads && f < files->count && files->paths[f]; f++)
            downloads = sm_is_address(files->paths[f]);
    }
    task->resources.transfers = (uint64_t)downloads + uploads;
    for (sm_member *m = result->members; m < result->members + result->member_count; m++)
        m->target.uploaded = uploads && m->role != SM_ROLE_COORDINATE && m->target.type != SM_TEXT;
}

sm_status sm_task_plan(sm_context *context, const sm_entry *entry, int ranks, uint64_t budget_bytes,
                       sm_task *task, sm_error *err)
{
    sm_arena_free(&task->arena);
    task->resources = (sm_resources){.sink = sm_sink_for(entry->format),
                                     .held_bytes = held_bytes(context, task),
                                     .ranks = ranks,
                                     .threads = context->spec.resources.threads};
    SM_TRY(make_result(context, entry, task, err));
    SM_TRY(check_layouts(&task->result, err));
    note_transfers(task);
    SM_TRY(budget_bytes ? plan_within(task, budget_bytes, err) : choose_budget(context, task, err));
    sm_storage_set_budget(task->resources.budget_bytes);
    return fits(task) ? SM_OK : refuse_with_least(context, task, err);
}

void sm_task_free(sm_task *task)
{
    sm_catalog_free(&task->own);
    sm_arena_free(&task->arena);
}
