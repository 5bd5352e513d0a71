#include "plan/tiling.h"

#include "base/checked.h"

#include <math.h>
#include <string.h>

/* Reading the input more often than this is avoided even where it would be quicker. */
#define MOST_REREADING 2.2

enum { STEPS = 4 };

/* Twice the length, the next ends of input chunks, and all. */
static void next_lengths(const sm_shape_range *range, int a, uint64_t length, uint64_t *lengths)
{
    const uint64_t period = range->period ? range->period[a] : 1;
    uint64_t common = length;
    for (int i = 0; i < 64 && common % period; i++) common += length;
    lengths[0] = 2 * length;
    lengths[1] = sm_round_up(sm_round_up(length + length / 2 + 1, period), range->grain[a]);
    lengths[2] = common;
    lengths[3] = range->limit[a];
    for (int i = 0; i < STEPS; i++) lengths[i] = sm_min(lengths[i], range->limit[a]);
}

double sm_shape_grow(const sm_shape_range *range, uint64_t *shape, sm_shape_price *price,
                     void *user)
{
    double now = price(user, shape);
    while (isfinite(now)) {
        struct {
            int axis;
            uint64_t length;
            double price, worth;
        } best = {.axis = -1};
        for (int a = range->ndim - 1; a >= 0; a--) {
            const uint64_t length = shape[a];
            uint64_t lengths[STEPS];
            next_lengths(range, a, length, lengths);
            for (int i = 0; i < STEPS; i++) {
                if (lengths[i] <= length || (i && lengths[i] == lengths[0])) continue;
                shape[a] = lengths[i];
                const double then = price(user, shape);
                const double worth = log(now / then) / log((double)lengths[i] / (double)length);
                if (worth <= 1.02 * best.worth + 1e-4) continue; /* inner axes win a tie */
                best.axis = a, best.length = lengths[i], best.price = then, best.worth = worth;
            }
            shape[a] = length;
        }
        if (best.axis < 0) break;
        shape[best.axis] = best.length;
        now = best.price;
    }
    return now;
}

typedef struct {
    sm_pass *pass;
    const sm_scales *scales;
    double ideal; /* the pass's work if it could read everything at once */
} trial;

static double price_tile(void *user, const uint64_t *shape)
{
    const trial *t = user;
    sm_pass *pass = t->pass;
    memcpy(pass->tile, shape, (size_t)pass->box.ndim * sizeof *shape);
    sm_pass_weigh(pass, t->scales);
    if (pass->drain == SM_DRAIN_OUTPUT && sm_sink_for(pass->format)->one_file &&
        sm_mul(sm_product(pass->box.ndim, shape), sm_type_bytes(pass->target.type)) >= 2 * SM_GIB)
        pass->cost.work = INFINITY; /* more than MPI-IO moves in one call */
    return pass->cost.work *
           sm_idle_penalty(fmin(t->ideal, pass->cost.work), (double)pass->unit_count);
}

/* Tiles are whole files of the output or, if `inside`, parts of one shard. Gives false if the
 * pass's spans rule that out. */
static bool find_range(const sm_pass *pass, bool inside, sm_shape_range *range, uint64_t *least)
{
    const sm_target *target = &pass->target;
    const int dropped = pass->box.ndim - target->ndim;
    const sm_axes span = sm_pass_cell_span(pass);
    range->ndim = pass->box.ndim;
    for (int a = 0; a < range->ndim; a++) {
        const bool chunked = pass->drain == SM_DRAIN_OUTPUT && !target->contiguous && a >= dropped;
        const bool observed = pass->drain == SM_DRAIN_PANELS && sm_axes_has(pass->matrix->axes, a);
        range->grain[a] = chunked    ? (inside ? target->chunk : target->shard)[a - dropped]
                          : observed ? pass->parcel[a]
                                     : 1;
        range->limit[a] = sm_round_up(pass->box.count[a], range->grain[a]);
        least[a] = sm_axes_has(span, a) ? range->limit[a] : range->grain[a];
        if (inside && chunked)
            range->limit[a] = sm_min(range->limit[a], target->shard[a - dropped]);
        if (least[a] > range->limit[a]) return false;
    }
    return !inside ||
           (pass->drain == SM_DRAIN_OUTPUT && target->sharded && !sm_pass_unit_span(pass));
}

