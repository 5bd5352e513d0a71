#include "plan/cost.h"

#include "base/checked.h"
#include "format/spans.h"
#include "stats/gram.h"
#include "stats/pairs.h"

#include <math.h>
#include <string.h>

/* In nanoseconds. Only their proportions matter. */
#define PER_SWEPT_VALUE 0.15
#define PER_MEASURED_SLOT 8.0
#define PER_DEPOSIT 30.0
#define PER_PRODUCT 0.05
#define PER_CELL 1500.0
#define PER_TILE 40000.0
#define PER_ROUND 200000.0 /* of collective writing */
#define PER_WRITE 8000.0
#define PER_WRITTEN_BYTE 0.6
#define PER_COMPRESSED_BYTE 1.0
#define PER_UNCACHED_BYTE 0.05

#define RANK_WORK 2.5e8 /* is worth one more rank */
#define MOST_RANKS 4096.0
#define CACHE_BYTES (8 * SM_MIB)

enum {
    CELL_VALUES = 32 * 1024,
    LONG_RUN = 128,
    SHORT_RUN = 16,
    FEW_UNITS = 32,
    MOST_HDF5_CHUNKS = 1024
};

double sm_idle_penalty(double work, double units)
{
    return 1 + fmin(MOST_RANKS, work / RANK_WORK) / (2 * units);
}

double sm_pass_time(const sm_pass *pass, uint64_t ranks)
{
    const double rounds = (double)sm_ceil_div(pass->unit_count, ranks);
    return pass->cost.work * rounds / (double)pass->unit_count +
           (pass->filling ? sm_pass_time(pass->filling, ranks) : 0);
}

/* Matrix products need many observations at a time. */
static uint64_t cell_values(const sm_pass *pass)
{
    uint64_t values = CELL_VALUES;
    for (size_t i = 0; i < pass->reduction_count; i++) {
        const sm_reduction *r = &pass->reductions[i];
        const uint64_t variables = sm_pass_extent(pass, pass->box.count, ~r->gather.axes);
        if (r->kind != SM_REDUCE_MOMENTS)
            values = sm_max(values, sm_mul(variables, r->kind == SM_REDUCE_PAIRS ? 2048 : 512));
    }
    return values;
}

static void halve_down_to(uint64_t *cell, int ndim, int axis, uint64_t least, uint64_t values)
{
    while (cell[axis] >= 2 * least && sm_product(ndim, cell) > values)
        cell[axis] = sm_ceil_div(cell[axis], 2);
}

/* A cell is long on the reduced axes, which spreads the cost of each slot over many values, and
 * keeps runs in memory that vector code can use. */
static void choose_cell(sm_pass *pass)
{
    const int ndim = pass->box.ndim;
    int last = -1;
    for (int a = 0; a < ndim; a++) {
        pass->cell[a] = sm_min(pass->tile[a], pass->box.count[a]);
        if (pass->cell[a] > 1) last = a;
    }
    if (last < 0) return;
    sm_axes reduced = 0;
    for (size_t i = 0; i < pass->reduction_count; i++) reduced |= pass->reductions[i].gather.axes;
    const sm_axes free = ~sm_pass_cell_span(pass), outer = free & ~sm_axis_bit(last);
    const uint64_t values = cell_values(pass);
    sm_shape_shrink(ndim, pass->cell, outer & ~reduced, values);
    if (reduced && sm_axes_has(free & ~reduced, last))
        halve_down_to(pass->cell, ndim, last, LONG_RUN, values);
    sm_shape_shrink(ndim, pass->cell, outer, values);
    if (sm_axes_has(free, last)) halve_down_to(pass->cell, ndim, last, SHORT_RUN, values);
}

static void choose_unit(sm_pass *pass, const sm_reads *reads)
{
    const int ndim = pass->box.ndim, dropped = ndim - pass->target.ndim;
    const sm_axes span = sm_pass_unit_span(pass);
    for (int a = 0; a < ndim; a++) {
        pass->unit[a] = sm_max(pass->tile[a], sm_axes_has(span, a) ? pass->box.count[a] : 1);
        if (pass->in_chunks) pass->unit[a] = reads->period[a];
        if (pass->drain == SM_DRAIN_OUTPUT && pass->target.sharded && a >= dropped)
            pass->unit[a] = sm_max(pass->unit[a], pass->target.shard[a - dropped]);
    }
    pass->unit_count = sm_grid_count(&pass->box, pass->unit);
}

