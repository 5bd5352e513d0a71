/* Sums whose result does not depend on the order of their terms.
 *
 * A term is cut at fixed bit positions into 32-bit digits, and each position is summed as an
 * integer of its own. Only the highest positions that any term reaches are kept, at least 193
 * bits. As nothing is carried between positions until the value is read, dropping the lower ones
 * commutes with adding. A sum takes up to 2^31 terms. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SM_EXACT_DIGITS = 7 };

/* Bit 0 of position 0 is worth 2 to minus this, below the last bit of any product of doubles. */
enum { SM_EXACT_ORIGIN = 2176 };

/* Starts zeroed. */
typedef struct {
    int32_t top;      /* the position of digits[0] */
    uint32_t special; /* which of NaN and the infinities were added */
    int64_t digits[SM_EXACT_DIGITS];
} sm_exact;

void sm_exact_add(sm_exact *sum, double term);

/* Adds each term to a sum of its own. Those lie `step` apart. */
void sm_exact_add_each(sm_exact *sums, size_t step, const double *terms, size_t count);

/* For a sum of integers alone, which takes any number of them. */
static inline void sm_exact_add_integer(sm_exact *sum, int64_t term)
{
    int64_t *digits = sum->digits;
    const int64_t low = digits[2] + (term & UINT32_MAX),
                  middle = digits[1] + (term >> 32) + (low >> 32);
    sum->top = SM_EXACT_ORIGIN / 32 + 2;
    digits[2] = low & UINT32_MAX;
    digits[1] = middle & UINT32_MAX;
    digits[0] += middle >> 32;
}

/* Adds a * b without rounding, overflow or underflow. */
void sm_exact_add_product(sm_exact *sum, double a, double b);

void sm_exact_merge(sm_exact *sum, const sm_exact *other);

long double sm_exact_value(const sm_exact *sum);
