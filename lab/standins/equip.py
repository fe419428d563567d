"""Readies booted nodes of the lab for the stand-ins: `python -m lab.standins.equip NODE...`."""

import argparse

from lab import binaries, disks, nodes
from lab.standins import k0s_real
from lab.standins.build import RELEASES
from lab.topology import Node, node_named

PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubectl")


def equip(node: Node) -> None:
    """Give a node the real programs that a distribution would embed, and stop kubeadm's kubelet."""
    nodes.run_in(node, "systemctl", "disable", "--now", "kubelet")
    # The kubelet cannot measure an overlay, and k0s keeps the kubelet's folder in its own.
    nodes.run_in(node, "mkdir", "--parents", "/srv/memory/k0s", "/var/lib/k0s")
    nodes.run_in(node, "tee", "/etc/fstab", stdin="/srv/memory/k0s /var/lib/k0s none bind\n")
    nodes.run_in(node, "mount", "/var/lib/k0s")
    for release in RELEASES:
        folder = f"opt/standin/{release}"
        nodes.run_in(node, "mkdir", "--parents", f"/{folder}")
        for program in [
            *(binaries.etcd() / name for name in binaries.ETCD_PROGRAMS),
            *(binaries.kubernetes(release) / name for name in PROGRAMS),
        ]:
            # Links in the node's topmost layer, since copies would come to a gigabyte on each node.
            (disks.changes(node) / folder / program.name).hardlink_to(program)
    if k0s_real.PROGRAM:
        k0s_real.equip(node)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", nargs="+", type=node_named)
    for each in parser.parse_args().nodes:
        equip(each)
