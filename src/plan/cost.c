#include "plan/cost.h"

#include "format/handles.h"
#include "format/spans.h"
#include "kernel/halve.h"
#include "numeric/groups.h"
#include "plan/matmul.h"
#include "plan/traffic.h"

#include <math.h>
#include <string.h>

/* In nanoseconds. Only their proportions matter. */
#define PER_TILE 40000.0
#define PER_ROUND 200000.0 /* of collective writing */
#define PER_COMPRESSED_BYTE 1.0

#define RANK_WORK 2.5e8 /* is worth one more rank */
#define MOST_RANKS 4096.0
#define CACHE_BYTES (8 * SM_MIB)

enum { FEW_UNITS = 32, MOST_ROUND_CHUNKS = 1024 };

double sm_idle_penalty(double work, double units)
{
    return 1 + fmin(MOST_RANKS, work / RANK_WORK) / (2 * units);
}

double sm_pass_time(const sm_pass *pass, uint64_t ranks)
{
    double time =
        pass->cost.work * (double)sm_ceil_div(pass->unit_count, ranks) / (double)pass->unit_count;
    for (size_t i = 0; i < pass->stage_count; i++) time += sm_pass_time(&pass->stages[i], ranks);
    return time;
}

double sm_pass_price(const sm_pass *pass)
{
    /* That an output has few chunks is the user's choice, and no reason for further passes. */
    double excused = 1;
    for (size_t i = 0; i < pass->program.output_count && isfinite(pass->cost.work); i++) {
        const sm_target *target = pass->program.outputs[i].goal.target;
        if (!target || target->contiguous) continue;
        const sm_box whole = sm_box_whole(target->ndim, target->shape);
        excused = fmax(excused, sm_idle_penalty(pass->cost.work,
                                                (double)sm_grid_count(&whole, target->shard)));
    }
    double price = pass->cost.work * pass->cost.penalty / excused;
    for (size_t i = 0; i < pass->stage_count; i++) price += sm_pass_price(&pass->stages[i]);
    return price;
}

/* A unit gets as many groups as fill a tile. */
static void cut_at_groups(sm_pass *pass, const sm_reduction *runs)
{
    const sm_groups *groups = runs->groups;
    const int a = __builtin_ctz(runs->label_axes);
    const uint64_t length = pass->program.frame.count[a];
    pass->unit_groups =
        sm_max(1, (uint64_t)((double)pass->tile[a] / (double)length * (double)groups->count));
    pass->unit[a] = length;
    pass->unit_count = sm_mul(sm_grid_count(&pass->program.frame, pass->unit),
                              sm_ceil_div(groups->count, pass->unit_groups));
    pass->unit[a] = sm_min(length, sm_mul(pass->unit_groups, groups->longest));
}

/* Gives whether some shard takes several tiles. */
static bool choose_unit(sm_pass *pass)
{
    const sm_program *p = &pass->program;
    const sm_axes span = sm_pass_unit_span(pass);
    bool in_shard = false;
    for (int a = 0; a < p->frame.ndim; a++)
        pass->unit[a] = sm_axes_has(span, a) ? p->frame.count[a]
                        : pass->in_chunks    ? p->period[a]
                                             : pass->tile[a];
    for (const sm_program_output *output = p->outputs; output < p->outputs + p->output_count;
         output++) {
        const sm_target *target = output->goal.target;
        for (int a = 0; target && target->sharded && a < target->ndim; a++) {
            const int along = sm_output_along(output, a);
            const uint64_t shard = sm_min(target->shard[a], target->shape[a]);
            if (along < 0 || pass->tile[along] >= shard) continue;
            pass->unit[along] = shard;
            in_shard = true;
        }
    }
    const uint64_t across = sm_ceil_div(p->frame.count[0], sm_max(1, pass->unit[0]));
    pass->unit_count = sm_pass_is_symmetric(pass) ? across * (across + 1) / 2
                                                  : sm_grid_count(&p->frame, pass->unit);
    return in_shard;
}

/* A reducer is flushed at the end of each unit, which may be slow. So a unit gets enough tiles for
 * one run of cells, while tiles stay small. */
