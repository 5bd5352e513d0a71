/* The single stages of decoding, for the decoder alone. */
#pragma once

#include "codec/decoder.h"

/* One stage's work. `out_bytes` is the room on entry and the size on return. */
typedef struct {
    const sm_stage *stage;
    sm_decoder *decoder;
    const uint8_t *in;
    size_t in_bytes;
    uint8_t *out;
    size_t out_bytes;
} sm_stage_work;

typedef sm_status sm_stage_undo(sm_stage_work *work, sm_error *err);

/* streams.c */
sm_stage_undo sm_undo_deflate, sm_undo_zstd, sm_undo_blosc, sm_undo_lzf, sm_undo_bz2, sm_undo_lzma;
void sm_streams_free(sm_decoder *decoder);

/* blocks.c */
sm_stage_undo sm_undo_lz4, sm_undo_lz4_blocks, sm_undo_shuffle, sm_undo_bitshuffle;

/* values.c */
sm_stage_undo sm_undo_values, sm_undo_packbits;

/* checksums.c: verifies the input and narrows it to the payload, writing nothing. */
sm_stage_undo sm_undo_checksum;

static inline sm_status sm_stage_damaged(const sm_stage_work *work, sm_error *err)
{
    return sm_fail(err, SM_FAILED, "its %s data is damaged or cut short",
                   sm_stage_name(work->stage->kind));
}

/* Sets the size of the output, if there is room for it. */
static inline sm_status sm_stage_gives(sm_stage_work *work, uint64_t bytes, sm_error *err)
{
    if (bytes > work->out_bytes) return sm_stage_damaged(work, err);
    work->out_bytes = bytes;
    return SM_OK;
}

static inline uint64_t sm_load_little(const uint8_t *from, int bytes)
{
    uint64_t value = 0;
    while (bytes-- > 0) value = value << 8 | from[bytes];
    return value;
}

static inline uint64_t sm_load_big(const uint8_t *from, int bytes)
{
    uint64_t value = 0;
    for (int i = 0; i < bytes; i++) value = value << 8 | from[i];
    return value;
}
