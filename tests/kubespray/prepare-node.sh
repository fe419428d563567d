#!/bin/sh
# Usage: prepare-node.sh VERSION ARCHITECTURE
# Leaves on a node what Kubespray's skipped role `download` would have left.
set -eu

mkdir -p /etc/bash_completion.d /srv/releases
for program in kubeadm kubectl kubelet; do
    ln -s "/usr/local/bin/$program" "/srv/releases/$program-$1-$2"
done

# Told that there is no br_netfilter to load, the node role leaves the machine's kernel alone.
ln -s /bin/false /usr/sbin/modinfo
