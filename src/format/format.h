/* The storage formats. */
#pragma once

#include <stdbool.h>

typedef enum {
    SM_FORMAT_NONE,
    SM_FORMAT_HDF5,
    SM_FORMAT_NETCDF4,
    SM_FORMAT_ZARR2,
    SM_FORMAT_ZARR3,
    SM_FORMAT_NPY, /* this and those after it are only read */
    SM_FORMAT_NETCDF3,
    SM_FORMAT_TIFF
} sm_format;

/* As a job spells it: "zarr3". */
static inline const char *sm_format_name(sm_format format)
{
    static const char *const names[] = {"none",  "hdf5", "netcdf4", "zarr2",
                                        "zarr3", "npy",  "netcdf3", "tiff"};
    return names[format];
}

static inline bool sm_format_is_writable(sm_format format)
{
    return format != SM_FORMAT_NONE && format < SM_FORMAT_NPY;
}

static inline bool sm_format_is_zarr(sm_format format)
{
    return format == SM_FORMAT_ZARR2 || format == SM_FORMAT_ZARR3;
}
