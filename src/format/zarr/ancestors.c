#include "format/zarr/ancestors.h"

#include "format/names.h"
#include "format/zarr/store.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

sm_format sm_zarr_version(const char *folder)
{
    return sm_zarr_node(folder, SM_FORMAT_ZARR3)   ? SM_FORMAT_ZARR3
           : sm_zarr_node(folder, SM_FORMAT_ZARR2) ? SM_FORMAT_ZARR2
                                                   : SM_FORMAT_NONE;
}

/* Moves `folder` up to the nearest node above it. The root of the file system is none. */
static sm_format climb(sm_path *folder)
{
    sm_format version = SM_FORMAT_NONE;
    while (!version && (*folder = sm_path_parent(folder->text)).text[1])
        version = sm_zarr_version(folder->text);
    return version;
}

sm_format sm_zarr_version_above(const char *path)
{
    sm_path folder;
    sm_error ignored;
    return sm_path_print(&folder, &ignored, "%s", path) == SM_OK ? climb(&folder) : SM_FORMAT_NONE;
}

sm_status sm_zarr_check_nesting(const char *path, sm_format format, sm_error *err)
{
    sm_path above;
    SM_TRY(sm_path_print(&above, err, "%s", path));
    const sm_format version = climb(&above);
    if (!version) return SM_OK;
    const sm_zarr_node_kind node = sm_zarr_node(above.text, format);
    if (node != SM_ZARR_GROUP)
        return sm_fail(err, SM_INVALID,
                       "%s would lie in the %s %s %s, whose readers would not find it; choose "
                       "another path%s",
                       path, sm_format_name(version), node ? "array" : "store", above.text,
                       node ? "" : ", or leave output.format out");
    for (sm_path gap = sm_path_parent(path); strcmp(gap.text, above.text) != 0;
         gap = sm_path_parent(gap.text))
        if (sm_path_exists(gap.text) && access(gap.text, W_OK) != 0)
            return sm_as_invalid(
                sm_fail_errno(err, "cannot make %s a group of the store that it is in", gap.text),
                err);
    return sm_names_check_array(format, above.text, path + strlen(above.text) + 1, err);
}

static sm_status make_group(const char *folder, sm_format format, const char *spare, sm_error *err)
{
    const bool v3 = format == SM_FORMAT_ZARR3;
    const char *text = v3 ? "{\"zarr_format\": 3, \"node_type\": \"group\", \"attributes\": {}}\n"
                          : "{\"zarr_format\": 2}\n";
    sm_path path;
    SM_TRY(sm_path_print(&path, err, "%s/%s", folder, v3 ? "zarr.json" : ".zgroup"));
    if (sm_path_exists(path.text) || access(folder, W_OK) != 0) return SM_OK;
    SM_TRY(sm_file_save(spare, text, strlen(text), err));
    SM_TRY(sm_file_sync(spare, err));
    SM_TRY(sm_file_rename(spare, path.text, err));
    return sm_file_sync(folder, err);
}

sm_status sm_zarr_join_above(const char *path, sm_format format, const char *spare, sm_error *err)
{
    sm_path above;
    SM_TRY(sm_path_print(&above, err, "%s", path));
    for (sm_path gap = above; climb(&above) && sm_zarr_node(above.text, format) == SM_ZARR_GROUP;)
        while (gap = sm_path_parent(gap.text), strcmp(gap.text, above.text) != 0)
            SM_TRY(make_group(gap.text, format, spare, err));
    return SM_OK;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

sm_status sm_zarr_refresh_above(sm_zarr_refresh *refresh, const char *node, sm_error *err)
{
    for (sm_path group = sm_path_parent(node); group.text[1]; group = sm_path_parent(group.text)) {
        if ((refresh->top && !sm_path_within(group.text, refresh->top)) ||
            tfind(group.text, &refresh->seen, compare_paths))
            break;
        char *copy = strdup(group.text);
        if (!copy || !tsearch(copy, &refresh->seen, compare_paths)) {
            free(copy);
            return sm_fail_memory(err);
        }
        SM_TRY(sm_zarr_reconsolidate(group.text, refresh->spare, err));
    }
    return SM_OK;
}

bool sm_zarr_refresh_has(const sm_zarr_refresh *refresh, const char *node)
{
    return tfind(sm_path_parent(node).text, &refresh->seen, compare_paths);
}

void sm_zarr_refresh_end(sm_zarr_refresh *refresh)
{
    tdestroy(refresh->seen, free);
    refresh->seen = NULL;
}
