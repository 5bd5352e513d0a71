/* Lengthens a stored HDF5 dataset, in the staged copy of its file. */
#include "format/hdf5/pipeline.h"
#include "format/hdf5/writing.h"

#include <hdf5_hl.h>
#include <stdlib.h>
#include <string.h>

static sm_compressor compressor_of(H5Z_filter_t id, const unsigned *values)
{
    switch (id) {
    case H5Z_FILTER_DEFLATE:
        return (sm_compressor){SM_COMPRESS_GZIP, .level = (int)sm_min(values[0], 9)};
    case SM_FILTER_ZSTD:
        return (sm_compressor){SM_COMPRESS_ZSTD, .level = values[0] ? (int)values[0] : 3};
    case SM_FILTER_BLOSC: {
        const bool known = values[6] <= SM_BLOSC_ZSTD && values[6] != SM_BLOSC_LZ4HC + 1;
        return (sm_compressor){SM_COMPRESS_BLOSC, (int)sm_min(values[4], 9),
                               known ? (sm_blosc_codec)values[6] : SM_BLOSC_LZ4,
                               (sm_shuffle)sm_min(values[5], SM_SHUFFLE_BIT)};
    }
    default: return (sm_compressor){0};
    }
}

/* Gives false if there is a filter that we lack, or that might change the old values of the last
 * chunks as they are written again. The target then gets gzip in its place. */
static bool adopt_filters(hid_t creation, sm_target *target)
{
    bool known = true;
    target->compressor = (sm_compressor){0};
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        unsigned flags, values[8] = {0};
        const H5Z_filter_t id = H5Pget_filter2(creation, (unsigned)i, &flags,
                                               &(size_t){SM_COUNT(values)}, values, 0, NULL, NULL);
        const sm_compressor compressor = compressor_of(id, values);
        if (id == H5Z_FILTER_SHUFFLE && i == 0)
            target->growth.shuffled = true;
        else if (id == H5Z_FILTER_SHUFFLE || id == H5Z_FILTER_FLETCHER32)
            target->growth.by_library = true;
        else if (compressor.kind && !target->compressor.kind)
            target->compressor = compressor;
        else
            known = false;
    }
    if (!known && !target->compressor.kind)
        target->compressor = (sm_compressor){SM_COMPRESS_GZIP, .level = 4};
    return known;
}

/* The library can put numbers in another byte order. */
static bool adopt_type(hid_t dataset, sm_target *target)
{
    if (!sm_type_is_number(target->type)) return false;
    const hid_t stored = H5Dget_type(dataset), ours = sm_hdf5_type(target->type);
    const H5T_class_t kind = H5Tget_class(stored);
    const bool same = H5Tequal(stored, ours) > 0,
               swapped = !same && (kind == H5T_INTEGER || kind == H5T_FLOAT) &&
                         H5Tset_order(ours, H5T_ORDER_BE) >= 0 && H5Tequal(stored, ours) > 0;
    target->growth.by_library |= swapped;
    sm_hdf5_close(ours);
    sm_hdf5_close(stored);
    return same || swapped;
}

static void adopt(hid_t dataset, sm_target *target)
{
    sm_growth *growth = &target->growth;
    hsize_t extent[H5S_MAX_RANK], limits[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    unsigned options = 0;
    const hid_t creation = H5Dget_create_plist(dataset);
    target->contiguous = H5Pget_layout(creation) != H5D_CHUNKED ||
                         H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != target->ndim;
    for (int a = 0; !target->contiguous && a < target->ndim; a++)
        target->shard[a] = target->chunk[a] = chunk[a];
    const bool grows = !target->contiguous && adopt_filters(creation, target) &&
                       adopt_type(dataset, target) && H5Pget_chunk_opts(creation, &options) >= 0 &&
                       options == 0 &&
                       sm_hdf5_dataset_extent(dataset, extent, limits) == target->ndim &&
                       limits[growth->axis] >= growth->stored_length + target->shape[growth->axis];
    growth->kind = grows ? SM_GROWTH_IN_PLACE : SM_GROWTH_REWRITTEN;
    growth->by_library &= grows;
    sm_hdf5_close(creation);
}

/* The arrays of other groups can have a scale too, and would be left short. */
static sm_status check_users(hid_t scale, const char *path, const char *name, sm_error *err)
{
    sm_hdf5_scale_use *uses = NULL;
    uint64_t count = 0;
    sm_path own, other;
    if (H5Iget_name(scale, own.text, sizeof own.text) <= 0) return SM_OK;
    sm_status rc = sm_hdf5_scale_uses(scale, &uses, &count, err);
    for (uint64_t i = 0; rc == SM_OK && i < count; i++) {
        const hid_t user = H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &uses[i].address);
        if (user >= 0 && H5DSis_attached(user, scale, (unsigned)uses[i].axis) > 0 &&
            H5Iget_name(user, other.text, sizeof other.text) > 0 &&
            strcmp(sm_path_parent(other.text).text, sm_path_parent(own.text).text) != 0)
            rc = sm_fail(err, SM_INVALID,
                         "%s: %s has the dimension '%s' too, and would be left short; a dimension "
                         "can grow only if all its arrays are in its own group",
                         path, other.text + 1, name);
        sm_hdf5_close(user);
    }
    free(uses);
    return rc;
}

sm_status sm_hdf5_adopt(const char *path, sm_format format, sm_target *target, sm_error *err)
{
    (void)format;
    const hid_t file = sm_hdf5_open_output(path);
    const hid_t dataset = file < 0 ? H5I_INVALID_HID : H5Dopen2(file, target->name, H5P_DEFAULT);
    sm_status rc =
        dataset < 0 ? sm_fail_hdf5(err, "cannot open %s in %s", target->name, path) : SM_OK;
    if (rc == SM_OK) adopt(dataset, target);
    if (rc == SM_OK && sm_hdf5_is_scale(dataset))
        rc = check_users(dataset, path, target->name, err);
    sm_hdf5_close(dataset);
    sm_hdf5_close(file);
    return rc;
}

sm_status sm_hdf5_grow(const sm_output *output, hid_t file, const sm_target *target, sm_error *err)
{
    const sm_attrs *changes = &target->growth.changes;
    hsize_t extent[SM_MAX_DIMS];
    for (int a = 0; a < target->ndim; a++) extent[a] = sm_target_extent(target, a);
    sm_kernels kernels;
    sm_kernels_init(&kernels, 0);    /* for the chunks of fill that HDF5 may compress */
    output->guard->unbounded = true; /* writing changes the index, and the old last chunks */

    const hid_t dataset = sm_hdf5_compress_begin(target, &kernels, 1)
                              ? H5Dopen2(file, target->name, H5P_DEFAULT)
                              : H5I_INVALID_HID;
    sm_status rc = dataset >= 0 && H5Dset_extent(dataset, extent) >= 0
                       ? SM_OK
                       : sm_fail_hdf5(err, "cannot lengthen %s in %s", target->name, output->path);
    for (sm_attr *attr = changes->items; rc == SM_OK && attr < changes->items + changes->count;
         attr++) {
        if (H5Aexists(dataset, attr->name) > 0 && !sm_attr_is_reserved(attr->name))
            H5Adelete(dataset, attr->name);
        if (attr->type != SM_TYPE_NONE) sm_hdf5_put_attrs(output, dataset, &(sm_attrs){attr, 1});
    }
    if (dataset >= 0 && H5Dclose(dataset) < 0 && rc == SM_OK)
        rc = sm_fail_hdf5(err, "cannot write %s", output->path);
    sm_hdf5_compress_end();
    return rc;
}
