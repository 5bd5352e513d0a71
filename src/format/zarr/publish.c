/* Moves a staged Zarr store, or its arrays, into place. */
#include "base/access.h"
#include "format/zarr/ancestors.h"
#include "format/zarr/bucket.h"
#include "format/zarr/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static sm_status node_path(sm_path *path, const char *store, const char *name, size_t length,
                           sm_error *err)
{
    return sm_path_print(path, err, "%s%s%.*s", store, length ? "/" : "", (int)length, name);
}

bool sm_output_exists(const char *path)
{
    return sm_is_address(path) ? sm_zarr_version(path) != SM_FORMAT_NONE : sm_path_exists(path);
}

sm_status sm_zarr_probe(const char *path, sm_format format, const char *name, sm_place *place,
                        sm_error *err)
{
    if (sm_is_address(path)) return sm_zarr_bucket_probe(path, format, name, place, err);
    const size_t whole = strlen(name);
    for (size_t length = 0;; length += 1 + strcspn(name + length + 1, "/")) {
        sm_path node;
        SM_TRY(node_path(&node, path, name, length, err));
        const sm_zarr_node_kind kind = sm_zarr_node(node.text, format);
        *place = !sm_path_exists(node.text)                 ? SM_PLACE_FREE
                 : length == whole && kind == SM_ZARR_ARRAY ? SM_PLACE_ARRAY
                                                            : SM_PLACE_BLOCKED;
        if (length == whole || kind != SM_ZARR_GROUP) return SM_OK;
    }
}

typedef struct {
    sm_member_visit *visit;
    void *user;
} roll_call;

static sm_status visit_entry(void *user, const char *path, const char *name, sm_error *err)
{
    (void)path;
    const roll_call *r = user;
    return r->visit(r->user, name, err);
}

sm_status sm_zarr_list(const char *path, const char *group, sm_member_visit *visit, void *user,
                       sm_error *err)
{
    sm_path folder;
    SM_TRY(node_path(&folder, path, group, strlen(group), err));
    if (!sm_is_address(path) && !sm_path_is_folder(folder.text)) return SM_OK;
    return sm_zarr_each_child(folder.text, SM_FORMAT_NONE, visit_entry, &(roll_call){visit, user},
                              err);
}

void sm_zarr_identify(const char *path, const char *name, sm_text *identities)
{
    sm_path node, store;
    sm_error ignored;
    if (sm_is_address(path) && sm_path_resolve(path, &store, &ignored) == SM_OK) path = store.text;
    if (node_path(&node, path, name, strlen(name), &ignored) != SM_OK) return;
    const uint64_t identity =
        sm_is_address(path) ? sm_hash_text(0, node.text) : sm_path_identity(node.text);
    if (identity) sm_text_append(identities, &identity, sizeof identity);
}

static sm_status consolidate_tree(void *user, const char *folder, const char *name, sm_error *err)
{
    const sm_output *output = user;
    (void)name;
    if (sm_zarr_node(folder, output->format) != SM_ZARR_GROUP) return SM_OK;
    SM_TRY(sm_folder_each(folder, consolidate_tree, user, err));
    return sm_zarr_consolidate(folder, output->format, err);
}

/* Any staged group may be moved as it is. */
sm_status sm_zarr_seal(const sm_output *output, sm_error *err)
{
    return consolidate_tree((void *)output, output->staged, "", err);
}

/* Moves a whole staged node to a free name. */
static sm_status move_node(const char *from, const char *to, sm_error *err)
{
    SM_TRY(sm_file_rename(from, to, err));
    return sm_file_sync(sm_path_parent(to).text, err);
}

/* The old array ends up beside the staged store, and goes when that does. */
static sm_status replace_node(const sm_output *output, const sm_staged_array *array,
                              const char *from, const char *to, sm_error *err)
{
    SM_TRY(sm_access_copy_tree(to, from, sm_zarr_array_file(output->format), output->notes, err));
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) != 0) {
        if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
            return sm_fail_errno(err, "cannot replace %s", to);
        /* Between these two the array is missing. The next run makes the second. */
        sm_path aside;
        SM_TRY(sm_path_print(&aside, err, "%s.old-%llu", output->staged,
                             (unsigned long long)array->inode));
        SM_TRY(sm_file_rename(to, aside.text, err));
        if (sm_file_rename(from, to, err) != SM_OK) {
            (void)rename(aside.text, to);
            return SM_FAILED;
        }
    }
    return sm_file_sync(sm_path_parent(to).text, err);
}

