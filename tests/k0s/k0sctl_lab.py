"""Runs the real k0sctl on nodes of the lab that have the real k0s."""

import shutil
from pathlib import Path

import yaml
from support.scenario import lab, on

from lab import nodes, rootfs
from lab.standins import k0s_real
from lab.standins.equip import equip
from lab.topology import node_named

SETTINGS = yaml.safe_load((Path(__file__).parent / "group_vars/kube_control_plane.yml").read_text())[
    "lab_k0s_config"
]


def give_k0s(*names):
    for node in map(node_named, names):
        equip(node)
        shutil.copy(k0s_real.PROGRAM, nodes.file_system(node) / "usr/local/bin/k0s")


def host_entry(name):
    address, is_controller = node_named(name).cluster_address, name.startswith("cp")
    return {
        "role": "controller" if is_controller else "worker",
        "ssh": {"address": address, "user": "lab", "keyPath": str(rootfs.settings() / rootfs.SSH_KEY)},
        "privateAddress": address,
        "installFlags": SETTINGS["flags"] if is_controller else [],
        "useExistingK0s": True,
    }


def apply(k0sctl, scratch, *names):
    """With a version and the hosts' own k0s, k0sctl looks nothing up and downloads nothing."""
    config = {"apiVersion": "k0s.k0sproject.io/v1beta1", "kind": "ClusterConfig", "spec": SETTINGS["spec"]}
    k0s = {"version": on(names[0], "k0s", "version").strip(), "config": config}
    cluster = {"apiVersion": "k0sctl.k0sproject.io/v1beta1", "kind": "Cluster", "metadata": {"name": "lab"}}
    cluster["spec"] = {"hosts": [host_entry(name) for name in names], "k0s": k0s}
    (scratch / "k0sctl.yaml").write_text(yaml.safe_dump(cluster))
    home = f"HOME={scratch}", f"XDG_CACHE_HOME={scratch}", "SSH_KNOWN_HOSTS=/dev/null"
    command = k0sctl, "apply", f"--config={scratch}/k0sctl.yaml", "--timeout=3m"
    return lab("run", "switch", "--", "env", *home, *command)