static double least_reading(const sm_scales *scales, double *bytes)
{
    const sm_read_cost cost = sm_reads_cost(scales->reads, scales->reads->box.count, 0, 1);
    *bytes = cost.bytes;
    return cost.work;
}

/* Where memory is too short for a tile beside the chunk that it is cut from, a unit can be that
 * chunk, which is then still decoded once. The input's grid has to be regular for that. */
static bool find_range_in_chunk(const sm_pass *pass, const sm_scales *scales, sm_shape_range *range,
                                const uint64_t *least)
{
    if (!range->period || !scales->reads->traits.chunk_bytes || sm_pass_unit_span(pass) ||
        (pass->drain != SM_DRAIN_NONE && pass->drain != SM_DRAIN_STAGE) ||
        sm_reads_list_spans_chunks(scales->reads))
        return false;
    double bytes;
    least_reading(scales, &bytes);
    for (int a = 0; a < range->ndim; a++) {
        range->limit[a] = range->period[a];
        if (least[a] > range->limit[a]) return false;
    }
    return scales->room_bytes < 8 * scales->reads->traits.chunk_bytes + 4 * SM_MIB &&
           sm_reads_cost(scales->reads, range->period, 0, 1).bytes < 1.05 * bytes;
}

/* Growing never takes a step back, so it is tried from several shapes. */
typedef enum { LEAST, ON_INPUT, IN_SHARD, IN_CHUNK, STARTS } start;

static bool find_start(const sm_pass *pass, const sm_scales *scales, start from,
                       sm_shape_range *range, uint64_t *shape)
{
    *range = (sm_shape_range){.period = pass->feed == SM_FEED_VIEW ? scales->reads->period : NULL};
    if (!find_range(pass, from == IN_SHARD, range, shape)) return false;
    if (from == IN_CHUNK) return find_range_in_chunk(pass, scales, range, shape);
    if (from != ON_INPUT) return true;
    for (int a = 0; range->period && a < range->ndim; a++)
        shape[a] = sm_min(range->limit[a],
                          sm_round_up(sm_max(shape[a], range->period[a]), range->grain[a]));
    return range->period;
}

static void choose_tile(sm_pass *pass, const sm_scales *scales)
{
    double bytes, best = INFINITY;
    trial t = {pass, scales,
               2 * (double)sm_box_volume(&pass->box) * (double)sm_type_bytes(pass->type)};
    if (pass->feed == SM_FEED_VIEW) t.ideal += least_reading(scales, &bytes);
    uint64_t chosen[SM_MAX_DIMS] = {0}, shape[SM_MAX_DIMS] = {0};
    start winner = LEAST;
    for (start from = LEAST; from < STARTS; from++) {
        sm_shape_range range;
        if (!find_start(pass, scales, from, &range, shape)) continue;
        pass->in_chunks = from == IN_CHUNK;
        const double price = sm_shape_grow(&range, shape, price_tile, &t);
        if (from != LEAST && price >= best) continue;
        best = price;
        winner = from;
        memcpy(chosen, shape, sizeof shape);
    }
    pass->in_chunks = winner == IN_CHUNK;
    price_tile(&t, chosen);
}

static void fit_filling(sm_pass *pass, const sm_scales *scales)
{
    memcpy(pass->filling->parcel, pass->tile, sizeof pass->tile);
    choose_tile(pass->filling, scales);
}

static void put_behind_stage(sm_pass *pass, sm_pass *filling, const char *why, sm_sorting sorting,
                             const sm_scales *scales)
{
    *filling = (sm_pass){.what = "copy the input to scratch",
                         .why = why,
                         .box = pass->box,
                         .type = pass->type,
                         .view = pass->view,
                         .sorting = sorting,
                         .drain = SM_DRAIN_STAGE,
                         .threads = 1};
    pass->feed = SM_FEED_STAGE;
    pass->filling = filling;
    fit_filling(pass, scales);
}

/* Replaces the pass by the staged one if that takes under `share` of its time, or if it saves
 * reading the input over and over. */
