#include "codec/decoder.h"

#include "base/checked.h"
#include "codec/stages.h"
#include "kernel/cpu.h"

#include <inttypes.h>
#include <string.h>

typedef enum { COMPRESSOR, SHUFFLE, VALUES, BITS, CHECKSUM } stage_family;

static const struct {
    const char *name;
    stage_family family;
    sm_stage_undo *undo;
} kinds[SM_STAGE_COUNT] = {
    [SM_STAGE_ZLIB] = {"zlib", COMPRESSOR, sm_undo_deflate},
    [SM_STAGE_GZIP] = {"gzip", COMPRESSOR, sm_undo_deflate},
    [SM_STAGE_ZSTD] = {"zstd", COMPRESSOR, sm_undo_zstd},
    [SM_STAGE_BLOSC] = {"blosc", COMPRESSOR, sm_undo_blosc},
    [SM_STAGE_LZ4] = {"lz4", COMPRESSOR, sm_undo_lz4},
    [SM_STAGE_LZ4_BLOCKS] = {"lz4", COMPRESSOR, sm_undo_lz4_blocks},
    [SM_STAGE_LZF] = {"lzf", COMPRESSOR, sm_undo_lzf},
    [SM_STAGE_BZ2] = {"bz2", COMPRESSOR, sm_undo_bz2},
    [SM_STAGE_LZMA] = {"lzma", COMPRESSOR, sm_undo_lzma},
    [SM_STAGE_BITSHUFFLE_LZ4] = {"bitshuffle lz4", COMPRESSOR, sm_undo_bitshuffle},
    [SM_STAGE_BITSHUFFLE_ZSTD] = {"bitshuffle zstd", COMPRESSOR, sm_undo_bitshuffle},
    [SM_STAGE_BITSHUFFLE] = {"bitshuffle", SHUFFLE, sm_undo_bitshuffle},
    [SM_STAGE_SHUFFLE] = {"shuffle", SHUFFLE, sm_undo_shuffle},
    [SM_STAGE_DELTA] = {"delta", VALUES, sm_undo_values},
    [SM_STAGE_SCALE_OFFSET] = {"fixedscaleoffset", VALUES, sm_undo_values},
    [SM_STAGE_CAST] = {"astype", VALUES, sm_undo_values},
    [SM_STAGE_RESCALE] = {"scale_offset", VALUES, sm_undo_values},
    [SM_STAGE_CONVERT] = {"cast_value", VALUES, sm_undo_values},
    [SM_STAGE_PACKBITS] = {"packbits", BITS, sm_undo_packbits},
    [SM_STAGE_CRC32C] = {"crc32c", CHECKSUM, sm_undo_checksum},
    [SM_STAGE_CRC32] = {"crc32", CHECKSUM, sm_undo_checksum},
    [SM_STAGE_ADLER32] = {"adler32", CHECKSUM, sm_undo_checksum},
    [SM_STAGE_FLETCHER32] = {"fletcher32", CHECKSUM, sm_undo_checksum},
    [SM_STAGE_LOOKUP3] = {"jenkins_lookup3", CHECKSUM, sm_undo_checksum},
};

const char *sm_stage_name(sm_stage_kind kind)
{
    return kinds[kind].name;
}

/* No compressor adds more than an eighth to noise, beside its headers and those of its blocks. */
static uint64_t compressed_bound(const sm_stage *stage, uint64_t bytes)
{
    const uint64_t blocks = stage->block_bytes ? bytes / stage->block_bytes : 0;
    return sm_add(sm_add(bytes, bytes / 8), sm_add(sm_mul(blocks, 16), 32 * SM_KIB));
}

static uint64_t stage_bound(const sm_stage *stage, uint64_t bytes)
{
    switch (kinds[stage->kind].family) {
    case COMPRESSOR: return compressed_bound(stage, bytes);
    case VALUES:
        return sm_mul(bytes / sm_type_bytes(stage->plain.type), sm_type_bytes(stage->stored.type));
    case BITS: return sm_ceil_div(bytes, 8) + 1;
    case CHECKSUM: return sm_add(bytes, 4);
    default: return bytes;
    }
}

/* The most that a chunk takes after the first `count` stages of writing. */
static uint64_t bound_after(const sm_chain *chain, int count, uint64_t bytes)
{
    for (int i = 0; i < count; i++) bytes = stage_bound(&chain->stages[i], bytes);
    return bytes;
}

uint64_t sm_chain_stored_bound(const sm_chain *chain, uint64_t bytes)
{
    return bound_after(chain, chain->count, bytes);
}

