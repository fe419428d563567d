"""kubejoin and k0sctl take turns on one cluster. The tests run in order."""

import pytest
from support.scenario import (
    Api,
    etcd_members,
    eventually,
    join_secrets,
    lab,
    module,
    on,
    play,
    server_in,
    started,
)

from tests.k0s import k0sctl_lab

ALL = "inventory.yml", "newcomers.yml"
CP1, CP2 = (f"https://198.51.100.{number}:6443" for number in (11, 12))
ADMIN_CONF, KUBELET_CONF = "/var/lib/k0s/pki/admin.conf", "/var/lib/k0s/kubelet.conf"
first, second = Api("cp1", CP1, ADMIN_CONF), Api("cp2", CP2, ADMIN_CONF)


def boot(*names):
    lab("down")
    lab("up", *names)
    k0sctl_lab.give_k0s(*names)


def identity(api, worker):
    certificate = on(worker, "readlink", "/var/lib/k0s/kubelet/pki/kubelet-client-current.pem")
    return api.uid("namespace", "kube-system"), api.uid("node", worker), certificate


@pytest.fixture
def k0sctl_apply(request, tmp_path):
    return lambda *names: print(k0sctl_lab.apply(request.config.getoption("--k0sctl"), tmp_path, *names))


def test_a_cluster_of_k0sctl_needs_no_change(k0sctl_apply):
    boot("cp1", "cp2", "w1", "w2")
    k0sctl_apply("cp1", "w1")
    eventually(lambda: first.ready_nodes() == {"w1"})
    before = started("cp1", "k0scontroller"), started("w1", "k0sworker")
    assert play("repair").changed == set()
    assert (started("cp1", "k0scontroller"), started("w1", "k0sworker")) == before


def test_it_is_grown():
    before = started("cp1", "k0scontroller"), started("w1", "k0sworker")
    play("scale", inventories=ALL)
    assert (etcd_members("cp1"), first.ready_nodes()) == ({"cp1": True, "cp2": True}, {"w1", "w2"})
    assert (started("cp1", "k0scontroller"), started("w1", "k0sworker")) == before
    assert "konnectivity-server" in on("cp2", "systemctl", "cat", "k0scontroller")
    assert join_secrets(first) == []
    first.run_pod("web", "w2")
    assert first.answer_of("web") == "web"


def test_its_worker_is_mended_when_its_controller_is_gone():
    before = identity(second, "w1")
    assert module("cp2", "kube_etcd_member", remove="cp1", even_if_healthy=True)["changed"]
    on("cp1", "k0s", "stop")
    second.can_write()
    # k0sctl leaves the API server's address to k0s, which takes that of cp1's first interface.
    assert server_in("w1", KUBELET_CONF) == "https://198.51.100.211:6443"
    play("repair", "--limit=!cp1", inventories=ALL)
    assert server_in("w1", KUBELET_CONF) == CP2
    second.await_heartbeats("w1", 1)
    assert identity(second, "w1") == before


def test_k0sctl_keeps_and_grows_a_cluster_of_ours(k0sctl_apply):
    boot("cp1", "w1", "w2")
    play("cluster")
    before = identity(first, "w1")
    # k0sctl needs this answer, which a worker gives up to five seconds after its Node is Ready.
    eventually(lambda: on("w1", "k0s", "status"))
    k0sctl_apply("cp1", "w1", "w2")
    eventually(lambda: first.ready_nodes() == {"w1", "w2"})
    assert identity(first, "w1") == before
    assert play("repair").changed == set()
