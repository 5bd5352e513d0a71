/* Conversions to and from float64, as plain loops that the compiler turns into vector code. */
#include "kernel/kernels.h"

#include <math.h>
#include <string.h>

/* Values may have any alignment, as in a decoded chunk. */
static inline double get_double(const void *from, size_t i)
{
    double x;
    memcpy(&x, (const char *)from + i * sizeof x, sizeof x);
    return x;
}

static inline void put_double(void *to, size_t i, double x)
{
    memcpy((char *)to + i * sizeof x, &x, sizeof x);
}

/* Each with the least value that it holds, and the least above those that it holds. */
#define EACH_INTEGER(X)                \
    X(INT8, int8_t, -0x1p7, 0x1p7)     \
    X(INT16, int16_t, -0x1p15, 0x1p15) \
    X(INT32, int32_t, -0x1p31, 0x1p31) \
    X(INT64, int64_t, -0x1p63, 0x1p63) \
    X(UINT8, uint8_t, 0, 0x1p8)        \
    X(UINT16, uint16_t, 0, 0x1p16)     \
    X(UINT32, uint32_t, 0, 0x1p32)     \
    X(UINT64, uint64_t, 0, 0x1p64)

#define DEFINE_WIDEN(NAME, stored, expression)                                             \
    static void widen_##NAME(double *restrict to, const void *restrict from, size_t count) \
    {                                                                                      \
        for (size_t i = 0; i < count; i++) {                                               \
            stored x;                                                                      \
            memcpy(&x, (const char *)from + i * sizeof x, sizeof x);                       \
            put_double(to, i, (double)(expression));                                       \
        }                                                                                  \
    }

#define DEFINE_NARROW(NAME, stored, least, beyond)                                          \
    static bool narrow_##NAME(void *restrict to, const double *restrict from, size_t count) \
    {                                                                                       \
        int64_t misfits = 0;                                                                \
        for (size_t i = 0; i < count; i++) {                                                \
            const double x = rint(get_double(from, i));                                     \
            const int64_t fits = (x >= (least)) & (x < (beyond));                           \
            const stored y = (stored)(fits ? x : 0);                                        \
            memcpy((char *)to + i * sizeof y, &y, sizeof y);                                \
            misfits |= fits ^ 1;                                                            \
        }                                                                                   \
        return !misfits;                                                                    \
    }

#define DEFINE_INTEGER(NAME, stored, least, beyond) \
    DEFINE_WIDEN(NAME, stored, x)                   \
    DEFINE_NARROW(NAME, stored, least, beyond)

EACH_INTEGER(DEFINE_INTEGER)
DEFINE_WIDEN(BOOL, uint8_t, x != 0)
DEFINE_NARROW(BOOL, uint8_t, 0, 2)
DEFINE_WIDEN(FLOAT16, uint16_t, sm_half_to_double(x))
DEFINE_WIDEN(FLOAT32, float, x)
DEFINE_WIDEN(FLOAT64, double, x)

static bool narrow_FLOAT16(void *restrict to, const double *restrict from, size_t count)
{
    bool fits = true;
    for (size_t i = 0; i < count; i++) {
        const uint16_t y = sm_half_from_double(get_double(from, i));
        memcpy((char *)to + i * sizeof y, &y, sizeof y);
        if (fabs(get_double(from, i)) >= 65520 && isfinite(get_double(from, i))) fits = false;
    }
    return fits;
}

static bool narrow_FLOAT32(void *restrict to, const double *restrict from, size_t count)
{
    const double rounds_to_infinity = 0x1.ffffffp127;
    int64_t misfits = 0;
    for (size_t i = 0; i < count; i++) {
        const double x = get_double(from, i);
        const float y = (float)x;
        memcpy((char *)to + i * sizeof y, &y, sizeof y);
        misfits |= (fabs(x) >= rounds_to_infinity) & (fabs(x) < (double)INFINITY);
    }
    return !misfits;
}

static bool narrow_FLOAT64(void *restrict to, const double *restrict from, size_t count)
{
    memcpy(to, from, count * sizeof *from);
    return true;
}

static void use_conversions(sm_kernels *kernels)
{
#define USE_TYPE(NAME, ...)                   \
    kernels->widen[SM_##NAME] = widen_##NAME; \
    kernels->narrow[SM_##NAME] = narrow_##NAME;
    EACH_INTEGER(USE_TYPE)
    USE_TYPE(BOOL, )
    USE_TYPE(FLOAT16, )
    USE_TYPE(FLOAT32, )
    USE_TYPE(FLOAT64, )
}