static void lengthen_unit(sm_pass *pass)
{
    const sm_program *p = &pass->program;
    uint64_t run_cells = 0;
    int last = -1;
    for (size_t i = 0; i < p->reduction_count; i++)
        run_cells = sm_max(run_cells, p->reductions[i].reduction.reducer->run_cells);
    for (int a = 0; a < p->frame.ndim; a++)
        if (pass->unit[a] < p->frame.count[a]) last = a;
    if (!run_cells || last < 0) return;
    const sm_box unit = sm_box_whole(p->frame.ndim, pass->unit);
    const uint64_t tiles =
        sm_min(run_cells / sm_grid_count(&unit, pass->cell), pass->unit_count / FEW_UNITS);
    pass->unit[last] = sm_min(p->frame.count[last], pass->unit[last] * sm_max(1, tiles));
    pass->unit_count = sm_grid_count(&p->frame, pass->unit);
}

/* The unbroken runs in which boxes of `part` fill a C-ordered array of `whole`. */
static double runs_in(int ndim, const uint64_t *whole, const uint64_t *part)
{
    double runs = 1;
    bool joined = true;
    for (int a = ndim - 1; a >= 0; a--) {
        runs *= (double)(joined ? sm_ceil_div(whole[a], part[a]) : whole[a]);
        joined &= part[a] >= whole[a];
    }
    return runs;
}

static void hold(sm_cost *cost, uint64_t count, uint64_t item_bytes)
{
    cost->memory_bytes = sm_add(cost->memory_bytes, sm_mul(count, item_bytes));
}

/* The part of the frame that is worked through. */
static double share_done(const sm_pass *pass)
{
    if (!sm_pass_is_symmetric(pass)) return 1;
    return (double)pass->unit_count / (double)sm_grid_count(&pass->program.frame, pass->unit);
}

/* Gives the bytes of its accumulator. */
static uint64_t weigh_reduction(sm_pass *pass, const sm_program_reduction *r)
{
    const sm_program *p = &pass->program;
    const sm_reducer *reducer = r->reduction.reducer;
    const bool one_cell = r->scope == SM_SCOPE_CELL, shared = r->scope == SM_SCOPE_SHARED;
    const sm_box cell = sm_domain_most(p, &r->domain, pass->cell);
    const sm_box region = sm_domain_most(p, &r->domain,
                                         one_cell ? pass->cell
                                         : shared ? p->frame.count
                                                  : pass->unit);
    const uint64_t groups = r->reduction.in_runs  ? pass->unit_groups
                            : r->reduction.groups ? r->reduction.groups->count
                                                  : 1;
    const sm_reducer_cost each = sm_reduction_cost(&r->reduction, &cell, one_cell);
    const uint64_t bytes =
        sm_accumulator_bytes(sm_reduction_size(&r->reduction, &region, groups, one_cell));
    double cells = share_done(pass);
    for (int a = 0; a < cell.ndim; a++)
        cells *= sm_axes_has(r->reduction.axes, a)
                     ? (double)sm_ceil_div(r->domain.shape[a], cell.count[a])
                     : (double)r->domain.shape[a] / (double)cell.count[a];

    sm_cost *cost = &pass->cost;
    hold(cost, 1, sm_add(bytes, each.bytes));
    cost->work += cells * each.work;
    if (reducer->flush)
        cost->work +=
            fmax((double)pass->unit_count, cells / (double)reducer->run_cells) * each.flush_work;
    if (shared) cost->work += (double)bytes * 4; /* every rank clears, exchanges and finishes it */
    if (shared && reducer->holds_values) cost->work = INFINITY;
    if (!shared && !one_cell)
        cost->work += (double)bytes * (double)pass->unit_count *
                      (reducer->holds_values && bytes < CACHE_BYTES / 4 ? 0.05 : 0.7);
    return bytes;
}

