/* Finding a chunk's bytes: its file, and the way through any shards. */
#include "format/zarr/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Smaller chunks cost less to read than to announce. */
#define LEAST_HINTED_BYTES (32 * SM_KIB)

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

/* Like open(2). */
static int open_key(sm_zarr_array *array, const char *key)
{
    if (array->folder_fd < 0) array->folder_fd = open(array->path, O_PATH | O_CLOEXEC);
    return array->folder_fd < 0 ? -1
                                : openat(array->folder_fd, key, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* A chunk was never written, unless a link on the way to it is broken. */
static sm_status check_absent(const sm_zarr_array *array, sm_zarr_key key, sm_error *err)
{
    struct stat status;
    while (fstatat(array->folder_fd, key.text, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        char *slash = strrchr(key.text, '/');
        if (!slash) return SM_OK;
        *slash = '\0';
    }
    if (!S_ISLNK(status.st_mode) || fstatat(array->folder_fd, key.text, &status, 0) == 0)
        return SM_OK;
    return sm_fail(err, SM_FAILED, "%s is a link to something missing", key.text);
}

static void close_file(sm_zarr_array *array)
{
    if (array->file.known && array->file.fd >= 0) close(array->file.fd);
    array->file.known = false;
}

static sm_status open_file(sm_zarr_array *array, const uint64_t *position, sm_error *err)
{
    const uint64_t number = number_of(&array->meta, array->meta.info.files.shape, position);
    if (array->file.known && array->file.number == number) return SM_OK;
    close_file(array);
    const sm_zarr_key key = key_of(array, position);
    const int fd = open_key(array, key.text);
    if (fd < 0 && (errno != ENOENT || array->folder_fd < 0))
        return sm_fail_errno(err, "cannot open it");
    if (fd < 0) SM_TRY(check_absent(array, key, err));
    if (fd < 0 && !array->counted) SM_TRY(sm_zarr_take_census(array, err));
    array->counted = true;
    array->file.known = true;
    array->file.fd = fd;
    array->file.number = number;

    struct stat status = {0};
    if (fd >= 0 && fstat(fd, &status) != 0) return sm_fail_errno(err, "cannot read it");
    if (fd >= 0 && !S_ISREG(status.st_mode)) return sm_fail(err, SM_FAILED, "it is not a file");
    array->file.bytes = (uint64_t)status.st_size;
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
    return sm_file_read_at(visit->array->file.fd, "the file", out, bytes, offset, err);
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
    uint64_t position[SM_MAX_DIMS];
    position_of(&array->meta, visit->index, position);
    SM_TRY(open_file(array, position, err));
    visit->place = (sm_zarr_place){.absent = array->file.fd < 0, .bytes = array->file.bytes};
    for (int depth = 0; depth < array->meta.depth && !visit->place.absent; depth++)
        SM_TRY(descend(visit, depth, position, err));
    return SM_OK;
}

sm_status sm_zarr_leave(sm_zarr_visit *visit, sm_status status, sm_error *err)
{
    sm_zarr_array *array = visit->array;
    if (array->meta.depth == 0 || status != SM_OK) close_file(array);
    if (status == SM_OK) return SM_OK;
    uint64_t position[SM_MAX_DIMS];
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
    const sm_shard_entry *index = recall_index(array, 0, array->file.number);
    const uint64_t number = sm_shard_entry_number(level, array->info.ndim, position);
    sm_shard_entry entry;
    sm_error ignored;
    if (index && array->meta.depth == 1 && level->wrapping.count == 0 &&
        sm_shard_entry_get(level, index, number, array->file.bytes, &entry, &ignored) == SM_OK &&
        !sm_shard_entry_absent(entry) && entry.bytes > 0)
        posix_fadvise(array->file.fd, (off_t)entry.offset, (off_t)entry.bytes, POSIX_FADV_WILLNEED);
}

void sm_zarr_hint_chunk(sm_zarr_array *array, const uint64_t *index)
{
    const sm_zarr_meta *meta = &array->meta;
    if (array->info.layout != SM_LAYOUT_CHUNKED || sm_zarr_chunk_bytes(meta) < LEAST_HINTED_BYTES)
        return;
    uint64_t position[SM_MAX_DIMS];
    position_of(meta, index, position);
    if (array->file.known && array->file.fd >= 0 &&
        array->file.number == number_of(meta, meta->info.files.shape, position))
        hint_inner(array, position);

    const int fd = meta->depth > 0 ? -1 : open_key(array, key_of(array, position).text);
    if (fd < 0) return;
    posix_fadvise(fd, 0, 0, POSIX_FADV_WILLNEED);
    close(fd);
}

void sm_zarr_release(sm_zarr_array *array)
{
    close_file(array);
    if (array->folder_fd >= 0) close(array->folder_fd);
    for (int depth = 0; depth < SM_ZARR_MAX_LEVELS; depth++)
        for (int i = 0; i < SM_ZARR_KEPT_INDEXES; i++) free(array->indexes[depth][i].entries);
}
