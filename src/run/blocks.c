/* A covariance or correlation matrix, block by block from panels in scratch. A block above the
 * diagonal is a copy of the one below, so the matrix is exactly symmetric. */
#include "base/checked.h"
#include "base/clock.h"
#include "run/work.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STEP_SECONDS 1.0

/* The variables of a block's rows, or of its columns. */
typedef struct {
    sm_panel panel;
    sm_moments moments; /* the mean as shift, and the norm in place of the squares */
} side;

struct sm_blocks {
    side sides[2];
    sm_pairs pairs;
    sm_tally tally;
    int block;      /* of the unit's */
    uint64_t panel; /* the next */
};

void sm_blocks_free(struct sm_blocks *b)
{
    if (!b) return;
    for (int i = 0; i < 2; i++) {
        sm_panel_free(&b->sides[i].panel);
        sm_moments_free(&b->sides[i].moments);
    }
    sm_pairs_free(&b->pairs);
    sm_tally_free(&b->tally);
    free(b);
}

int sm_blocks_boxes(const sm_pass *pass, uint64_t unit, sm_box boxes[2])
{
    const uint64_t across = sm_ceil_div(pass->box.count[0], pass->tile[0]),
                   below = across * (across - 1) / 2;
    uint64_t row, column;
    if (unit < below) {
        for (row = (uint64_t)sqrt(2 * (double)unit); row * (row + 1) / 2 <= unit;) row++;
        column = unit - row * (row - 1) / 2;
        boxes[1] = sm_grid_piece(&pass->box, pass->tile, column * across + row);
    } else {
        row = column = 2 * (unit - below);
        boxes[1] = sm_grid_piece(&pass->box, pass->tile, (row + 1) * (across + 1));
    }
    boxes[0] = sm_grid_piece(&pass->box, pass->tile, row * across + column);
    return unit >= below && row + 1 == across ? 1 : 2;
}

static bool is_diagonal(const sm_box *block)
{
    return block->start[0] == block->start[1];
}

/* Reads one of the two stores that the filling made. */
static sm_status read_moment(sm_work *work, size_t yield, const sm_box *variables, double *values,
                             sm_error *err)
{
    const sm_pass *filling = work->pass->filling;
    sm_store store =
        sm_pass_store(filling, filling->reductions, &filling->reductions->yields[yield]);
    store.ndim = 1;
    store.shape[0] = work->pass->box.count[0];
    const sm_origin origin = sm_store_origin(&store, work->kept);
    const sm_slab to = sm_slab_in(values, SM_FLOAT64, variables, variables->count);
    return sm_reader_read_box(&work->context->reader, &origin, &to, err);
}

static sm_status begin_block(sm_work *work, const sm_box *block, sm_error *err)
{
    struct sm_blocks *b = work->blocks;
    if (work->pass->matrix->measure.skipna)
        return sm_tally_reset(
            &b->tally, sm_pairs_tally_size(block->count[0], block->count[1], is_diagonal(block)),
            err);
    for (int a = 0; a < 2; a++) {
        const sm_box variables = {1, {block->start[a]}, {block->count[a]}};
        sm_moments *m = &b->sides[a].moments;
        SM_TRY(sm_moments_reserve(m, block->count[a], err));
        SM_TRY(read_moment(work, 0, &variables, m->shift, err));
        SM_TRY(read_moment(work, 1, &variables, m->squares, err));
        for (uint64_t i = 0; i < block->count[a]; i++)
            m->rest[i] = 0, m->squares[i] = sqrt(m->squares[i]);
    }
    return SM_OK;
}

static sm_status read_panel(sm_work *work, const sm_box *block, int axis, sm_panel *panel,
                            sm_error *err)
{
    sm_path path;
    sm_origin origin;
    sm_context_enter(work->context, SM_TIME_READ);
    SM_TRY(sm_panel_origin(work->feed_folder, work->pass->filling, work->blocks->panel, &path,
                           &origin, err));
    const sm_box box = {2, {block->start[axis], 0}, {block->count[axis], origin.info.shape[1]}};
    SM_TRY(sm_panel_shape(panel, box.count[0], box.count[1], err));
    const sm_slab to = sm_panel_slab(panel, 0, &box, sm_axis_bit(1));
    SM_TRY(sm_reader_read_box(&work->context->reader, &origin, &to, err));
    sm_context_enter(work->context, SM_TIME_COMPUTE);
    return SM_OK;
}

static sm_status add_panel(sm_work *work, const sm_box *block, double *products, sm_error *err)
{
    struct sm_blocks *b = work->blocks;
    const sm_kernels *kernels = &work->context->kernels;
    const bool diagonal = is_diagonal(block);
    if (work->pass->matrix->measure.skipna) {
        SM_TRY(read_panel(work, block, 0, &b->pairs.x.values, err));
        if (!diagonal) SM_TRY(read_panel(work, block, 1, &b->pairs.y.values, err));
        return sm_pairs_add(&b->pairs, kernels, diagonal, &b->tally, err);
    }
    for (side *s = b->sides; s <= b->sides + !diagonal; s++) {
        SM_TRY(read_panel(work, block, (int)(s - b->sides), &s->panel, err));
        sm_panel_shift(&s->panel, kernels, NULL, s->moments.shift, s->moments.rest);
    }
    sm_panel_multiply(kernels, products, &b->sides[0].panel, &b->sides[!diagonal].panel,
                      b->panel > 0);
    return SM_OK;
}

