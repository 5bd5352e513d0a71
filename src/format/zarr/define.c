/* Writes the metadata of Zarr groups and arrays, in the form that zarr-python, TensorStore and
 * xarray all accept. */
#include "base/access.h"
#include "codec/encoder.h"
#include "format/zarr/bucket.h"
#include "format/zarr/metadata.h"
#include "format/zarr/store.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* jansson passes NULL through, so a failed allocation anywhere in a document is met here. Takes
 * the reference. */
static sm_status save(const char *folder, const char *file, json_t *document, sm_error *err)
{
    sm_path path;
    sm_status rc =
        document ? sm_path_print(&path, err, "%s/%s", folder, file) : sm_fail_memory(err);
    if (rc == SM_OK) rc = sm_json_save(path.text, document, err);
    json_decref(document);
    return rc;
}

/* Both take the references, and give NULL if either was. */
static json_t *with_item(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0) return list;
    json_decref(list);
    return NULL;
}

static json_t *with_member(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0) return object;
    json_decref(object);
    return NULL;
}

static json_t *extents_json(int ndim, const uint64_t *extents)
{
    json_t *list = json_array();
    for (int a = 0; a < ndim; a++) list = with_item(list, json_integer((json_int_t)extents[a]));
    return list;
}

static json_t *dims_json(const sm_target *target)
{
    json_t *list = json_array();
    for (int a = 0; a < target->ndim; a++) list = with_item(list, sm_json_text(target->dims[a]));
    return list;
}

static json_t *value_json(const sm_attr *attr, uint64_t i)
{
    if (attr->type != SM_TEXT)
        return sm_json_number(attr->type,
                              (const char *)attr->values + i * sm_type_bytes(attr->type));
    const char *text = ((const char *const *)attr->values)[i];
    json_t *parsed = NULL;
    sm_error ignored;
    if (attr->json && sm_json_parse(text, strlen(text), &parsed, &ignored) == SM_OK) return parsed;
    return sm_json_text(text);
}

/* Nested lists of the attribute's values from `*next` on. */
static json_t *table_json(const sm_attr *attr, int ndim, const uint64_t *shape, uint64_t *next)
{
    if (ndim == 0) return value_json(attr, (*next)++);
    json_t *list = json_array();
    for (uint64_t i = 0; i < shape[0]; i++)
        list = with_item(list, table_json(attr, ndim - 1, shape + 1, next));
    return list;
}

/* xarray takes a float's _FillValue in version 3 as the base64 of a little-endian double. */
static json_t *base64_json(double value)
{
    sm_text text = {0};
    sm_text_append_base64(&text, &value, sizeof value);
    json_t *json = text.failed ? NULL : json_string(text.data);
    sm_text_free(&text);
    return json;
}

static bool is_nan(const sm_attr *attr)
{
    return sm_type_is_float(attr->type) && attr->count == 1 &&
           isnan(sm_value_get(attr->type, attr->values));
}

json_t *sm_zarr_attrs_json(const sm_attrs *attrs)
{
    json_t *object = json_object();
    for (size_t at = 0; at < attrs->count; at++) {
        const sm_attr *attr = &attrs->items[at];
        /* JSON has no NaN, and as a missing value it says nothing. */
        if (strcmp(attr->name, "_FillValue") == 0 ||
            (strcmp(attr->name, "missing_value") == 0 && is_nan(attr)))
            continue;
        uint64_t next = 0;
        json_t *key = sm_json_text(attr->name);
        json_t *value = attr->ndim ? table_json(attr, attr->ndim, attr->shape, &next)
                                   : table_json(attr, !attr->scalar, &attr->count, &next);
        object = with_member(object, json_string_value(key), value);
        json_decref(key);
    }
    return object;
}

/* Strings of a fixed width are stored as NumPy's "S", and others as variable-length UTF-8. */
static uint64_t string_width(const sm_target *target)
{
    return target->type == SM_CHAR ? 1 : target->text_bytes;
}

static bool is_variable_text(const sm_target *target)
{
    return target->type == SM_TEXT && !target->text_bytes;
}

static json_t *compressor_v2(const sm_compressor *c)
{
    if (c->kind == SM_COMPRESS_NONE) return json_null();
    if (c->kind != SM_COMPRESS_BLOSC)
        return json_pack("{ss si}", "id", c->kind == SM_COMPRESS_ZSTD ? "zstd" : "gzip", "level",
                         c->level);
    return json_pack("{ss ss si si si}", "id", "blosc", "cname", sm_blosc_codec_name(c->codec),
                     "clevel", c->level, "shuffle", (int)c->shuffle, "blocksize", 0);
}

static json_t *type_v2(const sm_target *target)
{
    if (is_variable_text(target)) return json_string("|O");
    if (!sm_type_is_number(target->type)) return json_sprintf("|S%" PRIu64, string_width(target));
    const uint64_t bytes = sm_type_bytes(target->type);
    return json_sprintf("%c%c%" PRIu64, bytes == 1 ? '|' : '<', sm_type_kind(target->type), bytes);
}

