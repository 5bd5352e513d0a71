/* Designing digital filters, and what running them needs. Each does what its namesake in
 * scipy.signal does. All local. */
#pragma once

#include "kernel/window.h"

#include <complex.h>

enum {
    SM_MOST_DESIGNED = 64, /* poles */
    SM_MOST_ORDER = 256    /* of a recurrence */
};

/* Zeros, poles and gain. Roots that are not real come with their conjugates. */
typedef struct {
    double complex zeros[SM_MOST_DESIGNED + 1], poles[SM_MOST_DESIGNED + 1];
    size_t zero_count, pole_count;
    double gain;
} sm_zpk;

typedef enum { SM_LOWPASS, SM_HIGHPASS, SM_BANDPASS, SM_BANDSTOP } sm_band;

/* Analogue low-pass prototypes. The ripple is in decibels. */
sm_zpk sm_butterworth(size_t order);
sm_zpk sm_chebyshev(size_t order, double ripple);

/* Makes a digital filter of a prototype. `edges` are one or two fractions of the Nyquist frequency.
 */
void sm_zpk_digitize(sm_zpk *filter, sm_band band, const double *edges);

/* Of polynomials with at most SM_MOST_DESIGNED + 1 coefficients, of which the first is not 0. Gives
 * false if the roots cannot be found. */
bool sm_zpk_of_polynomials(const double *b, size_t b_count, const double *a, size_t a_count,
                           sm_zpk *filter);

/* count + 1 coefficients. */
void sm_polynomial_of(const double complex *roots, size_t count, double gain, double *coefficients);

/* Fills rows of six, pairing each pole with the nearest zeros, and gives how many. */
size_t sm_zpk_sections(sm_zpk filter, double *sos);

/* These look at a recurrence's form, order and coefficients. */
bool sm_recurrence_is_stable(const sm_recurrence *recurrence);
void sm_recurrence_steady_state(const sm_recurrence *recurrence, double *state);

/* The steps after which its whole past can change a result by at most 1e-12 of the values' range;
 * or UINT64_MAX if they are over `most`, which is a multiple of 128 * SM_WARM_STEP. */
uint64_t sm_recurrence_memory(const sm_recurrence *recurrence, uint64_t most);

/* Fills a recurrence's `weights`, which start as 0, and their `spans`, for its warm-up. */
void sm_recurrence_warming(const sm_recurrence *recurrence, double *weights, uint64_t *spans);
