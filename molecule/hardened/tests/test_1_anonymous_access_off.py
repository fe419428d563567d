"""Two control planes whose API servers turn away every request that has no credential."""

from support.scenario import Api, etcd_members, module

SERVERS = ["https://198.51.100.11:6443", "https://198.51.100.12:6443"]


def test_both_are_ready_members():
    assert Api("cp2", SERVERS[1]).ready_nodes() == {"cp1", "cp2"}
    assert etcd_members("cp1") == {"cp1": True, "cp2": True}


def test_without_a_credential_a_server_is_reachable_and_never_ready():
    for server in SERVERS:
        assert module("cp1", "wait_apiserver", url=server, timeout=1)["reason"] == "unauthorized"
    assert "failed" not in module("cp1", "wait_apiserver", url=SERVERS, state="reachable")
    assert "failed" not in module(
        "cp1", "wait_apiserver", url=SERVERS, kubeconfig="/etc/kubernetes/admin.conf"
    )
