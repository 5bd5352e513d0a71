/* Paths, and what they lead to. */
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool sm_is_address(const char *path)
{
    return !strncmp(path, "s3://", 5) || !strncmp(path, "gs://", 5) ||
           !strncmp(path, "http://", 7) || !strncmp(path, "https://", 8);
}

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
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') length--;
    if (sm_is_address(path)) return sm_path_print(resolved, err, "%.*s", (int)length, path);
    if (realpath(path, resolved->text)) return SM_OK;
    const sm_path parent = sm_path_parent(path);
    if (errno != ENOENT || strcmp(parent.text, path) == 0)
        return sm_fail_errno(err, "cannot use %s", path);

    sm_path above, trimmed;
    SM_TRY(sm_path_resolve(parent.text, &above, err));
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

uint64_t sm_path_identity(const char *path)
{
    struct stat s;
    if (stat(path, &s) != 0) return 0;
    const uint64_t facts[] = {s.st_dev, s.st_ino};
    return sm_hash(0, facts, sizeof facts) | 1;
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

uint64_t sm_status_stamp(uint64_t hash, const struct stat *s)
{
    const int64_t facts[] = {(int64_t)s->st_ino, s->st_size,        s->st_mtim.tv_sec,
                             s->st_mtim.tv_nsec, s->st_ctim.tv_sec, s->st_ctim.tv_nsec};
    return sm_hash(hash, facts, sizeof facts);
}

uint64_t sm_path_stamp(uint64_t hash, const char *path)
{
    struct stat s;
    return stat(path, &s) == 0 ? sm_status_stamp(hash, &s) : hash;
}

uint64_t sm_path_mark(const char *path)
{
    struct stat s;
    if (stat(path, &s) != 0) return 0;
    const int64_t facts[] = {(int64_t)s.st_ino, s.st_size, s.st_mtim.tv_sec, s.st_mtim.tv_nsec};
    return sm_hash(0, facts, sizeof facts) | 1;
}
