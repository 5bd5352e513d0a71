#include "numeric/groups.h"

#include "base/checked.h"
#include "kernel/copy.h"
#include "numeric/moments.h"

#include <math.h>
#include <string.h>

/* In nanoseconds. */
#define PER_PART 400.0
#define PER_LABEL 3.0

/* ---- While planning ---- */

uint64_t sm_groups_bytes(const sm_groups *groups)
{
    return (2 * groups->count + (groups->order ? groups->starts[groups->count] : 0)) *
           sizeof(uint64_t);
}

/* Positions without a group stay between the others, or come last. */
static bool find_order(sm_groups *groups, uint64_t length, bool sorted, sm_arena *arena)
{
    uint64_t *starts = sm_arena_alloc(arena, groups->count + 1, sizeof *starts);
    int64_t *order = sorted ? NULL : sm_arena_alloc(arena, length, sizeof *order);
    if (!starts || (!sorted && !order)) return false;
    for (uint64_t g = 0; g < groups->count; g++) starts[g] = groups->before[g + 1];
    starts[groups->count] = length;
    for (uint64_t i = length; i-- > 0;) {
        const int64_t label = groups->labels[i];
        if (order) order[--starts[label < 0 ? groups->count : (uint64_t)label]] = (int64_t)i;
        if (sorted && label >= 0) starts[label] = i;
    }
    starts[0] = 0;
    starts[groups->count] = length;
    for (uint64_t g = 0; g < groups->count; g++)
        groups->longest = sm_max(groups->longest, starts[g + 1] - starts[g]);
    groups->order = order;
    groups->starts = starts;
    return true;
}

bool sm_groups_survey(sm_groups *groups, const int32_t *labels, int ndim, const uint64_t *shape,
                      uint64_t count, sm_arena *arena)
{
    const uint64_t positions = sm_product(ndim, shape);
    int32_t last = -1;
    uint64_t *before = sm_arena_alloc(arena, count + 1, sizeof *before), runs = 0;
    if (!before) return false;
    *groups = (sm_groups){count, .labels = labels, .before = before};
    bool sorted = true;
    for (uint64_t i = 0; i < positions; i++) {
        runs += i == 0 || labels[i] != labels[i - 1];
        if (labels[i] < 0) continue;
        before[labels[i] + 1]++;
        sorted &= labels[i] >= last;
        last = labels[i];
    }
    groups->run = (double)positions / (double)runs;
    for (uint64_t g = 0; g < count; g++) {
        groups->largest = sm_max(groups->largest, before[g + 1]);
        before[g + 1] += before[g];
    }
    for (int a = 0; a < ndim; a++) groups->axes |= shape[a] > 1 ? sm_axis_bit(a) : 0;
    return __builtin_popcount(groups->axes) != 1 || find_order(groups, positions, sorted, arena);
}

static uint64_t group_at(const sm_groups *groups, uint64_t position)
{
    uint64_t low = 0, high = groups->count;
    while (high - low > 1) {
        const uint64_t middle = (low + high) / 2;
        *(groups->starts[middle] <= position ? &low : &high) = middle;
    }
    return low;
}

sm_range sm_groups_at(const sm_groups *groups, uint64_t start, uint64_t count)
{
    return (sm_range){group_at(groups, start), group_at(groups, start + count - 1) + 1};
}

/* ---- On cells ---- */

/* A cell as outer x positions x inner values, where only the positions differ in their labels. */
typedef struct {
    sm_box box;
    int axis; /* that the positions of a part lie along */
    uint64_t outer, positions, inner;
    const double *values[2];

    uint32_t *ends;   /* for each group of the region; all 0 between cells */
    uint32_t *met;    /* the groups that the cell has */
    uint32_t *sorted; /* its positions, by group */
    size_t met_count;
    double *parts[2], *spare[2];
} sorting;

static uint64_t sorting_bytes(uint64_t volume, uint64_t positions)
{
    return sm_add(sm_mul(volume, 4 * sizeof(double)), sm_mul(positions, 2 * sizeof(uint32_t)));
}

static sm_status make_room(sm_reducing *state, uint64_t volume, sorting *s, sm_error *err)
{
    SM_TRY(sm_bytes_reserve(&state->group_ends, state->group_count * sizeof *s->ends, err));
    SM_TRY(sm_bytes_reserve(&state->sorting, sorting_bytes(volume, s->positions), err));
    s->ends = (uint32_t *)state->group_ends.data;
    double *next = (double *)state->sorting.data;
    for (size_t i = 0; i < 2; i++, next += 2 * volume)
        s->parts[i] = next, s->spare[i] = next + volume;
    s->met = (uint32_t *)next;
    s->sorted = s->met + s->positions;
    return SM_OK;
}

