/* Sums whose result does not depend on the order of their terms.
 *
 * A term is cut at fixed bit positions into 32-bit digits, and each position is summed as an
 * integer of its own. Only the highest positions that any term reaches are kept, at least 193
 * bits. As nothing is carried between positions until the value is read, dropping the lower ones
 * commutes with adding. A sum takes up to 2^31 terms. */
#pragma once

#include <stdint.h>

enum { SM_EXACT_DIGITS = 7 };

/* Starts zeroed. */
typedef struct {
    int32_t top;      /* the position of digits[0] */
    uint32_t special; /* which of NaN and the infinities were added */
    int64_t digits[SM_EXACT_DIGITS];
} sm_exact;

void sm_exact_add(sm_exact *sum, double term);

/* Adds a * b without rounding, overflow or underflow. */
void sm_exact_add_product(sm_exact *sum, double a, double b);

void sm_exact_merge(sm_exact *sum, const sm_exact *other);

long double sm_exact_value(const sm_exact *sum);
