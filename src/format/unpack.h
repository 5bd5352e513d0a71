/* From stored values to the values that they stand for, by the CF conventions. */
#pragma once

#include "kernel/cast.h"

enum { SM_MAX_MISSING = 8 };

#define SM_NO_TIME INT64_MIN /* as NumPy's NaT */

__extension__ typedef __int128 sm_int128 __attribute__((aligned(8)));

/* Times become (value * factor + offset) / divisor. */
typedef struct {
    sm_int128 offset;
    int64_t factor, divisor; /* 0 if times stay as they are */
} sm_retiming;

/* All zeros means that values stand for themselves. It has no padding. */
typedef struct {
    sm_retiming time;
    double scale, offset;
    uint64_t missing[SM_MAX_MISSING]; /* the bytes of stored values */
    uint32_t missing_count;
    uint32_t packed; /* whether scale and offset apply */
    uint32_t as;     /* the type that _Unsigned makes of the stored bytes, or 0 */
    uint32_t whole;  /* times that stay integers, with SM_NO_TIME where they are missing */
} sm_unpacking;

bool sm_unpacking_is_idle(const sm_unpacking *unpacking);
bool sm_unpacking_equal(const sm_unpacking *a, const sm_unpacking *b);

/* The type that holds the unpacked values. */
sm_type sm_unpacked_type(const sm_unpacking *unpacking, sm_type stored);

/* Copies values into a slab whose type holds them all. `unpacking` may be NULL. */
sm_status sm_unpack(const sm_kernels *kernels, const sm_slab *to, const sm_slab *from, bool swapped,
                    const sm_unpacking *unpacking, sm_error *err);
