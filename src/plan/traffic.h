/* What it takes to fill a program's leaves, and to run its instructions, in tiles of some shape. */
#pragma once

#include "plan/program.h"

/* In nanoseconds. Only their proportions matter. */
#define SM_PER_WRITE 8000.0
#define SM_PER_WRITTEN_BYTE 0.6
#define SM_PER_UNCACHED_BYTE 0.05
#define SM_PER_PART 5000.0

/* How the tiles come. */
typedef struct {
    const uint64_t *tile;
    uint64_t cache_slots; /* that each leaf may count on; with none, their order does not matter */
    uint64_t ranks;       /* that share them in unbroken runs */
} sm_traversal;

sm_read_cost sm_leaf_reading(const sm_program *program, const sm_leaf *leaf,
                             const sm_traversal *how);
sm_read_cost sm_program_reading(const sm_program *program, const sm_traversal *how);

/* With the work of its instructions, for a part of a leaf. */
sm_read_cost sm_part_reading(const sm_program *part, const uint64_t *tile, const sm_traversal *how);

/* What the readers of its files need. */
typedef struct {
    uint64_t chunked;                 /* leaves */
    uint64_t chunk_bytes, work_bytes; /* the most of any */
    uint64_t views;                   /* that are read from files */
} sm_read_needs;

sm_read_needs sm_program_read_needs(const sm_program *program, const uint64_t *tile);

/* Of its instructions, but for reductions. */
double sm_program_work(const sm_program *program, const uint64_t *tile, const uint64_t *cell);

/* The part of that which fetches the operands of repeated values again for each cell. */
double sm_program_repeated_work(const sm_program *program, const uint64_t *cell);

/* Of one of its cells' buffers; and of all of those, its leaves' tiles and their parts. */
uint64_t sm_program_buffer_bytes(const sm_program *program, const uint64_t *cell, bool partial);
uint64_t sm_program_bytes(const sm_program *program, const uint64_t *tile, const uint64_t *cell);

/* Whether an output's tile serves as that of the leaf. */
bool sm_leaf_is_output(const sm_program *program, size_t leaf);

/* The pieces that two grids cut an axis into. */
double sm_piece_count(uint64_t length, uint64_t one, uint64_t other);
uint64_t sm_common_multiple(uint64_t a, uint64_t b);
