/* A few of a view's files that stand for its bytes, found in a time that does not grow with it.
 *
 * The view is cut into parts of equal volume. Each is probed at irregular places, and gives a piece
 * of the kind that was met most. So a file counts as much as it holds, wherever it is in the list.
 */
#pragma once

#include "catalog/view.h"

enum { SM_SAMPLED_PIECES = 5 }; /* and parts */

typedef struct {
    int count;
    sm_piece pieces[SM_SAMPLED_PIECES];
    int parts[SM_SAMPLED_PIECES]; /* that each stands for */
} sm_sample;

/* The pieces' lists are made in `arena`. An empty view may have no piece. */
sm_status sm_sample_view(const sm_view *view, sm_arena *arena, sm_sample *sample, sm_error *err);

/* The axis along which the datasets of a file follow one another, or -1. */
int sm_dataset_axis(const sm_view *view);
