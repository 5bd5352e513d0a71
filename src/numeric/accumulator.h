/* What a reduction has gathered so far. Accumulators merge to the same bits in any order. */
#pragma once

#include "base/bytes.h"
#include "numeric/exact.h"

#include <string.h>

/* A count and two extremes, the latter as keys that order like their values and are 0 if unset. */
typedef struct {
    uint64_t count, high, low;
} sm_mark;

/* The greatest key so far, and one more than the first position that has it, or 0. */
typedef struct {
    uint64_t key, found_at;
} sm_extremum;

static inline void sm_extremum_offer(sm_extremum *best, sm_extremum other)
{
    if (other.key > best->key || !best->found_at ||
        (other.key == best->key && other.found_at < best->found_at))
        *best = other;
}

typedef struct {
    uint64_t sums, marks, extrema, words;
} sm_accumulator_size;

/* Starts zeroed. The four arrays, in this order, fill memory.size bytes. */
typedef struct {
    sm_accumulator_size size;
    sm_exact *sums;
    sm_mark *marks;
    sm_extremum *extrema;
    uint64_t *words; /* counts, if they are to be merged */
    sm_bytes memory;
} sm_accumulator;

uint64_t sm_accumulator_bytes(sm_accumulator_size size);

/* Gives the accumulator this size and empties it. */
sm_status sm_accumulator_reset(sm_accumulator *accumulator, sm_accumulator_size size,
                               sm_error *err);
void sm_accumulator_free(sm_accumulator *accumulator);

/* Merges `count` items of `from` into those of `into`. */
void sm_merge_marks(void *into, const void *from, size_t count);

/* The four arrays, for those who exchange or save them. */
typedef struct {
    void *items;
    uint64_t count;
    size_t item_bytes;
    void (*merge)(void *into, const void *from, size_t count);
} sm_accumulator_part;

enum { SM_ACCUMULATOR_PARTS = 4 };

sm_accumulator_part sm_accumulator_part_at(const sm_accumulator *accumulator, int index);

/* A key that orders like its value, with -0 below +0. */
static inline uint64_t sm_real_key(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

double sm_key_value(uint64_t key);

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
