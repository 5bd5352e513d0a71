/* Reducers: each a way to gather cells, from which several statistics can follow. */
#pragma once

#include "numeric/accumulator.h"
#include "numeric/cell.h"
#include "numeric/statistic.h"

/* What is gathered. Sums come with their count; extremes alone only tell whether that is 0. */
enum { SM_WANT_SQUARES = 1, SM_WANT_EXTREMES = 2, SM_WANT_SUMS = 4, SM_WANT_COUNT = 8 };

/* What is gathered of a box. Its positions on the other axes, in C order, are its *slots*. */
typedef struct {
    const struct sm_reducer *reducer;
    sm_axes axes; /* that are reduced */
    unsigned wants;
    bool skip; /* leave NaN out, and count the rest */

    bool uncentered; /* products of variables are summed as they are */

    /* One rank adds all cells of a slot, and they are few enough for sums that round. */
    bool in_turn;

    /* For one by groups, whose last input is the labels. The groups count before the slots. */
    const struct sm_groups *groups;
    sm_axes label_axes;
    bool in_runs; /* the one label axis is in the groups' order, and regions hold whole groups */

    sm_narrowing narrowing;

    /* By the order of the array's own axes, which need not be the cell's. */
    uint64_t position_strides[SM_MAX_DIMS];
    uint64_t run; /* the values of a slot that lie side by side */

    bool least; /* for the least or the greatest value, and where it is */

    sm_statistic_kind of_matrices; /* what LAPACK is asked for */
} sm_reduction;

/* A reduction of one region, as far as it has come. Starts zeroed but for the first two. */
typedef struct {
    const sm_reduction *reduction;
    const sm_kernels *kernels;
    sm_box region;
    bool one_cell; /* which is the region, and is finished before the next is added */
    sm_accumulator accumulator;
    void *work; /* the reducer's own */

    /* A plain reduction has one group. Cells are added to `group`, which counts from the first. */
    uint64_t slots, first_group, group_count, group;
    sm_bytes group_ends, sorting;
} sm_reducing;

/* What one cell takes, in nanoseconds and bytes, and what each flush does. */
typedef struct {
    double work, flush_work;
    uint64_t bytes;
} sm_reducer_cost;

typedef struct sm_reducer {
    bool matrix;       /* it gives a result for each pair of slots, so cells span them all */
    bool blocks;       /* its box is rows, columns and observations, and it is given both sides */
    bool holds_values; /* in its words, which do not merge, and serve all groups */
    uint64_t observations; /* of each slot that a cell should hold, for a matrix product */
    uint64_t run_cells;    /* that are worth adding between flushes */
    size_t work_bytes;

    sm_accumulator_size (*size)(const sm_reduction *, const sm_box *region, bool one_cell);
    sm_reducer_cost (*cost)(const sm_reduction *, const sm_box *cell, bool one_cell);

    /* Takes in one cell of each input. They are dense, and lie in the region. */
    sm_status (*add)(sm_reducing *, const sm_slab *cells, sm_error *);

    /* Makes the accumulator hold all that was added. May be NULL. */
    void (*flush)(sm_reducing *);

    /* Gives a result of eight bytes for each slot, and adds to `why`. */
    sm_status (*finish)(sm_reducing *, const sm_statistic *, void *results, unsigned *why,
                        sm_error *);

    /* Frees what `work` holds. May be NULL. */
    void (*release)(void *work);
} sm_reducer;

/* Which cells a statistic is taken of. */
typedef enum {
    SM_OF_REALS,
    SM_OF_INTEGERS,
    SM_OF_TWO,       /* arrays of reals, value by value */
    SM_OF_VARIABLES, /* each with each */
    SM_OF_BLOCKS     /* each of the rows with each of the columns */
} sm_subject;

/* The reduction that a statistic needs, but for its axes and positions. */
sm_reduction sm_reduction_for(const sm_statistic *statistic, sm_subject subject);

/* Makes `reduction` serve `other` too, which is of the same cells, or gives false. */
bool sm_reduction_absorb(sm_reduction *reduction, const sm_reduction *other);

/* The accumulator for a region that has so many groups. */
sm_accumulator_size sm_reduction_size(const sm_reduction *reduction, const sm_box *region,
                                      uint64_t groups, bool one_cell);
sm_reducer_cost sm_reduction_cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell);

/* Empties the state, for a new region. */
sm_status sm_reducing_begin(sm_reducing *state, const sm_box *region, bool one_cell, sm_error *err);

/* Takes in one cell of each of the `count` inputs. */
sm_status sm_reducing_add(sm_reducing *state, const sm_slab *cells, size_t count, sm_error *err);

/* Frees all but the accumulator. Nothing can be added afterwards. */
void sm_reducing_rest(sm_reducing *state);
void sm_reducing_free(sm_reducing *state);

/* For the reducers. */

extern const sm_reducer sm_moments_reducer, sm_comoments_reducer, sm_extremum_reducer,
    sm_integer_sum_reducer, sm_selection_reducer, sm_narrowing_reducer, sm_gram_reducer,
    sm_pairs_reducer, sm_block_reducer, sm_pairs_block_reducer;

extern const sm_reducer sm_matmul_reducer, sm_linalg_reducer;

/* In nanoseconds. Only their proportions matter. */
#define SM_PER_SWEPT_VALUE 0.15
#define SM_PER_SLOT 8.0
#define SM_PER_DEPOSIT 30.0
#define SM_PER_PRODUCT 0.05

static inline uint64_t sm_slot_count(const sm_reduction *reduction, const sm_box *box)
{
    return sm_extent_on(box->ndim, box->count, ~reduction->axes);
}

static inline uint64_t sm_slot_length(const sm_reduction *reduction, const sm_box *box)
{
    return sm_extent_on(box->ndim, box->count, reduction->axes);
}

/* The region's slot for the position `index` of a cell. */
static inline uint64_t sm_slot_at(const sm_reducing *state, const sm_box *cell,
                                  const uint64_t *index)
{
    uint64_t slot = 0;
    for (int a = 0; a < cell->ndim; a++)
        if (!sm_axes_has(state->reduction->axes, a))
            slot =
                slot * state->region.count[a] + cell->start[a] - state->region.start[a] + index[a];
    return state->group * state->slots + slot;
}
