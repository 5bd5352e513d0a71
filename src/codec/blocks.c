/* Shuffles, and the framings that others have put around blocks of LZ4 and zstd. */
#include "codec/stages.h"

#include "base/checked.h"

#include <limits.h>
#include <lz4.h>
#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t bytes;
} span;

/* Takes `bytes` bytes from the front of the input, if it has them. */
static bool take(sm_stage_work *work, size_t bytes, span *taken)
{
    if (bytes > work->in_bytes) return false;
    *taken = (span){work->in, bytes};
    work->in += bytes;
    work->in_bytes -= bytes;
    return true;
}

static bool take_block(sm_stage_work *work, span *block)
{
    span size;
    return take(work, 4, &size) && take(work, sm_load_big(size.data, 4), block);
}

/* HDF5's filters begin with the decoded sizes of the chunk and of a block. */
static sm_status take_header(sm_stage_work *work, size_t *block_bytes, sm_error *err)
{
    span header;
    if (!take(work, 12, &header)) return sm_stage_damaged(work, err);
    *block_bytes = sm_load_big(header.data + 8, 4);
    return sm_stage_gives(work, sm_load_big(header.data, 8), err);
}

static bool lz4_fills(span block, uint8_t *out, size_t bytes)
{
    return block.bytes <= INT_MAX && bytes <= INT_MAX &&
           LZ4_decompress_safe((const char *)block.data, (char *)out, (int)block.bytes,
                               (int)bytes) == (int)bytes;
}

sm_status sm_undo_lz4(sm_stage_work *work, sm_error *err)
{
    span size;
    if (!take(work, 4, &size)) return sm_stage_damaged(work, err);
    SM_TRY(sm_stage_gives(work, sm_load_little(size.data, 4), err));
    const span block = {work->in, work->in_bytes};
    return lz4_fills(block, work->out, work->out_bytes) ? SM_OK : sm_stage_damaged(work, err);
}

sm_status sm_undo_lz4_blocks(sm_stage_work *work, sm_error *err)
{
    size_t block_bytes;
    SM_TRY(take_header(work, &block_bytes, err));
    for (size_t done = 0; done < work->out_bytes; done += block_bytes) {
        const size_t bytes = sm_min(block_bytes, work->out_bytes - done);
        span block;
        if (bytes == 0 || !take_block(work, &block)) return sm_stage_damaged(work, err);
        if (block.bytes == bytes)
            memcpy(work->out + done, block.data, bytes);
        else if (!lz4_fills(block, work->out + done, bytes))
            return sm_stage_damaged(work, err);
    }
    return SM_OK;
}

sm_status sm_undo_shuffle(sm_stage_work *work, sm_error *err)
{
    SM_TRY(sm_stage_gives(work, work->in_bytes, err));
    work->decoder->kernels.unshuffle(work->out, work->in, work->in_bytes, work->stage->item_bytes);
    return SM_OK;
}

/* Takes the next block of `bytes` shuffled bytes, decompressing it if need be. */
static sm_status take_bit_rows(sm_stage_work *work, size_t bytes, span *rows, sm_error *err)
{
    if (work->stage->kind == SM_STAGE_BITSHUFFLE)
        return take(work, bytes, rows) ? SM_OK : sm_stage_damaged(work, err);

    span block;
    if (!take_block(work, &block)) return sm_stage_damaged(work, err);
    SM_TRY(sm_bytes_reserve(&work->decoder->block, bytes, err));
    uint8_t *room = work->decoder->block.data;
    *rows = (span){room, bytes};
    if (work->stage->kind == SM_STAGE_BITSHUFFLE_LZ4)
        return lz4_fills(block, room, bytes) ? SM_OK : sm_stage_damaged(work, err);

    sm_stage_work inner = {work->stage, work->decoder, block.data, block.bytes, room, bytes};
    SM_TRY(sm_undo_zstd(&inner, err));
    return inner.out_bytes == bytes ? SM_OK : sm_stage_damaged(work, err);
}

sm_status sm_undo_bitshuffle(sm_stage_work *work, sm_error *err)
{
    const size_t item_bytes = work->stage->item_bytes, group_bytes = 8 * item_bytes;
    size_t block_bytes = work->stage->block_bytes;
    SM_TRY(work->stage->kind == SM_STAGE_BITSHUFFLE ? sm_stage_gives(work, work->in_bytes, err)
                                                    : take_header(work, &block_bytes, err));
    if (block_bytes == 0) block_bytes = sm_max(16, 8192 / group_bytes) * group_bytes;
    if (block_bytes % group_bytes != 0) return sm_stage_damaged(work, err);

    /* Items are shuffled in groups of eight. Those left over are stored as they are. */
    const size_t grouped = work->out_bytes - work->out_bytes % group_bytes;
    span piece;
    for (size_t done = 0; done < grouped; done += block_bytes) {
        SM_TRY(take_bit_rows(work, sm_min(block_bytes, grouped - done), &piece, err));
        work->decoder->kernels.bit_unshuffle(work->out + done, piece.data, piece.bytes, item_bytes);
    }
    if (!take(work, work->out_bytes - grouped, &piece)) return sm_stage_damaged(work, err);
    memcpy(work->out + grouped, piece.data, piece.bytes);
    return SM_OK;
}
