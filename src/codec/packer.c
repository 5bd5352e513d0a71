#include "codec/packer.h"

#include "base/checked.h"

#include <lz4.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

void sm_packer_free(sm_packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    sm_noise_finder_free(&packer->finder);
    *packer = (sm_packer){0};
}

bool sm_packer_prepare(sm_packer *packer, const sm_compressor *compressor,
                       const sm_byte_kernels *kernels, size_t bytes)
{
    packer->compressor = *compressor;
    packer->failed = false;
    if (compressor->codec != SM_BLOSC_ZSTD) return true;
    if (!packer->zstd) packer->zstd = ZSTD_createCCtx();
    return packer->zstd && sm_noise_finder_prepare(&packer->finder, kernels, bytes);
}

/* A stream of zstd frames in the making, which readers decode one after the other. */
typedef struct {
    uint8_t *at, *end;
} output;

static bool put_bytes(output *out, const void *data, size_t bytes)
{
    if (bytes > (size_t)(out->end - out->at)) return false;
    memcpy(out->at, data, bytes);
    out->at += bytes;
    return true;
}

static bool put_number(output *out, uint64_t number, size_t bytes)
{
    uint8_t little[sizeof number];
    for (size_t i = 0; i < bytes; i++) little[i] = (uint8_t)(number >> 8 * i);
    return put_bytes(out, little, bytes);
}

/* A frame of raw blocks. */
static bool put_stored(output *out, const uint8_t *in, size_t bytes)
{
    enum { ONE_SEGMENT_WITH_32_BIT_SIZE = 0xA0 };
    bool fits = put_number(out, ZSTD_MAGICNUMBER, 4) &&
                put_number(out, ONE_SEGMENT_WITH_32_BIT_SIZE, 1) && put_number(out, bytes, 4);
    for (size_t done = 0; fits && done < bytes; done += ZSTD_BLOCKSIZE_MAX) {
        const size_t block_bytes = sm_min(bytes - done, ZSTD_BLOCKSIZE_MAX);
        const bool last = done + block_bytes == bytes;
        fits =
            put_number(out, block_bytes << 3 | last, 3) && put_bytes(out, in + done, block_bytes);
    }
    return fits;
}

static bool put_compressed(sm_packer *packer, output *out, const uint8_t *in, size_t bytes,
                           int level)
{
    const size_t made =
        ZSTD_compressCCtx(packer->zstd, out->at, (size_t)(out->end - out->at), in, bytes, level);
    if (!ZSTD_isError(made))
        out->at += made;
    else if (ZSTD_getErrorCode(made) != ZSTD_error_dstSize_tooSmall)
        packer->failed = true;
    return !ZSTD_isError(made);
}

/* Gives the size made, or 0 if the stream is better copied. */
static size_t pack_zstd(sm_packer *packer, const uint8_t *in, size_t bytes, uint8_t *to)
{
    const int blosc_level = packer->compressor.level;
    const int level = blosc_level < 9 ? 2 * blosc_level - 1 : ZSTD_maxCLevel();
    output out = {to, to + bytes};

    /* The lowest level hurries over noise by itself. */
    if (level == 1) return put_compressed(packer, &out, in, bytes, 1) ? (size_t)(out.at - to) : 0;

    sm_stretch stretches[SM_MOST_STRETCHES];
    const size_t count = sm_find_noise(&packer->finder, in, bytes, stretches);
    if (stretches[0].kind == SM_STRETCH_NOISE && count == 1) return 0;
    for (const sm_stretch *s = stretches; s < stretches + count; in += s->bytes, s++) {
        const bool fits = s->kind == SM_STRETCH_NOISE
                              ? put_stored(&out, in, s->bytes)
                              : put_compressed(packer, &out, in, s->bytes,
                                               s->kind == SM_STRETCH_SKEWED ? 1 : level);
        if (!fits) return 0;
    }
    return (size_t)(out.at - to);
}

static size_t pack_lz4(const sm_packer *packer, const uint8_t *in, size_t bytes, uint8_t *out)
{
    const int acceleration = 10 - packer->compressor.level;
    return (size_t)LZ4_compress_fast((const char *)in, (char *)out, (int)bytes,
                                     LZ4_compressBound((int)bytes), acceleration);
}

size_t sm_pack(sm_packer *packer, const uint8_t *in, size_t bytes, uint8_t *out)
{
    const size_t made = packer->compressor.codec == SM_BLOSC_ZSTD
                            ? pack_zstd(packer, in, bytes, out)
                            : pack_lz4(packer, in, bytes, out);
    if (made > 0 && made < bytes) return made;
    memcpy(out, in, bytes);
    return bytes;
}
