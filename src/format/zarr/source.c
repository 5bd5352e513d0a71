/* Zarr stores as sources. Any folder of a store may serve as its root. Consolidated metadata is
 * never read, since it can be out of date. */
#include "format/zarr/reading.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    sm_source base;
    bool v2_array; /* the root is one */
    bool root_known, root_is_array;
    uint64_t checked_group; /* a hash of the latest that check_groups passed, or 0 */
    char path[];
} zarr_store;

/* Loads the metadata of the array in `folder`. Where there is no array, it gives NULL. */
static sm_status load_array(const char *folder, json_t **document, int *version, sm_path *path,
                            sm_error *err)
{
    *document = NULL;
    *version = sm_zarr_node_has(folder, "zarr.json") ? 3 : 2;
    SM_TRY(sm_path_print(path, err, "%s/%s", folder, *version == 3 ? "zarr.json" : ".zarray"));
    if (*version == 2 && !sm_path_exists(path->text) && errno != EACCES) return SM_OK;
    SM_TRY(sm_zarr_document_load(path->text, document, err));
    if (*version == 3 && sm_zarr_node_described(*document) == SM_ZARR_GROUP) {
        json_decref(*document);
        *document = NULL;
    }
    return SM_OK;
}

/* Damaged metadata, or a folder that cannot be entered, counts as an array, so that opening it can
 * say what is wrong. */
static bool is_array(const char *folder)
{
    if (!sm_zarr_node_has(folder, "zarr.json"))
        return errno == EACCES || sm_zarr_node_has(folder, ".zarray");
    json_t *document;
    int version;
    sm_path path;
    sm_error ignored;
    const bool found =
        load_array(folder, &document, &version, &path, &ignored) != SM_OK || document;
    json_decref(document);
    return found;
}

static sm_status folder_of(const sm_source *source, const char *name, sm_path *folder,
                           sm_error *err)
{
    return sm_path_print(folder, err, "%s%s%s", ((const zarr_store *)source)->path,
                         *name ? "/" : "", name);
}

static void zarr_close(sm_source *source)
{
    free(source);
}

/* A folder on the way down. Links can lead back to one. */
typedef struct walk {
    const struct walk *above;
    struct stat status;
    size_t root_length;
    sm_arena *arena;
    sm_names *names;
} walk;

static sm_status list_entry(void *user, const char *path, const char *name, sm_error *err)
{
    walk here = *(const walk *)user;
    here.above = user;
    if (name[0] == '.' || stat(path, &here.status) != 0 || !S_ISDIR(here.status.st_mode))
        return SM_OK;
    for (const walk *above = here.above; above; above = above->above)
        if (above->status.st_ino == here.status.st_ino &&
            above->status.st_dev == here.status.st_dev)
            return SM_OK;
    if (!is_array(path)) return sm_folder_each(path, list_entry, &here, err);

    const char *inner = path + here.root_length;
    SM_TRY(SM_PUSH(here.arena, here.names->items, here.names->count, err));
    return sm_arena_print(here.arena, &here.names->items[here.names->count - 1], err, "%s",
                          inner + (*inner == '/'));
}

static sm_status zarr_list(sm_source *source, sm_arena *arena, sm_names *names, sm_error *err)
{
    const char *root = ((zarr_store *)source)->path;
    *names = (sm_names){0};
    walk outside = {.root_length = strlen(root), .arena = arena, .names = names};
    SM_TRY(list_entry(&outside, root, "", err));
    sm_names_sort(names);
    return SM_OK;
}

static bool zarr_has(sm_source *source, const char *name)
{
    zarr_store *store = (zarr_store *)source;
    sm_path folder;
    sm_error ignored;
    if (*name) return folder_of(source, name, &folder, &ignored) == SM_OK && is_array(folder.text);
    /* The root's metadata can list every array of the store, so it is read once. */
    if (!store->root_known) store->root_is_array = is_array(store->path);
    store->root_known = true;
    return store->root_is_array;
}

