/* What the files of the HDF5 sink share; format/sink.h describes the sink's own entries. */
#pragma once

#include "format/hdf5/library.h"
#include "format/sink.h"

sm_status sm_hdf5_probe(const char *path, sm_format format, const char *name, sm_place *place,
                        sm_error *err);
bool sm_hdf5_same_array(const char *path, const char *name, const char *other_path,
                        const char *other_name);
sm_status sm_hdf5_begin(const sm_output *output, const sm_attrs *attrs, sm_error *err);
sm_status sm_hdf5_define(const sm_output *output, const sm_target *const *targets, size_t count,
                         sm_error *err);

/* Adds the target's compressor to a creation list. */
bool sm_hdf5_set_compressor(hid_t creation, const sm_target *target);

/* From now until the call that ends it, HDF5 compresses Blosc and zstd chunks with our encoder. */
bool sm_hdf5_compress_begin(const sm_target *target, const sm_kernels *kernels, int threads);
void sm_hdf5_compress_end(void);

/* Sets disk space aside for `bytes` of the staged file. Under MPI-IO a full disk can hang a
 * write or pass for success, so it must be met here. */
sm_status sm_hdf5_reserve(const sm_output *output, uint64_t from, uint64_t bytes, sm_error *err);

/* Writes attributes. One that HDF5 refuses is skipped with a warning. */
void sm_hdf5_put_attrs(const sm_output *output, hid_t object, const sm_attrs *attrs);

/* Says in a new file that it is netCDF-4. */
void sm_hdf5_mark_netcdf(hid_t file);

/* A new type for strings of `bytes` bytes. */
hid_t sm_hdf5_string_type(uint64_t bytes);

/* Makes the dataset a dimension scale if it is a coordinate of its own axis, and otherwise attaches
 * a scale, which it makes if need be, to each of its axes. */
sm_status sm_hdf5_put_scales(const sm_output *output, hid_t group, hid_t dataset,
                             const sm_target *target, sm_error *err);

/* Removes a dataset, and all references between it and dimension scales. */
bool sm_hdf5_unlink(hid_t group, const char *name);

/* A new creation list of that class that tracks the order of creation, as netCDF-C needs. */
hid_t sm_hdf5_creation(hid_t class_id);
