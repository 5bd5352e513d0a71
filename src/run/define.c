/* Makes the arrays of a result in the staged output, and decides which coordinates it brings. */
#include "format/names.h"

#include "run/destination.h"
#include "run/making.h"
#include "run/stored.h"
#include "run/undo.h"
#include "script/result_attrs.h"

#include <string.h>

static sm_status list_results(sm_making *m, sm_error *err)
{
    for (const sm_entry *e = m->lot->entries; e < m->lot->entries + m->lot->count; e++)
        for (size_t n = 0; n < e->name_count; n++)
            SM_TRY(sm_labels_add(&m->labels,
                                 (sm_label){.kind = SM_LABEL_RESULT, .name = e->names[n]}, err));
    return SM_OK;
}

static bool is_result(const sm_making *m, const char *name)
{
    return sm_labels_find(&m->labels, SM_LABEL_RESULT, name);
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
    const sm_label *known = sm_labels_find(&m->labels, SM_LABEL_COORDINATE, name);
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
    const int group = (int)(sm_last_part(target->name) - target->name);
    for (int a = 0; a < target->ndim && target->named; a++) {
        sm_path name;
        SM_TRY(sm_path_print(&name, err, "%.*s%s", group, target->name, target->dims[a]));
        const sm_label *known = sm_labels_find(&m->labels, SM_LABEL_DIMENSION, name.text);
        if (!known)
            SM_TRY(sm_labels_add(&m->labels,
                                 (sm_label){SM_LABEL_DIMENSION, name.text, target->shape[a], false},
                                 err));
        if (known && known->length != target->shape[a])
            return sm_fail_other_length(m->lot->entries->path, target->dims[a], known->length,
                                        target->shape[a], err);
    }
    return SM_OK;
}

static sm_status note_coordinate(sm_making *m, const sm_entry *entry, const sm_member *member,
                                 bool reused, sm_error *err)
{
    const char *name = member->target.name;
    if (sm_labels_find(&m->labels, SM_LABEL_COORDINATE, name) || is_result(m, name)) return SM_OK;
    SM_TRY(sm_labels_add(&m->labels, (sm_label){SM_LABEL_COORDINATE, name, 0, !reused}, err));
    if (reused) return SM_OK;
    SM_TRY(SM_PUSH(&m->arena, m->releases, m->release_count, err));
    sm_release *release = &m->releases[m->release_count - 1];
    *release = (sm_release){.replace = entry->may_replace, .shared = !member->own};
    return sm_arena_print(&m->arena, &release->name, err, "%s", name);
}

static sm_status choose_members(sm_making *m, const sm_entry *entry, const sm_task *task,
                                bool *reused, sm_error *err)
{
    const sm_result *result = &task->result;
    if (!m->labels.tree) SM_TRY(list_results(m, err));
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

/* The attributes of their own on which the files of all inputs agree. */
static sm_status agreed_attrs(const sm_context *context, const sm_catalog *catalog, sm_arena *arena,
                              sm_attrs *agreed, sm_error *err)
{
    const sm_named_inputs *named = &context->named;
    bool begun = context->spec.has_input && !context->spec.input.generate;
    *agreed = catalog->attrs;
    for (const sm_catalog *c = named->catalogs; c < named->catalogs + named->catalog_count; c++) {
        if (c->inputs->spec->generate) continue;
        sm_attrs kept = {0};
        for (const sm_attr *a = c->attrs.items; a < c->attrs.items + c->attrs.count; a++)
            if (!begun || sm_attr_equal(a, sm_attrs_find(agreed, a->name)))
                SM_TRY(sm_attrs_put(&kept, arena, a, err));
        *agreed = kept;
        begun = true;
    }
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
    sm_catalog all = *catalog;
    SM_TRY(agreed_attrs(m->context, catalog, &m->arena, &all.attrs, err));
    if (same_files)
        SM_TRY(sm_output_attrs(&m->context->spec, &all, datasets, m->output.format, &m->arena,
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

/* A sink takes one group at a time. Targets are set to NULL as they are done. */
static sm_status define_by_group(sm_making *m, const sm_target **targets, size_t count,
                                 sm_arena *arena, sm_error *err)
{
    const sm_target **group;
    SM_TRY(SM_NEW(arena, group, count, err));
    for (size_t first = 0; first < count; first++) {
        if (!targets[first]) continue;
        const char *name = targets[first]->name;
        size_t together = 0;
        for (size_t i = first; i < count; i++) {
            if (!targets[i] || !sm_same_group(targets[i]->name, name)) continue;
            group[together++] = targets[i];
            targets[i] = NULL;
        }
        SM_TRY(sm_sink_for(m->output.format)->define(&m->output, group, together, err));
    }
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
    return define_by_group(m, targets, count, arena, err);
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
