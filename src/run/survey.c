#include "run/survey.h"

#include "base/checked.h"
#include "catalog/footprint.h"
#include "format/names.h"
#include "job/placement.h"
#include "run/commit.h"
#include "run/destination.h"
#include "run/receipt.h"
#include "run/room.h"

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

/* `input` is NULL for a job without that key. */
static sm_status place(const sm_context *context, const sm_input *input, uint64_t file,
                       sm_arena *arena, sm_placements *placements, sm_error *err)
{
    return sm_placements_make(&context->spec, input ? input->name : NULL,
                              context->spec.output.per_file ? context->files.paths[file] : NULL,
                              arena, placements, err);
}

static sm_status locate(const sm_placement *placement, sm_arena *arena, sm_entry *entry,
                        sm_error *err)
{
    entry->path = placement->path;
    entry->dataset = placement->dataset;
    entry->names = placement->names;
    entry->name_count = placement->count;
    sm_path resolved;
    SM_TRY(sm_as_invalid(sm_path_resolve(entry->path, &resolved, err), err));
    return sm_arena_print(arena, &entry->resolved, err, "%s", resolved.text);
}

static const sm_input *input_at(const sm_catalog *catalog, size_t index)
{
    return catalog->input_count ? &catalog->inputs[index] : NULL;
}

static sm_status has_area(const sm_entry *entry, bool *found, sm_error *err)
{
    sm_path area;
    SM_TRY(sm_area_path(entry->resolved, &area, err));
    *found = sm_path_exists(area.text);
    return SM_OK;
}

/* A store's stamp does not cover its chunks, so before old work is trusted their times are read.
 * This looks at one rank's share. */
static uint64_t newest_chunk(const sm_comm *comm, const sm_input *input)
{
    sm_footprint footprint = {0};
    sm_error ignored;
    const uint64_t newest =
        sm_footprint_add_chunks(&footprint, comm, input, &(const sm_view *){&input->view}, 1,
                                &ignored) == SM_OK
            ? sm_footprint_newest_chunk(&footprint)
            : UINT64_MAX;
    sm_footprint_free(&footprint);
    return newest;
}

/* A path that cannot be used is met again, with the other faults of its entry. */
static bool may_meet_old_work(const sm_context *context)
{
    sm_arena arena = {0};
    sm_error ignored;
    bool found = false;
    for (size_t i = 0; !found && i < sm_max(1, context->catalog.input_count); i++) {
        sm_placements all;
        if (place(context, input_at(&context->catalog, i), 0, &arena, &all, &ignored) != SM_OK)
            continue;
        for (size_t p = 0; !found && p < all.count; p++) {
            sm_entry entry = {0};
            if (locate(&all.items[p], &arena, &entry, &ignored) == SM_OK)
                (void)has_area(&entry, &found, &ignored);
        }
    }
    sm_arena_free(&arena);
    return found;
}

static sm_status look_at_chunks(surveying *s, const sm_catalog *catalog, sm_error *err)
{
    for (size_t i = 0; i < catalog->input_count; i++) {
        s->changed = sm_max(s->changed, newest_chunk(&s->context->world, &catalog->inputs[i]));
        SM_TRY(sm_context_check_stop(s->context, err));
    }
    return SM_OK;
}

/* Collective. The ranks share the chunks of the files that all results are made from. */
static sm_status find_newest_chunk(surveying *s, sm_error *err)
{
    const sm_context *context = s->context;
    const sm_comm *world = &context->world;
    if (context->purpose == SM_TO_VERIFY) return SM_OK;
    bool needed = context->spec.output.per_file || (world->rank == 0 && may_meet_old_work(context));
    sm_broadcast(world, &needed, sizeof needed);
    s->changed = needed ? 0 : UINT64_MAX; /* any that appears later is not trusted */
    if (!needed) return SM_OK;

    sm_status rc = look_at_chunks(s, &context->catalog, err);
    for (size_t i = 0; rc == SM_OK && i < context->named.catalog_count; i++)
        rc = look_at_chunks(s, &context->named.catalogs[i], err);
    s->changed = sm_reduce_one(world, s->changed, sm_merge_max);
    return sm_agree(world, rc, err);
}

