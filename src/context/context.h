/* What one call of the API holds on each rank, and how it talks to its caller. */
#pragma once

#include "catalog/faults.h"
#include "catalog/named.h"
#include "comm/pulse.h"
#include "context/pace.h"
#include "job/placement.h"

#include <jansson.h>

typedef enum { SM_TO_PLAN, SM_TO_RUN, SM_TO_VERIFY } sm_purpose;

typedef enum {
    SM_TIME_SCAN,
    SM_TIME_READ,
    SM_TIME_COMPUTE,
    SM_TIME_WRITE,
    SM_TIME_WAIT,
    SM_TIME_PUBLISH,
    SM_TIME_COUNT
} sm_time;

/* A task farm: ranks that each work through whole batches of results alone. */
typedef struct {
    sm_pulse pulse;
    const char *what;
    double began;
    sm_portion portion;            /* of the job, that all its batches are */
    uint64_t total, done, current; /* bytes: of all ranks, of this one so far, and of its batch */
} sm_farm;

typedef struct {
    sm_purpose purpose;
    sm_comm world;
    int ranks; /* to plan for */
    sm_options options;
    sm_abort_handler on_abort;

    sm_arena arena;
    sm_spec spec;
    sm_files files; /* of the key `input` */
    uint64_t scan_began_ns;

    sm_catalog catalog; /* of all those files, unless the job runs once for each */
    sm_named_inputs named;
    uint64_t allowed_bytes; /* a rank's share of the memory that the job may have */

    sm_kernels kernels;
    sm_reader reader;
    sm_farm *farm;      /* or NULL */
    sm_portion portion; /* that is being worked on: of the job, or in a farm of the batch */
    sm_pace pace;

    sm_notes notes, told;
    sm_faults differences; /* that verifying has found */
    double seconds[SM_TIME_COUNT];
    sm_time phase;
    double phase_began, phase_waited;
    uint64_t written_bytes;
    bool progress_lost; /* a stop could not save what this rank had done of a pass */
    json_t *pass_times; /* on rank 0 */
} sm_context;

/* Local. */
sm_scan_options sm_context_scan_options(sm_context *context);

/* Collective. Scans some files of the key `input` into an empty catalog. */
sm_status sm_context_scan(sm_context *context, const sm_comm *comm, sm_files files,
                          sm_catalog *catalog, sm_error *err);

/* Local. Where the results of one dataset and file of `input` go. Without that key, `input` is
 * NULL. */
sm_status sm_context_place(const sm_context *context, const sm_input *input, uint64_t file,
                           sm_arena *arena, sm_placements *placements, sm_error *err);

/* Local. Counts the time from now on, less that spent waiting, as `phase`. */
void sm_context_enter(sm_context *context, sm_time phase);

/* Local and quick. SM_STOPPED if the caller, or a rank that works alone like this one, asks. */
sm_status sm_context_check_stop(sm_context *context, sm_error *err);
sm_status sm_fail_stopped(const sm_context *context, sm_error *err);

/* Local. Only rank 0's are heard. */
void sm_context_note(const sm_context *context, const char *format, ...) SM_PRINTF(2, 3);
void sm_context_progress(sm_context *context, const sm_progress *progress);

/* Local. Passes on the progress of all ranks that work alone. */
void sm_context_farm_progress(sm_context *context);

/* Collective over the world. Passes on the warnings of all ranks, each once. */
void sm_context_tell_warnings(sm_context *context);
