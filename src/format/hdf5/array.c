/* Describing a dataset, and choosing how to read it. */
#include "format/hdf5/reading.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(H5S_MAX_RANK <= SM_MAX_DIMS, "every dataspace must fit a box");

/* The library's buffers for converting types and for gathering small reads. */
#define LIBRARY_BYTES (2 * SM_MIB)

int sm_hdf5_dataset_extent(hid_t dataset, hsize_t *extent, hsize_t *limits)
{
    const hid_t space = H5Dget_space(dataset);
    if (space < 0) return -1;
    const int ndim = H5Sget_simple_extent_dims(space, extent, limits);
    sm_hdf5_close(space);
    return ndim;
}

static sm_status find_type(sm_hdf5_array *array, sm_error *err)
{
    const sm_hdf5_form *form = &array->form;
    const hid_t stored = H5Dget_type(array->id);
    const sm_status rc = sm_hdf5_form_of(stored, &array->form, err);
    sm_hdf5_close(stored);
    SM_TRY(rc);
    array->info.type = form->type;
    array->info.swapped = form->swapped;
    if (form->type == SM_TEXT && !form->variable) array->info.text_bytes = form->item_bytes;
    sm_phrase_append(&array->info.stored_as, "%s", form->described);
    return SM_OK;
}

static bool has_null_space(hid_t dataset)
{
    const hid_t space = H5Dget_space(dataset);
    const bool null = H5Sget_simple_extent_type(space) == H5S_NULL;
    sm_hdf5_close(space);
    return null;
}

static sm_status find_shape(sm_hdf5_array *array, sm_error *err)
{
    sm_array_info *info = &array->info;
    hsize_t extent[H5S_MAX_RANK], limits[H5S_MAX_RANK];
    info->ndim = sm_hdf5_dataset_extent(array->id, extent, limits);
    if (info->ndim < 0) return sm_fail_hdf5(err, "cannot read its shape");
    if (info->ndim == 0 && has_null_space(array->id)) {
        info->type = SM_TYPE_NONE;
        info->stored_as = (sm_phrase){"a null dataspace"};
    }
    sm_axes unlimited = 0;
    for (int a = 0; a < info->ndim; a++) {
        info->shape[a] = array->extent[a] = extent[a];
        if (limits[a] == H5S_UNLIMITED) unlimited |= sm_axis_bit(a);
    }
    if (!unlimited || !array->has_attrs || array->depth > 0) return SM_OK;
    return sm_hdf5_lengthen(array, unlimited, err);
}

/* The files between the first and the last, whose links could be turned elsewhere. */
static void stamp_links(sm_hdf5_array *array)
{
    sm_hdf5_trail trail = {.stamps = &array->base.stamps};
    sm_hdf5_follow(sm_hdf5_file_of(array)->id, array->link, &trail);
}

/* An external link, also one to a group on the way, puts the dataset in another file. */
static sm_status find_file(sm_hdf5_array *array, sm_error *err)
{
    const sm_hdf5_file *file = sm_hdf5_file_of(array);
    sm_path path;
    array->info.stamp = file->stamp;
    sm_stamps_add(&array->base.stamps, file->path, file->stamp);
    if (H5Fget_name(array->id, path.text, sizeof path.text) < 0)
        return sm_fail_hdf5(err, "cannot find its file");
    if (strcmp(path.text, file->path) == 0) return SM_OK;
    array->info.stamp = sm_path_stamp(file->stamp, path.text);
    sm_stamps_add(&array->base.stamps, path.text, sm_path_stamp(0, path.text));
    stamp_links(array);
    array->elsewhere = strdup(path.text);
    return array->elsewhere ? SM_OK : sm_fail_memory(err);
}

