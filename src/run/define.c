/* Makes the arrays of a result in the staged output, and decides which coordinates it brings. */
#include "format/names.h"
#include "plan/attrs.h"
#include "run/destination.h"
#include "run/making.h"
#include "run/stored.h"
#include "run/undo.h"

#include <stdlib.h>
#include <string.h>

static const sm_label *find_label(const sm_labels *labels, const char *name)
{
    for (size_t i = 0; i < labels->count; i++)
        if (strcmp(labels->items[i].name, name) == 0) return &labels->items[i];
    return NULL;
}

static sm_status add_label(sm_making *m, sm_labels *labels, sm_label label, sm_error *err)
{
    SM_TRY(sm_arena_print(&m->arena, &label.name, err, "%s", label.name));
    SM_TRY(SM_PUSH(&m->arena, labels->items, labels->count, err));
    labels->items[labels->count - 1] = label;
    return SM_OK;
}

static int locate_dataset(const void *name, const void *entry)
{
    return sm_compare_datasets(name, ((const sm_entry *)entry)->dataset);
}

static bool is_result(const sm_making *m, const char *name)
{
    return m->context->spec.output.array &&
           bsearch(name, m->lot->entries, m->lot->count, sizeof *m->lot->entries, locate_dataset);
}

/* A coordinate that an earlier result of the group has brought must be equal. */
static sm_status match_coordinate(sm_making *m, const sm_member *member, bool *reused,
                                  sm_error *err)
{
    const char *name = member->target.name;
    if (is_result(m, name)) {
        sm_warn(&m->context->notes, "the coordinate '%s' is left out, as a result has its name",
                name);
        *reused = true;
        return SM_OK;
    }
    const sm_label *known = find_label(&m->coordinates, name);
    if (!known) return SM_OK;
    sm_difference difference;
    *reused = true;
    /* The staged output changes, so it must not stay open. */
    sm_reader *reader =
        known->staged ? &m->context->reader : sm_neighbours_reader(&m->neighbours, m->context);
    SM_TRY(sm_stored_differs(reader, known->staged ? m->output.staged : m->output.path, member,
                             &difference, err));
    return difference.found
               ? sm_fail_other_coordinate(m->lot->entries->path, name, difference.what.text, err)
               : SM_OK;
}

static sm_status match_dims(sm_making *m, const sm_target *target, sm_error *err)
{
    for (int a = 0; a < target->ndim && target->named; a++) {
        const sm_label *known = find_label(&m->dims, target->dims[a]);
        if (!known)
            SM_TRY(
                add_label(m, &m->dims, (sm_label){target->dims[a], target->shape[a], false}, err));
        if (known && known->length != target->shape[a])
            return sm_fail_other_length(m->lot->entries->path, known->name, known->length,
                                        target->shape[a], err);
    }
    return SM_OK;
}

static sm_status note_coordinate(sm_making *m, const sm_entry *entry, const sm_member *member,
                                 bool reused, sm_error *err)
{
    if (find_label(&m->coordinates, member->target.name) || is_result(m, member->target.name))
        return SM_OK;
    SM_TRY(add_label(m, &m->coordinates, (sm_label){member->target.name, 0, !reused}, err));
    if (reused) return SM_OK;
    SM_TRY(SM_PUSH(&m->arena, m->releases, m->release_count, err));
    m->releases[m->release_count - 1] =
        (sm_release){.name = m->coordinates.items[m->coordinates.count - 1].name,
                     .replace = entry->may_replace,
                     .shared = !member->own};
    return SM_OK;
}

static sm_status choose_members(sm_making *m, const sm_entry *entry, const sm_task *task,
                                bool *reused, sm_error *err)
{
    const sm_result *result = &task->result;
    if (!m->group || !sm_same_group(m->group, entry->dataset))
        m->coordinates = m->dims = (sm_labels){0};
    m->group = entry->dataset;
    for (size_t i = 0; i < result->member_count; i++) {
        const sm_member *member = &result->members[i];
        if (member->role == SM_ROLE_COORDINATE)
            SM_TRY(match_coordinate(m, member, &reused[i], err));
        if (!result->level) SM_TRY(match_dims(m, &member->target, err));
    }
    /* Another job may have published since the survey. */
    bool replaces;
    SM_TRY(sm_destination_check(m->context, &m->neighbours, entry, task, reused, &replaces, err));
    if (entry == &m->lot->entries[m->lot->count - 1]) sm_neighbours_free(&m->neighbours);
    for (size_t i = 0; i < result->member_count && result->members[i].role == SM_ROLE_COORDINATE;
         i++)
        SM_TRY(note_coordinate(m, entry, &result->members[i], reused[i], err));
    return SM_OK;
}

