/* Fetching chunks of numbers, whole or in pieces. */
#include "format/zarr/reading.h"

#include "kernel/cast.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

/* Reading a gap of this size costs no more than another system call. */
#define GAP_BYTES (8 * SM_KIB)

/* A piece is cut along the slowest stored axes, so it lies in memory as it does in the chunk. */
static void cut_into_pieces(const sm_zarr_meta *meta, sm_array_info *info)
{
    uint64_t stored[SM_MAX_DIMS];
    for (int i = 0; i < info->ndim; i++) stored[i] = info->chunk[meta->order.axes[i]];
    sm_shape_shrink(info->ndim, stored, sm_axes_all(info->ndim),
                    SM_PIECE_BYTES / meta->dtype.item_bytes);
    for (int i = 0; i < info->ndim; i++) info->chunk[meta->order.axes[i]] = stored[i];
    info->layout = SM_LAYOUT_PARTIAL;
}

void sm_zarr_prepare(sm_zarr_array *array)
{
    static atomic_uint_fast64_t arrays_prepared;
    array->serial = ++arrays_prepared;

    const sm_zarr_meta *meta = &array->meta;
    sm_array_info *info = &array->info;
    *info = meta->info;
    memcpy(array->fill, meta->fill, sizeof array->fill);
    if (info->swapped) sm_swap_bytes(array->fill, array->fill, 1, info->type);
    info->compressed = sm_chain_compresses(&meta->chain);
    if (meta->problem.text[0]) return;

    for (int depth = 0; depth < meta->depth; depth++)
        info->compressed |= sm_chain_compresses(&meta->levels[depth].wrapping);
    info->work_bytes = sm_add(sm_chain_work_bytes(&meta->chain, sm_zarr_chunk_bytes(meta)),
                              sm_zarr_locate_bytes(meta));
    if (meta->chain.count == 0 && sm_zarr_chunk_bytes(meta) > SM_WHOLE_CHUNK_BYTES &&
        info->type != SM_TEXT)
        cut_into_pieces(meta, info);
}

sm_slab sm_zarr_slab(const sm_zarr_meta *meta, void *data, const sm_box *box, uint64_t item_bytes)
{
    sm_slab slab = {.box = *box, .type = meta->info.type, .data = data};
    for (int i = box->ndim - 1; i >= 0; i--) {
        slab.strides[meta->order.axes[i]] = (int64_t)item_bytes;
        item_bytes *= box->count[meta->order.axes[i]];
    }
    return slab;
}

/* Reads `part`, a slab in the room, in runs that span the fastest axes and their small gaps. */
static sm_status read_runs(sm_zarr_visit *visit, const sm_slab *part, sm_error *err)
{
    const sm_zarr_meta *meta = &visit->array->meta;
    const int ndim = meta->info.ndim;
    const sm_box whole = sm_box_whole(ndim, meta->info.chunk);
    const sm_slab chunk = sm_zarr_slab(meta, NULL, &whole, meta->dtype.item_bytes);
    uint64_t run_bytes = meta->dtype.item_bytes, runs[SM_MAX_DIMS], run[SM_MAX_DIMS] = {0};
    int outer = ndim;
    for (; outer > 0; outer--) {
        const int a = meta->order.axes[outer - 1];
        if (part->box.count[a] > 1 && (uint64_t)chunk.strides[a] - run_bytes > GAP_BYTES) break;
        run_bytes += (part->box.count[a] - 1) * (uint64_t)chunk.strides[a];
    }
    for (int i = 0; i < outer; i++) runs[i] = part->box.count[meta->order.axes[i]];
    do {
        uint64_t from = 0, to = 0;
        for (int i = 0; i < ndim; i++) {
            const int a = meta->order.axes[i];
            from += (part->box.start[a] % whole.count[a] + run[i]) * (uint64_t)chunk.strides[a];
            to += run[i] * (uint64_t)part->strides[a];
        }
        SM_TRY(sm_zarr_read(visit, part->data + to, run_bytes, from, err));
    } while (sm_index_next(outer, run, runs));
    return SM_OK;
}