/* Makes the `varying` axes neighbours, by moving those between them to the end. */
static void arrange(const sm_reducing *state, const sm_slab *cells, size_t count, sm_axes varying,
                    sorting *s)
{
    const sm_box *box = &cells->box;
    const sm_axes before = sm_axes_all(s->axis), rest = ~(before | varying);
    const sm_axes between = rest & (varying ? sm_axes_all(31 - __builtin_clz(varying)) : 0);
    s->box = *box;
    s->outer = sm_extent_on(box->ndim, box->count, before);
    s->inner = sm_extent_on(box->ndim, box->count, rest);
    for (int a = 0; a < box->ndim; a++)
        if (sm_axes_has(varying, a)) s->box.count[a] = 1;
    for (size_t i = 0; i < count; i++) {
        s->values[i] = sm_cell_values(&cells[i]);
        if (sm_extent_on(box->ndim, box->count, between) == 1) continue;
        sm_slab moved = cells[i];
        moved.data = (unsigned char *)s->spare[i];
        sm_slab_lay_out(&moved, before,
                        sm_slab_lay_out(&moved, varying, sm_slab_lay_out(&moved, rest, 8)));
        sm_copy(state->kernels, &moved, &cells[i]);
        s->values[i] = s->spare[i];
    }
}

/* A counting sort, whose time does not depend on the number of groups. */
static void sort_positions(const sm_reducing *state, const double *labels, sorting *s)
{
    const double first = (double)state->first_group;
    for (uint64_t p = 0; p < s->positions; p++) {
        if (labels[p] < 0) continue;
        const uint32_t group = (uint32_t)(labels[p] - first);
        s->met[s->met_count] = group;
        s->met_count += s->ends[group]++ == 0;
    }
    for (uint32_t m = 0, start = 0; m < s->met_count; m++) {
        const uint32_t size = s->ends[s->met[m]];
        s->ends[s->met[m]] = start;
        start += size;
    }
    for (uint32_t p = 0; p < s->positions; p++)
        if (labels[p] >= 0) s->sorted[s->ends[(uint32_t)(labels[p] - first)]++] = p;
}

static const double *gather(const sorting *s, size_t input, const uint32_t *positions,
                            uint64_t count)
{
    const double *from = s->values[input];
    const bool unbroken = positions[count - 1] - positions[0] == count - 1;
    if (unbroken && s->outer == 1) return from + positions[0] * s->inner;
    const uint64_t pieces = unbroken ? 1 : count, each = unbroken ? count * s->inner : s->inner;
    double *to = s->parts[input];
    for (uint64_t o = 0; o < s->outer; o++, from += s->positions * s->inner) {
        for (uint64_t i = 0; i < pieces; i++, to += each) {
            if (each == 1)
                memcpy(to, from + positions[i], sizeof *to);
            else
                memcpy(to, from + positions[i] * s->inner, each * sizeof *to);
        }
    }
    return s->parts[input];
}

sm_status sm_add_by_group(sm_reducing *state, const sm_slab *cells, size_t count,
                          const sm_slab *labels, sm_error *err)
{
    /* A histogram needs no sorting. */
    const uint64_t volume = sm_box_volume(&cells->box);
    if (state->reduction->wants == SM_WANT_COUNT && state->slots == 1 &&
        sm_box_volume(&labels->box) == volume) {
        sm_moments_tally(state, sm_cell_values(cells), sm_cell_values(labels), volume);
        return SM_OK;
    }
    sm_axes varying = 0;
    for (int a = 0; a < labels->box.ndim; a++)
        varying |= labels->box.count[a] > 1 ? sm_axis_bit(a) : 0;
    sorting s = {.axis = varying ? __builtin_ctz(varying) : 0,
                 .positions = sm_box_volume(&labels->box)};
    SM_TRY(make_room(state, volume, &s, err));
    arrange(state, cells, count, varying, &s);
    sort_positions(state, sm_cell_values(labels), &s);

    for (uint32_t m = 0, start = 0; m < s.met_count; m++) {
        const uint32_t end = s.ends[state->group = s.met[m]];
        s.ends[state->group] = 0;
        if (varying) s.box.count[s.axis] = end - start;
        sm_slab parts[2];
        for (size_t i = 0; i < count; i++)
            parts[i] = sm_slab_in((void *)gather(&s, i, s.sorted + start, end - start),
                                  cells[i].type, &s.box, s.box.count);
        SM_TRY(state->reduction->reducer->add(state, parts, err));
        start = end;
    }
    return SM_OK;
}

sm_reducer_cost sm_cost_by_group(const sm_reduction *reduction, const sm_box *cell)
{
    const sm_groups *groups = reduction->groups;
    const uint64_t volume = sm_box_volume(cell),
                   positions = sm_extent_on(cell->ndim, cell->count, reduction->label_axes);
    const double run = reduction->in_runs
                           ? (double)groups->starts[groups->count] / (double)groups->count
                           : groups->run;
    const double parts = fmin((double)groups->count, 1 + (double)(positions - 1) / run);
    sm_box part = *cell;
    sm_shape_shrink(part.ndim, part.count, reduction->label_axes,
                    (uint64_t)ceil((double)volume / parts));
    const sm_reducer_cost each = reduction->reducer->cost(reduction, &part, false);
    return (sm_reducer_cost){parts * (each.work + PER_PART) + (double)positions * PER_LABEL,
                             .bytes = sm_add(reduction->reducer->cost(reduction, cell, false).bytes,
                                             sm_add(sorting_bytes(volume, positions),
                                                    sm_mul(groups->count, sizeof(uint32_t))))};
}