/* The files' own attributes come along only if all results are made from the same files. */
sm_status sm_making_begin(sm_making *m, const sm_catalog *catalog, sm_error *err)
{
    const sm_lot *lot = m->lot;
    sm_attrs attrs = {0};
    bool same_files = true;
    for (size_t i = 0; i < lot->count; i++)
        same_files &= lot->entries[i].file == lot->entries->file;
    const char **datasets;
    SM_TRY(SM_NEW(&m->arena, datasets, catalog->input_count, err));
    for (size_t i = 0; i < lot->count && catalog->input_count; i++)
        datasets[lot->entries[i].input] = lot->entries[i].dataset;
    if (same_files)
        SM_TRY(sm_output_attrs(&m->context->spec, catalog, datasets, m->output.format, &m->arena,
                               &m->context->notes, &attrs, err));
    if (!sm_path_exists(m->output.path))
        SM_TRY(sm_names_check_attrs(m->output.format, &attrs, err));
    m->begun = true;
    return sm_sink_for(m->output.format)->begin(&m->output, &attrs, err);
}

/* A fixed width is the first file's, and grows to hold the strings of the others. */
static sm_status read_texts(sm_making *m, sm_member *member, sm_arena *arena, sm_error *err)
{
    sm_target *target = &member->target;
    SM_TRY(sm_view_texts(&m->context->reader, &member->view, arena, &target->texts, err));
    const uint64_t count = target->text_bytes ? sm_product(target->ndim, target->shape) : 0;
    for (uint64_t i = 0; i < count; i++)
        target->text_bytes = sm_max(target->text_bytes, strlen(target->texts[i]));
    return SM_OK;
}

static sm_status define_targets(sm_making *m, sm_task *task, const bool *reused, sm_arena *arena,
                                sm_error *err)
{
    const sm_target **targets;
    size_t count = 0;
    SM_TRY(SM_NEW(arena, targets, task->result.member_count, err));
    for (size_t i = 0; i < task->result.member_count; i++) {
        sm_member *member = &task->result.members[i];
        if (reused[i]) continue;
        if (member->target.type == SM_TEXT) SM_TRY(read_texts(m, member, arena, err));
        targets[count++] = &member->target;
    }
    sm_reader_release(&m->context->reader);
    if (!m->begun) SM_TRY(sm_making_begin(m, task->catalog, err));
    return sm_sink_for(m->output.format)->define(&m->output, targets, count, err);
}

static sm_status define_in_file(sm_making *m, sm_task *task, uint64_t key, const bool *reused,
                                sm_arena *arena, sm_error *err)
{
    if (sm_undo_is_defined(&m->journal, key)) return SM_OK;
    sm_undo undo;
    SM_TRY(sm_undo_begin_define(&undo, &m->journal, key, m->begun, err));
    m->output.guard = &undo.guard;
    m->output.numbering = &m->numbering;
    sm_status rc = define_targets(m, task, reused, arena, err);
    m->output.guard = NULL;
    if (rc == SM_OK) rc = sm_sink_for(m->output.format)->sync(&m->output, err);
    return sm_undo_end_define(&undo, key, rc, err);
}

sm_status sm_making_define(sm_making *m, const sm_entry *entry, sm_task *task, uint64_t key,
                           bool *reused, sm_error *err)
{
    const sm_status chosen = choose_members(m, entry, task, reused, err);
    sm_reader_release(&m->context->reader);
    SM_TRY(chosen);
    sm_arena texts = {0};
    const sm_status rc = sm_sink_for(m->output.format)->one_file
                             ? define_in_file(m, task, key, reused, &texts, err)
                             : define_targets(m, task, reused, &texts, err);
    sm_arena_free(&texts);
    return rc;
}
