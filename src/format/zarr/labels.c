/* Attributes, dimension names and missing values, from JSON. */
#include "format/zarr/reading.h"

#include <string.h>
#include <strings.h>

static size_t count_of(const json_t *value)
{
    return json_is_array(value) ? json_array_size(value) : 1;
}

static const json_t *item_of(const json_t *value, size_t index)
{
    return json_is_array(value) ? json_array_get(value, index) : value;
}

static sm_type item_type(const json_t *item, long double *number)
{
    *number = json_is_true(item);
    if (json_is_boolean(item)) return SM_BOOL;
    return sm_json_get_string(item) ? SM_TEXT : sm_json_get_number(item, number);
}

/* The type that holds a value or all items of a flat list, or SM_TYPE_NONE. */
static sm_type common_type(const json_t *value)
{
    sm_type common = SM_TYPE_NONE;
    bool negative = false;
    for (size_t i = 0; i < count_of(value); i++) {
        long double number;
        const sm_type type = item_type(item_of(value, i), &number);
        const bool numbers =
            type > SM_BOOL && type < SM_TEXT && common > SM_BOOL && common < SM_TEXT;
        if (type == SM_TYPE_NONE || (i > 0 && type != common && !numbers)) return SM_TYPE_NONE;
        if (type > common) common = type;
        negative |= number < 0;
    }
    return common == SM_UINT64 && negative ? SM_TYPE_NONE : common;
}

static uint64_t bytes_of(const json_t *value, sm_type type)
{
    uint64_t bytes = count_of(value) * sm_type_bytes(type);
    for (size_t i = 0; type == SM_TEXT && i < count_of(value); i++)
        bytes += json_string_length(item_of(value, i));
    return bytes;
}

static sm_status convert_items(const json_t *value, sm_arena *arena, sm_attr *attr, sm_error *err)
{
    const uint64_t item_bytes = sm_type_bytes(attr->type);
    attr->scalar = !json_is_array(value);
    attr->count = count_of(value);
    void *values = sm_arena_alloc(arena, attr->count, item_bytes);
    if (!values) return sm_fail_memory(err);
    attr->values = values;
    for (size_t i = 0; i < attr->count; i++) {
        const json_t *item = item_of(value, i);
        long double number;
        if (item_type(item, &number) == SM_TEXT)
            SM_TRY(sm_json_copy_string(json_string_value(item), arena, (const char **)values + i,
                                       err));
        else
            (void)sm_value_set(attr->type, (char *)values + i * item_bytes, number);
    }
    return SM_OK;
}

static sm_status keep_as_json(const json_t *value, sm_arena *arena, sm_attr *attr, sm_error *err)
{
    const char **copy;
    SM_TRY(SM_NEW(arena, copy, 1, err));
    sm_text text = {0};
    sm_json_print(&text, value);
    sm_status rc = sm_text_check(&text, err);
    if (rc == SM_OK && text.size <= SM_ATTR_BYTES) {
        rc = sm_arena_print(arena, copy, err, "%s", text.data);
        *attr = (sm_attr){attr->name,   SM_TEXT,    .scalar = true,
                          .json = true, .count = 1, .values = copy};
    }
    sm_text_free(&text);
    return rc;
}

static sm_status put_attr(const char *key, const json_t *value, sm_arena *arena, sm_attrs *attrs,
                          sm_error *err)
{
    sm_attr attr = {.type = common_type(value)};
    SM_TRY(sm_json_copy_string(key, arena, &attr.name, err));
    if (attr.type == SM_TYPE_NONE)
        SM_TRY(keep_as_json(value, arena, &attr, err));
    else if (bytes_of(value, attr.type) <= SM_ATTR_BYTES)
        SM_TRY(convert_items(value, arena, &attr, err));
    else
        attr.type = SM_TYPE_NONE;
    return sm_attrs_put(attrs, arena, &attr, err);
}

static bool is_book_keeping(const char *key)
{
    return strcmp(key, "_ARRAY_DIMENSIONS") == 0 || strcmp(key, "_NCProperties") == 0 ||
           strncasecmp(key, "_nczarr_", strlen("_nczarr_")) == 0;
}

static sm_status put_attrs(json_t *object, sm_arena *arena, sm_attrs *attrs, sm_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (!is_book_keeping(key)) SM_TRY(put_attr(key, value, arena, attrs, err));
    }
    return SM_OK;
}

sm_status sm_zarr_group_attrs(const char *folder, int version, sm_arena *arena, sm_attrs *attrs,
                              sm_error *err)
{
    json_t *json;
    SM_TRY(version == 2 ? sm_zarr_node_load(folder, ".zattrs", &json, err)
                        : sm_zarr_node_load_own(folder, "zarr.json", &json, err));
    sm_status rc = SM_OK;
    if (version == 2 || sm_zarr_node_described(json) == SM_ZARR_GROUP)
        rc =
            put_attrs(version == 2 ? json : json_object_get(json, "attributes"), arena, attrs, err);
    json_decref(json);
    return rc;
}

