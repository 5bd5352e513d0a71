/* Where the values of a pass go: to the arrays of the staged output, or to be compared with those
 * of the published one, and to scratch. */
#pragma once

#include "exec/scratch.h"
#include "exec/worker.h"
#include "run/compare.h"
#include "run/passes.h"

/* Starts zeroed but for the first three. */
typedef struct {
    const sm_execution *run;
    const sm_pass *pass;
    const sm_comm *team; /* the ranks that work on the pass */

    struct sm_output_sink {
        sm_sink *file; /* or NULL */
        sm_comparison comparison;
        sm_scratch_writer scratch;
    } * outputs;
    bool opened;
    sm_write_mode mode; /* the files' strictest; any but independent takes rounds */
} sm_sinks;

/* Collective. Close takes the status so far, which all ranks share, and gives the last. What was
 * written to one file is then on the disk, if the pass is `journaled`. */
sm_status sm_sinks_open(sm_sinks *sinks, sm_error *err);
sm_status sm_sinks_close(sm_sinks *sinks, bool journaled, sm_status status, sm_error *err);

/* Local. Makes those of a step's writes that take no round. */
sm_status sm_sinks_write(sm_sinks *sinks, const sm_write *writes, size_t count, bool to_files,
                         bool to_scratch, sm_error *err);

/* Collective. One round of the others: the first for each output, or the mirrored ones. */
sm_status sm_sinks_write_round(sm_sinks *sinks, const sm_write *writes, size_t count, bool mirrored,
                               sm_error *err);

/* Local. The digest of the files that were finished since the last call. */
uint64_t sm_sinks_take_digest(sm_sinks *sinks);

/* Local. Lets other hosts see what is in scratch. */
sm_status sm_sinks_flush_scratch(sm_sinks *sinks, sm_error *err);

/* Local. Whether the pass writes to an output that is one file, and whether it changes its
 * metadata. */
bool sm_pass_writes_one_file(const sm_execution *run, const sm_pass *pass);
bool sm_pass_endangers_file(const sm_execution *run, const sm_pass *pass);

sm_sink_spec sm_sink_spec_for(const sm_execution *run, const sm_comm *comm, const sm_pass *pass,
                              size_t output);
