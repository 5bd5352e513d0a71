/* NumPy's types, as Zarr and .npy files name them. All local. */
#pragma once

#include "format/source.h"

typedef enum {
    SM_TEXT_BYTES,   /* of a fixed width, padded with NULs */
    SM_TEXT_UTF32,   /* likewise */
    SM_TEXT_VARIABLE /* UTF-8, each with its length */
} sm_text_form;

typedef struct {
    sm_type type; /* SM_TYPE_NONE if it is none of ours */
    bool swapped;
    uint64_t item_bytes; /* as stored; not 0 */
    sm_text_form text_form;
    const char *time_unit; /* "seconds" for times and durations, which are int64; else NULL */
    bool since_epoch;
} sm_dtype;

sm_dtype sm_dtype_of(sm_type type);

/* From a type string such as "<f4", "|S12" or "<M8[ns]". */
sm_dtype sm_dtype_parse(const char *text);

/* A datetime64 or timedelta64, with a unit such as "ns". */
sm_dtype sm_dtype_time(bool since_epoch, const char *unit);

/* Sets what the type decides of an array. `spelling` is the file's own, or NULL for records. */
void sm_dtype_describe(const sm_dtype *dtype, const char *spelling, sm_array_info *info);

/* Adds the attributes that give a time's integers their meaning. Other types have none. */
sm_status sm_dtype_put_attrs(const sm_dtype *dtype, sm_arena *arena, sm_attrs *attrs,
                             sm_error *err);