static sm_status name_axes(const json_t *list, bool paths, int ndim, sm_arena *arena,
                           const char **names, sm_error *err)
{
    for (int a = 0; json_array_size(list) == (size_t)ndim && a < ndim; a++) {
        const char *name = sm_json_get_string(json_array_get(list, (size_t)a));
        if (name && paths) name = sm_last_part(name);
        if (sm_is_axis_name(name)) SM_TRY(sm_json_copy_string(name, arena, &names[a], err));
    }
    return SM_OK;
}

/* xarray spells a float of any width as the base64 of a double, and a complex number as two. */
static bool parse_base64_value(const json_t *json, sm_type type, void *value)
{
    if (sm_type_is_complex(type) && json_array_size(json) == 2) {
        const sm_type part = sm_type_part(type);
        return parse_base64_value(json_array_get(json, 0), part, value) &&
               parse_base64_value(json_array_get(json, 1), part,
                                  (char *)value + sm_type_bytes(part));
    }
    const char *text = sm_json_get_string(json);
    double number;
    return text && strlen(text) == 12 && text[11] == '=' && type >= SM_FLOAT16 &&
           sm_zarr_parse_base64(text, &number, sizeof number) == sizeof number &&
           sm_value_set(type, value, number);
}

/* Gives the attribute the array's type, if it is one value of that type in any spelling. */
static sm_status retype(json_t *object, const char *key, sm_type type, sm_arena *arena,
                        sm_attrs *attrs, sm_error *err)
{
    const json_t *json = json_object_get(object, key);
    unsigned char value[SM_MAX_ITEM_BYTES];
    if (!json ||
        (!parse_base64_value(json, type, value) && !sm_zarr_parse_value(json, type, value)))
        return SM_OK;
    return sm_attrs_put_value(attrs, arena, key, type, value, err);
}

/* xarray masks the fill value of version 2, but one of 0 is far more often a default than a mark.
 */
static bool fill_marks_missing(const sm_zarr_array *array, const json_t *object)
{
    const sm_zarr_meta *meta = &array->meta;
    return array->version == 2 && meta->has_fill &&
           (json_object_get(object, "_ARRAY_DIMENSIONS") ||
            sm_nczarr_dimensions(array->document, object)) &&
           sm_value_get(meta->info.type, meta->fill) != 0;
}

static sm_status mark_missing(const sm_zarr_array *array, json_t *object, sm_arena *arena,
                              sm_attrs *attrs, sm_error *err)
{
    const sm_type type = array->info.type;
    if (!sm_type_is_number(type)) return SM_OK;
    /* Strict JSON has NaN only as a string. */
    if (sm_attrs_text(attrs, "missing_value"))
        SM_TRY(retype(object, "missing_value", type, arena, attrs, err));
    if (fill_marks_missing(array, object))
        return sm_attrs_put_value(attrs, arena, "_FillValue", type, array->meta.fill, err);
    if (json_is_null(json_object_get(object, "_FillValue"))) sm_attrs_remove(attrs, "_FillValue");
    SM_TRY(retype(object, "_FillValue", type, arena, attrs, err));
    return sm_attrs_settle_fill(attrs, arena, type, err);
}

static sm_status find_labels(const sm_zarr_array *array, json_t *object, sm_arena *arena,
                             sm_array_labels *labels, sm_error *err)
{
    const json_t *names = json_object_get(array->document, "dimension_names");
    if (!json_is_array(names)) names = json_object_get(object, "_ARRAY_DIMENSIONS");
    const bool paths = json_array_size(names) == 0;
    if (paths) names = sm_nczarr_dimensions(array->document, object);
    SM_TRY(name_axes(names, paths, array->info.ndim, arena, labels->dims, err));
    SM_TRY(put_attrs(object, arena, &labels->attrs, err));
    SM_TRY(mark_missing(array, object, arena, &labels->attrs, err));
    return sm_dtype_put_attrs(&array->meta.dtype, arena, &labels->attrs, err);
}

sm_status sm_zarr_labels(const sm_zarr_array *array, sm_arena *arena, sm_array_labels *labels,
                         sm_error *err)
{
    json_t *object;
    if (array->version == 2)
        SM_TRY(sm_zarr_node_load(array->path, ".zattrs", &object, err));
    else
        object = json_incref(json_object_get(array->document, "attributes"));
    const sm_status rc = find_labels(array, object, arena, labels, err);
    json_decref(object);
    return rc;
}
