#include "plan/layout.h"

#include "base/checked.h"
#include "codec/encoder.h"
#include "plan/tiling.h"
#include "plan/traffic.h"

#include <math.h>
#include <string.h>

#define CHUNK_BYTES (4 * SM_MIB)
#define SHARD_BYTES (256 * SM_MIB)
#define GROWING_BYTES (16 * SM_KIB) /* of the chunks of a small array that will be appended to */
#define PER_CHUNK 2e6 /* nanoseconds that one more chunk is held to cost, its readers included */

uint64_t sm_target_bytes(const sm_target *target)
{
    return sm_mul(sm_product(target->ndim, target->shape), sm_type_bytes(target->type));
}

sm_phrase sm_show_smaller_chunks(const sm_target *target, uint64_t bytes)
{
    uint64_t chunk[SM_MAX_DIMS];
    memcpy(chunk, target->chunk, sizeof chunk);
    sm_shape_shrink(target->ndim, chunk, ~(sm_axes)0, bytes / sm_type_bytes(target->type));
    return sm_show_shape(target->ndim, chunk);
}

void sm_layout_chunks(const sm_layout_terms *terms, const sm_layout_request *request,
                      const uint64_t *chunk, sm_target *target)
{
    for (int a = 0; a < target->ndim; a++)
        target->shard[a] = target->chunk[a] =
            sm_max(1, terms->sink->contiguous && !sm_target_grows_along(target, a)
                          ? sm_min(chunk[a], target->shape[a])
                          : chunk[a]);
    target->compressor = request->compressor;
    target->contiguous = target->sharded = false;
}

static void leave_plain(const sm_layout_terms *terms, sm_target *target)
{
    sm_layout_chunks(terms, &(sm_layout_request){0}, target->shape, target);
    target->contiguous = terms->sink->contiguous;
}

static uint64_t chunk_values(const sm_layout_terms *terms, const sm_target *target)
{
    return sm_max(1, sm_min(CHUNK_BYTES, terms->budget_bytes / 16) / sm_type_bytes(target->type));
}

void sm_layout_beside(const sm_layout_terms *terms, const sm_layout_request *request,
                      sm_target *target)
{
    const sm_growth *growth = &target->growth;
    if (growth->kind == SM_GROWTH_IN_PLACE) return;
    uint64_t chunk[SM_MAX_DIMS];
    memcpy(chunk, target->shape, sizeof chunk);
    if (growth->kind) /* it may grow by one position at a time */
        chunk[growth->axis] *= sm_max(1, GROWING_BYTES / sm_max(1, sm_target_bytes(target)));
    sm_shape_shrink(target->ndim, chunk, ~(sm_axes)0, chunk_values(terms, target));
    sm_layout_chunks(terms, request, chunk, target);
    const bool plain = !growth->kind && (target->compressor.kind == SM_COMPRESS_NONE ||
                                         sm_target_bytes(target) <= SM_MIB);
    if (target->type == SM_TEXT && growth->kind)
        target->compressor = (sm_compressor){0};
    else if (target->type == SM_TEXT || sm_target_bytes(target) == 0 ||
             (plain && terms->sink->contiguous))
        leave_plain(terms, target);
}

typedef struct {
    const sm_program *program;
    uint64_t most_values;
    double ideal;
} chunking;

/* Automatic chunks follow the input's, and stay small where each costs much reading. */
static double price_chunk(void *user, const uint64_t *shape)
{
    const chunking *c = user;
    const sm_box *frame = &c->program->frame;
    if (sm_product(frame->ndim, shape) > c->most_values) return INFINITY;
    const double chunks = (double)sm_grid_count(frame, shape);
    uint64_t tile[SM_MAX_DIMS];
    for (int a = 0; a < frame->ndim; a++)
        tile[a] =
            sm_axes_has(c->program->span, a) ? frame->count[a] : sm_min(shape[a], frame->count[a]);
    return sm_program_reading(c->program, &(sm_traversal){tile, 1, 1}).work +
           sm_program_repeated_work(c->program, tile) + chunks * PER_CHUNK +
           c->ideal * (sm_idle_penalty(c->ideal, chunks) - 1);
}

