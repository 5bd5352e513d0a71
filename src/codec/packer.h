/* Compresses one stream of a Blosc frame with LZ4 or zstd. */
#pragma once

#include "codec/compressor.h"
#include "codec/noise.h"

/* Starts zeroed. For one thread. */
typedef struct {
    sm_compressor compressor;
    struct ZSTD_CCtx_s *zstd;
    sm_noise_finder finder;
    bool failed; /* for lack of memory, since it was last prepared */
} sm_packer;

void sm_packer_free(sm_packer *packer);

/* Gets ready for streams of up to `bytes` bytes, at most 1 MiB. False for lack of memory. */
bool sm_packer_prepare(sm_packer *packer, const sm_compressor *compressor,
                       const sm_byte_kernels *kernels, size_t bytes);

/* Gives the size made. A stream that does not shrink is copied, which a reader tells by its size.
 * `out` holds bytes + bytes / 255 + 16: with that room, LZ4 need not check as it writes. */
size_t sm_pack(sm_packer *packer, const uint8_t *in, size_t bytes, uint8_t *out);
