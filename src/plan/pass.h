/* A pass runs a program once over its frame, which three nested grids cut. A *unit* is what one
 * rank owns: whole files of each output, and whole slices of a reduction that no other shares. A
 * *tile* is what is in memory at once, in the stored types. A *cell* is what arithmetic is done on.
 * None depends on the number of ranks, and so no bit does. */
#pragma once

#include "base/checked.h"
#include "plan/program.h"

typedef struct {
    double work;    /* nanoseconds on one core; infinite if the pass does not fit */
    double penalty; /* a factor for the ranks that would be idle on a machine of fitting size */
    uint64_t read_bytes, write_bytes, scratch_bytes, memory_bytes;
} sm_cost;

typedef struct sm_pass {
    const char *what, *why;
    bool minor; /* it writes a coordinate, or reads only the results of other passes */
    sm_program program;

    uint64_t unit[SM_MAX_DIMS], tile[SM_MAX_DIMS], cell[SM_MAX_DIMS];
    uint64_t unit_count;
    uint64_t unit_groups; /* along an axis in runs, where `unit` is then the most that they span */
    bool in_chunks;       /* its units are the chunks of the input */
    uint64_t cache_slots, chunk_bytes;
    size_t extra_handles; /* so that each input's file stays open from tile to tile */
    int threads;
    sm_cost cost;

    /* Copy leaves to scratch, to be read on this pass's grid. In a schedule they come before it. */
    struct sm_pass *stages;
    size_t stage_count;
    bool serves_next;   /* it is such a stage, */
    size_t staged_leaf; /* for this leaf */

    uint64_t signature; /* tells it from other passes, and from itself on other grids */
} sm_pass;

/* A symmetric matrix is made of the blocks on and below its diagonal. Each of those below is also
 * written as its mirror image. */
static inline bool sm_pass_is_symmetric(const sm_pass *pass)
{
    return pass->program.outputs->goal.blocks;
}

/* Such a pass is not made twice, as another CPU could pick other eigenvectors. */
static inline bool sm_pass_calls_lapack(const sm_pass *pass)
{
    const sm_goal *goal = &pass->program.outputs->goal;
    return goal->temporary && goal->node->kind == SM_NODE_LINALG;
}

/* A reduction in runs, whose groups cut the units along its label axis; or NULL. */
const sm_reduction *sm_pass_runs(const sm_pass *pass);

/* The axes that units must span. */
sm_axes sm_pass_unit_span(const sm_pass *pass);

sm_box sm_pass_unit(const sm_pass *pass, uint64_t index);

/* Tiles are cut from the corner of each unit. The first counts them along one axis. */
static inline uint64_t sm_nested_count(uint64_t length, uint64_t unit, uint64_t tile)
{
    return length / unit * sm_ceil_div(unit, tile) + sm_ceil_div(length % unit, tile);
}

uint64_t sm_pass_tile_count(const sm_pass *pass);

bool sm_pass_writes_files(const sm_pass *pass);
bool sm_pass_writes_scratch(const sm_pass *pass);
bool sm_pass_compresses(const sm_pass *pass);
bool sm_pass_grows_in_place(const sm_pass *pass);

/* Whether all that it does is to keep values in scratch, which can then go once they are read. */
bool sm_pass_is_copy(const sm_pass *pass);

/* Of the values that it goes through, for progress. */
uint64_t sm_pass_bytes(const sm_pass *pass);

/* The memory that its temporaries take after it. */
uint64_t sm_pass_kept_bytes(const sm_pass *pass);

/* The frame's axis that an output runs along with its own axis `a`, or -1, as for groups. */
int sm_output_along(const sm_program_output *output, int a);

/* The frame's axes along which some output is halved, so that units and tiles hold whole pairs. */
sm_axes sm_pass_halved(const sm_pass *pass);

/* The part of an output that a box of the frame gives. */
sm_box sm_output_box(const sm_program_output *output, const sm_box *region);

/* The buffer for an output's part of a tile, or of a unit if it is finished from a reduction. For a
 * file it is whole chunks. */
sm_box sm_output_room(const sm_pass *pass, const sm_program_output *output);

static inline bool sm_output_is_shared(const sm_program_output *output)
{
    return output->goal.reduces && output->goal.scope == SM_SCOPE_SHARED;
}

/* Tells the temporaries that the pass writes how they are cut, and those that it is the first to
 * read how they are wanted. */
void sm_pass_lay_out_scratch(const sm_pass *pass);
void sm_pass_claim_scratch(const sm_pass *pass);
