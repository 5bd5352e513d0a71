#include "publish/destination.h"

#include "base/file.h"
#include "format/zarr/node.h"
#include "job/placement.h"
#include "labels/pyramid.h"
#include "publish/append.h"
#include "publish/stored.h"

#include <string.h>

sm_status sm_fail_other_coordinate(const char *path, const char *name, const char *difference,
                                   sm_error *err)
{
    return sm_fail(err, SM_INVALID,
                   "%s has another coordinate '%s' already, with %s; write this result to a group "
                   "or an output of its own",
                   path, name, difference);
}

sm_status sm_fail_other_length(const char *path, const char *dim, uint64_t length, uint64_t wanted,
                               sm_error *err)
{
    return sm_fail(err, SM_INVALID,
                   "%s has the dimension '%s' with a length of %llu already, not %llu; write this "
                   "result to a group or an output of its own",
                   path, dim, (unsigned long long)length, (unsigned long long)wanted);
}

typedef struct {
    sm_context *context;
    const sm_entry *entry;
    const sm_catalog *catalog;
    const sm_result *result;
    const sm_sink_ops *sink;
    sm_neighbours *neighbours;
    sm_reader *reader;
    sm_group *group; /* of the array at hand, if the result has labels */
} check;

static check begin_check(sm_context *context, sm_neighbours *neighbours, const sm_entry *entry,
                         const sm_catalog *catalog, const sm_result *result)
{
    return (check){.context = context,
                   .entry = entry,
                   .catalog = catalog,
                   .result = result,
                   .sink = sm_sink_for(entry->format),
                   .neighbours = neighbours,
                   .reader = sm_neighbours_reader(neighbours, context)};
}

/* Marks the arrays of the group that the job makes from the entry's file. */
static void mark_replaced(const check *c, uint64_t mark)
{
    const sm_spec *spec = &c->context->spec;
    const char *file = c->context->files.paths[c->entry->file];
    sm_group *group = c->group;
    sm_error ignored;
    for (size_t i = 0; i < c->catalog->input_count; i++) {
        sm_arena arena = {0};
        sm_placements all;
        if (sm_placements_make(spec, c->catalog->inputs[i].name, file, &arena, &all, &ignored) !=
            SM_OK)
            all.count = 0;
        for (const sm_placement *p = all.items; p < all.items + all.count; p++) {
            for (size_t n = 0; n < p->count && strcmp(p->path, c->entry->path) == 0; n++) {
                sm_neighbour *array = sm_group_from(group, p->names[n]);
                if (array < group->arrays + group->count && strcmp(array->name, p->names[n]) == 0)
                    array->mark = mark;
            }
        }
        sm_arena_free(&arena);
    }
    group->mark = mark;
}

/* The result's own arrays do not stay, nor those of the job's other datasets if it replaces any. */
static bool stays(const check *c, const sm_neighbour *array)
{
    const uint64_t mark = c->entry->file + 1;
    if (c->entry->may_replace && c->group->mark != mark) mark_replaced(c, mark);
    return !(c->entry->may_replace && array->mark == mark) &&
           !sm_result_find(c->result, array->name);
}

/* A use by an array that stays, or NULL. */
static const sm_use *find_use(const check *c, sm_use_kind kind, const char *name, uint64_t least,
                              uint64_t beyond)
{
    if (!c->group) return NULL;
    const sm_uses uses = sm_group_uses(c->group, kind, name, least, beyond);
    for (const sm_use *use = uses.begin; use < uses.end; use++)
        if (stays(c, &c->group->arrays[use->array])) return use;
    return NULL;
}

static sm_status fail_scalar(const check *c, const char *name, sm_error *err)
{
    return sm_fail(err, SM_INVALID,
                   "%s would have '%s' as both a dimension and a single value; write this result "
                   "to a group or an output of its own",
                   c->entry->path, name);
}

/* Fails if the target does not fit the dimensions of an array that stays. */
static sm_status match_dims(const check *c, const sm_target *target, sm_error *err)
{
    const char *name = sm_last_part(target->name);
    if (c->result->level) return SM_OK;
    if (target->ndim == 0 && find_use(c, SM_USE_DIMENSION, name, 0, UINT64_MAX))
        return fail_scalar(c, name, err);
    for (int a = 0; a < target->ndim; a++) {
        const char *dim = target->dims[a];
        if (find_use(c, SM_USE_SCALAR, dim, 0, UINT64_MAX)) return fail_scalar(c, dim, err);
        const sm_use *other = find_use(c, SM_USE_DIMENSION, dim, 0, target->shape[a]);
        if (!other) other = find_use(c, SM_USE_DIMENSION, dim, target->shape[a] + 1, UINT64_MAX);
        if (other)
            return sm_fail_other_length(c->entry->path, dim, other->length, target->shape[a], err);
    }
    return SM_OK;
}

