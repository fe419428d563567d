#!/usr/bin/env bash
# The baseline for an upgrade: the commands of kubeadm's upgrade guide, for one node after the other. The programs
# are downloaded, since the lab's nodes have no packages of them. Arguments: the lab's ssh command, and the release.
set -euo pipefail
ssh=$1 release=v$2

on() {
    "$ssh" -n -o ControlMaster=auto -o ControlPersist=30m "$1" sudo "${@:2}"
}

# As an operator would, it asks again if the API server is restarting.
kubectl() {
    for _ in {1..120}; do
        on cp1 kubectl --kubeconfig /etc/kubernetes/admin.conf "$@" && return
        sleep 1
    done
    return 1
}

install_program() {
    local url="http://198.51.100.10/release/$release/bin/linux/\$(dpkg --print-architecture)/$2"
    on "$1" "sh -c 'cd /usr/local/bin && curl -fsS -o .new $url && chmod +x .new && mv .new $2'"
}

# The lab has no registry and no CoreDNS, so these checks are off for upgrade.yml too.
ignored=--ignore-preflight-errors=ImagePull,CreateJob
for node in cp1 cp2 cp3 w1 w2; do
    install_program $node kubeadm
    if [[ $node == cp1 ]]; then
        on $node kubeadm upgrade apply "$release" --yes $ignored,CoreDNSUnsupportedPlugins,CoreDNSMigration
    else
        on $node kubeadm upgrade node $ignored
    fi
    kubectl drain $node --ignore-daemonsets
    install_program $node kubelet
    install_program $node kubectl
    on $node "sh -c 'systemctl daemon-reload && systemctl restart kubelet'"
    kubectl uncordon $node
done
kubectl wait --timeout=240s nodes --all "--for=jsonpath={.status.nodeInfo.kubeletVersion}=$release"
kubectl wait --timeout=240s nodes --all --for=condition=Ready
