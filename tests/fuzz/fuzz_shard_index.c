/* The input is the layout of a shard with two axes, and the shard. */
#include "base/checked.h"
#include "format/zarr/shard.h"

#include <stdlib.h>

enum { HEADER_BYTES = 3 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static sm_zarr_level level_from(const uint8_t *header)
{
    const uint8_t transposed = header[0] >> 3 & 1;
    sm_zarr_level level = {.order = {{transposed, !transposed}},
                           .entries = 1,
                           .index_at_start = header[0] & 1,
                           .index_swapped = header[0] & 2,
                           .index_chain = {header[0] >> 2 & 1, {{.kind = SM_STAGE_CRC32C}}}};
    for (int a = 0; a < 2; a++) {
        const uint64_t count = 1 + (header[1 + a] & 3);
        level.inner[a] = 1 + (header[1 + a] >> 2 & 3);
        level.shape[a] = count * level.inner[a];
        level.entries *= count;
    }
    return level;
}

static void check_entries(const sm_zarr_level *level, const sm_shard_entry *index, uint64_t bytes)
{
    uint64_t position[2] = {0};
    do {
        const uint64_t number = sm_shard_entry_number(level, 2, position);
        sm_shard_entry entry;
        sm_error err;
        if (sm_shard_entry_get(level, index, number, bytes, &entry, &err) != SM_OK) continue;
        if (!sm_shard_entry_absent(entry) && entry.bytes > sm_less(bytes, entry.offset)) abort();
    } while (sm_index_next(2, position, level->shape));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < HEADER_BYTES) return 0;
    const sm_zarr_level level = level_from(data);
    const uint64_t bytes = size - HEADER_BYTES, index_bytes = sm_shard_index_bytes(&level);
    sm_shard_entry place;
    sm_error err;
    if (sm_shard_find_index(&level, bytes, &place, &err) != SM_OK) return 0;

    sm_decoder decoder = {0};
    sm_shard_entry *index = malloc(index_bytes);
    if (index && sm_decode(&decoder, &level.index_chain, data + HEADER_BYTES + place.offset,
                           place.bytes, index, index_bytes, &err) == SM_OK)
        check_entries(&level, index, bytes);
    free(index);
    sm_decoder_free(&decoder);
    return 0;
}
