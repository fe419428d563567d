#!/usr/bin/env bash
# The baseline for one more worker, as kubeadm's guide adds it. Arguments: the lab's ssh command, and the node.
set -euo pipefail
ssh=$1 node=$2

on() {
    "$ssh" -n -o ControlMaster=auto -o ControlPersist=30m "$1" sudo "${@:2}"
}

on "$node" "$(on cp1 kubeadm token create --print-join-command)"
on cp1 kubectl --kubeconfig /etc/kubernetes/admin.conf wait --for=condition=Ready --timeout=240s "node/$node"
