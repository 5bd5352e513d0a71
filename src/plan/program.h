/* A job's steps and statistics, lowered for one input.
 *
 * All of it is said in one *frame* of axes: first those that selects drop, then the result's in
 * their final order. So transposes vanish, and a select only narrows an axis. */
#pragma once

#include "catalog/catalog.h"
#include "stats/measure.h"

typedef enum { SM_OP_SUBTRACT, SM_OP_DIVIDE, SM_OP_SCALE, SM_OP_CLIP } sm_op_kind;

/* An elementwise operation. The first two kinds take an *operand*: a measure of the array so far.
 */
typedef struct {
    sm_op_kind kind;
    const sm_step_spec *step;
    sm_axes axes; /* that the operand reduces; none for the other kinds */
    sm_measure measure;
    int index_axis; /* of a reference, which is measured on `index` alone; else -1 */
    sm_pick index;
} sm_op;

static inline bool sm_op_has_operand(const sm_op *op)
{
    return op->kind == SM_OP_SUBTRACT || op->kind == SM_OP_DIVIDE;
}

typedef struct {
    size_t before; /* the op that it comes before */
    int axis;
    sm_pick pick;
} sm_cut;

typedef struct {
    const sm_stat_spec *spec;
    sm_axes axes;
    sm_measure measure;
} sm_stat;

typedef struct {
    sm_view view; /* the whole input, in the frame */
    int dropped;
    sm_outline outline; /* of the frame after the last step */
    sm_op *ops;
    sm_cut *cuts;
    sm_stat *stats;
    size_t op_count, cut_count, stat_count;
} sm_program;

sm_status sm_program_lower(const sm_spec *spec, const sm_input *input, sm_arena *arena,
                           sm_program *program, sm_error *err);

/* The *domain* of an op is the part of the input that its operand is made from, or of the result
 * for op_count. Selects are moved as early as they can go, so this is no more than is needed. */
sm_status sm_program_domain(const sm_program *program, size_t op, sm_arena *arena, sm_view *view,
                            sm_error *err);

/* Where the domain of `later` lies in the operand of `op`: a pick for each axis. */
sm_status sm_program_operand_picks(const sm_program *program, size_t op, size_t later,
                                   sm_arena *arena, sm_pick *picks, sm_error *err);

/* The axes that are narrowed after an op. */
sm_axes sm_program_cut_after(const sm_program *program, size_t op);
