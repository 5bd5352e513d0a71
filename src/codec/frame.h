/* Writes Blosc 1 frames of LZ4 or zstd streams, for the encoder alone. */
#pragma once

#include "codec/encoder.h"

#include <stdbool.h>

typedef struct sm_frame_writer sm_frame_writer;

void sm_frame_writer_free(sm_frame_writer *writer);

/* False for what is left to c-blosc: its other codecs, level 0, and tiny chunks. */
bool sm_frame_suits(const sm_compressor *compressor, uint64_t item_bytes, uint64_t bytes);

/* For LZ4 and zstd at levels 1 to 9. At most 1 MiB. */
uint64_t sm_frame_block_bytes(const sm_compressor *compressor, uint64_t item_bytes, uint64_t bytes);

/* `out` holds sm_encoded_bound bytes. Gives the frame's size, or 0 for lack of memory. The frame
 * is the same for any number of threads. */
uint64_t sm_frame_write(sm_encoder *encoder, int threads, const void *data, uint64_t bytes,
                        void *out);
