/* The numbers that netCDF-C knows dimensions by. */
#include "format/hdf5/writing.h"

static bool put_integers(hid_t object, const char *name, int ndim, hsize_t count, const int *values)
{
    const hid_t space = H5Screate_simple(ndim, &count, NULL);
    const hid_t attr = H5Acreate2(object, name, H5T_STD_I32LE, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool written = attr >= 0 && H5Awrite(attr, H5T_NATIVE_INT, values) >= 0;
    sm_hdf5_close(attr);
    sm_hdf5_close(space);
    return written;
}

bool sm_hdf5_set_number(hid_t scale, int number)
{
    return put_integers(scale, "_Netcdf4Dimid", 0, 1, &number);
}

typedef struct {
    herr_t (*visit)(hid_t scale, int *number);
    int number;
} tour;

static herr_t visit_link(hid_t root, const char *name, const sm_hdf5_link *link, void *user)
{
    if (link->type != H5L_TYPE_HARD) return H5_ITER_CONT;
    tour *t = user;
    const hid_t dataset = H5Dopen2(root, name, H5P_DEFAULT);
    const herr_t next =
        dataset >= 0 && sm_hdf5_is_scale(dataset) ? t->visit(dataset, &t->number) : H5_ITER_CONT;
    sm_hdf5_close(dataset);
    return next;
}

static bool each_scale(hid_t file, tour *t)
{
    return sm_hdf5_links_visit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, t) >= 0;
}

static herr_t take_first(hid_t scale, int *number)
{
    *number = sm_hdf5_scale_number(scale);
    return H5_ITER_STOP;
}

static herr_t take_highest(hid_t scale, int *highest)
{
    const int number = sm_hdf5_scale_number(scale);
    if (number > *highest) *highest = number;
    return H5_ITER_CONT;
}

static herr_t give_next(hid_t scale, int *highest)
{
    if (H5Aexists(scale, "_Netcdf4Dimid") > 0) return H5_ITER_CONT;
    return *highest < INT32_MAX && sm_hdf5_set_number(scale, ++*highest) ? H5_ITER_CONT
                                                                         : H5_ITER_ERROR;
}

bool sm_hdf5_learn_numbering(hid_t file, bool needed, sm_numbering *numbering)
{
    if (!numbering->known && !needed) {
        tour first = {take_first, -1};
        needed = each_scale(file, &first) && first.number >= 0;
    }
    numbering->known = true;
    if (!needed || numbering->numbered) return true;
    tour t = {take_highest, -1};
    if (!each_scale(file, &t)) return false;
    t.visit = give_next;
    if (!each_scale(file, &t)) return false;
    numbering->numbered = true;
    numbering->highest = t.number;
    return true;
}

bool sm_hdf5_number_dims(hid_t group, const sm_target *target, sm_numbering *numbering)
{
    bool written = true;
    for (int a = 0; written && a < target->ndim; a++) {
        const hid_t scale = H5Dopen2(group, target->dims[a], H5P_DEFAULT);
        written = scale >= 0 && give_next(scale, &numbering->highest) == H5_ITER_CONT;
        sm_hdf5_close(scale);
    }
    return written;
}

bool sm_hdf5_list_numbers(hid_t group, const sm_target *target)
{
    int numbers[SM_MAX_DIMS];
    for (int a = 0; a < target->ndim; a++) {
        const hid_t scale = H5Dopen2(group, target->dims[a], H5P_DEFAULT);
        numbers[a] = sm_hdf5_scale_number(scale);
        sm_hdf5_close(scale);
    }
    const hid_t dataset = H5Dopen2(group, target->dims[0], H5P_DEFAULT);
    const bool written =
        put_integers(dataset, "_Netcdf4Coordinates", 1, (hsize_t)target->ndim, numbers);
    sm_hdf5_close(dataset);
    return written;
}
