"""Runs a checkout's playbooks on nodes of the lab."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support.scenario import ROOT, Play, lab, on

from lab import binaries

HERE = Path(__file__).parent
ANSIBLE_PLAYBOOK = ROOT / ".build/kubespray/bin/ansible-playbook"
# These download, or change the kernel that nodes share with the machine.
SKIPPED_TAGS = "bootstrap_os,preinstall,resolvconf,container-engine,download,etcdctl,apps"
WRAPPER = "kubejoin.cluster.kubespray", "-e", "kubeadm_discovery_address={{kubejoin_discovery_address}}"

# Kubespray writes the kubelet's unit itself.
LEFT_BY_PREINSTALL = """
mkdir -p /etc/kubernetes/ssl /etc/kubernetes/manifests && ln -s ssl /etc/kubernetes/pki &&
rm /etc/systemd/system/kubelet.service.d/10-kubeadm.conf
"""


def boot(*names):
    lab("up", *names)
    for name in names:
        on(name, "sh", "-c", LEFT_BY_PREINSTALL)
        offer_programs(name)


def offer_programs(name):
    script = (HERE / "prepare-node.sh").read_text()
    on(name, "sh", "-s", binaries.DEFAULT_VERSION, binaries.ARCHITECTURE, stdin=script)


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
        print(ended.stdout, file=sys.stderr)
        return Play(ended.returncode, ended.stdout)
