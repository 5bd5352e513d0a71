/* An array of random numbers, as a job describes it. */
#pragma once

#include "base/box.h"

typedef enum { SM_NORMAL, SM_UNIFORM, SM_INTEGERS } sm_distribution;

typedef struct {
    sm_distribution distribution;
    sm_type type; /* a float type, or for SM_INTEGERS any real type that holds the range */
    int ndim;
    uint64_t shape[SM_MAX_DIMS];
    uint64_t seed;
    double mean, std; /* SM_NORMAL */
    double low, high; /* SM_UNIFORM: [low, high) */
    int64_t first;    /* SM_INTEGERS: the least value, */
    uint64_t choices; /* and how many there are; 0 stands for 2^64 */
} sm_recipe;
