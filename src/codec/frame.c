/* A frame is a header, the offset of each block, and the blocks. A block is shuffled, and then cut
 * into streams that each follow their stored size. */
#include "codec/frame.h"

#include "base/checked.h"
#include "codec/packer.h"

#include <blosc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_BYTES = BLOSC_MIN_HEADER_LENGTH,
    NUMBER_BYTES = 4,
    CODEC_VERSION = 1, /* of LZ4 and zstd alike */
    FLAG_UNSPLIT = 0x10,
    MOST_STREAMS = 16,
    LEAST_STREAM_BYTES = 128 /* readers take a block with shorter streams as unsplit */
};

typedef struct {
    sm_compressor compressor;
    const sm_byte_kernels *kernels;
    const uint8_t *in;
    uint8_t *out;
    size_t bytes, item_bytes, block_bytes, blocks;
    size_t batches; /* of blocks; each is packed afresh, so any thread makes the same of it */
    bool split;     /* into a stream for each byte of an item */
} frame;

/* One thread's buffers, and the batches that it has been dealt. */
typedef struct {
    sm_packer packer;
    sm_bytes shuffled;

    const frame *frame;
    size_t first_batch, end_batch;
    size_t start, end; /* in the output; `end` is 0 after a failure */
    pthread_t thread;
    bool threaded;
} worker;

struct sm_frame_writer {
    size_t count;
    worker workers[];
};

void sm_frame_writer_free(sm_frame_writer *writer)
{
    for (size_t i = 0; writer && i < writer->count; i++) {
        sm_packer_free(&writer->workers[i].packer);
        sm_bytes_free(&writer->workers[i].shuffled);
    }
    free(writer);
}

bool sm_frame_suits(const sm_compressor *c, uint64_t item_bytes, uint64_t bytes)
{
    return (c->codec == SM_BLOSC_LZ4 || c->codec == SM_BLOSC_ZSTD) && c->level >= 1 &&
           c->level <= 9 && item_bytes >= 1 && item_bytes <= MOST_STREAMS &&
           bytes >= MOST_STREAMS * LEAST_STREAM_BYTES && bytes <= BLOSC_MAX_BUFFERSIZE;
}

/* The sizes that c-blosc 1.21 takes. With any others, some data would come out larger. */
uint64_t sm_frame_block_bytes(const sm_compressor *c, uint64_t item_bytes, uint64_t bytes)
{
    static const size_t lz4_stream_kib[] = {0, 16, 32, 64, 128, 128, 256, 256, 256, 256};
    static const size_t zstd_block_kib[] = {0, 32, 64, 128, 256, 256, 512, 512, 512, 1024};
    const size_t kib = c->codec == SM_BLOSC_ZSTD
                           ? zstd_block_kib[c->level]
                           : sm_min(sm_max(lz4_stream_kib[c->level] * item_bytes, 64), 1024);
    return sm_min(kib * SM_KIB, bytes) / item_bytes * item_bytes;
}

static void put_number(uint8_t *to, size_t number)
{
    for (int i = 0; i < NUMBER_BYTES; i++) to[i] = (uint8_t)(number >> 8 * i);
}

static uint8_t *offset_of(const frame *f, size_t block)
{
    return f->out + HEADER_BYTES + NUMBER_BYTES * block;
}

static size_t first_block_of(const frame *f, size_t batch)
{
    return sm_share_start(f->blocks, f->batches, batch);
}

/* Where a block may start so that those before it fit, however badly they compress. */
static size_t safe_start(const frame *f, size_t block)
{
    const size_t room = f->block_bytes + f->block_bytes / 128 - NUMBER_BYTES;
    return HEADER_BYTES + NUMBER_BYTES * f->blocks + block * room;
}

static const uint8_t *shuffle_block(const frame *f, uint8_t *to, const uint8_t *from, size_t bytes)
{
    const size_t count = bytes / f->item_bytes, whole = count * f->item_bytes;
    if (f->compressor.shuffle == SM_SHUFFLE_BYTE && f->item_bytes > 1) {
        f->kernels->shuffle(to, from, bytes, f->item_bytes);
        return to;
    }
    /* The format leaves the bits alone unless the items come in eights. */
    if (f->compressor.shuffle != SM_SHUFFLE_BIT || count % 8 != 0) return from;
    f->kernels->bit_shuffle(to, from, whole, f->item_bytes);
    memcpy(to + whole, from + whole, bytes - whole);
    return to;
}

static void write_block(worker *w, size_t block)
{
    const frame *f = w->frame;
    const size_t bytes = sm_min(f->block_bytes, f->bytes - block * f->block_bytes);
    const size_t stream_bytes = f->split && bytes == f->block_bytes ? bytes / f->item_bytes : bytes;
    const uint8_t *in = shuffle_block(f, w->shuffled.data, f->in + block * f->block_bytes, bytes);
    put_number(offset_of(f, block), w->end);
    sm_packer_begin_block(&w->packer);
    for (size_t done = 0; done < bytes; done += stream_bytes) {
        uint8_t *out = f->out + w->end;
        const size_t made = sm_pack(&w->packer, in + done, stream_bytes, out + NUMBER_BYTES);
        put_number(out, made);
        w->end += NUMBER_BYTES + made;
    }
}