/* xarray masks whatever fill_value holds, so it is null unless values are missing. */
static sm_status define_v2(const char *folder, const sm_target *target, sm_error *err)
{
    const sm_attr *fill = sm_zarr_fill_of(target);
    json_t *attrs =
        with_member(sm_zarr_attrs_json(&target->attrs), "_ARRAY_DIMENSIONS", dims_json(target));
    /* A fill_value of 0 is so common by accident that careful readers pass over it. */
    if (fill && sm_value_get(fill->type, fill->values) == 0 &&
        !json_object_get(attrs, "missing_value"))
        attrs = with_member(attrs, "missing_value", value_json(fill, 0));
    SM_TRY(save(folder, ".zattrs", attrs, err));
    return save(
        folder, ".zarray",
        json_pack("{si so so so so so ss so}", "zarr_format", 2, "shape",
                  extents_json(target->ndim, target->shape), "chunks",
                  extents_json(target->ndim, target->chunk), "dtype", type_v2(target), "compressor",
                  compressor_v2(&target->compressor), "fill_value",
                  fill ? value_json(fill, 0) : json_null(), "order", "C", "filters",
                  is_variable_text(target) ? json_pack("[{ss}]", "id", "vlen-utf8") : json_null()),
        err);
}

static json_t *named(const char *name, json_t *configuration)
{
    return json_pack("{ss so}", "name", name, "configuration", configuration);
}

static json_t *bytes_codec(void)
{
    return named("bytes", json_pack("{ss}", "endian", "little"));
}

static json_t *compressor_v3(const sm_compressor *c, uint64_t item_bytes)
{
    static const char *const shuffles[] = {"noshuffle", "shuffle", "bitshuffle"};
    if (c->kind == SM_COMPRESS_GZIP) return named("gzip", json_pack("{si}", "level", c->level));
    if (c->kind == SM_COMPRESS_ZSTD)
        return named("zstd", json_pack("{si sb}", "level", c->level, "checksum", 0));
    return named("blosc", json_pack("{ss si ss si si}", "cname", sm_blosc_codec_name(c->codec),
                                    "clevel", c->level, "shuffle", shuffles[c->shuffle], "typesize",
                                    (int)item_bytes, "blocksize", 0));
}

static json_t *codecs_v3(const sm_target *target)
{
    json_t *codecs = json_pack("[o]", is_variable_text(target) ? named("vlen-utf8", json_object())
                                                               : bytes_codec());
    if (target->compressor.kind != SM_COMPRESS_NONE)
        codecs = with_item(codecs, compressor_v3(&target->compressor, sm_type_bytes(target->type)));
    if (!target->sharded) return codecs;
    json_t *sharding = json_pack(
        "{so so s[o{ss}] ss}", "chunk_shape", extents_json(target->ndim, target->chunk), "codecs",
        codecs, "index_codecs", bytes_codec(), "name", "crc32c", "index_location", "end");
    return json_pack("[o]", named("sharding_indexed", sharding));
}

static json_t *type_v3(const sm_target *target)
{
    if (sm_type_is_number(target->type)) return json_string(sm_type_name(target->type));
    if (is_variable_text(target)) return json_string("string");
    return named("null_terminated_bytes",
                 json_pack("{sI}", "length_bytes", (json_int_t)string_width(target)));
}

static sm_status define_v3(const char *folder, const sm_target *target, sm_error *err)
{
    static const unsigned char zero[SM_MAX_ITEM_BYTES];
    const sm_attr *fill = sm_zarr_fill_of(target);
    json_t *attrs = sm_zarr_attrs_json(&target->attrs);
    if (fill)
        attrs = with_member(attrs, "_FillValue",
                            sm_type_is_float(fill->type)
                                ? base64_json((double)sm_value_get(fill->type, fill->values))
                                : value_json(fill, 0));
    json_t *fill_value = sm_type_is_number(target->type)
                             ? sm_json_number(target->type, fill ? fill->values : zero)
                             : json_string("");
    json_t *grid = json_pack("{so}", "chunk_shape", extents_json(target->ndim, target->shard));
    return save(folder, "zarr.json",
                json_pack("{si ss so so so so so so so so}", "zarr_format", 3, "node_type", "array",
                          "shape", extents_json(target->ndim, target->shape), "data_type",
                          type_v3(target), "chunk_grid", named("regular", grid),
                          "chunk_key_encoding",
                          named("default", json_pack("{ss}", "separator", "/")), "fill_value",
                          fill_value, "codecs", codecs_v3(target), "dimension_names",
                          dims_json(target), "attributes", attrs),
                err);
}

sm_zarr_key sm_zarr_chunk_key(sm_format format, const sm_target *target, const uint64_t *index)
{
    const bool v3 = format == SM_FORMAT_ZARR3;
    const sm_growth *growth = &target->growth;
    uint64_t in_array[SM_MAX_DIMS];
    for (int a = 0; a < target->ndim; a++)
        in_array[a] = index[a] + sm_target_offset(target, a) / target->shard[a];
    return growth->kind == SM_GROWTH_IN_PLACE
               ? sm_zarr_key_of(growth->key_prefix, growth->key_separator, target->ndim, in_array)
               : sm_zarr_key_of(v3, v3 ? '/' : '.', target->ndim, in_array);
}

