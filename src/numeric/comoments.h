/* The sums that give the covariance or correlation of two variables. */
#pragma once

#include "numeric/accumulator.h"
#include "numeric/statistic.h"

enum { SM_PAIR_SUMS = 5 }; /* and one mark, for each slot */

/* The part of them that some observations make. The products are about the shifts. */
typedef struct {
    sm_shifted x, y;
    double xx, yy, xy;
} sm_pair;

void sm_pair_deposit(sm_accumulator *accumulator, uint64_t slot, const sm_pair *pair);
double sm_pair_finish(const sm_accumulator *accumulator, uint64_t slot,
                      const sm_statistic *statistic, bool diagonal, unsigned *why);
