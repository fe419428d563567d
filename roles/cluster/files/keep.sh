#!/bin/sh
# Usage: keep.sh save FOLDER [PATH...], or keep.sh restore FOLDER
# `kubeadm reset` also deletes what the operator put in kubeadm's folders: a CA, kube-vip's manifest, an audit policy.
# Copies wait in FOLDER until the host is a complete member.
set -eu
verb=$1 kept=$2
shift 2

copy() {
    mkdir -p "${2%/*}"
    # The kubelet passes over a name with a dot in front.
    cp -p "$1" "${2%/*}/.draft"
    mv "${2%/*}/.draft" "$2"
}

if [ "$verb" = save ]; then
    install -d -m 700 "$kept"
    for path; do
        [ ! -e "$path" ] || find -H "$path" -type f
    done | while read -r file; do
        case $file in
        */manifests/etcd.yaml | */manifests/kube-apiserver.yaml) ;;
        */manifests/kube-controller-manager.yaml | */manifests/kube-scheduler.yaml) ;;
        /etc/kubernetes/manifests/* | /etc/kubernetes/pki/*) copy "$file" "$kept$file" ;;
        esac
    done
else
    find "$kept" -type f ! -name .draft | while read -r file; do
        [ -e "${file#"$kept"}" ] || copy "$file" "${file#"$kept"}"
    done
fi
