/* Covariance and correlation where each pair of variables uses the observations that both have.
 *
 * The pairs are those of `rows` variables with `columns` others. On the diagonal of the matrix
 * both are the same variables, and only the lower triangle is gathered. */
#pragma once

#include "stats/moments.h"
#include "stats/panel.h"

typedef struct {
    sm_panel values;                    /* filled by the caller, with NaN where missing */
    sm_panel shifted, squared, present; /* 0 where missing */
    sm_moments moments;
    bool complete; /* nothing is missing */
} sm_pairs_side;

/* Starts zeroed. */
typedef struct {
    sm_pairs_side x, y; /* y is unused on the diagonal */
    sm_bytes products;
} sm_pairs;

sm_tally_size sm_pairs_tally_size(uint64_t rows, uint64_t columns, bool diagonal);

/* The working memory, beside the tally, for square blocks and panels of so many observations. */
uint64_t sm_pairs_bytes(uint64_t side, uint64_t observations, bool diagonal);

/* Takes in the observations in x.values and y.values. */
sm_status sm_pairs_add(sm_pairs *pairs, const sm_kernels *kernels, bool diagonal, sm_tally *tally,
                       sm_error *err);
void sm_pairs_free(sm_pairs *pairs);

/* Fills a whole block from a finished tally. */
void sm_pairs_finish(const sm_tally *tally, uint64_t rows, uint64_t columns, bool diagonal,
                     const sm_measure *measure, double *block, unsigned *why);
