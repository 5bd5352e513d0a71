/* What a reduction computes. */
#pragma once

#include <stdbool.h>

typedef enum {
    SM_STATISTIC_MEAN,
    SM_STATISTIC_SUM, /* with `skipna`, NaN where no value is left */
    SM_STATISTIC_MIN,
    SM_STATISTIC_MAX,
    SM_STATISTIC_STD,
    SM_STATISTIC_VAR,
    SM_STATISTIC_COUNT,   /* of the values that are not NaN */
    SM_STATISTIC_DIVISOR, /* the standard deviation, or 1 where that is 0 */

    /* Linear between the two nearest values. A median is their mean, which rounds otherwise. */
    SM_STATISTIC_MEDIAN,
    SM_STATISTIC_QUANTILE,

    /* The first position, in C order over the reduced axes. Without `skipna` a NaN wins, and with
     * it the position is -1 where no value is left. */
    SM_STATISTIC_ARGMIN,
    SM_STATISTIC_ARGMAX,

    /* Of two variables. With `skipna` they are compared where both have a value. */
    SM_STATISTIC_COV,
    SM_STATISTIC_CORRCOEF,
    SM_STATISTIC_DOT, /* the sum of their products */

    /* Of a matrix. */
    SM_STATISTIC_EIGH,
    SM_STATISTIC_EIGVALSH,
    SM_STATISTIC_SOLVE
} sm_statistic_kind;

/* One of the passes that find a quantile by the bits of its key, from the highest on. */
typedef struct {
    int known_bits, bits; /* from the earlier ones, and from this one */
    bool last;            /* it gives the quantile; the others give the known bits, as uint64 */
} sm_narrowing;

typedef struct {
    sm_statistic_kind kind;
    bool skipna;
    double ddof;
    double quantile;        /* from 0 to 1; a median's is 0.5 */
    sm_narrowing narrowing; /* is the planner's choice */
} sm_statistic;

/* Whether it follows from sums, and not from the order of the values. */
static inline bool sm_statistic_is_moment(const sm_statistic *statistic)
{
    const sm_statistic_kind kind = statistic->kind;
    return kind <= SM_STATISTIC_SUM || kind >= SM_STATISTIC_COV ||
           (kind >= SM_STATISTIC_STD && kind <= SM_STATISTIC_DIVISOR);
}

static inline bool sm_statistic_is_quantile(const sm_statistic *statistic)
{
    return statistic->kind == SM_STATISTIC_MEDIAN || statistic->kind == SM_STATISTIC_QUANTILE;
}

/* Why a statistic is not an ordinary number. */
enum {
    SM_WHY_NOT_FINITE = 1, /* NaN or infinity among the values */
    SM_WHY_EMPTY = 2,      /* nothing but NaN */
    SM_WHY_CONSTANT = 4,
    SM_WHY_TOO_FEW = 8,  /* for ddof */
    SM_WHY_OVERFLOW = 16 /* of a sum of integers */
};
