#include "numeric/exact.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

enum { HAS_NAN = 1, HAS_PLUS_INFINITY = 2, HAS_MINUS_INFINITY = 4 };

/* |x| = mantissa * 2^exponent */
static uint64_t take_apart(double x, int *exponent)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    const int biased = (int)(bits >> 52 & 2047);
    *exponent = (biased ? biased : 1) - 1075;
    return (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(biased != 0) << 52;
}

static void raise_top(sm_exact *sum, int32_t top)
{
    const int by = top - sum->top;
    for (int i = SM_EXACT_DIGITS - 1; i >= 0; i--)
        sum->digits[i] = i >= by ? sum->digits[i - by] : 0;
    sum->top = top;
}

static inline void deposit(sm_exact *sum, uint128 mantissa, int exponent, bool negative)
{
    const int position = (exponent + SM_EXACT_ORIGIN) / 32,
              shift = (exponent + SM_EXACT_ORIGIN) % 32;
    const uint128 rest = mantissa >> (32 - shift);
    const uint32_t digits[] = {(uint32_t)mantissa << shift, (uint32_t)rest, (uint32_t)(rest >> 32),
                               (uint32_t)(rest >> 64), (uint32_t)(rest >> 96)};
    int highest = 4;
    while (highest > 0 && digits[highest] == 0) highest--;
    if (position + highest > sum->top) raise_top(sum, position + highest);

    const int64_t sign = negative ? -1 : 1;
    for (int i = highest, at = sum->top - position - highest; i >= 0 && at < SM_EXACT_DIGITS; i--)
        sum->digits[at++] += sign * digits[i];
}

static void note_special(sm_exact *sum, double term)
{
    sum->special |= isnan(term) ? HAS_NAN : term > 0 ? HAS_PLUS_INFINITY : HAS_MINUS_INFINITY;
}

static void add_any(sm_exact *sum, double term)
{
    if (!isfinite(term)) {
        note_special(sum, term);
    } else if (term != 0) {
        int exponent;
        const uint64_t mantissa = take_apart(term, &exponent);
        deposit(sum, mantissa, exponent, term < 0);
    }
}

/* Nearly every term is a normal number whose two or three digits the sum has places for. */
static inline void add(sm_exact *sum, double term)
{
    int exponent;
    const uint64_t mantissa = take_apart(term, &exponent);
    const unsigned place = (unsigned)(exponent + SM_EXACT_ORIGIN), shift = place % 32;
    const uint64_t rest = mantissa >> (32 - shift), high = rest >> 32;
    const int at = sum->top - (int)(place / 32), highest = at - 1 - (high != 0);
    if (!isnormal(term) || highest < 0 || at >= SM_EXACT_DIGITS) {
        add_any(sum, term);
        return;
    }
    const int64_t sign = term < 0 ? -1 : 1;
    sum->digits[at] += sign * ((uint32_t)mantissa << shift);
    sum->digits[at - 1] += sign * (uint32_t)rest;
    sum->digits[highest] += sign * (int64_t)high;
}

void sm_exact_add(sm_exact *sum, double term)
{
    add(sum, term);
}

void sm_exact_add_each(sm_exact *sums, size_t step, const double *terms, size_t count)
{
    for (size_t i = 0; i < count; i++) add(&sums[i * step], terms[i]);
}

void sm_exact_add_product(sm_exact *sum, double a, double b)
{
    if (!isfinite(a) || !isfinite(b)) {
        note_special(sum, a * b);
    } else if (a != 0 && b != 0) {
        int a_exponent, b_exponent;
        const uint128 mantissa = (uint128)take_apart(a, &a_exponent) * take_apart(b, &b_exponent);
        deposit(sum, mantissa, a_exponent + b_exponent, (a < 0) != (b < 0));
    }
}

void sm_exact_merge(sm_exact *sum, const sm_exact *other)
{
    if (other->top > sum->top) raise_top(sum, other->top);
    const int by = sum->top - other->top;
    for (int i = by; i < SM_EXACT_DIGITS; i++) sum->digits[i] += other->digits[i - by];
    sum->special |= other->special;
}

static long double digit_weight(int position)
{
    long double weight = 1, step = position < 0 ? 0x1p-32L : 0x1p32L;
    for (int left = position < 0 ? -position : position; left; left /= 2, step *= step)
        if (left % 2) weight *= step;
    return weight;
}

long double sm_exact_value(const sm_exact *sum)
{
    if (sum->special == HAS_PLUS_INFINITY) return INFINITY;
    if (sum->special == HAS_MINUS_INFINITY) return -INFINITY;
    if (sum->special) return NAN;

    /* Carrying leaves digits within +-2^31, of which a higher one outweighs all that are lower. */
    long double value = 0;
    int64_t carry = 0;
    for (int i = SM_EXACT_DIGITS - 1; i > 0; i--) {
        const int64_t total = sum->digits[i] + carry;
        const int32_t digit = (int32_t)total;
        carry = (total - digit) / (INT64_C(1) << 32);
        value = (value + digit) * 0x1p-32L;
    }
    value += sum->digits[0] + carry;
    return value * digit_weight(sum->top - SM_EXACT_ORIGIN / 32);
}
