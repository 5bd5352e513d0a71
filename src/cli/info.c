/* The `info` command: the arrays of a file or store, gathered as JSON and shown either way. */
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/fields.h"
#include "format/hdf5/library.h"
#include "format/source.h"
#include "plan/overview.h"

#include <stdlib.h>

static json_t *shape_json(int ndim, const uint64_t *shape)
{
    json_t *list = json_array();
    for (int a = 0; a < ndim; a++) json_array_append_new(list, json_integer((json_int_t)shape[a]));
    return list;
}

static sm_status put_dims(json_t *entry, sm_array *array, int ndim, sm_error *err)
{
    sm_arena arena = {0};
    sm_array_labels labels = {0};
    const sm_status rc = array->source->ops->labels(array, &arena, &labels, err);
    json_t *dims = json_array();
    for (int a = 0; a < ndim; a++)
        json_array_append_new(dims, rc == SM_OK && labels.dims[a] ? sm_json_string(labels.dims[a])
                                                                  : json_null());
    json_object_set_new(entry, "dims", dims);
    sm_arena_free(&arena);
    return rc;
}

static sm_status put_storage(json_t *entry, sm_array *array, int ndim, sm_error *err)
{
    sm_array_storage storage = {0};
    SM_TRY(array->source->ops->storage(array, &storage, err));
    if (storage.chunked) json_object_set_new(entry, "chunks", shape_json(ndim, storage.chunk));
    if (storage.sharded) json_object_set_new(entry, "shards", shape_json(ndim, storage.shard));
    json_object_set_new(entry, "compression", sm_json_string(storage.compression.text));
    json_object_set_new(entry, "stored_bytes", json_integer((json_int_t)storage.stored_bytes));
    return SM_OK;
}

/* Puts in all that can be found, and gives the most telling reason why it cannot be read. */
static sm_status put_facts(json_t *entry, sm_source *source, const char *name, sm_error *err)
{
    sm_array_info info = {0};
    sm_array *array = NULL;
    SM_TRY(source->ops->open_array(source, name, &info, &array, err));
    json_object_set_new(entry, "shape", shape_json(info.ndim, info.shape));
    json_object_set_new(entry, "dtype",
                        sm_json_string(info.type ? sm_type_name(info.type) : info.stored_as.text));
    sm_status rc = put_dims(entry, array, info.ndim, err);
    if (put_storage(entry, array, info.ndim, err) != SM_OK) rc = err->code;
    if (source->ops->check_readable(array, err) != SM_OK) rc = err->code;
    sm_array_close(array);
    return rc;
}

static json_t *array_json(sm_source *source, const char *name)
{
    json_t *entry = json_pack("{so sn sn sn sn sn sn sn}", "dataset", sm_json_string(name), "shape",
                              "dtype", "dims", "chunks", "shards", "compression", "stored_bytes");
    sm_error reason;
    if (put_facts(entry, source, name, &reason) != SM_OK)
        json_object_set_new(entry, "unreadable", sm_json_string(reason.message));
    return entry;
}

static sm_status gather(const char *path, json_t **listing, sm_error *err)
{
    sm_source *source = NULL;
    SM_TRY(sm_source_open(path, &source, err));
    sm_arena arena = {0};
    sm_names names = {0};
    sm_status rc = source->ops->list(source, &arena, &names, err);
    json_t *arrays = json_array();
    for (size_t i = 0; rc == SM_OK && i < names.count; i++)
        if (json_array_append_new(arrays, array_json(source, names.items[i])) != 0)
            rc = sm_fail_memory(err);
    *listing = json_pack("{so ss so}", "path", sm_json_string(path), "format",
                         sm_format_name(source->format), "arrays", arrays);
    if (rc == SM_OK && !*listing) rc = sm_fail_memory(err);
    sm_arena_free(&arena);
    sm_source_close(source);
    return rc;
}

static void add_line(sm_text *out, const char *label, const char *value)
{
    if (!*value) return;
    sm_text_print(out, "  %-12s ", label);
    sm_console_append(out, value);
    sm_text_print(out, "\n");
}

static void add_array(sm_text *out, const json_t *array)
{
    const char *name = sm_field_text(array, "dataset");
    sm_text_print(out, "\n");
    sm_console_append(out, *name ? name : "/");
    sm_text_print(out, "\n");
    add_line(out, "shape", sm_field_shape(array, "shape", "").text);
    add_line(out, "type", sm_field_text(array, "dtype"));
    if (sm_has_dims(array)) {
        sm_text_print(out, "  %-12s ", "dims");
        sm_describe_dims(out, array, sm_console_append);
        sm_text_print(out, "\n");
    }
    if (json_is_integer(json_object_get(array, "stored_bytes"))) {
        add_line(out, "chunks", sm_field_shape(array, "chunks", "none").text);
        add_line(out, "shards", sm_field_shape(array, "shards", "").text);
        add_line(out, "compression", sm_field_text(array, "compression"));
        add_line(out, "stored", sm_field_bytes(array, "stored_bytes").text);
    }
    add_line(out, "unreadable", sm_field_text(array, "unreadable"));
}

static void add_listing(sm_text *out, const json_t *listing)
{
    const json_t *arrays = json_object_get(listing, "arrays");
    sm_console_append(out, sm_field_text(listing, "path"));
    sm_text_print(out, ": %s, %s\n", sm_field_text(listing, "format"),
                  sm_show_count(json_array_size(arrays), "array").text);
    for (size_t i = 0; i < json_array_size(arrays); i++) add_array(out, json_array_get(arrays, i));
}

static sm_status add_json(sm_text *out, const json_t *listing, sm_error *err)
{
    char *text = json_dumps(listing, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    if (!text) return sm_fail_memory(err);
    sm_text_print(out, "%s\n", text);
    free(text);
    return SM_OK;
}

sm_status sm_command_info(const sm_arguments *args, sm_text *out, sm_error *err)
{
    sm_hdf5_start();
    json_t *listing = NULL;
    sm_status rc = sm_as_invalid(gather(args->path, &listing, err), err);
    if (rc == SM_OK && args->json)
        rc = add_json(out, listing, err);
    else if (rc == SM_OK)
        add_listing(out, listing);
    json_decref(listing);
    return rc;
}
