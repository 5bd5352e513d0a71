#include "base/box.h"

#include "base/checked.h"

uint64_t sm_extent_on(int ndim, const uint64_t *shape, sm_axes axes)
{
    uint64_t product = 1;
    for (int a = 0; a < ndim; a++)
        if (sm_axes_has(axes, a)) product = sm_mul(product, shape[a]);
    return product;
}

sm_box sm_box_whole(int ndim, const uint64_t *shape)
{
    sm_box box = {.ndim = ndim};
    for (int a = 0; a < ndim; a++) box.count[a] = shape[a];
    return box;
}

uint64_t sm_box_volume(const sm_box *box)
{
    return sm_product(box->ndim, box->count);
}

sm_box sm_box_collapse(const sm_box *box, sm_axes axes)
{
    sm_box collapsed = *box;
    for (int a = 0; a < box->ndim; a++) {
        if (!sm_axes_has(axes, a)) continue;
        collapsed.start[a] = 0;
        collapsed.count[a] = 1;
    }
    return collapsed;
}

sm_box sm_box_drop(const sm_box *box, int count)
{
    sm_box rest = {.ndim = box->ndim - count};
    for (int a = 0; a < rest.ndim; a++) {
        rest.start[a] = box->start[count + a];
        rest.count[a] = box->count[count + a];
    }
    return rest;
}

uint64_t sm_grid_count(const sm_box *box, const uint64_t *shape)
{
    uint64_t count = 1;
    for (int a = 0; a < box->ndim; a++) count = sm_mul(count, sm_ceil_div(box->count[a], shape[a]));
    return count;
}

sm_box sm_grid_piece(const sm_box *box, const uint64_t *shape, uint64_t index)
{
    sm_box piece = {.ndim = box->ndim};
    for (int a = box->ndim - 1; a >= 0; a--) {
        const uint64_t along = sm_max(1, sm_ceil_div(box->count[a], shape[a]));
        const uint64_t offset = index % along * shape[a];
        piece.start[a] = box->start[a] + offset;
        piece.count[a] = sm_min(shape[a], box->count[a] - offset);
        index /= along;
    }
    return piece;
}

bool sm_index_next(int ndim, uint64_t *index, const uint64_t *limits)
{
    for (int a = ndim - 1; a >= 0; a--) {
        if (++index[a] < limits[a]) return true;
        index[a] = 0;
    }
    return false;
}

sm_cutting sm_cutting_begin(const sm_box *box, const uint64_t *grid)
{
    sm_cutting c = {.box = box, .grid = grid};
    for (int a = 0; a < box->ndim; a++)
        c.limits[a] = (box->start[a] + box->count[a] - 1) / grid[a] - box->start[a] / grid[a] + 1;
    return c;
}

sm_box sm_cutting_part(const sm_cutting *c)
{
    sm_box part = {.ndim = c->box->ndim};
    for (int a = 0; a < part.ndim; a++) {
        const uint64_t start = c->box->start[a],
                       line = (start / c->grid[a] + c->index[a]) * c->grid[a];
        part.start[a] = sm_max(start, line);
        part.count[a] = sm_min(start + c->box->count[a], line + c->grid[a]) - part.start[a];
    }
    return part;
}

bool sm_cutting_next(sm_cutting *c)
{
    return sm_index_next(c->box->ndim, c->index, c->limits);
}

void sm_shape_shrink(int ndim, uint64_t *shape, sm_axes axes, uint64_t volume)
{
    for (int a = 0; a < ndim; a++)
        while (sm_axes_has(axes, a) && shape[a] > 1 && sm_product(ndim, shape) > volume)
            shape[a] = sm_ceil_div(shape[a], 2);
}

sm_slab sm_slab_in(void *data, sm_type type, const sm_box *box, const uint64_t *shape)
{
    sm_slab slab = {.box = *box, .type = type, .data = data};
    uint64_t stride = sm_type_bytes(type);
    for (int a = box->ndim - 1; a >= 0; a--) {
        slab.strides[a] = (int64_t)stride;
        stride *= shape[a];
    }
    return slab;
}

int64_t sm_slab_lay_out(sm_slab *slab, sm_axes axes, int64_t stride)
{
    for (int a = slab->box.ndim - 1; a >= 0; a--) {
        if (!sm_axes_has(axes, a)) continue;
        slab->strides[a] = stride;
        stride *= (int64_t)slab->box.count[a];
    }
    return stride;
}

sm_slab sm_slab_part(const sm_slab *slab, const sm_box *box)
{
    sm_slab part = *slab;
    part.box = *box;
    for (int a = 0; a < box->ndim; a++)
        part.data += (int64_t)(box->start[a] - slab->box.start[a]) * slab->strides[a];
    return part;
}

sm_slab sm_slab_drop(const sm_slab *slab, int count)
{
    sm_slab rest = {.box = sm_box_drop(&slab->box, count), .type = slab->type, .data = slab->data};
    for (int a = 0; a < rest.box.ndim; a++) rest.strides[a] = slab->strides[count + a];
    return rest;
}

bool sm_slab_lies_as(const sm_slab *slab, const uint64_t *shape)
{
    uint64_t stride = sm_type_bytes(slab->type);
    for (int a = slab->box.ndim - 1; a >= 0; a--) {
        if (shape[a] > 1 && slab->strides[a] != (int64_t)stride) return false;
        stride *= shape[a];
    }
    return true;
}
