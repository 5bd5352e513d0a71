/* The text of --help. */
#include "cli/commands.h"

static const char overview[] =
    "slabmill runs lines of NumPy and xarray on large arrays, on MPI ranks.\n"
    "It reads HDF5, netCDF, Zarr, TIFF and .npy, and writes HDF5, netCDF-4 and Zarr.\n"
    "\n"
    "Usage: [mpirun -n N] slabmill COMMAND [ARGUMENT ...]\n"
    "\n"
    "Commands:\n"
    "  run     run a job, or continue one that was interrupted\n"
    "  plan    show what a job would read, write and need, without running it\n"
    "  verify  compute a job again and compare it with its stored output\n"
    "  info    list the arrays in a file or store, or compare several\n"
    "\n"
    "Options:\n"
    "  -h, --help  show this help, or after a command, that command's\n"
    "  --version   show the versions of slabmill and its libraries\n"
    "\n"
    "Examples:\n"
    "  slabmill info rec_0.h5\n"
    "  slabmill plan job.yaml --ranks 64\n"
    "  mpirun -n 8 slabmill run job.yaml --report run.html\n"
    "  mpirun -n 8 slabmill verify job.yaml\n"
    "\n"
    "Exit status:\n"
    "  0   done\n"
    "  1   failed while running, or verify found a difference\n"
    "  2   the job or its inputs are wrong, and nothing was written\n"
    "  75  stopped by a signal, with its progress saved\n";

#define SETTING_HELP                                                            \
    "  -              in place of JOB.yaml, read the job from standard input\n" \
    "  KEY=VALUE      set a key of the job; enough of them need no job file\n"
#define REPORTING_HELP                                                            \
    "  --report FILE  write a report: FILE.json, or FILE.html with pictures\n"    \
    "  --json         print progress, messages and the report as lines of JSON\n" \
    "  -q, --quiet    show only errors and warnings\n"

static const char run[] =
    "Usage: [mpirun -n N] slabmill run [JOB.yaml] [KEY=VALUE ...] [OPTION ...]\n"
    "\n"
    "Runs a job. The signal USR1 stops it with its progress saved, and the same\n"
    "command then continues it, on any number of ranks.\n"
    "\n" SETTING_HELP "  --overwrite    replace arrays of the same names in the output\n"
    "  --restart      discard an interrupted run instead of continuing it\n" REPORTING_HELP "\n"
    "Examples:\n"
    "  mpirun -n 8 slabmill run job.yaml\n"
    "  mpirun -n 8 slabmill run job.yaml resources.memory=2GiB --report run.html\n"
    "  slabmill run 'input.files=rec_*.h5' input.combine=concat input.axis=1 \\\n"
    "      output.path=joined.zarr 'output.chunks=[-1, 100000]'\n";

static const char verify[] =
    "Usage: [mpirun -n N] slabmill verify [JOB.yaml] [KEY=VALUE ...] [OPTION ...]\n"
    "\n"
    "Computes a job again and compares it with its stored output: moved data\n"
    "exactly, computed data within a tolerance. A difference gives exit status 1.\n"
    "\n" SETTING_HELP REPORTING_HELP "\n"
    "Examples:\n"
    "  mpirun -n 8 slabmill verify job.yaml\n"
    "  slabmill verify job.yaml output.path=copy.zarr\n";

static const char plan[] =
    "Usage: slabmill plan [JOB.yaml] [KEY=VALUE ...] [OPTION ...]\n"
    "\n"
    "Shows a job's arrays, passes, memory and the ranks it can use. It reads only\n"
    "metadata and what decides a shape, such as coordinates, and writes nothing.\n"
    "\n" SETTING_HELP "  --ranks N      plan for N ranks (default: 1)\n"
    "  --overwrite    plan as for run --overwrite\n"
    "  --json         print JSON\n"
    "\n"
    "Examples:\n"
    "  slabmill plan job.yaml --ranks 128\n"
    "  slabmill plan job.yaml resources.memory=256MiB --json\n";

static const char info[] =
    "Usage: slabmill info PATH ... [OPTION ...]\n"
    "\n"
    "Lists the arrays of a file or store with their types, axes, units and storage,\n"
    "and its coordinates with their ranges. Given several paths or a pattern, it\n"
    "lists the first and says how the others differ.\n"
    "\n"
    "  --attrs        also show all attributes\n"
    "  --json         print JSON\n"
    "\n"
    "Examples:\n"
    "  slabmill info rec_0.h5 --attrs\n"
    "  slabmill info 'day_*.nc'\n"
    "  slabmill info result.zarr --json\n";

static const char session[] =
    "Usage: slabmill session\n"
    "\n"
    "Tells the Python package the shapes and types of its lazy arrays. The package\n"
    "starts it; there is no need to.\n";

void sm_command_help(sm_command command, sm_text *out)
{
    static const char *const texts[SM_COMMAND_COUNT] = {
        [SM_COMMAND_NONE] = overview, [SM_COMMAND_RUN] = run,   [SM_COMMAND_VERIFY] = verify,
        [SM_COMMAND_PLAN] = plan,     [SM_COMMAND_INFO] = info, [SM_COMMAND_SESSION] = session};
    sm_text_print(out, "%s", texts[command]);
}