static void weigh_file(sm_pass *pass, const sm_sink_ops *sink, const sm_target *target,
                       const sm_box *room, double writes)
{
    const uint64_t bytes =
        sm_mul(sm_product(target->ndim, target->shape), sm_type_bytes(target->type));
    const bool compressed = target->compressor.kind != SM_COMPRESS_NONE;
    const bool in_rounds = sink->mode(target, false) != SM_WRITE_INDEPENDENT;
    sm_cost *cost = &pass->cost;
    cost->write_bytes = sm_add(cost->write_bytes, bytes);
    cost->work += (double)bytes * (SM_PER_WRITTEN_BYTE + compressed * PER_COMPRESSED_BYTE);
    hold(cost, 1, sink->work_bytes(target, room->count, pass->threads));
    if (in_rounds) cost->work += writes * PER_ROUND;
    if (sm_mul(sm_box_volume(room), sm_type_bytes(target->type)) > sink->most_write_bytes)
        cost->work = INFINITY;
    if (target->contiguous) {
        cost->work += runs_in(target->ndim, target->shape, room->count) * SM_PER_WRITE;
        return;
    }
    /* A chunk that is not one run of the tile has to be gathered. */
    const double chunks = (double)sm_grid_count(room, target->chunk),
                 runs = runs_in(target->ndim, room->count, target->chunk);
    if (runs > chunks) cost->work += (double)bytes * 2 * SM_PER_UNCACHED_BYTE + writes * runs * 10;
    if (in_rounds && chunks > MOST_ROUND_CHUNKS && pass->program.span == 0) cost->work = INFINITY;
}

/* The writer also answers for the pieces that its reader will have to fetch. */
static void weigh_scratch(sm_cost *cost, const sm_goal *goal, const sm_box *computed)
{
    const sm_temporary *temporary = goal->temporary;
    const sm_box kept = sm_box_halved(computed, goal->halved), *room = &kept;
    if (goal->halved) hold(cost, sm_box_volume(room), sm_type_bytes(temporary->node->type));
    const uint64_t bytes = sm_node_bytes(temporary->node);
    double pieces = 1;
    for (int a = 0; a < room->ndim; a++)
        pieces *=
            sm_piece_count(temporary->node->shape[a], room->count[a],
                           temporary->reader_tile[a] ? temporary->reader_tile[a] : room->count[a]);
    hold(cost, 1,
         sm_min(SM_SPAN_BYTES, sm_mul(sm_box_volume(room), sm_type_bytes(temporary->node->type))));
    cost->scratch_bytes = sm_add(cost->scratch_bytes, bytes);
    cost->work += (double)bytes * SM_PER_WRITTEN_BYTE + (pieces + 100) * SM_PER_WRITE;
}

/* Gives the bytes of the outputs' tiles. */
static uint64_t weigh_outputs(sm_pass *pass, const sm_sink_ops *sink, double tiles)
{
    const sm_program *p = &pass->program;
    sm_cost *cost = &pass->cost;
    uint64_t tile_bytes = 0, results_bytes = 0;
    for (const sm_program_output *output = p->outputs; output < p->outputs + p->output_count;
         output++) {
        if (sm_output_is_shared(output)) {
            hold(cost, 1, sm_node_bytes(output->goal.node));
            if (!p->reductions[output->reduction].reduction.reducer->matrix)
                results_bytes = sm_max(results_bytes, sm_node_bytes(output->goal.node));
            continue;
        }
        const sm_box room = sm_output_room(pass, output);
        const uint64_t bytes = sm_mul(sm_box_volume(&room), sm_type_bytes(output->type));
        if (output->reduction >= 0)
            results_bytes = sm_max(results_bytes, sm_mul(sm_box_volume(&room), sizeof(double)));
        if (output->reduction < 0) tile_bytes = sm_add(tile_bytes, bytes);
        hold(cost, output->goal.blocks ? 2 : 1, bytes);
        if (output->goal.target)
            weigh_file(pass, sink, output->goal.target, &room,
                       output->goal.blocks ? 2 * (double)pass->unit_count : tiles);
        else
            weigh_scratch(cost, &output->goal, &room);
    }
    hold(cost, 1, results_bytes);
    return tile_bytes;
}

