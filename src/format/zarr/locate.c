/* Finding a chunk's bytes: its file, and the way through any shards. */
#include "format/zarr/reading.h"

#include <stdlib.h>
#include <string.h>

/* Smaller chunks cost less to read than to announce. */
#define LEAST_HINTED_BYTES (32 * SM_KIB)

enum { SHARDS_AHEAD = 8 };

static void position_of(const sm_zarr_meta *meta, const uint64_t *index, uint64_t *position)
{
    for (int a = 0; a < meta->info.ndim; a++) position[a] = index[a] * meta->info.chunk[a];
}

/* The number of the box that holds `position`, in a grid of boxes of `shape`. */
static uint64_t number_of(const sm_zarr_meta *meta, const uint64_t *shape, const uint64_t *position)
{
    uint64_t number = 0;
    for (int a = 0; a < meta->info.ndim; a++)
        number = number * sm_ceil_div(meta->info.shape[a], shape[a]) + position[a] / shape[a];
    return number;
}

static sm_zarr_key key_of(const sm_zarr_array *array, const uint64_t *position)
{
    const sm_array_info *info = &array->meta.info;
    uint64_t index[SM_MAX_DIMS];
    for (int a = 0; a < info->ndim; a++) index[a] = position[a] / info->files.shape[a];
    return sm_zarr_key_of(info->files.prefix, info->files.separator, info->ndim, index);
}

/* The most that a shard of the level at `depth` takes before its own wrapping. */
static uint64_t shard_bound(const sm_zarr_meta *meta, int depth)
{
    const sm_zarr_level *level = &meta->levels[depth];
    const uint64_t inner =
        depth + 1 == meta->depth
            ? sm_chain_stored_bound(&meta->chain, sm_zarr_chunk_bytes(meta))
            : sm_chain_stored_bound(&level[1].wrapping, shard_bound(meta, depth + 1));
    return sm_add(sm_mul(level->entries, inner),
                  sm_chain_stored_bound(&level->index_chain, sm_shard_index_bytes(level)));
}

static bool is_read_whole(const sm_zarr_array *array)
{
    return array->meta.depth ? array->meta.levels[0].wrapping.count > 0
                             : array->info.layout == SM_LAYOUT_CHUNKED;
}

static sm_opening opening_of(const sm_zarr_array *array)
{
    const sm_zarr_meta *meta = &array->meta;
    const sm_zarr_level *top = meta->levels;
    if (is_read_whole(array))
        return (sm_opening){
            .bytes = meta->depth ? sm_chain_stored_bound(&top->wrapping, shard_bound(meta, 0))
                                 : sm_chain_stored_bound(&meta->chain, sm_zarr_chunk_bytes(meta))};
    if (meta->depth == 0) return (sm_opening){.bytes = 1, .kept = true};
    return (sm_opening){sm_chain_stored_bound(&top->index_chain, sm_shard_index_bytes(top)),
                        .at_end = !top->index_at_start, .kept = true};
}

static bool is_open(const sm_zarr_array *array, const uint64_t *position)
{
    return array->file.path &&
           array->file_number == number_of(&array->meta, array->meta.info.files.shape, position);
}

static sm_status open_file(sm_zarr_array *array, const uint64_t *position, sm_error *err)
{
    if (is_open(array, position)) return SM_OK;
    sm_blob_close(&array->file);
    SM_TRY(sm_folder_open(&array->folder, key_of(array, position).text, opening_of(array),
                          &array->file, err));
    array->file_number = number_of(&array->meta, array->meta.info.files.shape, position);
    if (array->file.stat.kind == SM_STORED_NOTHING && !array->counted)
        SM_TRY(sm_zarr_take_census(array, err));
    array->counted = true;
    return SM_OK;
}

sm_status sm_zarr_read(sm_zarr_visit *visit, void *out, uint64_t bytes, uint64_t offset,
                       sm_error *err)
{
    offset += visit->place.offset;
    if (visit->place.memory) {
        memcpy(out, visit->place.memory + offset, bytes);
        return SM_OK;
    }
    visit->read_bytes += bytes;
    return sm_blob_read(&visit->array->file, out, bytes, offset, err);
}

sm_status sm_zarr_load(sm_zarr_visit *visit, const sm_chain *chain, void *out, uint64_t bytes,
                       const void **stored, sm_error *err)
{
    const sm_zarr_place *place = &visit->place;
    if (place->bytes == 0) return sm_fail(err, SM_FAILED, "it is empty");
    if (place->memory) {
        *stored = place->memory + place->offset;
        return SM_OK;
    }
    void *input;
    SM_TRY(sm_decoder_input(visit->decoder, chain, place->bytes, out, bytes, &input, err));
    *stored = input;
    return sm_zarr_read(visit, input, place->bytes, 0, err);
}

