/* Runs a program on one tile at a time: fills its leaves, and goes through its cells. All local. */
#pragma once

#include "plan/program.h"

typedef struct {
    const sm_kernels *kernels;
    sm_reader *reader;
    sm_notes *notes;
    sm_arena *texts; /* for strings that are read */
} sm_environment;

/* Starts zeroed but for the first. */
typedef struct sm_machine {
    const sm_environment *env;
    const sm_program *program;
    uint64_t tile[SM_MAX_DIMS], cell[SM_MAX_DIMS];

    /* The caller's, for a program that has reductions. */
    sm_reducing *reductions;
    uint64_t *why;     /* SM_WHY_*, for each instruction */
    bool skips_shared; /* reductions, which have this tile already */

    sm_bytes memory; /* holds these three */
    sm_slab *leaves, *values;
    unsigned char *buffers[2];
    uint64_t buffer_bytes[2];

    sm_bytes hull;            /* of a reshape or a window */
    struct sm_machine *inner; /* for the parts of leaves */
    double computed_seconds;  /* of the last sm_machine_read, spent on parts and windows */
} sm_machine;

/* Makes room for tiles and cells of up to these shapes. */
sm_status sm_machine_load(sm_machine *machine, const sm_program *program, const uint64_t *tile,
                          const uint64_t *cell, sm_error *err);
void sm_machine_free(sm_machine *machine);

/* `outputs` has the tile of each output that is not finished from a reduction, by the frame's axes.
 * Reading fills the leaves, of which some are those tiles, and computing fills the others. */
sm_status sm_machine_read(sm_machine *machine, const sm_box *tile, const sm_slab *outputs,
                          sm_error *err);
sm_status sm_machine_compute(sm_machine *machine, const sm_box *tile, const sm_slab *outputs,
                             sm_error *err);

/* Fills `to`, which is a box of the part's frame. */
sm_status sm_machine_run_part(sm_machine *machine, const sm_program *part, const sm_slab *to,
                              sm_error *err);

/* windows.c. `tile` is on the frame's axes, and the picks and `to` are on the leaf's own. */
sm_status sm_machine_fill_window(sm_machine *machine, const sm_leaf *leaf, const sm_box *tile,
                                 const sm_pick *picks, const sm_slab *to, sm_error *err);

/* The cell of a leaf that has `in_cells`. */
sm_status sm_machine_window_cell(const sm_machine *machine, size_t leaf, const sm_box *cell,
                                 sm_slab *values, sm_error *err);

/* A slab on the frame's axes as one on the leaf's own, with the positions that it wants. */
sm_slab sm_leaf_slab(const sm_leaf *leaf, const sm_slab *slab, sm_pick *picks);

/* Gives a cell of a resident leaf. */
sm_status sm_machine_resident_cell(const sm_machine *machine, size_t index, const sm_box *cell,
                                   sm_slab *values, sm_error *err);

/* Puts the node's place in the job before the error, and gives its code. */
sm_status sm_fail_at(const sm_node *node, sm_error *err);

/* Tells the kernel that this tile is next. */
void sm_machine_hint(const sm_machine *machine, const sm_box *tile);

/* Gives a reduce or product node's statistic for each slot of a reduction. */
sm_status sm_finish_statistic(sm_reducing *state, const sm_node *node, void *results, uint64_t *why,
                              sm_error *err);

/* A cast to the type of an output, whose failure names the target if there is one. */
sm_status sm_cast_for(const sm_kernels *kernels, const sm_target *target, const sm_slab *to,
                      const sm_slab *from, sm_error *err);
