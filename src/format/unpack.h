/* From stored values to the values that they stand for, by the CF conventions. All local. */
#pragma once

#include "base/notes.h"
#include "kernel/cast.h"

enum { SM_MAX_MISSING = 8 };

#define SM_NO_TIME INT64_MIN /* as NumPy's NaT */

__extension__ typedef __int128 sm_int128 __attribute__((aligned(8)));

/* Times become (value * factor + offset) / divisor. */
typedef struct {
    sm_int128 offset;
    int64_t factor, divisor; /* 0 if times stay as they are */
    uint64_t bounded;        /* between two calendars, which agree only from `earliest` on */
    double earliest;
} sm_retiming;

/* What netCDF's default fill value is in an array that has no _FillValue. */
typedef enum {
    SM_FILL_ORDINARY,  /* a number like any other */
    SM_FILL_AMBIGUOUS, /* a number, with a warning */
    SM_FILL_MISSING,   /* missing, should it occur */
    SM_FILL_UNWRITTEN  /* missing, and it does occur */
} sm_default_fill;

/* All zeros means that values stand for themselves. It has no padding. */
typedef struct {
    /* What the attributes declare. */
    sm_retiming time;
    double scale, offset;
    uint64_t missing[SM_MAX_MISSING]; /* the bytes of stored values */
    uint32_t missing_count;
    uint32_t packed; /* whether scale and offset apply */
    uint32_t as;     /* the type that _Unsigned makes of the stored bytes, or 0 */

    /* What leaves ordinary values as they are, so that files may differ in it and yet be copied. */
    uint8_t default_fill; /* an sm_default_fill */
    bool not_a_time;      /* SM_NO_TIME is missing */
    bool whole;           /* times that stay integers, with SM_NO_TIME where they are missing */
    bool ranged;          /* an unpacked value below `low` or above `high` draws a warning */
    double low, high;
} sm_unpacking;

/* Gives the bytes of netCDF's default fill value, or false for a type that netCDF lacks. */
bool sm_netcdf_default_fill(sm_type type, uint64_t *bits);

/* Whether the attributes declare nothing, and whether two arrays' declare the same. */
bool sm_unpacking_is_plain(const sm_unpacking *unpacking);
bool sm_unpacking_equal(const sm_unpacking *a, const sm_unpacking *b);

/* Whether there is no need even to look at the values. */
bool sm_unpacking_is_idle(const sm_unpacking *unpacking);

/* The type that holds the unpacked values. */
sm_type sm_unpacked_type(const sm_unpacking *unpacking, sm_type stored);

/* Where to warn of values that are taken for numbers, but may be none. */
typedef struct {
    sm_notes *notes;  /* or NULL */
    const char *name; /* of the array */
} sm_screening;

/* Copies values into a slab whose type holds them all. `unpacking` may be NULL. */
sm_status sm_unpack(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from, bool swapped,
                    const sm_unpacking *unpacking, sm_screening screening, sm_error *err);
