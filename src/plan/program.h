/* A program computes some nodes of the graph over one box, its *frame*. Views have vanished from
 * it: they are in the mappings by which its *leaves* are read, a tile at a time. The rest is a
 * straight list of instructions on cells. */
#pragma once

#include "base/ranges.h"
#include "numeric/reducer.h"
#include "plan/reads.h"
#include "script/result.h"

/* An array that one pass leaves for later ones. */
typedef struct {
    const sm_node *node;
    bool in_memory; /* of every rank; otherwise it is in scratch */
    bool planned;
    size_t readers;  /* goals that are still to be planned */
    sm_pick *wanted; /* by them all, of a reduction */
    sm_range batch;  /* the groups that it has of a larger reduction, if any */

    /* In scratch, it is cut into the writer's units, those into its tiles, and those into the
     * pieces that its first reader's units and tiles make of them. */
    uint64_t unit[SM_MAX_DIMS], tile[SM_MAX_DIMS];
    uint64_t reader_unit[SM_MAX_DIMS], reader_tile[SM_MAX_DIMS]; /* 0 until there is a reader */
    size_t writer, last_reader;                                  /* passes of the schedule */
    size_t number;                                               /* among its writer's outputs */

    /* While the job runs. */
    sm_bytes values;
    const char *folder;
} sm_temporary;

/* Where values lie in the frame. */
typedef struct {
    /* 1 on the axes that they do not vary along. On those that cells span, any length. */
    const uint64_t *shape;
    const sm_pick *within; /* the slices of the frame that they are on, or NULL for all of it */
} sm_domain;

typedef struct sm_leaf {
    const sm_node *node;
    const sm_mapping *mapping; /* of the node to the frame */
    sm_domain domain;
    const uint64_t *reach; /* how many more positions each tile takes along each axis, or NULL */
    bool reads_files;

    /* What it is read from, unless it is a constant or a range. */
    sm_temporary *temporary;
    const sm_view *view; /* with its axes of one position first, and the others in frame order */
    const sm_reads *reads;
    struct sm_program *parts; /* the inputs of a reshape, a window, or a join in frame order */
    size_t part_count;
    uint64_t run_count, longest_run; /* of a window; see plan/windows.h */
    bool resident; /* a list repeats its positions, so it is held whole and cells pick from that */
    sm_axes in_cells; /* the axis of a window that cells may compute, if they are long on it */

    /* Where tiles span `host_span`, it is copied from the tile of another leaf instead. */
    int host; /* or -1 */
    sm_axes host_span;
    const sm_pick *in_host; /* by the frame's axes */
} sm_leaf;

typedef enum {
    SM_SCOPE_SHARED, /* every rank accumulates all slots, and MPI_Allreduce joins them */
    SM_SCOPE_UNIT,   /* units span the reduced axes, and are finished one by one */
    SM_SCOPE_CELL,   /* cells span them, so the results are at hand at once */
    SM_SCOPE_RUNS /* as for units, but they hold only some groups, which are put in order for that
                   */
} sm_scope;

typedef struct {
    sm_reduction reduction;
    sm_scope scope;
    sm_domain domain;
    size_t inputs[SM_MAX_OPERANDS];
} sm_program_reduction;

typedef enum {
    SM_DO_LOAD,     /* the cell of leaf `index`, as it lies in the tile */
    SM_DO_COPY,     /* its operand, made dense and repeated to fill the domain */
    SM_DO_MAP,      /* the node's operation, cast or lookup */
    SM_DO_ADD,      /* its operands to reduction `index` */
    SM_DO_MULTIPLY, /* adds the matrix product of its operands to the tile of the one output */
    SM_DO_FINISH,   /* the node's statistic, from reduction `index` of this cell */
    SM_DO_STORE /* its operand in the tile of output `index`, cast as the node says if it is one */
} sm_opcode;

typedef struct {
    sm_opcode opcode;
    const sm_node *node;
    sm_type type;
    sm_domain domain;
    size_t operands[SM_MAX_OPERANDS], operand_count; /* earlier instructions */
    size_t index;
    bool partial; /* it does not vary along all of the frame's axes */
    int buffer;   /* of that kind, which holds its cell; or -1 */
} sm_instruction;

/* What a pass is asked for: a node's values, for an output file or a temporary. */
typedef struct {
    const sm_node *node;
    sm_member *member;
    const sm_target *target; /* the member's, with the chunks that it would have */
    sm_temporary *temporary;
    bool reduces;   /* the node is a reduction that is made here, so its input fills the frame */
    sm_axes halved; /* the temporary gets the means of the node's pairs along these */
    sm_scope scope;
    bool blocks; /* it is a product whose frame is rows, columns and observations */

    int along[SM_MAX_DIMS]; /* the frame's axis for each axis of what fills it, or -1 */
    const sm_pick *within;  /* as in sm_domain; for shared reductions only */
} sm_goal;

typedef struct {
    sm_goal goal;
    sm_type type;
    int reduction; /* that it is finished from after each unit or the pass; else -1 */
    int leaf;      /* that is read straight to its tile, to stay or be replaced; or -1 */
} sm_program_output;

