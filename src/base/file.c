#include "base/file.h"

#include "base/checked.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

sm_status sm_path_print(sm_path *path, sm_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(path->text, sizeof path->text, format, args);
    va_end(args);
    if (length >= 0 && length < PATH_MAX) return SM_OK;
    return sm_fail(err, SM_INVALID, "the path %.80s... is too long", path->text);
}

sm_path sm_path_parent(const char *path)
{
    size_t length = strnlen(path, PATH_MAX - 1);
    while (length > 1 && path[length - 1] == '/') length--;
    while (length > 0 && path[length - 1] != '/') length--;
    while (length > 1 && path[length - 1] == '/') length--;
    sm_path parent;
    snprintf(parent.text, sizeof parent.text, "%.*s", length ? (int)length : 1,
             length ? path : ".");
    return parent;
}

sm_status sm_path_resolve(const char *path, sm_path *resolved, sm_error *err)
{
    if (realpath(path, resolved->text)) return SM_OK;
    const sm_path parent = sm_path_parent(path);
    if (errno != ENOENT || strcmp(parent.text, path) == 0)
        return sm_fail_errno(err, "cannot use %s", path);

    sm_path above, trimmed;
    SM_TRY(sm_path_resolve(parent.text, &above, err));
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') length--;
    SM_TRY(sm_path_print(&trimmed, err, "%.*s", (int)length, path));
    const char *name = sm_last_part(trimmed.text);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
        *resolved = name[1] ? sm_path_parent(above.text) : above;
        return SM_OK;
    }
    /* A ".." after a missing folder can lead back to something that exists. */
    SM_TRY(sm_path_print(resolved, err, "%s/%s", above.text[1] ? above.text : "", name));
    if (realpath(resolved->text, above.text)) *resolved = above;
    return SM_OK;
}

bool sm_path_within(const char *path, const char *folder)
{
    if (strcmp(folder, "/") == 0) return path[0] == '/';
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

bool sm_path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool sm_path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

uint64_t sm_path_inode(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool sm_path_same(const char *a, const char *b)
{
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

uint64_t sm_path_bytes(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

uint64_t sm_path_stamp(uint64_t hash, const char *path)
{
    struct stat s;
    if (stat(path, &s) != 0) return hash;
    const int64_t facts[] = {(int64_t)s.st_ino, s.st_size,        s.st_mtim.tv_sec,
                             s.st_mtim.tv_nsec, s.st_ctim.tv_sec, s.st_ctim.tv_nsec};
    return sm_hash(hash, facts, sizeof facts);
}

uint64_t sm_path_mark(const char *path)
{
    struct stat s;
    if (stat(path, &s) != 0) return 0;
    const int64_t facts[] = {(int64_t)s.st_ino, s.st_size, s.st_mtim.tv_sec, s.st_mtim.tv_nsec};
    return sm_hash(0, facts, sizeof facts) | 1;
}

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

static sm_status copy_owner(int in, const char *from, int out, const char *to, sm_error *err)
{
    struct stat status;
    if (fstat(in, &status) != 0) return sm_fail_errno(err, "cannot read %s", from);
    if (fchmod(out, status.st_mode & 07777) != 0) return sm_fail_errno(err, "cannot write %s", to);
    /* Only root may give a file away, but a member of its group may keep that. */
    if (fchown(out, status.st_uid, status.st_gid) != 0)
        (void)!fchown(out, (uid_t)-1, status.st_gid);
    return SM_OK;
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
                       sm_error *err)
{
    int in, out = -1;
    sm_bytes piece = {0};
    SM_TRY(sm_file_open(from, O_RDONLY, &in, err));
    sm_status rc = sm_file_open(to, O_WRONLY | O_CREAT | O_TRUNC, &out, err);
    if (rc == SM_OK) rc = copy_owner(in, from, out, to, err);
    for (uint64_t done = 0, bytes = sm_path_bytes(from); rc == SM_OK && done < bytes;)
        rc = stop && *stop ? sm_fail(err, SM_STOPPED, "stopped while copying %s", from)
                           : copy_some(in, from, out, to, &done, bytes, &piece, err);
    sm_bytes_free(&piece);
    close(in);
    return sm_file_close(out, to, rc, err);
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

/* One call for the file system costs far less than one for each file and folder. */
sm_status sm_tree_sync(const char *path, sm_error *err)
{
    return sync_path(path, true, err);
}

sm_status sm_folder_make(const char *path, sm_error *err)
{
    /* Another job may remove an empty folder between any two of these calls. */
    for (int tries = 1; mkdir(path, 0777) != 0; tries++) {
        const int cause = errno;
        if (sm_path_is_folder(path)) break;
        errno = cause;
        if ((cause != ENOENT && cause != EEXIST) || tries == 5)
            return sm_fail_errno(err, "cannot make the folder %s", path);
        if (cause != ENOENT) continue;
        const sm_path parent = sm_path_parent(path);
        if (strcmp(parent.text, path) != 0) SM_TRY(sm_folder_make(parent.text, err));
    }
    return SM_OK;
}

sm_status sm_folder_each(const char *path, sm_folder_visit *visit, void *user, sm_error *err)
{
    DIR *folder = opendir(path);
    if (!folder) return sm_fail_errno(err, "cannot list %s", path);
    sm_status rc = SM_OK;
    while (rc == SM_OK) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            if (errno) rc = sm_fail_errno(err, "cannot list %s", path);
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        sm_path inner;
        rc = sm_path_print(&inner, err, "%s/%s", path, entry->d_name);
        if (rc == SM_OK) rc = visit(user, inner.text, entry->d_name, err);
    }
    closedir(folder);
    return rc;
}

static sm_status remove_entry(void *user, const char *path, const char *name, sm_error *err)
{
    (void)user, (void)name;
    return sm_tree_remove(path, err);
}

sm_status sm_tree_remove(const char *path, sm_error *err)
{
    if (unlink(path) == 0 || errno == ENOENT) return SM_OK;
    if (errno == EISDIR) {
        /* Another job may be removing it too. */
        const sm_status rc = sm_folder_each(path, remove_entry, NULL, err);
        if (rc != SM_OK) return sm_path_exists(path) ? rc : SM_OK;
        if (rmdir(path) == 0 || errno == ENOENT) return SM_OK;
    }
    return sm_fail_errno(err, "cannot remove %s", path);
}

sm_status sm_folder_set_aside(const char *path, sm_path *aside, sm_error *err)
{
    SM_TRY(sm_path_print(aside, err, "%s~", path));
    SM_TRY(sm_tree_remove(aside->text, err));
    return sm_path_exists(path) ? sm_file_rename(path, aside->text, err) : SM_OK;
}

sm_status sm_folder_discard(const char *path, sm_error *err)
{
    /* On a full disk even a rename can fail, and the space matters more. */
    sm_path aside;
    return sm_tree_remove(sm_folder_set_aside(path, &aside, err) == SM_OK ? aside.text : path, err);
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

uint64_t sm_disk_free_bytes(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) == 0)
        return disk.f_blocks ? sm_mul(disk.f_bavail, disk.f_frsize) : UINT64_MAX;
    const sm_path parent = sm_path_parent(path);
    return strcmp(parent.text, path) != 0 ? sm_disk_free_bytes(parent.text) : UINT64_MAX;
}
