#include "run/task.h"

#include "base/checked.h"
#include "plan/layout.h"

#include <math.h>
#include <string.h>

#define DEFAULT_BUDGET_BYTES SM_GIB
#define ENTRY_BYTES 384 /* with its names, and its place in lists */

sm_status sm_task_scan(sm_context *context, const sm_comm *comm, uint64_t file, sm_task *task,
                       sm_error *err)
{
    const sm_scan_options options = {&context->spec, &context->reader, &context->notes,
                                     context->purpose != SM_TO_PLAN, context->options.stop};
    task->catalog = context->spec.output.per_file ? &task->own : &context->catalog;
    if (!context->spec.output.per_file) return SM_OK;
    sm_context_enter(context, SM_TIME_SCAN);
    return sm_catalog_scan(comm, &options, (sm_files){context->files.paths + file, 1}, &task->own,
                           err);
}

static bool fits(const sm_task *task)
{
    return isfinite(task->schedule.price);
}

static sm_status plan_within(sm_task *task, uint64_t budget_bytes, sm_error *err)
{
    task->means.budget_bytes = budget_bytes;
    return sm_schedule_make(&task->result, &task->means, &task->arena, &task->schedule, err);
}

static sm_status refuse(const sm_context *context, const sm_task *task, const sm_target *array,
                        uint64_t least, sm_error *err)
{
    const uint64_t budget = task->means.budget_bytes;
    if (least == 0)
        return sm_fail(err, SM_INVALID,
                       "the job cannot be done with any amount of memory; choose smaller chunks");
    sm_error_set(err, SM_INVALID, "the job needs %llu MiB of memory a rank, and ",
                 (unsigned long long)(least / SM_MIB));
    if (context->spec.resources.memory_bytes)
        sm_error_append(err, "resources.memory is %s; set it to at least %lluMiB",
                        sm_show_bytes(budget).text, (unsigned long long)(least / SM_MIB));
    else
        sm_error_append(err, "each has only %s here; ask for more, or run fewer ranks on a node",
                        sm_show_bytes(budget).text);
    if (array && !array->contiguous && sm_target_chunk_bytes(array) > budget / 8 &&
        budget >= 8 * SM_MIB)
        sm_error_append(err, ", or use smaller chunks, such as %s",
                        sm_show_smaller_chunks(array, budget / 8).text);
    return SM_INVALID;
}

static sm_status refuse_with_least(const sm_context *context, sm_task *task, sm_error *err)
{
    const sm_member *member = sm_result_array(&task->result);
    const sm_target array = member ? member->target : (sm_target){0};
    uint64_t least;
    SM_TRY(sm_schedule_least_budget(&task->result, &task->means, &least, err));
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
        SM_TRY(sm_schedule_least_budget(&task->result, &task->means, &least, err));
        SM_TRY(plan_within(task, sm_add(least, DEFAULT_BUDGET_BYTES / 16), err));
    }
    return fits(task) && task->schedule.memory_bytes <= allowed ? SM_OK
                                                                : plan_within(task, allowed, err);
}

sm_status sm_task_plan(sm_context *context, const sm_entry *entry, int ranks, uint64_t budget_bytes,
                       sm_task *task, sm_error *err)
{
    const sm_spec *spec = &context->spec;
    const uint64_t entries =
        task->catalog->input_count * (spec->output.per_file ? context->files.count : 1);
    sm_arena_free(&task->arena);
    task->means = (sm_means){0, sm_catalog_bytes(task->catalog) + entries * ENTRY_BYTES, ranks,
                             spec->resources.threads};
    SM_TRY(sm_result_make(spec, &task->catalog->inputs[entry->input], entry->format, entry->dataset,
                          &task->arena, &context->notes, &task->result, err));
    SM_TRY(budget_bytes ? plan_within(task, budget_bytes, err) : choose_budget(context, task, err));
    return fits(task) ? SM_OK : refuse_with_least(context, task, err);
}

void sm_task_free(sm_task *task)
{
    sm_catalog_free(&task->own);
    sm_arena_free(&task->arena);
}

sm_status sm_entry_name(const sm_spec *spec, const sm_entry *entry, size_t index, sm_arena *arena,
                        const char **name, sm_error *err)
{
    *name = entry->dataset;
    return index == spec->stat_count
               ? SM_OK
               : sm_arena_print(arena, name, err, "%s_%s", entry->dataset, spec->stats[index].name);
}

static int compare_groups(const char *a, const char *b)
{
    const size_t x = (size_t)(sm_last_part(a) - a), y = (size_t)(sm_last_part(b) - b);
    const int order = strncmp(a, b, sm_min(x, y));
    return order ? order : (x > y) - (x < y);
}

int sm_compare_datasets(const char *a, const char *b)
{
    const int order = compare_groups(a, b);
    return order ? order : strcmp(a, b);
}

bool sm_same_group(const char *a, const char *b)
{
    return compare_groups(a, b) == 0;
}
