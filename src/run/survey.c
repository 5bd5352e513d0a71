#include "run/survey.h"

#include "base/checked.h"
#include "format/names.h"
#include "publish/collisions.h"
#include "publish/commit.h"
#include "publish/destination.h"
#include "publish/room.h"
#include "run/earlier.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WITH_RANGES = 16 }; /* datasets whose coordinates the overview shows */

/* One rank's share. */
typedef struct {
    sm_context *context;
    sm_overview *overview;
    sm_text entries, texts, loans;
    sm_faults faults;
    sm_neighbours neighbours;
    uint64_t changed; /* the newest chunk of files that all results share, if old work may be met */
    sm_path recovered; /* the output whose commits were last finished */
} surveying;

/* What a release has written under such names can still be verified. */
static sm_status check_names(const sm_context *context, const sm_entry *entry,
                             const sm_result *result, sm_error *err)
{
    if (context->purpose == SM_TO_VERIFY && *entry->dataset) return SM_OK;
    const bool lines = context->spec.compute.where;
    for (size_t n = 0; n < (lines ? entry->name_count : 1); n++) {
        const char *name = lines ? entry->names[n] : entry->dataset;
        if (sm_names_check_array(entry->format, entry->resolved, name, err) == SM_OK) continue;
        sm_error_prefix(err, "%s", context->spec.output.dataset_where);
        return SM_INVALID;
    }
    for (const sm_member *m = result->members; m < result->members + result->member_count; m++) {
        if (sm_names_check_target(entry->format, entry->resolved, &m->target, err) == SM_OK)
            continue;
        sm_error_prefix(err, "%s", entry->path);
        return SM_INVALID;
    }
    return SM_OK;
}

/* A plan only warns of what may be put right before the run. */
static sm_status excuse(sm_context *context, sm_status status, const sm_error *err)
{
    if (status != SM_INVALID || context->purpose == SM_TO_RUN) return status;
    sm_warn(&context->notes, "a run would be refused: %s", err->message);
    return SM_OK;
}

static sm_status check_place(surveying *s, sm_task *task, sm_entry *entry, sm_error *err)
{
    sm_context *context = s->context;
    bool *reused;
    if (context->purpose == SM_TO_VERIFY || entry->published) return SM_OK;
    SM_TRY(SM_NEW(&task->arena, reused, task->result.member_count, err));
    sm_status rc = sm_destination_check(context, &s->neighbours, entry, task->catalog,
                                        &task->result, reused, &entry->replaces, err);
    if (rc == SM_OK)
        rc = sm_destination_warn_of_stale(context, &s->neighbours, entry, task->catalog,
                                          &task->result, err);
    if (rc == SM_OK) rc = sm_room_measure(entry, &task->result, err);
    return excuse(context, rc, err);
}

/* An output that is missing or damaged is a finding, not a fault of the job. */
static sm_status check_readable(const sm_entry *entry, sm_error *err)
{
    if (!sm_output_exists(entry->resolved))
        return sm_fail(err, SM_FAILED, "%s is missing; run the job first", entry->path);
    sm_source *source = NULL;
    const sm_status rc = sm_source_open(entry->resolved, &source, err);
    sm_source_close(source);
    return rc == SM_OK ? rc : (err->code = SM_FAILED);
}

/* This takes a lock, so it is not repeated for each of many results with one output. */
static sm_status recover(surveying *s, const sm_entry *entry, sm_error *err)
{
    sm_context *context = s->context;
    if (context->purpose != SM_TO_RUN || strcmp(s->recovered.text, entry->resolved) == 0)
        return SM_OK;
    SM_TRY(sm_path_print(&s->recovered, err, "%s", entry->resolved));
    return sm_commit_recover(entry->resolved, context->options.flags & SM_RUN_RESTART,
                             &context->notes, err);
}

static void weigh(const sm_task *task, sm_entry *entry)
{
    const sm_result *result = &task->result;
    entry->budget_bytes = task->resources.budget_bytes;
    entry->work = task->schedule.price;
    for (size_t i = 0; i < task->schedule.pass_count; i++) {
        const sm_cost *cost = &task->schedule.passes[i].cost;
        entry->bytes = sm_max(entry->bytes, sm_max(cost->read_bytes, cost->write_bytes));
    }
    for (const sm_member *m = result->members; m < result->members + result->member_count; m++)
        entry->labelled |= m->target.named || m->role == SM_ROLE_COORDINATE;
}

