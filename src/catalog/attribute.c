/* An attribute as an array. Its values stay in the catalog, so no file is opened for them again. */
#include "catalog/describe.h"
#include "format/backend.h"

#include <string.h>

enum { ATTRIBUTES_NAMED = 8 };

/* The attributes of an array, a group or the root. Sets what `array` depends on. */
static sm_status read_attrs(sm_handles *handles, const char *owner, sm_arena *arena,
                            sm_description *array, sm_attrs *attrs, sm_error *err)
{
    sm_source *source;
    SM_TRY(sm_handles_source(handles, array->path, &source, err));
    if (source->ops->has(source, owner)) {
        sm_description described;
        SM_TRY(sm_describe(handles, array->path, owner, false, arena, &described, err));
        array->owner = owner;
        *attrs = described.labels.attrs;
        return SM_OK;
    }
    /* A Zarr group's metadata may change, as it does when a job adds to the store. */
    if (!sm_format_is_zarr(source->format)) {
        const sm_blob *file;
        SM_TRY(sm_handles_blob(handles, array->path, &file, err));
        array->file_stamp = file->stat.stamp;
    }
    if (!*owner) return source->ops->attrs(source, arena, attrs, err);
    bool found = false;
    if (source->ops->group_attrs)
        SM_TRY(source->ops->group_attrs(source, owner, &found, arena, attrs, err));
    return found ? SM_OK : sm_fail_no_array(source, array->path, owner, err);
}

static sm_status fail_absent(const char *path, const char *owner, const char *name,
                             const sm_attrs *attrs, sm_error *err)
{
    sm_error_set(err, SM_INVALID, "%s has no attribute '%s'", sm_show_array(path, owner).text,
                 name);
    for (size_t i = 0; i < sm_min(attrs->count, ATTRIBUTES_NAMED); i++)
        sm_error_append(err, "%s%.80s", i ? ", " : "; it has ", attrs->items[i].name);
    if (attrs->count > ATTRIBUTES_NAMED)
        sm_error_append(err, " and %zu more", attrs->count - ATTRIBUTES_NAMED);
    if (!*owner) sm_error_append(err, "; for one of an array or a group, name that as dataset");
    return SM_INVALID;
}

sm_status sm_describe_attribute(sm_handles *handles, const char *path, const char *pattern,
                                const char *name, const char *key, sm_arena *arena,
                                sm_description *array, sm_error *err)
{
    const char *owner = pattern ? pattern : "";
    if (strchr(owner, '*'))
        SM_TRY(sm_choose_array(handles, path, pattern, key, arena, &owner, err));
    *array = (sm_description){.path = path};
    SM_TRY(sm_arena_print(arena, &array->name, err, "%s@%s", owner, name));
    sm_attrs attrs = {0};
    SM_TRY(read_attrs(handles, owner, arena, array, &attrs, err));

    const sm_attr *attr = sm_attrs_find(&attrs, name);
    if (!attr) return fail_absent(path, owner, name, &attrs, err);
    if (!sm_type_is_number(attr->type) || attr->count == 0)
        return sm_fail(err, SM_INVALID,
                       "%s: the attribute '%s' %s; only numbers can be a job's input",
                       sm_show_array(path, owner).text, name,
                       attr->json              ? "is neither a number nor a flat list of them"
                       : attr->type == SM_TEXT ? "is text"
                       : attr->type            ? "is empty"
                                               : "has a type or size that cannot be read");
    sm_array_info *info = &array->info;
    *info = (sm_array_info){.type = attr->type,
                            .ndim = attr->ndim ? attr->ndim : !attr->scalar,
                            .shape = {attr->count},
                            .layout = SM_LAYOUT_FLAT,
                            .kept = attr->values,
                            .kept_bytes = attr->count * sm_type_bytes(attr->type)};
    for (int a = 0; a < attr->ndim; a++) info->shape[a] = attr->shape[a];
    info->stamp = sm_hash(array->file_stamp + info->type, info->kept, info->kept_bytes);
    return SM_OK;
}
