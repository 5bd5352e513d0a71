#include "format/zarr/node.h"

#include "base/file.h"

#include <inttypes.h>
#include <stdio.h>

sm_node_kind sm_zarr_node(const char *folder, sm_format format)
{
    if (format == SM_FORMAT_ZARR2)
        return sm_zarr_node_has(folder, ".zarray")   ? SM_NODE_ARRAY
               : sm_zarr_node_has(folder, ".zgroup") ? SM_NODE_GROUP
                                                     : SM_NODE_NONE;
    json_t *document;
    sm_error ignored;
    if (sm_zarr_node_load(folder, "zarr.json", &document, &ignored) != SM_OK) return SM_NODE_NONE;
    const sm_node_kind node = sm_zarr_node_described(document);
    json_decref(document);
    return node;
}

sm_node_kind sm_zarr_node_described(const json_t *document)
{
    const char *kind = sm_json_get_string(json_object_get(document, "node_type"));
    return sm_same_text(kind, "array")   ? SM_NODE_ARRAY
           : sm_same_text(kind, "group") ? SM_NODE_GROUP
                                         : SM_NODE_NONE;
}

bool sm_zarr_node_has(const char *folder, const char *file)
{
    sm_path path;
    sm_error ignored;
    return sm_path_print(&path, &ignored, "%s/%s", folder, file) == SM_OK &&
           sm_path_exists(path.text);
}

sm_status sm_zarr_node_load(const char *folder, const char *file, json_t **document, sm_error *err)
{
    sm_path path;
    *document = NULL;
    SM_TRY(sm_path_print(&path, err, "%s/%s", folder, file));
    return sm_path_exists(path.text) ? sm_json_load(path.text, document, err) : SM_OK;
}

sm_zarr_key sm_zarr_key_of(bool prefix, char separator, int ndim, const uint64_t *index)
{
    sm_zarr_key key = {{prefix ? 'c' : '0'}}; /* the whole key, where there are no axes */
    size_t used = prefix;
    for (int a = 0; a < ndim; a++) {
        if (used > 0) key.text[used++] = separator;
        used += (size_t)snprintf(key.text + used, sizeof key.text - used, "%" PRIu64, index[a]);
    }
    return key;
}