/* A mean is rounded, so the sums of what was left about it correct the products. */
static void finish_products(const sm_work *work, const sm_box *block, double *products,
                            unsigned *why)
{
    const sm_pass *pass = work->pass, *filling = pass->filling;
    const sm_measure *measure = &pass->matrix->measure;
    const bool diagonal = is_diagonal(block);
    const sm_moments *x = &work->blocks->sides[0].moments,
                     *y = &work->blocks->sides[!diagonal].moments;
    const double count = (double)sm_pass_extent(filling, filling->box.count, pass->matrix->axes);
    for (uint64_t i = 0; i < block->count[0]; i++) {
        double *row = products + i * block->count[1];
        const double off = x->rest[i] / count;
        const uint64_t beside = diagonal ? i : block->count[1];
        for (uint64_t j = 0; j < beside + diagonal; j++) row[j] -= off * y->rest[j];
        sm_measure_pairs(measure, count, row, x->squares[i], y->squares, beside, why);
        if (diagonal)
            row[i] =
                sm_measure_pair(measure, count, row[i], x->squares[i], x->squares[i], true, why);
    }
    if (diagonal) sm_mirror_lower(products, block->count[0]);
}

static void finish_block(sm_work *work, const sm_box *block, double *values)
{
    const sm_measure *measure = &work->pass->matrix->measure;
    unsigned why = 0;
    if (measure->skipna)
        sm_pairs_finish(&work->blocks->tally, block->count[0], block->count[1], is_diagonal(block),
                        measure, values, &why);
    else
        finish_products(work, block, values, &why);
    *work->gathered.why |= why;
}

/* A block is made dense, and an output wants it in the corner of a whole chunk. */
static sm_slab spread_rows(const sm_pass *pass, const sm_box *block, double *values)
{
    for (uint64_t i = block->count[0]; block->count[1] < pass->tile[1] && i-- > 1;)
        memmove(values + i * pass->tile[1], values + i * block->count[1],
                block->count[1] * sizeof *values);
    return sm_slab_in(values, SM_FLOAT64, block, pass->tile);
}

static void hand_over(sm_work *work, const sm_box *boxes, int count, double *const *values,
                      sm_step *step)
{
    step->slab_count = work->writes ? count : 0;
    step->slabs[0] = spread_rows(work->pass, &boxes[0], values[0]);
    if (count == 1) return;
    if (is_diagonal(boxes)) {
        step->slabs[1] = spread_rows(work->pass, &boxes[1], values[1]);
        return;
    }
    step->slabs[1] = sm_slab_in(values[1], SM_FLOAT64, &boxes[1], work->pass->tile);
    const sm_slab mirrored = {boxes[1],
                              SM_FLOAT64,
                              step->slabs[0].data,
                              {step->slabs[0].strides[1], step->slabs[0].strides[0]}};
    sm_copy(&work->context->kernels, &step->slabs[1], &mirrored);
}

sm_status sm_blocks_step(sm_work *work, sm_step *step, sm_error *err)
{
    const sm_pass *pass = work->pass;
    if (!work->blocks) work->blocks = calloc(1, sizeof *work->blocks);
    struct sm_blocks *b = work->blocks;
    if (!b) return sm_fail_memory(err);
    SM_TRY(sm_bytes_reserve(&work->fed, pass->tile[0] * pass->tile[1] * sizeof(double), err));
    SM_TRY(sm_bytes_reserve(&work->drained, pass->tile[0] * pass->tile[1] * sizeof(double), err));
    double *const values[] = {(double *)work->fed.data, (double *)work->drained.data};

    sm_box boxes[2];
    const int count = sm_blocks_boxes(pass, work->unit, boxes),
              computed = is_diagonal(boxes) && count == 2 ? 2 : 1;
    const uint64_t panels = sm_grid_count(&pass->filling->box, pass->filling->parcel);
    for (const double began = sm_seconds();
         b->block < computed && sm_seconds() - began < STEP_SECONDS;) {
        if (b->panel == 0) SM_TRY(begin_block(work, &boxes[b->block], err));
        SM_TRY(add_panel(work, &boxes[b->block], values[b->block], err));
        if (++b->panel < panels) continue;
        finish_block(work, &boxes[b->block], values[b->block]);
        b->panel = 0;
        b->block++;
    }
    step->share = (b->block + (double)b->panel / (double)panels) / computed;
    if (b->block < computed) return SM_OK;
    b->block = 0;
    hand_over(work, boxes, count, values, step);
    return SM_OK;
}
