/* TIFF files as sources: one array without a name, whose pages are found when it is asked for. */
#include "format/backend.h"
#include "format/tiff/layout.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    sm_source base;
    sm_array array;
    sm_blob blob;
    sm_tiff_page page;
    sm_tiff_directory hinted;
    sm_tiff_layout *layout; /* or NULL */
    sm_array_info info;
} tiff_file;

static tiff_file *file_of(sm_array *array)
{
    return (tiff_file *)array->source;
}

static void tiff_close(sm_source *source)
{
    tiff_file *file = (tiff_file *)source;
    sm_tiff_page_release(&file->page);
    sm_stamps_free(&file->array.stamps);
    sm_blob_close(&file->blob);
    free(file->layout);
    free(file);
}

static sm_status find_layout(tiff_file *file, sm_error *err)
{
    if (file->layout) return SM_OK;
    const sm_status rc = sm_tiff_layout_find(&file->page, &file->layout, &file->array.warning, err);
    return sm_in_array(rc, file->blob.path, "", err);
}

static sm_status tiff_list(sm_source *source, sm_arena *arena, sm_names *names, sm_error *err)
{
    SM_TRY(find_layout((tiff_file *)source, err));
    return sm_nameless_list(source, arena, names, err);
}

static sm_status tiff_recall(sm_source *source, const sm_array_info *info, sm_error *err)
{
    tiff_file *file = (tiff_file *)source;
    if (file->layout) return SM_OK;
    file->layout = malloc(info->kept_bytes);
    if (!file->layout) return sm_fail_memory(err);
    memcpy(file->layout, info->kept, info->kept_bytes);
    return SM_OK;
}

static sm_status tiff_open_array(sm_source *source, const char *name, sm_array_info *info,
                                 sm_array **array, sm_error *err)
{
    tiff_file *file = (tiff_file *)source;
    *array = NULL;
    if (*name) return sm_fail_no_array(source, file->blob.path, name, err);
    SM_TRY(find_layout(file, err));
    sm_tiff_describe(file->layout, file->page.stream.big_endian, &file->info);
    file->info.stamp = file->blob.stat.stamp;
    SM_TRY(sm_in_array(sm_info_check_size(&file->info, sm_type_bytes(file->info.type), err),
                       file->blob.path, "", err));
    *info = file->info;
    *array = &file->array;
    return SM_OK;
}

/* TIFF's letters for axes are no names. */
static sm_status tiff_labels(sm_array *array, sm_arena *arena, sm_array_labels *labels,
                             sm_error *err)
{
    (void)array, (void)arena, (void)err;
    *labels = (sm_array_labels){0};
    return SM_OK;
}

static sm_status tiff_storage(sm_array *array, sm_array_storage *storage, sm_error *err)
{
    (void)err;
    const tiff_file *file = file_of(array);
    const sm_tiff_layout *layout = file->layout;
    *storage = (sm_array_storage){.chunked = !layout->plain,
                                  .compression = sm_tiff_show_compression(&layout->form),
                                  .stored_bytes = layout->stored_bytes};
    memcpy(storage->chunk, file->info.chunk, sizeof storage->chunk);
    return SM_OK;
}

static sm_status tiff_fetch(sm_array *array, sm_fetch *fetch, sm_error *err)
{
    tiff_file *file = file_of(array);
    return sm_tiff_fetch(file->layout, &file->info, &file->page, fetch, err);
}

static void tiff_hint(sm_array *array, const uint64_t *index)
{
    tiff_file *file = file_of(array);
    sm_tiff_hint(file->layout, &file->info, &file->page.stream, &file->hinted, index);
}

static const sm_source_ops tiff_ops = {.close = tiff_close,
                                       .list = tiff_list,
                                       .has = sm_nameless_has,
                                       .attrs = sm_nameless_attrs,
                                       .recall = tiff_recall,
                                       .open_array = tiff_open_array,
                                       .close_array = sm_nameless_close,
                                       .check_readable = sm_always_readable,
                                       .labels = tiff_labels,
                                       .storage = tiff_storage,
                                       .fetch = tiff_fetch,
                                       .hint = tiff_hint};

sm_status sm_tiff_source_open(sm_blob *blob, sm_source **source, sm_error *err)
{
    tiff_file *file = calloc(1, sizeof *file);
    if (!file) return sm_fail_memory(err);
    file->base = (sm_source){&tiff_ops, SM_FORMAT_TIFF};
    file->array.source = &file->base;
    file->blob = sm_blob_take(blob);
    sm_stamps_add(&file->array.stamps, file->blob.path, file->blob.stat.stamp);
    sm_status rc = sm_tiff_stream_begin(&file->blob, &file->page.stream, err);
    rc = sm_in_array(rc, file->blob.path, "", err);
    if (rc == SM_OK)
        *source = &file->base;
    else
        tiff_close(&file->base);
    return rc;
}
