/* The conventions of netCDF-C's Zarr stores. */
#include "format/zarr/reading.h"

/* Up to version 4.9.2 it is in .zarray, at first in capitals; later it is among the attributes. */
static const json_t *record_of(const json_t *document, const json_t *attributes)
{
    const json_t *record = json_object_get(attributes, "_nczarr_array");
    if (!record) record = json_object_get(document, "_nczarr_array");
    return record ? record : json_object_get(document, "_NCZARR_ARRAY");
}

const json_t *sm_nczarr_dimensions(const json_t *document, const json_t *attributes)
{
    const json_t *record = record_of(document, attributes);
    const json_t *paths = json_object_get(record, "dimension_references");
    return paths ? paths : json_object_get(record, "dimrefs");
}

static bool names_no_axis(const json_t *names)
{
    return json_is_array(names) &&
           (json_array_size(names) == 0 ||
            sm_same_text(sm_json_get_string(json_array_get(names, 0)), "_scalar_"));
}

void sm_nczarr_restore_scalar(sm_zarr_array *array)
{
    sm_array_info *info = &array->meta.info;
    if (array->version != 2 || info->ndim != 1 || info->shape[0] != 1 || info->chunk[0] != 1)
        return;
    json_t *attributes;
    sm_error ignored; /* reading its labels will tell */
    (void)sm_zarr_node_load(array->path, ".zattrs", &attributes, &ignored);
    if (names_no_axis(sm_nczarr_dimensions(array->document, attributes)) ||
        names_no_axis(json_object_get(attributes, "_ARRAY_DIMENSIONS")))
        info->ndim = 0;
    json_decref(attributes);
}

bool sm_nczarr_has_record(const char *folder)
{
    static const char *const files[] = {".zattrs", ".zarray", ".zgroup"};
    bool found = false;
    for (size_t i = 0; !found && i < SM_COUNT(files); i++) {
        json_t *document;
        sm_error ignored;
        (void)sm_zarr_node_load(folder, files[i], &document, &ignored);
        found = record_of(document, NULL) || json_object_get(document, "_nczarr_group") ||
                json_object_get(document, "_NCZARR_GROUP");
        json_decref(document);
    }
    return found;
}
