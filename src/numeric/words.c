/* Reducers that look at each value's bits: extremes with their positions, and sums of int64. */
#include "base/checked.h"
#include "numeric/reducer.h"

#include <math.h>
#include <string.h>

#define SIGN_BIT (UINT64_C(1) << 63)
#define PER_VALUE 1.0 /* nanoseconds */

/* Visits the rows of a cell along its last axis that is longer than 1. */
typedef struct {
    sm_box rest;
    uint64_t index[SM_MAX_DIMS];
    int axis;
    uint64_t length, slot_step;
    const unsigned char *values;
} rows;

static rows first_row(const sm_reducing *state, const sm_slab *cell)
{
    rows r = {.rest = cell->box, .length = 1, .values = cell->data};
    for (int a = 0; a < r.rest.ndim; a++)
        if (r.rest.count[a] > 1) r.axis = a, r.length = r.rest.count[a];
    r.rest.count[r.axis] = 1;
    const sm_axes after = ~sm_axes_all(r.axis + 1) & ~state->reduction->axes;
    if (!sm_axes_has(state->reduction->axes, r.axis))
        r.slot_step = sm_extent_on(r.rest.ndim, state->region.count, after);
    return r;
}

static bool next_row(rows *r)
{
    r->values += r->length * sizeof(uint64_t);
    return sm_index_next(r->rest.ndim, r->index, r->rest.count);
}

static uint64_t word_at(const rows *r, uint64_t i)
{
    uint64_t word;
    memcpy(&word, r->values + i * sizeof word, sizeof word);
    return word;
}

static sm_reducer_cost cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    (void)one_cell;
    return (sm_reducer_cost){.work = (double)sm_box_volume(cell) * PER_VALUE +
                                     (double)sm_slot_count(reduction, cell) * SM_PER_SLOT};
}

static sm_accumulator_size extrema_size(const sm_reduction *reduction, const sm_box *region,
                                        bool one_cell)
{
    (void)one_cell;
    return (sm_accumulator_size){.extrema = sm_slot_count(reduction, region)};
}

static sm_status add_extrema(sm_reducing *state, const sm_slab *cell, sm_error *err)
{
    (void)err;
    const sm_reduction *reduction = state->reduction;
    const uint64_t flip = reduction->least ? UINT64_MAX : 0;
    rows r = first_row(state, cell);
    do {
        sm_extremum *best = &state->accumulator.extrema[sm_slot_at(state, &r.rest, r.index)];
        uint64_t found_at = 1;
        for (int a = 0; a < r.rest.ndim; a++)
            found_at += (r.rest.start[a] + r.index[a]) * reduction->position_strides[a];
        for (uint64_t i = 0; i < r.length;
             i++, best += r.slot_step, found_at += reduction->position_strides[r.axis]) {
            uint64_t key = word_at(&r, i);
            if (cell->type == SM_FLOAT64) {
                double value;
                memcpy(&value, &key, sizeof value);
                if (isnan(value) && reduction->skip) continue;
                key = isnan(value) ? UINT64_MAX : sm_real_key(value + 0.0) ^ flip;
            } else {
                key ^= SIGN_BIT ^ flip;
            }
            sm_extremum_offer(best, (sm_extremum){key, found_at});
        }
    } while (next_row(&r));
    return SM_OK;
}

static sm_status finish_extrema(sm_reducing *state, const sm_statistic *statistic, void *results,
                                unsigned *why, sm_error *err)
{
    (void)err;
    const uint64_t flip = state->reduction->least ? UINT64_MAX : 0;
    const bool position =
        statistic->kind == SM_STATISTIC_ARGMIN || statistic->kind == SM_STATISTIC_ARGMAX;
    for (uint64_t slot = 0; slot < state->accumulator.size.extrema; slot++) {
        const sm_extremum *best = &state->accumulator.extrema[slot];
        if (!best->found_at) *why |= SM_WHY_EMPTY;
        if (position)
            ((double *)results)[slot] = (double)best->found_at - 1;
        else
            ((uint64_t *)results)[slot] = best->key ^ SIGN_BIT ^ flip;
    }
    return SM_OK;
}

const sm_reducer sm_extremum_reducer = {
    .size = extrema_size, .cost = cost, .add = add_extrema, .finish = finish_extrema};

static sm_accumulator_size sums_size(const sm_reduction *reduction, const sm_box *region,
                                     bool one_cell)
{
    (void)one_cell;
    return (sm_accumulator_size){.sums = sm_slot_count(reduction, region)};
}

static sm_status add_integers(sm_reducing *state, const sm_slab *cell, sm_error *err)
{
    (void)err;
    rows r = first_row(state, cell);
    do {
        sm_exact *sum = &state->accumulator.sums[sm_slot_at(state, &r.rest, r.index)];
        for (uint64_t i = 0; i < r.length; i++, sum += r.slot_step)
            sm_exact_add_integer(sum, (int64_t)word_at(&r, i));
    } while (next_row(&r));
    return SM_OK;
}

static sm_status finish_integers(sm_reducing *state, const sm_statistic *statistic, void *results,
                                 unsigned *why, sm_error *err)
{
    (void)statistic, (void)err;
    for (uint64_t slot = 0; slot < state->accumulator.size.sums; slot++)
        if (!sm_value_set(SM_INT64, (int64_t *)results + slot,
                          sm_exact_value(&state->accumulator.sums[slot])))
            *why |= SM_WHY_OVERFLOW;
    return SM_OK;
}

const sm_reducer sm_integer_sum_reducer = {
    .size = sums_size, .cost = cost, .add = add_integers, .finish = finish_integers};
