/* Where stored bytes come from: a file system, or an object store at an address (sm_is_address).
 * Readers of formats use these calls, and none of the system's. Every call is local, and every
 * failure names the path. */
#pragma once

#include "base/file.h"
#include "base/text.h"

#include <errno.h>

typedef enum {
    SM_STORED_NOTHING,
    SM_STORED_FILE,
    SM_STORED_FOLDER,
    SM_STORED_OTHER
} sm_stored_kind;

typedef struct {
    sm_stored_kind kind;
    bool link; /* in a listing: the rest is of its target */
    uint64_t bytes;
    uint64_t stamp;      /* changes when a file does */
    uint64_t changed_ns; /* when it last did, by our clock */
    uint64_t identity;   /* the same by whatever link it is reached; 0 in an object store */
    uint64_t mark;       /* of an object: the sm_path_mark of the file that it is an upload of */
} sm_stat;

/* Gives SM_STORED_NOTHING for what is not there. In an object store that goes for folders too. */
sm_status sm_storage_stat(const char *path, sm_stat *stat, sm_error *err);

/* Like sm_path_exists, sm_path_stamp and sm_file_load. */
bool sm_storage_exists(const char *path);
uint64_t sm_storage_stamp(uint64_t hash, const char *path);
sm_status sm_storage_load(const char *path, uint64_t limit, sm_bytes *content, sm_error *err);

/* Says that a file will be opened soon, for its first bytes or only for its stat. */
void sm_storage_hint(const char *path, bool content);

/* Calls `visit` for each entry of a folder, until one fails. A deep listing has the files at any
 * depth instead, with names that may hold slashes, and enters no linked folder. Gives SM_INVALID
 * where an object store cannot list. */
typedef sm_status sm_storage_visit(void *user, const char *path, const char *name, const sm_stat *,
                                   sm_error *);
sm_status sm_storage_list(const char *folder, bool deep, sm_storage_visit *visit, void *user,
                          sm_error *err);

/* A file that is open for reading. Starts zeroed, which is closed. */
typedef struct {
    char *path;
    sm_stat stat; /* when it was opened */
    int fd;       /* -1 for an object */
    bool keyed;   /* it was opened by its key, and messages leave its name to the caller */
} sm_blob;

/* A folder opens too, as its `stat` shows. After a failure the blob is closed. */
sm_status sm_blob_open(const char *path, sm_blob *blob, sm_error *err);

/* Reads exactly `bytes` bytes; a file that ends early is a failure. */
sm_status sm_blob_read(const sm_blob *blob, void *data, uint64_t bytes, uint64_t offset,
                       sm_error *err);

/* Says that those bytes will be read soon, after all that were hinted before. */
void sm_blob_hint(const sm_blob *blob, uint64_t bytes, uint64_t offset);

/* Moves an open blob to a new owner. */
static inline sm_blob sm_blob_take(sm_blob *blob)
{
    const sm_blob taken = *blob;
    *blob = (sm_blob){0};
    return taken;
}

/* Accepts a closed one. */
void sm_blob_close(sm_blob *blob);

/* A folder of many files, which are known by their keys and may be absent. Starts zeroed but for
 * its path. Once used it is held, so that a rename cannot hide the rest. */
typedef struct {
    const char *path;
    bool held;
    int fd;
} sm_folder;

/* The bytes of a file that will be read first; it may have fewer. An object is opened by asking for
 * them, so that a chunk costs one request. */
typedef struct {
    uint64_t bytes;
    bool at_end;
    bool kept; /* they may be read again */
} sm_opening;

/* A file that is not there opens as SM_STORED_NOTHING. The caller's message names the file. */
sm_status sm_folder_open(sm_folder *folder, const char *key, sm_opening opening, sm_blob *blob,
                         sm_error *err);
void sm_folder_hint(sm_folder *folder, const char *key, sm_opening opening);

/* When a file or folder in it last changed, a link counting with its target; 0 if it is absent. */
sm_status sm_folder_changed(sm_folder *folder, const char *key, uint64_t *changed_ns,
                            sm_error *err);
void sm_folder_close(sm_folder *folder);

/* The rest concerns object stores only, and costs nothing until an address is used. */

/* Put around a whole run. A wait for a troubled store ends once `*stop` is set; may be NULL. */
void sm_storage_begin(const volatile sig_atomic_t *stop);
void sm_storage_end(void);

/* What reading from object stores holds of a rank's budget, and what writing to one does. */
uint64_t sm_storage_memory_bytes(uint64_t budget_bytes);
void sm_storage_set_budget(uint64_t budget_bytes);

/* Sends for all that was hinted. Gives whether objects are being read and there is room for more.
 */
bool sm_storage_wants_hints(void);

/* Drops what was hinted and not read. */
void sm_storage_drop_hints(void);

/* Drops all that is known of objects, so that the next look at one is fresh. */
void sm_storage_forget(void);

/* Whether an errno says that the disk or its server failed, and nothing about the file. */
static inline bool sm_is_disk_failure(int code)
{
    return code == EIO || code == ESTALE || code == ETIMEDOUT;
}

/* Many callers, and HDF5 itself, take a failed read for "not there". So the first failure of a
 * store or a disk is remembered. Both give `status`, but the second only if there has been none. */
sm_status sm_storage_remember(sm_status status, const sm_error *err);
sm_status sm_storage_check(sm_status status, sm_error *err);
bool sm_storage_has_failed(void);

/* Whether there is an object with content at an address. A refusal counts as none, as that is how
 * many servers answer for a folder. */
bool sm_storage_has_object(const char *address);

/* Appends each address that matches a pattern, with its NUL. */
sm_status sm_storage_match(const char *pattern, sm_text *addresses, sm_error *err);
