/* Compressing chunks, for every format. */
#pragma once

#include "base/bytes.h"
#include "base/text.h"
#include "codec/compressor.h"
#include "kernel/bytes.h"

/* Starts zeroed but for the settings, and sets itself up as it is used. For one thread. */
typedef struct {
    sm_compressor compressor;
    uint64_t item_bytes;
    const sm_byte_kernels *kernels;
    bool zlib; /* gzip streams get zlib's wrapper instead, as in HDF5 */

    struct libdeflate_compressor *deflate;
    struct ZSTD_CCtx_s *zstd;
    sm_bytes shuffled;
} sm_encoder;

void sm_encoder_free(sm_encoder *encoder);

/* Compresses into `out`, which holds sm_encoded_bound bytes. Blosc can use several threads. */
sm_status sm_encode(sm_encoder *encoder, int threads, const void *data, uint64_t bytes, void *out,
                    uint64_t *out_bytes, sm_error *err);

uint64_t sm_encoded_bound(const sm_compressor *compressor, uint64_t bytes);

/* What the encoders of so many threads and their libraries hold, beside the output. */
uint64_t sm_encoder_bytes(const sm_compressor *compressor, uint64_t bytes, int threads);

/* The largest chunk that the compressor takes. */
uint64_t sm_encoder_limit(const sm_compressor *compressor);

const char *sm_blosc_codec_name(sm_blosc_codec codec);

/* "blosc lz4 5, byte shuffle" */
sm_phrase sm_show_compressor(const sm_compressor *compressor);
