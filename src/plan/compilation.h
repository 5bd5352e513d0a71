/* One program while it is compiled. compile.c goes down its nodes. */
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

sm_status sm_visit_node(const sm_compilation *c, const sm_node *node,
                        struct sm_node_record **record);

/* Gives the instruction that holds the node as it lies in the frame by `mapping`. */
sm_status sm_place_node(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                        size_t *value);

sm_status sm_place_leaf(const sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                        bool kept, size_t *value);

/* ---- instructions.c ---- */

sm_status sm_compilation_begin(sm_compilation *c, const sm_box *frame, size_t outputs);
sm_status sm_compilation_finish(const sm_compilation *c);
sm_status sm_emit(const sm_compilation *c, const sm_instruction *instruction, size_t *value);

/* A domain that varies along no axis yet. */
sm_status sm_new_domain(const sm_compilation *c, sm_domain *domain, uint64_t **shape);

sm_status sm_domain_of(const sm_compilation *c, int ndim, const sm_mapping *mapping,
                       sm_domain *domain);
sm_status sm_copy_mapping(const sm_compilation *c, int ndim, const sm_mapping *from,
                          sm_mapping **to);

/* Makes the value dense, and repeats it to fill `domain` unless that is NULL. */
sm_status sm_make_dense(const sm_compilation *c, const sm_domain *domain, size_t *value);

bool sm_is_lone_leaf(const sm_program *p, size_t value, const sm_domain *domain, sm_type type);

/* ---- products.c ---- */

sm_status sm_place_product(const sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                           size_t *value);
sm_status sm_place_blocks(sm_compilation *c, const sm_node *product, sm_program_output *output);

/* Cells span the rows and the columns, so that runs of them have the same slots. */
sm_status sm_place_shared_matmul(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                                 sm_program_output *output);

/* It is made only in the pass that keeps it, whose frame has its own axes. So every rank reads the
 * same vectors, whichever of many equally good ones LAPACK has picked. */
sm_status sm_place_linalg(sm_compilation *c, const sm_node *node, const sm_mapping *mapping,
                          size_t *value);

/* The one part of a leaf that is a matrix product. */
sm_status sm_compile_matmul(const sm_compilation *outer, sm_leaf *leaf);

/* ---- leaves.c ---- */

/* Finds out how each leaf is read, once all are known. */
sm_status sm_compile_leaves(const sm_compilation *c);