/* What an interrupted run left of this result. */
static sm_status look_back(const surveying *s, const sm_input *input, sm_entry *entry,
                           sm_error *err)
{
    const sm_context *context = s->context;
    bool found;
    SM_TRY(has_area(entry, &found, err));
    if (context->purpose == SM_TO_VERIFY || !found) return SM_OK;
    const sm_comm alone = sm_comm_alone();
    entry->changed =
        sm_max(s->changed, context->spec.output.per_file ? newest_chunk(&alone, input) : 0);
    bool current;
    entry->may_replace |= sm_receipt_find(&context->spec, entry, &current);
    entry->published = current && !(context->options.flags & SM_RUN_RESTART);
    return SM_OK;
}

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
    sm_status rc =
        sm_destination_check(context, &s->neighbours, entry, task, reused, &entry->replaces, err);
    if (rc == SM_OK) rc = sm_destination_warn_of_stale(context, &s->neighbours, entry, task, err);
    if (rc == SM_OK) rc = sm_room_measure(entry, &task->result, err);
    return excuse(context, rc, err);
}

/* An output that is missing or damaged is a finding, not a fault of the job. */
static sm_status check_readable(const sm_entry *entry, sm_error *err)
{
    if (!sm_path_exists(entry->resolved))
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
    const sm_input *input = input_at(task->catalog, entry->input);
    const bool shared =
        !context->spec.output.per_file || context->files.count < (uint64_t)context->ranks;
    SM_TRY(sm_context_check_stop(context, err));

    SM_TRY(recover(s, entry, err));
    if (context->purpose == SM_TO_VERIFY) SM_TRY(check_readable(entry, err));
    SM_TRY(sm_destination_format(&context->spec.output, entry->path, entry->resolved,
                                 context->purpose == SM_TO_RUN, &entry->format, err));
    SM_TRY(look_back(s, input, entry, err));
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
    SM_TRY(place(context, input_at(task->catalog, input), file, arena, &all, err));
    for (size_t p = 0; p < all.count; p++) {
        sm_entry entry = {.file = file,
                          .input = input,
                          .stamp = sm_named_inputs_stamp(&context->named, task->catalog->stamp),
                          .may_replace = context->spec.output.overwrite};
        SM_TRY(locate(&all.items[p], arena, &entry, err));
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
        if (rc != SM_OK) sm_faults_add(&s->faults, err);
    }
    return SM_OK;
}

static int compare_places(const void *a, const void *b)
{
    const sm_entry *x = a, *y = b;
    const int order = strcmp(x->resolved, y->resolved);
    return order ? order : sm_compare_datasets(x->dataset, y->dataset);
}

static int compare_turns(const void *a, const void *b)
{
    const int order = ((const sm_entry *)a)->published - ((const sm_entry *)b)->published;
    return order ? order : compare_places(a, b);
}

size_t sm_entries_together(const sm_entry *entries, size_t count)
{
    size_t together = 1;
    while (together < count && strcmp(entries[together].resolved, entries->resolved) == 0)
        together++;
    return together;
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
    qsort(survey->entries, survey->count, sizeof *survey->entries, compare_places);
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
    SM_TRY(find_newest_chunk(&s, err));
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
    sm_text_free(&s.faults.messages);
    sm_text_free(&s.entries);
    sm_text_free(&s.texts);
    SM_TRY(rc);
    sm_reduce(world, &overview->sums, sizeof overview->sums / sizeof(uint64_t), sizeof(uint64_t),
              sm_merge_add);
    sm_reduce(world, &overview->most, sizeof overview->most / sizeof(uint64_t), sizeof(uint64_t),
              sm_merge_max);
    return SM_OK;
}

void sm_survey_free(sm_survey *survey)
{
    sm_overview_free(&survey->overview);
    sm_text_free(&survey->packed);
    sm_text_free(&survey->texts);
    sm_arena_free(&survey->arena);
}