/* A coordinate that cannot be read fails the run itself, if that needs it. */
static void find_ranges(const surveying *s, sm_task *task)
{
    const sm_result *result = &task->result;
    for (size_t i = 0; i < result->selected_count; i++) {
        const sm_view *view = &result->selected[i];
        sm_coordinate_range range;
        sm_error ignored;
        if (view->series->role == SM_SERIES_COORDINATE &&
            !sm_overview_has_range(s->overview, view->series->name) &&
            sm_view_range(&s->context->reader, view, &task->arena, &range, &ignored) == SM_OK &&
            range.first)
            sm_overview_add_range(s->overview, view->series->name, &range);
    }
    sm_reader_release(&s->context->reader);
}

static void send_text(surveying *s, const char *text)
{
    sm_text_append(&s->texts, text, strlen(text) + 1);
}

static sm_status survey_entry(surveying *s, sm_task *task, sm_entry *entry, sm_error *err)
{
    sm_context *context = s->context;
    const sm_input *input = sm_catalog_at(task->catalog, entry->input);
    const bool shared =
        !context->spec.output.per_file || context->files.count < (uint64_t)context->ranks;
    SM_TRY(sm_context_check_stop(context, err));

    SM_TRY(recover(s, entry, err));
    if (context->purpose == SM_TO_VERIFY) SM_TRY(check_readable(entry, err));
    SM_TRY(sm_destination_format(&context->spec.output, entry->path, entry->resolved,
                                 context->purpose == SM_TO_RUN, &entry->format, err));
    SM_TRY(sm_find_earlier_work(context, input, s->changed, entry, err));
    SM_TRY(sm_task_plan(context, entry, shared ? context->ranks : 1,
                        context->spec.resources.memory_bytes, task, err));
    SM_TRY(check_names(context, entry, &task->result, err));
    weigh(task, entry);
    SM_TRY(check_place(s, task, entry, err));
    if (context->spec.output.per_file && context->spec.output.overwrite)
        SM_TRY(sm_note_loans(input, &s->loans, err));

    if (entry->file == 0 && entry->input < MOST_WITH_RANGES) find_ranges(s, task);
    sm_overview_add(s->overview, &task->result, &task->schedule, &task->resources, entry->path,
                    &context->notes);
    sm_text_append(&s->entries, entry, sizeof *entry);
    send_text(s, entry->path);
    send_text(s, entry->resolved);
    send_text(s, entry->dataset);
    for (size_t n = 0; n < entry->name_count; n++) send_text(s, entry->names[n]);
    return SM_OK;
}

static sm_status survey_input(surveying *s, sm_task *task, uint64_t file, size_t input,
                              sm_arena *arena, sm_error *err)
{
    const sm_context *context = s->context;
    sm_placements all;
    SM_TRY(sm_context_place(context, sm_catalog_at(task->catalog, input), file, arena, &all, err));
    for (size_t p = 0; p < all.count; p++) {
        sm_entry entry = {.file = file,
                          .input = input,
                          .stamp = sm_named_inputs_stamp(&context->named, task->catalog->stamp),
                          .may_replace = context->spec.output.overwrite};
        SM_TRY(sm_entry_locate(&entry, &all.items[p], arena, err));
        SM_TRY(survey_entry(s, task, &entry, err));
    }
    return SM_OK;
}

static sm_status survey_file(surveying *s, uint64_t file, sm_error *err)
{
    sm_context *context = s->context;
    const sm_comm alone = sm_comm_alone();
    sm_task task = {0};
    sm_status rc = sm_task_scan(context, &alone, file, &task, err);
    for (size_t i = 0; rc == SM_OK && i < sm_max(1, task.catalog->input_count); i++) {
        sm_arena arena = {0};
        rc = survey_input(s, &task, file, i, &arena, err);
        sm_arena_free(&arena);
        if (rc == SM_INVALID && context->files.count > 1 && context->spec.output.per_file)
            sm_error_prefix(err, "%s", context->files.paths[file]);
    }
    sm_task_free(&task);
    return rc;
}