static uint64_t library_bytes(const sm_stage *stage, uint64_t bytes)
{
    const uint64_t block = sm_min(bytes, sm_max(stage->block_bytes, SM_MIB));
    switch (stage->kind) {
    case SM_STAGE_BLOSC: return sm_add(sm_mul(block, 3), 256 * SM_KIB);
    case SM_STAGE_BITSHUFFLE_LZ4:
    case SM_STAGE_BITSHUFFLE_ZSTD: return sm_add(block, 256 * SM_KIB);
    case SM_STAGE_BZ2: return 4 * SM_MIB;
    case SM_STAGE_LZMA: return sm_add(bytes, 256 * SM_KIB); /* the part of its window in use */
    default: return kinds[stage->kind].family == COMPRESSOR ? 256 * SM_KIB : 0;
    }
}

uint64_t sm_chain_work_bytes(const sm_chain *chain, uint64_t bytes)
{
    if (chain->count == 0) return 0;
    uint64_t buffers[2] = {0, sm_chain_stored_bound(chain, bytes)}, libraries = 0;
    for (int i = chain->count - 1, turn = 0; i >= 0; i--) {
        const uint64_t bound = bound_after(chain, i, bytes);
        libraries = sm_add(libraries, library_bytes(&chain->stages[i], bound));
        if (i == 0 || kinds[chain->stages[i].kind].family == CHECKSUM) continue;
        buffers[turn] = sm_max(buffers[turn], bound);
        turn = !turn;
    }
    return sm_add(sm_add(buffers[0], buffers[1]), libraries);
}

bool sm_chain_compresses(const sm_chain *chain)
{
    for (int i = 0; i < chain->count; i++)
        if (kinds[chain->stages[i].kind].family == COMPRESSOR) return true;
    return false;
}

static sm_status wrong_size(uint64_t found, uint64_t expected, sm_error *err)
{
    return sm_fail(err, SM_FAILED, "it holds %" PRIu64 " bytes where %" PRIu64 " are expected",
                   found, expected);
}

sm_status sm_decoder_input(sm_decoder *decoder, const sm_chain *chain, uint64_t stored_bytes,
                           void *out, uint64_t bytes, void **input, sm_error *err)
{
    const uint64_t bound = sm_chain_stored_bound(chain, bytes);
    if (stored_bytes > bound) return wrong_size(stored_bytes, bytes, err);
    /* Only pages that are touched count, and room for the bound never has to grow. */
    if (chain->count > 0) SM_TRY(sm_bytes_reserve(&decoder->stored, bound, err));
    *input = chain->count > 0 ? decoder->stored.data : out;
    return SM_OK;
}

sm_status sm_decode_up_to(sm_decoder *decoder, const sm_chain *chain, const void *stored,
                          uint64_t stored_bytes, void *out, uint64_t *bytes, sm_error *err)
{
    if (!decoder->kernels.crc32c) sm_byte_kernels_init(&decoder->kernels, sm_cpu_features());
    sm_stage_work work = {.decoder = decoder, .in = stored, .in_bytes = stored_bytes};
    sm_bytes *vacant = &decoder->spare;
    for (int i = chain->count - 1; i >= 0; i--) {
        work.stage = &chain->stages[i];
        if (kinds[work.stage->kind].family == CHECKSUM) {
            SM_TRY(kinds[work.stage->kind].undo(&work, err));
            continue;
        }
        work.out_bytes = bound_after(chain, i, *bytes);
        if (i > 0) SM_TRY(sm_bytes_reserve(vacant, work.out_bytes, err));
        work.out = i > 0 ? vacant->data : out;
        SM_TRY(kinds[work.stage->kind].undo(&work, err));
        work.in = work.out;
        work.in_bytes = work.out_bytes;
        vacant = vacant == &decoder->spare ? &decoder->stored : &decoder->spare;
    }
    if (work.in_bytes > *bytes) return wrong_size(work.in_bytes, *bytes, err);
    if (work.in != out) memcpy(out, work.in, work.in_bytes);
    *bytes = work.in_bytes;
    return SM_OK;
}

sm_status sm_decode(sm_decoder *decoder, const sm_chain *chain, const void *stored,
                    uint64_t stored_bytes, void *out, uint64_t bytes, sm_error *err)
{
    uint64_t found = bytes;
    SM_TRY(sm_decode_up_to(decoder, chain, stored, stored_bytes, out, &found, err));
    return found == bytes ? SM_OK : wrong_size(found, bytes, err);
}

void sm_decoder_free(sm_decoder *decoder)
{
    sm_streams_free(decoder);
    sm_bytes_free(&decoder->stored);
    sm_bytes_free(&decoder->spare);
    sm_bytes_free(&decoder->block);
    sm_bytes_free(&decoder->kept);
    *decoder = (sm_decoder){0};
}