/* Matrix products are put into their tally at the end of each unit, which is slow. So a unit gets
 * enough tiles for one run of cells, while tiles stay small. That would mix the tiles of shards
 * that take several, which have to be written one after another. */
static void lengthen_unit(sm_pass *pass)
{
    bool gram = false, in_shard = false;
    int last = -1;
    for (size_t i = 0; i < pass->reduction_count; i++)
        gram |= pass->reductions[i].kind == SM_REDUCE_GRAM;
    for (int a = 0; a < pass->box.ndim; a++)
        if (pass->unit[a] < pass->box.count[a]) last = a;
    for (int a = 0, dropped = pass->box.ndim - pass->target.ndim; a < pass->target.ndim; a++)
        in_shard |= pass->target.sharded && pass->tile[dropped + a] < pass->target.shard[a];
    if (!gram || last < 0 || pass->in_chunks || in_shard) return;
    const sm_box unit = sm_box_whole(pass->box.ndim, pass->unit);
    const uint64_t tiles =
        sm_min(SM_GRAM_RUN_CELLS / sm_grid_count(&unit, pass->cell), pass->unit_count / FEW_UNITS);
    pass->unit[last] *= sm_max(1, tiles);
    pass->unit_count = sm_grid_count(&pass->box, pass->unit);
}

