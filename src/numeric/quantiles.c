/* Exact quantiles, in two ways. Where a rank can hold all values of a slot, it selects among them.
 * Elsewhere each of a few passes counts the values by the next bits of their keys, and so narrows
 * down the key of the value that is wanted. */
#include "base/checked.h"
#include "kernel/copy.h"
#include "numeric/groups.h"

#include <math.h>

/* In nanoseconds. */
#define PER_SELECTED_VALUE 1.2
#define PER_SELECTION 60.0
#define PER_COUNTED_VALUE 2.0

/* The quantile lies `fraction` of the way from the value of this rank to the next. */
static uint64_t rank_of(const sm_statistic *statistic, uint64_t count, double *fraction)
{
    const double place = (double)(count - 1) * statistic->quantile, rank = floor(place);
    *fraction = place - rank;
    return (uint64_t)rank;
}

/* With NumPy's roundings. Adding 0 hides which of two zeros was selected. */
static double interpolate(const sm_statistic *statistic, const double pair[2], double fraction)
{
    const double a = pair[0] + 0.0, b = pair[1] + 0.0;
    const double value = fraction == 0 || a == b                  ? a
                         : statistic->kind == SM_STATISTIC_MEDIAN ? (a + b) / 2
                         : fraction < 0.5                         ? a + (b - a) * fraction
                                                                  : b - (b - a) * (1 - fraction);
    return isnan(value) ? NAN : value;
}

static bool has_quantile(const sm_statistic *statistic, uint64_t numbers, uint64_t length)
{
    return numbers > 0 && (statistic->skipna || numbers == length);
}

/* ---- Selecting. The words are each slot's values, and then room to work in. ---- */

/* The values of a slot for each position of the labels. */
static uint64_t values_per_label(const sm_reduction *reduction, const sm_box *region)
{
    return sm_extent_on(region->ndim, region->count, reduction->axes & ~reduction->label_axes);
}

/* Those of one slot in each of the region's groups before `group`. */
static uint64_t values_before(const sm_reducing *state, uint64_t group)
{
    const sm_groups *groups = state->reduction->groups;
    const uint64_t *before = groups ? groups->before + state->first_group : NULL;
    return values_per_label(state->reduction, &state->region) *
           (groups ? before[group] - before[0] : group);
}

static sm_accumulator_size held_size(const sm_reduction *reduction, const sm_box *region,
                                     bool one_cell)
{
    (void)one_cell;
    const uint64_t longest = sm_mul(values_per_label(reduction, region),
                                    reduction->groups ? reduction->groups->largest : 1);
    return (sm_accumulator_size){.marks = sm_slot_count(reduction, region),
                                 .words = sm_add(sm_box_volume(region), longest)};
}

static sm_reducer_cost held_cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    return (sm_reducer_cost){.work = (double)sm_box_volume(cell) * PER_SELECTED_VALUE +
                                     (double)sm_slot_count(reduction, cell) *
                                         (one_cell ? PER_SELECTION : SM_PER_SLOT)};
}

/* Cells cut the slots alike, so the first slot of each keeps the count for all of them. */
static sm_status hold(sm_reducing *state, const sm_slab *cell, sm_error *err)
{
    (void)err;
    const sm_axes axes = state->reduction->axes;
    const uint64_t before = values_before(state, state->group),
                   length = values_before(state, state->group + 1) - before;
    const uint64_t slot = sm_slot_at(state, &cell->box, (uint64_t[SM_MAX_DIMS]){0});
    uint64_t *held = &state->accumulator.marks[slot].count;
    sm_slab lines = {state->region, cell->type,
                     .data = (unsigned char *)(state->accumulator.words + before * state->slots +
                                               slot % state->slots * length + *held)};
    sm_slab_lay_out(&lines, ~axes, (int64_t)(length * sizeof(double)));
    lines.box = cell->box;
    *held += (uint64_t)sm_slab_lay_out(&lines, axes, sizeof(double)) / sizeof(double);
    sm_copy(state->kernels, &lines, cell);
    return SM_OK;
}

static double select_in(const sm_kernels *kernels, const sm_statistic *statistic, double *values,
                        uint64_t length, double *work)
{
    const uint64_t numbers = kernels->count_numbers(values, length);
    if (!has_quantile(statistic, numbers, length)) return NAN;
    if (numbers < length) {
        kernels->keep_between(values, values, length, -INFINITY, INFINITY);
        for (uint64_t i = numbers; i < length; i++) values[i] = NAN;
    }
    double fraction, pair[2];
    kernels->select_pair(values, numbers, rank_of(statistic, numbers, &fraction), work, pair);
    return interpolate(statistic, pair, fraction);
}

static sm_status select_all(sm_reducing *state, const sm_statistic *statistic, void *results,
                            unsigned *why, sm_error *err)
{
    (void)why, (void)err;
    double *values = (double *)state->accumulator.words, *result = results;
    double *work = values + sm_box_volume(&state->region);
    for (uint64_t group = 0; group < state->group_count; group++) {
        const uint64_t length = values_before(state, group + 1) - values_before(state, group);
        for (uint64_t slot = 0; slot < state->slots; slot++, values += length)
            *result++ = select_in(state->kernels, statistic, values, length, work);
    }
    return SM_OK;
}

const sm_reducer sm_selection_reducer = {
    .holds_values = true, .size = held_size, .cost = held_cost, .add = hold, .finish = select_all};

/* ---- Narrowing ----
 *
 * The second input, if any, is the *prefix*: the bits of the wanted key that are known. A slot's
 * words count the keys below all that have the prefix, and then those that have it, by their next
 * bits. Its mark has the count of numbers, the prefix, and the inverse of the least key above. */

