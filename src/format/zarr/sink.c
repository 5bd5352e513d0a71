/* Writes the chunks and shards of a Zarr array. Each file has one writer, so nothing is shared. */
#include "base/checked.h"
#include "codec/encoder.h"
#include "format/zarr/bucket.h"
#include "format/zarr/store.h"
#include "storage/bucket.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if SM_HAVE_X86 && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* the same calls, with the CPU's widest vectors */
#else
#include <xxhash.h>
#endif

/* One thread's chunk. */
typedef struct {
    sm_encoder encoder;
    sm_bytes gathered, packed;
    sm_slab chunk;
    const sm_sink_spec *spec;
    int threads;
    const void *data; /* what to store */
    uint64_t bytes;
    sm_status status;
    sm_error error;
    pthread_t thread;
    bool apart; /* on a thread of its own */
} lane;

typedef struct {
    sm_sink base;
    lane *lanes;
    int waiting; /* lanes that hold a chunk */

    /* The file being written. */
    int fd;
    sm_path path;
    uint64_t index[SM_MAX_DIMS];
    uint64_t chunks_left;
    uint64_t file_bytes;
    XXH3_state_t *content;
    sm_bytes shard_index;

    /* In place of the file, for an array that is uploaded. */
    sm_upload upload;
    sm_path folder;
    sm_bytes uploaded_before; /* a bit for each file, once a resumed run has asked */
} zarr_sink;

static uint64_t index_bytes(const sm_target *target)
{
    const sm_box shard = sm_box_whole(target->ndim, target->shard);
    return sm_mul(16, sm_grid_count(&shard, target->chunk));
}

static uint64_t zarr_work_bytes(const sm_target *target, const uint64_t *tile, int threads)
{
    const uint64_t bytes = sm_target_chunk_bytes(target);
    const sm_box whole = sm_box_whole(target->ndim, tile),
                 chunk = sm_box_whole(target->ndim, target->chunk);
    const sm_slab in_tile = sm_slab_in(NULL, target->type, &chunk, tile);
    const uint64_t gathered = sm_slab_lies_as(&in_tile, target->chunk) ? 0 : bytes;
    const uint64_t lanes = sm_min((uint64_t)threads, sm_grid_count(&whole, target->chunk));
    const uint64_t buffers =
        sm_mul(lanes, sm_add(gathered, sm_encoded_bound(&target->compressor, bytes)));
    const uint64_t file_bytes =
        sm_mul(sm_product(target->ndim, target->shard), sm_type_bytes(target->type));
    const uint64_t parts = target->uploaded ? 2 * sm_min(file_bytes, SM_PART_BYTES) : 0;
    return sm_add(sm_add(buffers + parts, index_bytes(target)),
                  sm_encoder_bytes(&target->compressor, bytes, threads));
}

static sm_status zarr_close(sm_sink *base, sm_status status, sm_error *err)
{
    zarr_sink *sink = (zarr_sink *)base;
    sm_error ignored;
    if (sink->fd >= 0) close(sink->fd); /* an unfinished shard, which no journal vouches for */
    (void)sm_upload_end(&sink->upload, SM_STOPPED, &ignored); /* the same */
    if (base->spec.target->uploaded) status = sm_bucket_settle(status, err);
    sm_bytes_free(&sink->uploaded_before);
    for (int i = 0; sink->lanes && i < base->spec.threads; i++) {
        sm_encoder_free(&sink->lanes[i].encoder);
        sm_bytes_free(&sink->lanes[i].gathered);
        sm_bytes_free(&sink->lanes[i].packed);
    }
    sm_bytes_free(&sink->shard_index);
    XXH3_freeState(sink->content);
    free(sink->lanes);
    free(sink);
    return status;
}

static sm_status zarr_open(const sm_sink_spec *spec, sm_sink **out, sm_error *err)
{
    zarr_sink *sink = calloc(1, sizeof *sink);
    lane *lanes = calloc((size_t)spec->threads, sizeof *lanes);
    const sm_status rc = sm_agree(spec->comm, sink && lanes ? SM_OK : sm_fail_memory(err), err);
    if (rc != SM_OK) {
        free(sink);
        free(lanes);
        return rc;
    }
    sink->base.spec = *spec;
    sink->lanes = lanes;
    sink->fd = -1;
    for (int i = 0; i < spec->threads; i++) {
        lanes[i].spec = &sink->base.spec;
        lanes[i].encoder = (sm_encoder){.compressor = spec->target->compressor,
                                        .item_bytes = sm_type_bytes(spec->target->type),
                                        .kernels = &spec->kernels->bytes,
                                        .zlib = spec->target->growth.zlib};
    }
    *out = &sink->base;
    return SM_OK;
}

