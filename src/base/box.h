/* Boxes of an N-dimensional array, grids of boxes, and values laid out in memory. */
#pragma once

#include "base/type.h"

enum { SM_MAX_DIMS = 32 };

/* A set of axes; axis a is bit a. */
typedef uint32_t sm_axes;

static inline sm_axes sm_axis_bit(int axis)
{
    return (sm_axes)1 << axis;
}

static inline bool sm_axes_has(sm_axes axes, int axis)
{
    return axes >> axis & 1;
}

static inline sm_axes sm_axes_all(int ndim)
{
    return (sm_axes)((UINT64_C(1) << ndim) - 1);
}

/* The product of the extents on `axes`. */
uint64_t sm_extent_on(int ndim, const uint64_t *shape, sm_axes axes);

typedef struct {
    int ndim;
    uint64_t start[SM_MAX_DIMS], count[SM_MAX_DIMS];
} sm_box;

sm_box sm_box_whole(int ndim, const uint64_t *shape);
uint64_t sm_box_volume(const sm_box *box);

/* The box with `axes` reduced to their position 0. */
sm_box sm_box_collapse(const sm_box *box, sm_axes axes);

/* The box without its first `count` axes. */
sm_box sm_box_drop(const sm_box *box, int count);

/* A grid cuts `box` into pieces of `shape`, from the box's own corner and in C order. Pieces at
 * the far edges are cut short. */
uint64_t sm_grid_count(const sm_box *box, const uint64_t *shape);
sm_box sm_grid_piece(const sm_box *box, const uint64_t *shape, uint64_t index);

/* Steps `index` to the next position below `limits` in C order; gives false after the last. */
bool sm_index_next(int ndim, uint64_t *index, const uint64_t *limits);

/* Visits the parts of a box that a grid from the origin cuts it into. */
typedef struct {
    const sm_box *box;
    const uint64_t *grid;
    uint64_t index[SM_MAX_DIMS], limits[SM_MAX_DIMS];
} sm_cutting;

sm_cutting sm_cutting_begin(const sm_box *box, const uint64_t *grid);
sm_box sm_cutting_part(const sm_cutting *cutting);
bool sm_cutting_next(sm_cutting *cutting);

/* Halves extents of `shape` on `axes`, outermost first, until it holds at most `volume` items. */
void sm_shape_shrink(int ndim, uint64_t *shape, sm_axes axes, uint64_t volume);

/* The values of a box in memory. It does not own them. */
typedef struct {
    sm_box box;
    sm_type type;
    unsigned char *data;          /* the value at box.start */
    int64_t strides[SM_MAX_DIMS]; /* in bytes; may be zero or negative */
} sm_slab;

/* A slab in the corner of a C-ordered buffer of `shape`; with box->count as shape it is dense. */
sm_slab sm_slab_in(void *data, sm_type type, const sm_box *box, const uint64_t *shape);

/* Sets the strides of `axes` to C order, with `stride` for the last. Gives what they span. */
int64_t sm_slab_lay_out(sm_slab *slab, sm_axes axes, int64_t stride);

/* The part of a slab that `box`, which lies inside it, covers. */
sm_slab sm_slab_part(const sm_slab *slab, const sm_box *box);

sm_slab sm_slab_drop(const sm_slab *slab, int count);

/* Whether the slab's values lie as they would in a C-ordered buffer of `shape`. */
bool sm_slab_lies_as(const sm_slab *slab, const uint64_t *shape);
