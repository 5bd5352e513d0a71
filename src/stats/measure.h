/* The last step of every statistic: from sums about the mean to the number that is stored. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    SM_MEASURE_MEAN,
    SM_MEASURE_SUM,
    SM_MEASURE_MIN,
    SM_MEASURE_MAX,
    SM_MEASURE_STD,
    SM_MEASURE_VAR,
    SM_MEASURE_COUNT,
    SM_MEASURE_DIVISOR, /* the standard deviation, or 1 where that is 0 */
    SM_MEASURE_SQUARES, /* the sum of squares about the mean */
    SM_MEASURE_CORRCOEF,
    SM_MEASURE_COV
} sm_measure_kind;

typedef struct {
    sm_measure_kind kind;
    bool skipna;
    double ddof;
    double offset; /* added to a mean */
} sm_measure;

/* Why a measure is not an ordinary number. */
enum {
    SM_WHY_NOT_FINITE = 1, /* NaN or infinity among the values */
    SM_WHY_EMPTY = 2,      /* nothing but NaN */
    SM_WHY_CONSTANT = 4,
    SM_WHY_TOO_FEW = 8 /* for ddof */
};

/* What must be gathered for a measure, beside the count and the sum. */
enum { SM_WANT_SQUARES = 1, SM_WANT_EXTREMES = 2 };

unsigned sm_measure_wants(sm_measure_kind kind);

static inline bool sm_measure_is_matrix(sm_measure_kind kind)
{
    return kind == SM_MEASURE_CORRCOEF || kind == SM_MEASURE_COV;
}

/* One variable. */
typedef struct {
    double length;  /* of the slice */
    double present; /* how many of its values are not NaN, if they were counted; else `length` */
    double mean, sum, squares, low, high;
} sm_summary;

/* Both add to `why`. */
double sm_measure_one(const sm_measure *measure, const sm_summary *summary, unsigned *why);

/* Two variables, by their count and centered sums of products. The norms are the roots of their
 * sums of squares. The result is the same when the variables change places. */
double sm_measure_pair(const sm_measure *measure, double count, double products, double x_norm,
                       double y_norm, bool diagonal, unsigned *why);

/* The same in place, for one variable with each of `length` others. */
void sm_measure_pairs(const sm_measure *measure, double count, double *products, double x_norm,
                      const double *y_norms, size_t length, unsigned *why);
