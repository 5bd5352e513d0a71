/* Zarr stores as sources. Any folder of a store may serve as its root. Consolidated metadata can
 * be out of date, so it gives only the names of arrays, and only where a store cannot list. */
#include "format/zarr/reading.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A listing gives a thousand at a time. */
enum { MOST_OBJECTS_COUNTED = 5000 };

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
    if (*version == 2 && !sm_storage_exists(path->text) && errno != EACCES) return SM_OK;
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
    uint64_t identity;
    sm_format format;
    size_t root_length;
    sm_arena *arena;
    sm_names *names;
} walk;

static sm_status list_entry(void *user, const char *path, const char *name, sm_error *err)
{
    walk here = *(const walk *)user;
    here.above = user;
    sm_stat found = {.kind = SM_STORED_FOLDER};
    if (name[0] == '.' || (!sm_is_address(path) && sm_storage_stat(path, &found, err) != SM_OK) ||
        found.kind != SM_STORED_FOLDER)
        return SM_OK;
    here.identity = found.identity;
    for (const walk *above = here.above; above && here.identity; above = above->above)
        if (above->identity == here.identity) return SM_OK;
    if (!is_array(path)) return sm_zarr_each_child(path, here.format, list_entry, &here, err);

    const char *inner = path + here.root_length;
    SM_TRY(SM_PUSH(here.arena, here.names->items, here.names->count, err));
    return sm_arena_print(here.arena, &here.names->items[here.names->count - 1], err, "%s",
                          inner + (*inner == '/'));
}

static sm_status list_consolidated(const zarr_store *store, sm_arena *arena, sm_names *names,
                                   sm_error *err)
{
    const bool v3 = store->base.format == SM_FORMAT_ZARR3;
    json_t *document, *node;
    const char *key;
    SM_TRY(sm_zarr_node_load(store->path, v3 ? "zarr.json" : ".zmetadata", &document, err));
    json_t *all = json_object_get(
        v3 ? json_object_get(document, "consolidated_metadata") : document, "metadata");
    sm_status rc = json_is_object(all)
                       ? SM_OK
                       : sm_fail(err, SM_INVALID,
                                 "%s cannot be listed, and has no consolidated metadata, so its "
                                 "arrays are found only by their exact names",
                                 store->path);
    *names = (sm_names){0};
    json_object_foreach(all, key, node)
    {
        const char *last = sm_last_part(key);
        if (v3 ? sm_zarr_node_described(node) != SM_ZARR_ARRAY
               : last == key || strcmp(last, ".zarray") != 0)
            continue;
        if (rc == SM_OK) rc = SM_PUSH(arena, names->items, names->count, err);
        if (rc == SM_OK)
            rc = sm_arena_print(arena, &names->items[names->count - 1], err, "%.*s",
                                v3 ? (int)strlen(key) : (int)(last - key) - 1, key);
    }
    json_decref(document);
    return rc;
}

static sm_status zarr_list(sm_source *source, sm_arena *arena, sm_names *names, sm_error *err)
{
    const char *root = ((zarr_store *)source)->path;
    *names = (sm_names){0};
    walk outside = {
        .format = source->format, .root_length = strlen(root), .arena = arena, .names = names};
    const sm_status rc = list_entry(&outside, root, "", err);
    SM_TRY(rc == SM_INVALID && sm_is_address(root)
               ? list_consolidated((zarr_store *)source, arena, names, err)
               : rc);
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
    array->info.stamp = sm_storage_stamp(0, path.text);
    sm_stamps_add(&array->base.stamps, path.text, array->info.stamp);
    if (array->version == 3) return SM_OK;
    SM_TRY(sm_path_print(&path, err, "%s/.zattrs", array->path));
    sm_stamps_add(&array->base.stamps, path.text, sm_storage_stamp(0, path.text));
    array->info.stamp = sm_storage_stamp(array->info.stamp, path.text);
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
    array->folder.path = array->path;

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

typedef struct {
    uint64_t bytes, files_left;
} tally;

static sm_status add_stored_bytes(void *user, const char *path, const char *name,
                                  const sm_stat *stat, sm_error *err)
{
    (void)path, (void)err;
    tally *t = user;
    const bool hidden =
        name[0] == '.' || strstr(name, "/.") || !strcmp(sm_last_part(name), "zarr.json");
    if (!hidden && stat->kind == SM_STORED_FILE) t->bytes += stat->bytes;
    return --t->files_left ? SM_OK : SM_STOPPED;
}

static sm_status zarr_storage(sm_array *base, sm_array_storage *storage, sm_error *err)
{
    const sm_zarr_array *array = (sm_zarr_array *)base;
    const sm_zarr_meta *meta = &array->meta;
    *storage = (sm_array_storage){
        .chunked = true, .sharded = meta->depth > 0, .compression = meta->compression};
    memcpy(storage->chunk, meta->info.chunk, sizeof storage->chunk);
    if (storage->sharded) memcpy(storage->shard, meta->info.files.shape, sizeof storage->shard);
    const bool remote = sm_is_address(array->path);
    tally t = {.files_left = remote ? MOST_OBJECTS_COUNTED : UINT64_MAX};
    const sm_status rc = sm_storage_list(array->path, true, add_stored_bytes, &t, err);
    storage->stored_bytes = rc == SM_OK ? t.bytes : UINT64_MAX;
    return remote ? sm_storage_check(SM_OK, err) : rc;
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
    sm_zarr_hint((sm_zarr_array *)array, index);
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
    (void)err;
    sm_format *format = user;
    if (*format == SM_FORMAT_NONE && (*name != '.' || !sm_is_address(path)))
        *format = format_of(path);
    return SM_OK;
}

/* Some servers refuse a look below a file, and that is no fault. */
bool sm_zarr_is_at(const char *address)
{
    sm_format format = SM_FORMAT_NONE;
    sm_error ignored; /* where there is no store, opening a file will tell */
    if (sm_zarr_address_is_node(address)) return true;
    (void)sm_zarr_each_child(address, SM_FORMAT_NONE, adopt_format, &format, &ignored);
    return format != SM_FORMAT_NONE;
}

sm_status sm_zarr_source_open(const char *given, sm_source **source, sm_error *err)
{
    size_t length = strlen(given);
    while (length > 1 && given[length - 1] == '/') length--;
    sm_path trimmed;
    const char *path = trimmed.text;
    SM_TRY(sm_path_print(&trimmed, err, "%.*s", (int)length, given));
    sm_format format = format_of(path);
    if (format == SM_FORMAT_NONE)
        SM_TRY(sm_zarr_each_child(path, SM_FORMAT_NONE, adopt_format, &format, err));
    if (format == SM_FORMAT_NONE)
        return sm_fail(err, SM_INVALID,
                       "%s is a folder, but not a Zarr store: it has no zarr.json, .zgroup or "
                       ".zarray; for the files in it, use a pattern such as '%s/*.h5'",
                       path, path);
    zarr_store *store = calloc(1, sizeof *store + length + 1);
    if (!store) return sm_fail_memory(err);
    memcpy(store->path, path, length);
    store->base = (sm_source){&zarr_ops, format};
    store->v2_array = format == SM_FORMAT_ZARR2 && sm_zarr_node_has(path, ".zarray");
    *source = &store->base;
    return SM_OK;
}
