/* Consolidated metadata: a group's copy of the documents of all nodes below it. Readers trust it,
 * so an array that it lacks is invisible, and one that it misdescribes is misread. It is written as
 * the nodes are found, so one document is in memory at a time. */
#include "base/access.h"
#include "format/zarr/store.h"
#include "storage/bucket.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { MAX_DEPTH = 128 }; /* links can make a store endless */

#define BUFFER_BYTES (256 * SM_KIB)

typedef struct {
    sm_format format;
    size_t root_length;
    int depth;
    const char *path; /* of the file being written */
    int fd;
    uint64_t written_bytes, documents;
    sm_text buffer;
} listing;

static sm_status flush(listing *l, sm_error *err)
{
    SM_TRY(sm_text_check(&l->buffer, err));
    SM_TRY(sm_file_write_at(l->fd, l->path, l->buffer.data, l->buffer.size, l->written_bytes, err));
    l->written_bytes += l->buffer.size;
    l->buffer.size = 0;
    return SM_OK;
}

/* `file` is "" in version 3, which lists nodes and not their files. */
static sm_status add_document(listing *l, const char *folder, const char *file,
                              const json_t *document, sm_error *err)
{
    const char *name = folder[l->root_length] ? folder + l->root_length + 1 : "";
    sm_path key;
    SM_TRY(sm_path_print(&key, err, "%s%s%s", name, *name && *file ? "/" : "", file));
    json_t *quoted = sm_json_text(key.text);
    sm_text_print(&l->buffer, "%s\n", l->documents++ ? "," : "");
    sm_json_print(&l->buffer, quoted);
    sm_text_print(&l->buffer, ": ");
    sm_json_print(&l->buffer, document);
    json_decref(quoted);
    return l->buffer.size < BUFFER_BYTES ? SM_OK : flush(l, err);
}

static sm_status add_v2(listing *l, const char *folder, sm_zarr_node_kind *node, sm_error *err)
{
    *node = sm_zarr_node(folder, SM_FORMAT_ZARR2);
    const char *const files[] = {*node == SM_ZARR_ARRAY ? ".zarray" : ".zgroup", ".zattrs"};
    for (size_t i = 0; *node != SM_ZARR_NONE && i < SM_COUNT(files); i++) {
        json_t *document;
        SM_TRY(sm_zarr_node_load(folder, files[i], &document, err));
        const sm_status rc = document ? add_document(l, folder, files[i], document, err) : SM_OK;
        json_decref(document);
        SM_TRY(rc);
    }
    return SM_OK;
}

static sm_status add_v3(listing *l, const char *folder, sm_zarr_node_kind *node, sm_error *err)
{
    json_t *document;
    sm_error ignored; /* what has no readable document is no node */
    (void)sm_zarr_node_load_own(folder, "zarr.json", &document, &ignored);
    *node = sm_zarr_node_described(document);
    sm_status rc = SM_OK;
    /* The list is flat, so a group in it holds an empty one. */
    if (*node == SM_ZARR_GROUP &&
        json_object_set_new(
            document, "consolidated_metadata",
            json_pack("{ss sb s{}}", "kind", "inline", "must_understand", 0, "metadata")) != 0)
        rc = sm_fail_memory(err);
    if (rc == SM_OK && *node != SM_ZARR_NONE) rc = add_document(l, folder, "", document, err);
    json_decref(document);
    return rc;
}

static sm_status add_node(void *user, const char *folder, const char *name, sm_error *err)
{
    (void)name;
    listing *l = user;
    sm_zarr_node_kind node;
    SM_TRY((l->format == SM_FORMAT_ZARR3 ? add_v3 : add_v2)(l, folder, &node, err));
    if (node != SM_ZARR_GROUP || l->depth == MAX_DEPTH) return SM_OK;
    l->depth++;
    const sm_status rc = sm_zarr_each_child(folder, l->format, add_node, l, err);
    l->depth--;
    return rc;
}

