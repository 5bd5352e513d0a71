#include "format/zarr/shard.h"

#include "base/checked.h"
#include "kernel/cast.h"

sm_status sm_shard_find_index(const sm_zarr_level *level, uint64_t shard_bytes,
                              sm_shard_entry *place, sm_error *err)
{
    /* Its codecs do not compress, so the bound is the size. */
    place->bytes = sm_chain_stored_bound(&level->index_chain, sm_shard_index_bytes(level));
    if (place->bytes > shard_bytes) return sm_fail(err, SM_FAILED, "the shard is cut short");
    place->offset = level->index_at_start ? 0 : shard_bytes - place->bytes;
    return SM_OK;
}

uint64_t sm_shard_entry_number(const sm_zarr_level *level, int ndim, const uint64_t *position)
{
    uint64_t number = 0;
    for (int i = 0; i < ndim; i++) {
        const int a = level->order.axes[i];
        number = number * (level->shape[a] / level->inner[a]) +
                 position[a] % level->shape[a] / level->inner[a];
    }
    return number;
}

sm_status sm_shard_entry_get(const sm_zarr_level *level, const sm_shard_entry *index,
                             uint64_t number, uint64_t shard_bytes, sm_shard_entry *entry,
                             sm_error *err)
{
    *entry = index[number];
    if (level->index_swapped) sm_swap_bytes(entry, entry, 2, SM_UINT64);
    if (sm_shard_entry_absent(*entry) || sm_add(entry->offset, entry->bytes) <= shard_bytes)
        return SM_OK;
    return sm_fail(err, SM_FAILED, "the shard is cut short, or its index is damaged");
}
