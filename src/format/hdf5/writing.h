/* What the files of the HDF5 sink share; format/sink.h describes the sink's own entries. All local.
 */
#pragma once

#include "format/hdf5/reading.h"
#include "format/sink.h"

sm_status sm_hdf5_probe(const char *path, sm_format format, const char *name, sm_place *place,
                        sm_error *err);
sm_status sm_hdf5_list(const char *path, const char *group, sm_member_visit *visit, void *user,
                       sm_error *err);
void sm_hdf5_identify(const char *path, const char *name, sm_text *identities);
sm_status sm_hdf5_begin(const sm_output *output, const sm_attrs *attrs, sm_error *err);
sm_status sm_hdf5_define(const sm_output *output, const sm_target *const *targets, size_t count,
                         sm_error *err);

/* Opens an existing output to read it; negative on failure. */
hid_t sm_hdf5_open_output(const char *path);

/* grow.c */
sm_status sm_hdf5_adopt(const char *path, sm_format format, sm_target *target, sm_error *err);
sm_status sm_hdf5_grow(const sm_output *output, hid_t file, const sm_target *target, sm_error *err);

/* Opens the staged file, calls `change` and closes it, all under the output's guard. */
typedef sm_status sm_hdf5_change(void *user, hid_t file, sm_error *err);
sm_status sm_hdf5_change_guarded(const sm_output *output, sm_hdf5_change *change, void *user,
                                 sm_error *err);

/* Adds the target's compressor to a creation list. */
bool sm_hdf5_set_compressor(hid_t creation, const sm_target *target);

/* From now until the call that ends it, HDF5 compresses Blosc and zstd chunks with our encoder. */
bool sm_hdf5_compress_begin(const sm_target *target, const sm_kernels *kernels, int threads);
void sm_hdf5_compress_end(void);

/* Of several arrays that have begun, the one whose chunks come next. */
void sm_hdf5_compress_select(const sm_target *target, const sm_kernels *kernels, int threads);

/* Sets disk space aside for `bytes` of the staged file. Under MPI-IO a full disk can hang a
 * write or pass for success, so it must be met here. */
sm_status sm_hdf5_reserve(const sm_output *output, uint64_t from, uint64_t bytes, sm_error *err);

/* Writes attributes. One that HDF5 refuses is skipped with a warning. */
void sm_hdf5_put_attrs(const sm_output *output, hid_t object, const sm_attrs *attrs);

/* Says in a new file that it is netCDF-4. */
void sm_hdf5_mark_netcdf(hid_t file);

/* Takes the mark of netCDF's classic model off a file, if the target is beyond that model. */
bool sm_hdf5_widen_model(const sm_output *output, hid_t file, const sm_target *target);

static inline bool sm_hdf5_has_scales(const sm_output *output, const sm_target *target)
{
    return target->named || output->format == SM_FORMAT_NETCDF4;
}

/* Makes the dataset a dimension scale if it is a coordinate of its first axis, and otherwise
 * attaches a scale, which it makes if need be, to each of its axes. */
sm_status sm_hdf5_put_scales(const sm_output *output, hid_t group, hid_t dataset,
                             const sm_target *target, sm_error *err);

/* What a dataset that was removed leaves to the scale that takes its name. */
typedef struct {
    sm_hdf5_scale_use *uses; /* to be freed */
    uint64_t count;
    int number; /* in netCDF, or -1 */
} sm_hdf5_legacy;

/* Removes any dataset of that name, and all references between it and other datasets. */
sm_status sm_hdf5_unlink(hid_t group, const char *name, sm_hdf5_legacy *legacy, sm_error *err);

/* Makes the dataset the dimension of the arrays that had the removed one, if it can be that. */
bool sm_hdf5_inherit(hid_t dataset, const sm_hdf5_legacy *legacy);

/* Whether the dataset of that name is a scale that some array has. */
bool sm_hdf5_is_in_use(hid_t group, const char *name);

/* netCDF-C counts dimensions as it meets them, unless they have numbers. So either all in a file
 * have one or none does, and they get them only where a coordinate has several axes, which
 * `needed` says. Learning gives a number to those in the file that lack one. */
bool sm_hdf5_learn_numbering(hid_t file, bool needed, sm_numbering *numbering);
bool sm_hdf5_number_dims(hid_t group, const sm_target *target, sm_numbering *numbering);
bool sm_hdf5_set_number(hid_t scale, int number);

/* Lists the numbers of the dimensions of a scale, since it can have none attached. */
bool sm_hdf5_list_numbers(hid_t group, const sm_target *target);
