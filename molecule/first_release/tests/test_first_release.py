"""Today's code keeps, finishes, grows and mends what the first release left."""

import os
import re
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

from support import scenario
from support.scenario import ROOT, Api, etcd_members, fingerprint, lab, on, server_in

# `make test-lab` builds it from git.
RELEASE = ROOT / ".build/first-release"
api = Api("cp1", "https://198.51.100.11:6443")
play = partial(scenario.play, inventories=("inventory.yml", "worker.yml"))


def run_release_until(task, turn):
    inventories = ROOT / "lab/inventory.yml", Path(__file__).parents[1] / "inventory.yml"
    command = [Path(sys.executable).with_name("ansible-playbook"), "playbooks/cluster.yml"]
    settings = {"ANSIBLE_COLLECTIONS_PATH": str(RELEASE / ".build/collections"), "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [*command, *(f"--inventory={path}" for path in inventories)],
        cwd=RELEASE,
        env=os.environ | settings | {"ANSIBLE_CONFIG": "ansible.cfg"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        printed = ""
        while printed.count(task) < turn:
            line = process.stdout.readline()
            assert line, printed
            printed += line
        os.killpg(process.pid, signal.SIGKILL)


def test_its_interrupted_join_is_finished_and_its_member_is_kept():
    run_release_until("Wait until the API server, controller manager and scheduler answer", turn=2)
    assert on("cp2", "cat", "/etc/kubernetes/pki/kubejoin-unfinished") == "join\n"
    scenario.module("cp2", "wait_apiserver", components=True)
    scenario.module("cp2", "wait_node", name="cp2", kubeconfig="/etc/kubernetes/kubelet.conf")
    lab("up", "w1")
    before = fingerprint("cp1"), api.uid("node", "cp2")
    play("cluster")
    assert (fingerprint("cp1"), api.uid("node", "cp2")) == before
    assert api.ready_nodes() == {"cp1", "cp2", "w1"}
    assert etcd_members("cp1") == {"cp1": True, "cp2": True}
    assert play("cluster").changed == set()


def test_it_is_mended():
    on("cp2", "sed", "-i", "s/198.51.100.11:6443/198.51.100.11:1/", "/etc/kubernetes/admin.conf")
    assert play("repair").changed == {"cp2"}
    assert server_in("cp2", "/etc/kubernetes/admin.conf") == api.server


def test_it_is_backed_up_and_shrunk_and_needs_no_upgrade(tmp_path):
    running = fingerprint("cp1")
    play("upgrade", kubejoin_backup_dir=tmp_path)
    play("backup", kubejoin_backup_dir=tmp_path)
    play("remove", kubejoin_remove="cp2")
    assert (fingerprint("cp1"), len(list(tmp_path.iterdir()))) == (running, 1)
    assert (etcd_members("cp1"), api.ready_nodes()) == ({"cp1": True}, {"cp1", "w1"})


def documented(root):
    """Each name in the reference with its section and its default, and each reason."""
    names = {}
    for section in (root / "docs/reference.md").read_text().split("\n### ")[1:]:
        for table in section.split("\n| Result |"):
            place = section.partition("\n")[0], "option" if "| Option |" in table else "result"
            for name, meaning in re.findall(r"^\| `(\w+)` \|(.*)", table, re.MULTILINE):
                names[(*place, name)] = re.findall(r"Default: `(.*)`\.", meaning)
    return names | dict.fromkeys(
        re.findall(r"^\| `(\w+)` \|", (root / "docs/reasons.md").read_text(), re.MULTILINE)
    )


def test_its_names_and_defaults_stand():
    released, today = documented(RELEASE), documented(ROOT)
    assert len(released) > 300
    assert released.keys() - today.keys() == set()
    assert {name for name, default in released.items() if today[name] != default} == {
        # Unset, each now follows what is there: the running cluster's release, and the host's runtime.
        ("cluster", "option", "kube_version"),
        ("prepare", "option", "kubejoin_containerd_package"),
    }
