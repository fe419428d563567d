#!/bin/sh
# Usage: enter-node.sh CGROUP... -- COMMAND...
# Runs as PID 1 of a node, and becomes the command, whose cgroup root is the given cgroups.
# Only this process enters them. Its parent is out of the node's reach, and a v2 cgroup that
# holds a process cannot pass controllers on.
set -eu

while [ "$1" != -- ]; do
    echo $$ >"$1/cgroup.procs"
    shift
done
shift
exec unshare --cgroup "$@"
