#include "cli/launcher.h"

#include "base/text.h"
#include "cli/console.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static int number_from(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    return text && *text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* The innermost launcher comes first: mpirun's ranks inherit Slurm's variables. */
static int mpi_rank(void)
{
    return number_from("OMPI_COMM_WORLD_RANK",
                       number_from("PMIX_RANK", number_from("PMI_RANK", -1)));
}

int sm_launcher_rank(void)
{
    return mpi_rank() >= 0 ? mpi_rank() : number_from("SLURM_PROCID", 0);
}

/* `srun --pty bash` describes all its tasks to the one shell in which commands are typed. */
static bool typed_in_srun_shell(void)
{
    return getenv("SLURM_PTY_PORT") && number_from("SLURM_PROCID", 0) == 0 &&
           number_from("SLURM_TASK_PID", 0) != getpid();
}

static int processes_started(void)
{
    const int tasks = number_from("PMI_SIZE", number_from("SLURM_STEP_NUM_TASKS", 1));
    return number_from("OMPI_COMM_WORLD_SIZE", typed_in_srun_shell() ? 1 : tasks);
}

sm_status sm_launcher_check(int world_size, sm_error *err)
{
    const int started = processes_started();
    if (world_size > 1 || started <= 1) return SM_OK;
    return sm_fail(err, SM_INVALID,
                   "%d processes were started, but they are not connected, so each would run the "
                   "whole job as rank 0; use srun --mpi=pmix (see srun --mpi=list), or the mpirun "
                   "of the MPI that slabmill was built with",
                   started);
}

sm_status sm_launcher_prepare(sm_error *err)
{
#ifdef OPEN_MPI
    /* In a Slurm step that offers no process manager, Open MPI 4 aborts in MPI_Init, unless it is
     * kept from noticing the step. */
    if (getenv("SLURM_STEP_ID") && mpi_rank() < 0) {
        SM_TRY(sm_launcher_check(1, err));
        unsetenv("SLURM_STEP_ID");
    }
#endif
    (void)err;
    return SM_OK;
}

sm_status sm_launcher_refuse(const sm_error *err)
{
    /* A launcher kills all processes when one fails, so the one that speaks gets a head start. */
    if (sm_launcher_rank() == 0)
        sm_console_say("error: ", err->message);
    else
        sleep(1);
    return err->code;
}

static int columns_of(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0) return 0;
    return size.ws_col ? size.ws_col : 80;
}

/* mpirun gives its ranks a pipe, and copies from that to its own standard error. */
static int columns_of_mpirun(void)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/2", (int)getppid());
    struct stat ours, theirs;
    if (fstat(STDERR_FILENO, &ours) != 0 || !S_ISFIFO(ours.st_mode)) return 0;
    if (stat(path, &theirs) != 0 || !S_ISCHR(theirs.st_mode)) return 0;
    const int fd = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return 0;
    const int columns = columns_of(fd);
    close(fd);
    return columns;
}

int sm_launcher_terminal_columns(void)
{
    const bool batch = getenv("SLURM_JOB_ID") && sm_same_text(getenv("ENVIRONMENT"), "BATCH");
    if (batch || !getenv("TERM") || sm_same_text(getenv("TERM"), "dumb")) return 0;
    if (isatty(STDERR_FILENO)) return columns_of(STDERR_FILENO);
    return getenv("OMPI_COMM_WORLD_RANK") ? columns_of_mpirun() : 0;
}
