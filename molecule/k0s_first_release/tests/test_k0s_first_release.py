"""Today's code keeps and grows the k0s cluster that the first release left."""

import os
import subprocess
import sys
from pathlib import Path

from support.scenario import ROOT, Api, Play, etcd_members, eventually, lab, play, started

from lab.standins.equip import equip
from lab.topology import node_named

# `make test-lab` builds it from git.
RELEASE = ROOT / ".build/first-release"
ALL = "inventory.yml", "newcomers.yml"
api = Api("cp1", "https://198.51.100.11:6443", "/var/lib/k0s/pki/admin.conf")


def run_release():
    inventories = ROOT / "lab/inventory.yml", Path(__file__).parents[1] / "inventory.yml"
    command = [Path(sys.executable).with_name("ansible-playbook"), "playbooks/cluster.yml"]
    settings = {
        "ANSIBLE_COLLECTIONS_PATH": str(RELEASE / ".build/collections"),
        "ANSIBLE_CONFIG": "ansible.cfg",
    }
    done = subprocess.run(
        [*command, *(f"--inventory={path}" for path in inventories)],
        cwd=RELEASE,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    print(done.stdout, done.stderr)
    return Play(done.returncode, done.stdout)


def lives():
    return started("cp1", "k0scontroller"), started("w1", "k0sworker"), api.uid("node", "w1")


def test_its_cluster_is_kept_and_grown():
    # That release lists tokens without a role, so its run ends when the worker has joined.
    assert run_release().says("`k0s token list` failed")
    eventually(lambda: api.ready_nodes() == {"w1"})
    before = lives()
    lab("up", "cp2", "w2")
    for name in ("cp2", "w2"):
        equip(node_named(name))
    play("cluster", inventories=ALL)
    assert (etcd_members("cp1"), api.ready_nodes()) == ({"cp1": True, "cp2": True}, {"w1", "w2"})
    assert lives() == before
    assert play("cluster", inventories=ALL).changed == set()
