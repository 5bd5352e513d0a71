/* Temporaries in scratch, in the folder of the pass that writes them. All local.
 *
 * Each unit of that pass has pages of its own, so no page has two writers. Its tiles follow one
 * another there, each as the pieces that the first reader's tiles cut it into. So the writer moves
 * whole tiles, and that reader whole pieces. */
#pragma once

#include "base/file.h"
#include "plan/program.h"

/* A temporary is spread over this many files, so that writers seldom wait for one another. */
enum { SM_SCRATCH_FILES = 16 };

/* Starts zeroed. */
typedef struct {
    bool open;
    int fd;
    sm_path path;
    sm_bytes buffer; /* its `size` bytes belong at `offset` */
    uint64_t offset;
} sm_scratch_writer;

/* Visits the files that a temporary lacks. A writer makes none, as one that was removed would come
 * back with holes. */
sm_status sm_scratch_each_missing(const char *folder, const sm_temporary *temporary,
                                  sm_folder_visit *visit, void *user, sm_error *err);

/* `values` is one of the writer's tiles. */
sm_status sm_scratch_write(sm_scratch_writer *writer, const sm_kernels *kernels,
                           const sm_temporary *temporary, const sm_slab *values, sm_error *err);

/* Closes the file, which lets other hosts see what was written. Gives `status` if that is a failure
 * already. Writing may go on afterwards. */
sm_status sm_scratch_close(sm_scratch_writer *writer, sm_status status, sm_error *err);

/* `to` has the picks' counts. */
sm_status sm_scratch_read(sm_reader *reader, const sm_temporary *temporary, const sm_pick *picks,
                          const sm_slab *to, sm_error *err);

/* Removes every `step`th file of a temporary from `folder`. */
sm_status sm_scratch_remove(const char *folder, const sm_temporary *temporary, int first, int step,
                            sm_error *err);
