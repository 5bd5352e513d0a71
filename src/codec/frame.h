/* Writes Blosc 1 frames of LZ4 streams, for the encoder alone. c-blosc makes the same frames, but
 * allocates its buffers for each, and calls the slower LZ4 that checks for room. */
#pragma once

#include "codec/encoder.h"

#include <stdbool.h>

/* False for what is left to c-blosc: other codecs, bit shuffles, level 0, and tiny chunks. */
bool sm_frame_suits(const sm_compressor *compressor, uint64_t item_bytes, uint64_t bytes);

/* `out` holds sm_encoded_bound bytes. Gives the frame's size, or 0 for lack of memory. */
uint64_t sm_frame_write(sm_encoder *encoder, const void *data, uint64_t bytes, void *out);
