#include "run/journal.h"

#include "base/checked.h"
#include "run/record.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    uint64_t fingerprint, budget_bytes;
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

sm_status sm_folder_discard(const char *path, sm_error *err)
{
    sm_path aside;
    SM_TRY(sm_path_print(&aside, err, "%s~", path));
    SM_TRY(sm_tree_remove(aside.text, err));
    if (!sm_path_exists(path)) return SM_OK;
    /* On a full disk even a rename can fail, and the space matters more. */
    return sm_tree_remove(sm_file_rename(path, aside.text, err) == SM_OK ? aside.text : path, err);
}

static sm_status header_path(const char *work, sm_path *path, sm_error *err)
{
    return sm_path_print(path, err, "%s/journal", work);
}

static bool load_header(const char *work, header *h)
{
    sm_path path;
    sm_error ignored;
    return header_path(work, &path, &ignored) == SM_OK && sm_record_load(path.text, h, sizeof *h) &&
           memchr(h->scratch.text, 0, sizeof h->scratch.text);
}

static sm_status save_header(const sm_journal *j, uint64_t fingerprint, sm_error *err)
{
    sm_path path;
    header h = {.fingerprint = fingerprint, .budget_bytes = j->budget_bytes};
    SM_TRY(header_path(j->work.text, &path, err));
    SM_TRY(sm_path_print(&h.scratch, err, "%s", j->scratch.text));
    return sm_record_save(path.text, &(sm_record_part){&h, sizeof h}, 1, false, err);
}

/* A copy of a work folder names the scratch of the original, which is not its own. */
static bool has_scratch_outside(const char *work, const header *h)
{
    return strcmp(sm_last_part(h->scratch.text), scratch_name(work).text) == 0;
}

sm_status sm_journal_remove(const char *work, sm_error *err)
{
    header h;
    if (load_header(work, &h) && has_scratch_outside(work, &h))
        SM_TRY(sm_folder_discard(h.scratch.text, err));
    return sm_folder_discard(work, err);
}

static sm_status visit_for_time(void *user, const char *path, const char *name, sm_error *err)
{
    uint64_t *newest = user;
    (void)name, (void)err;
    *newest = sm_max(*newest, sm_tree_changed(path));
    return SM_OK;
}

uint64_t sm_tree_changed(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0) return 0;
    uint64_t newest = (uint64_t)about.st_ctim.tv_sec * 1000000000 + (uint64_t)about.st_ctim.tv_nsec;
    sm_error ignored;
    return !S_ISDIR(about.st_mode) ||
                   sm_folder_each(path, visit_for_time, &newest, &ignored) == SM_OK
               ? newest
               : UINT64_MAX;
}

sm_status sm_journal_path(const sm_journal *j, const char *name, sm_path *path, sm_error *err)
{
    return sm_path_print(path, err, "%s/%s", j->work.text, name);
}

static sm_status pass_folder(const char *home, const char *kind, uint64_t key, uint64_t signature,
                             sm_path *folder, sm_error *err)
{
    return sm_path_print(folder, err, "%s/%s/%016llx/%016llx", home, kind, (unsigned long long)key,
                         (unsigned long long)signature);
}

sm_status sm_journal_drop_staged(const sm_journal *j, sm_error *err)
{
    const char *const folders[][2] = {
        {j->work.text, "undo"}, {j->work.text, "in-file"}, {j->scratch.text, "in-file"}};
    for (size_t i = 0; i < SM_COUNT(folders); i++) {
        sm_path folder;
        SM_TRY(sm_path_print(&folder, err, "%s/%s", folders[i][0], folders[i][1]));
        SM_TRY(sm_folder_discard(folder.text, err));
    }
    return sm_tree_remove(j->staged.text, err);
}

sm_status sm_journal_drop_pass(const sm_journal *j, uint64_t key, uint64_t signature, sm_error *err)
{
    const char *const homes[] = {j->work.text, j->scratch.text};
    for (size_t i = 0; i < SM_COUNT(homes); i++) {
        sm_path folder;
        SM_TRY(pass_folder(homes[i], "in-file", key, signature, &folder, err));
        if (!sm_path_exists(folder.text)) continue;
        SM_TRY(sm_folder_discard(folder.text, err));
        SM_TRY(sm_file_sync(sm_path_parent(folder.text).text, err));
    }
    return SM_OK;
}

/* Scratch that holds work stays where it is, whatever place the job names now. */
static sm_status keep_scratch(sm_journal *j, const header *h, sm_error *err)
{
    sm_path old = h->scratch;
    if (strcmp(old.text, j->scratch.text) == 0) return SM_OK;
    if (!has_scratch_outside(j->work.text, h)) SM_TRY(sm_journal_path(j, "scratch", &old, err));
    if (sm_path_is_folder(old.text))
        j->scratch = old;
    else
        SM_TRY(sm_folder_discard(j->scratch.text, err));
    return save_header(j, h->fingerprint, err);
}

sm_status sm_journal_open(sm_journal *j, uint64_t fingerprint, uint64_t changed, bool restart,
                          sm_error *err)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    j->attempt = sm_hash((uint64_t)getpid(), &now, sizeof now);
    j->kept = true;

    header h;
    sm_path path;
    SM_TRY(header_path(j->work.text, &path, err));
    const bool found = load_header(j->work.text, &h);
    j->resumed =
        found && !restart && h.fingerprint == fingerprint && changed <= sm_tree_changed(path.text);
    j->discarded = found && !restart && !j->resumed;
    if (j->resumed) {
        j->budget_bytes = h.budget_bytes;
        return keep_scratch(j, &h, err);
    }
    SM_TRY(sm_journal_remove(j->work.text, err));
    SM_TRY(sm_folder_discard(j->scratch.text, err));
    SM_TRY(sm_folder_make(j->work.text, err));
    return save_header(j, fingerprint, err);
}

sm_status sm_journal_pass_folder(const sm_journal *j, uint64_t key, const sm_pass *pass,
                                 sm_path *folder, sm_error *err)
{
    const bool in_file = pass->member && sm_sink_for(pass->format)->one_file;
    return pass_folder(sm_pass_writes_scratch(pass) ? j->scratch.text : j->work.text,
                       in_file ? "in-file" : "passes", key, sm_pass_signature(pass), folder, err);
}

sm_status sm_journal_shed(const sm_journal *j, uint64_t key, sm_error *err)
{
    static const char *const kinds[] = {"passes", "in-file"};
    for (size_t i = 0; i < SM_COUNT(kinds); i++) {
        sm_path folder;
        SM_TRY(sm_path_print(&folder, err, "%s/%s/%016llx", j->scratch.text, kinds[i],
                             (unsigned long long)key));
        SM_TRY(sm_folder_discard(folder.text, err));
    }
    return SM_OK;
}
