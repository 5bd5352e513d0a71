/* Lets rank 0 write what all ranks have made, for a file that must have a single writer. Values
 * travel in pieces of at most a chunk, and each rank compresses its own. */
#pragma once

#include "codec/encoder.h"
#include "format/sink.h"

/* On rank 0. `piece` is dense. If `encoded_bytes` is not 0, its data is instead that many bytes:
 * the chunk that begins at its box, compressed. */
typedef sm_status sm_funnel_store(void *user, const sm_slab *piece, uint64_t encoded_bytes,
                                  sm_error *err);

/* Starts zeroed but for the first four. An encoder without a compressor leaves values plain. */
typedef struct {
    const sm_sink_spec *spec;
    sm_encoder encoder;
    sm_funnel_store *store;
    void *user;

    unsigned char fill[SM_MAX_ITEM_BYTES]; /* pads the chunks that it compresses */
    sm_bytes gathered, encoded;
} sm_funnel;

/* Collective; an idle rank passes NULL. The status is this rank's own. */
sm_status sm_funnel_write(sm_funnel *funnel, const sm_slab *values, sm_error *err);

/* Local. */
void sm_funnel_free(sm_funnel *funnel);
