#include "numeric/reducer.h"

#include "base/checked.h"
#include "numeric/groups.h"

#include <stdlib.h>

sm_reduction sm_reduction_for(const sm_statistic *statistic, sm_subject subject)
{
    const sm_statistic_kind kind = statistic->kind;
    const bool skip = statistic->skipna;
    const bool extreme = kind == SM_STATISTIC_MIN || kind == SM_STATISTIC_MAX;
    const bool plain = kind == SM_STATISTIC_MEAN || kind == SM_STATISTIC_SUM;
    if (sm_statistic_is_quantile(statistic))
        return (sm_reduction){statistic->narrowing.bits ? &sm_narrowing_reducer
                                                        : &sm_selection_reducer,
                              .narrowing = statistic->narrowing};
    if (kind >= SM_STATISTIC_EIGH) return (sm_reduction){&sm_linalg_reducer, .of_matrices = kind};
    if (kind == SM_STATISTIC_DOT)
        return (sm_reduction){subject == SM_OF_TWO      ? &sm_matmul_reducer
                              : subject == SM_OF_BLOCKS ? &sm_block_reducer
                                                        : &sm_gram_reducer,
                              .uncentered = true};
    if (subject == SM_OF_TWO)
        return (sm_reduction){&sm_comoments_reducer, .skip = skip,
                              .wants = kind == SM_STATISTIC_COV ? SM_WANT_EXTREMES : 0};
    if (subject == SM_OF_VARIABLES)
        return (sm_reduction){.reducer = skip ? &sm_pairs_reducer : &sm_gram_reducer};
    if (subject == SM_OF_BLOCKS)
        return (sm_reduction){.reducer = skip ? &sm_pairs_block_reducer : &sm_block_reducer};
    if (kind == SM_STATISTIC_ARGMIN || kind == SM_STATISTIC_ARGMAX ||
        (extreme && subject == SM_OF_INTEGERS))
        return (sm_reduction){&sm_extremum_reducer, .skip = skip,
                              .least = kind == SM_STATISTIC_ARGMIN || kind == SM_STATISTIC_MIN};
    if (subject == SM_OF_INTEGERS) return (sm_reduction){.reducer = &sm_integer_sum_reducer};
    return (sm_reduction){&sm_moments_reducer,
                          .wants = extreme ? SM_WANT_EXTREMES | (skip ? 0 : SM_WANT_COUNT)
                                   : kind == SM_STATISTIC_COUNT ? SM_WANT_COUNT
                                   : plain                      ? SM_WANT_SUMS
                                                                : SM_WANT_SUMS | SM_WANT_SQUARES,
                          .skip = skip || extreme || kind == SM_STATISTIC_COUNT};
}

bool sm_reduction_absorb(sm_reduction *reduction, const sm_reduction *other)
{
    if (reduction->reducer != other->reducer || reduction->axes != other->axes ||
        reduction->least != other->least || reduction->narrowing.bits != other->narrowing.bits ||
        (reduction->groups ? reduction->groups->count : 0) !=
            (other->groups ? other->groups->count : 0))
        return false;
    for (int a = 0; a < SM_MAX_DIMS && other->reducer == &sm_extremum_reducer; a++)
        if (reduction->position_strides[a] != other->position_strides[a]) return false;
    if (reduction->uncentered != other->uncentered) return false;
    /* Moments count what they skip, so they also serve a statistic that does not skip. */
    if (reduction->skip != other->skip && other->reducer != &sm_moments_reducer) return false;
    reduction->wants |= other->wants;
    reduction->skip |= other->skip;
    return true;
}

sm_accumulator_size sm_reduction_size(const sm_reduction *reduction, const sm_box *region,
                                      uint64_t groups, bool one_cell)
{
    const sm_accumulator_size one = reduction->reducer->size(reduction, region, one_cell);
    return (sm_accumulator_size){sm_mul(one.sums, groups), sm_mul(one.marks, groups),
                                 sm_mul(one.extrema, groups),
                                 sm_mul(one.words, reduction->reducer->holds_values ? 1 : groups)};
}

sm_reducer_cost sm_reduction_cost(const sm_reduction *reduction, const sm_box *cell, bool one_cell)
{
    return reduction->groups ? sm_cost_by_group(reduction, cell)
                             : reduction->reducer->cost(reduction, cell, one_cell);
}

sm_status sm_reducing_begin(sm_reducing *state, const sm_box *region, bool one_cell, sm_error *err)
{
    const sm_reduction *reduction = state->reduction;
    if (!state->work && !(state->work = calloc(1, reduction->reducer->work_bytes + 1)))
        return sm_fail_memory(err);
    state->region = *region;
    state->one_cell = one_cell;
    state->slots = sm_slot_count(reduction, region);
    sm_range groups = {0, reduction->groups ? reduction->groups->count : 1};
    if (reduction->in_runs) {
        const int axis = __builtin_ctz(reduction->label_axes);
        groups = sm_groups_at(reduction->groups, region->start[axis], region->count[axis]);
    }
    state->first_group = groups.begin;
    state->group_count = groups.end - groups.begin;
    return sm_accumulator_reset(&state->accumulator,
                                sm_reduction_size(reduction, region, state->group_count, one_cell),
                                err);
}

sm_status sm_reducing_add(sm_reducing *state, const sm_slab *cells, size_t count, sm_error *err)
{
    return state->reduction->groups
               ? sm_add_by_group(state, cells, count - 1, &cells[count - 1], err)
               : state->reduction->reducer->add(state, cells, err);
}

void sm_reducing_rest(sm_reducing *state)
{
    if (state->work && state->reduction->reducer->release)
        state->reduction->reducer->release(state->work);
    free(state->work);
    state->work = NULL;
    sm_bytes_free(&state->group_ends);
    sm_bytes_free(&state->sorting);
}

void sm_reducing_free(sm_reducing *state)
{
    sm_reducing_rest(state);
    sm_accumulator_free(&state->accumulator);
}