sm_status sm_zarr_decode(sm_zarr_visit *visit, const sm_chain *chain, void *out, uint64_t bytes,
                         sm_error *err)
{
    const void *stored;
    SM_TRY(sm_zarr_load(visit, chain, out, bytes, &stored, err));
    return sm_decode(visit->decoder, chain, stored, visit->place.bytes, out, bytes, err);
}

/* A shard with codecs around it can only be decoded whole. The decoder keeps the latest. */
static sm_status unwrap(sm_zarr_visit *visit, int depth, uint64_t shard, sm_error *err)
{
    const sm_chain *wrapping = &visit->array->meta.levels[depth].wrapping;
    sm_decoder *decoder = visit->decoder;
    sm_bytes *kept = &decoder->kept;
    if (decoder->kept_owner != visit->array->serial || decoder->kept_number != shard) {
        const uint64_t bound = shard_bound(&visit->array->meta, depth);
        const void *stored;
        decoder->kept_owner = 0;
        SM_TRY(sm_bytes_reserve(kept, bound, err));
        SM_TRY(sm_zarr_load(visit, wrapping, kept->data, bound, &stored, err));
        kept->size = bound;
        SM_TRY(sm_decode_up_to(decoder, wrapping, stored, visit->place.bytes, kept->data,
                               &kept->size, err));
        decoder->kept_owner = visit->array->serial;
        decoder->kept_number = shard;
    }
    visit->place = (sm_zarr_place){.memory = kept->data, .bytes = kept->size};
    return SM_OK;
}

static uint64_t indexes_kept(const sm_zarr_level *level)
{
    return sm_shard_index_bytes(level) <= 256 * SM_KIB ? SM_ZARR_KEPT_INDEXES : 1;
}

static const sm_shard_entry *recall_index(const sm_zarr_array *array, int depth, uint64_t shard)
{
    for (int i = 0; i < SM_ZARR_KEPT_INDEXES; i++) {
        const sm_zarr_index *index = &array->indexes[depth][i];
        if (index->valid && index->shard == shard) return index->entries;
    }
    return NULL;
}

static sm_status read_index(sm_zarr_visit *visit, int depth, uint64_t shard,
                            const sm_shard_entry **entries, sm_error *err)
{
    sm_zarr_array *array = visit->array;
    const sm_zarr_level *level = &array->meta.levels[depth];
    const sm_zarr_place whole = visit->place;
    sm_shard_entry part;
    SM_TRY(sm_shard_find_index(level, whole.bytes, &part, err));

    sm_zarr_index *index =
        &array->indexes[depth][array->indexes_read[depth]++ % indexes_kept(level)];
    if (!index->entries) index->entries = malloc(sm_shard_index_bytes(level));
    if (!index->entries) return sm_fail_memory(err);
    visit->place.offset += part.offset;
    visit->place.bytes = part.bytes;
    const sm_status rc = sm_zarr_decode(visit, &level->index_chain, index->entries,
                                        sm_shard_index_bytes(level), err);
    if (rc != SM_OK) sm_error_prefix(err, "the shard's index");
    visit->place = whole;
    index->valid = rc == SM_OK;
    index->shard = shard;
    *entries = index->entries;
    return rc;
}

/* Narrows the place from a shard to one of its inner chunks. */
static sm_status descend(sm_zarr_visit *visit, int depth, const uint64_t *position, sm_error *err)
{
    const sm_zarr_meta *meta = &visit->array->meta;
    const sm_zarr_level *level = &meta->levels[depth];
    const uint64_t shard = number_of(meta, level->shape, position);
    if (level->wrapping.count > 0) SM_TRY(unwrap(visit, depth, shard, err));
    const sm_shard_entry *index = recall_index(visit->array, depth, shard);
    if (!index) SM_TRY(read_index(visit, depth, shard, &index, err));

    sm_shard_entry entry;
    SM_TRY(sm_shard_entry_get(level, index, sm_shard_entry_number(level, meta->info.ndim, position),
                              visit->place.bytes, &entry, err));
    visit->place.absent = sm_shard_entry_absent(entry);
    visit->place.offset += entry.offset;
    visit->place.bytes = entry.bytes;
    return SM_OK;
}

sm_status sm_zarr_locate(sm_zarr_visit *visit, sm_error *err)
{
    sm_zarr_array *array = visit->array;
    uint64_t position[SM_MAX_DIMS] = {0};
    position_of(&array->meta, visit->index, position);
    SM_TRY(open_file(array, position, err));
    visit->place = (sm_zarr_place){.absent = array->file.stat.kind == SM_STORED_NOTHING,
                                   .bytes = array->file.stat.bytes};
    for (int depth = 0; depth < array->meta.depth && !visit->place.absent; depth++)
        SM_TRY(descend(visit, depth, position, err));
    return SM_OK;
}

