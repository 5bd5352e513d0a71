#include "numeric/moments.h"

#include "base/checked.h"
#include "kernel/copy.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { ARRAYS = 6 };

/* Before a loop over arrays that do not overlap, so that it becomes vector code. */
#ifdef __clang__
#define INDEPENDENT_ROUNDS _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT_ROUNDS _Pragma("GCC ivdep")
#endif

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
    return (fabs(x) < 0x1p51) & (nearest_whole(x) == x);
}

static void deviate(sm_moments *m, const sm_kernels *kernels, const sm_slab *cell,
                    const sm_reduction *reduction)
{
    fill(m->rest, m->slots, 0);
    fill(m->squares, m->slots, 0);
    sm_cell_sweep(kernels, reduction->skip ? SM_SWEEP_DEVIATE_SKIP : SM_SWEEP_DEVIATE, cell,
                  reduction->axes, m->shift, m->rest, m->squares);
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

/* Whole numbers get a whole shift, which keeps their sums exact. */
static double shift_for(double sum, double count)
{
    const double mean = sum / count;
    return !(fabs(mean) <= DBL_MAX) ? 0 : is_whole(sum) ? nearest_whole(mean) : mean;
}

/* A mean needs no shift unless it is so near a slot's first value that the slot may be constant.
 * The sum of whole numbers is exact even then. Sets `doubts` to 1 or 0, and gives whether any is 1.
 */
static bool find_doubts(const sm_moments *m, const sm_kernels *kernels, const sm_slab *cell,
                        sm_axes axes, const double *sums, double *doubts)
{
    const sm_box slots = sm_box_collapse(&cell->box, axes);
    const sm_slab firsts = sm_slab_in(doubts, SM_FLOAT64, &slots, slots.count);
    sm_slab from = *cell;
    from.box = slots;
    sm_copy(kernels, &firsts, &from);
    for (uint64_t i = 0; i < m->slots; i++) {
        const double first = doubts[i], sum = sums[i];
        const bool spread = fabs(first * m->count[i] - sum) > 0x1p-30 * fabs(sum);
        const int whole = is_whole(first), whole_sum = is_whole(sum);
        doubts[i] = (spread | (whole & whole_sum) | (m->count[i] == 0)) ? 0 : 1;
    }
    return kernels->any_outside(doubts, m->slots, 0, 0);
}

static void shift_and_deviate(sm_moments *m, const sm_kernels *kernels, const sm_slab *cell,
                              const sm_reduction *reduction, const double *sums)
{
    for (uint64_t i = 0; i < m->slots; i++) m->shift[i] = shift_for(sums[i], m->count[i]);
    deviate(m, kernels, cell, reduction);
    for (int round = 0; round < 2 && refine_shifts(m); round++)
        deviate(m, kernels, cell, reduction);
    drop_small_shifts(m, sums);
}

/* No slot's bits depend on its neighbours. */
static void take_sums_alone(sm_moments *m, const sm_kernels *kernels, const sm_slab *cell,
                            const sm_reduction *reduction, const double *sums)
{
    double *doubts = m->high;
    if (!find_doubts(m, kernels, cell, reduction->axes, sums, doubts)) {
        fill(m->shift, m->slots, 0);
        memcpy(m->rest, sums, m->slots * sizeof *sums);
        return;
    }
    shift_and_deviate(m, kernels, cell, reduction, sums);
    for (uint64_t i = 0; i < m->slots; i++)
        if (doubts[i] == 0) m->shift[i] = 0, m->rest[i] = sums[i];
}

void sm_moments_take(sm_moments *m, const sm_kernels *kernels, const sm_slab *cell,
                     const sm_reduction *reduction)
{
    m->slots = sm_extent_on(cell->box.ndim, cell->box.count, ~reduction->axes);
    m->length = (double)sm_extent_on(cell->box.ndim, cell->box.count, reduction->axes);
    const unsigned wants =
        reduction->reducer == &sm_moments_reducer ? reduction->wants : SM_WANT_SQUARES;
    if (wants == SM_WANT_EXTREMES) {
        sm_moments_take_extremes(m, kernels, cell, reduction->axes);
        for (uint64_t i = 0; i < m->slots; i++) m->count[i] = m->low[i] <= m->high[i] ? 1 : 0;
        return;
    }
    double *sums = m->low; /* which is free until the extremes are taken, as `high` is */
    fill(sums, m->slots, 0);
    fill(m->count, m->slots, reduction->skip ? 0 : m->length);
    sm_cell_sweep(kernels, reduction->skip ? SM_SWEEP_SUM_SKIP : SM_SWEEP_SUM, cell,
                  reduction->axes, NULL, sums, m->count);
    if (wants & SM_WANT_SQUARES)
        shift_and_deviate(m, kernels, cell, reduction, sums);
    else if (wants & SM_WANT_SUMS)
        take_sums_alone(m, kernels, cell, reduction, sums);
    if (reduction->wants & SM_WANT_EXTREMES)
        sm_moments_take_extremes(m, kernels, cell, reduction->axes);
}

void sm_moments_take_extremes(sm_moments *m, const sm_kernels *kernels, const sm_slab *cell,
                              sm_axes axes)
{
    fill(m->low, m->slots, INFINITY);
    fill(m->high, m->slots, -INFINITY);
    sm_cell_sweep(kernels, SM_SWEEP_EXTREMES, cell, axes, NULL, m->low, m->high);
}

static void finish_cell(const sm_moments *m, const sm_statistic *statistic, double *results,
                        unsigned *why)
{
    for (uint64_t i = 0; i < m->slots; i++) {
        const double off = m->rest[i] / m->count[i];
        const sm_summary summary = {.length = m->length,
                                    .present = m->count[i],
                                    .mean = m->shift[i] + off,
                                    .sum = statistic->kind == SM_STATISTIC_SUM
                                               ? fma(m->count[i], m->shift[i], m->rest[i])
                                               : 0,
                                    .squares = m->squares[i] - m->rest[i] * off,
                                    .low = m->low[i],
                                    .high = m->high[i]};
        results[i] = sm_statistic_of(statistic, &summary, why);
    }
}

static uint64_t sums_per_slot(const sm_reduction *reduction)
{
    return reduction->wants & SM_WANT_SQUARES ? 2 : 1;
}

/* ---- Cells that come in turn are merged as doubles, in the accumulator's words ---- */

/* Arrays that are not wanted take no words, and lie on another. */
static uint64_t words_per_slot(const sm_reduction *reduction)
{
    const unsigned wants = reduction->wants;
    return 1 + (wants & SM_WANT_SUMS ? 3U : 0) + (wants & SM_WANT_EXTREMES ? 2U : 0);
}

static sm_moments running_moments(const sm_reducing *state, uint64_t slot)
{
    const uint64_t slots = state->slots * state->group_count;
    const unsigned wants = state->reduction->wants;
    const uint64_t sums = wants & SM_WANT_SUMS ? slots : 0,
                   extremes = wants & SM_WANT_EXTREMES ? slots : 0;
    double *count = (double *)state->accumulator.words + slot, *squares = count + 3 * sums;
    return (sm_moments){slots,
                        (double)sm_slot_length(state->reduction, &state->region),
                        count,
                        count + sums,
                        count + 2 * sums,
                        squares,
                        squares + extremes,
                        squares + 2 * extremes,
                        {0}};
}

/* Both sides are taken about a new shift near their common mean. */
static void merge_sums(const sm_moments *into, const sm_moments *m, uint64_t first, uint64_t length)
{
    INDEPENDENT_ROUNDS
    for (uint64_t i = 0; i < length; i++) {
        const double count[] = {into->count[i], m->count[first + i]};
        const double rest[] = {into->rest[i], m->rest[first + i]};
        const double own = m->shift[first + i], earlier = into->shift[i];
        const double old = count[0] > 0 ? earlier : own;
        const double off = rest[0] + rest[1] + count[1] * (own - old);
        const double shift = fabs(off) <= DBL_MAX ? old + shift_for(off, count[0] + count[1]) : 0;
        const double moved[] = {count[0] * (old - shift), count[1] * (own - shift)};
        into->squares[i] += m->squares[first + i] + (old - shift) * (2 * rest[0] + moved[0]) +
                            (own - shift) * (2 * rest[1] + moved[1]);
        into->rest[i] = (rest[0] + rest[1]) + (moved[0] + moved[1]);
        into->shift[i] = shift;
    }
}

static void merge_extremes(const sm_moments *into, const sm_moments *m, uint64_t first,
                           uint64_t length)
{
    INDEPENDENT_ROUNDS
    for (uint64_t i = 0; i < length; i++) {
        const double low = m->low[first + i], high = m->high[first + i];
        const double least = into->low[i], most = into->high[i];
        into->low[i] = ((into->count[i] == 0) | (low < least)) ? low : least;
        into->high[i] = ((into->count[i] == 0) | (high > most)) ? high : most;
    }
}

static void merge_in_turn(const sm_reducing *state, uint64_t slot, const sm_moments *m,
                          uint64_t first, uint64_t length)
{
    const unsigned wants = state->reduction->wants;
    const sm_moments into = running_moments(state, slot);
    if (wants & SM_WANT_SUMS) merge_sums(&into, m, first, length);
    if (wants & SM_WANT_EXTREMES) merge_extremes(&into, m, first, length);
    for (uint64_t i = 0; i < length; i++) into.count[i] += m->count[first + i];
}

/* ---- Other cells are merged exactly ---- */

static void merge_exactly(const sm_reducing *state, uint64_t slot, const sm_moments *m,
                          uint64_t first, uint64_t length)
{
    const unsigned wants = state->reduction->wants;
    const uint64_t step = sums_per_slot(state->reduction);
    sm_exact *sums = state->accumulator.sums + slot * step;
    sm_mark *marks = state->accumulator.marks + slot;
    if (wants & SM_WANT_SUMS) sm_exact_add_each(sums, step, m->rest + first, length);
    for (uint64_t i = 0; i < length; i++, sums += step) {
        const sm_shifted x = sm_moments_sum(m, first + i);
        marks[i].count += (uint64_t)(int64_t)x.count;
        if (wants & SM_WANT_SUMS && x.shift != 0) sm_exact_add_product(sums, x.count, x.shift);
        if (wants & SM_WANT_SQUARES) sm_add_products(sums + 1, x, x, m->squares[first + i]);
        if (wants & SM_WANT_EXTREMES)
            sm_mark_extremes(&marks[i], m->low[first + i], m->high[first + i]);
    }
}

void sm_moments_tally(sm_reducing *state, const double *values, const double *labels,
                      uint64_t count)
{
    double *running = state->reduction->in_turn ? running_moments(state, 0).count : NULL;
    for (uint64_t i = 0; i < count; i++) {
        if (labels[i] < 0 || isnan(values[i])) continue;
        const uint64_t group = (uint64_t)(int64_t)labels[i] - state->first_group;
        if (running)
            running[group]++;
        else
            state->accumulator.marks[group].count++;
    }
}

/* ---- The reducer ---- */

typedef struct {
    sm_moments moments;
    sm_bytes turned;
} gathering;

typedef enum { AS_IT_LIES, TO_ROWS, TO_COLUMNS } turn;

/* Slots whose values come in runs too short for vector code, as in blocks of 2 x 2, become columns.
 * Sums that a cell finishes are taken in the order of the array's own axes, so that any cell of any
 * pass gives the same bits. */
static turn turn_for(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    enum { SHORT_RUN = 16 };
    uint64_t inner = 1,
             run = 1; /* the slots after the last reduced axis, and the values in order */
    int a = cell->ndim - 1;
    for (; a >= 0 && (cell->count[a] == 1 || !sm_axes_has(reduction->axes, a)); a--)
        inner *= cell->count[a];
    for (; a >= 0 && (cell->count[a] == 1 || sm_axes_has(reduction->axes, a)); a--) {
        if (one_cell && cell->count[a] > 1 && reduction->position_strides[a] != run) break;
        run *= cell->count[a];
    }
    if (!one_cell || !(reduction->wants & SM_WANT_SUMS))
        return inner == 1 && run > 1 && run < SHORT_RUN &&
                       sm_slot_count(reduction, cell) >= SHORT_RUN
                   ? TO_COLUMNS
                   : AS_IT_LIES;
    const turn wanted = reduction->run < SHORT_RUN ? TO_COLUMNS : TO_ROWS;
    const bool lies =
        run == sm_slot_length(reduction, cell) && (inner > 1) == (wanted == TO_COLUMNS);
    return lies ? AS_IT_LIES : wanted;
}

/* A lone column is taken twice, or it would be swept as a row. */
static sm_status take_cell(const sm_reducing *state, const sm_slab *cell, sm_error *err)
{
    gathering *g = state->work;
    sm_reduction reduction = *state->reduction;
    const turn how = turn_for(&reduction, &cell->box, state->one_cell);
    const uint64_t length = sm_slot_length(&reduction, &cell->box),
                   slots = sm_slot_count(&reduction, &cell->box),
                   wide = how == TO_COLUMNS ? sm_max(2, slots) : slots;
    SM_TRY(sm_moments_reserve(&g->moments, wide, err));
    sm_slab taken = *cell;
    if (how != AS_IT_LIES) {
        SM_TRY(sm_bytes_reserve(&g->turned, length * wide * sizeof(double), err));
        const bool rows = how == TO_ROWS;
        const int64_t step = (int64_t)((rows ? 1 : wide) * sizeof(double));
        taken.data = g->turned.data;
        sm_slab_lay_out(&taken, ~reduction.axes, (int64_t)((rows ? length : 1) * sizeof(double)));
        sm_slab_lay_out(&taken, reduction.axes, step);
        for (int a = 0; state->one_cell && a < taken.box.ndim; a++)
            if (sm_axes_has(reduction.axes, a))
                taken.strides[a] = (int64_t)reduction.position_strides[a] * step;
        for (uint64_t copy = 0; copy <= wide - slots; copy++, taken.data += sizeof(double))
            sm_copy(state->kernels, &taken, cell);
        const sm_box matrix =
            sm_box_whole(2, rows ? (uint64_t[]){slots, length} : (uint64_t[]){length, wide});
        taken = sm_slab_in(g->turned.data, SM_FLOAT64, &matrix, matrix.count);
        reduction.axes = sm_axis_bit(rows);
    }
    sm_moments_take(&g->moments, state->kernels, &taken, &reduction);
    g->moments.slots = slots;
    return SM_OK;
}

static sm_accumulator_size size(const sm_reduction *reduction, const sm_box *region, bool one_cell)
{
    const uint64_t slots = one_cell ? 0 : sm_slot_count(reduction, region);
    if (reduction->in_turn)
        return (sm_accumulator_size){.words = sm_mul(slots, words_per_slot(reduction))};
    return (sm_accumulator_size){.sums = sm_mul(slots, sums_per_slot(reduction)), .marks = slots};
}

static sm_reducer_cost cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    const uint64_t slots = sm_slot_count(reduction, cell);
    return (sm_reducer_cost){
        2 * (double)sm_box_volume(cell) * SM_PER_SWEPT_VALUE +
            (double)slots * (one_cell || reduction->in_turn
                                 ? SM_PER_SLOT
                                 : SM_PER_DEPOSIT * (reduction->wants & SM_WANT_SQUARES ? 1 : 0.5)),
        .bytes =
            sm_add(sm_moments_bytes(slots),
                   turn_for(reduction, cell, one_cell) ? sm_box_volume(cell) * sizeof(double) : 0)};
}

