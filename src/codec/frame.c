/* A frame is a header, the offset of each block, and the blocks. A block is shuffled, and then cut
 * into a stream for each byte of an item. Each stream follows its stored size. */
#include "codec/frame.h"

#include "base/checked.h"

#include <blosc.h>
#include <lz4.h>
#include <string.h>

enum {
    HEADER_BYTES = BLOSC_MIN_HEADER_LENGTH,
    NUMBER_BYTES = 4,
    MOST_STREAMS = 16,
    LEAST_STREAM_BYTES = 128 /* readers take a block with shorter streams as unsplit */
};

bool sm_frame_suits(const sm_compressor *c, uint64_t item_bytes, uint64_t bytes)
{
    return c->codec == SM_BLOSC_LZ4 && c->shuffle != SM_SHUFFLE_BIT && c->level > 0 &&
           item_bytes <= MOST_STREAMS && bytes >= MOST_STREAMS * LEAST_STREAM_BYTES;
}

/* The size that c-blosc 1.21 takes. With any other, some data would come out larger. */
static size_t block_bytes_for(int level, size_t item_bytes, size_t bytes)
{
    static const size_t stream_kib[] = {0, 16, 32, 64, 128, 128, 256, 256, 256, 256};
    const size_t kib = sm_min(sm_max(stream_kib[level] * item_bytes, 64), 1024);
    return sm_min(kib * SM_KIB, bytes) / item_bytes * item_bytes;
}

static void put_number(uint8_t *to, size_t number)
{
    for (int i = 0; i < NUMBER_BYTES; i++) to[i] = (uint8_t)(number >> 8 * i);
}

/* A stream that does not shrink is stored as it is. Gives the bytes written. */
static size_t put_stream(uint8_t *to, const uint8_t *stream, size_t bytes, int level)
{
    size_t made = (size_t)LZ4_compress_fast((const char *)stream, (char *)to + NUMBER_BYTES,
                                            (int)bytes, LZ4_compressBound((int)bytes), 10 - level);
    if (made >= bytes) memcpy(to + NUMBER_BYTES, stream, made = bytes);
    put_number(to, made);
    return NUMBER_BYTES + made;
}

uint64_t sm_frame_write(sm_encoder *encoder, const void *data, uint64_t bytes, void *out)
{
    const sm_compressor *c = &encoder->compressor;
    const size_t item_bytes = encoder->item_bytes,
                 block_bytes = block_bytes_for(c->level, item_bytes, bytes),
                 blocks = sm_ceil_div(bytes, block_bytes);
    sm_error ignored; /* the encoder reports the lack of memory */
    if (sm_bytes_reserve(&encoder->shuffled, block_bytes, &ignored) != SM_OK) return 0;

    uint8_t *frame = out;
    size_t end = HEADER_BYTES + NUMBER_BYTES * blocks;
    for (size_t b = 0; b < blocks; b++) {
        const uint8_t *block = (const uint8_t *)data + b * block_bytes;
        const size_t size = sm_min(block_bytes, bytes - b * block_bytes),
                     stream_bytes = size == block_bytes ? size / item_bytes : size;
        if (c->shuffle == SM_SHUFFLE_BYTE && item_bytes > 1) {
            encoder->kernels->shuffle(encoder->shuffled.data, block, size, item_bytes);
            block = encoder->shuffled.data;
        }
        put_number(frame + HEADER_BYTES + NUMBER_BYTES * b, end);
        for (size_t done = 0; done < size; done += stream_bytes)
            end += put_stream(frame + end, block + done, stream_bytes, c->level);
    }
    const bool copied = end > HEADER_BYTES + bytes;
    if (copied) {
        memcpy(frame + HEADER_BYTES, data, bytes);
        end = HEADER_BYTES + bytes;
    }
    frame[0] = BLOSC_VERSION_FORMAT;
    frame[1] = BLOSC_LZ4_VERSION_FORMAT;
    frame[2] = (uint8_t)((c->shuffle == SM_SHUFFLE_BYTE ? BLOSC_DOSHUFFLE : 0) |
                         (copied ? BLOSC_MEMCPYED : 0) | BLOSC_LZ4_FORMAT << 5);
    frame[3] = (uint8_t)item_bytes;
    put_number(frame + 4, bytes);
    put_number(frame + 8, block_bytes);
    put_number(frame + 12, end);
    return end;
}
