/* The index of a shard. No I/O. All local. */
#pragma once

#include "format/zarr/metadata.h"

typedef struct {
    uint64_t offset, bytes;
} sm_shard_entry;

/* Finds the stored index in a shard of `shard_bytes`. */
sm_status sm_shard_find_index(const sm_zarr_level *level, uint64_t shard_bytes,
                              sm_shard_entry *place, sm_error *err);

/* Which entry is that of the inner chunk with the array's element at `position`. */
uint64_t sm_shard_entry_number(const sm_zarr_level *level, int ndim, const uint64_t *position);

/* Takes an entry from a decoded index, and checks it against the shard's size. */
sm_status sm_shard_entry_get(const sm_zarr_level *level, const sm_shard_entry *index,
                             uint64_t number, uint64_t shard_bytes, sm_shard_entry *entry,
                             sm_error *err);

static inline bool sm_shard_entry_absent(sm_shard_entry entry)
{
    return entry.offset == UINT64_MAX && entry.bytes == UINT64_MAX;
}

static inline uint64_t sm_shard_index_bytes(const sm_zarr_level *level)
{
    return level->entries * sizeof(sm_shard_entry);
}
