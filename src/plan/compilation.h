/* One program while it is compiled. compile.c makes its instructions, and leaves.c its leaves. */
#pragma once

#include "plan/program.h"

/* The part of a reduction that its readers want. */
typedef struct {
    const sm_node *node;
    const sm_pick *picks; /* of the whole, which the node has */
} sm_crop;

/* Turns a mapping of the whole into one of the part. Gives false if the part lacks some of it. */
bool sm_crop_locate(const sm_crop *crop, const sm_mapping *mapping, sm_arena *arena,
                    sm_mapping *located);

/* What the compiler knows of a node. */
struct sm_node_record {
    sm_temporary *temporary;
    bool kept; /* it is always taken from its temporary */
    struct sm_sampled_view *views;
    sm_crop *crop;

    /* Of one compilation. */
    uint64_t compilation;
    bool needed;
    struct sm_placed *placed;
    uint64_t placements, placed_volume;
};

typedef struct {
    sm_compiler *compiler;
    sm_program *program, *top; /* they differ for a part of a leaf */
    const sm_pick *within;     /* of the goal at hand */
    uint64_t identity;         /* of the program, among the compiler's */
    int depth;                 /* of the part */
    const sm_node *keeping;    /* the goal at hand, if it makes a temporary */
    sm_axes goal_span;
    uint64_t lineage[SM_MAX_DIMS]; /* of the frame's axes */
    bool *again;                   /* some node is now kept, so the compilation is to start over */
    sm_error *err;
} sm_compilation;

sm_status sm_compiler_record(sm_compiler *compiler, const sm_node *node,
                             struct sm_node_record **record, sm_error *err);

/* The program of a part of a leaf, whose one output is `node` as it lies in `frame`. */
sm_status sm_compile_part(const sm_compilation *outer, const sm_node *node,
                          const sm_mapping *mapping, const sm_box *frame, sm_program *part);

/* The one part of a leaf that is a matrix product. */
sm_status sm_compile_matmul(const sm_compilation *outer, sm_leaf *leaf);

/* Finds out how each leaf is read, once all are known. */
sm_status sm_compile_leaves(const sm_compilation *c);