/* Whether an array that stays has the coordinate as a label. */
static bool is_shared(const check *c, const sm_target *coordinate)
{
    bool shared = find_use(c, SM_USE_LABEL, sm_last_part(coordinate->name), 0, UINT64_MAX);
    for (int a = 0; a < coordinate->ndim; a++)
        shared = shared || find_use(c, SM_USE_DIMENSION, coordinate->dims[a], 0, UINT64_MAX);
    return shared;
}

static sm_status spare_inputs(const check *c, const sm_target *target, sm_error *err)
{
    const sm_named_inputs *named = &c->context->named;
    bool found;
    SM_TRY(sm_sources_include(&c->neighbours->sources, c->catalog, 1, c->entry->file, c->entry,
                              target->name, &found, err));
    if (!found && named->catalog_count)
        SM_TRY(sm_sources_include(&c->neighbours->named_sources, named->catalogs,
                                  named->catalog_count, 0, c->entry, target->name, &found, err));
    if (!found) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s is an input of this job, and is never replaced; choose another "
                   "output.dataset or output.path",
                   sm_show_array(c->entry->path, target->name).text);
}

static sm_status spare_nczarr(const sm_entry *entry, const sm_target *target, sm_error *err)
{
    sm_path folder;
    if (entry->format != SM_FORMAT_ZARR2) return SM_OK;
    SM_TRY(sm_path_print(&folder, err, "%s/%s", entry->resolved, target->name));
    if (!sm_nczarr_has_record(folder.text)) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s was made by netCDF-C, which could not open the store if it were replaced or "
                   "lengthened; "
                   "choose another output.dataset or output.path",
                   sm_show_array(entry->path, target->name).text);
}

/* The shapes show a user who meant to add to an array what replacing it would lose. */
static sm_status fail_exists(const check *c, const sm_target *target, sm_error *err)
{
    sm_source *source;
    sm_array_info old;
    sm_array *array = NULL;
    const bool known =
        sm_handles_source(&c->reader->handles, c->entry->resolved, &source, err) == SM_OK &&
        source->ops->open_array(source, target->name, &old, &array, err) == SM_OK;
    sm_array_close(array);
    sm_error_set(err, SM_INVALID, "%s exists already",
                 sm_show_array(c->entry->path, target->name).text);
    if (known)
        sm_error_append(err, " with the shape %s, and this result has %s",
                        sm_show_shape(old.ndim, old.shape).text,
                        sm_show_shape(target->ndim, target->shape).text);
    sm_error_append(err,
                    "; choose another output.dataset, or add --overwrite to replace all of it");
    return SM_INVALID;
}

/* An output that exists keeps its own attributes, and with them its levels' pixel sizes. */
static void warn_if_level(const check *c, const sm_target *target)
{
    sm_handles *handles = &c->context->reader.handles;
    sm_arena arena = {0};
    sm_attrs attrs = {0};
    sm_open_array *old;
    const char **axes;
    sm_error ignored;
    if (sm_format_is_zarr(c->entry->format) && !target->group_attrs.count &&
        sm_handles_array(handles, c->entry->resolved, target->name, &old, &ignored) == SM_OK &&
        (old->info.ndim != target->ndim ||
         memcmp(old->info.shape, target->shape, (size_t)target->ndim * sizeof *target->shape) !=
             0) &&
        old->array->source->ops->attrs(old->array->source, &arena, &attrs, &ignored) == SM_OK &&
        sm_pyramid_axes(&attrs, target->name, old->info.ndim, &arena, &axes, &ignored) == SM_OK &&
        axes)
        sm_warn(&c->context->notes,
                "%s gets another shape, but the image's multiscales will still describe the old "
                "level; write to a new output instead",
                sm_show_array(c->entry->path, target->name).text);
    sm_arena_free(&arena);
}

/* An image may be there already whose levels have other names. */
static sm_status spare_image(const sm_entry *entry, const sm_target *level, sm_error *err)
{
    sm_path group;
    sm_arena arena = {0};
    sm_attrs attrs = {0};
    sm_source *source = NULL;
    sm_error ignored; /* then there is no such group */
    if (!level->group_attrs.count || entry->may_replace) return SM_OK;
    SM_TRY(sm_path_print(&group, err, "%s/%s", entry->resolved, level->name));
    group = sm_path_parent(group.text);
    const bool found = sm_source_open(group.text, &source, &ignored) == SM_OK &&
                       source->ops->attrs(source, &arena, &attrs, &ignored) == SM_OK &&
                       sm_attrs_find(&attrs, level->group_attrs.items->name);
    sm_source_close(source);
    sm_arena_free(&arena);
    if (!found) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s is OME-Zarr already; choose another output.dataset, or add --overwrite to "
                   "replace the description of its levels",
                   group.text);
}

