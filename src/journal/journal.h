/* The folder in which an output grows, with all that lets an interrupted run go on. Its *area*,
 * beside the output, is shared by the jobs that write to that; each has a *work* folder in it.
 * docs/cluster.md gives the layout.
 *
 * All local. One rank changes it, but for checkpoints, digests and values. */
#pragma once

#include "base/file.h"

/* Holds no pointers, so that it can be sent. */
typedef struct {
    sm_path area, work, staged, scratch;
    uint64_t attempt;    /* tells this run from earlier ones */
    uint64_t began;      /* the first attempt did, by the file server's clock */
    uint64_t scratch_id; /* tells this scratch from any that an attempt left on another node */
    uint64_t budget_bytes;
    bool kept; /* progress is recorded at all */
    bool resumed;
    bool discarded; /* the one that was there is of another job or other inputs */
    bool outdated;  /* or of an earlier version, and is discarded too */
} sm_journal;

/* `path` is the output's, resolved. The area of an address is in the working directory. */
sm_status sm_area_path(const char *path, sm_path *area, sm_error *err);

/* Sets the paths. `scratch` may be NULL. */
sm_status sm_journal_locate(sm_journal *journal, const char *path, uint64_t key,
                            const char *scratch, sm_error *err);

/* Continues the journal that is there if it has this fingerprint and began after `changed`, a
 * time in nanoseconds. Otherwise starts one with journal->budget_bytes. */
sm_status sm_journal_open(sm_journal *journal, uint64_t fingerprint, uint64_t changed, bool restart,
                          sm_error *err);

/* Removes the work folder, with the scratch that belongs to it. */
sm_status sm_journal_remove(const char *work, sm_error *err);

/* The path of `name` in the work folder. */
sm_status sm_journal_path(const sm_journal *journal, const char *name, sm_path *path,
                          sm_error *err);

/* The folder of a pass of the result with that key, which may write to scratch, and to a staged
 * output that is one file. */
sm_status sm_journal_pass_folder(const sm_journal *journal, uint64_t key, bool in_scratch,
                                 bool in_file, uint64_t signature, sm_path *folder, sm_error *err);

/* Removes the staged output, with all that vouches for values in it. */
sm_status sm_journal_drop_staged(const sm_journal *journal, sm_error *err);

/* Forgets what the pass with that signature wrote to a staged HDF5 file. */
sm_status sm_journal_drop_pass(const sm_journal *journal, uint64_t key, uint64_t signature,
                               sm_error *err);