/* Chunks at the array's edge are stored at full size, and a reader that enlarges the array finds
 * what they are padded with. */
static void pad_with_fill(const sm_kernels *kernels, sm_slab *chunk, const sm_target *target)
{
    const uint64_t *shape = target->chunk;
    if (memcmp(chunk->box.count, shape, (size_t)target->ndim * sizeof *shape) == 0) return;
    const sm_attr *fill = sm_zarr_fill_of(target);
    unsigned char value[SM_MAX_ITEM_BYTES] = {0};
    if (fill) memcpy(value, fill->values, sm_type_bytes(fill->type));
    for (int a = chunk->box.ndim - 1; a >= 0; a--) {
        const uint64_t used = chunk->box.count[a];
        if (used == shape[a]) continue;
        sm_slab rest = *chunk;
        rest.data += (int64_t)used * rest.strides[a];
        rest.box.count[a] = shape[a] - used;
        const sm_box row = sm_box_drop(&rest.box, a);
        sm_slab dense = sm_slab_drop(&rest, a);
        if (a == 0 && !fill && sm_slab_lies_as(&dense, row.count))
            memset(rest.data, 0, sm_box_volume(&row) * sm_type_bytes(rest.type));
        else
            sm_copy(kernels, &rest, &(sm_slab){.box = rest.box, .type = rest.type, .data = value});
        chunk->box.count[a] = shape[a];
    }
}

static sm_status encode_chunk(lane *l, sm_error *err)
{
    const sm_target *target = l->spec->target;
    const uint64_t bytes = sm_target_chunk_bytes(target);
    pad_with_fill(l->spec->kernels, &l->chunk, target);
    l->data = l->chunk.data;
    l->bytes = bytes;
    if (!sm_slab_lies_as(&l->chunk, target->chunk)) {
        SM_TRY(sm_bytes_reserve(&l->gathered, bytes, err));
        const sm_slab dense =
            sm_slab_in(l->gathered.data, target->type, &l->chunk.box, target->chunk);
        sm_copy(l->spec->kernels, &dense, &l->chunk);
        l->data = dense.data;
    }
    if (target->compressor.kind == SM_COMPRESS_NONE) return SM_OK;
    SM_TRY(sm_bytes_reserve(&l->packed, sm_encoded_bound(&target->compressor, bytes), err));
    const void *plain = l->data;
    l->data = l->packed.data;
    return sm_encode(&l->encoder, l->threads, plain, bytes, l->packed.data, &l->bytes, err);
}

static void *run_lane(void *user)
{
    lane *l = user;
    l->status = encode_chunk(l, &l->error);
    return NULL;
}

/* The part of the array that the file with this index holds. */
static sm_box file_box(const sm_target *target, const uint64_t *index)
{
    sm_box box = {.ndim = target->ndim};
    for (int a = 0; a < box.ndim; a++) {
        box.start[a] = index[a] * target->shard[a];
        box.count[a] = sm_min(target->shard[a], target->shape[a] - box.start[a]);
    }
    return box;
}

static sm_status locate_file(zarr_sink *sink, const sm_box *inside, sm_error *err)
{
    const sm_sink_spec *spec = &sink->base.spec;
    for (int a = 0; a < inside->ndim; a++)
        sink->index[a] = inside->start[a] / spec->target->shard[a];
    sink->file_bytes = 0;
    if (!sink->content) sink->content = XXH3_createState();
    if (!sink->content) return sm_fail_memory(err);
    XXH3_64bits_reset(sink->content);
    if (!spec->target->uploaded)
        return sm_zarr_chunk_path(spec->output, spec->target, sink->index, &sink->path, err);
    if (!sink->folder.text[0])
        SM_TRY(sm_zarr_bucket_folder(spec->output, spec->target->name, &sink->folder, err));
    return sm_path_print(&sink->path, err, "%s/%s", sink->folder.text,
                         sm_zarr_chunk_key(spec->output->format, spec->target, sink->index).text);
}

