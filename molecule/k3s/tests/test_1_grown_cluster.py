"""A cluster that was made by other means has grown. Then its first server and an agent are wiped."""

import pytest
import yaml
from support.leaks import Search
from support.scenario import Api, etcd_members, eventually, lab, module, on, play, started

from lab.standins.equip import equip
from lab.topology import node_named

CP1, CP2 = "https://198.51.100.11:6443", "https://198.51.100.12:6443"
UNIT = "/etc/systemd/system/k3s-agent.service"
api = Api("cp2", CP2, "/etc/rancher/k3s/k3s.yaml")


def drop_in(node):
    return yaml.safe_load(on(node, "cat", "/etc/rancher/k3s/config.yaml.d/90-kubejoin.yaml"))


def voters():
    return sorted(name.rpartition("-")[0] for name, votes in etcd_members("cp2").items() if votes)


def identities():
    nodes = [api.uid("node", name) for name in ("w1", "w2")]
    return api.uid("namespace", "kube-system"), nodes, started("cp2", "k3s"), started("cp3", "k3s")


def test_the_newcomers_took_over_the_clusters_tokens_and_settings():
    # rke2-docs: docs/security/token.md; k3s: pkg/server/handlers/token.go
    assert api.ready_nodes() == {"cp1", "cp2", "cp3", "w1", "w2"}
    assert voters() == ["cp1", "cp2", "cp3"]
    assert (drop_in("cp3")["agent-token"], drop_in("cp3")["disable"]) == ("0123", "traefik")
    assert drop_in("w2")["token"].endswith("::node:0123")


@pytest.fixture(scope="module")
def before():
    seen = identities()
    for name in ("cp1", "w2"):
        lab("wipe", name)
        equip(node_named(name))
    api.can_write()
    return seen


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    return Search(["cp1", "cp2", "cp3", "w1", "w2"], tmp_path_factory.mktemp("secrets"))


def test_an_agent_whose_server_is_gone_is_still_a_member(before):
    eventually(lambda: module("w1", "kube_node_info")["state"] == "member")


def test_repair_repoints_the_agent_on_its_command_line(before, search):
    # k3s-ansible: roles/k3s_agent/tasks/main.yml; k3s: pkg/agent/loadbalancer/config.go
    unit = on("w1", "cat", UNIT)
    assert play("repair", "--check", "--diff", "--limit=w1").changed == {"w1"}
    assert on("w1", "cat", UNIT) == unit

    run = search.play("repair", failing={"cp1"})
    assert run.says("etcd_member_stale: etcd member cp1-")
    assert module("cp1", "kube_node_info")["state"] == "absent"
    assert on("w1", "cat", UNIT) == unit.replace(CP1, CP2)
    assert CP2 in on("w1", "cat", "/var/lib/rancher/k3s/agent/etc/k3s-agent-load-balancer.json")
    api.await_heartbeats("w1", 1)


def test_with_consent_both_hosts_are_replaced_through_a_survivor(before, search):
    # k3s: pkg/etcd/member_controller.go; k3s-docs: docs/architecture.md
    search.play("scale", kubejoin_remove_etcd_members="cp1")
    assert drop_in("cp1")["server"] == CP2
    assert voters() == ["cp1", "cp2", "cp3"]
    assert api.ready_nodes() == {"cp1", "cp2", "cp3", "w1", "w2"}
    assert identities() == before


def test_those_runs_showed_no_secret(search):
    secrets = search.private_keys("/etc/rancher", "/var/lib/rancher/k3s/server/tls")
    secrets |= {drop_in("cp1")["token"].rpartition(":")[2], "node:0123"}
    assert search.sightings(secrets, landmark="k3s") == []
    assert search.files_with(secrets) == set()
