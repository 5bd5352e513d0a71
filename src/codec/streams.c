/* Compressors whose whole stream a library decodes. */
#include "codec/stages.h"

#include "base/checked.h"

#include <blosc.h>
#include <bzlib.h>
#include <libdeflate.h>
#include <limits.h>
#include <lzf.h>
#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>

/* The largest window that xz can write. Only the part that a chunk fills is ever touched. */
#define LZMA_LIMIT_BYTES (1600 * SM_MIB)

static bool gzip_member_at(const sm_stage_work *work, size_t at)
{
    return work->in_bytes - at >= 2 && work->in[at] == 0x1F && work->in[at + 1] == 0x8B;
}

sm_status sm_undo_deflate(sm_stage_work *work, sm_error *err)
{
    sm_decoder *decoder = work->decoder;
    if (!decoder->deflate) decoder->deflate = libdeflate_alloc_decompressor();
    if (!decoder->deflate) return sm_fail_memory(err);

    /* Some writers put either wrapper under either name. No zlib header looks like gzip's. */
    const bool gzip = gzip_member_at(work, 0);
    size_t taken = 0, given = 0;
    do {
        size_t took, gave;
        if ((gzip ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
                decoder->deflate, work->in + taken, work->in_bytes - taken, work->out + given,
                work->out_bytes - given, &took, &gave) != LIBDEFLATE_SUCCESS)
            return sm_stage_damaged(work, err);
        taken += took;
        given += gave;
    } while (gzip && gzip_member_at(work, taken));
    return sm_stage_gives(work, given, err);
}

sm_status sm_undo_zstd(sm_stage_work *work, sm_error *err)
{
    sm_decoder *decoder = work->decoder;
    if (!decoder->zstd) decoder->zstd = ZSTD_createDCtx();
    if (!decoder->zstd) return sm_fail_memory(err);
    const size_t given =
        ZSTD_decompressDCtx(decoder->zstd, work->out, work->out_bytes, work->in, work->in_bytes);
    return ZSTD_isError(given) ? sm_stage_damaged(work, err) : sm_stage_gives(work, given, err);
}

sm_status sm_undo_blosc(sm_stage_work *work, sm_error *err)
{
    if (work->in_bytes < BLOSC_MIN_HEADER_LENGTH) return sm_stage_damaged(work, err);
    /* Blosc trusts the stored size in its header. Some writers leave bytes after that. */
    const size_t stored = sm_load_little(work->in + 12, 4);
    size_t bytes;
    if (stored > work->in_bytes || blosc_cbuffer_validate(work->in, stored, &bytes) != 0)
        return sm_stage_damaged(work, err);
    SM_TRY(sm_stage_gives(work, bytes, err));

    const int given = blosc_decompress_ctx(work->in, work->out, bytes, 1);
    if (given >= 0 && (size_t)given == bytes) return SM_OK;
    const bool snappy = work->in[2] >> 5 == BLOSC_SNAPPY_FORMAT;
    if (snappy && blosc_compname_to_compcode(BLOSC_SNAPPY_COMPNAME) < 0)
        return sm_fail(err, SM_FAILED, "it needs snappy, which this Blosc library lacks");
    return sm_stage_damaged(work, err);
}

static unsigned at_most_uint(size_t bytes)
{
    return (unsigned)sm_min(bytes, UINT_MAX);
}

sm_status sm_undo_lzf(sm_stage_work *work, sm_error *err)
{
    /* liblzf reads its first byte without looking at the length. */
    if (work->in_bytes == 0 || work->in_bytes > UINT_MAX) return sm_stage_damaged(work, err);
    const unsigned given = lzf_decompress(work->in, (unsigned)work->in_bytes, work->out,
                                          at_most_uint(work->out_bytes));
    return given == 0 ? sm_stage_damaged(work, err) : sm_stage_gives(work, given, err);
}

/* Decodes one stream from `*taken` to `*given`, and advances both. */
static int undo_bz2_stream(const sm_stage_work *work, size_t *taken, size_t *given)
{
    bz_stream stream = {.next_in = (char *)work->in + *taken,
                        .next_out = (char *)work->out + *given};
    int result = BZ2_bzDecompressInit(&stream, 0, 0);
    if (result != BZ_OK) return result;
    for (bool moved = true; moved && result == BZ_OK;) {
        const unsigned in = stream.avail_in = at_most_uint(work->in_bytes - *taken);
        const unsigned out = stream.avail_out = at_most_uint(work->out_bytes - *given);
        result = BZ2_bzDecompress(&stream);
        *taken += in - stream.avail_in;
        *given += out - stream.avail_out;
        moved = in != stream.avail_in || out != stream.avail_out;
    }
    BZ2_bzDecompressEnd(&stream);
    return result;
}

sm_status sm_undo_bz2(sm_stage_work *work, sm_error *err)
{
    size_t taken = 0, given = 0;
    do {
        const int result = undo_bz2_stream(work, &taken, &given);
        if (result == BZ_MEM_ERROR) return sm_fail_memory(err);
        if (result != BZ_STREAM_END) return sm_stage_damaged(work, err);
    } while (taken < work->in_bytes && work->in[taken] == 'B');
    return sm_stage_gives(work, given, err);
}

sm_status sm_undo_lzma(sm_stage_work *work, sm_error *err)
{
    if (!work->decoder->lzma) work->decoder->lzma = calloc(1, sizeof(lzma_stream));
    lzma_stream *stream = work->decoder->lzma;
    if (!stream || lzma_auto_decoder(stream, LZMA_LIMIT_BYTES, LZMA_CONCATENATED) != LZMA_OK)
        return sm_fail_memory(err);
    stream->next_in = work->in;
    stream->avail_in = work->in_bytes;
    stream->next_out = work->out;
    stream->avail_out = work->out_bytes;

    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK) result = lzma_code(stream, LZMA_FINISH);
    if (result == LZMA_MEM_ERROR) return sm_fail_memory(err);
    if (result != LZMA_STREAM_END) return sm_stage_damaged(work, err);
    return sm_stage_gives(work, work->out_bytes - stream->avail_out, err);
}

void sm_streams_free(sm_decoder *decoder)
{
    if (decoder->deflate) libdeflate_free_decompressor(decoder->deflate);
    ZSTD_freeDCtx(decoder->zstd);
    if (decoder->lzma) lzma_end(decoder->lzma);
    free(decoder->lzma);
}
