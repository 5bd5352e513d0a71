#include "publish/entry.h"

#include "base/checked.h"
#include "base/file.h"

#include <string.h>

sm_status sm_entry_locate(sm_entry *entry, const sm_placement *placement, sm_arena *arena,
                          sm_error *err)
{
    entry->path = placement->path;
    entry->dataset = placement->dataset;
    entry->names = placement->names;
    entry->name_count = placement->count;
    sm_path resolved;
    SM_TRY(sm_as_invalid(sm_path_resolve(entry->path, &resolved, err), err));
    return sm_arena_print(arena, &entry->resolved, err, "%s", resolved.text);
}

uint64_t sm_entry_key(const sm_entry *entry)
{
    return sm_hash_text(0, entry->dataset);
}

int sm_compare_entries(const void *a, const void *b)
{
    const sm_entry *x = a, *y = b;
    int order = strcmp(x->resolved, y->resolved);
    if (!order) order = sm_compare_groups(x->dataset, y->dataset);
    return order ? order : strcmp(x->dataset, y->dataset);
}

size_t sm_entries_together(const sm_entry *entries, size_t count)
{
    size_t together = 1;
    while (together < count && strcmp(entries[together].resolved, entries->resolved) == 0)
        together++;
    return together;
}

sm_batch sm_batch_of(const sm_entry *entries, size_t count)
{
    sm_batch batch = {.entries = entries, .count = count};
    for (size_t i = 0; i < count; i++) {
        batch.work += entries[i].work;
        batch.bytes = sm_add(batch.bytes, entries[i].bytes);
    }
    return batch;
}
