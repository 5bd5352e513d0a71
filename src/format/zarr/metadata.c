#include "format/zarr/metadata.h"

#include "format/backend.h"
#include "format/zarr/node.h"

#include <string.h>

static sm_status bad_member(const char *key, sm_error *err)
{
    return sm_fail(err, SM_INVALID, "its metadata has no valid '%s'", key);
}

static const char *member_text(const json_t *object, const char *key)
{
    return sm_json_get_string(json_object_get(object, key));
}

const char *sm_zarr_extension_name(const json_t *extension)
{
    const char *name =
        json_is_object(extension) ? member_text(extension, "name") : sm_json_get_string(extension);
    return name ? name : "";
}

static const json_t *extension_option(const json_t *extension, const char *key)
{
    return json_object_get(json_object_get(extension, "configuration"), key);
}

bool sm_zarr_parse_extents(const json_t *list, int ndim, uint64_t *extents)
{
    if (!json_is_array(list) || json_array_size(list) != (size_t)ndim) return false;
    for (int a = 0; a < ndim; a++)
        if (!sm_json_get_count(json_array_get(list, (size_t)a), &extents[a])) return false;
    return true;
}

static sm_status parse_shape(const json_t *document, sm_array_info *info, sm_error *err)
{
    const json_t *shape = json_object_get(document, "shape");
    if (json_array_size(shape) > SM_MAX_DIMS)
        return sm_fail(err, SM_INVALID, "it has %zu axes, and the limit is %d",
                       json_array_size(shape), SM_MAX_DIMS);
    info->ndim = (int)json_array_size(shape);
    return sm_zarr_parse_extents(shape, info->ndim, info->shape) ? SM_OK : bad_member("shape", err);
}

static sm_status parse_grid(const json_t *list, const char *key, sm_zarr_meta *meta, sm_error *err)
{
    sm_array_info *info = &meta->info;
    if (!sm_zarr_parse_extents(list, info->ndim, info->chunk)) return bad_member(key, err);
    for (int a = 0; a < info->ndim; a++) {
        if (info->shape[a] == 0) info->chunk[a] = sm_max(1, info->chunk[a]);
        meta->info.files.shape[a] = info->chunk[a];
        meta->order.axes[a] = (uint8_t)a;
    }
    return sm_info_check_size(info, meta->dtype.item_bytes, err);
}

static sm_status parse_separator(const json_t *json, const char *key, sm_zarr_meta *meta,
                                 sm_error *err)
{
    meta->info.files.separator = meta->info.files.prefix ? '/' : '.';
    if (!json || json_is_null(json)) return SM_OK;
    const char *text = sm_json_get_string(json);
    if (!sm_same_text(text, "/") && !sm_same_text(text, ".")) return bad_member(key, err);
    meta->info.files.separator = text[0];
    return SM_OK;
}

static sm_status parse_fill(const json_t *document, int version, sm_zarr_meta *meta, sm_error *err)
{
    const json_t *fill = json_object_get(document, "fill_value");
    const char *text = sm_json_get_string(fill);
    const sm_type type = meta->dtype.type;
    meta->has_fill = fill && !json_is_null(fill);
    if (type == SM_CHAR && text) (void)sm_zarr_parse_base64(text, meta->fill, 1);
    if (!sm_type_is_number(type)) return SM_OK;
    if (meta->dtype.time_unit && (!meta->has_fill || sm_same_text(text, "NaT")))
        return sm_value_set(type, meta->fill, INT64_MIN) ? SM_OK : bad_member("fill_value", err);
    if (!meta->has_fill && version == 2) return SM_OK;
    return sm_zarr_parse_value(fill, type, meta->fill) ? SM_OK : bad_member("fill_value", err);
}

static sm_dtype variable_text(void)
{
    return (sm_dtype){.type = SM_TEXT, .item_bytes = 4, .text_form = SM_TEXT_VARIABLE};
}

static sm_status parse_v2(const json_t *document, sm_zarr_meta *meta, sm_error *err)
{
    const char *spelling = member_text(document, "dtype");
    if (!spelling && !json_is_array(json_object_get(document, "dtype")))
        return bad_member("dtype", err);
    const char *first = member_text(json_array_get(json_object_get(document, "filters"), 0), "id");
    const bool text = sm_same_text(spelling, "|O") && sm_zarr_is_text_codec(first);
    /* netCDF-C 4.9.0 names its characters so, though they take one byte. */
    if (sm_same_text(spelling, "<U1") && json_object_get(document, "_NCZARR_ARRAY"))
        spelling = "S1";
    meta->dtype = text ? variable_text() : sm_dtype_parse(spelling ? spelling : "");
    sm_dtype_describe(&meta->dtype, spelling, &meta->info);

    SM_TRY(parse_grid(json_object_get(document, "chunks"), "chunks", meta, err));
    const char *order = member_text(document, "order");
    if (!sm_same_text(order, "C") && !sm_same_text(order, "F")) return bad_member("order", err);
    for (int a = 0; order[0] == 'F' && a < meta->info.ndim; a++)
        meta->order.axes[a] = (uint8_t)(meta->info.ndim - 1 - a);
    return parse_separator(json_object_get(document, "dimension_separator"), "dimension_separator",
                           meta, err);
}

