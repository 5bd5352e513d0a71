#include "publish/receipt.h"

#include "journal/record.h"
#include "storage/storage.h"

#include <unistd.h>

typedef struct {
    uint64_t identity, mark, stamp, began;
} receipt;

static sm_status receipt_path(const sm_entry *entry, sm_path *path, sm_error *err)
{
    sm_path area;
    SM_TRY(sm_area_path(entry->resolved, &area, err));

    return sm_path_print(path, err, "%s/done-%016llx", area.text,
                         (unsigned long long)sm_hash_text(0, sm_entry_last_name(entry)));
}

/* An inode alone would not do: a file that is removed gives its number to the next. */
uint64_t sm_array_mark(sm_format format, const char *output, const char *name)
{
    sm_path path;
    sm_error ignored;
    if (!sm_format_is_zarr(format)) return sm_path_mark(output);
    const char *metadata = format == SM_FORMAT_ZARR3 ? "zarr.json" : ".zarray";
    sm_stat object;
    if (sm_path_print(&path, &ignored, "%s%s%s/%s", output, *name ? "/" : "", name, metadata) !=
        SM_OK)
        return 0;
    if (!sm_is_address(output)) return sm_path_mark(path.text);
    if (sm_storage_stat(path.text, &object, &ignored) != SM_OK) return 0;
    return object.mark ? object.mark : object.stamp;
}

static uint64_t last_mark(const sm_entry *entry, const char *output)
{
    return sm_array_mark(entry->format, output, sm_entry_last_name(entry));
}

sm_status sm_receipt_save(const sm_spec *spec, const sm_entry *entry, const sm_journal *journal,
                          sm_error *err)
{
    const receipt r = {spec->identity, last_mark(entry, journal->staged.text), entry->stamp,
                       journal->began};
    sm_path path;
    SM_TRY(receipt_path(entry, &path, err));
    return sm_record_save(path.text, &(sm_record_part){&r, sizeof r}, 1, false, err);
}

bool sm_receipt_find(const sm_spec *spec, const sm_entry *entry, bool *current)
{
    receipt r;
    sm_path path;
    sm_error ignored;
    const bool found = receipt_path(entry, &path, &ignored) == SM_OK &&
                       sm_record_load_since(path.text, 1, &r, sizeof r) &&
                       r.identity == spec->identity && r.mark != 0 &&
                       r.mark == last_mark(entry, entry->resolved);
    *current = found && r.stamp == entry->stamp && entry->changed <= r.began;
    return found;
}

void sm_receipt_remove(const sm_entry *entry)
{
    sm_path path;
    sm_error ignored;
    if (receipt_path(entry, &path, &ignored) == SM_OK && unlink(path.text) == 0)
        rmdir(sm_path_parent(path.text).text);
}
