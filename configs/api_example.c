/* Runs two jobs at once, each on half of the ranks, through slabmill's C API.
 *
 *   mpicc api_example.c $(pkg-config --cflags --libs slabmill) -o api_example
 *   mpirun -n 4 ./api_example
 */
#include <slabmill.h>

#include <stdio.h>

static const char job_text[] = "input:\n"
                               "  generate: {distribution: normal, shape: [8, 50000]}\n"
                               "steps:\n"
                               "  - center: {axis: 1}\n"
                               "statistics:\n"
                               "  std: {axis: 1}\n"
                               "output: {dataset: x, overwrite: true}\n";

static void show_progress(void *user, const sm_progress *progress)
{
    printf("half %d: pass %d of %d, %.0f%%\n", *(const int *)user, progress->pass, progress->passes,
           100 * progress->fraction);
}

static sm_status make_job(int half, sm_job **job, sm_error *err)
{
    sm_status status = sm_job_parse(job_text, job, err);
    if (status == SM_OK) status = sm_job_set(*job, "input.generate.seed", half ? "1" : "0", err);
    if (status == SM_OK)
        status = sm_job_set(*job, "output.path", half ? "half_1.zarr" : "half_0.zarr", err);
    return status;
}

/* Collective over `comm`. */
static sm_status run_half(int half, MPI_Comm comm)
{
    sm_job *job = NULL;
    sm_error err;
    const sm_options options = {.progress = show_progress, .user = &half};

    /* Every rank makes the same job from the same text, so all succeed or all fail. */
    sm_status status = make_job(half, &job, &err);
    if (status == SM_OK) status = sm_run(job, comm, &options, &err);
    sm_job_free(job);

    int rank;
    MPI_Comm_rank(comm, &rank);
    if (rank == 0) printf("half %d: %s\n", half, status == SM_OK ? "done" : err.message);
    return status;
}

int main(int argc, char **argv)
{
    int provided, rank;
    sm_prepare_mpi();
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &comm);
    const sm_status status = run_half(rank % 2, comm);
    MPI_Comm_free(&comm);

    MPI_Finalize();
    return (int)status;
}
