/* A vector of SM_LANES doubles, and the few operations that C's operators do not give. The file
 * that includes this sets SM_LANES to 1, 4 (AVX2) or 8 (AVX-512). */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SM_INLINE static inline __attribute__((always_inline))

#if SM_LANES == 1
typedef double vec;
typedef uint64_t bits;

#define SPLAT(x) (x)
#define SELECT(test, yes, no) ((test) ? (yes) : (no))
#define FUSED(a, b, c) fma(a, b, c)
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#define ROOT(x) sqrt(x)
#define ROUND(name, mode, x) name(x)
#define LEAST(x, y) ((x) < (y) ? (x) : (y))
#define MOST(x, y) ((x) > (y) ? (x) : (y))
#define MULTIPLY_LOW_HALVES(a, b) (((a)&0xFFFFFFFF) * ((b)&0xFFFFFFFF))
#define LANE_NUMBERS 0
#define LOAD_PART(from, count, pad) ((count) ? *(from) : (pad))
#define STORE_PART(to, count, x) (*(to) = (x))
#define ADD_LANES(x) (x)
#define KEEP_IN_REGISTER(x) (void)(x)
#define ONE_IF(test) ((bits)(test))
#define LANES_BETWEEN(x, low, high) ((unsigned)(((x) >= (low)) & ((x) <= (high))))
#define PACK_LANES(lanes, x) (x)
#else
#include <immintrin.h>

typedef double vec __attribute__((vector_size(8 * SM_LANES)));
typedef uint64_t bits __attribute__((vector_size(8 * SM_LANES)));

#define SELECT(test, yes, no) ((vec)(((bits)(test) & (bits)(yes)) | (~(bits)(test) & (bits)(no))))
#define MULTIPLY_ADD FUSED
#define ONE_IF(test) (-(bits)(test))
#define KEEP_IN_REGISTER(x) __asm__("" : "+v"(x)) /* or it is loaded again for each use */
#endif

#if SM_LANES == 4
#define SPLAT(x) ((vec)_mm256_set1_pd(x))
#define FUSED(a, b, c) _mm256_fmadd_pd(a, b, c)
#define ROOT(x) _mm256_sqrt_pd(x)
#define ROUND(name, mode, x) _mm256_round_pd(x, _MM_FROUND_##mode | _MM_FROUND_NO_EXC)
#define LEAST(x, y) _mm256_min_pd(x, y)
#define MOST(x, y) _mm256_max_pd(x, y)
#define MULTIPLY_LOW_HALVES(a, b) ((bits)_mm256_mul_epu32((__m256i)(a), (__m256i)(b)))
#define LANE_NUMBERS ((bits){0, 1, 2, 3})
#define FIRST_LANES(count) ((__m256i)(LANE_NUMBERS < (count)))
#define LOAD_PART(from, count, pad) \
    SELECT(FIRST_LANES(count), _mm256_maskload_pd(from, FIRST_LANES(count)), pad)
#define STORE_PART(to, count, x) _mm256_maskstore_pd(to, FIRST_LANES(count), x)
#define ADD_LANES(x) (((x)[0] + (x)[2]) + ((x)[1] + (x)[3]))
#define LANES_BETWEEN(x, low, high) \
    ((unsigned)_mm256_movemask_pd((vec)(((x) >= (low)) & ((x) <= (high)))))
#define PACK_LANES(lanes, x) pack_lanes(lanes, x)

SM_INLINE vec pack_lanes(unsigned lanes, vec x)
{
    /* Each hexadecimal digit says where half of a lane comes from. */
    static const int sources[] = {0,      0x10,     0x32,     0x3210,    0x54,   0x5410,
                                  0x5432, 0x543210, 0x76,     0x7610,    0x7632, 0x763210,
                                  0x7654, 0x765410, 0x765432, 0x76543210};
    const __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32(sources[lanes]),
                                            _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    return (vec)_mm256_permutevar8x32_epi32((__m256i)x, order);
}
#elif SM_LANES == 8
#define SPLAT(x) ((vec)_mm512_set1_pd(x))
#define FUSED(a, b, c) _mm512_fmadd_pd(a, b, c)
#define ROOT(x) _mm512_sqrt_pd(x)
#define ROUND(name, mode, x) _mm512_roundscale_pd(x, _MM_FROUND_##mode | _MM_FROUND_NO_EXC)
#define LEAST(x, y) _mm512_min_pd(x, y)
#define MOST(x, y) _mm512_max_pd(x, y)
#define MULTIPLY_LOW_HALVES(a, b) ((bits)_mm512_mul_epu32((__m512i)(a), (__m512i)(b)))
#define LANE_NUMBERS ((bits){0, 1, 2, 3, 4, 5, 6, 7})
#define FIRST_LANES(count) ((__mmask8)((1u << (count)) - 1))
#define LOAD_PART(from, count, pad) _mm512_mask_loadu_pd(pad, FIRST_LANES(count), from)
#define STORE_PART(to, count, x) _mm512_mask_storeu_pd(to, FIRST_LANES(count), x)
#define ADD_LANES(x) _mm512_reduce_add_pd(x)
#define LANES_BETWEEN(x, low, high) \
    _mm512_mask_cmp_pd_mask(_mm512_cmp_pd_mask(x, low, _CMP_GE_OQ), x, high, _CMP_LE_OQ)
#define PACK_LANES(lanes, x) _mm512_mask_compress_pd(x, (__mmask8)(lanes), x)
#endif

/* LEAST and MOST give their second argument if the first is NaN. FUSED rounds once everywhere;
 * MULTIPLY_ADD is whatever is fastest. LANES_BETWEEN gives a bit for each lane, and PACK_LANES
 * moves those lanes to the front. */

/* Sums about a shift that may be far from the mean restart after this many values. On a flat row
 * their rounding errors all point one way, and taking the mean out then magnifies them. */
enum { STRETCH = 128 * SM_LANES };

/* Loads `count` values, and `pad` into any other lanes. */
SM_INLINE vec load(const double *from, size_t count, vec pad)
{
    if (count < SM_LANES) return LOAD_PART(from, count, pad);
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}

SM_INLINE void store(double *to, size_t count, vec x)
{
    if (count < SM_LANES)
        STORE_PART(to, count, x);
    else
        memcpy(to, &x, sizeof x);
}

SM_INLINE bits bits_of(vec x)
{
    bits b;
    memcpy(&b, &x, sizeof b);
    return b;
}

SM_INLINE vec vec_of(bits b)
{
    vec x;
    memcpy(&x, &b, sizeof x);
    return x;
}

SM_INLINE bits splat_bits(uint64_t word)
{
    return (bits){0} + word;
}
