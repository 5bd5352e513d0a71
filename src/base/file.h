/* Files and folders. Every failure names its path and the system's reason. */
#pragma once

#include "base/bytes.h"
#include "base/notes.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    char text[PATH_MAX];
} sm_path;

/* Whether it names something in an object store: s3://, gs://, http:// or https://. */
bool sm_is_address(const char *path);

/* Formats a path; fails if it is too long. */
sm_status sm_path_print(sm_path *path, sm_error *err, const char *format, ...) SM_PRINTF(3, 4);

/* The folder that holds `path`: "." for a bare name. */
sm_path sm_path_parent(const char *path);

/* The absolute path, with links resolved as far as it exists. An address only loses its last
 * slashes. */
sm_status sm_path_resolve(const char *path, sm_path *resolved, sm_error *err);

/* Whether resolved `path` is `folder` or lies below it. */
bool sm_path_within(const char *path, const char *folder);

/* Whether anything has that name, a dangling link too. */
bool sm_path_exists(const char *path);
bool sm_path_is_folder(const char *path);

/* The inode that `path` leads to, or 0. Unlike the device, it is the same from every host. */
uint64_t sm_path_inode(const char *path);

/* A hash of the device and the inode that `path` leads to, or 0. It holds on one host. */
uint64_t sm_path_identity(const char *path);

/* Whether both lead to one file or folder. */
bool sm_path_same(const char *a, const char *b);

/* The size of a file, or 0. */
uint64_t sm_path_bytes(const char *path);

/* Folds the identity, size and times of a file into `hash`; a missing file leaves it alone. */
uint64_t sm_path_stamp(uint64_t hash, const char *path);
uint64_t sm_status_stamp(uint64_t hash, const struct stat *status);

/* Like a stamp, but a rename leaves it as it is. 0 for a missing file. */
uint64_t sm_path_mark(const char *path);

sm_status sm_file_open(const char *path, int flags, int *fd, sm_error *err);

/* Closes a file that was written, which is when network file systems report errors. Gives
 * `status` if that is a failure already. Accepts -1. */
sm_status sm_file_close(int fd, const char *path, sm_status status, sm_error *err);

/* These move exactly `bytes` bytes; a file that ends early is a failure. */
sm_status sm_file_read_at(int fd, const char *path, void *data, uint64_t bytes, uint64_t offset,
                          sm_error *err);
sm_status sm_file_write_at(int fd, const char *path, const void *data, uint64_t bytes,
                           uint64_t offset, sm_error *err);

/* Reads a whole file or pipe of at most `limit` bytes. A NUL follows the `size` bytes read. */
sm_status sm_file_load(const char *path, uint64_t limit, sm_bytes *content, sm_error *err);

/* Creates or truncates a file and writes it. */
sm_status sm_file_save(const char *path, const void *data, uint64_t bytes, sm_error *err);

/* Copies a file's content and access (base/access.h) to a new file. Gives SM_STOPPED soon after
 * `*stop` is set; `stop` may be NULL. */
sm_status sm_file_copy(const char *from, const char *to, const volatile sig_atomic_t *stop,
                       sm_notes *notes, sm_error *err);

/* Takes the lock that HDF5's readers take, until `*fd` is closed. Gives false if a writer has it.
 * Where there is no such file or no such lock, `*fd` is -1. */
bool sm_file_keep_writers_out(const char *path, int *fd);

sm_status sm_file_rename(const char *from, const char *to, sm_error *err);

/* Puts a file's data, or a folder's entries, on the disk. */
sm_status sm_file_sync(const char *path, sm_error *err);

/* Starts to, without waiting. Any failure is left for the sync to find. */
void sm_file_start_sync(const char *path);

/* Puts all that lies below a folder on the disk. */
sm_status sm_tree_sync(const char *path, sm_error *err);

/* Makes a folder and any that are missing above it. */
sm_status sm_folder_make(const char *path, sm_error *err);

/* Calls `visit` with the path and name of each entry, until one fails. */
typedef sm_status sm_folder_visit(void *user, const char *path, const char *name, sm_error *err);
sm_status sm_folder_each(const char *path, sm_folder_visit *visit, void *user, sm_error *err);

/* Removes a file, or a folder with all in it, following no link. Nothing there is a success. */
sm_status sm_tree_remove(const char *path, sm_error *err);

/* Renames whatever is at `path` to `aside`, its name with a tilde, in place of any such. */
sm_status sm_folder_set_aside(const char *path, sm_path *aside, sm_error *err);

/* Removes a folder so that no part of it is seen after a kill. */
sm_status sm_folder_discard(const char *path, sm_error *err);

/* When a file, or anything below a folder, last changed, in nanoseconds; UINT64_MAX if a folder
 * cannot be listed. */
uint64_t sm_tree_changed(const char *path);

typedef struct {
    uint64_t device, free_bytes, total_bytes;
} sm_disk;

/* The file system that holds `path`, or will. Sizes that are not known are UINT64_MAX. */
sm_disk sm_disk_of(const char *path);
uint64_t sm_disk_free_bytes(const char *path);