static sm_status prefer(sm_pass *pass, const sm_pass *staged, double share, const sm_scales *scales,
                        sm_arena *arena, sm_error *err)
{
    double least;
    least_reading(scales, &least);
    const double time = sm_pass_time(staged, scales->ranks);
    const bool rereads =
        (double)pass->cost.read_bytes > MOST_REREADING * least &&
        pass->cost.read_bytes > staged->cost.read_bytes + staged->filling->cost.read_bytes;
    if (!isfinite(time) || (!rereads && time >= share * sm_pass_time(pass, scales->ranks)))
        return SM_OK;
    *pass = *staged;
    pass->filling = sm_arena_copy(arena, staged->filling, sizeof *pass);
    if (!pass->filling) return sm_fail_memory(err);
    memcpy(pass->filling->parcel_unit, pass->unit, sizeof pass->unit);
    pass->filling->serves = sm_pass_signature(pass);
    return SM_OK;
}

static bool can_stage(const sm_pass *pass)
{
    return pass->feed == SM_FEED_VIEW && pass->view.files.paths[0];
}

sm_status sm_pass_fit(sm_pass *pass, const sm_scales *scales, sm_arena *arena, sm_error *err)
{
    if (pass->feed == SM_FEED_STAGE) pass->feed = SM_FEED_VIEW;
    pass->filling = NULL;
    choose_tile(pass, scales);
    if (!can_stage(pass) || pass->in_chunks) return SM_OK;
    double least;
    const double reading = least_reading(scales, &least);
    const sm_read_cost direct = sm_reads_cost(scales->reads, pass->tile, pass->cache_slots, 1);
    if (isfinite(pass->cost.work) && direct.work < 1.5 * reading && direct.bytes < 1.5 * least)
        return SM_OK;

    /* Each side's best tile depends on the other's. */
    sm_pass staged = *pass, filling;
    sm_sorting sorting;
    sm_reads sorted;
    sm_scales filled = *scales;
    SM_TRY(sm_view_sort(&staged.view, scales->reads, arena, &sorting, err));
    if (sorting.places) {
        SM_TRY(sm_reads_sample(&staged.view, &scales->reads->traits, arena, &sorted, err));
        filled.reads = &sorted;
    }
    sm_shape_range range;
    find_range(&staged, false, &range, staged.tile);
    put_behind_stage(&staged, &filling,
                     "the input's grid crosses the next pass's, which would read it many times",
                     sorting, &filled);
    staged.view = pass->view;
    choose_tile(&staged, scales);
    fit_filling(&staged, &filled);
    sm_pass_weigh(&staged, scales);
    return prefer(pass, &staged, 1, scales, arena, err);
}

sm_status sm_pass_spread(sm_pass *pass, const sm_scales *scales, sm_arena *arena, sm_error *err)
{
    if (!can_stage(pass) || pass->in_chunks || scales->ranks == 1) return SM_OK;
    sm_pass_weigh(pass, scales);
    sm_pass staged = *pass, filling;
    const sm_scales alone = {scales->reads, scales->room_bytes, 1};
    put_behind_stage(&staged, &filling,
                     "the ranks could not share the reading well on the next pass's grid",
                     (sm_sorting){0}, &alone);
    sm_pass_weigh(&filling, scales);
    sm_pass_weigh(&staged, scales);
    const bool brief = pass->cost.work < 1e8;
    return prefer(pass, &staged, brief ? 0 : 0.7, scales, arena, err);
}

double sm_pass_price(const sm_pass *pass)
{
    /* That an output has few chunks is the user's choice, and no reason for further passes. */
    const sm_box whole = sm_box_whole(pass->target.ndim, pass->target.shape);
    const bool chunked =
        pass->drain == SM_DRAIN_OUTPUT && !pass->target.contiguous && isfinite(pass->cost.work);
    const double penalty =
        pass->cost.penalty /
        (chunked
             ? sm_idle_penalty(pass->cost.work, (double)sm_grid_count(&whole, pass->target.shard))
             : 1);
    return pass->cost.work * penalty + (pass->filling ? sm_pass_price(pass->filling) : 0);
}
