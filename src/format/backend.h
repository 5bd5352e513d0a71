/* What the back ends of sources share. Every call is local. */
#pragma once

#include "base/checked.h"
#include "base/unicode.h"
#include "format/source.h"
#include "storage/storage.h"

/* Unfiltered chunks above the first size are read in pieces of about the second. */
#define SM_WHOLE_CHUNK_BYTES (8 * SM_MIB)
#define SM_PIECE_BYTES SM_MIB

/* Larger attributes are not carried. */
#define SM_ATTR_BYTES SM_MIB

/* An array's warning, for one that holds nothing. */
#define SM_NO_CHUNKS \
    "none of its chunks was found, so it reads as its fill value; was it written to the end?"

/* A back end that keeps the file open takes it (sm_blob_take). */
sm_status sm_hdf5_source_open(sm_blob *blob, sm_source **source, sm_error *err);
sm_status sm_classic_source_open(const sm_blob *blob, sm_source **source, sm_error *err);
sm_status sm_tiff_source_open(sm_blob *blob, sm_source **source, sm_error *err);
sm_status sm_npy_source_open(sm_blob *blob, sm_source **source, sm_error *err);
sm_status sm_zarr_source_open(const char *path, sm_source **source, sm_error *err);
bool sm_zarr_is_at(const char *address);

/* Gives `status`. If that is a failure, its message now begins with the file and the array. */
sm_status sm_in_array(sm_status status, const char *path, const char *name, sm_error *err);

/* Fails, naming some arrays that the source does have. */
sm_status sm_fail_no_array(sm_source *source, const char *path, const char *name, sm_error *err);

/* The `list`, `has`, `attrs` and `close_array` of a file that is one array without a name. */
sm_status sm_nameless_list(sm_source *source, sm_arena *arena, sm_names *names, sm_error *err);
bool sm_nameless_has(sm_source *source, const char *name);
sm_status sm_nameless_attrs(sm_source *source, sm_arena *arena, sm_attrs *attrs, sm_error *err);
void sm_nameless_close(sm_array *array);

/* The `check_readable` of a back end that opens no array that it cannot read. */
sm_status sm_always_readable(sm_array *array, sm_error *err);

/* Fails if the array has none of our types. */
sm_status sm_info_check_type(const sm_array_info *info, sm_error *err);

/* Fails if the array or its chunk is too large to count in bytes. */
sm_status sm_info_check_size(const sm_array_info *info, uint64_t item_bytes, sm_error *err);

/* Makes the whole array one chunk. */
void sm_info_one_chunk(sm_array_info *info);

void sm_names_sort(sm_names *names);

/* Whether a stored name says anything of its axis: netCDF makes up "phony_dim_0". Accepts NULL. */
bool sm_is_axis_name(const char *name);

sm_status sm_fail_text_limit(uint64_t limit_bytes, sm_error *err);

/* Gives _FillValue the array's type, if that can hold it. */
sm_status sm_attrs_settle_fill(sm_attrs *attrs, sm_arena *arena, sm_type type, sm_error *err);

void sm_values_repeat(void *values, const void *value, uint64_t item_bytes, uint64_t count);

/* Answers a fetch with the fill value. */
void sm_fetch_absent(sm_fetch *fetch, sm_type type, const void *fill);
