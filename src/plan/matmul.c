#include "plan/matmul.h"

#include "base/checked.h"
#include "numeric/matmul.h"
#include "numeric/panel.h"

enum { MANY_REPEATS = 1024, LONG_SUM = 256, MOST_INNER = 4096, CELL_VALUES = 32 * 1024 };

#define PER_TILE 5000.0 /* nanoseconds */

bool sm_matmul_is_kept(const sm_node *product, uint64_t repeats)
{
    const sm_node *x = product->inputs[0];
    const sm_axes of_x = sm_node_varying_axes(x), of_y = sm_node_varying_axes(product->inputs[1]);
    const uint64_t rows = sm_extent_on(x->ndim, product->shape, of_x & ~of_y),
                   columns = sm_extent_on(x->ndim, product->shape, of_y & ~of_x),
                   inner = sm_extent_on(x->ndim, x->shape, product->axes);
    return repeats > MANY_REPEATS || inner >= sm_max(LONG_SUM, 4 * sm_max(rows, columns));
}

static bool multiplies(const sm_program *program)
{
    for (size_t i = 0; i < program->leaf_count; i++)
        if (sm_leaf_multiplies(&program->leaves[i])) return true;
    return program->inner;
}

bool sm_leaf_multiplies(const sm_leaf *leaf)
{
    for (size_t i = 0; i < leaf->part_count; i++)
        if (multiplies(&leaf->parts[i])) return true;
    return false;
}

uint64_t sm_matmul_bytes(const sm_program *program)
{
    return multiplies(program) ? sm_blas_bytes(SM_MATMUL_SIDE) : 0;
}

/* Shrinks the tile until the operand that lacks `lacking` has at most `values` in it, but cuts no
 * chunk. The inner axes come last, as BLAS needs them long. */
static void limit_operand(const sm_program *part, sm_axes lacking, bool chunked, uint64_t values,
                          uint64_t *tile)
{
    const int ndim = part->frame.ndim;
    for (int inner = 0; inner < 2; inner++) {
        for (int a = 0; a < ndim; a++) {
            if (sm_axes_has(lacking, a) || sm_axes_has(part->inner, a) != inner) continue;
            const uint64_t grain = chunked ? part->period[a] : 1;
            while (tile[a] > grain && sm_extent_on(ndim, tile, ~lacking) > values)
                tile[a] = sm_ceil_div(sm_ceil_div(tile[a], grain), 2) * grain;
        }
    }
}

sm_box sm_matmul_region(const sm_leaf *leaf, const sm_box *box, uint64_t *tile)
{
    const sm_program *part = leaf->parts;
    const bool chunked = sm_program_read_needs(part, NULL).chunked;
    sm_box region = part->frame;
    uint64_t inner = 1;
    for (int a = region.ndim - 1; a >= 0; a--) {
        const int along = leaf->mapping[a].along;
        if (along >= 0) region.start[a] = box->start[along], region.count[a] = box->count[along];
        tile[a] = region.count[a];
        if (!sm_axes_has(part->inner, a)) continue;
        const uint64_t wanted = sm_ceil_div(SM_MATMUL_SIDE, inner);
        tile[a] = chunked && sm_mul(inner, part->period[a]) <= MOST_INNER
                      ? sm_min(tile[a], sm_round_up(wanted, part->period[a]))
                      : sm_ceil_div(tile[a], sm_ceil_div(tile[a], wanted));
        inner *= tile[a];
    }
    const uint64_t values =
        sm_max(4 * CELL_VALUES, 2 * sm_extent_on(region.ndim, tile, ~part->inner));
    limit_operand(part, part->rows, chunked, values, tile);
    limit_operand(part, part->columns, chunked, values, tile);
    return region;
}

/* Each side is as long as BLAS needs, and longer where the others are so short that the cell still
 * fits the cache. */
void sm_matmul_cell(const sm_program *program, uint64_t *cell)
{
    const int ndim = program->frame.ndim;
    const sm_axes sides[] = {program->inner, program->rows, program->columns};
    uint64_t lengths[3], largest = 1;
    for (int i = 0; i < 3; i++) lengths[i] = sm_extent_on(ndim, cell, sides[i]);
    for (int i = 0; i < 3; i++) {
        const uint64_t other = sm_max(lengths[(i + 1) % 3], lengths[(i + 2) % 3]);
        sm_axes free = sides[i] & ~program->span;
        sm_shape_shrink(
            ndim, cell, free,
            sm_mul(sm_extent_on(ndim, cell, ~free), sm_max(SM_MATMUL_SIDE, CELL_VALUES / other)));
        lengths[i] = sm_extent_on(ndim, cell, sides[i]);
    }
    for (int i = 0; i < 3; i++) largest = sm_max(largest, sm_mul(lengths[i], lengths[(i + 1) % 3]));
    const sm_axes batch = ~(sides[0] | sides[1] | sides[2] | program->span);
    sm_shape_shrink(ndim, cell, batch,
                    sm_mul(sm_extent_on(ndim, cell, ~batch), sm_max(1, CELL_VALUES / largest)));
}

/* The inner axes are gone through for each tile of the leaf. So an operand's tiles come in C order,
 * as the chunk cache's model assumes, unless another of its axes is cut after one of those. */
static bool comes_in_order(const sm_program *part, const sm_leaf *operand, const uint64_t *tile)
{
    bool inside = false;
    for (int a = 0; a < part->frame.ndim; a++) {
        if (tile[a] >= operand->domain.shape[a]) continue;
        if (inside && !sm_axes_has(part->inner, a)) return false;
        inside |= sm_axes_has(part->inner, a);
    }
    return true;
}

/* An operand is read anew for each tile along the axes that it lacks. */
sm_read_cost sm_matmul_reading(const sm_leaf *leaf, const sm_box *most, const sm_traversal *how)
{
    const sm_program *part = leaf->parts;
    const sm_box *frame = &part->frame;
    uint64_t tile[SM_MAX_DIMS], cell[SM_MAX_DIMS];
    sm_matmul_region(leaf, most, tile);
    sm_program_cell(part, tile, cell);
    sm_read_cost sum = {.work = (double)sm_grid_count(frame, tile) * PER_TILE +
                                sm_program_work(part, tile, cell)};
    for (const sm_leaf *operand = part->leaves; operand < part->leaves + part->leaf_count;
         operand++) {
        uint64_t own[SM_MAX_DIMS];
        double times = 1;
        for (int a = 0; a < frame->ndim; a++) {
            const bool lacks =
                operand->domain.shape[a] == 1 && !sm_leaf_is_borrowed(part, operand, tile);
            own[a] = lacks ? frame->count[a] : tile[a];
            if (lacks) times *= (double)sm_ceil_div(frame->count[a], tile[a]);
        }
        const uint64_t slots = comes_in_order(part, operand, tile) ? how->cache_slots : 0;
        const sm_read_cost once =
            sm_leaf_reading(part, operand, &(sm_traversal){own, slots, how->ranks});
        sum.work += once.work * times;
        sum.bytes += once.bytes * times;
        sum.slots += once.slots;
    }
    return sum;
}
