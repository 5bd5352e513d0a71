/* The `info` command: the arrays of some files or stores, gathered as JSON and shown either way. */
#include "catalog/files.h"
#include "catalog/range.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "format/hdf5/library.h"
#include "format/zarr/store.h"
#include "kernel/cpu.h"
#include "plan/overview.h"
#include "storage/storage.h"

#include <stdlib.h>

enum { MOST_TO_SORT_OUT = 500 }; /* arrays, of which each is asked about each */

/* One file while it is looked at. */
typedef struct {
    const char *path;
    sm_reader *reader;
    sm_source *source;
    sm_arena arena;
    sm_names names;
    sm_array_labels *labels; /* of each array */
} file;

static json_t *shape_json(int ndim, const uint64_t *shape)
{
    json_t *list = json_array();
    for (int a = 0; a < ndim; a++) json_array_append_new(list, json_integer((json_int_t)shape[a]));
    return list;
}

/* Zarr's form of them, which leaves _FillValue out. */
static json_t *attrs_json(const sm_attrs *attrs)
{
    json_t *json = sm_zarr_attrs_json(attrs);
    const sm_attr *fill = sm_attrs_find(attrs, "_FillValue");
    if (!fill) return json;
    sm_attr renamed = *fill;
    renamed.name = "fill";
    json_t *alone = sm_zarr_attrs_json(&(sm_attrs){&renamed, 1});
    json_object_set(json, fill->name, json_object_get(alone, renamed.name));
    json_decref(alone);
    return json;
}

static void put_labels(json_t *entry, const sm_array_labels *labels, int ndim)
{
    json_t *dims = json_array();
    for (int a = 0; a < ndim; a++)
        json_array_append_new(dims,
                              labels->dims[a] ? sm_json_string(labels->dims[a]) : json_null());
    json_object_set_new(entry, "dims", dims);
    for (const char *const *key = (const char *const[]){"units", "calendar", NULL}; *key; key++)
        if (sm_attrs_text(&labels->attrs, *key))
            json_object_set_new(entry, *key, sm_json_string(sm_attrs_text(&labels->attrs, *key)));
    json_object_set_new(entry, "attrs", attrs_json(&labels->attrs));
}

static sm_status put_storage(json_t *entry, sm_array *array, int ndim, sm_error *err)
{
    sm_array_storage storage = {0};
    SM_TRY(array->source->ops->storage(array, &storage, err));
    if (storage.chunked) json_object_set_new(entry, "chunks", shape_json(ndim, storage.chunk));
    if (storage.sharded) json_object_set_new(entry, "shards", shape_json(ndim, storage.shard));
    json_object_set_new(entry, "compression", sm_json_string(storage.compression.text));
    if (storage.stored_bytes != UINT64_MAX)
        json_object_set_new(entry, "stored_bytes", json_integer((json_int_t)storage.stored_bytes));
    return SM_OK;
}

/* Puts in all that can be found, and gives the most telling reason why it cannot be read. */
static sm_status put_facts(json_t *entry, file *f, size_t index, sm_error *err)
{
    const sm_source_ops *ops = f->source->ops;
    sm_array_info info = {0};
    sm_array *array = NULL;
    SM_TRY(ops->open_array(f->source, f->names.items[index], &info, &array, err));
    json_object_set_new(entry, "shape", shape_json(info.ndim, info.shape));
    json_object_set_new(entry, "dtype",
                        sm_json_string(info.type ? sm_type_name(info.type) : info.stored_as.text));
    sm_status rc = ops->labels(array, &f->arena, &f->labels[index], err);
    if (rc != SM_OK) f->labels[index] = (sm_array_labels){0};
    put_labels(entry, &f->labels[index], info.ndim);
    if (put_storage(entry, array, info.ndim, err) != SM_OK) rc = err->code;
    if (ops->check_readable(array, err) != SM_OK) rc = err->code;
    sm_array_close(array);
    return rc;
}

static json_t *array_json(file *f, size_t index)
{
    json_t *entry =
        json_pack("{so sn sn sn sn sn sn sn}", "dataset", sm_json_string(f->names.items[index]),
                  "shape", "dtype", "dims", "chunks", "shards", "compression", "stored_bytes");
    sm_error reason;
    if (put_facts(entry, f, index, &reason) != SM_OK)
        json_object_set_new(entry, "unreadable", sm_json_string(reason.message));
    return entry;
}

static bool is_coordinate(const file *f, size_t index)
{
    const char *name = sm_last_part(f->names.items[index]);
    bool found = sm_same_text(f->labels[index].dims[0], name);
    for (size_t i = 0; i < f->names.count && f->names.count <= MOST_TO_SORT_OUT; i++)
        found |= i != index && *name && sm_refers_to(&f->labels[i].attrs, name);
    return found;
}

