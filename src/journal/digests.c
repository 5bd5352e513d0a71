#include "journal/digests.h"

#include "base/checked.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define TABLE_NAME "digests"
#define LOG_PREFIX "digests2-" /* the table alone is version 1 of the format */

enum { BATCH_ENTRIES = 1024 };

/* It needs no check of its own: a damaged one matches no file, and its unit is done again. */
typedef struct {
    uint64_t unit, slot;
} log_entry;

sm_status sm_digest_log_add(sm_digest_log *log, const char *folder, const char *writer,
                            uint64_t unit, uint64_t digest, sm_error *err)
{
    if (!log->open) {
        sm_path path;
        SM_TRY(sm_path_print(&path, err, "%s/" LOG_PREFIX "%s", folder, writer));
        SM_TRY(sm_file_open(path.text, O_WRONLY | O_CREAT, &log->fd, err));
        log->open = true;
    }
    const log_entry entry = {unit, sm_digest_as_slot(digest)};
    SM_TRY(sm_file_write_at(log->fd, folder, &entry, sizeof entry, log->bytes, err));
    log->bytes += sizeof entry;
    return SM_OK;
}

void sm_digest_log_close(sm_digest_log *log)
{
    if (log->open) close(log->fd);
    log->open = false;
}

typedef struct {
    sm_path path;
    int fd;
    uint64_t unit_count;
} table;

/* A rank's units mostly follow one another, and each such run takes one write. */
static sm_status fill_slots(const table *t, const log_entry *entries, size_t count, sm_error *err)
{
    uint64_t slots[BATCH_ENTRIES];
    for (size_t first = 0, run; first < count; first += sm_max(run, 1)) {
        const uint64_t unit = entries[first].unit;
        for (run = 0; first + run < count && entries[first + run].unit == unit + run &&
                      unit + run < t->unit_count;
             run++)
            slots[run] = entries[first + run].slot;
        SM_TRY(sm_file_write_at(t->fd, t->path.text, slots, run * sizeof *slots,
                                unit * sizeof *slots, err));
    }
    return SM_OK;
}

static sm_status merge_log(void *user, const char *path, const char *name, sm_error *err)
{
    if (strncmp(name, LOG_PREFIX, strlen(LOG_PREFIX)) != 0) return SM_OK;
    int fd;
    SM_TRY(sm_file_open(path, O_RDONLY, &fd, err));
    log_entry entries[BATCH_ENTRIES];
    const uint64_t total = sm_path_bytes(path) / sizeof *entries; /* a kill may cut the last */
    sm_status rc = SM_OK;
    for (uint64_t done = 0; rc == SM_OK && done < total; done += BATCH_ENTRIES) {
        const size_t count = sm_min(BATCH_ENTRIES, total - done);
        rc = sm_file_read_at(fd, path, entries, count * sizeof *entries, done * sizeof *entries,
                             err);
        if (rc == SM_OK) rc = fill_slots(user, entries, count, err);
    }
    close(fd);
    return rc == SM_OK ? sm_tree_remove(path, err) : rc;
}

sm_status sm_digests_merge(const char *folder, uint64_t unit_count, sm_error *err)
{
    table t = {.unit_count = unit_count};
    SM_TRY(sm_path_print(&t.path, err, "%s/" TABLE_NAME, folder));
    SM_TRY(sm_file_open(t.path.text, O_WRONLY | O_CREAT, &t.fd, err));
    return sm_file_close(t.fd, t.path.text, sm_folder_each(folder, merge_log, &t, err), err);
}

/* NFS may remember that the name was not there, but asks its server before it creates one. */
sm_status sm_digests_open(const char *folder, int *fd, sm_error *err)
{
    sm_path path;
    SM_TRY(sm_path_print(&path, err, "%s/" TABLE_NAME, folder));
    return sm_file_open(path.text, O_RDONLY | O_CREAT, fd, err);
}

uint64_t sm_digests_slot(int fd, uint64_t unit)
{
    uint64_t slot;
    return pread(fd, &slot, sizeof slot, (off_t)(unit * sizeof slot)) == sizeof slot ? slot : 0;
}
