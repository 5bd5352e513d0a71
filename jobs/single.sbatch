#!/bin/bash
# One large job:  sbatch single.sbatch JOB.yaml [KEY=VALUE ...] [OPTION ...]
#
# Five minutes before its time limit the job saves its progress and exits with status 75.
# Submitting it again continues it.
#SBATCH --job-name=slabmill
#SBATCH --output=slabmill-%j.log
#SBATCH --signal=B:USR1@300

# ---- The site's lines ----
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --ntasks=64
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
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

# The launcher takes this shell's place, so it gets the signal and passes it to the ranks.
exec "${launch[@]}" "$program" run "$@"
