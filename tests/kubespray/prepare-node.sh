#!/bin/sh
# Usage: prepare-node.sh VERSION ARCHITECTURE
# Leaves on a node what Kubespray's skipped roles (preinstall, download) would have left.
set -eu

mkdir -p /etc/kubernetes/ssl /etc/kubernetes/manifests /etc/bash_completion.d /srv/releases
ln -s ssl /etc/kubernetes/pki
for program in kubeadm kubectl kubelet; do
    ln -s "/usr/local/bin/$program" "/srv/releases/$program-$1-$2"
done

# Kubespray writes the kubelet's unit itself.
rm /etc/systemd/system/kubelet.service.d/10-kubeadm.conf
# Told that there is no br_netfilter to load, the node role leaves the machine's kernel alone.
ln -s /bin/false /usr/sbin/modinfo
