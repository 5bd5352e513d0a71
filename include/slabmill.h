/* slabmill: slice, join, rechunk and reduce large arrays on MPI ranks.
 *
 * The library never prints and never initialises MPI. It ends the process in one case only: when
 * a collective HDF5 write has failed on one rank and the others do not return from it, it passes
 * the cause to the message callback and calls MPI_Abort; or, if it is stuck itself, calls the
 * callback and _exit from a thread of its own. Calls are not thread-safe. */
#ifndef SLABMILL_H
#define SLABMILL_H

#include <mpi.h>
#include <signal.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SM_API __attribute__((visibility("default")))

/* The values are the program's exit statuses. */
typedef enum {
    SM_OK = 0,
    SM_FAILED = 1,  /* failed while running, or verification found a difference */
    SM_INVALID = 2, /* the job or its inputs are wrong; nothing was written */
    SM_STOPPED = 75 /* stopped on request; running the job again continues it */
} sm_status;

/* Filled by a call that fails. It holds no pointers, so it can be copied and sent. */
typedef struct {
    sm_status code;
    char message[8188];
} sm_error;

typedef struct sm_job sm_job;

/* Local. Makes a job from a YAML file, or from YAML text (which may be empty). */
SM_API sm_status sm_job_load(const char *path, sm_job **job, sm_error *err);
SM_API sm_status sm_job_parse(const char *text, sm_job **job, sm_error *err);

/* Local. Sets a dotted key, such as "output.chunks", to a YAML value, such as "[100, -1]". */
SM_API sm_status sm_job_set(sm_job *job, const char *key, const char *value, sm_error *err);

/* Local. Accepts NULL. */
SM_API void sm_job_free(sm_job *job);

/* Local, and needs no MPI. Reads the inputs' metadata and describes a run on `ranks` ranks as
 * JSON text, which the caller releases with free(). */
SM_API sm_status sm_plan(const sm_job *job, int ranks, char **json, sm_error *err);

typedef struct {
    const char *what;    /* what is being done, in words */
    int pass, passes;    /* counted from 1 */
    double fraction;     /* of this pass, from 0 to 1 */
    double bytes;        /* of values that all ranks have been through in this pass */
    double seconds;      /* since this pass began */
    double job_fraction; /* of the planned work of all passes and results, from 0 to 1 */
    double seconds_left; /* of the whole job; negative until it can be estimated */
} sm_progress;

typedef enum {
    SM_MESSAGE_NOTE,
    SM_MESSAGE_WARNING,
    SM_MESSAGE_FATAL /* the process ends; the only kind that comes on ranks other than 0 */
} sm_message_kind;

enum {
    SM_RUN_RESTART = 1, /* discard an interrupted run instead of continuing it */
    SM_RUN_PREVIEW = 2  /* put small samples of the results in the report */
};

/* Every member may be zero. The flags are rank 0's, and the callbacks come on rank 0. */
typedef struct {
    unsigned flags;
    void (*progress)(void *user, const sm_progress *progress);
    void (*message)(void *user, sm_message_kind kind, const char *text);
    void *user;
    const volatile sig_atomic_t *stop; /* non-zero on any rank ends the run with SM_STOPPED */
    char **report; /* on rank 0, receives the run's report as JSON text to release with free() */
} sm_options;

/* Collective over `comm`; every rank gets the same status and error. Only rank 0's job is read,
 * so the others may pass NULL. `options` may be NULL. */
SM_API sm_status sm_run(const sm_job *job, MPI_Comm comm, const sm_options *options, sm_error *err);

/* As sm_run, but compares what the job computes with its stored output. */
SM_API sm_status sm_verify(const sm_job *job, MPI_Comm comm, const sm_options *options,
                           sm_error *err);

/* Local. To be called before MPI_Init. Sets environment variables, unless they are set already,
 * that avoid known data-corrupting faults in Open MPI's I/O and shorten its start on one node. */
SM_API void sm_prepare_mpi(void);

SM_API const char *sm_version(void);

#ifdef __cplusplus
}
#endif

#endif
