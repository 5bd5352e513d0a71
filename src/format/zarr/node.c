#include "format/zarr/node.h"

#include <stdlib.h>
#include <string.h>

/* To an object store, two slashes are not one. */
sm_status sm_zarr_join(sm_path *path, const char *folder, const char *name, sm_error *err)
{
    const bool slash = *name && *folder && folder[strlen(folder) - 1] != '/';
    return sm_path_print(path, err, "%s%s%s", folder, slash ? "/" : "", name);
}

/* Only a group has consolidated metadata, so no time is spent on reading past it. */
static sm_zarr_node_kind peek(const char *folder, bool *consolidated)
{
    sm_path path;
    json_t *document = NULL;
    sm_error ignored;
    if (sm_zarr_join(&path, folder, "zarr.json", &ignored) == SM_OK)
        (void)sm_json_load_until(path.text, "consolidated_metadata", &document, &ignored);
    const sm_zarr_node_kind node = sm_zarr_node_described(document);
    *consolidated =
        node != SM_ZARR_ARRAY && json_is_object(json_object_get(document, "consolidated_metadata"));
    json_decref(document);
    return *consolidated ? SM_ZARR_GROUP : node;
}

bool sm_zarr_node_is_consolidated(const char *folder)
{
    bool consolidated;
    peek(folder, &consolidated);
    return consolidated;
}

sm_zarr_node_kind sm_zarr_node(const char *folder, sm_format format)
{
    if (format == SM_FORMAT_ZARR2)
        return sm_zarr_node_has(folder, ".zarray")   ? SM_ZARR_ARRAY
               : sm_zarr_node_has(folder, ".zgroup") ? SM_ZARR_GROUP
                                                     : SM_ZARR_NONE;
    bool consolidated;
    return peek(folder, &consolidated);
}

sm_zarr_node_kind sm_zarr_node_described(const json_t *document)
{
    const char *kind = sm_json_get_string(json_object_get(document, "node_type"));
    return sm_same_text(kind, "array")   ? SM_ZARR_ARRAY
           : sm_same_text(kind, "group") ? SM_ZARR_GROUP
                                         : SM_ZARR_NONE;
}

bool sm_zarr_node_has(const char *folder, const char *file)
{
    sm_path path;
    sm_error ignored;
    return sm_zarr_join(&path, folder, file, &ignored) == SM_OK && sm_storage_exists(path.text);
}

static sm_status note_child(void *user, const char *path, const char *name, const sm_stat *stat,
                            sm_error *err)
{
    (void)name;
    if (stat->kind == SM_STORED_FOLDER) sm_text_append(user, path, strlen(path) + 1);
    return sm_text_check(user, err);
}

static void hint_file(const char *folder, const char *file)
{
    sm_path path;
    sm_error ignored; /* the read will meet it again */
    if (sm_zarr_join(&path, folder, file, &ignored) == SM_OK) sm_storage_hint(path.text, true);
}

bool sm_zarr_address_is_node(const char *address)
{
    static const char *const files[] = {"zarr.json", ".zgroup", ".zarray"};
    sm_path path;
    sm_error ignored;
    for (size_t i = 0; i < SM_COUNT(files); i++)
        if (sm_zarr_join(&path, address, files[i], &ignored) == SM_OK &&
            sm_storage_has_object(path.text))
            return true;
    return false;
}

sm_status sm_zarr_each_child(const char *group, sm_format format, sm_folder_visit *visit,
                             void *user, sm_error *err)
{
    enum { LEAD = 16 };
    if (!sm_is_address(group)) return sm_folder_each(group, visit, user, err);
    sm_text paths = {0};
    sm_status rc = sm_storage_list(group, false, note_child, &paths, err);
    for (size_t at = 0, hinted = 0, lead = 0; rc == SM_OK && at < paths.size; lead--) {
        for (; hinted < paths.size && lead < LEAD;
             hinted += strlen(paths.data + hinted) + 1, lead++) {
            if (format != SM_FORMAT_NONE) hint_file(paths.data + hinted, "zarr.json");
            if (format == SM_FORMAT_ZARR2) hint_file(paths.data + hinted, ".zarray");
        }
        rc = visit(user, paths.data + at, sm_last_part(paths.data + at), err);
        at += strlen(paths.data + at) + 1;
    }
    sm_text_free(&paths);
    return rc;
}

sm_status sm_zarr_node_load(const char *folder, const char *file, json_t **document, sm_error *err)
{
    sm_path path;
    *document = NULL;
    SM_TRY(sm_zarr_join(&path, folder, file, err));
    return sm_storage_exists(path.text) ? sm_json_load(path.text, document, err) : SM_OK;
}

sm_status sm_zarr_document_load(const char *path, json_t **document, sm_error *err)
{
    return sm_json_load_without(path, "consolidated_metadata", document, err);
}

sm_status sm_zarr_node_load_own(const char *folder, const char *file, json_t **document,
                                sm_error *err)
{
    sm_path path;
    *document = NULL;
    SM_TRY(sm_zarr_join(&path, folder, file, err));
    return sm_storage_exists(path.text) ? sm_zarr_document_load(path.text, document, err) : SM_OK;
}

const char *sm_zarr_unknown_member(const json_t *document, const char *const *known, size_t count)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)document, key, value)
    {
        bool harmless = json_is_false(json_object_get(value, "must_understand"));
        for (size_t i = 0; i < count; i++) harmless |= strcmp(key, known[i]) == 0;
        if (!harmless) return key;
    }
    return NULL;
}

sm_status sm_zarr_group_check(const char *folder, sm_error *err)
{
    static const char *const known[] = {"zarr_format", "node_type", "attributes",
                                        "consolidated_metadata"};
    json_t *document;
    SM_TRY(sm_zarr_node_load_own(folder, "zarr.json", &document, err));
    const char *unknown = sm_zarr_node_described(document) == SM_ZARR_GROUP
                              ? sm_zarr_unknown_member(document, known, SM_COUNT(known))
                              : NULL;
    const sm_status rc =
        unknown ? sm_fail(err, SM_INVALID,
                          "%s: the group's metadata has the unknown member '%.60s', which may "
                          "change what its arrays mean",
                          folder, unknown)
                : SM_OK;
    json_decref(document);
    return rc;
}

sm_zarr_key sm_zarr_key_of(bool prefix, char separator, int ndim, const uint64_t *index)
{
    sm_zarr_key key = {{prefix ? 'c' : '0'}}; /* the whole key, where there are no axes */
    size_t used = prefix;
    for (int a = 0; a < ndim; a++) {
        if (used > 0) key.text[used++] = separator;
        /* snprintf would show in the time of small chunks. */
        for (uint64_t high = index[a]; high >= 10; high /= 10) used++;
        char *digit = key.text + ++used;
        uint64_t rest = index[a];
        do *--digit = (char)('0' + rest % 10);
        while (rest /= 10);
    }
    return key;
}

bool sm_zarr_key_parse(const char *key, int ndim, uint64_t *index)
{
    if (ndim == 0) return strcmp(key, "c") == 0 || strcmp(key, "0") == 0;
    if (key[0] == 'c' && key[1]) key += 2;
    for (int a = 0; a < ndim; a++) {
        const size_t digits = strspn(key, "0123456789");
        const char after = key[digits];
        if (!digits || (a + 1 < ndim ? after != '.' && after != '/' : after)) return false;
        index[a] = strtoull(key, NULL, 10);
        key += digits + 1;
    }
    return true;
}
