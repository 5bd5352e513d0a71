/* The memory and cores that a rank has been given. */
#pragma once

#include "base/checked.h"

/* What MPI and the libraries take beside the budget. */
#define SM_LIBRARY_BYTES (64 * SM_MIB)

/* Local. The largest budget that Slurm, the cgroup and the node allow each of the `neighbours`
 * that share them. */
uint64_t sm_allowed_bytes(int neighbours);

int sm_allowed_cores(void);

/* The largest resident set so far. */
uint64_t sm_peak_bytes(void);
