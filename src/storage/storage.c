/* The file system's side of storage, and the choice between that and an object store. */
#include "storage/storage.h"

#include "base/checked.h"
#include "storage/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Without O_NONBLOCK, opening a named pipe would wait for its writer. */
enum { OPEN_FLAGS = O_RDONLY | O_NONBLOCK | O_CLOEXEC };

static sm_stat stat_of(const struct stat *s)
{
    const uint64_t place[] = {s->st_dev, s->st_ino};
    return (sm_stat){.kind = S_ISREG(s->st_mode)   ? SM_STORED_FILE
                             : S_ISDIR(s->st_mode) ? SM_STORED_FOLDER
                                                   : SM_STORED_OTHER,
                     .bytes = (uint64_t)s->st_size,
                     .stamp = sm_status_stamp(0, s),
                     .changed_ns =
                         (uint64_t)s->st_ctim.tv_sec * 1000000000 + (uint64_t)s->st_ctim.tv_nsec,
                     .identity = sm_hash(0, place, sizeof place) | 1};
}

sm_status sm_storage_stat(const char *path, sm_stat *found, sm_error *err)
{
    *found = (sm_stat){0};
    if (sm_is_address(path)) return sm_remote_open(path, NULL, found, err);
    struct stat status;
    if (stat(path, &status) == 0)
        *found = stat_of(&status);
    else if (errno != ENOENT && errno != ENOTDIR)
        return sm_fail_errno(err, "cannot use %s", path);
    return SM_OK;
}

/* A failure is remembered, for sm_storage_check. */
static sm_stat object_at(const char *address)
{
    sm_stat found;
    sm_error remembered;
    const sm_status rc = sm_storage_stat(address, &found, &remembered);
    errno = ENOENT;
    return rc == SM_OK && found.kind == SM_STORED_FILE ? found : (sm_stat){0};
}

bool sm_storage_exists(const char *path)
{
    return sm_is_address(path) ? object_at(path).kind == SM_STORED_FILE : sm_path_exists(path);
}

uint64_t sm_storage_stamp(uint64_t hash, const char *path)
{
    if (!sm_is_address(path)) return sm_path_stamp(hash, path);
    const uint64_t stamp = object_at(path).stamp;
    return hash && stamp ? sm_hash(hash, &stamp, sizeof stamp) : hash | stamp;
}

/* Follows a read of a file, before which errno was cleared. */
static sm_status after_read(sm_status status, const sm_error *err)
{
    return sm_is_disk_failure(errno) ? sm_storage_remember(status, err) : status;
}

sm_status sm_storage_load(const char *path, uint64_t limit, sm_bytes *content, sm_error *err)
{
    errno = 0;
    if (!sm_is_address(path)) return after_read(sm_file_load(path, limit, content, err), err);
    sm_blob blob;
    SM_TRY(sm_blob_open(path, &blob, err));
    const uint64_t bytes = blob.stat.bytes;
    sm_status rc = bytes <= limit ? sm_bytes_reserve(content, bytes + 1, err)
                                  : sm_fail(err, SM_FAILED, "%s is larger than the limit of %s",
                                            path, sm_show_bytes(limit).text);
    if (rc == SM_OK) rc = sm_blob_read(&blob, content->data, bytes, 0, err);
    if (rc == SM_OK) content->data[content->size = bytes] = '\0';
    sm_blob_close(&blob);
    return rc;
}

void sm_storage_hint(const char *path, bool content)
{
    if (sm_is_address(path))
        sm_remote_hint_opening(path, content ? NULL : &(sm_opening){.bytes = 1, .kept = true});
}

typedef struct {
    bool deep;
    size_t root_length;
    sm_storage_visit *visit;
    void *user;
} listing;

static sm_status list_entry(void *user, const char *path, const char *name, sm_error *err)
{
    (void)name;
    const listing *l = user;
    struct stat status;
    if (lstat(path, &status) != 0) return SM_OK;
    if (l->deep && S_ISDIR(status.st_mode)) return sm_folder_each(path, list_entry, user, err);
    const bool link = S_ISLNK(status.st_mode);
    sm_stat found = !link || stat(path, &status) == 0 ? stat_of(&status) : (sm_stat){0};
    found.link = link;
    return l->visit(l->user, path, path + l->root_length + 1, &found, err);
}

sm_status sm_storage_list(const char *folder, bool deep, sm_storage_visit *visit, void *user,
                          sm_error *err)
{
    if (sm_is_address(folder)) return sm_remote_list(folder, "", deep, visit, user, err);
    return sm_folder_each(folder, list_entry, &(listing){deep, strlen(folder), visit, user}, err);
}

static sm_status open_object(sm_blob *blob, const sm_opening *opening, sm_error *err)
{
    sm_stat found;
    SM_TRY(sm_remote_open(blob->path, opening, &found, err));
    blob->stat = found;
    return SM_OK;
}

static sm_status open_path(sm_blob *blob, sm_error *err)
{
    if (sm_is_address(blob->path)) {
        SM_TRY(open_object(blob, NULL, err));
        if (blob->stat.kind != SM_STORED_NOTHING) return SM_OK;
        return sm_fail(err, SM_FAILED, "cannot open %s: there is no such object", blob->path);
    }
    struct stat status;
    blob->fd = open(blob->path, OPEN_FLAGS);
    if (blob->fd < 0) return sm_fail_errno(err, "cannot open %s", blob->path);
    if (fstat(blob->fd, &status) != 0) return sm_fail_errno(err, "cannot read %s", blob->path);
    blob->stat = stat_of(&status);
    return SM_OK;
}