static sm_status check_member(const check *c, const sm_member *member, bool *reused, bool *replaces,
                              sm_error *err)
{
    const sm_entry *entry = c->entry;
    const sm_target *target = &member->target;
    sm_place place;
    SM_TRY(c->sink->probe(entry->resolved, entry->format, target->name, &place, err));
    if (place == SM_PLACE_BLOCKED)
        return sm_fail(err, SM_INVALID,
                       "cannot write '%s' in %s, as a group or an array is in the way; choose "
                       "another output.dataset",
                       *target->name ? target->name : "/", entry->path);
    if (place == SM_PLACE_FREE) SM_TRY(spare_image(entry, target, err));
    if (place == SM_PLACE_FREE) return match_dims(c, target, err);
    if (target->growth.kind > SM_GROWTH_FIRST) {
        *replaces = true;
        return spare_nczarr(entry, target, err);
    }

    const bool common = member->role == SM_ROLE_COORDINATE && !member->own;
    sm_difference difference;
    if (common) SM_TRY(sm_stored_differs(c->reader, entry->resolved, member, &difference, err));
    *reused = common && !difference.found;
    if (*reused) return SM_OK;
    if (common &&
        (!entry->may_replace || match_dims(c, target, err) != SM_OK || is_shared(c, target)))
        return sm_fail_other_coordinate(entry->path, target->name, difference.what.text, err);
    SM_TRY(spare_inputs(c, target, err));
    *replaces = true;
    if (!entry->may_replace) return fail_exists(c, target, err);
    SM_TRY(spare_nczarr(entry, target, err));
    warn_if_level(c, target);
    return match_dims(c, target, err);
}

sm_status sm_destination_check(sm_context *context, sm_neighbours *neighbours,
                               const sm_entry *entry, const sm_catalog *catalog,
                               const sm_result *result, bool *reused, bool *replaces, sm_error *err)
{
    *replaces = false;
    if (!sm_output_exists(entry->resolved)) return SM_OK;

    check c = begin_check(context, neighbours, entry, catalog, result);
    sm_status rc = context->spec.output.append
                       ? sm_append_check(context, neighbours, entry, catalog, result, err)
                       : SM_OK;
    /* The main array first, as its message is the one to give. */
    for (size_t i = result->member_count; rc == SM_OK && i-- > 0;) {
        const sm_member *member = &result->members[i];
        if (reused[i]) continue;
        if (entry->labelled)
            rc = sm_neighbours_of(neighbours, context, entry, member->target.name, true, &c.group,
                                  err);
        if (rc == SM_OK) rc = check_member(&c, member, &reused[i], replaces, err);
    }
    sm_reader_trim(c.reader);
    return sm_as_invalid(rc, err);
}

/* Whether the job that made an array had a statistic called `ending`, or named its sources so. */
static bool was_made_beside(sm_handles *handles, const char *path, const char *name,
                            const char *ending)
{
    sm_arena arena = {0};
    sm_source *source;
    sm_description array;
    sm_error ignored;
    const bool readable =
        sm_handles_source(handles, path, &source, &ignored) == SM_OK &&
        source->ops->has(source, name) &&
        sm_describe(handles, path, name, false, &arena, &array, &ignored) == SM_OK;
    const char *text = readable ? sm_attrs_text(&array.labels.attrs, "slabmill_job") : NULL;
    json_t *job = text ? json_loads(text, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
    const bool found =
        json_object_get(json_object_get(job, "statistics"), ending) ||
        (job && (strcmp(ending, "source_file") == 0 || strcmp(ending, "source_dataset") == 0));
    json_decref(job);
    sm_arena_free(&arena);
    return found;
}

static sm_status warn_of_stale(check *c, const char *dataset, sm_error *err)
{
    const sm_entry *entry = c->entry;
    sm_path prefix;
    if (!*dataset) return SM_OK;
    SM_TRY(sm_path_print(&prefix, err, "%s_", dataset));
    SM_TRY(sm_neighbours_of(c->neighbours, c->context, entry, dataset, false, &c->group, err));
    const size_t length = strlen(prefix.text);
    for (const sm_neighbour *array = sm_group_from(c->group, prefix.text);
         array < c->group->arrays + c->group->count &&
         strncmp(array->name, prefix.text, length) == 0;
         array++)
        if (!sm_result_find(c->result, array->name) &&
            was_made_beside(&c->reader->handles, entry->resolved, array->name,
                            array->name + length) &&
            stays(c, array))
            sm_warn(&c->context->notes,
                    "%s is an earlier job's, and stays beside a result that it may not be true "
                    "of; remove it, or have this job make it too",
                    sm_show_array(entry->path, array->name).text);
    sm_reader_trim(c->reader);
    return SM_OK;
}

sm_status sm_destination_warn_of_stale(sm_context *context, sm_neighbours *neighbours,
                                       const sm_entry *entry, const sm_catalog *catalog,
                                       const sm_result *result, sm_error *err)
{
    check c = begin_check(context, neighbours, entry, catalog, result);
    if (!entry->replaces) return SM_OK;
    if (!context->spec.compute.where) return warn_of_stale(&c, entry->dataset, err);
    for (size_t n = 0; n < entry->name_count; n++) SM_TRY(warn_of_stale(&c, entry->names[n], err));
    return SM_OK;
}