static uint64_t words_per_slot(const sm_reduction *reduction)
{
    return 1 + (UINT64_C(1) << reduction->narrowing.bits);
}

static int unknown_after(const sm_narrowing *narrowing)
{
    return 64 - narrowing->known_bits - narrowing->bits;
}

static sm_accumulator_size counts_size(const sm_reduction *reduction, const sm_box *region,
                                       bool one_cell)
{
    (void)one_cell;
    const uint64_t slots = sm_slot_count(reduction, region);
    return (sm_accumulator_size){.marks = slots, .words = sm_mul(slots, words_per_slot(reduction))};
}

static sm_reducer_cost counts_cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    (void)one_cell;
    return (sm_reducer_cost){(double)sm_box_volume(cell) * PER_COUNTED_VALUE +
                                 (double)sm_slot_count(reduction, cell) * SM_PER_DEPOSIT,
                             .bytes = sm_box_volume(cell) * sizeof(double)};
}

static void count_keys(const sm_narrowing *narrowing, const double *values, uint64_t length,
                       sm_mark *mark, uint64_t *words)
{
    const uint64_t prefix = mark->high, last = UINT64_MAX >> narrowing->known_bits;
    const int shift = unknown_after(narrowing);
    uint64_t numbers = 0, below = 0, above = mark->low;
    for (uint64_t i = 0; i < length; i++) {
        if (isnan(values[i])) continue;
        const uint64_t key = sm_real_key(values[i]);
        numbers++;
        below += key < prefix;
        above = sm_max(above, ~key & -(uint64_t)(key > prefix + last));
        if (key - prefix <= last) words[1 + ((key - prefix) >> shift)]++;
    }
    mark->count += numbers;
    mark->low = above;
    words[0] += below;
}

static sm_status narrow(sm_reducing *state, const sm_slab *cells, sm_error *err)
{
    const sm_reduction *reduction = state->reduction;
    const uint64_t length = sm_slot_length(reduction, &cells->box);
    sm_slab lines = *cells;
    sm_slab_lay_out(&lines, ~reduction->axes,
                    sm_slab_lay_out(&lines, reduction->axes, sizeof(double)));
    if (!sm_slab_lies_as(&lines, lines.box.count)) {
        sm_bytes *room = state->work;
        SM_TRY(sm_bytes_reserve(room, sm_box_volume(&lines.box) * sizeof(double), err));
        lines.data = room->data;
        sm_copy(state->kernels, &lines, cells);
    }
    const sm_box slots = sm_box_collapse(&cells->box, reduction->axes);
    const double *values = sm_cell_values(&lines);
    uint64_t index[SM_MAX_DIMS] = {0};
    do {
        const uint64_t slot = sm_slot_at(state, &slots, index);
        sm_mark *mark = &state->accumulator.marks[slot];
        if (reduction->narrowing.known_bits) {
            const unsigned char *prefix = cells[1].data;
            for (int a = 0; a < slots.ndim; a++) prefix += (int64_t)index[a] * cells[1].strides[a];
            mark->high = *(const uint64_t *)prefix;
        }
        count_keys(&reduction->narrowing, values, length, mark,
                   state->accumulator.words + slot * words_per_slot(reduction));
        values += length;
    } while (sm_index_next(slots.ndim, index, slots.count));
    return SM_OK;
}

/* The key of the value of this rank, as far as it is known now. */
static uint64_t key_of_rank(const sm_narrowing *narrowing, const sm_mark *mark,
                            const uint64_t *words, uint64_t rank)
{
    uint64_t passed = words[0];
    for (uint64_t bin = 0; bin < UINT64_C(1) << narrowing->bits; bin++)
        if ((passed += words[1 + bin]) > rank)
            return mark->high + (bin << unknown_after(narrowing));
    return ~mark->low;
}

static sm_status finish_round(sm_reducing *state, const sm_statistic *statistic, void *results,
                              unsigned *why, sm_error *err)
{
    (void)why, (void)err;
    const sm_narrowing *narrowing = &state->reduction->narrowing;
    const uint64_t length = sm_slot_length(state->reduction, &state->region);
    const uint64_t unknown = (UINT64_C(1) << unknown_after(narrowing)) - 1;
    for (uint64_t slot = 0; slot < state->accumulator.size.marks; slot++) {
        const sm_mark *mark = &state->accumulator.marks[slot];
        const uint64_t *words = state->accumulator.words + slot * words_per_slot(state->reduction);
        double fraction, pair[2];
        const uint64_t rank = rank_of(statistic, sm_max(1, mark->count), &fraction);
        if (!statistic->narrowing.last) {
            ((uint64_t *)results)[slot] =
                mark->count ? key_of_rank(narrowing, mark, words, rank) : 0;
            continue;
        }
        /* The bits that were left out are 0 in every value, and so 1 in a negative one's key. */
        for (uint64_t i = 0; i < 2; i++) {
            const uint64_t key = key_of_rank(narrowing, mark, words, rank + i);
            pair[i] = sm_key_value(key >> 63 ? key : key | unknown);
        }
        ((double *)results)[slot] = has_quantile(statistic, mark->count, length)
                                        ? interpolate(statistic, pair, fraction)
                                        : NAN;
    }
    return SM_OK;
}

static void release(void *work)
{
    sm_bytes_free(work);
}

const sm_reducer sm_narrowing_reducer = {.work_bytes = sizeof(sm_bytes),
                                         .size = counts_size,
                                         .cost = counts_cost,
                                         .add = narrow,
                                         .finish = finish_round,
                                         .release = release};
