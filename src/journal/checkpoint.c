#include "journal/checkpoint.h"

#include "base/checked.h"
#include "journal/record.h"

#include <stdlib.h>
#include <string.h>

sm_status sm_checkpoint_save(const char *folder, const char *name, const sm_ranges *units,
                             const sm_accumulator_part *parts, size_t count, sm_error *err)
{
    sm_path path;
    SM_TRY(sm_path_print(&path, err, "%s/units-%s", folder, name));
    sm_record_part *all = calloc(2 + count, sizeof *all);
    if (!all) return sm_fail_memory(err);
    const uint64_t range_count = sm_ranges_count(units);
    all[0] = (sm_record_part){&range_count, sizeof range_count};
    all[1] = (sm_record_part){units->text.data, units->text.size};
    for (size_t i = 0; i < count; i++)
        all[2 + i] = (sm_record_part){parts[i].items, parts[i].count * parts[i].item_bytes};
    const sm_status rc = sm_record_save(path.text, all, 2 + count, false, err);
    free(all);
    return rc;
}

/* `units` may be NULL. */
static sm_status read_units(sm_record *record, uint64_t limit, sm_ranges *units, sm_error *err)
{
    uint64_t count;
    SM_TRY(sm_record_read(record, &count, sizeof count, err));
    for (uint64_t i = 0; i < count; i++) {
        sm_range range;
        SM_TRY(sm_record_read(record, &range, sizeof range, err));
        if (range.end > limit)
            return sm_fail(err, SM_FAILED, "%s is damaged; run the job with --restart",
                           record->path);
        if (units) sm_ranges_add(units, range.begin, range.end);
    }
    return SM_OK;
}

typedef struct {
    uint64_t unit_count;
    sm_text *names;
    sm_ranges *units;
} finding;

static bool is_checkpoint(const char *name)
{
    return strncmp(name, "units-", strlen("units-")) == 0;
}

static sm_status find_one(void *user, const char *path, const char *name, sm_error *err)
{
    const finding *f = user;
    sm_record record;
    if (!is_checkpoint(name)) return SM_OK;
    if (strchr(name, '~') || !sm_record_open(&record, path)) return sm_tree_remove(path, err);
    const sm_status rc = read_units(&record, f->unit_count, f->units, err);
    sm_record_close(&record);
    sm_text_append(f->names, name, strlen(name) + 1);
    return rc;
}

static sm_status remove_one(void *user, const char *path, const char *name, sm_error *err)
{
    (void)user;
    return is_checkpoint(name) ? sm_tree_remove(path, err) : SM_OK;
}

sm_status sm_checkpoints_remove(const char *folder, sm_error *err)
{
    return sm_folder_each(folder, remove_one, NULL, err);
}

sm_status sm_checkpoints_find(const char *folder, uint64_t unit_count, sm_text *names,
                              sm_ranges *units, sm_error *err)
{
    finding f = {unit_count, names, units};
    sm_path whole;
    SM_TRY(sm_path_print(&whole, err, "%s/units-" SM_WHOLE_PASS, folder));
    SM_TRY(find_one(&f, whole.text, sm_last_part(whole.text), err));
    if (names->size == 0) SM_TRY(sm_folder_each(folder, find_one, &f, err));
    SM_TRY(sm_text_check(names, err));
    SM_TRY(sm_text_check(&units->text, err));
    if (!sm_ranges_sort(units)) return SM_OK;
    /* Ranks of a killed run can outlive it for a moment, and save what is being done again. */
    units->text.size = names->size = 0;
    return sm_checkpoints_remove(folder, err);
}

static sm_status merge_one(sm_record *record, const sm_accumulator_part *parts, size_t count,
                           sm_error *err)
{
    SM_TRY(read_units(record, UINT64_MAX, NULL, err));
    for (const sm_accumulator_part *part = parts; part < parts + count; part++) {
        uint64_t piece[8 * 1024];
        const uint64_t most = sizeof piece / part->item_bytes;
        for (uint64_t done = 0; done < part->count; done += most) {
            const uint64_t items = sm_min(most, part->count - done);
            SM_TRY(sm_record_read(record, piece, items * part->item_bytes, err));
            part->merge((char *)part->items + done * part->item_bytes, piece, items);
        }
    }
    return SM_OK;
}

sm_status sm_checkpoints_merge(const char *folder, const sm_text *names,
                               const sm_accumulator_part *parts, size_t count, sm_error *err)
{
    for (size_t at = 0; at < names->size; at += strlen(names->data + at) + 1) {
        sm_path path;
        sm_record record;
        SM_TRY(sm_path_print(&path, err, "%s/%s", folder, names->data + at));
        if (!sm_record_open(&record, path.text))
            return sm_fail(err, SM_FAILED, "cannot read %s any more; run the job again", path.text);
        const sm_status rc = merge_one(&record, parts, count, err);
        sm_record_close(&record);
        SM_TRY(rc);
    }
    return SM_OK;
}