static sm_status find_fill(sm_hdf5_array *array, sm_error *err)
{
    if (array->info.type == SM_TYPE_NONE || array->info.type == SM_TEXT) return SM_OK;
    H5D_fill_value_t state;
    if (H5Pfill_value_defined(array->creation, &state) < 0 ||
        (state == H5D_FILL_VALUE_USER_DEFINED &&
         H5Pget_fill_value(array->creation, array->form.memory, array->fill) < 0))
        return sm_fail_hdf5(err, "cannot read its fill value");
    return state == H5D_FILL_VALUE_USER_DEFINED ? SM_OK : sm_hdf5_imply_fill(array, err);
}

static uint64_t item_bytes_of(const sm_hdf5_array *array)
{
    return sm_max(array->form.item_bytes, sm_type_bytes(array->info.type));
}

static void read_in_pieces(sm_hdf5_array *array)
{
    sm_array_info *info = &array->info;
    info->layout = SM_LAYOUT_PARTIAL;
    info->work_bytes = LIBRARY_BYTES;
    sm_shape_shrink(info->ndim, info->chunk, sm_axes_all(info->ndim),
                    sm_max(1, SM_PIECE_BYTES / item_bytes_of(array)));
}

static sm_status study_contiguous(sm_hdf5_array *array, sm_error *err)
{
    sm_array_info *info = &array->info;
    const bool external = H5Pget_external_count(array->creation) != 0;
    H5D_space_status_t state;
    if (H5Dget_space_status(array->id, &state) < 0)
        return sm_fail_hdf5(err, "cannot find its values");
    array->unallocated = !external && state != H5D_SPACE_STATUS_ALLOCATED;
    if (external || !array->form.exact || array->elsewhere || info->type == SM_TYPE_NONE ||
        state != H5D_SPACE_STATUS_ALLOCATED) {
        read_in_pieces(array);
        SM_TRY(find_fill(array, err));
        return external ? sm_hdf5_external_study(array, err) : SM_OK;
    }
    const uint64_t bytes = array->form.item_bytes * sm_product(info->ndim, info->shape);
    info->layout = SM_LAYOUT_FLAT;
    info->offset = H5Dget_offset(array->id);
    if (sm_add(info->offset, bytes) > sm_hdf5_file_of(array)->bytes ||
        H5Dget_storage_size(array->id) < bytes)
        return sm_fail(err, SM_INVALID, "the file is cut short or damaged");
    return SM_OK;
}

static sm_status find_chunk(const sm_hdf5_array *array, uint64_t *chunk, sm_error *err)
{
    hsize_t found[H5S_MAX_RANK];
    if (H5Pget_chunk(array->creation, H5S_MAX_RANK, found) != array->info.ndim)
        return sm_fail_hdf5(err, "cannot read the shape of its chunks");
    for (int a = 0; a < array->info.ndim; a++) chunk[a] = found[a];
    return SM_OK;
}

/* Finding a chunk's address takes a scan of the index, which only few large chunks repay. */
static bool worth_hinting(const sm_hdf5_array *array, uint64_t chunk_bytes)
{
    const sm_box whole = sm_box_whole(array->info.ndim, array->extent);
    if (sm_hdf5_file_of(array)->blob.path) return true;
    return !array->elsewhere && chunk_bytes >= 64 * SM_KIB &&
           sm_grid_count(&whole, array->info.chunk) <= 1024;
}

static sm_status study_chunked(sm_hdf5_array *array, sm_error *err)
{
    sm_array_info *info = &array->info;
    unsigned options = 0;
    if (H5Pget_chunk_opts(array->creation, &options) < 0)
        return sm_fail_hdf5(err, "cannot read the layout of its chunks");
    array->plain_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    info->layout = SM_LAYOUT_CHUNKED;
    SM_TRY(find_fill(array, err));
    SM_TRY(sm_hdf5_pipeline_study(array, err));

    const uint64_t bytes = item_bytes_of(array) * sm_product(info->ndim, info->chunk);
    if (bytes > SM_WHOLE_CHUNK_BYTES && H5Pget_nfilters(array->creation) == 0) {
        array->raw = false;
        read_in_pieces(array);
        return SM_OK;
    }
    /* The library holds a filter's input and output, and grows the output by doubling. */
    info->work_bytes =
        array->raw ? sm_chain_work_bytes(&array->chain, bytes) : 4 * bytes + LIBRARY_BYTES;
    array->hinted = worth_hinting(array, bytes);
    return SM_OK;
}

