"""Blank hosts become a cluster. On the agent, an installer has left a server's unit enabled."""

import pytest
from support.leaks import Search
from support.scenario import Api, etcd_members, lab, on

from lab.standins.equip import equip
from lab.topology import node_named

HOSTS = ["cp1", "w1"]
SERVER_UNIT = "[Service]\nExecStart=/usr/local/bin/k3s server\n[Install]\nWantedBy=multi-user.target\n"
api = Api("cp1", "https://198.51.100.11:6443", "/etc/rancher/k3s/k3s.yaml")


@pytest.fixture(scope="module", autouse=True)
def search(tmp_path_factory):
    lab("down")
    lab("up", *HOSTS)
    for host in HOSTS:
        equip(node_named(host))
    on("w1", "tee", "/etc/systemd/system/k3s.service", stdin=SERVER_UNIT)
    on("w1", "systemctl", "enable", "k3s")
    search = Search(HOSTS, tmp_path_factory.mktemp("secrets"))
    search.play("cluster", inventories=["new_cluster.yml"])
    return search


def test_it_is_founded_on_etcd_so_that_it_can_grow():
    assert api.ready_nodes() == set(HOSTS)
    assert list(etcd_members("cp1").values()) == [True]


def test_only_the_agent_starts_at_the_next_boot():
    assert on("w1", "systemctl", "is-enabled", "k3s", "k3s-agent").split() == ["disabled", "enabled"]


def test_the_run_showed_no_secret(search):
    token = on("cp1", "cat", "/var/lib/rancher/k3s/server/token").strip()
    secrets = {
        token.rpartition(":")[2],
        *search.private_keys("/etc/rancher", "/var/lib/rancher/k3s/server/tls"),
    }
    assert search.sightings(secrets, landmark="k3s") == []
    assert search.files_with(secrets) == set()
