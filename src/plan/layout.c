#include "plan/layout.h"

#include "base/checked.h"
#include "codec/encoder.h"
#include "plan/tiling.h"

#include <math.h>
#include <string.h>

#define CHUNK_BYTES (4 * SM_MIB)
#define SHARD_BYTES (256 * SM_MIB)
#define MOST_HDF5_CHUNK_BYTES (2 * SM_GIB - 1) /* that MPI-IO moves in one call */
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

sm_status sm_layout_check(const sm_result *result, sm_error *err)
{
    const sm_output_spec *output = &result->spec->output;
    const char *format = sm_format_name(result->format);
    if (output->shards.kind != SM_GRID_NONE && result->format != SM_FORMAT_ZARR3)
        return sm_fail(err, SM_INVALID, "%s: only zarr3 has shards, and the output is %s",
                       output->shards.where, format);
    if (output->chunks.kind == SM_GRID_NONE && sm_format_is_zarr(result->format))
        return sm_fail(err, SM_INVALID,
                       "%s: %s always has chunks; give -1 for each axis to have only one",
                       output->chunks.where, format);
    return SM_OK;
}

void sm_layout_chunks(const sm_result *result, const uint64_t *chunk, sm_target *target)
{
    const sm_output_spec *output = &result->spec->output;
    const bool zarr = sm_format_is_zarr(result->format);
    for (int a = 0; a < target->ndim; a++)
        target->shard[a] = target->chunk[a] =
            sm_max(1, zarr ? chunk[a] : sm_min(chunk[a], target->shape[a]));
    target->compressor = zarr || output->compressor_where ? output->compressor : (sm_compressor){0};
    target->contiguous = target->sharded = false;
}

static void leave_plain(const sm_result *result, sm_target *target)
{
    sm_layout_chunks(result, target->shape, target);
    target->compressor = (sm_compressor){0};
    target->contiguous = !sm_format_is_zarr(result->format);
}

static uint64_t chunk_values(const sm_target *target, uint64_t budget_bytes)
{
    return sm_max(1, sm_min(CHUNK_BYTES, budget_bytes / 16) / sm_type_bytes(target->type));
}

void sm_layout_beside(const sm_result *result, uint64_t budget_bytes, sm_target *target)
{
    uint64_t chunk[SM_MAX_DIMS];
    memcpy(chunk, target->shape, sizeof chunk);
    sm_shape_shrink(target->ndim, chunk, ~(sm_axes)0, chunk_values(target, budget_bytes));
    sm_layout_chunks(result, chunk, target);
    const bool plain =
        target->compressor.kind == SM_COMPRESS_NONE || sm_target_bytes(target) <= SM_MIB;
    if (target->type == SM_TEXT || (plain && !sm_format_is_zarr(result->format)))
        leave_plain(result, target);
}

typedef struct {
    const sm_reads *reads;
    uint64_t most_values;
    double ideal;
} chunking;

/* Automatic chunks follow the input's, and stay small where each costs much reading. */
static double price_chunk(void *user, const uint64_t *shape)
{
    const chunking *c = user;
    if (sm_product(c->reads->box.ndim, shape) > c->most_values) return INFINITY;
    const double chunks = (double)sm_grid_count(&c->reads->box, shape);
    return sm_reads_cost(c->reads, shape, 1, 1).work + chunks * PER_CHUNK +
           c->ideal * (sm_idle_penalty(c->ideal, chunks) - 1);
}

