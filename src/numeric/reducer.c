#include "numeric/reducer.h"

#include <stdlib.h>

sm_reduction sm_reduction_for(const sm_statistic *statistic, sm_subject subject)
{
    const sm_statistic_kind kind = statistic->kind;
    const bool skip = statistic->skipna;
    const bool extreme = kind == SM_STATISTIC_MIN || kind == SM_STATISTIC_MAX;
    const bool plain =
        kind == SM_STATISTIC_MEAN || kind == SM_STATISTIC_SUM || kind == SM_STATISTIC_COUNT;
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
                          .wants = extreme ? SM_WANT_EXTREMES
                                   : plain ? 0
                                           : SM_WANT_SQUARES,
                          .skip = skip || extreme || kind == SM_STATISTIC_COUNT};
}

bool sm_reduction_absorb(sm_reduction *reduction, const sm_reduction *other)
{
    if (reduction->reducer != other->reducer || reduction->axes != other->axes ||
        reduction->least != other->least)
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

sm_status sm_reducing_begin(sm_reducing *state, const sm_box *region, bool one_cell, sm_error *err)
{
    const sm_reducer *reducer = state->reduction->reducer;
    if (!state->work && !(state->work = calloc(1, reducer->work_bytes + 1)))
        return sm_fail_memory(err);
    state->region = *region;
    state->one_cell = one_cell;
    return sm_accumulator_reset(&state->accumulator,
                                reducer->size(state->reduction, region, one_cell), err);
}

void sm_reducing_rest(sm_reducing *state)
{
    if (state->work && state->reduction->reducer->release)
        state->reduction->reducer->release(state->work);
    free(state->work);
    state->work = NULL;
}

void sm_reducing_free(sm_reducing *state)
{
    sm_reducing_rest(state);
    sm_accumulator_free(&state->accumulator);
}
