#include "numeric/accumulator.h"

#include "base/checked.h"

#include <math.h>
#include <string.h>

#define SIGN_BIT (UINT64_C(1) << 63)

uint64_t sm_accumulator_bytes(sm_accumulator_size size)
{
    return sm_add(
        sm_add(sm_mul(size.sums, sizeof(sm_exact)), sm_mul(size.marks, sizeof(sm_mark))),
        sm_add(sm_mul(size.extrema, sizeof(sm_extremum)), sm_mul(size.words, sizeof(uint64_t))));
}

sm_status sm_accumulator_reset(sm_accumulator *accumulator, sm_accumulator_size size, sm_error *err)
{
    const uint64_t bytes = sm_accumulator_bytes(size);
    if (accumulator->memory.data && bytes <= accumulator->memory.capacity)
        memset(accumulator->memory.data, 0, bytes);
    SM_TRY(sm_bytes_reserve(&accumulator->memory, bytes, err));
    accumulator->memory.size = bytes;
    accumulator->size = size;
    accumulator->sums = (sm_exact *)accumulator->memory.data;
    accumulator->marks = (sm_mark *)(accumulator->sums + size.sums);
    accumulator->extrema = (sm_extremum *)(accumulator->marks + size.marks);
    accumulator->words = (uint64_t *)(accumulator->extrema + size.extrema);
    return SM_OK;
}

void sm_accumulator_free(sm_accumulator *accumulator)
{
    sm_bytes_free(&accumulator->memory);
    *accumulator = (sm_accumulator){0};
}

static void merge_sums(void *into, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sm_exact_merge((sm_exact *)into + i, (const sm_exact *)from + i);
}

void sm_merge_marks(void *into, const void *from, size_t count)
{
    sm_mark *mark = into;
    const sm_mark *other = from;
    for (size_t i = 0; i < count; i++) {
        mark[i].count += other[i].count;
        mark[i].high = sm_max(mark[i].high, other[i].high);
        mark[i].low = sm_max(mark[i].low, other[i].low);
    }
}

static void merge_extrema(void *into, const void *from, size_t count)
{
    sm_extremum *best = into;
    const sm_extremum *other = from;
    for (size_t i = 0; i < count; i++)
        if (other[i].found_at) sm_extremum_offer(&best[i], other[i]);
}

static void merge_counts(void *into, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) ((uint64_t *)into)[i] += ((const uint64_t *)from)[i];
}

sm_accumulator_part sm_accumulator_part_at(const sm_accumulator *a, int index)
{
    const sm_accumulator_part parts[SM_ACCUMULATOR_PARTS] = {
        {a->sums, a->size.sums, sizeof *a->sums, merge_sums},
        {a->marks, a->size.marks, sizeof *a->marks, sm_merge_marks},
        {a->extrema, a->size.extrema, sizeof *a->extrema, merge_extrema},
        {a->words, a->size.words, sizeof *a->words, merge_counts}};
    return parts[index];
}

double sm_key_value(uint64_t key)
{
    const uint64_t bits = key & SIGN_BIT ? key & ~SIGN_BIT : ~key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void sm_mark_extremes(sm_mark *mark, double low, double high)
{
    mark->low = sm_max(mark->low, sm_real_key(-low));
    mark->high = sm_max(mark->high, sm_real_key(high));
}

double sm_mark_low(const sm_mark *mark)
{
    return -sm_key_value(mark->low);
}

double sm_mark_high(const sm_mark *mark)
{
    return sm_key_value(mark->high);
}

void sm_add_values(sm_exact *sum, sm_shifted x)
{
    sm_exact_add_product(sum, x.count, x.shift);
    sm_exact_add(sum, x.rest);
}

void sm_add_products(sm_exact *sum, sm_shifted x, sm_shifted y, double products)
{
    sm_exact_add(sum, products);
    if (x.shift != 0 && y.shift != 0) {
        const double rounded = x.count * x.shift;
        sm_exact_add_product(sum, rounded, y.shift);
        sm_exact_add_product(sum, fma(x.count, x.shift, -rounded), y.shift);
    }
    if (x.shift != 0) sm_exact_add_product(sum, x.shift, y.rest);
    if (y.shift != 0) sm_exact_add_product(sum, y.shift, x.rest);
}

sm_shifted sm_about_mean(const sm_exact *sum, uint64_t count)
{
    if (count == 0) return (sm_shifted){0};
    const double mean = (double)(sm_exact_value(sum) / count);
    if (!isfinite(mean)) return (sm_shifted){(double)count, 0, mean};
    sm_exact rest = *sum;
    sm_exact_add_product(&rest, -(double)count, mean);
    return (sm_shifted){(double)count, mean, (double)sm_exact_value(&rest)};
}

double sm_centered_products(const sm_exact *sum, sm_shifted x, sm_shifted y)
{
    if (!isfinite(x.rest) || !isfinite(y.rest) || x.count == 0) return NAN;
    sm_exact centered = *sum;
    const sm_shifted negated = {x.count, -x.shift, -x.rest};
    sm_add_products(&centered, negated, y, -x.rest * (y.rest / y.count));
    return (double)sm_exact_value(&centered);
}
