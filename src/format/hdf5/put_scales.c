/* Writes dimension scales in the way that netCDF-4 expects them. */
#include "format/hdf5/reading.h"
#include "format/hdf5/writing.h"

#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char bare_mark[] = "This is a netCDF dimension but not a netCDF variable.";

hid_t sm_hdf5_creation(hid_t class_id)
{
    const unsigned order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
    const hid_t list = H5Pcreate(class_id);
    if (H5Pset_attr_creation_order(list, order) >= 0 && H5Pset_obj_track_times(list, false) >= 0 &&
        (class_id == H5P_DATASET_CREATE || H5Pset_link_creation_order(list, order) >= 0))
        return list;
    sm_hdf5_close(list);
    return H5I_INVALID_HID;
}

/* Gives the number of axes. */
static int shape_of(hid_t dataset, hsize_t *shape)
{
    const hid_t space = H5Dget_space(dataset);
    const int ndim = H5Sget_simple_extent_dims(space, shape, NULL);
    sm_hdf5_close(space);
    return ndim;
}

static void detach(hid_t dataset, hid_t scale)
{
    hsize_t shape[H5S_MAX_RANK];
    for (int a = shape_of(dataset, shape) - 1; a >= 0; a--)
        if (H5DSis_attached(dataset, scale, (unsigned)a) > 0)
            H5DSdetach_scale(dataset, scale, (unsigned)a);
}

/* Calls `visit` for each other dataset of the group. */
static void each_neighbour(hid_t group, hid_t dataset,
                           void (*visit)(hid_t neighbour, hid_t dataset))
{
    H5G_info_t info = {.nlinks = 0};
    H5Gget_info(group, &info);
    for (hsize_t i = 0; i < info.nlinks; i++) {
        const hid_t object =
            H5Oopen_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_NATIVE, i, H5P_DEFAULT);
        if (object >= 0 && H5Iget_type(object) == H5I_DATASET) visit(object, dataset);
        sm_hdf5_close(object);
    }
}

static herr_t keep_scale(hid_t dataset, unsigned axis, hid_t scale, void *kept)
{
    (void)dataset, (void)axis;
    *(hid_t *)kept = scale;
    return H5Iinc_ref(scale) < 0 ? -1 : 1;
}

static void detach_scales(hid_t dataset)
{
    hsize_t shape[H5S_MAX_RANK];
    for (int a = shape_of(dataset, shape) - 1; a >= 0; a--) {
        for (int left = H5DSget_num_scales(dataset, (unsigned)a); left > 0; left--) {
            hid_t scale = H5I_INVALID_HID;
            if (H5DSiterate_scales(dataset, (unsigned)a, NULL, keep_scale, &scale) > 0)
                H5DSdetach_scale(dataset, scale, (unsigned)a);
            sm_hdf5_close(scale);
        }
    }
}

bool sm_hdf5_unlink(hid_t group, const char *name)
{
    if (H5Lexists(group, name, H5P_DEFAULT) <= 0) return true;
    const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    if (dataset >= 0 && H5DSis_scale(dataset) > 0)
        each_neighbour(group, dataset, detach);
    else if (dataset >= 0)
        detach_scales(dataset);
    sm_hdf5_close(dataset);
    return H5Ldelete(group, name, H5P_DEFAULT) >= 0;
}

static hid_t make_bare_dimension(hid_t group, const char *name, hsize_t length)
{
    char mark[sizeof bare_mark + 32];
    snprintf(mark, sizeof mark, "%s%10" PRIu64, bare_mark, (uint64_t)length);
    const hid_t space = H5Screate_simple(1, &length, NULL),
                creation = sm_hdf5_creation(H5P_DATASET_CREATE);
    /* Under MPI-IO, HDF5 gives a dataset its space on opening it, but none ever opens this one. */
    hid_t scale =
        H5Dcreate2(group, name, H5T_IEEE_F32BE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (scale >= 0 && H5DSset_scale(scale, mark) < 0) {
        sm_hdf5_close(scale);
        scale = H5I_INVALID_HID;
    }
    sm_hdf5_close(creation);
    sm_hdf5_close(space);
    return scale;
}

static bool is_unlimited(hid_t scale)
{
    hsize_t most[H5S_MAX_RANK] = {0};
    const hid_t space = H5Dget_space(scale);
    H5Sget_simple_extent_dims(space, NULL, most);
    sm_hdf5_close(space);
    return most[0] == H5S_UNLIMITED;
}

/* Negative if the name belongs to something that cannot be this dimension. */
static hid_t find_dimension(hid_t group, const char *name, hsize_t length)
{
    if (H5Lexists(group, name, H5P_DEFAULT) <= 0) return make_bare_dimension(group, name, length);
    const hid_t scale = H5Dopen2(group, name, H5P_DEFAULT);
    if (scale < 0) return scale;
    hsize_t shape[H5S_MAX_RANK];
    const int ndim = shape_of(scale, shape);
    const bool bare = sm_hdf5_is_bare_dimension(scale);
    const bool fits = ndim >= 1 && (shape[0] == length || (bare && is_unlimited(scale)));
    if (fits && (H5DSis_scale(scale) > 0 || (ndim == 1 && H5DSset_scale(scale, name) >= 0)))
        return scale;
    sm_hdf5_close(scale);
    /* The run has made sure that no array which stays has this dimension at another length. */
    return bare && sm_hdf5_unlink(group, name) ? make_bare_dimension(group, name, length)
                                               : H5I_INVALID_HID;
}

sm_status sm_hdf5_put_scales(const sm_output *output, hid_t group, hid_t dataset,
                             const sm_target *target, sm_error *err)
{
    if (!target->named && output->format != SM_FORMAT_NETCDF4) return SM_OK;
    const char *name = sm_last_part(target->name);
    if (target->ndim == 1 && strcmp(target->dims[0], name) == 0)
        return H5DSset_scale(dataset, name) >= 0
                   ? SM_OK
                   : sm_fail_hdf5(err, "cannot write %s", output->path);

    for (int a = 0; a < target->ndim; a++) {
        const hid_t scale = find_dimension(group, target->dims[a], target->shape[a]);
        const bool attached = scale >= 0 && H5DSattach_scale(dataset, scale, (unsigned)a) >= 0;
        sm_hdf5_close(scale);
        if (!attached)
            return sm_fail(
                err, SM_INVALID,
                "%s: the dimension '%s' of %s cannot be stored, as that name is taken or "
                "not allowed; write to another group, or rename it with input.dims",
                output->path, target->dims[a], target->name);
    }
    return SM_OK;
}
