"""Runs a checkout's playbooks on nodes of the lab."""

import os
import re
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from support.scenario import ROOT, Play, lab, on

from lab import binaries, images, nodes, rootfs
from lab.machine import run
from lab.topology import node_named

HERE = Path(__file__).parent
ANSIBLE_PLAYBOOK = ROOT / ".build/kubespray/bin/ansible-playbook"
# These download, or change the kernel that nodes share with the machine.
SKIPPED_TAGS = "bootstrap_os,preinstall,resolvconf,container-engine,download,etcdctl,apps"
WRAPPER = "kubejoin.cluster.kubespray", "-e", "kubeadm_discovery_address={{kubejoin_discovery_address}}"


def boot(*names):
    lab("up", *names)
    script = (HERE / "prepare-node.sh").read_text()
    for name in names:
        on(name, "sh", "-s", binaries.DEFAULT_VERSION, binaries.ARCHITECTURE, stdin=script)
        write_haproxy_image(nodes.file_system(node_named(name)) / "srv/haproxy.tar")
        on(name, "ctr", "--namespace=k8s.io", "images", "import", "/srv/haproxy.tar")


def write_haproxy_image(path):
    """Debian's haproxy, started as Kubespray's static pod expects."""
    root, program = rootfs.debian(), "/usr/sbin/haproxy"
    paths = [program, *re.findall(r"/\S+", run("chroot", root, "ldd", program))]
    targets = run("chroot", root, "realpath", *paths).split()
    with tarfile.open(path, "w") as tar:
        layout = images._Layout(tar)
        layer = layout.add_layer(
            {name[1:]: root / file[1:] for name, file in zip(paths, targets, strict=True)}
        )
        layout.add_image("haproxy:lab", [layer], program, "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg")
        layout.finish()


@dataclass
class Kubespray:
    """A checkout, with an inventory and a fact cache of its own."""

    checkout: Path
    inventory: Path
    scratch: Path

    def play(self, *words, **environment):
        inventories = ROOT / "lab/inventory.yml", HERE / "lab.yml", self.inventory
        command = [ANSIBLE_PLAYBOOK, *(f"--inventory={path}" for path in inventories), "--become", *words]
        environment |= {
            "ANSIBLE_CONFIG": str(self.checkout / "ansible.cfg"),
            "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".build/collections"),
            "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(self.scratch / "facts"),
            "ANSIBLE_LOG_PATH": str(self.scratch / "ansible.log"),
            "ANSIBLE_NOCOLOR": "1",
        }
        ended = subprocess.run(
            [*command, f"--skip-tags={SKIPPED_TAGS}"],
            cwd=self.checkout,
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        print(ended.stdout)
        return Play(ended.returncode, ended.stdout)