static sm_status add(sm_reducing *state, const sm_slab *cell, sm_error *err)
{
    const sm_reduction *reduction = state->reduction;
    const sm_moments *m = &((gathering *)state->work)->moments;
    SM_TRY(take_cell(state, cell, err));
    if (state->one_cell) return SM_OK;

    /* By rows of slots that are neighbours in the region too. */
    sm_box rows = sm_box_collapse(&cell->box, reduction->axes);
    uint64_t length = 1, index[SM_MAX_DIMS] = {0};
    for (int a = rows.ndim - 1; a >= 0; a--) {
        if (sm_axes_has(reduction->axes, a)) continue;
        length *= rows.count[a];
        rows.count[a] = 1;
        if (cell->box.count[a] < state->region.count[a]) break;
    }
    for (uint64_t first = 0; first < m->slots; first += length) {
        (reduction->in_turn ? merge_in_turn : merge_exactly)(state, sm_slot_at(state, &rows, index),
                                                             m, first, length);
        sm_index_next(rows.ndim, index, rows.count);
    }
    return SM_OK;
}

static sm_status finish(sm_reducing *state, const sm_statistic *statistic, void *results,
                        unsigned *why, sm_error *err)
{
    (void)err;
    if (state->one_cell || state->reduction->in_turn) {
        const sm_moments running = running_moments(state, 0);
        finish_cell(state->one_cell ? &((gathering *)state->work)->moments : &running, statistic,
                    results, why);
        return SM_OK;
    }
    const sm_accumulator *accumulator = &state->accumulator;
    const double length = (double)sm_slot_length(state->reduction, &state->region);
    const bool spread = sm_reduction_for(statistic, SM_OF_REALS).wants & SM_WANT_SQUARES;
    for (uint64_t slot = 0; slot < accumulator->size.marks; slot++) {
        const sm_mark *mark = &accumulator->marks[slot];
        const sm_exact *sums = accumulator->sums + slot * sums_per_slot(state->reduction);
        const long double sum = sm_exact_value(&sums[0]);
        sm_summary summary = {.length = length,
                              .present = (double)mark->count,
                              .mean = (double)(sum / sm_max(mark->count, 1)),
                              .sum = (double)sum,
                              .low = sm_mark_low(mark),
                              .high = sm_mark_high(mark)};
        if (spread) {
            const sm_shifted x = sm_about_mean(&sums[0], mark->count);
            summary.squares = sm_centered_products(&sums[1], x, x);
        }
        ((double *)results)[slot] = sm_statistic_of(statistic, &summary, why);
    }
    return SM_OK;
}

static void release(void *work)
{
    gathering *g = work;
    sm_moments_free(&g->moments);
    sm_bytes_free(&g->turned);
}

const sm_reducer sm_moments_reducer = {.work_bytes = sizeof(gathering),
                                       .size = size,
                                       .cost = cost,
                                       .add = add,
                                       .finish = finish,
                                       .release = release};
