/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and normal deviates from it by the
 * Box-Muller transform. Only correctly rounded operations are used, so that every CPU and every
 * version gives the same bits.
 *
 * Group g takes the counters 8g to 8g + 7. Their first 64 bits give its first eight values, and
 * their last 64 bits the other eight. */
#include "kernel/kernels.h"
#include "kernel/vector.h"

/* In Philox each operation waits for the last, so it is run on several vectors side by side. They
 * make whole groups. */
enum { HALF_GROUP = SM_RANDOM_GROUP / 2, ABREAST = SM_LANES == 1 ? HALF_GROUP : 4 };

/* Each 32-bit word of the state has a 64-bit lane, whose upper half may hold anything. */
typedef struct {
    bits a, b, c, d;
} philox_state;

/* Where the first value from counter `i` goes. The second is HALF_GROUP further on. */
SM_INLINE size_t place_of(size_t i)
{
    return i / HALF_GROUP * SM_RANDOM_GROUP + i % HALF_GROUP;
}

SM_INLINE void philox(uint64_t *to, uint64_t seed, uint64_t stream, uint64_t first_counter,
                      size_t vectors)
{
    philox_state s[ABREAST];
    for (size_t v = 0; v < vectors; v++) {
        const bits counter = splat_bits(first_counter + v * SM_LANES) + LANE_NUMBERS;
        s[v] = (philox_state){counter, counter >> 32, splat_bits(stream), splat_bits(stream >> 32)};
    }
#pragma GCC unroll 10
    for (uint64_t round = 0; round < 10; round++) {
        for (size_t v = 0; v < vectors; v++) {
            const bits p = MULTIPLY_LOW_HALVES(s[v].a, splat_bits(0xD2511F53));
            const bits q = MULTIPLY_LOW_HALVES(s[v].c, splat_bits(0xCD9E8D57));
            s[v] = (philox_state){(q >> 32) ^ (s[v].b ^ (seed + round * 0x9E3779B9)), q,
                                  (p >> 32) ^ (s[v].d ^ ((seed >> 32) + round * 0xBB67AE85)), p};
        }
    }
    for (size_t v = 0; v < vectors; v++) {
        const bits first = (s[v].a & 0xFFFFFFFF) | s[v].b << 32,
                   second = (s[v].c & 0xFFFFFFFF) | s[v].d << 32;
        memcpy(to + place_of(v * SM_LANES), &first, sizeof first);
        memcpy(to + place_of(v * SM_LANES) + HALF_GROUP, &second, sizeof second);
    }
}

static void random_bits(uint64_t *to, uint64_t seed, uint64_t stream, uint64_t first, size_t groups)
{
    const size_t counters = groups * HALF_GROUP;
    size_t i = 0;
    for (; i + ABREAST * SM_LANES <= counters; i += ABREAST * SM_LANES)
        philox(to + 2 * i, seed, stream, first * HALF_GROUP + i, ABREAST);
    for (; i < counters; i += HALF_GROUP)
        philox(to + 2 * i, seed, stream, first * HALF_GROUP + i, HALF_GROUP / SM_LANES);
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

/* Two deviates from the square of their radius and a word. The angle is drawn within 45 degrees of
 * the x axis, where the Taylor series are short, and two spare bits carry it to the other quarters
 * of the circle. */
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
    const bits turn = bits_of(load(second, SM_LANES, SPLAT(0)));
    const vec radius = ROOT(load(first, SM_LANES, SPLAT(0)));
    const vec angle = (one_to_two(turn) - 1.5) * M_PI_2, square = angle * angle;
    const bits x = bits_of(radius * polynomial(square, cosine, 8)) ^ turn << 63;
    const bits y = bits_of(radius * angle * polynomial(square, sine, 8));
    const bits swap = (x ^ y) & -(turn >> 1 & 1);
    store(first, SM_LANES, vec_of(x ^ swap));
    store(second, SM_LANES, vec_of(y ^ swap));
}

static void random_normal(double *to, uint64_t seed, uint64_t first, size_t groups)
{
    /* Short loops overlap their iterations far better than one long one. */
    random_bits((uint64_t *)to, seed, 0, first, groups);
    for (size_t i = 0; i < groups * HALF_GROUP; i += SM_LANES) {
        const bits word = bits_of(load(to + place_of(i), SM_LANES, SPLAT(0)));
        store(to + place_of(i), SM_LANES, logarithm(2 - one_to_two(word)) * -2);
    }
    for (size_t i = 0; i < groups * HALF_GROUP; i += SM_LANES)
        box_muller(to + place_of(i), to + place_of(i) + HALF_GROUP);
}