sm_status sm_blob_open(const char *path, sm_blob *blob, sm_error *err)
{
    *blob = (sm_blob){.path = strdup(path), .fd = -1};
    const sm_status rc = blob->path ? open_path(blob, err) : sm_fail_memory(err);
    if (rc != SM_OK) sm_blob_close(blob);
    return rc;
}

sm_status sm_blob_read(const sm_blob *blob, void *data, uint64_t bytes, uint64_t offset,
                       sm_error *err)
{
    const char *name = blob->keyed ? "the file" : blob->path;
    errno = 0;
    if (blob->fd >= 0)
        return after_read(sm_file_read_at(blob->fd, name, data, bytes, offset, err), err);
    if (sm_add(offset, bytes) > blob->stat.bytes)
        return sm_fail(err, SM_FAILED, "%s is cut short", name);
    return sm_remote_read(blob, data, bytes, offset, err);
}

void sm_blob_hint(const sm_blob *blob, uint64_t bytes, uint64_t offset)
{
    if (blob->fd < 0)
        sm_remote_hint(blob, sm_min(bytes, sm_less(blob->stat.bytes, offset)), offset);
    else if (bytes)
        posix_fadvise(blob->fd, (off_t)offset, (off_t)bytes, POSIX_FADV_WILLNEED);
}

void sm_blob_close(sm_blob *blob)
{
    if (blob->path && blob->fd >= 0) close(blob->fd);
    free(blob->path);
    *blob = (sm_blob){0};
}

static bool hold(sm_folder *folder)
{
    if (!folder->held) folder->fd = open(folder->path, O_PATH | O_CLOEXEC);
    return folder->held = folder->fd >= 0;
}

/* A file was never written, unless a link on the way to it is broken. */
static sm_status check_absent(const sm_folder *folder, char *key, sm_error *err)
{
    struct stat status;
    while (fstatat(folder->fd, key, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        char *slash = strrchr(key, '/');
        if (!slash) return SM_OK;
        *slash = '\0';
    }
    if (!S_ISLNK(status.st_mode) || fstatat(folder->fd, key, &status, 0) == 0) return SM_OK;
    return sm_fail(err, SM_FAILED, "%s is a link to something missing", key);
}

/* A file's `path` is only its key. */
static sm_status open_key(sm_folder *folder, const char *key, sm_opening opening, sm_blob *blob,
                          sm_error *err)
{
    if (sm_is_address(folder->path)) {
        sm_path address;
        SM_TRY(sm_path_print(&address, err, "%s/%s", folder->path, key));
        blob->path = strdup(address.text);
        return blob->path ? open_object(blob, &opening, err) : sm_fail_memory(err);
    }
    if (!(blob->path = strdup(key))) return sm_fail_memory(err);
    if (hold(folder)) blob->fd = openat(folder->fd, key, OPEN_FLAGS);
    if (blob->fd < 0 && folder->held && errno == ENOENT)
        return check_absent(folder, blob->path, err);
    if (blob->fd < 0) return sm_fail_errno(err, "cannot open it");
    struct stat status;
    if (fstat(blob->fd, &status) != 0) return sm_fail_errno(err, "cannot read it");
    blob->stat = stat_of(&status);
    return SM_OK;
}

sm_status sm_folder_open(sm_folder *folder, const char *key, sm_opening opening, sm_blob *blob,
                         sm_error *err)
{
    *blob = (sm_blob){.fd = -1, .keyed = true};
    sm_status rc = open_key(folder, key, opening, blob, err);
    if (rc == SM_OK && blob->stat.kind > SM_STORED_FILE)
        rc = sm_fail(err, SM_FAILED, "it is not a file");
    if (rc != SM_OK) sm_blob_close(blob);
    return rc;
}

void sm_folder_hint(sm_folder *folder, const char *key, sm_opening opening)
{
    if (sm_is_address(folder->path)) {
        sm_path address;
        sm_error ignored; /* the read will meet it again */
        if (sm_path_print(&address, &ignored, "%s/%s", folder->path, key) == SM_OK)
            sm_remote_hint_opening(address.text, &opening);
        return;
    }
    const int fd = hold(folder) ? openat(folder->fd, key, OPEN_FLAGS) : -1;
    if (fd < 0) return;
    posix_fadvise(fd, 0, 0, POSIX_FADV_WILLNEED);
    close(fd);
}

sm_status sm_folder_changed(sm_folder *folder, const char *key, uint64_t *changed_ns, sm_error *err)
{
    *changed_ns = 0;
    if (sm_is_address(folder->path)) {
        sm_blob blob;
        SM_TRY(sm_folder_open(folder, key, (sm_opening){.bytes = 1, .kept = true}, &blob, err));
        *changed_ns = blob.stat.changed_ns;
        sm_blob_close(&blob);
        return SM_OK;
    }
    if (!hold(folder)) return sm_fail_errno(err, "cannot open %s", folder->path);
    struct stat own, target;
    const bool found = fstatat(folder->fd, *key ? key : ".", &own, AT_SYMLINK_NOFOLLOW) == 0;
    const bool link = found && S_ISLNK(own.st_mode);
    if (found && (!link || fstatat(folder->fd, key, &target, 0) == 0))
        *changed_ns = sm_max(stat_of(&own).changed_ns, link ? stat_of(&target).changed_ns : 0);
    else if (link && errno == ENOENT)
        return sm_fail(err, SM_FAILED, "%s/%s is a link to something missing", folder->path, key);
    else if (errno != ENOENT)
        return sm_fail_errno(err, "cannot use %s/%s", folder->path, key);
    return SM_OK;
}

void sm_folder_close(sm_folder *folder)
{
    if (folder->held) close(folder->fd);
    folder->held = false;
}
