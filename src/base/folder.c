/* Folders, with all that is in them. */
#include "base/checked.h"
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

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

sm_disk sm_disk_of(const char *path)
{
    const sm_disk unknown = {0, UINT64_MAX, UINT64_MAX};
    struct stat about;
    struct statvfs disk;
    if (sm_is_address(path)) return unknown;
    if (stat(path, &about) == 0 && statvfs(path, &disk) == 0)
        return disk.f_blocks ? (sm_disk){about.st_dev, sm_mul(disk.f_bavail, disk.f_frsize),
                                         sm_mul(disk.f_blocks, disk.f_frsize)}
                             : unknown;
    const sm_path parent = sm_path_parent(path);
    return strcmp(parent.text, path) != 0 ? sm_disk_of(parent.text) : unknown;
}

uint64_t sm_disk_free_bytes(const char *path)
{
    return sm_disk_of(path).free_bytes;
}
