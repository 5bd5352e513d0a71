/* The attribute by which a group is an OME-Zarr image. */
#include "format/zarr/store.h"

static const char *file_of(sm_format format)
{
    return format == SM_FORMAT_ZARR3 ? "zarr.json" : ".zattrs";
}

/* Sets the image's attribute to that among `attrs`, and writes the group's document to `path`.
 * Version 0.5 keeps other things in it too, which stay. */
static sm_status save_with_image(const char *group, sm_format format, json_t *attrs,
                                 const char *path, sm_error *err)
{
    const bool v3 = format == SM_FORMAT_ZARR3;
    const char *key = v3 ? "ome" : "multiscales";
    json_t *document, *image = json_pack("{sO}", key, json_object_get(attrs, key));
    if (v3) image = json_pack("{so}", "attributes", image);
    sm_status rc = sm_zarr_node_load(group, file_of(format), &document, err);
    if (rc == SM_OK && !document) document = json_object();
    if (rc == SM_OK && json_object_update_recursive(document, image) != 0)
        rc = sm_fail(err, SM_FAILED, "cannot describe the image in %s", group);
    if (rc == SM_OK) rc = sm_json_save(path, document, err);
    json_decref(document);
    json_decref(image);
    return rc;
}

sm_status sm_zarr_define_image(const char *group, sm_format format, const sm_attrs *attrs,
                               sm_error *err)
{
    sm_path path;
    SM_TRY(sm_path_print(&path, err, "%s/%s", group, file_of(format)));
    json_t *object = sm_zarr_attrs_json(attrs);
    const sm_status rc = save_with_image(group, format, object, path.text, err);
    json_decref(object);
    return rc;
}

sm_status sm_zarr_publish_image(const sm_output *output, const char *name, sm_error *err)
{
    const bool v3 = output->format == SM_FORMAT_ZARR3;
    const char *file = file_of(output->format);
    sm_path staged, group, path, spare;
    json_t *document;
    SM_TRY(sm_path_print(&staged, err, "%s/%s", output->staged, name));
    SM_TRY(sm_path_print(&group, err, "%s%s%s", output->path, *name ? "/" : "", name));
    SM_TRY(sm_path_print(&path, err, "%s/%s", group.text, file));
    SM_TRY(sm_path_print(&spare, err, "%s.json", output->staged));
    SM_TRY(sm_zarr_node_load(staged.text, file, &document, err));
    const sm_status rc =
        save_with_image(group.text, output->format,
                        v3 ? json_object_get(document, "attributes") : document, spare.text, err);
    json_decref(document);
    return rc == SM_OK ? sm_zarr_replace_document(path.text, spare.text, err) : rc;
}
