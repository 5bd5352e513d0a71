/* Makes the arrays of a result in the staged output, and decides which coordinates it brings. */
#include "format/names.h"
#include "publish/destination.h"
#include "publish/staging.h"
#include "publish/stored.h"
#include "publish/undo.h"
#include "script/result_attrs.h"

#include <string.h>

static sm_status list_results(sm_staging *s, sm_error *err)
{
    for (const sm_entry *e = s->batch->entries; e < s->batch->entries + s->batch->count; e++)
        for (size_t n = 0; n < e->name_count; n++)
            SM_TRY(sm_name_set_add(
                &s->names, (sm_known_name){.kind = SM_NAME_RESULT, .name = e->names[n]}, err));
    return SM_OK;
}

static bool is_result(const sm_staging *s, const char *name)
{
    return sm_name_set_find(&s->names, SM_NAME_RESULT, name);
}

/* A coordinate that an earlier result of the group has brought must be equal. */
static sm_status match_coordinate(sm_staging *s, const sm_member *member, bool *reused,
                                  sm_error *err)
{
    const char *name = member->target.name;
    if (is_result(s, name)) {
        sm_warn(&s->context->notes, "the coordinate '%s' is left out, as a result has its name",
                name);
        *reused = true;
        return SM_OK;
    }
    const sm_known_name *known = sm_name_set_find(&s->names, SM_NAME_COORDINATE, name);
    if (!known) return SM_OK;
    sm_difference difference;
    *reused = true;
    /* The staged output changes, so it must not stay open. */
    sm_reader *reader =
        known->staged ? &s->context->reader : sm_neighbours_reader(&s->neighbours, s->context);
    SM_TRY(sm_stored_differs(reader, known->staged ? s->output.staged : s->output.path, member,
                             &difference, err));
    return difference.found
               ? sm_fail_other_coordinate(s->batch->entries->path, name, difference.what.text, err)
               : SM_OK;
}

static sm_status match_dims(sm_staging *s, const sm_target *target, sm_error *err)
{
    const int group = (int)(sm_last_part(target->name) - target->name);
    for (int a = 0; a < target->ndim && target->named; a++) {
        const uint64_t length = sm_target_extent(target, a);
        sm_path name;
        SM_TRY(sm_path_print(&name, err, "%.*s%s", group, target->name, target->dims[a]));
        const sm_known_name *known = sm_name_set_find(&s->names, SM_NAME_DIMENSION, name.text);
        if (!known)
            SM_TRY(sm_name_set_add(
                &s->names, (sm_known_name){SM_NAME_DIMENSION, name.text, length, false}, err));
        if (known && known->length != length)
            return sm_fail_other_length(s->batch->entries->path, target->dims[a], known->length,
                                        length, err);
    }
    return SM_OK;
}

static sm_status note_coordinate(sm_staging *s, const sm_entry *entry, const sm_member *member,
                                 bool reused, sm_error *err)
{
    const char *name = member->target.name;
    if (sm_name_set_find(&s->names, SM_NAME_COORDINATE, name) || is_result(s, name)) return SM_OK;
    SM_TRY(sm_name_set_add(&s->names, (sm_known_name){SM_NAME_COORDINATE, name, 0, !reused}, err));
    if (reused) return SM_OK;
    SM_TRY(SM_PUSH(&s->arena, s->arrays, s->array_count, err));
    sm_staged_array *array = &s->arrays[s->array_count - 1];
    *array =
        (sm_staged_array){.replace = entry->may_replace,
                          .shared = !member->own && member->target.growth.kind <= SM_GROWTH_FIRST};
    return sm_arena_print(&s->arena, &array->name, err, "%s", name);
}

static sm_status choose_members(sm_staging *s, const sm_entry *entry, const sm_catalog *catalog,
                                const sm_result *result, bool *reused, sm_error *err)
{
    if (!s->names.tree) SM_TRY(list_results(s, err));
    for (size_t i = 0; i < result->member_count; i++) {
        const sm_member *member = &result->members[i];
        if (member->role == SM_ROLE_COORDINATE)
            SM_TRY(match_coordinate(s, member, &reused[i], err));
        if (!result->level) SM_TRY(match_dims(s, &member->target, err));
    }
    /* Another job may have published since the survey. */
    bool replaces;
    SM_TRY(sm_destination_check(s->context, &s->neighbours, entry, catalog, result, reused,
                                &replaces, err));
    if (entry == &s->batch->entries[s->batch->count - 1]) sm_neighbours_free(&s->neighbours);
    for (size_t i = 0; i < result->member_count && result->members[i].role == SM_ROLE_COORDINATE;
         i++)
        SM_TRY(note_coordinate(s, entry, &result->members[i], reused[i], err));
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
        for (size_t at = 0; at < c->attrs.count; at++) {
            const sm_attr *a = &c->attrs.items[at];
            if (!begun || sm_attr_equal(a, sm_attrs_find(agreed, a->name)))
                SM_TRY(sm_attrs_put(&kept, arena, a, err));
        }
        *agreed = kept;
        begun = true;
    }
    return SM_OK;
}