static bool write_batch(worker *w, size_t batch)
{
    const frame *f = w->frame;
    const size_t first = first_block_of(f, batch), end = first_block_of(f, batch + 1);
    if (!sm_packer_prepare(&w->packer, &f->compressor, f->kernels, end - first, f->block_bytes))
        return false;
    for (size_t block = first; block < end; block++) write_block(w, block);
    return !w->packer.failed;
}

static void *write_share(void *argument)
{
    worker *w = argument;
    sm_error ignored; /* the encoder reports the lack of memory */
    bool fine = sm_bytes_reserve(&w->shuffled, w->frame->block_bytes, &ignored) == SM_OK;
    w->end = w->start;
    for (size_t batch = w->first_batch; fine && batch < w->end_batch; batch++)
        fine = write_batch(w, batch);
    if (!fine) w->end = 0;
    return NULL;
}

/* Moves a worker's blocks down to `start`. */
static void close_gap(const worker *w, size_t start)
{
    const frame *f = w->frame;
    memmove(f->out + start, f->out + w->start, w->end - w->start);
    for (size_t block = first_block_of(f, w->first_batch); block < first_block_of(f, w->end_batch);
         block++) {
        uint8_t *offset = offset_of(f, block);
        uint32_t old = 0;
        for (int i = 0; i < NUMBER_BYTES; i++) old |= (uint32_t)offset[i] << 8 * i;
        put_number(offset, old - (w->start - start));
    }
}

/* Gives the end of the last block, or 0. */
static size_t write_body(const frame *f, worker *workers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        worker *w = &workers[i];
        w->frame = f;
        w->first_batch = sm_share_start(f->batches, count, i);
        w->end_batch = sm_share_start(f->batches, count, i + 1);
        w->start = safe_start(f, first_block_of(f, w->first_batch));
        w->threaded = i > 0 && pthread_create(&w->thread, NULL, write_share, w) == 0;
    }
    size_t end = workers[0].start;
    for (worker *w = workers; w < workers + count; w++) {
        if (w->threaded)
            pthread_join(w->thread, NULL);
        else
            write_share(w);
        if (w->end == 0) end = 0;
        if (end == 0) continue;
        if (end != w->start) close_gap(w, end);
        end += w->end - w->start;
    }
    return end;
}

static void write_header(const frame *f, bool copied, size_t frame_bytes)
{
    static const int shuffles[] = {0, BLOSC_DOSHUFFLE, BLOSC_DOBITSHUFFLE};
    const bool zstd = f->compressor.codec == SM_BLOSC_ZSTD;
    f->out[0] = BLOSC_VERSION_FORMAT;
    f->out[1] = CODEC_VERSION;
    f->out[2] = (uint8_t)(shuffles[f->compressor.shuffle] | (copied ? BLOSC_MEMCPYED : 0) |
                          (f->split ? 0 : FLAG_UNSPLIT) |
                          (zstd ? BLOSC_ZSTD_FORMAT : BLOSC_LZ4_FORMAT) << 5);
    f->out[3] = (uint8_t)f->item_bytes;
    put_number(f->out + 4, f->bytes);
    put_number(f->out + 8, f->block_bytes);
    put_number(f->out + 12, frame_bytes);
}

static bool have_workers(sm_encoder *encoder, size_t count)
{
    if (encoder->frames && encoder->frames->count >= count) return true;
    sm_frame_writer_free(encoder->frames);
    encoder->frames = calloc(1, sizeof *encoder->frames + count * sizeof(worker));
    if (encoder->frames) encoder->frames->count = count;
    return encoder->frames != NULL;
}

uint64_t sm_frame_write(sm_encoder *encoder, int threads, const void *data, uint64_t bytes,
                        void *out)
{
    frame f = {.compressor = encoder->compressor,
               .kernels = encoder->kernels,
               .in = data,
               .out = out,
               .bytes = bytes,
               .item_bytes = encoder->item_bytes,
               .block_bytes =
                   sm_frame_block_bytes(&encoder->compressor, encoder->item_bytes, bytes),
               .split = encoder->compressor.codec == SM_BLOSC_LZ4};
    f.blocks = sm_ceil_div(bytes, f.block_bytes);
    f.batches = sm_max(bytes / SM_MIB, 1);
    const size_t count = threads > 1 ? sm_min((size_t)threads, f.batches) : 1;
    if (!have_workers(encoder, count)) return 0;

    size_t frame_bytes = write_body(&f, encoder->frames->workers, count);
    if (frame_bytes == 0) return 0;
    const bool copied = frame_bytes > HEADER_BYTES + bytes;
    if (copied) {
        memcpy(f.out + HEADER_BYTES, data, bytes);
        frame_bytes = HEADER_BYTES + bytes;
    }
    write_header(&f, copied, frame_bytes);
    return frame_bytes;
}
