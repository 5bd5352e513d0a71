/* Arithmetic on extents. Products and sums saturate, so one comparison with a limit at the end
 * catches an overflow anywhere on the way. */
#pragma once

#include <stdint.h>

#define SM_KIB UINT64_C(1024)
#define SM_MIB (1024 * SM_KIB)
#define SM_GIB (1024 * SM_MIB)

/* No array may have more bytes or elements, which keeps every byte offset inside int64_t. */
#define SM_MAX_EXTENT (UINT64_C(1) << 58)

static inline uint64_t sm_mul(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t sm_add(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

/* a - b, or 0. */
static inline uint64_t sm_less(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static inline uint64_t sm_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t sm_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t sm_ceil_div(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

static inline uint64_t sm_round_up(uint64_t a, uint64_t multiple)
{
    return sm_mul(sm_ceil_div(a, multiple), multiple);
}

/* Where part `index` begins when `total` things are cut into `parts` nearly equal parts. */
static inline uint64_t sm_share_start(uint64_t total, uint64_t parts, uint64_t index)
{
    return total / parts * index + (total % parts * index + parts - 1) / parts;
}

static inline uint64_t sm_product(int count, const uint64_t *extents)
{
    uint64_t product = 1;
    for (int i = 0; i < count; i++) product = sm_mul(product, extents[i]);
    return product;
}
