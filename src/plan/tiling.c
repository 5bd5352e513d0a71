#include "plan/tiling.h"

#include "plan/traffic.h"

#include <math.h>
#include <string.h>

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
    const sm_limits *limits;
    sm_read_cost least; /* of reading everything at once */
    double ideal;       /* the pass's work then */
} trial;

static double price_tile(void *user, const uint64_t *shape)
{
    const trial *t = user;
    sm_pass *pass = t->pass;
    memcpy(pass->tile, shape, (size_t)pass->program.frame.ndim * sizeof *shape);
    sm_pass_weigh(pass, t->limits);
    return pass->cost.work *
           sm_idle_penalty(fmin(t->ideal, pass->cost.work), (double)pass->unit_count);
}

/* Tiles are whole files of each output or, if `inside`, parts of one shard, which must then be the
 * same for all. Gives false if the pass rules that out. */
static bool find_range(const sm_pass *pass, bool inside, sm_shape_range *range, uint64_t *least)
{
    const sm_program *p = &pass->program;
    uint64_t shard[SM_MAX_DIMS] = {0};
    *range = (sm_shape_range){p->frame.ndim, .period = p->period};
    for (int a = 0; a < range->ndim; a++) range->grain[a] = 1, range->limit[a] = p->frame.count[a];
    for (const sm_program_output *output = p->outputs; output < p->outputs + p->output_count;
         output++) {
        const sm_target *target = output->goal.target;
        if (target && inside && !target->sharded) return false;
        for (int a = 0; target && !target->contiguous && a < target->ndim; a++) {
            const int along = sm_output_along(output, a);
            if (along < 0) continue;
            if (inside && shard[along] && shard[along] != target->shard[a]) return false;
            shard[along] = target->shard[a];
            if (inside) range->limit[along] = sm_min(range->limit[along], shard[along]);
            range->grain[along] = sm_min(
                range->limit[along],
                sm_common_multiple(range->grain[along], inside ? target->chunk[a] : shard[along]));
        }
    }
    const sm_axes halved = sm_pass_halved(pass);
    for (int a = 0; a < range->ndim; a++) {
        if (sm_axes_has(halved, a)) {
            if (range->limit[a] % 2 && range->limit[a] < p->frame.count[a]) return false;
            range->grain[a] = sm_min(range->limit[a], sm_common_multiple(range->grain[a], 2));
        }
        least[a] = sm_axes_has(p->span, a) ? p->frame.count[a] : range->grain[a];
        if (least[a] > range->limit[a]) return false;
    }
    return !inside || (sm_pass_writes_files(pass) && !sm_pass_unit_span(pass));
}

void sm_pass_least_tile(sm_pass *pass)
{
    sm_shape_range range;
    find_range(pass, false, &range, pass->tile);
}

/* Where memory is too short for a tile beside the chunk that it is cut from, a unit can be that
 * chunk, which is then still decoded once. The input's grid has to be regular for that. */
static bool find_range_in_chunk(const trial *t, sm_shape_range *range, const uint64_t *least)
{
    const sm_program *p = &t->pass->program;
    const uint64_t chunk_bytes = sm_program_read_needs(p, NULL).chunk_bytes;
    if (!chunk_bytes || sm_pass_unit_span(t->pass) || sm_pass_runs(t->pass) ||
        sm_pass_writes_files(t->pass) || sm_pass_halved(t->pass))
        return false;
    for (const sm_leaf *leaf = p->leaves; leaf < p->leaves + p->leaf_count; leaf++)
        if (leaf->part_count || (leaf->reads && sm_reads_list_spans_chunks(leaf->reads)))
            return false;
    for (int a = 0; a < range->ndim; a++) {
        range->limit[a] = range->period[a];
        if (least[a] > range->limit[a]) return false;
    }
    return t->limits->room_bytes < 8 * chunk_bytes + 4 * SM_MIB &&
           sm_program_reading(p, &(sm_traversal){range->period, 0, 1}).bytes <
               1.05 * t->least.bytes;
}

/* Growing never takes a step back, so it is tried from several shapes. */
typedef enum { LEAST, ON_INPUT, ON_HOSTS, IN_SHARD, IN_CHUNK, STARTS } start;

static bool find_start(const trial *t, start from, sm_shape_range *range, uint64_t *shape)
{
    const sm_program *p = &t->pass->program;
    if (!find_range(t->pass, from == IN_SHARD, range, shape)) return false;
    if (from == IN_CHUNK) return find_range_in_chunk(t, range, shape);
    if (from != ON_INPUT && from != ON_HOSTS) return true;
    sm_axes span = 0;
    for (size_t i = 0; i < p->leaf_count && from == ON_HOSTS; i++) span |= p->leaves[i].host_span;
    for (int a = 0; a < range->ndim; a++)
        shape[a] = sm_axes_has(span, a) ? range->limit[a]
                   : from == ON_HOSTS
                       ? shape[a]
                       : sm_min(range->limit[a],
                                sm_round_up(sm_max(shape[a], range->period[a]), range->grain[a]));
    return from == ON_HOSTS ? span != 0 : p->reads_files;
}

void sm_pass_choose_tile(sm_pass *pass, const sm_limits *limits)
{
    const sm_program *p = &pass->program;
    trial t = {pass, limits, sm_program_reading(p, &(sm_traversal){p->frame.count, 0, 1}), 0};
    uint64_t item_bytes = 1, chosen[SM_MAX_DIMS] = {0}, shape[SM_MAX_DIMS] = {0};
    for (size_t i = 0; i < p->leaf_count; i++)
        if (p->leaves[i].reads_files || !p->reads_files)
            item_bytes = sm_max(item_bytes, sm_type_bytes(p->leaves[i].node->type));
    t.ideal = t.least.work + 2 * (double)sm_box_volume(&p->frame) * (double)item_bytes;
    double best = INFINITY;
    start winner = LEAST;
    for (start from = LEAST; from < STARTS; from++) {
        sm_shape_range range;
        if (!find_start(&t, from, &range, shape)) continue;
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
