#!/usr/bin/env bash
# The baseline for bare nodes: the commands of containerd's and kubeadm's install guides, on all five nodes
# at once, and then bare-kubeadm.sh. Argument: the lab's ssh command.
set -euo pipefail
ssh=$1
# In the order of their names: the CNI plugins, containerd, and runc for Debian 12.
read -r cni containerd runc < <(
    python3 -c 'import json, sys; v = json.load(sys.stdin); print(v["cni"], v["containerd"], v["runc"]["12"])' \
        <"${ssh%/*}/versions.json"
)

install_on() {
    "$ssh" -o ControlMaster=auto -o ControlPersist=30m "$1" sudo bash -s "$cni" "$containerd" "$runc" <<'END'
set -euo pipefail
cni=$1 containerd=$2 runc=$3 site=http://198.51.100.10 arch=$(dpkg --print-architecture)
apt-get update </dev/null
DEBIAN_FRONTEND=noninteractive apt-get install --yes conntrack iptables </dev/null
echo 'net.ipv4.ip_forward = 1' >/etc/sysctl.d/k8s.conf
sysctl --load /etc/sysctl.d/k8s.conf

mkdir -p /opt/cni/bin /etc/containerd
curl -fsS "$site/github/containerd/containerd/releases/download/v$containerd/containerd-$containerd-linux-$arch.tar.gz" |
    tar -C /usr/local -xz
curl -fsS "$site/github/containernetworking/plugins/releases/download/v$cni/cni-plugins-linux-$arch-v$cni.tgz" |
    tar -C /opt/cni/bin -xz
curl -fsS -o /usr/local/sbin/runc "$site/github/opencontainers/runc/releases/download/v$runc/runc.$arch"
cd /usr/local/bin
curl -fsS --remote-name-all "$site/release/v1.34.3/bin/linux/$arch/"{kubeadm,kubelet,kubectl}
chmod +x kubeadm kubelet kubectl /usr/local/sbin/runc

cat >/etc/containerd/config.toml <<FILE
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.invalid/k8s/pause:3.10.1"
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
FILE
cat >/etc/systemd/system/containerd.service <<FILE
[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
[Install]
WantedBy=multi-user.target
FILE
cat >/etc/systemd/system/kubelet.service <<'FILE'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
    --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=10
[Install]
WantedBy=multi-user.target
FILE
systemctl daemon-reload
systemctl enable --now containerd
systemctl enable kubelet
END
}

installs=()
for node in cp1 cp2 cp3 w1 w2; do
    install_on $node &
    installs+=($!)
done
for install in "${installs[@]}"; do wait "$install"; done
exec bash "${0%/*}/bare-kubeadm.sh" "$ssh"