/* All that comes before the first document. */
static sm_status begin_listing(listing *l, const char *group, sm_error *err)
{
    if (l->format == SM_FORMAT_ZARR2) {
        sm_text_print(&l->buffer, "{\"zarr_consolidated_format\": 1, \"metadata\": {");
        return SM_OK;
    }
    json_t *own;
    SM_TRY(sm_zarr_node_load_own(group, "zarr.json", &own, err));
    if (!own) return sm_fail(err, SM_FAILED, "%s/zarr.json has gone", group);
    json_object_del(own, "consolidated_metadata");
    sm_json_print(&l->buffer, own);
    json_decref(own);
    SM_TRY(sm_text_check(&l->buffer, err));
    l->buffer.size--; /* its closing brace */
    sm_text_print(&l->buffer, ",\n\"consolidated_metadata\": {\"kind\": \"inline\", "
                              "\"must_understand\": false, \"metadata\": {");
    return SM_OK;
}

static sm_status write_listing(const char *group, sm_format format, const char *path, sm_error *err)
{
    const bool v3 = format == SM_FORMAT_ZARR3;
    listing l = {.format = format, .root_length = strlen(group), .path = path, .fd = -1};
    sm_status rc = begin_listing(&l, group, err);
    if (rc == SM_OK) rc = sm_file_open(path, O_WRONLY | O_CREAT | O_TRUNC, &l.fd, err);
    if (rc == SM_OK)
        rc = v3 ? sm_zarr_each_child(group, format, add_node, &l, err)
                : add_node(&l, group, "", err);
    sm_text_print(&l.buffer, "\n}}%s\n", v3 ? "}" : "");
    if (rc == SM_OK) rc = flush(&l, err);
    sm_text_free(&l.buffer);
    return sm_file_close(l.fd, path, rc, err);
}

static sm_status listing_path(const char *group, sm_format format, sm_path *path, sm_error *err)
{
    return sm_path_print(path, err, "%s/%s", group,
                         format == SM_FORMAT_ZARR3 ? "zarr.json" : ".zmetadata");
}

sm_status sm_zarr_consolidate(const char *group, sm_format format, sm_error *err)
{
    sm_path path;
    SM_TRY(listing_path(group, format, &path, err));
    return write_listing(group, format, path.text, err);
}

sm_status sm_zarr_replace_document(const char *path, const char *spare, sm_error *err)
{
    if (sm_is_address(path)) return sm_bucket_settle(sm_bucket_put_file(path, spare, err), err);
    if (sm_path_exists(path)) SM_TRY(sm_access_copy(path, spare, true, NULL, err));
    SM_TRY(sm_file_sync(spare, err));
    SM_TRY(sm_file_rename(spare, path, err));
    return sm_file_sync(sm_path_parent(path).text, err);
}

static sm_status replace_listing(const char *group, sm_format format, const char *spare,
                                 sm_error *err)
{
    sm_path path;
    SM_TRY(listing_path(group, format, &path, err));
    SM_TRY(sm_tree_remove(spare, err));
    SM_TRY(sm_storage_check(write_listing(group, format, spare, err), err));
    return sm_zarr_replace_document(path.text, spare, err);
}

sm_status sm_zarr_reconsolidate(const char *group, const char *spare, sm_error *err)
{
    const bool v2 = sm_zarr_node_has(group, ".zmetadata"), v3 = sm_zarr_node_is_consolidated(group);
    if (!v2 && !v3) return SM_OK;
    /* Outputs at different paths in one store have different journals, and so no common lock. */
    int fd = -1;
    if (!sm_is_address(group)) SM_TRY(sm_file_open(group, O_RDONLY, &fd, err));
    if (fd >= 0) (void)flock(fd, LOCK_EX);
    sm_status rc = v2 ? replace_listing(group, SM_FORMAT_ZARR2, spare, err) : SM_OK;
    if (rc == SM_OK && v3) rc = replace_listing(group, SM_FORMAT_ZARR3, spare, err);
    if (fd >= 0) close(fd);
    return rc;
}
