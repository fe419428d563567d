#!/bin/sh
# Usage: stop-pods.sh DATA_DIR
# Pods outlive the service of k3s and RKE2, and RKE2's etcd is one. Each descends from a shim in the data folder.
set -eu

family() {
    echo "$1"
    grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status | cut -d/ -f3 | while read -r child; do
        family "$child"
    done
}

[ -d "$1" ] || exit 0
data=$(readlink -f "$1")
# All are found before the first ends, since its children would lose their parent.
ids=$(for process in /proc/[0-9]*; do
    case $(readlink "$process/exe" || true) in
    "$data"/data/*/bin/containerd-shim*) family "${process#/proc/}" ;;
    esac
done)
for id in $ids; do
    # It may have ended by itself.
    kill -s KILL "$id" 2>/dev/null || true
done
