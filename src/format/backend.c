#include "format/backend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAYS_NAMED = 8 };

sm_status sm_in_array(sm_status status, const char *path, const char *name, sm_error *err)
{
    if (status != SM_OK) sm_error_prefix(err, "%s%s%s", path, *name ? ": " : "", name);
    return status;
}

static void append_names(const sm_names *names, sm_error *err)
{
    if (names->count == 0) {
        sm_error_append(err, ", nor any other");
    } else if (!*names->items[0]) {
        sm_error_append(err, "; it is one array without a name, so leave out the dataset");
    } else {
        for (size_t i = 0; i < sm_min(names->count, ARRAYS_NAMED); i++)
            sm_error_append(err, "%s%s", i ? ", " : "; it has ", names->items[i]);
        if (names->count > ARRAYS_NAMED)
            sm_error_append(err, " and %zu more", names->count - ARRAYS_NAMED);
    }
}

sm_status sm_fail_no_array(sm_source *source, const char *path, const char *name, sm_error *err)
{
    sm_arena arena = {0};
    sm_names names = {0};
    sm_status rc = source->ops->list(source, &arena, &names, err);
    if (rc == SM_OK) {
        rc = sm_fail(err, SM_INVALID, "%s has no array '%s'", path, *name ? name : "/");
        append_names(&names, err);
    }
    sm_arena_free(&arena);
    return rc;
}

sm_status sm_nameless_list(sm_source *source, sm_arena *arena, sm_names *names, sm_error *err)
{
    (void)source;
    SM_TRY(SM_NEW(arena, names->items, 1, err));
    names->items[0] = "";
    names->count = 1;
    return SM_OK;
}

bool sm_nameless_has(sm_source *source, const char *name)
{
    (void)source;
    return !*name;
}

sm_status sm_nameless_attrs(sm_source *source, sm_arena *arena, sm_attrs *attrs, sm_error *err)
{
    (void)source, (void)arena, (void)err;
    *attrs = (sm_attrs){0};
    return SM_OK;
}

void sm_nameless_close(sm_array *array)
{
    (void)array;
}

sm_status sm_always_readable(sm_array *array, sm_error *err)
{
    (void)array, (void)err;
    return SM_OK;
}

sm_status sm_info_check_type(const sm_array_info *info, sm_error *err)
{
    if (info->type != SM_TYPE_NONE) return SM_OK;
    return sm_fail(err, SM_INVALID, "it holds %s, which slabmill cannot read",
                   info->stored_as.text);
}

sm_status sm_info_check_size(const sm_array_info *info, uint64_t item_bytes, sm_error *err)
{
    /* Empty axes are passed over, since a job may count along the others. */
    uint64_t bytes = item_bytes;
    for (int a = 0; a < info->ndim; a++) bytes = sm_mul(bytes, sm_max(1, info->shape[a]));
    if (bytes > SM_MAX_EXTENT)
        return sm_fail(err, SM_INVALID, "its shape %s is too large",
                       sm_show_shape(info->ndim, info->shape).text);
    bytes = sm_mul(item_bytes, sm_product(info->ndim, info->chunk));
    if (bytes == 0 || bytes > SM_MAX_EXTENT)
        return sm_fail(err, SM_INVALID, "its chunks of %s are %s",
                       sm_show_shape(info->ndim, info->chunk).text, bytes ? "too large" : "empty");
    return SM_OK;
}

void sm_info_one_chunk(sm_array_info *info)
{
    for (int a = 0; a < info->ndim; a++) info->chunk[a] = sm_max(1, info->shape[a]);
}

void sm_names_sort(sm_names *names)
{
    sm_sort_natural(names->items, names->count);
}

bool sm_is_axis_name(const char *name)
{
    static const char phony[] = "phony_dim_";
    return name && *name && strncmp(name, phony, strlen(phony)) != 0;
}

sm_status sm_fail_text_limit(uint64_t limit_bytes, sm_error *err)
{
    return sm_fail(
        err, SM_INVALID,
        "its text takes more than the %s allowed for it, which is an eighth of the memory "
        "budget; raise resources.memory",
        sm_show_bytes(limit_bytes).text);
}

sm_status sm_attrs_settle_fill(sm_attrs *attrs, sm_arena *arena, sm_type type, sm_error *err)
{
    const sm_attr *fill = sm_attrs_find(attrs, "_FillValue");
    if (!fill || fill->count != 1 || fill->type == type || !sm_type_is_number(type) ||
        !sm_type_is_real(fill->type))
        return SM_OK;
    const long double number = sm_value_get(fill->type, fill->values);
    unsigned char value[SM_MAX_ITEM_BYTES];
    if (type < SM_FLOAT16 && number != floorl(number)) return SM_OK;
    if (!sm_value_set(type, value, number)) return SM_OK;
    return sm_attrs_put_value(attrs, arena, "_FillValue", type, value, err);
}

void sm_values_repeat(void *values, const void *value, uint64_t item_bytes, uint64_t count)
{
    const uint64_t bytes = item_bytes * count;
    if (count > 0) memcpy(values, value, item_bytes);
    for (uint64_t done = item_bytes; done < bytes; done *= 2)
        memcpy((char *)values + done, values, sm_min(done, bytes - done));
}

void sm_fetch_absent(sm_fetch *fetch, sm_type type, const void *fill)
{
    memcpy(fetch->room, fill, sm_type_bytes(type));
    fetch->values = (sm_slab){.box = *fetch->needed, .type = type, .data = fetch->room};
    fetch->absent = true;
}
