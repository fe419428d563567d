"""The first release formed a cluster while its VIP was dead. Today's code grows it, and the VIP comes up."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.embedded import DISTRIBUTIONS, boot, voters
from support.scenario import ROOT, Api, lab, on, play

# `make test-lab` builds it from git.
RELEASE = ROOT / ".build/first-release"
VIP, CP1 = "198.51.100.100", "198.51.100.11"
# rke2-docs: docs/install/ha.md
RKE2_LISTENER = f"""
listen supervisor
    mode tcp
    bind :9345
    timeout connect 1s
    timeout client 1h
    timeout server 1h
    server cp1 {CP1}:9345
    server cp2 198.51.100.12:9345
"""


@pytest.fixture(scope="module", params=["k3s", "rke2"])
def distribution(request):
    boot("cp1", "cp2", "w1", "w2", beside=["lb"])
    lab("balancer", "stop")
    inventories = ROOT / "lab/inventory.yml", Path(__file__).parents[1] / "inventory.yml"
    command = [Path(sys.executable).with_name("ansible-playbook"), "playbooks/cluster.yml"]
    command += [f"--extra-vars=kubejoin_distribution={request.param}", *(f"-i{path}" for path in inventories)]
    settings = {
        "ANSIBLE_COLLECTIONS_PATH": str(RELEASE / ".build/collections"),
        "ANSIBLE_CONFIG": "ansible.cfg",
    }
    subprocess.run(command, cwd=RELEASE, env=os.environ | settings, stdin=subprocess.DEVNULL, check=True)
    return DISTRIBUTIONS[request.param]


@pytest.fixture
def api(distribution):
    return Api("cp1", f"https://{CP1}:6443", distribution.admin_conf)


def run(distribution):
    return play(
        "cluster", inventories=["inventory.yml", "newcomers.yml"], kubejoin_distribution=distribution.name
    )


def test_its_members_are_kept_and_new_hosts_join_past_the_dead_vip(distribution, api):
    def members():
        return distribution.starts("cp1", "w1"), api.uid("node", "cp1"), api.uid("node", "w1")

    before = members()
    assert run(distribution).says("pinned")
    assert members() == before
    assert (api.ready_nodes(), voters("cp1")) == ({"cp1", "cp2", "w1", "w2"}, ["cp1", "cp2"])
    assert [distribution.server_of(host) for host in ("cp2", "w1", "w2")] == [distribution.url(CP1)] * 3


def test_the_workers_return_to_the_vip(distribution, api):
    before = distribution.starts("cp1", "cp2"), api.uid("node", "w1")
    if distribution.name == "rke2":
        on("lb", "tee", "--append", "/etc/haproxy/haproxy.cfg", stdin=RKE2_LISTENER)
    lab("balancer", "start")
    assert run(distribution).changed == {"w1", "w2"}
    assert [distribution.server_of(host) for host in ("w1", "w2")] == [distribution.url(VIP)] * 2
    api.await_heartbeats("w1", 1)
    assert (distribution.starts("cp1", "cp2"), api.uid("node", "w1")) == before
    assert run(distribution).changed == set()
