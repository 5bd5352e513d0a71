/* What the environment tells of the mpirun or srun that started this process. All local. */
#pragma once

#include "base/error.h"

/* This process's number among those started together; 0 without a launcher. */
int sm_launcher_rank(void);

/* Before MPI_Init. Fails if srun started several tasks that have no means to find each other,
 * and lets a lone process in a Slurm step start as one rank. */
sm_status sm_launcher_prepare(sm_error *err);

/* After MPI_Init. Fails if MPI connected fewer processes than the launcher started. */
sm_status sm_launcher_check(int world_size, sm_error *err);

/* Shows, once, an error that every process has found without MPI, and gives its status. */
sm_status sm_launcher_refuse(const sm_error *err);

/* The width of the terminal at which a person reads standard error, or 0 if there is none. */
int sm_launcher_terminal_columns(void);
