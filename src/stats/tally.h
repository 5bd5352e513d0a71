/* What a reduction has gathered so far. Tallies merge to the same bits in any order. */
#pragma once

#include "base/bytes.h"
#include "stats/exact.h"

/* A count and two extremes, the latter as keys that order like their values and are 0 if unset. */
typedef struct {
    uint64_t count, high, low;
} sm_mark;

typedef struct {
    uint64_t sums, marks;
} sm_tally_size;

/* Starts zeroed. The sums and then the marks fill memory.size bytes. */
typedef struct {
    sm_tally_size size;
    sm_exact *sums;
    sm_mark *marks;
    sm_bytes memory;
} sm_tally;

uint64_t sm_tally_bytes(sm_tally_size size);

/* Gives the tally this size and empties it. */
sm_status sm_tally_reset(sm_tally *tally, sm_tally_size size, sm_error *err);
void sm_tally_free(sm_tally *tally);

/* Each merges `count` items of `from` into those of `into`. */
void sm_merge_sums(void *into, const void *from, size_t count);
void sm_merge_marks(void *into, const void *from, size_t count);

void sm_mark_extremes(sm_mark *mark, double low, double high);
double sm_mark_low(const sm_mark *mark);
double sm_mark_high(const sm_mark *mark);

/* `count` values of one variable, summed as count * shift + rest. */
typedef struct {
    double count, shift, rest;
} sm_shifted;

/* Adds the sum of the values. */
void sm_add_values(sm_exact *sum, sm_shifted x);

/* Adds the sum of x * y, where `products` is the sum of (x - x.shift) * (y - y.shift). */
void sm_add_products(sm_exact *sum, sm_shifted x, sm_shifted y, double products);

/* A finished sum of values, with their mean as its shift. */
sm_shifted sm_about_mean(const sm_exact *sum, uint64_t count);

/* From a finished sum of x * y, the sum of (x - its mean) * (y - its mean). */
double sm_centered_products(const sm_exact *sum, sm_shifted x, sm_shifted y);