sm_status sm_zarr_leave(sm_zarr_visit *visit, sm_status status, sm_error *err)
{
    sm_zarr_array *array = visit->array;
    if (array->meta.depth == 0 || status != SM_OK) sm_blob_close(&array->file);
    if (status == SM_OK) return SM_OK;
    uint64_t position[SM_MAX_DIMS] = {0};
    position_of(&array->meta, visit->index, position);
    if (array->meta.depth > 0)
        sm_error_prefix(err, "the chunk at %s", sm_show_shape(array->info.ndim, position).text);
    sm_error_prefix(err, "%s/%s", array->path, key_of(array, position).text);
    return status;
}

uint64_t sm_zarr_locate_bytes(const sm_zarr_meta *meta)
{
    uint64_t bytes = 0;
    for (int depth = 0; depth < meta->depth; depth++) {
        const sm_zarr_level *level = &meta->levels[depth];
        const uint64_t index_bytes = sm_shard_index_bytes(level), bound = shard_bound(meta, depth);
        bytes = sm_add(bytes, index_bytes * indexes_kept(level) +
                                  sm_chain_work_bytes(&level->index_chain, index_bytes));
        if (level->wrapping.count > 0)
            bytes = sm_add(bytes, sm_add(bound, sm_chain_work_bytes(&level->wrapping, bound)));
    }
    return bytes;
}

/* Within the open shard, whose index says where. It reads nothing itself. */
static void hint_inner(const sm_zarr_array *array, const uint64_t *position)
{
    const sm_zarr_level *level = &array->meta.levels[0];
    const sm_shard_entry *index = recall_index(array, 0, array->file_number);
    const uint64_t number = sm_shard_entry_number(level, array->info.ndim, position);
    sm_shard_entry entry;
    sm_error ignored;
    if (index && array->meta.depth == 1 && level->wrapping.count == 0 &&
        sm_shard_entry_get(level, index, number, array->file.stat.bytes, &entry, &ignored) ==
            SM_OK &&
        !sm_shard_entry_absent(entry) && entry.bytes > 0)
        sm_blob_hint(&array->file, entry.bytes, entry.offset);
}

/* The indexes of the next shards, which are likely to follow. */
static void hint_shards_after(sm_zarr_array *array, const uint64_t *position)
{
    const sm_array_info *info = &array->meta.info;
    uint64_t index[SM_MAX_DIMS], counts[SM_MAX_DIMS];
    for (int a = 0; a < info->ndim; a++) {
        index[a] = position[a] / info->files.shape[a];
        counts[a] = sm_ceil_div(info->shape[a], info->files.shape[a]);
    }
    for (int i = 0; i < SHARDS_AHEAD && sm_index_next(info->ndim, index, counts); i++)
        sm_folder_hint(
            &array->folder,
            sm_zarr_key_of(info->files.prefix, info->files.separator, info->ndim, index).text,
            opening_of(array));
}

/* Waiting for a shard's index costs less than not knowing where its chunks are. */
static void hint_in_object(sm_zarr_array *array, const uint64_t *index, const uint64_t *position,
                           uint64_t bytes, uint64_t offset)
{
    if (array->meta.depth > 0 && !is_open(array, position)) hint_shards_after(array, position);
    sm_decoder decoder = {0};
    sm_zarr_visit visit = {.array = array, .decoder = &decoder, .index = index};
    sm_error ignored; /* the read will meet it again */
    if (sm_zarr_locate(&visit, &ignored) != SM_OK)
        sm_blob_close(&array->file);
    else if (!visit.place.absent)
        sm_blob_hint(&array->file,
                     sm_min(bytes ? bytes : UINT64_MAX, sm_less(visit.place.bytes, offset)),
                     visit.place.offset + offset);
    sm_decoder_free(&decoder);
}

void sm_zarr_hint_stored(sm_zarr_array *array, const uint64_t *index, uint64_t bytes,
                         uint64_t offset)
{
    const sm_zarr_meta *meta = &array->meta;
    const bool remote = sm_is_address(array->path);
    if (!remote && sm_zarr_chunk_bytes(meta) < LEAST_HINTED_BYTES) return;
    uint64_t position[SM_MAX_DIMS] = {0};
    position_of(meta, index, position);
    bool wrapped = false;
    for (int depth = 0; depth < meta->depth; depth++)
        wrapped |= meta->levels[depth].wrapping.count > 0;
    if (is_read_whole(array) && (remote || meta->depth == 0) && !is_open(array, position))
        sm_folder_hint(&array->folder, key_of(array, position).text, opening_of(array));
    else if (remote && !wrapped && !is_read_whole(array))
        hint_in_object(array, index, position, bytes, offset);
    else if (meta->depth > 0 && is_open(array, position))
        hint_inner(array, position);
}

void sm_zarr_release(sm_zarr_array *array)
{
    sm_blob_close(&array->file);
    sm_folder_close(&array->folder);
    for (int depth = 0; depth < SM_ZARR_MAX_LEVELS; depth++)
        for (int i = 0; i < SM_ZARR_KEPT_INDEXES; i++) free(array->indexes[depth][i].entries);
}