/* Comes last, as the chunk cache may have what memory is left. */
static void weigh_reading(sm_pass *pass, const sm_limits *limits, bool in_order)
{
    sm_cost *cost = &pass->cost;
    uint64_t tile[SM_MAX_DIMS];
    memcpy(tile, pass->in_chunks ? pass->unit : pass->tile, sizeof tile);
    const sm_reduction *runs = sm_pass_runs(pass);
    if (runs && pass->unit_groups < runs->groups->count) {
        /* Tiles begin where groups do, so they cannot count on meeting the chunks' edges. */
        const int a = __builtin_ctz(runs->label_axes);
        const uint64_t period = pass->program.period[a];
        tile[a] -= period > 1 && tile[a] > 1 && (tile[a] % period == 0 || period % tile[a] == 0);
        in_order |=
            sm_extent_on(pass->program.frame.ndim, tile, ~runs->label_axes) ==
            sm_extent_on(pass->program.frame.ndim, pass->program.frame.count, ~runs->label_axes);
    }
    const sm_read_needs needs = sm_program_read_needs(&pass->program, pass->tile);
    pass->chunk_bytes = needs.chunk_bytes;
    hold(cost, 1, needs.work_bytes);

    const uint64_t slots =
        sm_min(SM_MAX_CACHED_CHUNKS,
               sm_less(limits->room_bytes, cost->memory_bytes) / sm_max(1, needs.chunk_bytes));
    const sm_read_cost read = sm_program_reading(
        &pass->program, &(sm_traversal){tile, in_order ? slots / sm_max(1, needs.chunked) : 0,
                                        sm_min(limits->ranks, pass->unit_count)});
    pass->cache_slots =
        sm_max(1, sm_min(read.slots, sm_min(SM_MAX_CACHED_CHUNKS, sm_max(slots, needs.chunked))));
    hold(cost, pass->cache_slots, pass->chunk_bytes);
    /* Chunks that wait for later tiles go out to memory, and come back. */
    if (pass->cache_slots > 1 && sm_mul(pass->cache_slots, pass->chunk_bytes) > CACHE_BYTES)
        cost->work += read.bytes * 4 * SM_PER_UNCACHED_BYTE;
    pass->extra_handles = sm_min(sm_min(sm_less(needs.views, SM_OPEN_FILES), SM_MOST_EXTRA_HANDLES),
                                 sm_less(limits->room_bytes, cost->memory_bytes) / SM_HANDLE_BYTES);
    hold(cost, pass->extra_handles, SM_HANDLE_BYTES);
    cost->work += share_done(pass) * read.work +
                  (pass->in_chunks ? read.bytes * 4 * SM_PER_UNCACHED_BYTE : 0);
    cost->read_bytes = (uint64_t)fmin(share_done(pass) * read.bytes + 0.5, 0x1p63);
}

void sm_pass_weigh(sm_pass *pass, const sm_limits *limits)
{
    const sm_program *p = &pass->program;
    sm_cost *cost = &pass->cost;
    const bool in_shard = choose_unit(pass);
    const sm_reduction *runs = sm_pass_runs(pass);
    if (runs) cut_at_groups(pass, runs);
    sm_program_cell(p, pass->tile, pass->cell);
    const double tiles = (double)sm_pass_tile_count(pass);
    const bool in_order = tiles == (double)pass->unit_count;
    /* The tiles of a shard have to be written one after another. */
    if (!in_shard && !pass->in_chunks && !runs) lengthen_unit(pass);
    *cost = (sm_cost){.work = tiles * PER_TILE +
                              share_done(pass) * sm_program_work(p, pass->tile, pass->cell),
                      .memory_bytes = SM_SPAN_BYTES};

    const uint64_t program_bytes = sm_program_bytes(p, pass->tile, pass->cell);
    hold(cost, 1, program_bytes);
    hold(cost, 1, sm_matmul_bytes(p));
    const uint64_t tile_bytes = sm_add(program_bytes, weigh_outputs(pass, limits->sink, tiles));
    cost->work += tiles * (double)sm_less(tile_bytes, CACHE_BYTES) * SM_PER_UNCACHED_BYTE;

    uint64_t exchanged_bytes = 0;
    for (const sm_program_reduction *r = p->reductions; r < p->reductions + p->reduction_count;
         r++) {
        const uint64_t bytes = weigh_reduction(pass, r);
        if (r->scope == SM_SCOPE_SHARED) exchanged_bytes = sm_max(exchanged_bytes, bytes);
    }
    hold(cost, 2, sm_min(exchanged_bytes, SM_REDUCE_BYTES));
    weigh_reading(pass, limits, in_order);
    if (cost->memory_bytes > limits->room_bytes) cost->work = INFINITY;
    cost->penalty = sm_idle_penalty(cost->work, (double)pass->unit_count);
}
