#!/usr/bin/env bash
# The baseline: the lab's cp1 to cp3, w1 and w2 become a cluster through nothing but kubeadm's own commands.
# The settings are those of docs/lab.md. Argument: the lab's ssh command.
set -euo pipefail
ssh=$1
token=abcdef.0123456789abcdef
key=$(printf '%064d' 1)
endpoint=198.51.100.11:6443

on() {
    "$ssh" -o ControlMaster=auto -o ControlPersist=30m "$1" sudo "${@:2}"
}

registration() {
    echo "nodeRegistration: {kubeletExtraArgs: [{name: node-ip, value: $1}]}"
}

# Arguments: the node, its address, and what more its configuration holds.
join_node() {
    on "$1" "sh -c 'cat >/run/join.yaml && kubeadm join --config /run/join.yaml'" <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery: {bootstrapToken: {apiServerEndpoint: "$endpoint", token: $token, caCertHashes: ["$ca_hash"]}}
$(registration "$2")
${3:-}
END
}

printed=$(
    on cp1 "sh -c 'cat >/run/init.yaml && kubeadm init --config /run/init.yaml --upload-certs'" <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens: [{token: $token}]
certificateKey: "$key"
localAPIEndpoint: {advertiseAddress: 198.51.100.11}
$(registration 198.51.100.11)
skipPhases: [addon/coredns]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: 1.34.3
imageRepository: registry.invalid/k8s
controlPlaneEndpoint: "$endpoint"
networking: {podSubnet: 203.0.113.0/25, serviceSubnet: 203.0.113.128/25}
etcd: {local: {imageTag: 3.5.16-0}}
controllerManager: {extraArgs: [{name: allocate-node-cidrs, value: "false"}]}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%, imagefs.inodesFree: 0%}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
conntrack: {maxPerCore: 0}
END
)
ca_hash=$(grep -om1 'sha256:[0-9a-f]*' <<<"$printed")

for number in 2 3; do
    address=198.51.100.1$number
    join_node cp$number $address "controlPlane: {certificateKey: \"$key\", localAPIEndpoint: {advertiseAddress: $address}}"
done
join_node w1 198.51.100.21 &
first=$!
join_node w2 198.51.100.22
wait $first

on cp1 kubectl --kubeconfig /etc/kubernetes/admin.conf wait --for=condition=Ready --timeout=240s \
    node/{cp1,cp2,cp3,w1,w2} </dev/null
