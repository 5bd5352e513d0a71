/* What a dataset's type and storage say of its values, where no attribute does. */
#include "format/hdf5/reading.h"

#include "format/unpack.h"

#include <ctype.h>
#include <string.h>

/* Old netCDF-4 files are marked on some of their variables alone, or only by their fill values. */
static bool is_netcdf_variable(const sm_hdf5_array *array, bool has_default_fill)
{
    if (array->base.source->format == SM_FORMAT_NETCDF4) return true;
    return array->has_attrs && (H5Aexists(array->id, "_Netcdf4Dimid") > 0 ||
                                H5Aexists(array->id, "_Netcdf4Coordinates") > 0 ||
                                (has_default_fill && H5Aexists(array->id, "DIMENSION_LIST") > 0));
}

/* The default fill value, in the byte order that the dataset is read in. */
static bool default_fill(const sm_hdf5_array *array, uint64_t *bits)
{
    if (!sm_netcdf_default_fill(array->info.type, bits)) return false;
    if (array->info.swapped) sm_swap_bytes(bits, bits, 1, array->info.type);
    return true;
}

sm_status sm_hdf5_imply_fill(sm_hdf5_array *array, sm_error *err)
{
    const sm_type type = array->info.type;
    uint64_t bits;
    if (!sm_netcdf_default_fill(type, &bits) || !is_netcdf_variable(array, false)) return SM_OK;
    sm_arena arena = {0};
    sm_attr fill;
    long double number;
    const sm_status rc = sm_hdf5_attr_read(array->id, "_FillValue", &arena, &fill, err);
    if (rc == SM_OK && fill.count == 1 && sm_attr_number(&fill, 0, &number))
        (void)sm_value_set(type, &bits, number);
    sm_arena_free(&arena);
    if (array->info.swapped) sm_swap_bytes(&bits, &bits, 1, type);
    memcpy(array->fill, &bits, sm_type_bytes(type));
    return rc;
}

static bool has_unwritten(const sm_hdf5_array *array)
{
    const sm_array_info *info = &array->info;
    if (memcmp(array->extent, info->shape, (size_t)info->ndim * sizeof *info->shape) != 0)
        return true;
    const sm_box whole = sm_box_whole(info->ndim, info->shape);
    if (info->layout == SM_LAYOUT_FLAT || sm_box_volume(&whole) == 0) return false;
    if (array->layout == H5D_CONTIGUOUS) return H5Dget_storage_size(array->id) == 0;
    /* Counting chunks takes a walk through their index. A float's fill value tells by itself. */
    if (array->layout != H5D_CHUNKED || !sm_type_is_integer(info->type)) return false;

    hsize_t chunk[H5S_MAX_RANK], stored = 0;
    const hid_t space = H5Dget_space(array->id);
    const bool counted = H5Pget_chunk(array->creation, H5S_MAX_RANK, chunk) == info->ndim &&
                         H5Dget_num_chunks(array->id, space, &stored) >= 0;
    sm_hdf5_close(space);
    uint64_t count = 1;
    for (int a = 0; counted && a < info->ndim; a++)
        count = sm_mul(count, sm_ceil_div(info->shape[a], chunk[a]));
    return counted && stored < count;
}

static void find_unwritten(const sm_hdf5_array *array, sm_array_labels *labels)
{
    uint64_t wanted, set = 0;
    H5D_fill_value_t state;
    if (sm_attrs_find(&labels->attrs, "_FillValue") || !default_fill(array, &wanted) ||
        H5Pfill_value_defined(array->creation, &state) < 0)
        return;
    const bool own = state == H5D_FILL_VALUE_USER_DEFINED;
    if (own && (H5Pget_fill_value(array->creation, array->form.memory, &set) < 0 || set != wanted))
        return;
    labels->prefilled = is_netcdf_variable(array, own);
    labels->unwritten = labels->prefilled && has_unwritten(array);
}

/* Gives the members' values, and appends their names with spaces between. */
static sm_status list_members(const sm_hdf5_array *array, sm_arena *arena, sm_attr *values,
                              sm_text *names, sm_error *err)
{
    const uint64_t item_bytes = sm_type_bytes(values->type);
    unsigned char *codes;
    SM_TRY(SM_NEW(arena, codes, values->count * item_bytes, err));
    values->values = codes;
    for (unsigned i = 0; i < values->count; i++) {
        char *name = H5Tget_member_value(array->form.memory, i, codes + i * item_bytes) < 0
                         ? NULL
                         : H5Tget_member_name(array->form.memory, i);
        if (!name) return sm_fail_hdf5(err, "cannot read the members of its enumeration");
        for (char *c = name; *c; c++)
            if (isspace((unsigned char)*c)) *c = '_';
        if (i > 0) sm_text_append(names, " ", 1);
        sm_text_append_utf8(names, name);
        H5free_memory(name);
    }
    if (array->info.swapped) sm_swap_bytes(codes, codes, values->count, values->type);
    return sm_text_check(names, err);
}

/* An enumeration is read as integers, so its members become CF's flags. */
static sm_status put_members(const sm_hdf5_array *array, sm_arena *arena, sm_attrs *attrs,
                             sm_error *err)
{
    if (!sm_type_is_integer(array->info.type) || H5Tget_class(array->form.memory) != H5T_ENUM ||
        sm_attrs_find(attrs, "flag_meanings"))
        return SM_OK;
    const int count = H5Tget_nmembers(array->form.memory);
    if (count <= 0) return SM_OK;
    sm_attr values = {.name = "flag_values", .type = array->info.type, .count = (uint64_t)count};
    sm_text names = {0};
    sm_status rc = list_members(array, arena, &values, &names, err);
    if (rc == SM_OK) rc = sm_attrs_put(attrs, arena, &values, err);
    if (rc == SM_OK) rc = sm_attrs_put_text(attrs, arena, "flag_meanings", names.data, err);
    sm_text_free(&names);
    return rc;
}

sm_status sm_hdf5_imply_labels(const sm_hdf5_array *array, sm_arena *arena, sm_array_labels *labels,
                               sm_error *err)
{
    if (array->has_attrs || array->base.source->format == SM_FORMAT_NETCDF4)
        find_unwritten(array, labels);
    return put_members(array, arena, &labels->attrs, err);
}
