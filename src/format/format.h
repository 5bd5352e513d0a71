/* The storage formats. */
#pragma once

#include <stdbool.h>

typedef enum {
    SM_FORMAT_NONE,
    SM_FORMAT_HDF5,
    SM_FORMAT_NETCDF4,
    SM_FORMAT_ZARR2,
    SM_FORMAT_ZARR3,
    SM_FORMAT_NPY
} sm_format;

/* As a job spells it: "zarr3". */
static inline const char *sm_format_name(sm_format format)
{
    static const char *const names[] = {"none", "hdf5", "netcdf4", "zarr2", "zarr3", "npy"};
    return names[format];
}

static inline bool sm_format_is_zarr(sm_format format)
{
    return format == SM_FORMAT_ZARR2 || format == SM_FORMAT_ZARR3;
}
