#include "journal/journal.h"

#include "base/text.h"
#include "journal/record.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    uint64_t fingerprint, budget_bytes, began, scratch_id;
    sm_path scratch;
} header;

/* What a work folder's scratch is called in a folder that the job names. */
static sm_phrase scratch_name(const char *work)
{
    sm_phrase name;
    snprintf(name.text, sizeof name.text, "slabmill-scratch-%016llx",
             (unsigned long long)sm_hash_text(0, work));
    return name;
}

sm_status sm_area_path(const char *path, sm_path *area, sm_error *err)
{
    const char *name = sm_last_part(path);
    if (sm_is_address(path)) {
        sm_path here;
        SM_TRY(sm_path_resolve(".", &here, err));
        return sm_path_print(area, err, "%s/.%.100s.%016llx.slabmill", here.text, name,
                             (unsigned long long)sm_hash_text(0, path));
    }
    if (strlen(name) < 200)
        return sm_path_print(area, err, "%s/.%s.slabmill", sm_path_parent(path).text, name);
    return sm_path_print(area, err, "%s/.%016llx.slabmill", sm_path_parent(path).text,
                         (unsigned long long)sm_hash_text(0, name));
}

sm_status sm_journal_locate(sm_journal *j, const char *path, uint64_t key, const char *scratch,
                            sm_error *err)
{
    SM_TRY(sm_area_path(path, &j->area, err));
    SM_TRY(sm_path_print(&j->work, err, "%s/work-%016llx", j->area.text, (unsigned long long)key));
    SM_TRY(sm_path_print(&j->staged, err, "%s/staged", j->work.text));
    if (!scratch) return sm_path_print(&j->scratch, err, "%s/scratch", j->work.text);
    sm_path folder;
    SM_TRY(sm_path_resolve(scratch, &folder, err));
    return sm_path_print(&j->scratch, err, "%s/%s", folder.text, scratch_name(j->work.text).text);
}

static sm_status header_path(const char *work, sm_path *path, sm_error *err)
{
    return sm_path_print(path, err, "%s/journal", work);
}

static bool load_header(const char *work, uint32_t oldest, header *h)
{
    sm_path path;
    sm_error ignored;
    return header_path(work, &path, &ignored) == SM_OK &&
           sm_record_load_since(path.text, oldest, h, sizeof *h) &&
           memchr(h->scratch.text, 0, sizeof h->scratch.text);
}

static sm_status save_header(const sm_journal *j, uint64_t fingerprint, sm_error *err)
{
    sm_path path;
    header h = {fingerprint, j->budget_bytes, j->began, j->scratch_id, {""}};
    SM_TRY(header_path(j->work.text, &path, err));
    SM_TRY(sm_path_print(&h.scratch, err, "%s", j->scratch.text));
    return sm_record_save(path.text, &(sm_record_part){&h, sizeof h}, 1, j->resumed, err);
}

/* A copy of a work folder names the scratch of the original, which is not its own. */
static bool has_scratch_outside(const char *work, const header *h)
{
    return strcmp(sm_last_part(h->scratch.text), scratch_name(work).text) == 0;
}

sm_status sm_journal_remove(const char *work, sm_error *err)
{
    header h;
    if (load_header(work, 1, &h) && has_scratch_outside(work, &h))
        SM_TRY(sm_folder_discard(h.scratch.text, err));
    return sm_folder_discard(work, err);
}

sm_status sm_journal_path(const sm_journal *j, const char *name, sm_path *path, sm_error *err)
{
    return sm_path_print(path, err, "%s/%s", j->work.text, name);
}

/* The checkpoints of a pass that writes scratch are kept with that, so both are lost together. */
static sm_status home_of(const sm_journal *j, bool in_scratch, sm_path *home, sm_error *err)
{
    return in_scratch ? sm_path_print(home, err, "%s/%016llx", j->scratch.text,
                                      (unsigned long long)j->scratch_id)
                      : sm_path_print(home, err, "%s", j->work.text);
}

