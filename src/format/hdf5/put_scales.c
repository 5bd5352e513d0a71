/* Writes dimension scales in the way that netCDF-4 expects them. */
#include "format/hdf5/writing.h"

#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Removes the entries that begin with `address` at `offset`, and gives how many are left. */
static hsize_t drop_entries(char *entries, hsize_t count, size_t entry_bytes, size_t offset,
                            hobj_ref_t address)
{
    hsize_t kept = 0;
    for (const char *entry = entries; count-- > 0; entry += entry_bytes)
        if (memcmp(entry + offset, &address, sizeof address) != 0)
            memmove(entries + kept++ * entry_bytes, entry, entry_bytes);
    return kept;
}

/* Takes a dataset off a scale's list of users. H5DSdetach_scale would open all before it in the
 * list. Gives false for a list that is not of plain addresses, which is left as it is. */
static bool strike_off(hid_t scale, hobj_ref_t address)
{
    static const char name[] = "REFERENCE_LIST";
    hid_t attr = H5Aopen(scale, name, H5P_DEFAULT), space = H5Aget_space(attr);
    const hid_t type = H5Aget_type(attr), reference = H5Tget_member_type(type, 0);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    const bool plain = count > 0 && H5Tequal(reference, H5T_STD_REF_OBJ) > 0;
    char *entries = plain ? calloc((size_t)count, H5Tget_size(type)) : NULL;
    bool done = entries && H5Aread(attr, type, entries) >= 0;
    sm_hdf5_close(space);
    sm_hdf5_close(attr);

    const hsize_t kept = done ? drop_entries(entries, (hsize_t)count, H5Tget_size(type),
                                             H5Tget_member_offset(type, 0), address)
                              : 0;
    done = done && H5Adelete(scale, name) >= 0;
    if (done && kept) {
        space = H5Screate_simple(1, &kept, NULL);
        attr = H5Acreate2(scale, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
        done = H5Awrite(attr, type, entries) >= 0;
        sm_hdf5_close(attr);
        sm_hdf5_close(space);
    }
    free(entries);
    sm_hdf5_close(reference);
    sm_hdf5_close(type);
    return done;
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
    hobj_ref_t address = 0;
    if (H5Aexists(dataset, "DIMENSION_LIST") <= 0) return;
    H5Rcreate(&address, dataset, ".", H5R_OBJECT, H5I_INVALID_HID);
    for (int a = sm_hdf5_dataset_extent(dataset, shape, NULL) - 1; a >= 0; a--) {
        for (int index = H5DSget_num_scales(dataset, (unsigned)a) - 1; index >= 0; index--) {
            hid_t scale = H5I_INVALID_HID;
            if (H5DSiterate_scales(dataset, (unsigned)a, &(int){index}, keep_scale, &scale) > 0 &&
                !strike_off(scale, address))
                H5DSdetach_scale(dataset, scale, (unsigned)a);
            sm_hdf5_close(scale);
        }
    }
    H5Adelete(dataset, "DIMENSION_LIST"); /* it may live on under another name */
}

static hid_t open_user(hid_t near, const sm_hdf5_scale_use *use)
{
    return H5Rdereference2(near, H5P_DEFAULT, H5R_OBJECT, &use->address);
}

/* Keeps the uses that are real and ends them if `detach` is set, and otherwise the first. */
static sm_status find_users(hid_t scale, bool detach, sm_hdf5_legacy *legacy, sm_error *err)
{
    uint64_t listed;
    SM_TRY(sm_hdf5_scale_uses(scale, &legacy->uses, &listed, err));
    for (uint64_t i = 0; i < listed && (detach || !legacy->count); i++) {
        const sm_hdf5_scale_use use = legacy->uses[i];
        const hid_t user = open_user(scale, &use);
        if (user >= 0 && H5DSis_attached(user, scale, (unsigned)use.axis) > 0) {
            legacy->uses[legacy->count++] = use;
            if (detach) H5DSdetach_scale(user, scale, (unsigned)use.axis);
        }
        sm_hdf5_close(user);
    }
    return SM_OK;
}

bool sm_hdf5_is_in_use(hid_t group, const char *name)
{
    const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    sm_hdf5_legacy legacy = {0};
    sm_error ignored; /* unlinking will tell */
    const bool used = dataset >= 0 && sm_hdf5_is_scale(dataset) &&
                      (find_users(dataset, false, &legacy, &ignored) != SM_OK || legacy.count > 0);
    free(legacy.uses);
    sm_hdf5_close(dataset);
    return used;
}

sm_status sm_hdf5_unlink(hid_t group, const char *name, sm_hdf5_legacy *legacy, sm_error *err)
{
    *legacy = (sm_hdf5_legacy){.number = -1};
    if (H5Lexists(group, name, H5P_DEFAULT) <= 0) return SM_OK;
    const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    sm_status rc = SM_OK;
    if (dataset >= 0 && sm_hdf5_is_scale(dataset)) {
        legacy->number = sm_hdf5_scale_number(dataset);
        rc = find_users(dataset, true, legacy, err);
    } else if (dataset >= 0) {
        detach_scales(dataset);
    }
    sm_hdf5_close(dataset);
    if (rc != SM_OK || H5Ldelete(group, name, H5P_DEFAULT) >= 0) return rc;
    return sm_fail_hdf5(err, "cannot replace %s", name);
}

bool sm_hdf5_inherit(hid_t dataset, const sm_hdf5_legacy *legacy)
{
    if (!sm_hdf5_is_scale(dataset)) return legacy->count == 0;
    bool fits = legacy->number < 0 || sm_hdf5_set_number(dataset, legacy->number);
    for (uint64_t i = 0; fits && i < legacy->count; i++) {
        const hid_t user = open_user(dataset, &legacy->uses[i]);
        fits = H5DSattach_scale(user, dataset, (unsigned)legacy->uses[i].axis) >= 0;
        sm_hdf5_close(user);
    }
    return fits;
}

static hid_t make_bare_dimension(hid_t group, const char *name, hsize_t length)
{
    char mark[sizeof SM_BARE_DIMENSION + 32];
    snprintf(mark, sizeof mark, SM_BARE_DIMENSION ".%10" PRIu64, (uint64_t)length);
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

/* Negative if the name belongs to something that cannot be this dimension. */
static hid_t find_dimension(hid_t group, const char *name, hsize_t length)
{
    if (H5Lexists(group, name, H5P_DEFAULT) <= 0) return make_bare_dimension(group, name, length);
    const hid_t scale = H5Dopen2(group, name, H5P_DEFAULT);
    if (scale < 0) return scale;
    hsize_t shape[H5S_MAX_RANK], limits[H5S_MAX_RANK];
    const int ndim = sm_hdf5_dataset_extent(scale, shape, limits);
    const bool bare = sm_hdf5_is_bare_dimension(scale);
    const bool fits = ndim >= 1 && (shape[0] == length || (bare && limits[0] == H5S_UNLIMITED));
    if (fits && (H5DSis_scale(scale) > 0 || (ndim == 1 && H5DSset_scale(scale, name) >= 0)))
        return scale;
    const int number = sm_hdf5_scale_number(scale);
    sm_hdf5_close(scale);
    if (!bare || sm_hdf5_is_in_use(group, name) || H5Ldelete(group, name, H5P_DEFAULT) < 0)
        return H5I_INVALID_HID;
    const hid_t successor = make_bare_dimension(group, name, length);
    if (number < 0 || sm_hdf5_set_number(successor, number)) return successor;
    sm_hdf5_close(successor);
    return H5I_INVALID_HID;
}

static bool put_captions(hid_t dataset, const sm_target *target)
{
    bool written = true;
    for (int a = 0; written && a < target->ndim; a++)
        written = H5DSset_label(dataset, (unsigned)a, target->dims[a]) >= 0;
    return written;
}

sm_status sm_hdf5_put_scales(const sm_output *output, hid_t group, hid_t dataset,
                             const sm_target *target, sm_error *err)
{
    if (target->captioned && !put_captions(dataset, target))
        return sm_fail_hdf5(err, "cannot write %s", output->path);
    if (!sm_hdf5_has_scales(output, target)) return SM_OK;
    const bool is_axis = sm_target_is_axis(target);
    if (is_axis && H5DSset_scale(dataset, target->dims[0]) < 0)
        return sm_fail_hdf5(err, "cannot write %s", output->path);

    for (int a = is_axis; a < target->ndim; a++) {
        const hid_t scale = find_dimension(group, target->dims[a], target->shape[a]);
        const bool attached =
            scale >= 0 && (is_axis || H5DSattach_scale(dataset, scale, (unsigned)a) >= 0);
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