static sm_status study_layout(sm_hdf5_array *array, sm_error *err)
{
    if (array->layout == H5D_CONTIGUOUS) return study_contiguous(array, err);
    if (array->layout == H5D_CHUNKED) return study_chunked(array, err);
    read_in_pieces(array);
    SM_TRY(find_fill(array, err));
    return array->layout == H5D_VIRTUAL ? sm_hdf5_virtual_study(array, err) : SM_OK;
}

static sm_status describe(sm_hdf5_array *array, sm_error *err)
{
    SM_TRY(find_file(array, err));
    SM_TRY(find_type(array, err));
    SM_TRY(find_shape(array, err));
    array->creation = H5Dget_create_plist(array->id);
    array->layout = array->creation < 0 ? H5D_LAYOUT_ERROR : H5Pget_layout(array->creation);
    if (array->layout < 0) return sm_fail_hdf5(err, "cannot read its layout");
    array->info.borrowed = array->elsewhere || array->layout == H5D_VIRTUAL;
    sm_info_one_chunk(&array->info);
    if (array->layout == H5D_CHUNKED) SM_TRY(find_chunk(array, array->info.chunk, err));
    SM_TRY(sm_info_check_size(&array->info, item_bytes_of(array), err));

    /* From here on a failure leaves an array that can be shown, though not read. */
    if (study_layout(array, err) == SM_OK) return SM_OK;
    array->problem = strdup(err->message);
    return array->problem ? SM_OK : sm_fail_memory(err);
}

sm_status sm_hdf5_array_make(sm_hdf5_file *file, hid_t id, const char *name, const char *link,
                             int depth, sm_hdf5_array **array, sm_error *err)
{
    sm_hdf5_array *made = *array = malloc(sizeof *made);
    if (!made) {
        sm_hdf5_close(id);
        return sm_fail_memory(err);
    }
    *made = (sm_hdf5_array){.base.source = &file->base,
                            .id = id,
                            .name = strdup(name),
                            .link = strdup(link),
                            .depth = depth,
                            .has_attrs = sm_hdf5_has_attrs(id)};
    if (file->unclosed)
        made->base.warning =
            "its file is open in a SWMR writer, or that died; it is read as far as "
            "it was flushed";
    if (!made->name || !made->link) return sm_fail_memory(err);
    return describe(made, err);
}

void sm_hdf5_array_close(sm_hdf5_array *array)
{
    if (!array) return;
    sm_hdf5_close(array->form.memory);
    sm_hdf5_close(array->creation);
    sm_hdf5_close(array->id);
    sm_hdf5_close_source(array);
    sm_text_free(&array->mapped);
    sm_stamps_free(&array->base.stamps);
    free(array->name);
    free(array->link);
    free(array->elsewhere);
    free(array->problem);
    free(array);
}

sm_status sm_hdf5_array_check(const sm_hdf5_array *array, sm_error *err)
{
    SM_TRY(sm_info_check_type(&array->info, err));
    return array->problem ? sm_fail(err, SM_INVALID, "%s", array->problem) : SM_OK;
}

sm_status sm_hdf5_array_storage(const sm_hdf5_array *array, sm_array_storage *storage,
                                sm_error *err)
{
    *storage = (sm_array_storage){.chunked = array->layout == H5D_CHUNKED,
                                  .compression = sm_hdf5_pipeline_show(array->creation),
                                  .stored_bytes = H5Dget_storage_size(array->id)};
    return storage->chunked ? find_chunk(array, storage->chunk, err) : SM_OK;
}
