#!/usr/bin/env bash
# Usage: tests/rigs/two_hosts.sh PROGRAM [ARGUMENT ...]
#
# Runs an MPI program with RANKS_PER_HOST ranks (default 1) on each of two hosts, hosta and hostb:
# network namespaces joined by a link of their own, which vanish with this script. They share the
# file system. Needs the privilege to make namespaces.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
[[ ${1-} == --inside ]] || exec unshare --net --mount "$0" --inside "$@"
shift

rig=$(mktemp -d)
trap 'rm -rf "$rig"' EXIT
printf '127.0.0.1 localhost\n10.77.0.1 hosta\n10.77.0.2 hostb\n' >"$rig/hosts"
mount -t tmpfs tmpfs /run
mount --bind "$rig/hosts" /etc/hosts

ip netns add hosta
ip netns add hostb
ip link add eth0 netns hosta type veth peer name eth0 netns hostb
ip -n hosta address add 10.77.0.1/24 dev eth0
ip -n hostb address add 10.77.0.2/24 dev eth0
for host in hosta hostb; do
    ip -n "$host" link set eth0 up
    ip -n "$host" link set lo up
done

# Stands in for ssh.
cat >"$rig/enter" <<'END'
#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts bash -c "hostname $host; $*"
END
chmod +x "$rig/enter"

agent=plm_ssh_agent
[[ $(mpirun --version) != *"Open MPI) 4."* ]] || agent=plm_rsh_agent
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
each=${RANKS_PER_HOST:-1}
"$rig/enter" hosta exec timeout 120 mpirun --mca "$agent" "$rig/enter" \
    --host "hosta:$each,hostb:$each" -n $((2 * each)) \
    --bind-to none --mca pml ob1 --mca btl tcp,self "${@@Q}"