/* An object is whole if it is there at all, so its content does not count. */
static uint64_t file_digest(const zarr_sink *sink)
{
    const size_t bytes = (size_t)sink->base.spec.target->ndim * sizeof *sink->index;
    return sm_hash(XXH3_64bits_digest(sink->content), sink->index, bytes);
}

static sm_status begin_file(zarr_sink *sink, const sm_box *chunk, sm_error *err)
{
    const sm_target *target = sink->base.spec.target;
    SM_TRY(locate_file(sink, chunk, err));
    const sm_box box = file_box(target, sink->index);
    sink->chunks_left = sm_grid_count(&box, target->chunk);
    if (target->sharded) {
        SM_TRY(sm_bytes_reserve(&sink->shard_index, index_bytes(target) + 4, err));
        memset(sink->shard_index.data, 0xFF, index_bytes(target)); /* absent */
    }
    if (target->uploaded) return sm_upload_begin(&sink->upload, sink->path.text, err);
    const int flags = O_WRONLY | O_CREAT | O_TRUNC;
    sink->fd = open(sink->path.text, flags | O_CLOEXEC, 0666);
    if (sink->fd >= 0) return SM_OK;
    if (errno == ENOENT) SM_TRY(sm_folder_make(sm_path_parent(sink->path.text).text, err));
    return sm_file_open(sink->path.text, flags, &sink->fd, err);
}

static sm_status append(zarr_sink *sink, const void *data, uint64_t bytes, sm_error *err)
{
    sink->base.written_bytes += bytes;
    if (sink->upload.address) {
        sink->file_bytes += bytes;
        return sm_upload_append(&sink->upload, data, bytes, err);
    }
    /* In pieces, so that the write finds in the cache what the checksum has just read. */
    for (uint64_t done = 0; done < bytes; done += SM_MIB / 2) {
        const uint64_t size = sm_min(SM_MIB / 2, bytes - done);
        const uint64_t at = sink->file_bytes;
        sink->file_bytes += size;
        XXH3_64bits_update(sink->content, (const char *)data + done, size);
        SM_TRY(
            sm_file_write_at(sink->fd, sink->path.text, (const char *)data + done, size, at, err));
    }
    return SM_OK;
}