static bool is_staged_group(const sm_output *output, const char *name)
{
    sm_path node;
    sm_error ignored;
    return node_path(&node, output->staged, name, strlen(name), &ignored) == SM_OK &&
           sm_zarr_node(node.text, output->format) == SM_ZARR_GROUP;
}

/* Sets `due` unless the array is in place already. */
static sm_status check_release(const sm_output *output, const sm_staged_array *array, bool *due,
                               sm_error *err)
{
    sm_path from, to;
    sm_place place;
    if (is_staged_group(output, array->name)) return SM_OK;
    if (sm_zarr_is_growth(output, array->name))
        return sm_zarr_check_growth(output, array->name, err);
    SM_TRY(node_path(&from, output->staged, array->name, strlen(array->name), err));
    SM_TRY(node_path(&to, output->path, array->name, strlen(array->name), err));
    SM_TRY(sm_zarr_probe(output->path, output->format, array->name, &place, err));
    *due = place != SM_PLACE_ARRAY ||
           (sm_path_inode(to.text) != array->inode && (array->replace || !array->shared));
    if (!*due) return SM_OK;
    /* After an exchange, what is staged under this name is the old array. */
    if (!array->inode || sm_path_inode(from.text) != array->inode)
        return sm_fail(err, SM_INVALID, "%s was removed or replaced after it was written", to.text);
    if (place == SM_PLACE_FREE || (place == SM_PLACE_ARRAY && array->replace)) return SM_OK;
    return sm_fail(err, SM_INVALID, "%s appeared while the job was running, and was left as it is",
                   to.text);
}

static sm_status publish_array(const sm_output *output, const sm_staged_array *array, sm_error *err)
{
    const char *name = array->name;
    sm_path from, to;
    bool due = false;
    if (is_staged_group(output, name)) return sm_zarr_publish_image(output, name, err);
    if (sm_zarr_is_growth(output, name)) return sm_zarr_move_metadata(output, name, err);
    SM_TRY(check_release(output, array, &due, err));
    for (size_t length = 0; due; length += 1 + strcspn(name + length + 1, "/")) {
        SM_TRY(node_path(&from, output->staged, name, length, err));
        SM_TRY(node_path(&to, output->path, name, length, err));
        if (!sm_path_exists(to.text)) return move_node(from.text, to.text, err);
        if (!name[length]) return replace_node(output, array, from.text, to.text, err);
    }
    return SM_OK;
}

static sm_status refresh_groups(const sm_output *output, const sm_staged_array *arrays,
                                size_t count, sm_error *err)
{
    sm_path node, spare;
    SM_TRY(sm_path_print(&spare, err, "%s.json", output->staged));
    SM_TRY(sm_zarr_join_above(output->path, output->format, spare.text, err));
    sm_zarr_refresh refresh = {spare.text, output->announced_later ? output->path : NULL, NULL};
    sm_status rc = sm_zarr_refresh_above(&refresh, output->path, err);
    for (size_t i = 0; rc == SM_OK && i < count; i++) {
        rc = node_path(&node, output->path, arrays[i].name, strlen(arrays[i].name), err);
        if (rc == SM_OK) rc = sm_zarr_refresh_above(&refresh, node.text, err);
    }
    sm_zarr_refresh_end(&refresh);
    return rc;
}

static void warn_of_other_readers(const sm_output *output)
{
    if (output->format == SM_FORMAT_ZARR3 && sm_zarr_node_has(output->path, ".zgroup"))
        sm_warn(output->notes,
                "%s has metadata of both Zarr versions, and what was written is in version 3 only",
                output->path);
    if (output->format == SM_FORMAT_ZARR2 && sm_nczarr_has_record(output->path))
        sm_warn(output->notes,
                "%s has netCDF-C's own list of its arrays, in which what was written is missing",
                output->path);
}

sm_status sm_zarr_publish(const sm_output *output, const sm_staged_array *arrays, size_t count,
                          sm_error *err)
{
    if (sm_is_address(output->path)) return sm_zarr_bucket_publish(output, arrays, count, err);
    const bool new_store = !sm_path_exists(output->path);
    bool due; /* if one array cannot be moved, none is */
    for (size_t i = 0; i < count; i++) SM_TRY(check_release(output, &arrays[i], &due, err));
    for (size_t i = 0; i < count; i++)
        if (sm_zarr_is_growth(output, arrays[i].name))
            SM_TRY(sm_zarr_move_chunks(output, arrays[i].name, err));
    for (size_t i = 0; i < count; i++) SM_TRY(publish_array(output, &arrays[i], err));
    if (!new_store) warn_of_other_readers(output);
    /* A new store came with its own groups up to date. */
    return refresh_groups(output, arrays, new_store ? 0 : count, err);
}