/* Fills the lengths that are 0. */
static void choose_chunk(const sm_program *program, sm_axes span, uint64_t most_values,
                         uint64_t *chunk)
{
    const sm_box *box = &program->frame;
    const uint64_t *period = program->period;
    sm_shape_range range = {.ndim = box->ndim, .period = period};
    sm_axes hosts = 0, free = 0;
    for (size_t i = 0; i < program->leaf_count; i++) hosts |= program->leaves[i].host_span;
    span |= program->span;
    if (sm_extent_on(box->ndim, box->count, span | hosts) <= most_values / 16) span |= hosts;
    if (sm_extent_on(box->ndim, box->count, span) > most_values / 16) span = 0;
    for (int a = 0; a < box->ndim; a++) {
        if (!chunk[a]) free |= sm_axis_bit(a);
        range.limit[a] = chunk[a] ? chunk[a] : box->count[a];
        range.grain[a] = chunk[a] = chunk[a] || sm_axes_has(span, a) ? range.limit[a] : 1;
    }
    chunking c = {program, most_values,
                  sm_program_reading(program, &(sm_traversal){box->count, 0, 1}).work};
    sm_shape_grow(&range, chunk, price_chunk, &c);
    /* Where the input gives no reason for a length, the last chunk is not left nearly empty. */
    for (int a = 0; a < box->ndim; a++)
        if (sm_axes_has(free, a) && (period[a] == 1 || chunk[a] % period[a]) &&
            (period[a] % chunk[a] || period[a] == box->count[a]))
            chunk[a] = sm_ceil_div(box->count[a], sm_ceil_div(box->count[a], chunk[a]));
}

static uint64_t divisor_near(uint64_t number, uint64_t wanted)
{
    for (uint64_t d = sm_min(wanted, number); d > wanted / 4; d--)
        if (number % d == 0) return d;
    for (uint64_t parts = number / wanted; parts > 1; parts--)
        if (number % parts == 0) return number / parts;
    return number;
}

static void choose_shard(sm_target *target)
{
    for (int a = target->ndim - 1; a >= 0; a--) {
        const uint64_t bytes =
            sm_mul(sm_product(target->ndim, target->shard), sm_type_bytes(target->type));
        const uint64_t along = sm_ceil_div(target->shape[a], target->chunk[a]);
        target->shard[a] *= sm_ceil_div(along, sm_ceil_div(along, sm_max(1, SHARD_BYTES / bytes)));
    }
}

static sm_status set_shards(const sm_layout_request *request, sm_target *target, sm_error *err)
{
    const uint64_t *given = request->shard;
    target->sharded = true;
    if (request->shards == SM_GRID_AUTO) choose_shard(target);
    for (int a = 0; a < target->ndim; a++) {
        if (!given[a]) continue;
        target->shard[a] = sm_round_up(given[a], target->chunk[a]);
        if (target->shard[a] != given[a] && given[a] != target->shape[a])
            return sm_fail(err, SM_INVALID,
                           "%s: a shard holds whole chunks, but %llu is no multiple of %llu on "
                           "axis %d; try %llu",
                           request->shards_where, (unsigned long long)given[a],
                           (unsigned long long)target->chunk[a], a,
                           (unsigned long long)target->shard[a]);
    }
    return SM_OK;
}

static sm_status check_chunk_size(const sm_sink_ops *sink, const char *where,
                                  const sm_target *target, sm_error *err)
{
    const uint64_t limit = sm_min(sm_encoder_limit(&target->compressor), sink->most_write_bytes);
    if (sm_target_chunk_bytes(target) <= limit) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s: a chunk of %s takes %s, and the limit of %s is %s; use chunks such as %s",
                   where, sm_show_shape(target->ndim, target->chunk).text,
                   sm_show_bytes(sm_target_chunk_bytes(target)).text,
                   target->compressor.kind == SM_COMPRESS_BLOSC ? "Blosc" : sink->limited_by,
                   sm_show_bytes(limit).text, sm_show_smaller_chunks(target, 256 * SM_MIB).text);
}

sm_status sm_layout_array(const sm_layout_terms *terms, const sm_layout_request *request,
                          const sm_program *program, sm_axes span, const uint64_t *like,
                          sm_target *target, sm_error *err)
{
    if (target->growth.kind == SM_GROWTH_IN_PLACE) return SM_OK;
    if (request->chunks == SM_GRID_NONE || target->ndim == 0) {
        leave_plain(terms, target);
        return SM_OK;
    }
    uint64_t chunk[SM_MAX_DIMS];
    memcpy(chunk, like && request->chunks == SM_GRID_AUTO ? like : request->chunk, sizeof chunk);
    choose_chunk(program, span, chunk_values(terms, target), chunk);
    for (int a = 0; a < target->ndim; a++)
        if (!request->chunk[a] && request->shard[a] && request->shard[a] != target->shape[a])
            chunk[a] = divisor_near(request->shard[a], chunk[a]);
    sm_layout_chunks(terms, request, chunk, target);
    if (request->shards != SM_GRID_NONE) SM_TRY(set_shards(request, target, err));
    return check_chunk_size(terms->sink, request->chunks_where, target, err);
}
