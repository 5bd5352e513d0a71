/* Covariance and correlation of two arrays, slot by slot. Both miss the same values. */
#include "numeric/comoments.h"

#include "base/checked.h"
#include "numeric/moments.h"

#include <math.h>
#include <string.h>

enum { X, Y, XX, YY, XY };

void sm_pair_deposit(sm_accumulator *accumulator, uint64_t slot, const sm_pair *p)
{
    sm_exact *sums = accumulator->sums + slot * SM_PAIR_SUMS;
    accumulator->marks[slot].count += (uint64_t)p->x.count;
    sm_add_values(&sums[X], p->x);
    sm_add_values(&sums[Y], p->y);
    sm_add_products(&sums[XX], p->x, p->x, p->xx);
    sm_add_products(&sums[YY], p->y, p->y, p->yy);
    sm_add_products(&sums[XY], p->x, p->y, p->xy);
}

static double norm_of(double squares)
{
    return squares < 0 ? 0 : sqrt(squares);
}

double sm_pair_finish(const sm_accumulator *accumulator, uint64_t slot,
                      const sm_statistic *statistic, bool diagonal, unsigned *why)
{
    const sm_exact *sums = accumulator->sums + slot * SM_PAIR_SUMS;
    const sm_shifted x = sm_about_mean(&sums[X], accumulator->marks[slot].count);
    const sm_shifted y = sm_about_mean(&sums[Y], accumulator->marks[slot].count);
    return sm_statistic_of_pair(statistic, x.count, sm_centered_products(&sums[XY], x, y),
                                norm_of(sm_centered_products(&sums[XX], x, x)),
                                norm_of(sm_centered_products(&sums[YY], y, y)), diagonal, why);
}

typedef struct {
    sm_moments moments[2];
    sm_bytes shifted[2];
    sm_bytes sums;
    double *products; /* of each slot, in `sums` */
} comoments;

static sm_accumulator_size size(const sm_reduction *reduction, const sm_box *region, bool one_cell)
{
    const uint64_t slots = one_cell ? 0 : sm_slot_count(reduction, region);
    return (sm_accumulator_size){sm_mul(slots, SM_PAIR_SUMS), .marks = sm_mul(slots, 2)};
}

static sm_reducer_cost cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    const uint64_t slots = sm_slot_count(reduction, cell), values = sm_box_volume(cell);
    return (sm_reducer_cost){
        8 * (double)values * SM_PER_SWEPT_VALUE +
            (double)slots * 4 * (one_cell ? SM_PER_SLOT : SM_PER_DEPOSIT),
        .bytes =
            sm_mul(2, sm_add(sm_moments_bytes(slots), sm_mul(values + slots + 8, sizeof(double))))};
}

static sm_pair pair_at(const comoments *c, uint64_t slot)
{
    const sm_moments *x = &c->moments[0], *y = &c->moments[1];
    return (sm_pair){sm_moments_sum(x, slot), sm_moments_sum(y, slot), x->squares[slot],
                     y->squares[slot], c->products[slot]};
}

/* The first array's marks also have the counts. */
static sm_mark *mark_of(const sm_reducing *state, uint64_t slot, int array)
{
    return &state->accumulator.marks[slot + (array ? state->accumulator.size.marks / 2 : 0)];
}

/* Takes the extremes of one array again, without the values where the other is infinite. */
static void leave_out_infinite(const sm_reducing *state, sm_moments *own, const sm_moments *others,
                               const sm_slab *cell, const sm_slab *other, const sm_slab *room)
{
    bool found = false;
    for (uint64_t i = 0; i < others->slots; i++) found |= isinf(others->rest[i]) != 0;
    if (!found) return;
    sm_cell_apply(state->kernels, SM_OP_SUBTRACT, room, (const sm_slab *[]){other, other});
    sm_cell_apply(state->kernels, SM_OP_ADD, room, (const sm_slab *[]){room, cell});
    sm_moments_take_extremes(own, state->kernels, room, state->reduction->axes);
}

