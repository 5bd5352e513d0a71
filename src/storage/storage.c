#include "storage/storage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sm_stat stat_of(const struct stat *status)
{
    const sm_stored_kind kind = S_ISREG(status->st_mode)   ? SM_STORED_FILE
                                : S_ISDIR(status->st_mode) ? SM_STORED_FOLDER
                                                           : SM_STORED_OTHER;
    return (sm_stat){kind, (uint64_t)status->st_size, sm_status_stamp(0, status)};
}

static sm_status open_file(sm_blob *blob, sm_error *err)
{
    struct stat status;
    /* Without O_NONBLOCK, opening a named pipe would wait for its writer. */
    SM_TRY(sm_file_open(blob->path, O_RDONLY | O_NONBLOCK, &blob->fd, err));
    if (fstat(blob->fd, &status) != 0) return sm_fail_errno(err, "cannot read %s", blob->path);
    blob->stat = stat_of(&status);
    return SM_OK;
}

sm_status sm_blob_open(const char *path, sm_blob *blob, sm_error *err)
{
    *blob = (sm_blob){.path = strdup(path), .fd = -1};
    const sm_status rc = blob->path ? open_file(blob, err) : sm_fail_memory(err);
    if (rc != SM_OK) sm_blob_close(blob);
    return rc;
}

sm_status sm_blob_read(const sm_blob *blob, void *data, uint64_t bytes, uint64_t offset,
                       sm_error *err)
{
    return sm_file_read_at(blob->fd, blob->path, data, bytes, offset, err);
}

void sm_blob_hint(const sm_blob *blob, uint64_t bytes, uint64_t offset)
{
    if (bytes) posix_fadvise(blob->fd, (off_t)offset, (off_t)bytes, POSIX_FADV_WILLNEED);
}

void sm_blob_close(sm_blob *blob)
{
    if (blob->path && blob->fd >= 0) close(blob->fd);
    free(blob->path);
    *blob = (sm_blob){0};
}