typedef struct sm_program {
    sm_box frame;
    uint64_t extent[SM_MAX_DIMS]; /* the longest of any domain */
    uint64_t period[SM_MAX_DIMS]; /* of the chunks or files of the largest leaf */
    sm_axes span;                 /* that cells must have whole */
    sm_axes inner, rows, columns; /* if it multiplies matrices */
    uint64_t start;               /* of a part of a join or a window, along that axis */
    bool reads_files;

    sm_leaf *leaves;
    sm_instruction *instructions;
    sm_program_reduction *reductions;
    sm_program_output *outputs;
    size_t leaf_count, instruction_count, reduction_count, output_count;
    int buffer_counts[2]; /* for cells that fill the frame, and for those that are partial */

    /* These include those of its parts, which have none. */
    sm_temporary **needs;
    const sm_node **nodes; /* that it computes or reads */
    size_t need_count, node_count;
} sm_program;

enum { SM_DEEPEST_PART = 8 }; /* of joins, reshapes and windows in one another */

/* The most values that cells may have to span. */
enum { SM_MOST_SPANNED = 128 * 1024 };

/* What the programs of one schedule share. Starts zeroed but for the first four. */
typedef struct {
    sm_graph *graph;
    sm_arena *arena;
    uint64_t most_spanned; /* by a reduction that is made in the cells of those that use it */
    uint64_t most_resident_bytes; /* of a leaf */
    sm_list_pool lists;           /* which borrows */
    struct sm_node_record *records;
    size_t record_count;
    uint64_t compilation, programs; /* so far */
    uint64_t longest_spanned;
    bool kept_more; /* a node has been found to be placed too often, or been cropped */
    bool settled;   /* no more are looked for */
} sm_compiler;

/* The node that fills a goal's frame, unless that is in blocks. */
static inline const sm_node *sm_goal_domain(const sm_goal *goal)
{
    return goal->reduces ? goal->node->inputs[0] : goal->node;
}

/* The axis of its node that has the groups which it reduces by, or -1. */
static inline int sm_goal_group_axis(const sm_goal *goal)
{
    return goal->reduces && goal->node->groups ? goal->node->axis : -1;
}

/* The goal on a frame of its own. */
sm_box sm_goal_alone(sm_goal *goal);

/* Forgets the temporaries, but not which nodes are always to have one. */
void sm_compiler_reset(sm_compiler *compiler);

/* The node is to have one always. */
sm_status sm_compiler_keep(sm_compiler *compiler, const sm_node *node, sm_error *err);

/* The temporary that holds a node, which is made if there is none. */
sm_status sm_compiler_temporary(sm_compiler *compiler, const sm_node *node,
                                sm_temporary **temporary, sm_error *err);

/* A reduction that cells cannot hold, and any node that would be computed over and over, is taken
 * from a temporary and listed among the program's needs. */
sm_status sm_program_compile(sm_compiler *compiler, const sm_box *frame, const sm_goal *goals,
                             size_t count, sm_program *program, sm_error *err);

/* The part of a domain that lies in a box of the frame, by its own positions. It may be empty. */
sm_box sm_domain_box(const sm_program *program, const sm_domain *domain, const sm_box *region);
sm_box sm_leaf_box(const sm_program *program, const sm_leaf *leaf, const sm_box *tile);

/* The most that boxes of this shape hold of it. */
sm_box sm_domain_most(const sm_program *program, const sm_domain *domain, const uint64_t *shape);
sm_box sm_leaf_most(const sm_program *program, const sm_leaf *leaf, const uint64_t *tile);

/* What a resident leaf takes: for its node, unless that is in memory already, and then for a cell.
 */
uint64_t sm_resident_bytes(const sm_leaf *leaf);
uint64_t sm_resident_room(const sm_program *program, const sm_leaf *leaf, const uint64_t *cell);

bool sm_leaf_is_borrowed(const sm_program *program, const sm_leaf *leaf, const uint64_t *tile);

/* Whether it computes many values that each serve several positions of the frame. */
bool sm_instruction_is_repeated(const sm_program *program, const sm_instruction *instruction);

/* The cell for a tile. */
void sm_program_cell(const sm_program *program, const uint64_t *tile, uint64_t *cell);

/* What the box of a reshape's leaf needs of its input: the positions from `first` to `last` on the
 * axis that is split, or that two are merged to, and a box on the others. */
typedef struct {
    sm_box box; /* by the axes of the side that has fewer */
    int axis;
    uint64_t inner; /* the length of the second of the two axes */
} sm_hull;

sm_hull sm_leaf_hull(const sm_leaf *leaf, const sm_box *box);

/* borrow.c: finds the leaves whose values are in the tiles of others. */
sm_status sm_program_share_leaves(sm_program *program, sm_arena *arena, sm_error *err);

/* The positions in `host` of those of `pick`. Gives false unless it has them all. */
bool sm_pick_locate(const sm_pick *host, const sm_pick *pick, sm_arena *arena, sm_pick *located);