static sm_status zarr_check_groups(sm_source *source, const char *name, sm_error *err)
{
    zarr_store *store = (zarr_store *)source;
    const size_t length = (size_t)(sm_last_part(name) - name);
    const uint64_t group = sm_hash(0, name, length) | 1;
    if (!*name || source->format != SM_FORMAT_ZARR3 || group == store->checked_group) return SM_OK;
    if (!store->checked_group) SM_TRY(sm_zarr_group_check(store->path, err));
    for (size_t end = 0; end < length; end++) {
        if (name[end] != '/') continue;
        sm_path folder;
        SM_TRY(sm_path_print(&folder, err, "%s/%.*s", store->path, (int)end, name));
        SM_TRY(sm_zarr_group_check(folder.text, err));
    }
    store->checked_group = group;
    return SM_OK;
}

static sm_status zarr_attrs(sm_source *source, sm_arena *arena, sm_attrs *attrs, sm_error *err)
{
    const zarr_store *store = (zarr_store *)source;
    *attrs = (sm_attrs){0};
    if (store->v2_array) return SM_OK;
    return sm_zarr_group_attrs(store->path, source->format == SM_FORMAT_ZARR2 ? 2 : 3, arena, attrs,
                               err);
}

static sm_status zarr_group_attrs(sm_source *source, const char *name, bool *found, sm_arena *arena,
                                  sm_attrs *attrs, sm_error *err)
{
    const bool v2 = source->format == SM_FORMAT_ZARR2;
    sm_path folder;
    SM_TRY(folder_of(source, name, &folder, err));
    *found = sm_zarr_node_has(folder.text, v2 ? ".zgroup" : "zarr.json");
    return *found ? sm_zarr_group_attrs(folder.text, v2 ? 2 : 3, arena, attrs, err) : SM_OK;
}

static void zarr_close_array(sm_array *base)
{
    sm_zarr_array *array = (sm_zarr_array *)base;
    sm_zarr_release(array);
    sm_stamps_free(&base->stamps);
    json_decref(array->document);
    free(array);
}

static sm_status describe(sm_zarr_array *array, const char *name, sm_error *err)
{
    sm_source *source = array->base.source;
    sm_path path;
    SM_TRY(load_array(array->path, &array->document, &array->version, &path, err));
    if (!array->document) return sm_fail_no_array(source, ((zarr_store *)source)->path, name, err);
    const sm_status rc = sm_zarr_meta_parse(array->document, array->version, &array->meta, err);
    SM_TRY(sm_in_array(rc, array->path, "", err));
    sm_nczarr_restore_scalar(array);
    sm_zarr_prepare(array);
    array->info.stamp = sm_path_stamp(0, path.text);
    sm_stamps_add(&array->base.stamps, path.text, array->info.stamp);
    if (array->version == 3) return SM_OK;
    SM_TRY(sm_path_print(&path, err, "%s/.zattrs", array->path));
    sm_stamps_add(&array->base.stamps, path.text, sm_path_stamp(0, path.text));
    array->info.stamp = sm_path_stamp(array->info.stamp, path.text);
    return SM_OK;
}

static sm_status zarr_open_array(sm_source *source, const char *name, sm_array_info *info,
                                 sm_array **out, sm_error *err)
{
    *out = NULL;
    sm_path folder;
    SM_TRY(folder_of(source, name, &folder, err));
    const size_t path_bytes = strlen(folder.text) + 1;
    sm_zarr_array *array = calloc(1, sizeof *array + path_bytes);
    if (!array) return sm_fail_memory(err);
    memcpy(array->path, folder.text, path_bytes);
    array->base.source = source;
    array->folder_fd = -1;

    const sm_status rc = describe(array, name, err);
    if (rc != SM_OK) {
        zarr_close_array(&array->base);
        return rc;
    }
    *info = array->info;
    *out = &array->base;
    return SM_OK;
}

static sm_status zarr_check_readable(sm_array *base, sm_error *err)
{
    const sm_zarr_array *array = (sm_zarr_array *)base;
    sm_status rc = sm_info_check_type(&array->info, err);
    if (rc == SM_OK && array->meta.problem.text[0])
        rc = sm_fail(err, SM_INVALID, "%s", array->meta.problem.text);
    return sm_in_array(rc, array->path, "", err);
}

static sm_status zarr_labels(sm_array *array, sm_arena *arena, sm_array_labels *labels,
                             sm_error *err)
{
    *labels = (sm_array_labels){0};
    return sm_zarr_labels((sm_zarr_array *)array, arena, labels, err);
}

