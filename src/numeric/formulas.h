/* The last step of every statistic: from sums about the mean to the number that is stored. */
#pragma once

#include "kernel/kernels.h"
#include "numeric/statistic.h"

#include <stddef.h>

/* One variable. */
typedef struct {
    double length;  /* of the slice */
    double present; /* how many of its values are not NaN, if they were counted; else `length` */
    double mean, sum, squares, low, high;
} sm_summary;

/* Both add to `why`. */
double sm_statistic_of(const sm_statistic *statistic, const sm_summary *summary, unsigned *why);

/* Two variables, by their count and centered sums of products. The norms are the roots of their
 * sums of squares. The result is the same when the variables change places. */
double sm_statistic_of_pair(const sm_statistic *statistic, double count, double products,
                            double x_norm, double y_norm, bool diagonal, unsigned *why);

/* The same in place, for one variable with each of `length` others. */
void sm_statistic_of_pairs(const sm_kernels *kernels, const sm_statistic *statistic, double count,
                           double *products, double x_norm, const double *y_norms, size_t length,
                           unsigned *why);
