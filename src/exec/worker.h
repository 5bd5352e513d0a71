/* One rank's work on the units of a pass, a tile at a time. All local. */
#pragma once

#include "exec/machine.h"
#include "plan/pass.h"

/* Values for one of the pass's outputs, by its own axes. */
typedef struct {
    size_t output;
    bool mirrored; /* it is the second for its output in this step */
    sm_slab values;
} sm_write;

/* Starts zeroed but for the first two. */
typedef struct {
    const sm_pass *pass;
    sm_environment env;

    /* The unit at hand, and its next tile. */
    uint64_t unit, step;
    double share;      /* of the unit that is done */
    uint64_t unit_end; /* the units before this are likely to be the rank's too */
    sm_write *writes;
    size_t write_count;

    /* What ranks and checkpoints merge: the shared accumulators, and why results are odd. */
    sm_accumulator_part *parts;
    size_t part_count;

    /* The last tile that was hinted, and how many lie between. They begin in `next_unit`. */
    struct {
        uint64_t unit, step, tiles, next_unit;
    } ahead;

    sm_arena arena;
    sm_machine machine;
    sm_bytes *rooms, results; /* two rooms for each output */
    sm_slab *tiles;
} sm_worker;

sm_status sm_worker_begin(sm_worker *worker, sm_error *err);

/* One step reads a tile and computes it. That leaves `writes`, and `step` at 0 after the unit's
 * last tile. Shared reductions pass over a unit that is `counted` already. */
sm_status sm_worker_read(sm_worker *worker, sm_error *err);
sm_status sm_worker_compute(sm_worker *worker, bool counted, sm_error *err);

/* Whether `parts` hold whole units only. */
bool sm_worker_is_between_units(const sm_worker *worker);

/* Frees what only steps need. */
void sm_worker_rest(sm_worker *worker);

/* Once `parts` hold all units: makes the temporaries in memory, and warns of odd results. */
sm_status sm_worker_finish(sm_worker *worker, sm_error *err);
void sm_worker_free(sm_worker *worker);

/* The boxes of an output that a unit gives. Returns how many. */
int sm_unit_boxes(const sm_pass *pass, const sm_program_output *output, uint64_t unit,
                  sm_box boxes[2]);

/* evaluate.c: an sm_evaluator, for an sm_environment. */
sm_evaluator sm_evaluate_whole;

/* warnings.c */
void sm_warn_of_statistic(sm_notes *notes, const sm_node *node, uint64_t why);
