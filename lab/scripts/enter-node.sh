#!/bin/sh
# Usage: enter-node.sh NETWORK_NAMESPACE CGROUP... -- COMMAND...
# Runs the command as PID 1 of new namespaces, whose cgroup root is the given cgroups.
set -eu

network=$1
shift
while [ "$1" != -- ]; do
    echo $$ >"$1/cgroup.procs"
    shift
done
shift
exec nsenter --net="$network" \
    unshare --mount --uts --ipc --pid --cgroup --fork --kill-child --propagation private "$@"