static sm_status add(sm_reducing *state, const sm_slab *cells, sm_error *err)
{
    const sm_reduction *reduction = state->reduction;
    comoments *c = state->work;
    const sm_box *box = &cells->box, slots = sm_box_collapse(box, reduction->axes);
    const uint64_t count = sm_box_volume(&slots);
    sm_slab shifted[2];
    for (int i = 0; i < 2; i++) {
        SM_TRY(sm_moments_reserve(&c->moments[i], count, err));
        SM_TRY(sm_bytes_reserve(&c->shifted[i], sm_box_volume(box) * sizeof(double), err));
        sm_moments_take(&c->moments[i], state->kernels, &cells[i], reduction);
        const sm_slab shifts = sm_slab_in(c->moments[i].shift, SM_FLOAT64, &slots, slots.count);
        shifted[i] = sm_slab_in(c->shifted[i].data, SM_FLOAT64, box, box->count);
        sm_cell_apply(state->kernels, SM_OP_SUBTRACT, &shifted[i],
                      (const sm_slab *[]){&cells[i], &shifts});
    }
    sm_cell_apply(state->kernels, SM_OP_MULTIPLY, shifted,
                  (const sm_slab *[]){&shifted[0], &shifted[1]});
    const uint64_t bytes = 2 * (count + 8) * sizeof(double);
    SM_TRY(sm_bytes_reserve(&c->sums, bytes, err));
    c->products = memset(c->sums.data, 0, bytes);
    sm_cell_sweep(state->kernels, reduction->skip ? SM_SWEEP_SUM_SKIP : SM_SWEEP_SUM, shifted,
                  reduction->axes, NULL, c->products, c->products + count + 8);
    const int ranges = reduction->wants & SM_WANT_EXTREMES ? 2 : 0;
    for (int k = 0; k < ranges; k++)
        leave_out_infinite(state, &c->moments[k], &c->moments[!k], &cells[k], &cells[!k], shifted);

    uint64_t index[SM_MAX_DIMS] = {0};
    for (uint64_t i = 0; i < count && !state->one_cell;
         i++, sm_index_next(slots.ndim, index, slots.count)) {
        const sm_pair pair = pair_at(c, i);
        const uint64_t slot = sm_slot_at(state, &slots, index);
        sm_pair_deposit(&state->accumulator, slot, &pair);
        for (int k = 0; k < ranges; k++)
            sm_mark_extremes(mark_of(state, slot, k), c->moments[k].low[i], c->moments[k].high[i]);
    }
    return SM_OK;
}

static double finish_pair(sm_pair p, const sm_statistic *statistic, unsigned *why)
{
    const double count = p.x.count, x_off = p.x.rest / count, y_off = p.y.rest / count;
    return sm_statistic_of_pair(statistic, count, p.xy - p.x.rest * y_off,
                                norm_of(p.xx - p.x.rest * x_off), norm_of(p.yy - p.y.rest * y_off),
                                false, why);
}

static sm_summary summary_of(const sm_reducing *state, uint64_t slot, int array)
{
    if (state->one_cell) {
        const sm_moments *m = &((const comoments *)state->work)->moments[array];
        return (sm_summary){.present = m->count[slot],
                            .mean = m->shift[slot] + m->rest[slot] / m->count[slot],
                            .low = m->low[slot],
                            .high = m->high[slot]};
    }
    const sm_shifted x =
        sm_about_mean(&state->accumulator.sums[slot * SM_PAIR_SUMS + (array ? Y : X)],
                      mark_of(state, slot, 0)->count);
    return (sm_summary){.present = x.count,
                        .mean = x.shift + x.rest / x.count,
                        .low = sm_mark_low(mark_of(state, slot, array)),
                        .high = sm_mark_high(mark_of(state, slot, array))};
}

/* Where a mean is infinite, each product of deviations is infinite or NaN. xarray skips the latter,
 * so its covariance is infinite if the others have one sign. */
static double infinite_covariance(const sm_reducing *state, uint64_t slot, double ddof)
{
    const sm_summary both[] = {summary_of(state, slot, 0), summary_of(state, slot, 1)};
    const sm_summary *x = &both[!isinf(both[0].mean)], *y = &both[isinf(both[0].mean) != 0];
    const int sign = (y->high > y->mean) - (y->low < y->mean);
    return isinf(x->mean) && sign ? -x->mean * sign * (x->present / (x->present - ddof)) : NAN;
}

static sm_status finish(sm_reducing *state, const sm_statistic *statistic, void *results,
                        unsigned *why, sm_error *err)
{
    (void)err;
    double *values = results;
    for (uint64_t i = 0, count = sm_slot_count(state->reduction, &state->region); i < count; i++) {
        values[i] = state->one_cell ? finish_pair(pair_at(state->work, i), statistic, why)
                                    : sm_pair_finish(&state->accumulator, i, statistic, false, why);
        if (!isfinite(values[i]) && statistic->kind == SM_STATISTIC_COV) {
            const double infinite = infinite_covariance(state, i, statistic->ddof);
            if (isinf(infinite)) values[i] = infinite;
        }
    }
    return SM_OK;
}

static void release(void *work)
{
    comoments *c = work;
    sm_bytes_free(&c->sums);
    for (int i = 0; i < 2; i++) {
        sm_moments_free(&c->moments[i]);
        sm_bytes_free(&c->shifted[i]);
    }
}

const sm_reducer sm_comoments_reducer = {.work_bytes = sizeof(comoments),
                                         .size = size,
                                         .cost = cost,
                                         .add = add,
                                         .finish = finish,
                                         .release = release};
