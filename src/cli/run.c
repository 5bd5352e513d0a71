/* The `run` and `verify` commands: signals, the life of MPI, and rank 0's messages. */
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/events.h"
#include "cli/fields.h"
#include "cli/launcher.h"
#include "cli/progress.h"
#include "cli/report/file.h"
#include "cli/summary.h"
#include "format/hdf5/library.h"

#include <stdlib.h>

typedef struct {
    const sm_arguments *args;
    sm_display display;
} audience;

static volatile sig_atomic_t stop_requested;

static void request_stop(int signal_number)
{
    (void)signal_number;
    stop_requested = 1;
}

static void handle_signals(void)
{
    struct sigaction action = {.sa_handler = request_stop, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    /* A limit on file size should fail a write, and a closed log should not end the job. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
}

static void start_libraries(void)
{
    sm_prepare_mpi();
    sm_hdf5_start_before_mpi();
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
}

static void on_progress(void *user, const sm_progress *progress)
{
    audience *to = user;
    if (to->args->quiet) return;
    if (to->args->json)
        sm_event_progress(progress);
    else
        sm_display_update(&to->display, progress);
}

static void on_message(void *user, sm_message_kind kind, const char *text)
{
    static const char *const labels[] = {
        [SM_MESSAGE_NOTE] = "", [SM_MESSAGE_WARNING] = "warning: ", [SM_MESSAGE_FATAL] = "error: "};
    audience *to = user;
    if (kind == SM_MESSAGE_NOTE && to->args->quiet) return;
    sm_display_clear(&to->display);
    if (to->args->json && kind != SM_MESSAGE_FATAL)
        sm_event_message(kind, text);
    else
        sm_console_say(labels[kind], text);
}

/* Collective. Gives every rank the status of rank 0, and holds them until rank 0 has one. */
static sm_status follow_rank_0(sm_status status)
{
    int code = (int)status;
    MPI_Bcast(&code, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return (sm_status)code;
}

static sm_status prepare(const sm_arguments *args, sm_job **job, sm_error *err)
{
    SM_TRY(sm_arguments_load_job(args, job, err));
    return args->report ? sm_report_prepare(args->report, args->path, err) : SM_OK;
}

/* Collective. */
static sm_status execute(const sm_arguments *args, const sm_job *job, char **report, sm_error *err)
{
    audience to = {args, sm_display_make(job ? sm_launcher_terminal_columns() : 0)};
    sm_options options = {.progress = on_progress,
                          .message = on_message,
                          .user = &to,
                          .stop = &stop_requested,
                          .report = report};
    if (args->restart) options.flags |= SM_RUN_RESTART;
    if (args->report && sm_report_is_html(args->report)) options.flags |= SM_RUN_PREVIEW;
    const sm_status rc = args->command == SM_COMMAND_RUN
                             ? sm_run(job, MPI_COMM_WORLD, &options, err)
                             : sm_verify(job, MPI_COMM_WORLD, &options, err);
    sm_display_clear(&to.display);
    return rc;
}

static sm_status conclude(const sm_arguments *args, const char *text, sm_error *err)
{
    json_t *report;
    SM_TRY(sm_fields_parse(text, &report, err));
    if (args->json)
        sm_event_report(report);
    else if (!args->quiet)
        sm_summary_print(report);
    const sm_status rc = args->report ? sm_report_save(args->report, text, report, err) : SM_OK;
    if (rc != SM_OK)
        sm_error_prefix(err, "the job is done, but its report is not");
    else if (args->report && !args->quiet)
        sm_console_say("the report is in ", args->report);
    json_decref(report);
    return rc;
}

/* Collective. */
static sm_status run_on_world(const sm_arguments *args, sm_status rc, sm_error *err)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sm_job *job = NULL;
    char *report = NULL;
    if (rank == 0 && rc == SM_OK) rc = prepare(args, &job, err);
    rc = follow_rank_0(rc);
    if (rc == SM_OK) rc = execute(args, job, &report, err);
    if (rank == 0 && rc == SM_OK) rc = conclude(args, report, err);
    if (rank == 0 && rc != SM_OK) sm_console_say(rc == SM_STOPPED ? "" : "error: ", err->message);
    free(report);
    sm_job_free(job);
    /* The first rank to exit with a failure has the launcher kill the rest. */
    return follow_rank_0(rc);
}

sm_status sm_command_run(const sm_arguments *args, sm_status parsed, sm_error *err)
{
    handle_signals();
    if (sm_launcher_prepare(err) != SM_OK) return sm_launcher_refuse(err);
    start_libraries();
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const sm_status rc = sm_launcher_check(size, err) == SM_OK ? run_on_world(args, parsed, err)
                                                               : sm_launcher_refuse(err);
    MPI_Finalize();
    return rc;
}
