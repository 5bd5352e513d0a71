#!/bin/bash
# A job longer than the time limit:  sbatch requeue.sbatch JOB.yaml [KEY=VALUE ...] [OPTION ...]
#
# Five minutes before each time limit the job saves its progress and goes back into the queue,
# until it is done or fails.
#SBATCH --job-name=slabmill
#SBATCH --output=slabmill-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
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

# Only the first round may discard earlier work, or the job would never end.
arguments=()
for word; do
    [[ $word == --restart && ${SLURM_RESTART_COUNT:-0} != 0 ]] || arguments+=("$word")
done

"${launch[@]}" "$program" run "${arguments[@]}" &
child=$!
trap 'signalled=1; kill -USR1 "$child"' USR1

# A signal ends the wait, but not yet the launcher.
signalled=1
while ((signalled)); do
    signalled=0
    wait "$child"
    status=$?
done

if ((status == 75)); then
    echo "slabmill: requeueing job $SLURM_JOB_ID" >&2
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
