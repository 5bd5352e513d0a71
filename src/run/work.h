/* One rank's work on the units of a pass: tiles, or blocks of a matrix. All local. */
#pragma once

#include "run/checkpoint.h"
#include "run/context.h"
#include "run/scratch.h"
#include "stats/gram.h"
#include "stats/pairs.h"

/* What a reduction holds beside its tally. */
typedef struct {
    sm_gram gram;
    sm_pairs pairs;
    sm_bytes results; /* of each yield, on their way to scratch */
    uint64_t *why;    /* for each yield */
} sm_reducer;

/* The part of an operand that the tile needs. */
typedef struct {
    sm_bytes memory;
    sm_slab values;
} sm_operand_tile;

/* Starts zeroed but for the first four, and the scratch's folder. */
typedef struct {
    sm_context *context;
    const sm_pass *pass;
    sm_kept *kept;           /* by the ids of stores */
    const char *feed_folder; /* the filling's */
    sm_scratch scratch;

    /* The unit at hand. After an interruption, it may only need counting or only writing. */
    uint64_t unit, step;
    bool counts, writes;

    sm_arena arena;
    sm_bytes fed, drained, cell, by, references;
    sm_moments moments;
    sm_operand_tile *operands;
    sm_reducer *reducers;
    sm_gathered gathered;
    struct sm_blocks *blocks;
} sm_work;

/* What one step through a unit gives. It takes a short time, so that a run can stop soon. */
typedef struct {
    sm_slab slabs[2]; /* for the output, by the target's axes */
    int slab_count;
    double share; /* of the unit that is done; 1 only when all is */
} sm_step;

sm_status sm_work_begin(sm_work *work, sm_error *err);
sm_status sm_work_step(sm_work *work, sm_step *step, sm_error *err);

/* Frees what only steps need. */
void sm_work_rest(sm_work *work);
void sm_work_free(sm_work *work);

/* The boxes of the output that a unit writes. Gives how many. */
int sm_unit_boxes(const sm_pass *pass, uint64_t unit, sm_box boxes[2]);

/* ops.c: fetches the operands for a tile, and applies the ops to one of its cells. */
sm_status sm_ops_begin_tile(sm_work *work, const sm_box *tile, sm_error *err);
sm_status sm_ops_apply(sm_work *work, const sm_slab *cell, sm_error *err);

/* reductions.c */
sm_status sm_reductions_begin(sm_work *work, sm_error *err);
sm_status sm_reductions_begin_unit(sm_work *work, const sm_box *unit, sm_error *err);
sm_status sm_reductions_add(sm_work *work, const sm_box *unit, const sm_box *tile,
                            const sm_slab *cell, sm_error *err);
sm_status sm_reductions_end_tile(sm_work *work, const sm_box *tile, sm_error *err);
sm_status sm_reductions_end_unit(sm_work *work, const sm_box *unit, sm_error *err);

/* Collective. Gives every rank what all have gathered. */
void sm_reductions_join(sm_work *work, const sm_comm *comm);

/* Turns the joined tallies into stores, and warns of results that are no ordinary numbers. */
sm_status sm_reductions_finish(sm_work *work, sm_error *err);

/* blocks.c */
sm_status sm_blocks_step(sm_work *work, sm_step *step, sm_error *err);
int sm_blocks_boxes(const sm_pass *pass, uint64_t unit, sm_box boxes[2]);
void sm_blocks_free(struct sm_blocks *blocks);
