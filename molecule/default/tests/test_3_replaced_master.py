"""cp1, the endpoint and the worker's server, is wiped and stays first in the inventory."""

import pytest
from support.scenario import Api, etcd_members, fingerprint, join_secrets, lab, module, on, play, server_in

SURVIVOR = "https://198.51.100.212:6443"
api = Api("cp2", SURVIVOR)


def identities():
    return api.uid("namespace", "kube-system"), api.uid("node", "w1"), api.container_of("witness")


@pytest.fixture(scope="module")
def before():
    api.run_pod("witness", "w1")
    assert server_in("w1") == "https://198.51.100.11:6443"
    seen = identities()
    lab("wipe", "cp1")
    api.can_write()
    return seen


def test_a_pod_on_a_host_that_was_bare_answers_at_its_address(before):
    assert api.answer_of("witness") == "witness"


def test_a_worker_with_a_stale_kubelet_conf_is_still_a_member(before):
    info = module("w1", "kube_node_info", servers=SURVIVOR)
    assert (info["state"], info["server_reachable"]) == ("member", False)
    assert module("w1", "kube_node_info")["state"] == "unknown"


def test_check_mode_predicts_and_changes_nothing(before):
    untouched = fingerprint("w1"), api.get("configmap", "kubeadm-config", "--namespace=kube-system")
    rehearsal = play("cluster", "--check", "--diff", kubejoin_remove_etcd_members="cp1")
    assert rehearsal.says("control plane: would be joined through 198.51.100.212:6443")
    assert rehearsal.says("worker: a member and would be mended")
    assert untouched == (fingerprint("w1"), api.get("configmap", "kubeadm-config", "--namespace=kube-system"))
    assert etcd_members("cp2") == {"cp1": False, "cp2": True, "cp3": True}


def test_without_consent_the_stale_member_is_named_and_no_second_cluster_starts(before):
    run = play("cluster", failing={"cp1"})
    assert run.says("etcd_member_stale: etcd member cp1")
    assert run.says("-e kubejoin_remove_etcd_members=cp1")
    assert module("cp1", "kube_node_info")["state"] == "absent"
    assert "cp1" in etcd_members("cp2")


def test_that_run_moved_the_endpoint_and_repointed_the_worker(before):
    for namespace, name in (
        ("kube-public", "cluster-info"),
        ("kube-system", "kubeadm-config"),
        ("kube-system", "kube-proxy"),
    ):
        data = str(api.get("configmap", name, f"--namespace={namespace}")["data"])
        assert "198.51.100.212:6443" in data
        assert "198.51.100.11:6443" not in data
    assert server_in("w1") == SURVIVOR
    api.await_heartbeats("w1", 1)
    assert "w1" in api.ready_nodes()
    assert identities() == before


def test_with_consent_the_member_is_removed_and_the_host_joins(before):
    play("cluster", kubejoin_remove_etcd_members="cp1")
    assert etcd_members("cp2") == {"cp1": True, "cp2": True, "cp3": True}
    assert Api("cp1", "https://198.51.100.11:6443").uid("namespace", "kube-system") == before[0]
    assert api.ready_nodes() == {"cp1", "cp2", "cp3", "w1"}
    assert identities() == before
    assert join_secrets(api) == []


def test_consent_that_is_left_in_place_changes_nothing(before):
    assert play("cluster", kubejoin_remove_etcd_members="cp1", kubejoin_rejoin="cp1,w1").changed == set()


def test_a_dead_kubelet_has_a_ready_node_but_no_heartbeat(before):
    ask = {"name": "w1", "kubeconfig": "/etc/kubernetes/kubelet.conf", "timeout": 2}
    on("w1", "systemctl", "stop", "kubelet")
    assert module("w1", "wait_node", **ask)["ready"]
    assert module("w1", "wait_node", heartbeat=True, **ask)["reason"] == "node_not_ready"
