#include "stats/tally.h"

#include "base/checked.h"

#include <math.h>
#include <string.h>

#define SIGN_BIT (UINT64_C(1) << 63)

uint64_t sm_tally_bytes(sm_tally_size size)
{
    return sm_add(sm_mul(size.sums, sizeof(sm_exact)), sm_mul(size.marks, sizeof(sm_mark)));
}

sm_status sm_tally_reset(sm_tally *tally, sm_tally_size size, sm_error *err)
{
    const uint64_t bytes = sm_tally_bytes(size);
    if (tally->memory.data && bytes <= tally->memory.capacity) memset(tally->memory.data, 0, bytes);
    SM_TRY(sm_bytes_reserve(&tally->memory, bytes, err));
    tally->memory.size = bytes;
    tally->size = size;
    tally->sums = (sm_exact *)tally->memory.data;
    tally->marks = (sm_mark *)(tally->sums + size.sums);
    return SM_OK;
}

void sm_tally_free(sm_tally *tally)
{
    sm_bytes_free(&tally->memory);
    *tally = (sm_tally){0};
}

void sm_merge_sums(void *into, const void *from, size_t count)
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

/* Unlike comparing doubles, this order also settles which of -0 and +0 wins. */
static uint64_t key_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static double value_of(uint64_t key)
{
    const uint64_t bits = key & SIGN_BIT ? key & ~SIGN_BIT : ~key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void sm_mark_extremes(sm_mark *mark, double low, double high)
{
    mark->low = sm_max(mark->low, key_of(-low));
    mark->high = sm_max(mark->high, key_of(high));
}

double sm_mark_low(const sm_mark *mark)
{
    return -value_of(mark->low);
}

double sm_mark_high(const sm_mark *mark)
{
    return value_of(mark->high);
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
