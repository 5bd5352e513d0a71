/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and normal deviates from it by the
 * Box-Muller transform. Only correctly rounded operations are used, so that every CPU and every
 * version gives the same bits.
 *
 * Group g takes the counters 8g to 8g + 7. Their first 64 bits give its first eight values, and
 * their last 64 bits the other eight. */
#include "kernel/kernels.h"
#include "kernel/vector.h"

enum { HALF_GROUP = SM_RANDOM_GROUP / 2 };

/* Each 32-bit word of the state has a 64-bit lane, whose upper half may hold anything. */
SM_INLINE void philox(uint64_t seed, uint64_t stream, uint64_t first_counter, bits words[2])
{
    const bits counter = splat_bits(first_counter) + LANE_NUMBERS;
    bits a = counter, b = counter >> 32, c = splat_bits(stream), d = splat_bits(stream >> 32);
#pragma GCC unroll 10
    for (uint64_t round = 0; round < 10; round++) {
        const bits p = MULTIPLY_LOW_HALVES(a, splat_bits(0xD2511F53));
        const bits q = MULTIPLY_LOW_HALVES(c, splat_bits(0xCD9E8D57));
        a = (q >> 32) ^ b ^ (seed + round * 0x9E3779B9);
        c = (p >> 32) ^ d ^ ((seed >> 32) + round * 0xBB67AE85);
        b = q;
        d = p;
    }
    words[0] = (a & 0xFFFFFFFF) | b << 32;
    words[1] = (c & 0xFFFFFFFF) | d << 32;
}

static void random_bits(uint64_t *to, uint64_t seed, uint64_t stream, uint64_t first, size_t groups)
{
    for (size_t i = 0; i < groups * HALF_GROUP; i += SM_LANES) {
        bits words[2];
        philox(seed, stream, first * HALF_GROUP + i, words);
        uint64_t *out = to + i / HALF_GROUP * SM_RANDOM_GROUP + i % HALF_GROUP;
        memcpy(out, &words[0], sizeof *words);
        memcpy(out + HALF_GROUP, &words[1], sizeof *words);
    }
}

SM_INLINE vec polynomial(vec x, const double *terms, size_t count)
{
    vec sum = SPLAT(terms[count - 1]);
#pragma GCC unroll 16
    for (size_t i = count - 1; i > 0; i--) sum = FUSED(sum, x, SPLAT(terms[i - 1]));
    return sum;
}

/* In [1, 2), from the top 52 bits. */
SM_INLINE vec one_to_two(bits word)
{
    return vec_of(word >> 12 | 0x3FF0000000000000);
}

/* For x in (0, 1]: x = 2^e m with m within a factor sqrt(2) of 1, and
 * ln m = 2 atanh((m - 1) / (m + 1)). */
SM_INLINE vec logarithm(vec x)
{
    static const double series[] = {2.0,      2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,
                                    2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19};
    const uint64_t root_half = 0x3FE6A09E667F3BCD;
    const bits moved = bits_of(x) + (0x3FF0000000000000 - root_half);
    const vec e = vec_of(moved >> 52 | 0x4330000000000000) - (0x1p52 + 1023);
    const vec m = vec_of((moved & 0x000FFFFFFFFFFFFF) + root_half);
    const vec s = (m - 1) / (m + 1);
    return FUSED(e, SPLAT(M_LN2), s * polynomial(s * s, series, 10));
}

/* Two deviates from two words. The angle is drawn within 45 degrees of the x axis, where the
 * Taylor series are short, and two spare bits carry it to the other quarters of the circle. */
SM_INLINE void box_muller(double *first, double *second)
{
    static const double sine[] = {1,
                                  -1.0 / 6,
                                  1.0 / 120,
                                  -1.0 / 5040,
                                  1.0 / 362880,
                                  -1.0 / 39916800,
                                  1.0 / 6227020800,
                                  -1.0 / 1307674368000};
    static const double cosine[] = {
        1,           -1.0 / 2,       1.0 / 24,        -1.0 / 720,
        1.0 / 40320, -1.0 / 3628800, 1.0 / 479001600, -1.0 / 87178291200};
    const bits length = bits_of(load(first, SM_LANES, SPLAT(0)));
    const bits turn = bits_of(load(second, SM_LANES, SPLAT(0)));
    const vec radius = ROOT(logarithm(2 - one_to_two(length)) * -2);
    const vec angle = (one_to_two(turn) - 1.5) * M_PI_2, square = angle * angle;
    const bits x = bits_of(radius * polynomial(square, cosine, 8)) ^ turn << 63;
    const bits y = bits_of(radius * angle * polynomial(square, sine, 8));
    const bits swap = (x ^ y) & -(turn >> 1 & 1);
    store(first, SM_LANES, vec_of(x ^ swap));
    store(second, SM_LANES, vec_of(y ^ swap));
}

static void random_normal(double *to, uint64_t seed, uint64_t first, size_t groups)
{
    /* Two short loops overlap their iterations far better than one long one. */
    random_bits((uint64_t *)to, seed, 0, first, groups);
    for (size_t i = 0; i < groups * HALF_GROUP; i += SM_LANES) {
        double *out = to + i / HALF_GROUP * SM_RANDOM_GROUP + i % HALF_GROUP;
        box_muller(out, out + HALF_GROUP);
    }
}
