#include "publish/room.h"

#include "journal/journal.h"
#include "plan/layout.h"

#include <string.h>

/* A smaller output meets a full disk as quickly by being written. */
#define WORTH_CHECKING_BYTES (64 * SM_MIB)

/* What an interrupted run has written is no longer free, so then only the disk's size counts. */
static uint64_t room_for(const sm_entry *entry, const sm_disk *disk)
{
    sm_path area;
    sm_error ignored;
    const bool begun =
        sm_area_path(entry->resolved, &area, &ignored) == SM_OK && sm_path_exists(area.text);
    return begun ? disk->total_bytes : disk->free_bytes;
}

/* The margin is for file systems that compress. */
static bool exceeds(uint64_t bytes, uint64_t room_bytes)
{
    return bytes / 4 * 3 > room_bytes;
}

/* A matrix over the wrong axis can dwarf its input, and it hardly compresses. */
static sm_status check_matrix(const sm_entry *entry, const sm_target *target, const char *where,
                              sm_error *err)
{
    const uint64_t bytes = sm_target_bytes(target);
    if (bytes <= SM_MIB) return SM_OK;
    const sm_disk disk = sm_disk_of(entry->resolved);
    if (!exceeds(bytes, room_for(entry, &disk))) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%s: %s would be a matrix of %s, %s, and the disk has %s free; check that its "
                   "axis is that of the observations",
                   where, target->name, sm_show_shape(target->ndim, target->shape).text,
                   sm_show_bytes(bytes).text, sm_show_bytes(disk.free_bytes).text);
}

sm_status sm_room_measure(sm_entry *entry, const sm_result *result, sm_error *err)
{
    for (const sm_member *m = result->members; m < result->members + result->member_count; m++) {
        if (m->role == SM_ROLE_COORDINATE) continue; /* which results may share */
        const sm_node *node = m->node;
        while (node->input_count == 1 && node->kind < SM_NODE_REDUCE) node = node->inputs[0];
        if (node->kind == SM_NODE_PRODUCT && node->input_count == 1 &&
            sm_node_volume(node) == sm_node_volume(m->node))
            SM_TRY(check_matrix(entry, &m->target, node->where, err));
        if (m->target.compressor.kind == SM_COMPRESS_NONE)
            entry->disk_bytes = sm_add(entry->disk_bytes, sm_target_bytes(&m->target));
    }
    return SM_OK;
}

sm_status sm_room_check(const sm_entry *entries, size_t count, sm_error *err)
{
    /* Arrays that are replaced give their space back when their output is published. */
    uint64_t added = 0, replacing = 0, room_bytes = 0;
    sm_disk disk = {0};
    for (const sm_entry *e = entries; e < entries + count; e++) {
        if (!e->disk_bytes) continue;
        if (!disk.total_bytes || strcmp(e->resolved, e[-1].resolved) != 0) {
            const uint64_t device = disk.device;
            disk = sm_disk_of(e->resolved);
            if (disk.device != device) added = room_bytes = 0;
            room_bytes = sm_max(room_bytes, room_for(e, &disk));
            replacing = 0;
        }
        uint64_t *sum = e->replaces ? &replacing : &added;
        *sum = sm_add(*sum, e->disk_bytes);
        const uint64_t bytes = sm_add(added, replacing);
        if (bytes > WORTH_CHECKING_BYTES && exceeds(bytes, room_bytes))
            return sm_fail(err, SM_INVALID,
                           "%s%s would take %s uncompressed, and the disk has %s free; select "
                           "less, set output.compressor, or write to another disk",
                           e->path, bytes > e->disk_bytes ? " and the results before it" : "",
                           sm_show_bytes(bytes).text, sm_show_bytes(disk.free_bytes).text);
    }
    return SM_OK;
}
