/* The input is a chain of stages, a decoded size, and a stored chunk. */
#include "codec/decoder.h"

#include <stdlib.h>

enum { MOST_STAGES = 3, STAGE_BYTES = 4, HEADER_BYTES = 3 + MOST_STAGES * STAGE_BYTES };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static sm_stage_type type_from(uint8_t byte)
{
    return (sm_stage_type){(sm_type)(SM_BOOL + byte / 2 % SM_FLOAT64), byte % 2};
}

static sm_stage stage_from(const uint8_t *bytes)
{
    return (sm_stage){.kind = (sm_stage_kind)(bytes[0] % SM_STAGE_COUNT),
                      .at_start = bytes[1] % 2,
                      .item_bytes = 1u + bytes[1] % 20,
                      .block_bytes = 8 * (uint64_t)bytes[2],
                      .plain = type_from(bytes[2]),
                      .stored = type_from(bytes[3]),
                      .scale = bytes[1] - 3,
                      .offset = bytes[3]};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < HEADER_BYTES) return 0;
    sm_chain chain = {.count = data[0] % (MOST_STAGES + 1)};
    for (int i = 0; i < chain.count; i++) chain.stages[i] = stage_from(data + 3 + i * STAGE_BYTES);
    const uint64_t room = 1 + data[1] + 256 * (uint64_t)data[2];

    sm_decoder decoder = {0};
    sm_error err;
    uint64_t bytes = room;
    void *out = malloc(room);
    if (out &&
        sm_decode_up_to(&decoder, &chain, data + HEADER_BYTES, size - HEADER_BYTES, out, &bytes,
                        &err) == SM_OK &&
        bytes > room)
        abort();
    free(out);
    sm_decoder_free(&decoder);
    return 0;
}