sm_status sm_zarr_chunk_path(const sm_output *output, const sm_target *target,
                             const uint64_t *index, sm_path *path, sm_error *err)
{
    const sm_zarr_key key = sm_zarr_chunk_key(output->format, target, index);
    return sm_path_print(path, err, "%s/%s%s%s", output->staged, target->name,
                         *target->name ? "/" : "", key.text);
}

static sm_status define_group(const char *folder, sm_format format, const sm_attrs *attrs,
                              sm_error *err)
{
    SM_TRY(sm_folder_make(folder, err));
    if (format == SM_FORMAT_ZARR3)
        return save(folder, "zarr.json",
                    json_pack("{si ss so}", "zarr_format", 3, "node_type", "group", "attributes",
                              sm_zarr_attrs_json(attrs)),
                    err);
    SM_TRY(save(folder, ".zattrs", sm_zarr_attrs_json(attrs), err));
    return save(folder, ".zgroup", json_pack("{si}", "zarr_format", 2), err);
}

sm_status sm_zarr_begin(const sm_output *output, const sm_attrs *attrs, sm_error *err)
{
    SM_TRY(sm_zarr_group_check(output->path, err));
    /* Arrays grow outside the store, but get the group and the default ACL that it hands down. */
    SM_TRY(sm_folder_make(output->staged, err));
    if (sm_path_exists(output->path))
        SM_TRY(sm_access_copy(output->path, output->staged, false, NULL, err));
    return define_group(output->staged, output->format, attrs, err);
}

static sm_status remove_chunks(void *user, const char *path, const char *name, sm_error *err)
{
    (void)user;
    return *name == '.' || strcmp(name, "zarr.json") == 0 ? SM_OK : sm_tree_remove(path, err);
}

/* An interrupted run of another release may have chosen other chunks. */
static sm_status clear_other_grid(const sm_output *output, const char *folder,
                                  const sm_target *target, sm_error *err)
{
    const bool v3 = output->format == SM_FORMAT_ZARR3;
    json_t *document = NULL;
    sm_zarr_meta old;
    sm_error ignored; /* metadata that a kill has cut short is simply written again */
    const bool found = sm_zarr_node_load(folder, sm_zarr_array_file(output->format), &document,
                                         &ignored) == SM_OK &&
                       document &&
                       sm_zarr_meta_parse(document, v3 ? 3 : 2, &old, &ignored) == SM_OK;
    json_decref(document);
    const size_t extents = (size_t)target->ndim * sizeof *target->chunk;
    if (!found || (memcmp(old.info.chunk, target->chunk, extents) == 0 &&
                   (!old.depth || memcmp(old.levels->shape, target->shard, extents) == 0)))
        return SM_OK;
    sm_warn(output->notes, "the interrupted run had other chunks, so '%s' is written again",
            *target->name ? target->name : "/");
    return sm_folder_each(folder, remove_chunks, NULL, err);
}

static sm_status define_array(const sm_output *output, const sm_target *target, sm_error *err)
{
    sm_path folder;
    for (const char *slash = target->name; (slash = strchr(slash, '/')); slash++) {
        SM_TRY(sm_path_print(&folder, err, "%s/%.*s", output->staged, (int)(slash - target->name),
                             target->name));
        SM_TRY(define_group(folder.text, output->format, &(sm_attrs){0}, err));
    }
    if (!*target->name) { /* the root is no group after all */
        SM_TRY(sm_path_print(&folder, err, "%s/.zgroup", output->staged));
        SM_TRY(sm_tree_remove(folder.text, err));
    }
    SM_TRY(sm_path_print(&folder, err, "%s/%s", output->staged, target->name));
    SM_TRY(sm_folder_make(folder.text, err));
    if (target->group_attrs.count)
        SM_TRY(sm_zarr_define_image(sm_path_parent(folder.text).text, output->format,
                                    &target->group_attrs, err));
    if (target->growth.kind == SM_GROWTH_IN_PLACE) {
        SM_TRY(sm_zarr_define_growth(output, target, err));
    } else {
        SM_TRY(clear_other_grid(output, folder.text, target, err));
        SM_TRY(
            (output->format == SM_FORMAT_ZARR3 ? define_v3 : define_v2)(folder.text, target, err));
    }
    if (sm_is_address(output->path)) SM_TRY(sm_zarr_bucket_claim(output, target, err));
    return target->type == SM_TEXT ? sm_zarr_write_texts(output, target, err) : SM_OK;
}

sm_status sm_zarr_define(const sm_output *output, const sm_target *const *targets, size_t count,
                         sm_error *err)
{
    for (size_t i = 0; i < count; i++) SM_TRY(define_array(output, targets[i], err));
    return SM_OK;
}
