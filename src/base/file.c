#include "base/file.h"

#include "base/access.h"
#include "base/checked.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

sm_status sm_file_open(const char *path, int flags, int *fd, sm_error *err)
{
    *fd = open(path, flags | O_CLOEXEC, 0666);
    if (*fd >= 0) return SM_OK;
    return sm_fail_errno(err, "cannot %s %s", flags & O_CREAT ? "create" : "open", path);
}

sm_status sm_file_close(int fd, const char *path, sm_status status, sm_error *err)
{
    if (fd < 0 || close(fd) == 0 || status != SM_OK) return status;
    return sm_fail_errno(err, "cannot write %s", path);
}

sm_status sm_file_read_at(int fd, const char *path, void *data, uint64_t bytes, uint64_t offset,
                          sm_error *err)
{
    for (uint64_t done = 0; done < bytes;) {
        const ssize_t got = pread(fd, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (got == 0) return sm_fail(err, SM_FAILED, "%s is cut short", path);
        if (got < 0 && errno != EINTR) return sm_fail_errno(err, "cannot read %s", path);
        if (got > 0) done += (uint64_t)got;
    }
    return SM_OK;
}

sm_status sm_file_write_at(int fd, const char *path, const void *data, uint64_t bytes,
                           uint64_t offset, sm_error *err)
{
    for (uint64_t done = 0; done < bytes;) {
        const ssize_t put =
            pwrite(fd, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (put == 0) errno = ENOSPC;
        if (put <= 0 && errno != EINTR) return sm_fail_errno(err, "cannot write %s", path);
        if (put > 0) done += (uint64_t)put;
    }
    return SM_OK;
}

static sm_status read_to_end(int fd, const char *path, uint64_t limit, sm_bytes *content,
                             sm_error *err)
{
    struct stat status;
    if (fstat(fd, &status) != 0) return sm_fail_errno(err, "cannot read %s", path);
    const bool sized = S_ISREG(status.st_mode) && status.st_size > 0;
    const uint64_t most = sized ? (uint64_t)status.st_size : limit + 1;
    if (!sized || most <= limit) {
        SM_TRY(sm_bytes_reserve(content, most + 1, err));
        content->size = 0;
        for (ssize_t got = 1; got != 0 && content->size < most;) {
            got = read(fd, content->data + content->size, most - content->size);
            if (got < 0 && errno != EINTR) return sm_fail_errno(err, "cannot read %s", path);
            if (got > 0) content->size += (uint64_t)got;
        }
        content->data[content->size] = '\0';
        if (content->size <= limit) return SM_OK;
    }
    return sm_fail(err, SM_FAILED, "%s is larger than the limit of %s", path,
                   sm_show_bytes(limit).text);
}

sm_status sm_file_load(const char *path, uint64_t limit, sm_bytes *content, sm_error *err)
{
    int fd;
    SM_TRY(sm_file_open(path, O_RDONLY, &fd, err));
    const sm_status rc = read_to_end(fd, path, limit, content, err);
    close(fd);
    return rc;
}

sm_status sm_file_save(const char *path, const void *data, uint64_t bytes, sm_error *err)
{
    int fd;
    SM_TRY(sm_file_open(path, O_WRONLY | O_CREAT | O_TRUNC, &fd, err));
    return sm_file_close(fd, path, sm_file_write_at(fd, path, data, bytes, 0, err), err);
}

/* The kernel may share the blocks, or copy them on the server. If it will not, they are ours. */
static sm_status copy_some(int in, const char *from, int out, const char *to, uint64_t *done,
                           uint64_t bytes, sm_bytes *piece, sm_error *err)
{
    const ssize_t put = piece->data ? 0 : copy_file_range(in, NULL, out, NULL, 64 * SM_MIB, 0);
    const uint64_t at = *done, size = put > 0 ? (uint64_t)put : sm_min(SM_MIB, bytes - at);
    *done += size;
    if (put > 0) return SM_OK;
    SM_TRY(sm_bytes_reserve(piece, SM_MIB, err));
    SM_TRY(sm_file_read_at(in, from, piece->data, size, at, err));
    return sm_file_write_at(out, to, piece->data, size, at, err);
}

sm_status sm_file_copy(const char *from, const char *to, const volatile sig_atomic_t *stop,
                       sm_notes *notes, sm_error *err)
{
    int in, out = -1;
    sm_bytes piece = {0};
    SM_TRY(sm_file_open(from, O_RDONLY, &in, err));
    sm_status rc = sm_file_open(to, O_WRONLY | O_CREAT | O_TRUNC, &out, err);
    if (rc == SM_OK) rc = sm_access_copy(from, to, true, notes, err);
    for (uint64_t done = 0, bytes = sm_path_bytes(from); rc == SM_OK && done < bytes;)
        rc = stop && *stop ? sm_fail(err, SM_STOPPED, "stopped while copying %s", from)
                           : copy_some(in, from, out, to, &done, bytes, &piece, err);
    sm_bytes_free(&piece);
    close(in);
    return sm_file_close(out, to, rc, err);
}

/* NFS takes this for a lock of bytes, which needs the file open for reading. */
bool sm_file_keep_writers_out(const char *path, int *fd)
{
    *fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (*fd < 0 || flock(*fd, LOCK_SH | LOCK_NB) == 0) return true;
    const bool held = errno == EWOULDBLOCK;
    close(*fd);
    *fd = -1;
    return !held;
}

sm_status sm_file_rename(const char *from, const char *to, sm_error *err)
{
    return rename(from, to) == 0 ? SM_OK : sm_fail_errno(err, "cannot rename %s to %s", from, to);
}

static sm_status sync_path(const char *path, bool file_system, sm_error *err)
{
    int fd;
    SM_TRY(sm_file_open(path, O_RDONLY, &fd, err));
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    const bool synced = (!file_system || syncfs(fd) == 0) && (fsync(fd) == 0 || errno == EINVAL);
    return sm_file_close(fd, path, synced ? SM_OK : sm_fail_errno(err, "cannot sync %s", path),
                         err);
}

sm_status sm_file_sync(const char *path, sm_error *err)
{
    return sync_path(path, false, err);
}

void sm_file_start_sync(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    close(fd);
}

/* One call for the file system costs far less than one for each file and folder. */
sm_status sm_tree_sync(const char *path, sm_error *err)
{
    return sync_path(path, true, err);
}
