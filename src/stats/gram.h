/* Covariance and correlation of variables that all fit one cell, with no value missing. */
#pragma once

#include "stats/moments.h"
#include "stats/panel.h"

/* A run is at most this many times as long as its first cell. That cell's mean is then within the
 * root of this many deviations of the run's, and the run loses at most this factor to cancellation.
 */
enum { SM_GRAM_RUN_CELLS = 32 };

/* Cells are multiplied in *runs* that share the shifts of their first. Starts zeroed. */
typedef struct {
    uint64_t variables;
    uint64_t cells, observations; /* in this run */
    sm_moments first;
    sm_panel panel;
    sm_bytes products;
} sm_gram;

sm_tally_size sm_gram_tally_size(uint64_t variables);

/* The working memory, beside the tally, for cells of so many observations. */
uint64_t sm_gram_bytes(uint64_t variables, uint64_t observations);

/* Takes in a cell that spans all but the `observed` axes. */
sm_status sm_gram_add(sm_gram *gram, const sm_kernels *kernels, const sm_slab *cell,
                      sm_axes observed, sm_tally *tally, sm_error *err);

/* Ends the run, so that the tally has every cell so far. */
void sm_gram_flush(sm_gram *gram, sm_tally *tally);
void sm_gram_free(sm_gram *gram);

/* Fills the whole matrix from a finished tally. */
sm_status sm_gram_finish(const sm_tally *tally, uint64_t variables, const sm_measure *measure,
                         double *matrix, unsigned *why, sm_error *err);

/* Copies the lower triangle of a square matrix to its upper. */
void sm_mirror_lower(double *matrix, uint64_t side);
