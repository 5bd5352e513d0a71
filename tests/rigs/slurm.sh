#!/usr/bin/env bash
# Usage: tests/rigs/slurm.sh COMMAND...
#
# Runs a command beside a one-node Slurm of its own. The daemons bind every address, so they live
# in a network namespace that has only loopback. Needs the privilege to make namespaces.
#
# A bash command may call `finish JOB_ID`, which waits for a job and prints its exit statuses, and
# `await COMMAND...`, which repeats a command until it succeeds.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
[[ ${1-} == --inside ]] || exec unshare --net --mount --uts "$0" --inside "$@"
shift

rig=$(mktemp -d /tmp/slurm-rig.XXXXXX) # short, as it holds sockets
daemons=()

await() {
    local deadline=$((SECONDS + 90))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2; return 1; }
        sleep 0.1
    done
}

node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader "$@" 2>/dev/null) ]]; }

finish() {
    await queue_is_empty --jobs="$1" || return
    scontrol show job "$1" | sed -n 's/.* ExitCode=\([0-9]*:[0-9]*\).*/\1/p'
}

stop() {
    local status=$?
    set +e
    ((status == 0)) || tail -n 20 "$rig"/*.log >&2
    if ((${#daemons[@]} == 3)); then
        scancel --user=root && await queue_is_empty
    fi
    kill -KILL "${daemons[@]}"
    wait "${daemons[@]}" 2>/dev/null
    rm -rf "$rig"
    exit "$status"
}

configure() {
    mkdir "$rig"/{state,spool,tmp}
    cat >"$rig/slurm.conf" <<END
ClusterName=rig
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
MailProg=/bin/true
# A requeued job waits for its credential to expire.
AuthInfo=socket=$rig/munge.sock,cred_expire=5
StateSaveLocation=$rig/state
SlurmdSpoolDir=$rig/spool
TmpFS=$rig/tmp
SlurmctldPidFile=$rig/slurmctld.pid
SlurmdPidFile=$rig/slurmd.pid
ProctrackType=proctrack/linuxproc
DefMemPerCPU=500
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=rig Nodes=ALL Default=YES
END
    unset "${!SLURM_@}" "${!SBATCH_@}"
    export SLURM_CONF=$rig/slurm.conf TMPDIR=$rig/tmp
    export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
    export OMPI_MCA_mpi_yield_when_idle=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}

start() {
    "$@" >"$rig/$1.log" 2>&1 &
    daemons+=($!)
}

trap stop EXIT
trap 'exit 143' TERM INT
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, getaddrinfo finds no address
hostname localhost
mount -t tmpfs tmpfs /dev/shm # rigs that run side by side have the same job ids
configure

mungekey --create --keyfile="$rig/munge.key"
start munged --foreground --force --key-file="$rig/munge.key" --socket="$rig/munge.sock" \
    --pid-file="$rig/munged.pid" --seed-file="$rig/munged.seed"
await test -S "$rig/munge.sock"
start slurmctld -D
start slurmd -D -N localhost
await node_is_idle

export -f await queue_is_empty finish
timeout 120 "$@"
