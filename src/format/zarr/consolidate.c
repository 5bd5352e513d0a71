/* Consolidated metadata: a group's copy of the documents of all nodes below it. Readers trust it,
 * so an array that it lacks is invisible. */
#include "base/access.h"
#include "format/zarr/store.h"

#include <string.h>

enum { MAX_DEPTH = 128 }; /* links can make a store endless */

typedef struct {
    sm_format format;
    size_t root_length;
    json_t *documents;
    int depth;
} survey;

static json_t *inline_metadata(json_t *documents)
{
    return json_pack("{ss sb so}", "kind", "inline", "must_understand", 0, "metadata", documents);
}

static sm_status add_document(survey *s, const char *folder, const char *file, sm_node_kind node,
                              sm_error *err)
{
    const char *name = folder[s->root_length] ? folder + s->root_length + 1 : "";
    const bool v3 = s->format == SM_FORMAT_ZARR3;
    sm_path key;
    json_t *document;
    SM_TRY(sm_path_print(&key, err, "%s%s%s", name, *name && !v3 ? "/" : "", v3 ? "" : file));
    SM_TRY(sm_zarr_node_load(folder, file, &document, err));
    if (!document) return SM_OK;
    /* The list is flat, so a group in it holds an empty one. */
    int failed =
        v3 && node == SM_NODE_GROUP &&
        json_object_set_new(document, "consolidated_metadata", inline_metadata(json_object()));
    failed |= json_object_set_new(s->documents, key.text, document);
    return failed ? sm_fail(err, SM_FAILED, "cannot list %s in consolidated metadata", folder)
                  : SM_OK;
}

static sm_status add_node(void *user, const char *folder, const char *name, sm_error *err)
{
    survey *s = user;
    const sm_node_kind node = sm_zarr_node(folder, s->format);
    if (node == SM_NODE_NONE || s->depth > MAX_DEPTH) return SM_OK;
    if (s->format == SM_FORMAT_ZARR2) {
        SM_TRY(add_document(s, folder, node == SM_NODE_ARRAY ? ".zarray" : ".zgroup", node, err));
        SM_TRY(add_document(s, folder, ".zattrs", node, err));
    } else if (*name) {
        SM_TRY(add_document(s, folder, "zarr.json", node, err));
    }
    if (node == SM_NODE_ARRAY) return SM_OK;
    s->depth++;
    const sm_status rc = sm_folder_each(folder, add_node, s, err);
    s->depth--;
    return rc;
}

static sm_status rewrite(const char *group, survey *s, json_t *document, const char *spare,
                         sm_error *err)
{
    const bool v3 = s->format == SM_FORMAT_ZARR3;
    SM_TRY(add_node(s, group, "", err));
    const int failed =
        v3 ? json_object_set_new(document, "consolidated_metadata",
                                 inline_metadata(json_incref(s->documents)))
           : json_object_set_new(document, "zarr_consolidated_format", json_integer(1)) ||
                 json_object_set(document, "metadata", s->documents);
    if (failed) return sm_fail_memory(err);

    sm_path path;
    SM_TRY(sm_path_print(&path, err, "%s/%s", group, v3 ? "zarr.json" : ".zmetadata"));
    if (!spare) return sm_json_save(path.text, document, err);
    SM_TRY(sm_json_save(spare, document, err));
    SM_TRY(sm_access_copy(path.text, spare, true, NULL, err));
    SM_TRY(sm_file_sync(spare, err));
    SM_TRY(sm_file_rename(spare, path.text, err));
    return sm_file_sync(group, err);
}

sm_status sm_zarr_consolidate(const char *group, sm_format format, bool always, const char *spare,
                              sm_error *err)
{
    json_t *document = NULL;
    if (format == SM_FORMAT_ZARR3) SM_TRY(sm_zarr_node_load(group, "zarr.json", &document, err));
    const bool has = document ? json_is_object(json_object_get(document, "consolidated_metadata"))
                              : sm_zarr_node_has(group, ".zmetadata");
    if (!document) document = json_object();
    survey s = {.format = format, .root_length = strlen(group), .documents = json_object()};
    const sm_status rc = has || always ? rewrite(group, &s, document, spare, err) : SM_OK;
    json_decref(s.documents);
    json_decref(document);
    return rc;
}