static sm_status finish_file(zarr_sink *sink, sm_error *err)
{
    const sm_sink_spec *spec = &sink->base.spec;
    if (spec->target->sharded) {
        const uint64_t bytes = index_bytes(spec->target);
        const uint32_t sum = spec->kernels->bytes.crc32c(sink->shard_index.data, bytes);
        memcpy(sink->shard_index.data + bytes, &sum, sizeof sum);
        SM_TRY(append(sink, sink->shard_index.data, bytes + sizeof sum, err));
    }
    sink->base.digest += file_digest(sink);
    if (sink->upload.address) return sm_upload_end(&sink->upload, SM_OK, err);
    /* Starting the disk now leaves less for the sync at the end. */
    if (sink->file_bytes >= SM_MIB / 4) sync_file_range(sink->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    const int fd = sink->fd;
    sink->fd = -1;
    return sm_file_close(fd, sink->path.text, SM_OK, err);
}

static sm_status store_chunk(zarr_sink *sink, const lane *l, sm_error *err)
{
    const sm_target *target = sink->base.spec.target;
    if (l->status != SM_OK) {
        *err = l->error;
        return l->status;
    }
    if (sink->chunks_left == 0) SM_TRY(begin_file(sink, &l->chunk.box, err));
    if (target->sharded) {
        uint64_t slot = 0;
        for (int a = 0; a < target->ndim; a++) {
            const uint64_t start = l->chunk.box.start[a];
            if (start / target->shard[a] != sink->index[a])
                return sm_fail(err, SM_FAILED, "a fault in slabmill: %s was left unfinished",
                               sink->path.text);
            slot = (slot * target->shard[a] + start % target->shard[a]) / target->chunk[a];
        }
        const uint64_t entry[] = {sink->file_bytes, l->bytes};
        memcpy(sink->shard_index.data + slot * sizeof entry, entry, sizeof entry);
    }
    SM_TRY(append(sink, l->data, l->bytes, err));
    return --sink->chunks_left ? SM_OK : finish_file(sink, err);
}

/* Compresses the waiting chunks side by side, and stores them in order. */
static sm_status drain(zarr_sink *sink, sm_error *err)
{
    const int count = sink->waiting;
    sink->waiting = 0;
    for (int i = count - 1; i >= 0; i--) {
        lane *l = &sink->lanes[i];
        l->threads = sink->base.spec.threads / count;
        l->apart = i > 0 && pthread_create(&l->thread, NULL, run_lane, l) == 0;
        if (!l->apart) run_lane(l);
    }
    for (int i = 0; i < count; i++)
        if (sink->lanes[i].apart) pthread_join(sink->lanes[i].thread, NULL);
    for (int i = 0; i < count; i++) SM_TRY(store_chunk(sink, &sink->lanes[i], err));
    return SM_OK;
}

static sm_status zarr_write(sm_sink *base, const sm_slab *values, sm_error *err)
{
    zarr_sink *sink = (zarr_sink *)base;
    const sm_target *target = base->spec.target;
    const uint64_t files = sm_grid_count(&values->box, target->shard);
    for (uint64_t f = 0; f < files; f++) {
        const sm_box file = sm_grid_piece(&values->box, target->shard, f);
        const uint64_t chunks = sm_grid_count(&file, target->chunk);
        for (uint64_t c = 0; c < chunks; c++) {
            const sm_box chunk = sm_grid_piece(&file, target->chunk, c);
            sink->lanes[sink->waiting++].chunk = sm_slab_part(values, &chunk);
            if (sink->waiting == base->spec.threads) SM_TRY(drain(sink, err));
        }
    }
    return drain(sink, err);
}

/* A listing that fails is remembered by storage. */
static bool was_uploaded(zarr_sink *sink)
{
    const sm_target *target = sink->base.spec.target;
    sm_bytes *bits = &sink->uploaded_before;
    sm_error ignored;
    if (!bits->data) (void)sm_zarr_bucket_find_files(sink->folder.text, target, bits, &ignored);
    uint64_t number = 0;
    for (int a = 0; a < target->ndim; a++)
        number = number * sm_ceil_div(target->shape[a], target->shard[a]) + sink->index[a];
    return bits->data && bits->data[number / 8] >> number % 8 & 1;
}

static bool read_back(zarr_sink *sink)
{
    sm_error ignored;
    int fd;
    if (sm_file_open(sink->path.text, O_RDONLY, &fd, &ignored) != SM_OK) return false;
    unsigned char piece[128 * 1024];
    for (ssize_t got; (got = read(fd, piece, sizeof piece)) > 0;)
        XXH3_64bits_update(sink->content, piece, (size_t)got);
    close(fd);
    return true;
}

static uint64_t zarr_digest(sm_sink *base, const sm_box *box)
{
    zarr_sink *sink = (zarr_sink *)base;
    const uint64_t *shard = base->spec.target->shard, files = sm_grid_count(box, shard);
    uint64_t digest = 0;
    for (uint64_t f = 0; f < files; f++) {
        const sm_box file = sm_grid_piece(box, shard, f);
        sm_error ignored; /* a file that cannot be read has the wrong digest */
        if (locate_file(sink, &file, &ignored) != SM_OK ||
            !(base->spec.target->uploaded ? was_uploaded : read_back)(sink))
            return 0;
        digest += file_digest(sink);
    }
    return digest;
}

static sm_status zarr_sync(const sm_output *output, sm_error *err)
{
    return sm_tree_sync(output->staged, err);
}

static sm_write_mode zarr_mode(const sm_target *target, bool several_hosts)
{
    (void)target, (void)several_hosts;
    return SM_WRITE_INDEPENDENT;
}

const sm_sink_ops sm_zarr_sink = {.most_write_bytes = SM_MAX_EXTENT,
                                  .limited_by = "a chunk",
                                  .mode = zarr_mode,
                                  .work_bytes = zarr_work_bytes,
                                  .probe = sm_zarr_probe,
                                  .list = sm_zarr_list,
                                  .identify = sm_zarr_identify,
                                  .adopt = sm_zarr_adopt,
                                  .begin = sm_zarr_begin,
                                  .define = sm_zarr_define,
                                  .open = zarr_open,
                                  .close = zarr_close,
                                  .write = zarr_write,
                                  .digest = zarr_digest,
                                  .seal = sm_zarr_seal,
                                  .sync = zarr_sync,
                                  .publish = sm_zarr_publish};
