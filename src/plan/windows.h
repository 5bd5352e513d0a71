/* Leaves that are windows. Such a leaf has a part for each input, on the node's own axes, which is
 * run on the leaf's tile and its reach. */
#pragma once

#include "base/checked.h"
#include "kernel/window.h"
#include "plan/compilation.h"
#include "plan/traffic.h"

/* Positions on the window's axis that are computed together: those of a slice, unless it is so
 * sparse that their windows lie apart, and those of a list that follow one another. Gives the run
 * that begins with number `first`. */
sm_pick sm_window_run(const sm_window *window, const sm_pick *pick, uint64_t first);

sm_status sm_compile_window(const sm_compilation *c, sm_leaf *leaf);

/* For a leaf whose tiles are at most `most`. */
typedef struct {
    uint64_t tiles[2][SM_MAX_DIMS]; /* of its parts */
    uint64_t tile_bytes[2], work_bytes;
    uint64_t count, lanes; /* of the results that one run computes */
} sm_window_room;

sm_window_room sm_window_room_for(const sm_leaf *leaf, const sm_box *most);

static inline uint64_t sm_window_room_bytes(const sm_window_room *room)
{
    return sm_add(sm_add(room->tile_bytes[0], room->tile_bytes[1]), room->work_bytes);
}

/* A short window is computed a cell at a time, so that its results never leave the cache. The
 * leaf's memory then holds the tile of its input, and after that the cell and the work memory. */
typedef struct {
    uint64_t results, work, bytes; /* where those begin and end; 0 if it is computed by the tile */
} sm_window_cells;

sm_window_cells sm_window_in_cells(const sm_program *program, size_t leaf, const uint64_t *tile,
                                   const uint64_t *cell);

sm_read_cost sm_window_reading(const sm_leaf *leaf, const sm_box *most, const sm_traversal *how);