static sm_dtype parse_v3_type(const json_t *type)
{
    const char *name = sm_zarr_extension_name(type);
    if (strcmp(name, "string") == 0 || strcmp(name, "bytes") == 0 ||
        strcmp(name, "variable_length_bytes") == 0)
        return variable_text();
    const bool time = strcmp(name, "numpy.datetime64") == 0;
    if (time || strcmp(name, "numpy.timedelta64") == 0) {
        const bool single = json_integer_value(extension_option(type, "scale_factor")) == 1;
        const char *unit = sm_json_get_string(extension_option(type, "unit"));
        return sm_dtype_time(time, single ? unit : NULL);
    }
    const json_int_t bytes = json_integer_value(extension_option(type, "length_bytes"));
    sm_phrase spelling = {{0}};
    if (strcmp(name, "null_terminated_bytes") == 0)
        sm_phrase_append(&spelling, "S%" JSON_INTEGER_FORMAT, bytes);
    if (strcmp(name, "fixed_length_utf32") == 0 && bytes % 4 == 0)
        sm_phrase_append(&spelling, "U%" JSON_INTEGER_FORMAT, bytes / 4);
    return spelling.text[0] ? sm_dtype_parse(spelling.text) : sm_dtype_of(sm_type_named(name));
}

static sm_status parse_v3(const json_t *document, sm_zarr_meta *meta, sm_error *err)
{
    const json_t *type = json_object_get(document, "data_type");
    const char *spelling = sm_zarr_extension_name(type);
    if (!*spelling) return bad_member("data_type", err);
    meta->dtype = parse_v3_type(type);
    sm_dtype_describe(&meta->dtype, strncmp(spelling, "struct", 6) == 0 ? NULL : spelling,
                      &meta->info);

    const json_t *grid = json_object_get(document, "chunk_grid");
    const char *kind = sm_zarr_extension_name(grid);
    if (*kind && strcmp(kind, "regular") != 0)
        return sm_fail(err, SM_INVALID, "its chunk grid is '%s'; only 'regular' can be read", kind);
    SM_TRY(parse_grid(extension_option(grid, "chunk_shape"), "chunk_grid", meta, err));

    const json_t *keys = json_object_get(document, "chunk_key_encoding");
    meta->info.files.prefix = strcmp(sm_zarr_extension_name(keys), "default") == 0;
    if (!meta->info.files.prefix && strcmp(sm_zarr_extension_name(keys), "v2") != 0)
        return bad_member("chunk_key_encoding", err);
    return parse_separator(extension_option(keys, "separator"), "chunk_key_encoding", meta, err);
}

/* An extension may change what the chunks mean, unless it says otherwise. */
static sm_status check_v3_extensions(const json_t *document, sm_error *err)
{
    static const char *const known[] = {
        "zarr_format",         "node_type",  "shape",  "data_type",  "chunk_grid",
        "chunk_key_encoding",  "fill_value", "codecs", "attributes", "dimension_names",
        "storage_transformers"};
    const char *unknown = sm_zarr_unknown_member(document, known, SM_COUNT(known));
    if (unknown)
        return sm_fail(err, SM_INVALID, "its metadata has the unknown member '%.60s'", unknown);
    const json_t *transformer =
        json_array_get(json_object_get(document, "storage_transformers"), 0);
    if (!transformer) return SM_OK;
    return sm_fail(err, SM_INVALID, "it uses the unknown storage transformer '%.60s'",
                   sm_zarr_extension_name(transformer));
}

static sm_status parse_encoding(const json_t *document, int version, sm_zarr_meta *meta,
                                sm_error *err)
{
    SM_TRY(version == 2 ? sm_zarr_parse_v2_codecs(document, meta, err)
                        : sm_zarr_parse_v3_codecs(document, meta, err));
    if (version == 3) SM_TRY(check_v3_extensions(document, err));
    return parse_fill(document, version, meta, err);
}

sm_status sm_zarr_meta_parse(const json_t *document, int version, sm_zarr_meta *meta, sm_error *err)
{
    *meta = (sm_zarr_meta){.info.layout = SM_LAYOUT_CHUNKED};
    if (json_integer_value(json_object_get(document, "zarr_format")) != version)
        return bad_member("zarr_format", err);
    SM_TRY(parse_shape(document, &meta->info, err));
    SM_TRY(version == 2 ? parse_v2(document, meta, err) : parse_v3(document, meta, err));
    if (parse_encoding(document, version, meta, err) != SM_OK)
        sm_phrase_append(&meta->problem, "%s", err->message);
    if (!meta->compression.text[0]) meta->compression = (sm_phrase){"none"};
    return SM_OK;
}
