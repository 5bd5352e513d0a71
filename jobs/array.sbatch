#!/bin/bash
# One job for each index:  sbatch --array=0-99 array.sbatch JOB.yaml [KEY=VALUE ...] [OPTION ...]
#
# The job file says what the index means. Tasks may add different arrays to one Zarr store:
#
#   input:
#     files: subject_${SLURM_ARRAY_TASK_ID}/rec_*.h5
#     ...
#   output:
#     path: study.zarr
#     dataset: subject_${SLURM_ARRAY_TASK_ID}/x
#
# A task that nears its time limit saves its progress and exits with status 75. Submitting its
# index again continues it.
#SBATCH --job-name=slabmill
#SBATCH --output=slabmill-%A_%a.log
#SBATCH --signal=B:USR1@300

# ---- The site's lines ----
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --ntasks=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=01:00:00
# module load openmpi hdf5
program=${SLABMILL:-slabmill}
launcher=${SLABMILL_LAUNCHER:-srun} # or mpirun, if `srun --mpi=list` shows no pmix
# ---- End of the site's lines ----

if [[ $launcher == srun ]]; then
    # Killing the other ranks as soon as one exits would hide status 75; --wait ends them later.
    launch=(srun --mpi=pmix --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit=0 --wait=60)
else
    launch=("$launcher" --bind-to none)
fi

: "${SLURM_ARRAY_TASK_ID:?is not set; submit this script with sbatch --array=FIRST-LAST}"

# The launcher takes this shell's place, so it gets the signal and passes it to the ranks.
exec "${launch[@]}" "$program" run "$@"
