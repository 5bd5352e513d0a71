/* Compresses one stream of a Blosc frame with LZ4 or zstd. */
#pragma once

#include "codec/compressor.h"
#include "codec/echo.h"
#include "codec/noise.h"

/* The level that lost nothing for the stretches between noise, on a stream of this size, with so
 * much noise and so much output from the rest. */
typedef struct {
    int level; /* 0 before any trial */
    size_t bytes, noise_bytes, rest_bytes;
    bool lost; /* the remaining streams are left whole */
} sm_trial;

/* Starts zeroed. For one thread. */
typedef struct {
    sm_compressor compressor;
    struct ZSTD_CCtx_s *zstd;
    sm_noise_finder finder;
    sm_trial trial;
    size_t blocks;
    sm_pattern pattern;            /* the last stream of the block that LZ4 searched */
    size_t made_bytes, lost_bytes; /* of the block so far; the latter by echoes, at most */
    bool failed;                   /* for lack of memory, since it was last prepared */
} sm_packer;

void sm_packer_free(sm_packer *packer);

/* Gets ready for `blocks` blocks of up to `bytes` bytes, at most 1 MiB, and forgets what it has
 * learnt from earlier ones. False for lack of memory. */
bool sm_packer_prepare(sm_packer *packer, const sm_compressor *compressor,
                       const sm_byte_kernels *kernels, size_t blocks, size_t bytes);

/* The streams of a block must stay in place, with what is made of them, until the next begins. */
void sm_packer_begin_block(sm_packer *packer);

/* Gives the size made. A stream that does not shrink is copied, which a reader tells by its size.
 * `out` holds bytes + bytes / 255 + 16: with that room, LZ4 need not check as it writes. */
size_t sm_pack(sm_packer *packer, const uint8_t *in, size_t bytes, uint8_t *out);
