#!/usr/bin/env bash
# Usage: jobs/local.sh [JOB.yaml] [KEY=VALUE ...] [OPTION ...]
#
# Installs what is missing, builds slabmill and runs a job on this machine. Without a job it makes
# sample files in ./samples and runs configs/preprocess.yaml on them, which writes to ./out.
#
#   RANKS=4               the number of ranks (default: one for each physical core)
#   SLABMILL=PROGRAM      run this program instead of building one
#   SLABMILL_STACK=conda  build on conda-forge's libraries, not the system's
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$(readlink -f "$0")")/setup.sh"

physical_cores() {
    local allowed cores
    allowed=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
    cores=$(lscpu --parse=core,socket 2>/dev/null | grep -v '^#' | sort -u | wc -l) || cores=0
    echo $((cores > 0 && cores < allowed ? cores : allowed))
}

make_samples() {
    local n
    for n in 0 1 2 3; do
        [[ -e samples/rec_$n.h5 ]] && continue
        say "making samples/rec_$n.h5"
        "$program" run --quiet "output.path=samples/rec_$n.h5" output.dataset=x \
            "input.generate={distribution: integers, low: -2000, high: 2000, seed: $n,
                             shape: [16, 100000], dtype: int16}"
    done
}

if [[ ${1-} == -h || ${1-} == --help ]]; then
    sed -n '2,/^set /s/^# \?//p' "$0"
    exit
fi

if [[ -n ${SLABMILL-} ]]; then
    program=$SLABMILL
elif [[ -f $root/meson.build ]]; then
    set_up_stack
    build_target=src/slabmill
    build "$root/build$build_suffix" --buildtype=release
    program=$root/build$build_suffix/src/slabmill
else
    program=$root/../../bin/slabmill # this is the copy in share/slabmill/jobs
fi

allow_mpirun_as_root
if [[ $# == 0 || $1 == -* ]]; then
    make_samples
    set -- "$root/configs/preprocess.yaml" --overwrite "$@"
fi
exec mpirun -n "${RANKS:-$(physical_cores)}" --oversubscribe --bind-to none "$program" run "$@"
