#include "stats/moments.h"

#include "base/checked.h"

#include <math.h>
#include <string.h>

enum { ARRAYS = 6 };

uint64_t sm_moments_bytes(uint64_t slots)
{
    return sm_mul(sm_add(slots, 8), ARRAYS * sizeof(double));
}

sm_status sm_moments_reserve(sm_moments *moments, uint64_t slots, sm_error *err)
{
    SM_TRY(sm_bytes_reserve(&moments->memory, sm_moments_bytes(slots), err));
    double **arrays[ARRAYS] = {&moments->count,   &moments->shift, &moments->rest,
                               &moments->squares, &moments->low,   &moments->high};
    for (size_t i = 0; i < ARRAYS; i++)
        *arrays[i] = (double *)moments->memory.data + i * (slots + 8);
    return SM_OK;
}

void sm_moments_free(sm_moments *moments)
{
    sm_bytes_free(&moments->memory);
}

static void fill(double *values, uint64_t count, double value)
{
    for (uint64_t i = 0; i < count; i++) values[i] = value;
}

/* For magnitudes below 2^51. Unlike rint, it is no call on any CPU. */
static double nearest_whole(double x)
{
    return (x + 0x1.8p52) - 0x1.8p52;
}

static bool is_whole(double x)
{
    return fabs(x) < 0x1p51 && nearest_whole(x) == x;
}

static void deviate(sm_moments *m, const sm_kernels *kernels, const sm_slab *cell,
                    const sm_gather *gather)
{
    fill(m->rest, m->slots, 0);
    fill(m->squares, m->slots, 0);
    sm_cell_sweep(kernels, gather->skip ? SM_SWEEP_DEVIATE_SKIP : SM_SWEEP_DEVIATE, cell,
                  gather->axes, m->shift, m->rest, m->squares);
}

/* Where the spread is no more than the rounding of the first mean, as in a constant row, moves
 * the shift to the double that is nearest the mean. */
static bool refine_shifts(sm_moments *m)
{
    bool moved = false;
    for (uint64_t i = 0; i < m->slots; i++) {
        const double rest = m->rest[i];
        if (rest == 0 || 2 * rest * rest < m->squares[i] * m->count[i] || !isfinite(rest)) continue;
        const double better = m->shift[i] + rest / m->count[i];
        moved |= better != m->shift[i];
        m->shift[i] = better;
    }
    return moved;
}

/* A mean within the spread needs no shift, and the plain sum is exact for whole numbers. */
static void drop_small_shifts(sm_moments *m, const double *sums)
{
    for (uint64_t i = 0; i < m->slots; i++) {
        const double shift = m->shift[i], moved = m->count[i] * shift * shift;
        if (!(moved < m->squares[i] && m->squares[i] < 0x1p1020)) continue;
        m->squares[i] += moved + 2 * shift * m->rest[i];
        m->rest[i] = sums[i];
        m->shift[i] = 0;
    }
}

void sm_moments_take(sm_moments *m, const sm_kernels *kernels, const sm_slab *cell,
                     const sm_gather *gather)
{
    m->slots = sm_extent_on(cell->box.ndim, cell->box.count, ~gather->axes);
    m->length = (double)sm_extent_on(cell->box.ndim, cell->box.count, gather->axes);
    double *sums = m->low; /* free until the extremes are taken */
    fill(sums, m->slots, 0);
    fill(m->count, m->slots, gather->skip ? 0 : m->length);
    sm_cell_sweep(kernels, gather->skip ? SM_SWEEP_SUM_SKIP : SM_SWEEP_SUM, cell, gather->axes,
                  NULL, sums, m->count);
    for (uint64_t i = 0; i < m->slots; i++) {
        const double mean = sums[i] / m->count[i];
        /* Whole numbers get a whole shift, which keeps their sums exact. */
        m->shift[i] = !isfinite(mean) ? 0 : is_whole(sums[i]) ? nearest_whole(mean) : mean;
    }
    deviate(m, kernels, cell, gather);
    for (int round = 0; round < 2 && refine_shifts(m); round++) deviate(m, kernels, cell, gather);
    drop_small_shifts(m, sums);

    if (!(gather->wants & SM_WANT_EXTREMES)) return;
    fill(m->low, m->slots, INFINITY);
    fill(m->high, m->slots, -INFINITY);
    sm_cell_sweep(kernels, SM_SWEEP_EXTREMES, cell, gather->axes, NULL, m->low, m->high);
}

void sm_moments_finish(const sm_moments *m, const sm_measure *measure, double *results,
                       unsigned *why)
{
    for (uint64_t i = 0; i < m->slots; i++) {
        const double off = m->rest[i] / m->count[i];
        const sm_summary summary = {
            .length = m->length,
            .present = m->count[i],
            .mean = m->shift[i] + off,
            .sum = measure->kind == SM_MEASURE_SUM ? fma(m->count[i], m->shift[i], m->rest[i]) : 0,
            .squares = m->squares[i] - m->rest[i] * off,
            .low = m->low[i],
            .high = m->high[i]};
        results[i] = sm_measure_one(measure, &summary, why);
    }
}

static uint64_t sums_per_slot(const sm_gather *gather)
{
    return gather->wants & SM_WANT_SQUARES ? 2 : 1;
}

sm_tally_size sm_moments_tally_size(const sm_gather *gather, uint64_t slots)
{
    return (sm_tally_size){.sums = sm_mul(slots, sums_per_slot(gather)), .marks = slots};
}

void sm_moments_deposit(const sm_moments *m, const sm_gather *gather, const sm_box *cell,
                        sm_tally *tally, const sm_box *region)
{
    uint64_t index[SM_MAX_DIMS] = {0}, i = 0;
    do {
        uint64_t slot = 0;
        for (int a = 0; a < cell->ndim; a++)
            slot = slot * region->count[a] + cell->start[a] - region->start[a] + index[a];
        const sm_shifted x = {m->count[i], m->shift[i], m->rest[i]};
        sm_exact *sums = tally->sums + slot * sums_per_slot(gather);
        tally->marks[slot].count += (uint64_t)x.count;
        sm_add_values(&sums[0], x);
        if (gather->wants & SM_WANT_SQUARES) sm_add_products(&sums[1], x, x, m->squares[i]);
        if (gather->wants & SM_WANT_EXTREMES)
            sm_mark_extremes(&tally->marks[slot], m->low[i], m->high[i]);
        i++;
    } while (sm_index_next(cell->ndim, index, cell->count));
}

void sm_moments_finish_tally(const sm_tally *tally, const sm_gather *gather, uint64_t length,
                             const sm_measure *measure, double *results, unsigned *why)
{
    const bool spread = sm_measure_wants(measure->kind) & SM_WANT_SQUARES;
    for (uint64_t slot = 0; slot < tally->size.marks; slot++) {
        const sm_mark *mark = &tally->marks[slot];
        const sm_exact *sums = tally->sums + slot * sums_per_slot(gather);
        const long double sum = sm_exact_value(&sums[0]);
        sm_summary summary = {.length = (double)length,
                              .present = (double)mark->count,
                              .mean = (double)(sum / sm_max(mark->count, 1)),
                              .sum = (double)sum,
                              .low = sm_mark_low(mark),
                              .high = sm_mark_high(mark)};
        if (spread) {
            const sm_shifted x = sm_about_mean(&sums[0], mark->count);
            summary.squares = sm_centered_products(&sums[1], x, x);
        }
        results[slot] = sm_measure_one(measure, &summary, why);
    }
}
