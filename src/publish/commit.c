#include "publish/commit.h"

#include "journal/record.h"
#include "publish/lock.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    uint64_t format, old_stamp, count;
} commit_head;

/* The name follows. */
typedef struct {
    uint64_t inode, replace, shared, name_bytes;
} commit_item;

/* A program that has the file open for writing would go on with the one that we replace. */
static sm_status lock_file(const char *path, int *fd, sm_error *err)
{
    if (sm_file_keep_writers_out(path, fd)) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "another program has %s open for writing; close it there, or choose another "
                   "output.path",
                   path);
}

sm_status sm_commit_check_idle(const char *path, sm_error *err)
{
    int fd = -1;
    if (!sm_path_is_folder(path)) SM_TRY(lock_file(path, &fd, err));
    if (fd >= 0) close(fd);
    return SM_OK;
}

static sm_status publish(const sm_output *output, uint64_t old_stamp, const sm_staged_array *arrays,
                         size_t count, sm_error *err)
{
    const sm_sink_ops *ops = sm_sink_for(output->format);
    if (!ops->one_file || !sm_path_exists(output->staged))
        return ops->publish(output, arrays, count, err);
    int fd;
    SM_TRY(lock_file(output->path, &fd, err));
    const sm_status rc =
        sm_path_stamp(0, output->path) == old_stamp
            ? ops->publish(output, arrays, count, err)
            : sm_fail(err, SM_INVALID,
                      "%s was changed while the job was running, and was left as it is",
                      output->path);
    if (fd >= 0) close(fd);
    return rc;
}

sm_status sm_commit(const sm_journal *journal, const sm_output *output, uint64_t old_stamp,
                    const sm_staged_array *arrays, size_t count, sm_error *err)
{
    sm_path path;
    sm_text content = {0};
    SM_TRY(sm_journal_path(journal, "commit", &path, err));
    sm_text_append(&content, &(commit_head){output->format, old_stamp, count}, sizeof(commit_head));
    for (const sm_staged_array *r = arrays; r < arrays + count; r++) {
        sm_text_append(&content, &(commit_item){r->inode, r->replace, r->shared, strlen(r->name)},
                       sizeof(commit_item));
        sm_text_append(&content, r->name, strlen(r->name));
    }
    /* One rename needs no record that outlasts a crash. */
    const bool one_step = sm_sink_for(output->format)->one_file ||
                          (!sm_is_address(output->path) && !sm_path_exists(output->path));
    sm_status rc = sm_text_check(&content, err);
    if (rc == SM_OK)
        rc = sm_record_save(path.text, &(sm_record_part){content.data, content.size}, 1, !one_step,
                            err);
    sm_text_free(&content);
    return rc == SM_OK ? publish(output, old_stamp, arrays, count, err) : rc;
}

void sm_commit_withdraw(const sm_journal *journal)
{
    sm_path path;
    sm_error ignored;
    if (sm_journal_path(journal, "commit", &path, &ignored) == SM_OK) unlink(path.text);
}

/* A name must lead to a place inside the output. */
static bool stays_inside(const char *name)
{
    for (const char *part = name; *name; part += strcspn(part, "/") + 1) {
        const size_t length = strcspn(part, "/");
        if (length <= 2 && strncmp(part, "..", length) == 0) return false;
        if (!part[length]) break;
    }
    return true;
}

static sm_status fail_damaged(const sm_record *record, sm_error *err)
{
    return sm_fail(err, SM_INVALID, "%s is damaged", record->path);
}

static sm_status read_array(sm_record *record, sm_arena *arena, sm_staged_array *array,
                            sm_error *err)
{
    commit_item item;
    char *name;
    if (record->left < sizeof item) return fail_damaged(record, err);
    SM_TRY(sm_record_read(record, &item, sizeof item, err));
    if (item.name_bytes > record->left) return fail_damaged(record, err);
    SM_TRY(SM_NEW(arena, name, item.name_bytes + 1, err));
    SM_TRY(sm_record_read(record, name, item.name_bytes, err));
    *array = (sm_staged_array){name, item.inode, item.replace, item.shared};
    return stays_inside(name) ? SM_OK : fail_damaged(record, err);
}

static sm_status replay(sm_record *record, sm_output *output, sm_arena *arena, sm_error *err)
{
    commit_head head;
    sm_staged_array *arrays = NULL;
    size_t count = 0;
    if (record->left < sizeof head) return fail_damaged(record, err);
    SM_TRY(sm_record_read(record, &head, sizeof head, err));
    if (head.format < SM_FORMAT_HDF5 || head.format > SM_FORMAT_ZARR3)
        return fail_damaged(record, err);
    while (count < head.count) {
        SM_TRY(SM_PUSH(arena, arrays, count, err));
        SM_TRY(read_array(record, arena, &arrays[count - 1], err));
    }
    output->format = (sm_format)head.format;
    return publish(output, head.old_stamp, arrays, count, err);
}

static sm_status recover_one(void *user, const char *work, const char *name, sm_error *err)
{
    sm_output output = *(const sm_output *)user;
    sm_path path, staged;
    sm_record record;
    if (strncmp(name, "work-", 5) != 0) return SM_OK;
    if (strchr(name, '~')) return sm_tree_remove(work, err);
    SM_TRY(sm_path_print(&path, err, "%s/commit", work));
    SM_TRY(sm_path_print(&staged, err, "%s/staged", work));
    if (!sm_record_open_since(&record, path.text, 1)) return SM_OK;
    sm_arena arena = {0};
    output.staged = staged.text;
    const sm_status rc = replay(&record, &output, &arena, err);
    sm_record_close(&record);
    sm_arena_free(&arena);
    if (rc == SM_INVALID)
        sm_warn(output.notes, "an interrupted job's result is dropped: %s", err->message);
    return rc == SM_FAILED ? rc : sm_journal_remove(work, err);
}

sm_status sm_commit_recover(const char *resolved, bool force, sm_notes *notes, sm_error *err)
{
    sm_path area;
    sm_lock lock;
    SM_TRY(sm_area_path(resolved, &area, err));
    if (!sm_path_is_folder(area.text)) return SM_OK;
    /* Without locks, a live owner is all that we can learn of; the run will meet it again. */
    const sm_status locked = sm_lock_commit_alone(&lock, area.text, force, resolved, err);
    if (locked != SM_OK) return locked == SM_INVALID ? SM_OK : locked;
    const sm_status rc =
        sm_folder_each(area.text, recover_one, &(sm_output){.path = resolved, .notes = notes}, err);
    sm_lock_release(&lock);
    return rc;
}
