/* Whether an array has any chunk at all. One whose chunks lie under other keys than its metadata
 * gives would read as fill values, without a word. */
#include "format/zarr/reading.h"

#include <string.h>

typedef struct {
    const sm_zarr_array *array;
    bool found;
    sm_phrase stray, expected; /* a chunk in another style of keys, and its key in ours */
} census;

/* Gives SM_STOPPED at the first chunk. */
static sm_status visit_entry(void *user, const char *path, const char *name, const sm_stat *stat,
                             sm_error *err)
{
    census *c = user;
    const sm_array_info *info = &c->array->info;
    const char *key = path + strlen(c->array->path) + 1;
    if (name[strspn(name, "c.0123456789")] || strlen(key) >= sizeof(sm_zarr_key)) return SM_OK;
    if (stat->kind == SM_STORED_FOLDER) return sm_storage_list(path, false, visit_entry, c, err);

    uint64_t index[SM_MAX_DIMS] = {0};
    if (!sm_zarr_key_parse(key, info->ndim, index)) return SM_OK;
    for (int a = 0; a < info->ndim; a++)
        if (index[a] >= sm_ceil_div(info->shape[a], info->files.shape[a])) return SM_OK;
    const sm_zarr_key ours =
        sm_zarr_key_of(info->files.prefix, info->files.separator, info->ndim, index);
    c->found = strcmp(key, ours.text) == 0;
    if (!c->found && !c->stray.text[0]) {
        sm_phrase_append(&c->stray, "%s", key);
        sm_phrase_append(&c->expected, "%s", ours.text);
    }
    return c->found ? SM_STOPPED : SM_OK;
}

sm_status sm_zarr_take_census(sm_zarr_array *array, sm_error *err)
{
    census c = {.array = array};
    sm_error ignored; /* a folder that cannot be listed may still be read */
    if (sm_storage_list(array->path, false, visit_entry, &c, &ignored) != SM_OK) return SM_OK;
    if (c.stray.text[0])
        return sm_fail(err, SM_FAILED,
                       "the array has a chunk %s where its metadata says %s, and none under such "
                       "keys; correct %s",
                       c.stray.text, c.expected.text,
                       array->version == 2 ? "dimension_separator in its .zarray"
                                           : "chunk_key_encoding in its zarr.json");
    array->base.warning = SM_NO_CHUNKS;
    return SM_OK;
}