static sm_status survey_share(surveying *s, sm_error *err)
{
    const sm_context *context = s->context;
    const uint64_t files = context->spec.output.per_file ? context->files.count : 1;
    const uint64_t size = (uint64_t)context->world.size, rank = (uint64_t)context->world.rank;
    for (uint64_t f = sm_share_start(files, size, rank); f < sm_share_start(files, size, rank + 1);
         f++) {
        SM_TRY(sm_context_check_stop(s->context, err));
        const sm_status rc = survey_file(s, f, err);
        if (rc != SM_OK && rc != SM_INVALID) return rc;
        if (rc != SM_OK) sm_faults_add(&s->faults, err, context->files.paths[f]);
    }
    return SM_OK;
}

static int compare_turns(const void *a, const void *b)
{
    const int order = ((const sm_entry *)a)->published - ((const sm_entry *)b)->published;
    return order ? order : sm_compare_entries(a, b);
}

static sm_status arrange(sm_context *context, sm_survey *survey, const sm_text *loans,
                         sm_error *err)
{
    survey->entries = (sm_entry *)survey->packed.data;
    survey->count = survey->packed.size / sizeof *survey->entries;
    const char *next = survey->texts.data;
    for (sm_entry *entry = survey->entries; entry < survey->entries + survey->count; entry++) {
        const char **const texts[] = {&entry->path, &entry->resolved, &entry->dataset};
        for (size_t i = 0; i < SM_COUNT(texts); i++, next += strlen(next) + 1) *texts[i] = next;
        SM_TRY(SM_NEW(&survey->arena, entry->names, entry->name_count, err));
        for (size_t n = 0; n < entry->name_count; n++, next += strlen(next) + 1)
            entry->names[n] = next;
        survey->pending += !entry->published;
    }
    qsort(survey->entries, survey->count, sizeof *survey->entries, sm_compare_entries);
    for (size_t i = 0; i < survey->count;
         i += sm_entries_together(survey->entries + i, survey->count - i))
        survey->outputs++;
    if (context->world.rank == 0) {
        SM_TRY(sm_check_collisions(context, survey->entries, survey->count, loans, err));
        SM_TRY(excuse(context, sm_room_check(survey->entries, survey->count, err), err));
    }
    qsort(survey->entries, survey->count, sizeof *survey->entries, compare_turns);
    return SM_OK;
}

sm_status sm_survey_make(sm_context *context, sm_survey *survey, sm_error *err)
{
    const sm_comm *world = &context->world;
    sm_overview *overview = &survey->overview;
    surveying s = {.context = context, .overview = overview};
    SM_TRY(sm_find_newest_chunk(context, &s.changed, err));
    sm_status rc = sm_agree(world, survey_share(&s, err), err);
    if (rc == SM_OK) rc = sm_faults_report(world, &s.faults, context->files.count, err);
    if (rc == SM_OK) rc = sm_exchange(world, &s.entries, &survey->packed, err);
    if (rc == SM_OK) rc = sm_exchange(world, &s.texts, &survey->texts, err);
    sm_text loans = {0};
    if (rc == SM_OK) rc = sm_collect(world, &s.loans, &loans, err);
    if (rc == SM_OK) rc = sm_agree(world, arrange(context, survey, &loans, err), err);
    sm_text_free(&loans);
    sm_neighbours_free(&s.neighbours);
    sm_text_free(&s.loans);
    sm_faults_free(&s.faults);
    sm_text_free(&s.entries);
    sm_text_free(&s.texts);
    SM_TRY(rc);
    sm_text coordinates = {0};
    rc = sm_collect(world, &overview->coordinate_keys, &coordinates, err);
    sm_overview_count_coordinates(overview, &coordinates);
    sm_text_free(&coordinates);
    sm_reduce(world, &overview->sums, sizeof overview->sums / sizeof(uint64_t), sizeof(uint64_t),
              sm_merge_add);
    sm_reduce(world, &overview->most, sizeof overview->most / sizeof(uint64_t), sizeof(uint64_t),
              sm_merge_max);
    return rc;
}

void sm_survey_free(sm_survey *survey)
{
    sm_overview_free(&survey->overview);
    sm_text_free(&survey->packed);
    sm_text_free(&survey->texts);
    sm_arena_free(&survey->arena);
}