/* Fills the lengths that are 0. `chunk` is by the frame's axes. */
static void choose_chunk(const sm_reads *reads, sm_axes span, uint64_t most_values, uint64_t *chunk)
{
    const sm_box *box = &reads->box;
    sm_shape_range range = {.ndim = box->ndim, .period = reads->period};
    if (sm_extent_on(box->ndim, box->count, span) > most_values / 16) span = 0;
    sm_axes free = 0;
    for (int a = 0; a < box->ndim; a++) {
        if (!chunk[a]) free |= sm_axis_bit(a);
        range.limit[a] = chunk[a] ? chunk[a] : box->count[a];
        range.grain[a] = chunk[a] = chunk[a] || sm_axes_has(span, a) ? range.limit[a] : 1;
    }
    chunking c = {reads, most_values, sm_reads_cost(reads, box->count, 0, 1).work};
    sm_shape_grow(&range, chunk, price_chunk, &c);
    /* Where the input gives no reason for a length, the last chunk is not left nearly empty. */
    for (int a = 0; a < box->ndim; a++)
        if (sm_axes_has(free, a) && (reads->period[a] == 1 || chunk[a] % reads->period[a]) &&
            (reads->period[a] % chunk[a] || reads->period[a] == box->count[a]))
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

/* `given` is 0 on the axes that the job leaves to us. */
static sm_status set_shards(const sm_grid_spec *spec, const uint64_t *given, sm_target *target,
                            sm_error *err)
{
    target->sharded = true;
    if (spec->kind == SM_GRID_AUTO) choose_shard(target);
    for (int a = 0; a < target->ndim; a++) {
        if (!given[a]) continue;
        target->shard[a] = sm_round_up(given[a], target->chunk[a]);
        if (target->shard[a] != given[a] && given[a] != target->shape[a])
            return sm_fail(err, SM_INVALID,
                           "%s: a shard holds whole chunks, but %llu is no multiple of %llu on "
                           "axis %d; try %llu",
                           spec->where, (unsigned long long)given[a],
                           (unsigned long long)target->chunk[a], a,
                           (unsigned long long)target->shard[a]);
    }
    return SM_OK;
}

static sm_status check_chunk_size(const sm_result *result, const sm_target *target, sm_error *err)
{
    const bool zarr = sm_format_is_zarr(result->format);
    const uint64_t limit =
        sm_min(sm_encoder_limit(&target->compressor), zarr ? SM_MAX_EXTENT : MOST_HDF5_CHUNK_BYTES);
    if (sm_target_chunk_bytes(target) <= limit) return SM_OK;
    const sm_output_spec *output = &result->spec->output;
    return sm_fail(err, SM_INVALID,
                   "%s: a chunk of %s takes %s, and the limit of %s is %s; use chunks such as %s",
                   output->chunks.where ? output->chunks.where : output->where,
                   sm_show_shape(target->ndim, target->chunk).text,
                   sm_show_bytes(sm_target_chunk_bytes(target)).text,
                   target->compressor.kind == SM_COMPRESS_BLOSC ? "Blosc"
                   : zarr                                       ? "a chunk"
                                                                : "parallel HDF5",
                   sm_show_bytes(limit).text, sm_show_smaller_chunks(target, 256 * SM_MIB).text);
}

static sm_status resolve_lengths(const sm_program *p, const sm_grid_spec *spec, uint64_t *lengths,
                                 sm_error *err)
{
    if (spec->kind != SM_GRID_LIST && spec->kind != SM_GRID_BY_AXIS) return SM_OK;
    sm_outline outline = {.ndim = p->outline.ndim - p->dropped};
    for (int a = 0; a < outline.ndim; a++) {
        outline.shape[a] = p->outline.shape[p->dropped + a];
        outline.dims[a] = p->outline.dims[p->dropped + a];
    }
    return sm_resolve_grid(spec, &outline, lengths, err);
}

sm_status sm_layout_array(const sm_result *result, const sm_reads *reads, sm_axes span,
                          uint64_t budget_bytes, sm_target *target, sm_error *err)
{
    const sm_output_spec *output = &result->spec->output;
    uint64_t in_frame[SM_MAX_DIMS] = {0}, given[SM_MAX_DIMS] = {0}, shard[SM_MAX_DIMS] = {0};
    uint64_t *chunk = in_frame + result->program.dropped;
    SM_TRY(resolve_lengths(&result->program, &output->chunks, given, err));
    SM_TRY(resolve_lengths(&result->program, &output->shards, shard, err));
    if (output->chunks.kind == SM_GRID_NONE || target->ndim == 0) {
        leave_plain(result, target);
        return SM_OK;
    }
    memcpy(chunk, given, (size_t)target->ndim * sizeof *chunk);
    choose_chunk(reads, span, chunk_values(target, budget_bytes), in_frame);
    for (int a = 0; a < target->ndim; a++)
        if (!given[a] && shard[a] && shard[a] != target->shape[a])
            chunk[a] = divisor_near(shard[a], chunk[a]);
    sm_layout_chunks(result, chunk, target);
    if (output->shards.kind != SM_GRID_NONE)
        SM_TRY(set_shards(&output->shards, shard, target, err));
    return check_chunk_size(result, target, err);
}