/* Follows links to files, but not to folders. */
static sm_status add_stored_bytes(void *user, const char *path, const char *name, sm_error *err)
{
    struct stat status;
    if (name[0] == '.' || strcmp(name, "zarr.json") == 0 || lstat(path, &status) != 0) return SM_OK;
    if (S_ISDIR(status.st_mode)) return sm_folder_each(path, add_stored_bytes, user, err);
    if (S_ISLNK(status.st_mode) && stat(path, &status) != 0) return SM_OK;
    if (S_ISREG(status.st_mode)) *(uint64_t *)user += (uint64_t)status.st_size;
    return SM_OK;
}

static sm_status zarr_storage(sm_array *base, sm_array_storage *storage, sm_error *err)
{
    const sm_zarr_array *array = (sm_zarr_array *)base;
    const sm_zarr_meta *meta = &array->meta;
    *storage = (sm_array_storage){
        .chunked = true, .sharded = meta->depth > 0, .compression = meta->compression};
    memcpy(storage->chunk, meta->info.chunk, sizeof storage->chunk);
    if (storage->sharded) memcpy(storage->shard, meta->info.files.shape, sizeof storage->shard);
    return sm_folder_each(array->path, add_stored_bytes, &storage->stored_bytes, err);
}

static sm_status zarr_read_text(sm_array *array, uint64_t limit_bytes, sm_arena *arena,
                                const char ***texts, sm_error *err)
{
    SM_TRY(zarr_check_readable(array, err));
    return sm_zarr_read_text((sm_zarr_array *)array, limit_bytes, arena, texts, err);
}

static sm_status zarr_fetch(sm_array *array, sm_fetch *fetch, sm_error *err)
{
    SM_TRY(zarr_check_readable(array, err));
    return sm_zarr_fetch((sm_zarr_array *)array, fetch, err);
}

static void zarr_hint(sm_array *array, const uint64_t *index)
{
    sm_zarr_hint_chunk((sm_zarr_array *)array, index);
}

static const sm_source_ops zarr_ops = {.close = zarr_close,
                                       .list = zarr_list,
                                       .has = zarr_has,
                                       .attrs = zarr_attrs,
                                       .group_attrs = zarr_group_attrs,
                                       .check_groups = zarr_check_groups,
                                       .open_array = zarr_open_array,
                                       .close_array = zarr_close_array,
                                       .check_readable = zarr_check_readable,
                                       .labels = zarr_labels,
                                       .storage = zarr_storage,
                                       .read_text = zarr_read_text,
                                       .fetch = zarr_fetch,
                                       .hint = zarr_hint};

static sm_format format_of(const char *folder)
{
    if (sm_zarr_node_has(folder, "zarr.json")) return SM_FORMAT_ZARR3;
    return sm_zarr_node_has(folder, ".zgroup") || sm_zarr_node_has(folder, ".zarray")
               ? SM_FORMAT_ZARR2
               : SM_FORMAT_NONE;
}

/* Some writers give a group no metadata of its own. */
static sm_status adopt_format(void *user, const char *path, const char *name, sm_error *err)
{
    (void)name, (void)err;
    sm_format *format = user;
    if (*format == SM_FORMAT_NONE) *format = format_of(path);
    return SM_OK;
}

sm_status sm_zarr_source_open(const char *path, sm_source **source, sm_error *err)
{
    sm_format format = format_of(path);
    if (format == SM_FORMAT_NONE) SM_TRY(sm_folder_each(path, adopt_format, &format, err));
    if (format == SM_FORMAT_NONE)
        return sm_fail(err, SM_INVALID,
                       "%s is a folder, but not a Zarr store: it has no zarr.json, .zgroup or "
                       ".zarray; for the files in it, use a pattern such as '%s/*.h5'",
                       path, path);
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') length--;
    zarr_store *store = calloc(1, sizeof *store + length + 1);
    if (!store) return sm_fail_memory(err);
    snprintf(store->path, length + 1, "%s", path);
    store->base = (sm_source){&zarr_ops, format};
    store->v2_array = format == SM_FORMAT_ZARR2 && sm_zarr_node_has(path, ".zarray");
    *source = &store->base;
    return SM_OK;
}
