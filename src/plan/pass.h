/* A pass goes once over a box: it is fed values, applies ops to them, reduces them, and drains
 * them into an output or scratch.
 *
 * It is cut by three nested grids. A *unit* is what one rank owns: whole output files, and whole
 * slices of an owned reduction. A *tile* is what is in memory at once, in the stored type. A *cell*
 * is what arithmetic is done on. None depends on the number of ranks, and so no bit does. */
#pragma once

#include "base/checked.h"
#include "plan/result.h"
#include "plan/sorting.h"
#include "stats/moments.h"

/* A C-ordered float64 array that one pass leaves for later ones. */
typedef struct {
    size_t id;
    bool in_memory; /* of every rank; otherwise it is a scratch file */
    int ndim;
    uint64_t shape[SM_MAX_DIMS];
} sm_store;

/* Where an op finds its operand. */
typedef struct {
    bool local; /* cells span its axes, so it is measured in them */
    sm_store store;
    sm_pick picks[SM_MAX_DIMS];
} sm_operand;

/* One result of a reduction. */
typedef struct {
    sm_measure measure;
    size_t store;
    const sm_stat *stat; /* it is a statistic, */
    const sm_op *op;     /* or an operand, or neither */
} sm_yield;

typedef enum { SM_REDUCE_MOMENTS, SM_REDUCE_GRAM, SM_REDUCE_PAIRS } sm_reduction_kind;

typedef enum {
    SM_SCOPE_SHARED, /* every rank tallies all slots, and MPI_Allreduce joins them */
    SM_SCOPE_OWNED,  /* units span the reduced axes, and are tallied one by one */
    SM_SCOPE_DIRECT  /* cells span them, so no tally is needed */
} sm_scope;

typedef struct {
    sm_reduction_kind kind;
    sm_scope scope;
    sm_gather gather;
    sm_yield *yields;
    size_t yield_count;
} sm_reduction;

/* A *stage* is the input copied to scratch, so that it can be read on another grid. *Panels* are
 * the variables of a large matrix in scratch, from which it is made block by block. */
typedef enum { SM_FEED_VIEW, SM_FEED_STORE, SM_FEED_STAGE, SM_FEED_PANELS } sm_feed;
typedef enum { SM_DRAIN_NONE, SM_DRAIN_OUTPUT, SM_DRAIN_STAGE, SM_DRAIN_PANELS } sm_drain;

typedef struct {
    double work;    /* nanoseconds on one core; infinite if the pass does not fit */
    double penalty; /* a factor for the ranks that would be idle on a machine of fitting size */
    uint64_t read_bytes, write_bytes, scratch_bytes, memory_bytes;
} sm_cost;

typedef struct sm_pass {
    const char *what, *why;
    bool minor; /* it only writes a coordinate, or a statistic that is known */
    sm_box box;
    sm_type type; /* that it is fed */

    sm_feed feed;
    sm_view view;
    sm_store source;
    struct sm_pass *filling; /* the pass that makes its stage or panels */

    const sm_unpacking *unpacking; /* for cells, if tiles hold stored values */
    const sm_op *ops;
    sm_operand *operands;
    sm_reduction *reductions;
    size_t op_count, reduction_count;

    sm_drain drain;
    sm_member *member; /* of an output, */
    sm_target target;  /* whose axes are the last of the box */
    sm_format format;
    uint64_t parcel[SM_MAX_DIMS];      /* in scratch: the reader's tile, or the box of a panel */
    uint64_t parcel_unit[SM_MAX_DIMS]; /* of a stage: the reader's unit, which its tiles cut */
    uint64_t serves;                   /* of a stage: the signature of the pass that reads it */
    sm_sorting sorting;                /* of a stage: how its view differs from the reader's */
    const sm_stat *matrix;             /* that the panels are for */

    uint64_t unit[SM_MAX_DIMS], tile[SM_MAX_DIMS], cell[SM_MAX_DIMS];
    bool in_chunks; /* its units are the chunks of the input */
    uint64_t unit_count, cache_slots, chunk_bytes;
    int threads;
    sm_cost cost;
} sm_pass;

/* The axes that cells must span, and those that units must. */
sm_axes sm_pass_cell_span(const sm_pass *pass);
sm_axes sm_pass_unit_span(const sm_pass *pass);

/* Whether values go through cells at all. */
static inline bool sm_pass_computes(const sm_pass *pass)
{
    return pass->op_count || pass->reduction_count;
}

/* The type that is drained. */
sm_type sm_pass_drained_type(const sm_pass *pass);

bool sm_pass_writes_scratch(const sm_pass *pass);

/* Whether it changes the metadata of a staged HDF5 file, as writing a compressed array does. */
bool sm_pass_endangers_file(const sm_pass *pass);

/* Tiles are cut from the corner of each unit. The first counts them along one axis. */
static inline uint64_t sm_nested_count(uint64_t length, uint64_t unit, uint64_t tile)
{
    return length / unit * sm_ceil_div(unit, tile) + sm_ceil_div(length % unit, tile);
}

/* The shape of what a filling puts in its stage at once: a tile, or a slice of a sorted one. */
void sm_pass_staged_shape(const sm_pass *filling, uint64_t *shape);

uint64_t sm_pass_tile_count(const sm_pass *pass);

/* The extent on `axes` of a piece of the pass's box, on a grid of `shape`. */
uint64_t sm_pass_extent(const sm_pass *pass, const uint64_t *shape, sm_axes axes);

/* The size of a reduction's tally, and the store of one of its yields. */
sm_tally_size sm_pass_tally_size(const sm_pass *pass, const sm_reduction *reduction);
sm_store sm_pass_store(const sm_pass *pass, const sm_reduction *reduction, const sm_yield *yield);

uint64_t sm_store_bytes(const sm_store *store);

/* The memory stores that the pass leaves behind. */
uint64_t sm_pass_kept_bytes(const sm_pass *pass);

/* Tells the pass from any other of its result, and from itself on other grids. */
uint64_t sm_pass_signature(const sm_pass *pass);