static void put_range(json_t *entry, file *f, size_t index)
{
    sm_description array;
    sm_coordinate_range range = {0};
    sm_error reason;
    if (json_object_get(entry, "unreadable")) return;
    if (sm_describe_label(&f->reader->handles, f->path, f->names.items[index], &f->arena, &array,
                          &reason) != SM_OK ||
        sm_array_range(f->reader, &array, &f->arena, &range, &reason) != SM_OK)
        json_object_set_new(entry, "unreadable", sm_json_string(reason.message));
    else if (range.first)
        json_object_set_new(entry, "range", sm_json_range(&range));
}

static sm_status fill_listing(file *f, json_t **listing, sm_error *err)
{
    SM_TRY(sm_source_open(f->path, &f->source, err));
    SM_TRY(f->source->ops->list(f->source, &f->arena, &f->names, err));
    SM_TRY(SM_NEW(&f->arena, f->labels, f->names.count, err));
    sm_attrs attrs = {0};
    sm_error ignored; /* the arrays are worth listing without them */
    if (f->source->ops->attrs(f->source, &f->arena, &attrs, &ignored) != SM_OK) attrs.count = 0;
    json_t *arrays = json_array();
    *listing = json_pack("{so ss so so*}", "path", sm_json_string(f->path), "format",
                         sm_format_name(f->source->format), "arrays", arrays, "attrs",
                         sm_zarr_attrs_json(&attrs));
    if (!*listing) return sm_fail_memory(err);
    for (size_t i = 0; i < f->names.count; i++)
        if (json_array_append_new(arrays, array_json(f, i)) != 0) return sm_fail_memory(err);
    for (size_t i = 0; i < f->names.count; i++) {
        if (!is_coordinate(f, i)) continue;
        json_object_set_new(json_array_get(arrays, i), "coordinate", json_true());
        put_range(json_array_get(arrays, i), f, i);
    }
    return SM_OK;
}

/* The caller releases `*listing`, also after a failure. */
static sm_status gather(const char *path, sm_reader *reader, json_t **listing, sm_error *err)
{
    file f = {path, reader, .source = NULL};
    *listing = NULL;
    const sm_status rc = fill_listing(&f, listing, err);
    sm_reader_release(reader);
    sm_source_close(f.source);
    sm_arena_free(&f.arena);
    return rc;
}

static void put_comparison(json_t *listing, sm_files files, json_t *differences)
{
    json_t *paths = json_array(), *list = json_array();
    for (uint64_t i = 0; i < files.count; i++)
        json_array_append_new(paths, sm_json_string(files.paths[i]));
    for (void *at = json_object_iter(differences); at; at = json_object_iter_next(differences, at))
        json_array_append(list, json_object_iter_value(at));
    json_object_set_new(listing, "files", paths);
    json_object_set_new(listing, "differences", list);
}

/* The listing of the first file that can be read. Fails if there is none. */
static sm_status gather_all(sm_files files, json_t **first, sm_error *err)
{
    sm_kernels kernels;
    sm_kernels_init(&kernels, sm_cpu_features());
    sm_reader reader = {.kernels = &kernels};
    json_t *differences = json_object();
    for (uint64_t i = 0; i < files.count; i++) {
        sm_error later, *fault = i ? &later : err;
        json_t *listing;
        if (gather(files.paths[i], &reader, &listing, fault) != SM_OK) {
            json_decref(listing);
            listing = json_pack("{so so}", "path", sm_json_string(files.paths[i]), "unreadable",
                                sm_json_string(fault->message));
        } else if (!*first) {
            *first = listing;
            continue;
        }
        sm_listing_compare(*first, listing, differences);
        json_decref(listing);
    }
    if (*first && files.count > 1) put_comparison(*first, files, differences);
    json_decref(differences);
    return *first ? SM_OK : err->code;
}

static void drop_attrs(json_t *listing)
{
    const json_t *arrays = json_object_get(listing, "arrays");
    json_object_del(listing, "attrs");
    for (size_t i = 0; i < json_array_size(arrays); i++)
        json_object_del(json_array_get(arrays, i), "attrs");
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
    sm_arena arena = {0};
    sm_files files;
    json_t *listing = NULL;
    sm_status rc = sm_files_match(args->patterns, args->pattern_count, "info", &arena, &files, err);
    if (rc == SM_OK) rc = gather_all(files, &listing, err);
    rc = sm_as_invalid(sm_storage_check(rc, err), err);
    sm_storage_end();
    if (!args->attrs) drop_attrs(listing);
    if (rc == SM_OK && args->json)
        rc = add_json(out, listing, err);
    else if (rc == SM_OK)
        sm_listing_describe(out, listing);
    json_decref(listing);
    sm_arena_free(&arena);
    return rc;
}