static sm_status pass_folder(const sm_journal *j, bool in_scratch, const char *kind, uint64_t key,
                             uint64_t signature, sm_path *folder, sm_error *err)
{
    sm_path home;
    SM_TRY(home_of(j, in_scratch, &home, err));
    return sm_path_print(folder, err, "%s/%s/%016llx/%016llx", home.text, kind,
                         (unsigned long long)key, (unsigned long long)signature);
}

sm_status sm_journal_drop_staged(const sm_journal *j, sm_error *err)
{
    sm_path home, folder;
    SM_TRY(sm_journal_path(j, "undo", &folder, err));
    SM_TRY(sm_folder_discard(folder.text, err));
    for (int in_scratch = 0; in_scratch < 2; in_scratch++) {
        SM_TRY(home_of(j, in_scratch, &home, err));
        SM_TRY(sm_path_print(&folder, err, "%s/in-file", home.text));
        SM_TRY(sm_folder_discard(folder.text, err));
    }
    return sm_tree_remove(j->staged.text, err);
}

sm_status sm_journal_drop_pass(const sm_journal *j, uint64_t key, uint64_t signature, sm_error *err)
{
    for (int in_scratch = 0; in_scratch < 2; in_scratch++) {
        sm_path folder;
        SM_TRY(pass_folder(j, in_scratch, "in-file", key, signature, &folder, err));
        if (!sm_path_exists(folder.text)) continue;
        SM_TRY(sm_folder_discard(folder.text, err));
        SM_TRY(sm_file_sync(sm_path_parent(folder.text).text, err));
    }
    return SM_OK;
}

/* Scratch that holds work stays where it is, whatever place the job names now. Scratch that is not
 * found is given up for good, as it will miss what happens from now on. */
static sm_status keep_scratch(sm_journal *j, const header *h, sm_error *err)
{
    sm_journal old = *j;
    sm_path home;
    old.scratch = h->scratch;
    old.scratch_id = h->scratch_id;
    if (!has_scratch_outside(j->work.text, h))
        SM_TRY(sm_journal_path(j, "scratch", &old.scratch, err));
    SM_TRY(home_of(&old, true, &home, err));
    if (sm_path_is_folder(home.text))
        *j = old;
    else
        SM_TRY(sm_folder_discard(j->scratch.text, err));
    return save_header(j, h->fingerprint, err);
}

sm_status sm_journal_open(sm_journal *j, uint64_t fingerprint, uint64_t changed, bool restart,
                          sm_error *err)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    j->attempt = j->scratch_id = sm_hash((uint64_t)getpid(), &now, sizeof now);
    j->kept = true;

    header h;
    const bool found = load_header(j->work.text, SM_JOURNAL_VERSION, &h);
    j->outdated = !found && !restart && load_header(j->work.text, 1, &h);
    j->resumed = found && !restart && h.fingerprint == fingerprint && changed <= h.began;
    j->discarded = found && !restart && !j->resumed;
    if (j->resumed) {
        j->budget_bytes = h.budget_bytes;
        j->began = h.began;
        return keep_scratch(j, &h, err);
    }
    SM_TRY(sm_journal_remove(j->work.text, err));
    SM_TRY(sm_folder_discard(j->scratch.text, err));
    SM_TRY(sm_folder_make(j->work.text, err));
    j->began = sm_tree_changed(j->work.text);
    if (j->began == UINT64_MAX) return sm_fail_errno(err, "cannot list %s", j->work.text);
    return save_header(j, fingerprint, err);
}

sm_status sm_journal_pass_folder(const sm_journal *j, uint64_t key, bool in_scratch, bool in_file,
                                 uint64_t signature, sm_path *folder, sm_error *err)
{
    return pass_folder(j, in_scratch, in_file ? "in-file" : "passes", key, signature, folder, err);
}
