#include "codec/encoder.h"

#include "base/checked.h"
#include "codec/frame.h"

#include <blosc.h>
#include <libdeflate.h>
#include <stdio.h>
#include <zstd.h>

void sm_encoder_free(sm_encoder *encoder)
{
    libdeflate_free_compressor(encoder->deflate);
    ZSTD_freeCCtx(encoder->zstd);
    sm_bytes_free(&encoder->shuffled);
    encoder->deflate = NULL;
    encoder->zstd = NULL;
}

const char *sm_blosc_codec_name(sm_blosc_codec codec)
{
    static const char *const names[] = {"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"};
    return names[codec];
}

sm_phrase sm_show_compressor(const sm_compressor *c)
{
    static const char *const kinds[] = {"none", "blosc", "zstd", "gzip"};
    static const char *const shuffles[] = {"no", "byte", "bit"};
    sm_phrase phrase = {"none"};
    if (c->kind == SM_COMPRESS_BLOSC)
        snprintf(phrase.text, sizeof phrase.text, "blosc %s %d, %s shuffle",
                 sm_blosc_codec_name(c->codec), c->level, shuffles[c->shuffle]);
    else if (c->kind != SM_COMPRESS_NONE)
        snprintf(phrase.text, sizeof phrase.text, "%s %d", kinds[c->kind], c->level);
    return phrase;
}

uint64_t sm_encoder_limit(const sm_compressor *compressor)
{
    return compressor->kind == SM_COMPRESS_BLOSC ? BLOSC_MAX_BUFFERSIZE : SM_MAX_EXTENT;
}

uint64_t sm_encoded_bound(const sm_compressor *compressor, uint64_t bytes)
{
    if (compressor->kind == SM_COMPRESS_NONE) return 0;
    return sm_add(bytes, bytes / 128 + 512);
}

/* zstd's tables grow with the level, up to a multiple of the input. */
static uint64_t zstd_bytes(int level, uint64_t bytes)
{
    const uint64_t most = level <= 4    ? 2
                          : level <= 8  ? 6
                          : level <= 12 ? 48
                          : level <= 19 ? 96
                                        : 704;
    return sm_min(most * SM_MIB, sm_add(sm_mul(bytes, 32), SM_MIB));
}

/* A thread of c-blosc compresses each block into a buffer of its own. */
static uint64_t blosc_bytes(const sm_compressor *c, uint64_t bytes, bool threaded)
{
    static const uint64_t zstd_block_kib[] = {0, 32, 64, 128, 256, 256, 512, 512, 512, 1024};
    const bool zstd = c->codec == SM_BLOSC_ZSTD;
    const uint64_t block = sm_min(bytes, zstd ? zstd_block_kib[c->level] * SM_KIB : SM_MIB);
    if (zstd) return (threaded ? 3 : 2) * block + zstd_bytes(2 * c->level + 4, block);
    return c->codec == SM_BLOSC_LZ4 && !threaded ? block + SM_MIB / 4 : 3 * block + SM_MIB;
}

uint64_t sm_encoder_bytes(const sm_compressor *c, uint64_t bytes, int threads)
{
    const uint64_t each = c->kind == SM_COMPRESS_NONE   ? 0
                          : c->kind == SM_COMPRESS_GZIP ? (c->level > 9 ? 10 : 1) * SM_MIB
                          : c->kind == SM_COMPRESS_ZSTD ? zstd_bytes(c->level, bytes)
                                                        : blosc_bytes(c, bytes, threads > 1);
    return (uint64_t)threads * each;
}

/* These give the size made, or 0. */
static uint64_t encode_blosc(sm_encoder *e, int threads, const void *data, uint64_t bytes,
                             void *out)
{
    const sm_compressor *c = &e->compressor;
    if (threads == 1 && sm_frame_suits(c, e->item_bytes, bytes))
        return sm_frame_write(e, data, bytes, out);
    const int made =
        blosc_compress_ctx(c->level, (int)c->shuffle, e->item_bytes, bytes, data, out,
                           bytes + BLOSC_MAX_OVERHEAD, sm_blosc_codec_name(c->codec), 0, threads);
    return made > 0 ? (uint64_t)made : 0;
}

static uint64_t encode_zstd(sm_encoder *e, const void *data, uint64_t bytes, void *out,
                            uint64_t room)
{
    if (!e->zstd) e->zstd = ZSTD_createCCtx();
    if (!e->zstd) return 0;
    const size_t made = ZSTD_compressCCtx(e->zstd, out, room, data, bytes, e->compressor.level);
    return ZSTD_isError(made) ? 0 : made;
}

static uint64_t encode_gzip(sm_encoder *e, const void *data, uint64_t bytes, void *out,
                            uint64_t room)
{
    if (!e->deflate) e->deflate = libdeflate_alloc_compressor(e->compressor.level);
    if (!e->deflate) return 0;
    return (e->zlib ? libdeflate_zlib_compress : libdeflate_gzip_compress)(e->deflate, data, bytes,
                                                                           out, room);
}

sm_status sm_encode(sm_encoder *encoder, int threads, const void *data, uint64_t bytes, void *out,
                    uint64_t *out_bytes, sm_error *err)
{
    const sm_compression kind = encoder->compressor.kind;
    const uint64_t room = sm_encoded_bound(&encoder->compressor, bytes);
    *out_bytes = kind == SM_COMPRESS_BLOSC  ? encode_blosc(encoder, threads, data, bytes, out)
                 : kind == SM_COMPRESS_ZSTD ? encode_zstd(encoder, data, bytes, out, room)
                                            : encode_gzip(encoder, data, bytes, out, room);
    if (*out_bytes) return SM_OK;
    return sm_fail(err, SM_FAILED,
                   "cannot compress a chunk with %s: out of memory, or the library lacks it",
                   sm_show_compressor(&encoder->compressor).text);
}
