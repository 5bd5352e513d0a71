/* Arrays in scratch: stores, stages and panels. Each pass has a folder for those that it makes.
 * All local. */
#pragma once

#include "base/file.h"
#include "plan/pass.h"

/* Where a store is, once its pass has run. */
typedef struct {
    sm_bytes memory;
    const char *path;
} sm_kept;

sm_origin sm_store_origin(const sm_store *store, const sm_kept *kept);
sm_status sm_store_path(const char *folder, size_t id, sm_path *path, sm_error *err);

/* A stage is spread over this many files, so that writers seldom wait for one another. */
enum { SM_STAGE_FILES = 16, SM_SCRATCH_FILES = SM_STAGE_FILES + 8 };

/* Starts zeroed but for the first two. */
typedef struct {
    const sm_kernels *kernels;
    const char *folder;
    struct {
        uint64_t number; /* 1 more than the file's, or 0 if none is open */
        int fd;
    } files[SM_SCRATCH_FILES];
    sm_bytes buffer;
} sm_scratch;

/* Closes the files, which lets other hosts see what was written. Gives `status` if that is a
 * failure already. Writing may go on afterwards. */
sm_status sm_scratch_close(sm_scratch *scratch, sm_status status, sm_error *err);

sm_status sm_store_put(sm_scratch *scratch, const sm_store *store, const sm_slab *values,
                       sm_error *err);

/* A stage holds the reading pass's tiles one after another. Each is made of the pieces that the
 * filling's tiles cut it into, so both sides move whole pieces. */
sm_status sm_stage_put(sm_scratch *scratch, const sm_pass *filling, const sm_slab *tile,
                       sm_error *err);
sm_status sm_stage_get(sm_reader *reader, const char *folder, const sm_pass *filling,
                       const sm_slab *tile, sm_error *err);

/* Removes every `step`th file of a stage, or of panels. */
sm_status sm_stage_remove(const char *folder, int first, int step, sm_error *err);

/* A panel holds all variables, as rows, for one box of observations. */
sm_status sm_panels_put(sm_scratch *scratch, const sm_pass *filling, const sm_slab *tile,
                        sm_error *err);

/* `path` is for the origin to point to. */
sm_status sm_panel_origin(const char *folder, const sm_pass *filling, uint64_t index, sm_path *path,
                          sm_origin *origin, sm_error *err);
