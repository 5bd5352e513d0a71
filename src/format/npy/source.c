/* NumPy's .npy files: one flat array without a name. Nothing stays open. */
#include "format/backend.h"
#include "format/npy/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HEADER_LIMIT_BYTES SM_MIB

typedef struct {
    sm_source base;
    sm_array array;
    sm_dtype dtype;
    sm_array_info info;
    uint64_t file_bytes;
    char path[];
} npy_file;

static npy_file *file_of(sm_array *array)
{
    return (npy_file *)array->source;
}

static void npy_close(sm_source *source)
{
    sm_stamps_free(&((npy_file *)source)->array.stamps);
    free(source);
}

static sm_status npy_open_array(sm_source *source, const char *name, sm_array_info *info,
                                sm_array **array, sm_error *err)
{
    npy_file *file = (npy_file *)source;
    *array = NULL;
    if (*name) return sm_fail_no_array(source, file->path, name, err);
    *info = file->info;
    *array = &file->array;
    return SM_OK;
}

static sm_status npy_check_readable(sm_array *array, sm_error *err)
{
    const npy_file *file = file_of(array);
    return sm_in_array(sm_info_check_type(&file->info, err), file->path, "", err);
}

static sm_status npy_labels(sm_array *array, sm_arena *arena, sm_array_labels *labels,
                            sm_error *err)
{
    *labels = (sm_array_labels){0};
    return sm_dtype_put_attrs(&file_of(array)->dtype, arena, &labels->attrs, err);
}

static sm_status npy_storage(sm_array *array, sm_array_storage *storage, sm_error *err)
{
    (void)err;
    const npy_file *file = file_of(array);
    *storage = (sm_array_storage){.compression = {"none"},
                                  .stored_bytes = file->file_bytes - file->info.offset};
    return SM_OK;
}

/* Text is read only for labels, and the one array of a .npy file labels no other. */
static sm_status npy_read_text(sm_array *array, uint64_t limit_bytes, sm_arena *arena,
                               const char ***texts, sm_error *err)
{
    (void)limit_bytes, (void)arena, (void)texts;
    return sm_fail(err, SM_INVALID, "%s holds strings, not numbers", file_of(array)->path);
}

static const sm_source_ops npy_ops = {.close = npy_close,
                                      .list = sm_nameless_list,
                                      .has = sm_nameless_has,
                                      .attrs = sm_nameless_attrs,
                                      .open_array = npy_open_array,
                                      .close_array = sm_nameless_close,
                                      .check_readable = npy_check_readable,
                                      .labels = npy_labels,
                                      .storage = npy_storage,
                                      .read_text = npy_read_text};

/* Finds where the header's text begins, and where the values do. */
static sm_status read_preamble(npy_file *file, const sm_blob *blob, uint64_t *start, sm_error *err)
{
    unsigned char preamble[12];
    SM_TRY(sm_blob_read(blob, preamble, sizeof preamble, 0, err));
    const int version = preamble[6];
    if (version < 1 || version > 3)
        return sm_fail(err, SM_INVALID, "%s has .npy version %d; slabmill reads 1 to 3", file->path,
                       version);
    uint32_t length = 0;
    *start = version == 1 ? 10 : 12;
    memcpy(&length, preamble + 8, *start - 8);
    if (length > HEADER_LIMIT_BYTES)
        return sm_fail(err, SM_INVALID, "%s: its .npy header is damaged", file->path);
    file->info.offset = *start + length;
    return SM_OK;
}

static sm_status read_header(npy_file *file, const sm_blob *blob, sm_error *err)
{
    uint64_t start;
    SM_TRY(read_preamble(file, blob, &start, err));
    char *text = calloc(file->info.offset - start + 1, 1);
    if (!text) return sm_fail_memory(err);
    sm_status rc = sm_blob_read(blob, text, file->info.offset - start, start, err);
    if (rc == SM_OK) {
        rc = sm_npy_header_parse(text, &file->dtype, &file->info, err);
        rc = sm_in_array(rc, file->path, "", err);
    }
    free(text);
    return rc;
}

static sm_status check_length(const npy_file *file, sm_error *err)
{
    const sm_array_info *info = &file->info;
    const uint64_t bytes =
        info->offset + file->dtype.item_bytes * sm_product(info->ndim, info->shape);
    if (info->type == SM_TYPE_NONE || bytes <= file->file_bytes) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s is cut short: it has %" PRIu64 " bytes, and its shape %s needs %" PRIu64,
                   file->path, file->file_bytes, sm_show_shape(info->ndim, info->shape).text,
                   bytes);
}

sm_status sm_npy_source_open(sm_blob *blob, sm_source **source, sm_error *err)
{
    const char *path = blob->path;
    const size_t path_bytes = strlen(path) + 1;
    npy_file *file = calloc(1, sizeof *file + path_bytes);
    if (!file) return sm_fail_memory(err);
    memcpy(file->path, path, path_bytes);
    file->base = (sm_source){&npy_ops, SM_FORMAT_NPY};
    file->array.source = &file->base;
    file->file_bytes = blob->stat.bytes;
    file->info.layout = SM_LAYOUT_FLAT;
    file->info.stamp = blob->stat.stamp;
    sm_stamps_add(&file->array.stamps, path, file->info.stamp);

    sm_status rc = read_header(file, blob, err);
    if (rc == SM_OK) rc = check_length(file, err);
    if (rc == SM_OK)
        *source = &file->base;
    else
        npy_close(&file->base);
    return rc;
}
