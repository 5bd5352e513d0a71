/* Classic netCDF files as sources. Every variable is flat, so nothing stays open. */
#include "format/backend.h"
#include "format/classic/header.h"

#include <stdlib.h>
#include <string.h>

/* The header does not state its size, so ever more of the file is read until it is whole. */
#define FIRST_READ_BYTES (16 * SM_KIB)
#define HEADER_LIMIT_BYTES (64 * SM_MIB)

typedef struct {
    sm_source base;
    sm_arena arena;
    const char *path;
    uint64_t stamp;
    sm_classic_header header;
} classic_file;

typedef struct {
    sm_array base;
    const sm_classic_variable *variable;
} classic_array;

static const sm_classic_variable *find_variable(const sm_source *source, const char *name)
{
    const sm_classic_header *header = &((const classic_file *)source)->header;
    for (uint64_t i = 0; i < header->variable_count; i++)
        if (strcmp(header->variables[i].name, name) == 0) return &header->variables[i];
    return NULL;
}

/* The copies outlive the file. */
static sm_status copy_attrs(const sm_attrs *from, sm_arena *arena, sm_attrs *to, sm_error *err)
{
    *to = (sm_attrs){0};
    for (size_t i = 0; i < from->count; i++) {
        sm_attr attr = from->items[i];
        SM_TRY(sm_arena_print(arena, &attr.name, err, "%s", attr.name));
        if (attr.type == SM_TEXT) {
            SM_TRY(sm_attrs_put_text(to, arena, attr.name, *(const char *const *)attr.values, err));
            continue;
        }
        if (attr.type != SM_TYPE_NONE) {
            attr.values = sm_arena_copy(arena, attr.values, attr.count * sm_type_bytes(attr.type));
            if (!attr.values) return sm_fail_memory(err);
        }
        SM_TRY(sm_attrs_put(to, arena, &attr, err));
    }
    return SM_OK;
}

static void classic_close(sm_source *source)
{
    sm_arena_free(&((classic_file *)source)->arena);
    free(source);
}

static sm_status classic_list(sm_source *source, sm_arena *arena, sm_names *names, sm_error *err)
{
    const sm_classic_header *header = &((classic_file *)source)->header;
    SM_TRY(SM_NEW(arena, names->items, header->variable_count, err));
    names->count = header->variable_count;
    for (size_t i = 0; i < names->count; i++)
        SM_TRY(sm_arena_print(arena, &names->items[i], err, "%s", header->variables[i].name));
    sm_names_sort(names);
    return SM_OK;
}

static bool classic_has(sm_source *source, const char *name)
{
    return find_variable(source, name) != NULL;
}

static sm_status classic_attrs(sm_source *source, sm_arena *arena, sm_attrs *attrs, sm_error *err)
{
    return copy_attrs(&((classic_file *)source)->header.attrs, arena, attrs, err);
}

static sm_status describe(const classic_file *file, const sm_classic_variable *v,
                          sm_array_info *info, sm_error *err)
{
    if (v->ndim > SM_MAX_DIMS)
        return sm_fail(err, SM_INVALID, "it has over %d axes, which is the limit", SM_MAX_DIMS);
    *info = (sm_array_info){.type = v->type,
                            .ndim = (int)v->ndim,
                            .layout = SM_LAYOUT_FLAT,
                            .offset = v->offset,
                            .record_axes = v->in_records,
                            .record_bytes = v->in_records ? file->header.record_bytes : 0,
                            .swapped = sm_type_bytes(v->type) > 1,
                            .stamp = file->stamp};
    for (int a = 0; a < info->ndim; a++) info->shape[a] = v->dims[a]->length;
    sm_info_one_chunk(info);
    return sm_info_check_size(info, sm_type_bytes(v->type), err);
}

static sm_status classic_open_array(sm_source *source, const char *name, sm_array_info *info,
                                    sm_array **out, sm_error *err)
{
    const classic_file *file = (classic_file *)source;
    const sm_classic_variable *variable = find_variable(source, name);
    *out = NULL;
    if (!variable) return sm_fail_no_array(source, file->path, name, err);
    SM_TRY(sm_in_array(describe(file, variable, info, err), file->path, name, err));
    classic_array *array = malloc(sizeof *array);
    if (!array) return sm_fail_memory(err);
    *array = (classic_array){.base.source = source, .variable = variable};
    sm_stamps_add(&array->base.stamps, file->path, file->stamp);
    *out = &array->base;
    return SM_OK;
}

static void classic_close_array(sm_array *array)
{
    sm_stamps_free(&array->stamps);
    free(array);
}

static sm_status classic_labels(sm_array *array, sm_arena *arena, sm_array_labels *labels,
                                sm_error *err)
{
    const sm_classic_variable *v = ((classic_array *)array)->variable;
    /* The file does not say whether it was filled, but that is netCDF's default. */
    *labels = (sm_array_labels){.prefilled = !sm_attrs_find(&v->attrs, "_FillValue")};
    for (uint64_t a = 0; a < v->ndim; a++)
        if (sm_is_axis_name(v->dims[a]->name))
            SM_TRY(sm_arena_print(arena, &labels->dims[a], err, "%s", v->dims[a]->name));
    return copy_attrs(&v->attrs, arena, &labels->attrs, err);
}

static sm_status classic_storage(sm_array *array, sm_array_storage *storage, sm_error *err)
{
    (void)err;
    const sm_classic_variable *v = ((classic_array *)array)->variable;
    *storage =
        (sm_array_storage){.compression = {"none"},
                           .stored_bytes = v->bytes * (v->in_records ? v->dims[0]->length : 1)};
    return SM_OK;
}

static const sm_source_ops classic_ops = {.close = classic_close,
                                          .list = classic_list,
                                          .has = classic_has,
                                          .attrs = classic_attrs,
                                          .open_array = classic_open_array,
                                          .close_array = classic_close_array,
                                          .check_readable = sm_always_readable,
                                          .labels = classic_labels,
                                          .storage = classic_storage};

static sm_status read_header(classic_file *file, const sm_blob *blob, sm_error *err)
{
    const uint64_t most_bytes = sm_min(blob->stat.bytes, HEADER_LIMIT_BYTES);
    sm_text start = {0};
    sm_status rc;
    bool wants_more;
    do {
        const uint64_t had = start.size,
                       more = sm_min(sm_max(FIRST_READ_BYTES, 7 * had), most_bytes - had);
        void *room = sm_text_extend(&start, more);
        wants_more = false;
        rc = room ? sm_blob_read(blob, room, more, had, err) : sm_fail_memory(err);
        if (rc != SM_OK) break;
        sm_arena_free(&file->arena);
        rc = sm_classic_header_parse(start.data, start.size, blob->stat.bytes, &file->arena,
                                     &file->header, &wants_more, err);
        rc = sm_in_array(rc, blob->path, "", err);
    } while (wants_more && start.size < most_bytes);
    sm_text_free(&start);
    return rc;
}

sm_status sm_classic_source_open(const sm_blob *blob, sm_source **source, sm_error *err)
{
    classic_file *file = malloc(sizeof *file);
    if (!file) return sm_fail_memory(err);
    *file = (classic_file){.base = {&classic_ops, SM_FORMAT_NETCDF3}, .stamp = blob->stat.stamp};
    sm_status rc = read_header(file, blob, err);
    if (rc == SM_OK) rc = sm_arena_print(&file->arena, &file->path, err, "%s", blob->path);
    if (rc == SM_OK)
        *source = &file->base;
    else
        classic_close(&file->base);
    return rc;
}
