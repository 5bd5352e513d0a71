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
                       const sm_byte_kernels *kernels, size_t blocks, size_t bytes)
{
    packer->compressor = *compressor;
    packer->trial = (sm_trial){0};
    packer->blocks = blocks;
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

typedef struct {
    const uint8_t *in;
    uint8_t *out;
    size_t bytes;
    sm_stretch stretches[SM_MOST_STRETCHES];
    size_t count, noise_bytes;
} stream;

/* `bytes` is that of the stream where it does not shrink. */
typedef struct {
    size_t bytes;
    size_t rest_bytes; /* made from the stretches with repeats */
} outcome;

static size_t pack_whole(sm_packer *packer, const stream *s, int level)
{
    output out = {s->out, s->out + s->bytes};
    return put_compressed(packer, &out, s->in, s->bytes, level) ? (size_t)(out.at - s->out)
                                                                : s->bytes;
}

static outcome pack_apart(sm_packer *packer, const stream *s, int level)
{
    output out = {s->out, s->out + s->bytes};
    const uint8_t *in = s->in;
    size_t rest_bytes = 0;
    for (const sm_stretch *part = s->stretches; part < s->stretches + s->count; part++) {
        const uint8_t *start = out.at;
        const bool repeats = part->kind == SM_STRETCH_OTHER;
        const bool fits = part->kind == SM_STRETCH_NOISE
                              ? put_stored(&out, in, part->bytes)
                              : put_compressed(packer, &out, in, part->bytes, repeats ? level : 1);
        if (!fits) return (outcome){s->bytes, s->bytes - s->noise_bytes};
        if (repeats) rest_bytes += (size_t)(out.at - start);
        in += part->bytes;
    }
    return (outcome){(size_t)(out.at - s->out), rest_bytes};
}

static bool alike(size_t a, size_t b)
{
    return sm_max(a, b) - sm_min(a, b) <= a / 16;
}

static bool loses_nothing(size_t bytes, size_t reference_bytes)
{
    return bytes <= reference_bytes + reference_bytes / 1024;
}

static bool is_slight(size_t rest_bytes, size_t noise_bytes)
{
    return rest_bytes <= noise_bytes / 12;
}

/* Cutting changes the size of the rest by a few percent either way. Where that cannot matter, the
 * trial is of the lowest level; elsewhere it is of the cuts. The more careful result is kept. */
static size_t pack_on_trial(sm_packer *packer, const stream *s, int level)
{
    const bool mostly_noise = s->noise_bytes >= s->bytes / 3 * 2;
    const outcome quick = mostly_noise ? pack_apart(packer, s, 1) : (outcome){SIZE_MAX, SIZE_MAX};
    const outcome apart = pack_apart(packer, s, level);
    const size_t kept =
        is_slight(apart.rest_bytes, s->noise_bytes) ? apart.bytes : pack_whole(packer, s, level);
    packer->trial = is_slight(quick.rest_bytes, s->noise_bytes) && loses_nothing(quick.bytes, kept)
                        ? (sm_trial){1, s->bytes, s->noise_bytes, quick.rest_bytes, false}
                        : (sm_trial){level, s->bytes, s->noise_bytes, apart.rest_bytes,
                                     !loses_nothing(apart.bytes, kept)};
    return kept;
}

static size_t pack_zstd(sm_packer *packer, const uint8_t *in, size_t bytes, uint8_t *out)
{
    const int blosc_level = packer->compressor.level;
    const int level = blosc_level < 9 ? 2 * blosc_level - 1 : ZSTD_maxCLevel();
    sm_trial *trial = &packer->trial;
    stream s = {.in = in, .out = out, .bytes = bytes};

    /* The lowest levels hurry over noise by themselves. The highest gain from repeats of three
     * bytes, which a sample cannot tell from chance. */
    if (level <= 3 || level >= 12 || trial->lost) return pack_whole(packer, &s, level);

    s.count = sm_find_noise(&packer->finder, in, bytes, s.stretches);
    for (size_t i = 0; i < s.count; i++)
        if (s.stretches[i].kind == SM_STRETCH_NOISE) s.noise_bytes += s.stretches[i].bytes;
    if (s.noise_bytes == bytes) return bytes;

    /* A trial must be repaid by the streams after it. */
    const size_t least_noise = packer->blocks < 4 ? bytes / 4 * 3 : bytes / 3;
    if (s.noise_bytes <= least_noise) return pack_whole(packer, &s, level);

    if (trial->level && alike(s.noise_bytes * trial->bytes / bytes, trial->noise_bytes)) {
        const outcome made = pack_apart(packer, &s, trial->level);
        const bool short_last = bytes < trial->bytes && made.rest_bytes <= trial->rest_bytes;
        if (short_last || alike(made.rest_bytes, trial->rest_bytes)) return made.bytes;
    }
    /* A trial of the cuts costs more than it saves on one stream, so it is not repeated. */
    trial->lost = !is_slight(trial->rest_bytes, trial->noise_bytes);
    return trial->lost ? pack_whole(packer, &s, level) : pack_on_trial(packer, &s, level);
}

void sm_packer_begin_block(sm_packer *packer)
{
    packer->pattern = (sm_pattern){0};
    packer->made_bytes = packer->lost_bytes = 0;
}

static size_t pack_lz4(sm_packer *packer, const uint8_t *in, size_t bytes, uint8_t *out)
{
    const size_t constant = sm_echo_constant(in, bytes, out);
    if (constant) return constant;
    const size_t allowed = (packer->made_bytes + packer->pattern.packed_bytes) / 128;
    size_t slack = sm_less(allowed, packer->lost_bytes),
           made = sm_echo(&packer->pattern, in, &slack, out);
    if (made) {
        packer->lost_bytes = sm_max(packer->lost_bytes, allowed - slack);
    } else {
        const int acceleration = 10 - packer->compressor.level;
        made = (size_t)LZ4_compress_fast((const char *)in, (char *)out, (int)bytes,
                                         LZ4_compressBound((int)bytes), acceleration);
        packer->pattern = (sm_pattern){in, out, bytes, made};
    }
    packer->made_bytes += made;
    return made;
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
