"""Readies booted nodes of the lab for the stand-ins: `python -m lab.standins.equip NODE...`."""

import argparse
import shutil

from lab import binaries, nodes
from lab.topology import CONTROL_PLANES, Node, node_named


def equip(node: Node) -> None:
    """Give a node the real programs that a distribution would embed, and stop kubeadm's kubelet."""
    nodes.run_in(node, "systemctl", "disable", "--now", "kubelet")
    # The kubelet cannot measure an overlay, and k0s keeps the kubelet's folder in its own.
    nodes.run_in(node, "mkdir", "--parents", "/srv/memory/k0s", "/var/lib/k0s")
    nodes.run_in(node, "tee", "/etc/fstab", stdin="/srv/memory/k0s /var/lib/k0s none bind\n")
    nodes.run_in(node, "mount", "/var/lib/k0s")
    if node in CONTROL_PLANES:
        folder = nodes.file_system(node) / "opt/standin/bin"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(binaries.etcd() / "etcd", folder)
        for program in ("kube-apiserver", "kube-controller-manager"):
            shutil.copy(binaries.kubernetes(binaries.DEFAULT_VERSION) / program, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", nargs="+", type=node_named)
    for each in parser.parse_args().nodes:
        equip(each)
