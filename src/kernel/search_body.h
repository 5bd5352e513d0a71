/* Searches for values that seldom occur, as plain loops that the compiler turns into vector code.
 */
#include "kernel/kernels.h"

#include <string.h>

#define DEFINE_HOLDS(word)                                                  \
    static bool holds_##word(const void *values, size_t count, word wanted) \
    {                                                                       \
        word seen = 0;                                                      \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)          \
        {                                                                   \
            word x;                                                         \
            memcpy(&x, (const char *)values + i * sizeof x, sizeof x);      \
            seen |= x == wanted ? (word)-1 : 0;                             \
        }                                                                   \
        return seen != 0;                                                   \
    }

DEFINE_HOLDS(uint8_t)
DEFINE_HOLDS(uint16_t)
DEFINE_HOLDS(uint32_t)
DEFINE_HOLDS(uint64_t)

static bool holds(const void *values, size_t count, size_t item_bytes, uint64_t wanted)
{
    switch (item_bytes) {
    case 1: return holds_uint8_t(values, count, (uint8_t)wanted);
    case 2: return holds_uint16_t(values, count, (uint16_t)wanted);
    case 4: return holds_uint32_t(values, count, (uint32_t)wanted);
    default: return holds_uint64_t(values, count, wanted);
    }
}

static bool any_outside(const double *values, size_t count, double low, double high)
{
    int64_t seen = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) seen |= ((values[i] < low) | (values[i] > high)) ? -1 : 0;
    return seen != 0;
}

static void use_searches(sm_kernels *kernels)
{
    kernels->holds = holds;
    kernels->any_outside = any_outside;
}
