/* Selection by rank. Each round takes two pivots from a small sample, counts the values on either
 * side of them, and keeps only the stretch that holds the rank. No branch depends on a value. */
#include "kernel/kernels.h"
#include "kernel/vector.h"

enum { SAMPLE = SM_LANES == 1 ? 16 : 32, MARGIN = SAMPLE / 10 + 1 };

SM_INLINE size_t add_counts(bits counts)
{
    uint64_t lanes[SM_LANES], sum = 0;
    memcpy(lanes, &counts, sizeof lanes);
    for (size_t lane = 0; lane < SM_LANES; lane++) sum += lanes[lane];
    return sum;
}

SM_INLINE double greatest_lane(vec x)
{
    double lanes[SM_LANES], most = -INFINITY;
    store(lanes, SM_LANES, x);
    for (size_t lane = 0; lane < SM_LANES; lane++) most = lanes[lane] > most ? lanes[lane] : most;
    return most;
}

static size_t count_numbers(const double *values, size_t count)
{
    bits numbers = splat_bits(0);
    for (size_t i = 0; i < count; i += SM_LANES)
        numbers += ONE_IF(load(values + i, count - i, SPLAT(NAN)) <= SPLAT(INFINITY));
    return add_counts(numbers);
}

static size_t keep_between(double *to, const double *from, size_t count, double low, double high)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i += SM_LANES) {
        const vec x = load(from + i, count - i, SPLAT(NAN));
        const unsigned lanes = LANES_BETWEEN(x, SPLAT(low), SPLAT(high));
        store(to + kept, count - i, PACK_LANES(lanes, x));
        kept += (size_t)__builtin_popcount(lanes);
    }
    return kept;
}

/* Of at most SAMPLE values. The value of a rank is the greatest that has no more below it. */
SM_INLINE void select_of_few(const double *values, size_t count, const size_t ranks[2],
                             double found[2])
{
    enum { VECTORS = SAMPLE / SM_LANES };
    vec x[VECTORS];
    bits below[VECTORS];
    for (size_t v = 0; v < VECTORS; v++) {
        const size_t first = v * SM_LANES;
        x[v] = first < count ? load(values + first, count - first, SPLAT(NAN)) : SPLAT(NAN);
        below[v] = splat_bits(0);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t v = 0; v < VECTORS; v++) below[v] += ONE_IF(SPLAT(values[i]) < x[v]);
    for (size_t r = 0; r < 2; r++) {
        vec most = SPLAT(-INFINITY);
        for (size_t v = 0; v < VECTORS; v++)
            most = MOST(SELECT(below[v] <= splat_bits(ranks[r]), x[v], SPLAT(NAN)), most);
        found[r] = greatest_lane(most);
    }
}

SM_INLINE void choose_pivots(const double *values, size_t count, size_t rank, double pivots[2])
{
    double sample[SAMPLE];
    uint64_t turn = count; /* by the golden ratio, which no period in the values follows */
    for (size_t i = 0; i < SAMPLE; i++) {
        turn = (turn + 1) * UINT64_C(0x9E3779B97F4A7C15);
        sample[i] = values[(size_t)((__extension__(unsigned __int128) turn * count) >> 64)];
    }
    const size_t middle = (size_t)((double)rank / (double)count * SAMPLE);
    select_of_few(sample, SAMPLE,
                  (size_t[]){middle > MARGIN ? middle - MARGIN : 0, middle + MARGIN}, pivots);
}

/* How many values are below the first pivot, up to it, below the second, and up to that. */
SM_INLINE void count_around(const double *values, size_t count, const double pivots[2],
                            size_t ends[4])
{
    const vec low = SPLAT(pivots[0]), high = SPLAT(pivots[1]);
    bits sums[4] = {splat_bits(0), splat_bits(0), splat_bits(0), splat_bits(0)};
    for (size_t i = 0; i < count; i += SM_LANES) {
        const vec x = load(values + i, count - i, SPLAT(NAN));
        sums[0] += ONE_IF(x < low);
        sums[1] += ONE_IF(x <= low);
        sums[2] += ONE_IF(x < high);
        sums[3] += ONE_IF(x <= high);
    }
    for (size_t s = 0; s < 4; s++) ends[s] = add_counts(sums[s]);
}

SM_INLINE double least_above(const double *values, size_t count, double floor)
{
    vec most = SPLAT(-INFINITY);
    for (size_t i = 0; i < count; i += SM_LANES) {
        const vec x = load(values + i, count - i, SPLAT(NAN));
        most = MOST(SELECT(x > SPLAT(floor), -x, SPLAT(NAN)), most);
    }
    return -greatest_lane(most);
}

static void select_pair(const double *all, size_t all_count, size_t rank, double *work,
                        double pair[2])
{
    const double *values = all;
    size_t count = all_count;
    while (count > SAMPLE) {
        double pivots[2];
        size_t ends[4];
        choose_pivots(values, count, rank, pivots);
        count_around(values, count, pivots, ends);
        const size_t side = (size_t)(rank >= ends[1]) + (rank >= ends[3]);
        if (side < 2 && rank >= ends[2 * side]) {
            pair[0] = pivots[side];
            pair[1] = rank + 1 < ends[2 * side + 1] ? pair[0] : least_above(all, all_count, *pair);
            return;
        }
        count = keep_between(work, values, count,
                             side > 0 ? nextafter(pivots[side - 1], INFINITY) : -INFINITY,
                             side < 2 ? nextafter(pivots[side], -INFINITY) : INFINITY);
        rank -= side > 0 ? ends[2 * side - 1] : 0;
        values = work;
    }
    select_of_few(values, count, (size_t[]){rank, rank + 1}, pair);
    if (rank + 1 == count) pair[1] = least_above(all, all_count, *pair);
}

static void use_selection(sm_kernels *kernels)
{
    kernels->count_numbers = count_numbers;
    kernels->keep_between = keep_between;
    kernels->select_pair = select_pair;
}