/* The unbroken runs in which boxes of `part` fill a C-ordered array of `whole`, on `axes`. */
static double runs_in(int ndim, const uint64_t *whole, const uint64_t *part, sm_axes axes)
{
    double runs = 1;
    bool joined = true;
    for (int a = ndim - 1; a >= 0; a--) {
        if (!sm_axes_has(axes, a)) continue;
        runs *= (double)(joined ? sm_ceil_div(whole[a], part[a]) : whole[a]);
        joined &= part[a] >= whole[a];
    }
    return runs;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* The pieces that two grids cut a box into. */
static double pieces_of(const sm_box *box, const uint64_t *one, const uint64_t *other)
{
    double pieces = 1;
    for (int a = 0; a < box->ndim; a++) {
        const uint64_t both = sm_mul(one[a] / common_divisor(one[a], other[a]), other[a]),
                       length = box->count[a];
        pieces *= (double)(sm_ceil_div(length, one[a]) + sm_ceil_div(length, other[a]) -
                           sm_ceil_div(length, both));
    }
    return pieces;
}

static double staged_pieces(const sm_pass *filling, const uint64_t *parcel)
{
    uint64_t shape[SM_MAX_DIMS];
    sm_pass_staged_shape(filling, shape);
    return pieces_of(&filling->box, shape, parcel);
}

static void hold(sm_cost *cost, uint64_t count, uint64_t item_bytes)
{
    cost->memory_bytes = sm_add(cost->memory_bytes, sm_mul(count, item_bytes));
}

static void write_scratch(sm_cost *cost, uint64_t bytes, double writes)
{
    cost->scratch_bytes = sm_add(cost->scratch_bytes, bytes);
    cost->work += (double)bytes * PER_WRITTEN_BYTE + writes * PER_WRITE;
}

static void read_scratch(sm_cost *cost, uint64_t bytes, double reads)
{
    cost->read_bytes = sm_add(cost->read_bytes, bytes);
    cost->work += (double)bytes * PER_WRITTEN_BYTE / 2 + reads * PER_WRITE / 2;
}

/* Slots that are met when a pass goes through pieces of `shape`, with `axes` reduced in each. */
static double slots_met(const sm_pass *pass, const uint64_t *shape, sm_axes axes)
{
    double slots = 1;
    for (int a = 0; a < pass->box.ndim; a++)
        slots *= (double)(sm_axes_has(axes, a) ? sm_ceil_div(pass->box.count[a], shape[a])
                                               : pass->box.count[a]);
    return slots;
}

static void weigh_op(sm_pass *pass, size_t index, uint64_t *most_slots)
{
    const sm_op *op = &pass->ops[index];
    const sm_operand *operand = &pass->operands[index];
    const double values = (double)sm_box_volume(&pass->box);
    pass->cost.work += values * PER_SWEPT_VALUE;
    if (!sm_op_has_operand(op)) return;
    const uint64_t slots = sm_pass_extent(pass, pass->cell, ~op->axes);
    *most_slots = sm_max(*most_slots, slots);
    if (!operand->local) {
        hold(&pass->cost, sm_pass_extent(pass, pass->tile, ~op->axes), sizeof(double));
        if (!operand->store.in_memory)
            read_scratch(&pass->cost,
                         (uint64_t)slots_met(pass, pass->tile, op->axes) * sizeof(double),
                         runs_in(pass->box.ndim, pass->box.count, pass->tile, ~op->axes));
    } else if (op->index_axis < 0 || op->index.count > 1) {
        pass->cost.work += 2 * values * PER_SWEPT_VALUE +
                           slots_met(pass, pass->cell, op->axes) * PER_MEASURED_SLOT;
        if (op->index_axis >= 0) hold(&pass->cost, sm_mul(slots, op->index.count), sizeof(double));
    }
}

static void weigh_matrix(sm_pass *pass, const sm_reduction *r)
{
    const uint64_t variables = sm_pass_extent(pass, pass->box.count, ~r->gather.axes);
    const uint64_t observations = sm_pass_extent(pass, pass->cell, r->gather.axes);
    const double pairs = (double)variables * (double)variables / 2;
    const double products = pairs * (double)sm_pass_extent(pass, pass->box.count, r->gather.axes);
    const double cells = (double)sm_grid_count(&pass->box, pass->cell);
    const bool gram = r->kind == SM_REDUCE_GRAM;
    pass->cost.work +=
        gram ? products * PER_PRODUCT + fmax((double)pass->unit_count, cells / SM_GRAM_RUN_CELLS) *
                                            pairs * 2 * PER_DEPOSIT
             : 6 * products * PER_PRODUCT + cells * pairs * 4 * PER_DEPOSIT;
    hold(&pass->cost, 1,
         gram ? sm_gram_bytes(variables, observations)
              : sm_pairs_bytes(variables, observations, true));
}

static void weigh_reduction(sm_pass *pass, const sm_reduction *r, uint64_t *most_slots)
{
    sm_cost *cost = &pass->cost;
    const sm_axes axes = r->gather.axes;
    const sm_store store = sm_pass_store(pass, r, r->yields);
    const uint64_t tally_bytes = sm_tally_bytes(sm_pass_tally_size(pass, r));
    hold(cost, 1, tally_bytes);
    if (r->kind == SM_REDUCE_MOMENTS) {
        *most_slots = sm_max(*most_slots, sm_pass_extent(pass, pass->cell, ~axes));
        cost->work += 2 * (double)sm_box_volume(&pass->box) * PER_SWEPT_VALUE +
                      slots_met(pass, pass->cell, axes) *
                          (r->scope == SM_SCOPE_DIRECT ? PER_MEASURED_SLOT : PER_DEPOSIT);
    } else {
        weigh_matrix(pass, r);
    }
    if (r->scope == SM_SCOPE_SHARED) {
        /* Every rank clears, exchanges and finishes all of it. */
        hold(cost, 2, sm_min(tally_bytes, SM_REDUCE_BYTES));
        cost->work += (double)tally_bytes * 4;
        return;
    }
    const uint64_t *region = r->scope == SM_SCOPE_OWNED ? pass->unit : pass->tile;
    hold(cost, sm_mul(r->yield_count, sm_pass_extent(pass, region, ~axes)), sizeof(double));
    if (r->scope == SM_SCOPE_OWNED)
        cost->work += slots_met(pass, pass->box.count, axes) * 2 * PER_DEPOSIT;
    write_scratch(cost, sm_mul(r->yield_count, sm_store_bytes(&store)),
                  (double)r->yield_count * runs_in(pass->box.ndim, pass->box.count, region, ~axes) +
                      100);
}

static void weigh_arithmetic(sm_pass *pass)
{
    uint64_t slots = 0, run = 1;
    for (int a = pass->box.ndim - 1; a >= 0; a--) {
        run *= pass->cell[a];
        if (pass->cell[a] < pass->tile[a]) break;
    }
    pass->cost.work += (double)sm_box_volume(&pass->box) * (2 * PER_SWEPT_VALUE + 5 / (double)run) +
                       (double)sm_grid_count(&pass->box, pass->cell) * PER_CELL;
    for (size_t i = 0; i < pass->op_count; i++) weigh_op(pass, i, &slots);
    for (size_t i = 0; i < pass->reduction_count; i++)
        weigh_reduction(pass, &pass->reductions[i], &slots);
    hold(&pass->cost, sm_add(sm_product(pass->box.ndim, pass->cell), slots), sizeof(double));
    hold(&pass->cost, 1, sm_add(sm_moments_bytes(slots), sm_pass_kept_bytes(pass)));
}

static void weigh_output(sm_pass *pass, double tiles)
{
    const sm_target *target = &pass->target;
    const sm_sink_ops *sink = sm_sink_for(pass->format);
    const uint64_t *tile = pass->tile + pass->box.ndim - target->ndim;
    const sm_box whole = sm_box_whole(target->ndim, tile);
    const uint64_t item_bytes = sm_type_bytes(target->type);
    const bool compressed = target->compressor.kind != SM_COMPRESS_NONE;
    sm_cost *cost = &pass->cost;
    cost->write_bytes = sm_mul(sm_product(target->ndim, target->shape), item_bytes);
    cost->work += (double)cost->write_bytes * (PER_WRITTEN_BYTE + compressed * PER_COMPRESSED_BYTE);
    hold(cost, 1, sink->work_bytes(target, tile, pass->threads));
    if (sink->in_rounds(target)) cost->work += tiles * PER_ROUND;
    if (target->contiguous) {
        cost->work += runs_in(target->ndim, target->shape, tile, ~(sm_axes)0) * PER_WRITE;
    } else {
        /* A chunk that is not one run of the tile has to be gathered. */
        const double chunks = (double)sm_grid_count(&whole, target->chunk);
        const double runs = runs_in(target->ndim, tile, target->chunk, ~(sm_axes)0);
        if (runs > chunks)
            cost->work += (double)cost->write_bytes * 2 * PER_UNCACHED_BYTE + tiles * runs * 10;
        if (sink->in_rounds(target) && chunks > MOST_HDF5_CHUNKS && sm_pass_cell_span(pass) == 0)
            cost->work = INFINITY;
    }
}

static void weigh_drain(sm_pass *pass, double tiles)
{
    const uint64_t bytes =
        sm_mul(sm_box_volume(&pass->box), sm_type_bytes(sm_pass_drained_type(pass)));
    if (pass->drain == SM_DRAIN_OUTPUT) weigh_output(pass, tiles);
    if (pass->drain == SM_DRAIN_STAGE)
        write_scratch(&pass->cost, bytes, staged_pieces(pass, pass->parcel));
    if (pass->drain == SM_DRAIN_PANELS)
        write_scratch(
            &pass->cost, bytes,
            (double)sm_grid_count(&pass->box, pass->parcel) *
                runs_in(pass->box.ndim, pass->box.count, pass->tile, ~pass->matrix->axes));
}

/* Comes last, as the chunk cache may have what memory is left. */
static void weigh_feed(sm_pass *pass, const sm_scales *scales, bool in_order)
{
    sm_cost *cost = &pass->cost;
    const uint64_t bytes = sm_mul(sm_box_volume(&pass->box), sm_type_bytes(pass->type));
    pass->cache_slots = pass->chunk_bytes = 0;
    if (pass->feed == SM_FEED_STAGE)
        read_scratch(cost, bytes, staged_pieces(pass->filling, pass->tile));
    if (pass->feed == SM_FEED_STORE && !pass->source.in_memory) read_scratch(cost, bytes, 0);
    if (pass->feed != SM_FEED_VIEW) return;

    pass->chunk_bytes = scales->reads->traits.chunk_bytes;
    hold(cost, 1, scales->reads->traits.work_bytes);

    const uint64_t room =
        sm_less(scales->room_bytes, cost->memory_bytes) / sm_max(1, pass->chunk_bytes);
    const sm_read_cost read = sm_reads_cost(
        scales->reads, pass->in_chunks ? pass->unit : pass->tile,
        in_order ? sm_min(room, SM_MAX_CACHED_CHUNKS) : 0, sm_min(scales->ranks, pass->unit_count));
    pass->cache_slots = read.slots;
    hold(cost, read.slots, pass->chunk_bytes);
    cost->work += read.work + (pass->in_chunks ? read.bytes * 4 * PER_UNCACHED_BYTE : 0);
    cost->read_bytes = sm_add(cost->read_bytes, (uint64_t)fmin(read.bytes + 0.5, 0x1p63));
}

static void conclude(sm_pass *pass, const sm_scales *scales)
{
    if (pass->cost.memory_bytes > scales->room_bytes) pass->cost.work = INFINITY;
    pass->cost.penalty = sm_idle_penalty(pass->cost.work, (double)pass->unit_count);
}

void sm_pass_weigh(sm_pass *pass, const sm_scales *scales)
{
    sm_cost *cost = &pass->cost;
    choose_unit(pass, scales->reads);
    choose_cell(pass);
    const double tiles = (double)sm_pass_tile_count(pass);
    const bool in_order = tiles == (double)pass->unit_count;
    lengthen_unit(pass);
    *cost = (sm_cost){.work = tiles * PER_TILE, .memory_bytes = 2 * SM_SPAN_BYTES};

    const sm_type drained = sm_pass_drained_type(pass);
    const uint64_t item_bytes =
        sm_type_bytes(pass->type) + (drained == pass->type ? 0 : sm_type_bytes(drained));
    const uint64_t tile_bytes = sm_mul(sm_product(pass->box.ndim, pass->tile), item_bytes);
    hold(cost, 1, tile_bytes);
    cost->work += tiles * (double)sm_less(tile_bytes, CACHE_BYTES) * PER_UNCACHED_BYTE;

    if (sm_pass_computes(pass)) weigh_arithmetic(pass);
    weigh_drain(pass, tiles);
    weigh_feed(pass, scales, in_order);
    conclude(pass, scales);
}

void sm_blocks_weigh(sm_pass *pass, const sm_scales *scales)
{
    const sm_pass *filling = pass->filling;
    const sm_axes observed = pass->matrix->axes;
    const uint64_t side = pass->tile[0], across = sm_ceil_div(pass->box.count[0], side);
    const uint64_t width = sm_pass_extent(filling, filling->parcel, observed);
    const uint64_t observations = sm_pass_extent(filling, filling->box.count, observed);
    const bool pairs = pass->matrix->measure.skipna;
    sm_cost *cost = &pass->cost;
    pass->unit_count = across * (across - 1) / 2 + sm_ceil_div(across, 2);
    memcpy(pass->unit, pass->tile, sizeof pass->unit);

    const double entries = (double)sm_box_volume(&pass->box) / 2;
    const double panels = (double)sm_grid_count(&filling->box, filling->parcel);
    *cost = (sm_cost){.work = entries * (double)observations * PER_PRODUCT * (pairs ? 12 : 1) +
                              entries * (pairs ? panels * 4 * PER_DEPOSIT : PER_MEASURED_SLOT),
                      .memory_bytes = 2 * SM_SPAN_BYTES};
    read_scratch(cost, sm_mul(sm_mul(sm_box_volume(&filling->box), across), sizeof(double)), 0);
    hold(cost, 2 * side * side, sizeof(double));
    hold(cost, 1,
         pairs ? sm_add(sm_pairs_bytes(side, width, false),
                        sm_tally_bytes(sm_pairs_tally_size(side, side, false)))
               : 2 * (sm_panel_bytes(side, width) + sm_moments_bytes(side)) + sm_blas_bytes(side));
    weigh_output(pass, 2 * (double)pass->unit_count);
    conclude(pass, scales);
}