static sm_status read_part(sm_zarr_visit *visit, const sm_slab *part, sm_error *err)
{
    const sm_zarr_meta *meta = &visit->array->meta;
    SM_TRY(sm_zarr_locate(visit, err));
    if (visit->place.absent) {
        uint64_t last = 0;
        for (int a = 0; a < part->box.ndim; a++)
            last += (part->box.count[a] - 1) * (uint64_t)part->strides[a];
        sm_values_repeat(part->data, visit->array->fill, meta->dtype.item_bytes,
                         last / meta->dtype.item_bytes + 1);
        return SM_OK;
    }
    if (visit->place.bytes != sm_zarr_chunk_bytes(meta))
        return sm_fail(err, SM_FAILED, "it holds %" PRIu64 " bytes where %" PRIu64 " are expected",
                       visit->place.bytes, sm_zarr_chunk_bytes(meta));
    return read_runs(visit, part, err);
}

/* Pieces need not divide the stored chunks, so on the one axis that is cut a piece may lie in two.
 */
static sm_status fetch_piece(sm_zarr_array *array, sm_fetch *fetch, sm_error *err)
{
    const uint64_t *chunk = array->meta.info.chunk;
    sm_cutting cutting = sm_cutting_begin(fetch->needed, chunk);
    fetch->absent = true;
    do {
        const sm_box box = sm_cutting_part(&cutting);
        uint64_t index[SM_MAX_DIMS];
        for (int a = 0; a < box.ndim; a++) index[a] = box.start[a] / chunk[a];
        const sm_slab part = sm_slab_part(&fetch->values, &box);
        sm_zarr_visit visit = {.array = array, .decoder = fetch->decoder, .index = index};
        SM_TRY(sm_zarr_leave(&visit, read_part(&visit, &part, err), err));
        fetch->read_bytes += visit.read_bytes;
        fetch->absent &= visit.place.absent;
    } while (sm_cutting_next(&cutting));
    return SM_OK;
}

static sm_status fetch_chunk(sm_zarr_array *array, sm_fetch *fetch, sm_error *err)
{
    sm_zarr_visit visit = {.array = array, .decoder = fetch->decoder, .index = fetch->index};
    sm_status rc = sm_zarr_locate(&visit, err);
    if (rc == SM_OK && visit.place.absent)
        sm_fetch_absent(fetch, array->info.type, array->fill);
    else if (rc == SM_OK)
        rc = sm_zarr_decode(&visit, &array->meta.chain, fetch->room,
                            sm_zarr_chunk_bytes(&array->meta), err);
    fetch->read_bytes = visit.read_bytes;
    return sm_zarr_leave(&visit, rc, err);
}

sm_status sm_zarr_fetch(sm_zarr_array *array, sm_fetch *fetch, sm_error *err)
{
    sm_box box = sm_box_whole(array->info.ndim, array->info.chunk);
    for (int a = 0; a < box.ndim; a++) box.start[a] = fetch->index[a] * box.count[a];
    fetch->values = sm_zarr_slab(&array->meta, fetch->room, &box, array->meta.dtype.item_bytes);
    fetch->absent = false;
    fetch->read_bytes = 0;
    if (array->info.layout == SM_LAYOUT_CHUNKED) return fetch_chunk(array, fetch, err);
    fetch->values = sm_slab_part(&fetch->values, fetch->needed);
    return fetch_piece(array, fetch, err);
}

void sm_zarr_hint(sm_zarr_array *array, const uint64_t *index)
{
    const sm_array_info *info = &array->info;
    if (info->layout == SM_LAYOUT_CHUNKED) sm_zarr_hint_stored(array, index, 0, 0);
    if (info->layout == SM_LAYOUT_CHUNKED || !sm_is_address(array->path)) return;
    const uint64_t *chunk = array->meta.info.chunk, item_bytes = array->meta.dtype.item_bytes;
    const sm_box whole = sm_box_whole(info->ndim, chunk);
    const sm_slab stored = sm_zarr_slab(&array->meta, NULL, &whole, item_bytes);
    uint64_t holder[SM_MAX_DIMS], offset = 0;
    for (int a = 0; a < info->ndim; a++) {
        holder[a] = index[a] * info->chunk[a] / chunk[a];
        offset += index[a] * info->chunk[a] % chunk[a] * (uint64_t)stored.strides[a];
    }
    sm_zarr_hint_stored(array, holder, item_bytes * sm_product(info->ndim, info->chunk), offset);
}