/* The files' own attributes come along only if all results are made from the same files. */
sm_status sm_staging_begin(sm_staging *s, const sm_catalog *catalog, sm_error *err)
{
    const sm_batch *batch = s->batch;
    sm_attrs attrs = {0};
    bool same_files = true;
    for (size_t i = 0; i < batch->count; i++)
        same_files &= batch->entries[i].file == batch->entries->file;
    const char **datasets;
    SM_TRY(SM_NEW(&s->arena, datasets, catalog->input_count, err));
    for (size_t i = 0; i < batch->count && catalog->input_count; i++)
        datasets[batch->entries[i].input] = batch->entries[i].dataset;
    sm_catalog all = *catalog;
    SM_TRY(agreed_attrs(s->context, catalog, &s->arena, &all.attrs, err));
    if (same_files)
        SM_TRY(sm_output_attrs(&s->context->spec, &all, datasets, s->output.format, &s->arena,
                               &s->context->notes, &attrs, err));
    if (!sm_output_exists(s->output.path))
        SM_TRY(sm_names_check_attrs(s->output.format, &attrs, err));
    s->begun = true;
    return sm_sink_for(s->output.format)->begin(&s->output, &attrs, err);
}

/* A fixed width is the first file's, and grows to hold the strings of the others. */
static sm_status read_texts(sm_staging *s, sm_member *member, sm_arena *arena, sm_error *err)
{
    sm_target *target = &member->target;
    SM_TRY(sm_view_texts(&s->context->reader, &member->view, arena, &target->texts, err));
    const uint64_t count = target->text_bytes ? sm_product(target->ndim, target->shape) : 0;
    for (uint64_t i = 0; i < count; i++)
        target->text_bytes = sm_max(target->text_bytes, strlen(target->texts[i]));
    return SM_OK;
}

/* A sink takes one group at a time. Targets are set to NULL as they are done. */
static sm_status define_by_group(sm_staging *s, const sm_target **targets, size_t count,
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
        SM_TRY(sm_sink_for(s->output.format)->define(&s->output, group, together, err));
    }
    return SM_OK;
}

static sm_status define_targets(sm_staging *s, const sm_catalog *catalog, sm_result *result,
                                const bool *reused, sm_arena *arena, sm_error *err)
{
    const sm_target **targets;
    size_t count = 0;
    SM_TRY(SM_NEW(arena, targets, result->member_count, err));
    for (size_t i = 0; i < result->member_count; i++) {
        sm_member *member = &result->members[i];
        if (reused[i]) continue;
        if (member->target.type == SM_TEXT) SM_TRY(read_texts(s, member, arena, err));
        targets[count++] = &member->target;
    }
    sm_reader_release(&s->context->reader);
    if (!s->begun) SM_TRY(sm_staging_begin(s, catalog, err));
    return define_by_group(s, targets, count, arena, err);
}

static sm_status define_in_file(sm_staging *s, const sm_catalog *catalog, sm_result *result,
                                uint64_t key, const bool *reused, sm_arena *arena, sm_error *err)
{
    if (sm_undo_is_defined(&s->journal, key)) return SM_OK;
    sm_undo undo;
    SM_TRY(sm_undo_begin_define(&undo, &s->journal, key, s->begun, err));
    s->output.guard = &undo.guard;
    s->output.numbering = &s->numbering;
    sm_status rc = define_targets(s, catalog, result, reused, arena, err);
    s->output.guard = NULL;
    if (rc == SM_OK) rc = sm_sink_for(s->output.format)->sync(&s->output, err);
    return sm_undo_end_define(&undo, key, rc, err);
}

sm_status sm_staging_define(sm_staging *s, const sm_entry *entry, const sm_catalog *catalog,
                            sm_result *result, bool *reused, sm_error *err)
{
    const sm_status chosen = choose_members(s, entry, catalog, result, reused, err);
    sm_reader_release(&s->context->reader);
    SM_TRY(chosen);
    sm_arena texts = {0};
    const sm_status rc =
        sm_sink_for(s->output.format)->one_file
            ? define_in_file(s, catalog, result, sm_entry_key(entry), reused, &texts, err)
            : define_targets(s, catalog, result, reused, &texts, err);
    sm_arena_free(&texts);
    return rc;
}
