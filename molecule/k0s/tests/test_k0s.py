"""The cluster was formed while its VIP was dead. Then the worker's controller is removed."""

import base64
import gzip

import pytest
import yaml
from support.leaks import Search
from support.scenario import Api, etcd_members, join_secrets, lab, module, on, play, server_in, started

VIP, CP1, CP2 = (f"https://198.51.100.{number}:6443" for number in (100, 11, 12))
KUBELET_CONF = "/var/lib/k0s/kubelet.conf"
api = Api("cp2", CP2, "/var/lib/k0s/pki/admin.conf")


def unpacked(token):
    return yaml.safe_load(gzip.decompress(base64.b64decode(token)))


def server_of(token):
    return unpacked(token)["clusters"][0]["cluster"]["server"]


def identities():
    certificate = on("w1", "readlink", "/var/lib/k0s/kubelet/pki/kubelet-client-current.pem")
    return (
        api.uid("namespace", "kube-system"),
        api.uid("node", "w1"),
        certificate,
        started("cp2", "k0scontroller"),
    )


@pytest.fixture(scope="module")
def before():
    return identities()


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    return Search(["cp1", "cp2", "w1"], tmp_path_factory.mktemp("secrets"))


def test_both_joins_used_a_token_that_was_rewritten_away_from_the_vip():
    assert server_of(on("cp2", "cat", "/etc/k0s/k0stoken")) == "https://198.51.100.11:9443"
    assert server_of(on("w1", "cat", "/etc/k0s/k0stoken")) == server_in("w1", KUBELET_CONF) == CP1
    assert api.ready_nodes() == {"cp2", "w1"}
    requests = api.get("certificatesigningrequests")["items"]
    assert any(request["spec"]["username"].startswith("system:bootstrap:") for request in requests)
    assert etcd_members("cp1") == {"cp1": True, "cp2": True}
    assert join_secrets(api) == []


def test_a_fresh_token_names_the_vip_and_can_be_revoked():
    token = module("cp2", "join_credentials")["token"]
    assert server_of(token) == VIP
    revocations = [
        module("cp2", "join_credentials", state="absent", token=token)["changed"] for _ in range(2)
    ]
    assert (revocations, join_secrets(api)) == ([True, False], [])


def test_a_controller_with_no_kubelet_is_a_member():
    info = module("cp1", "kube_node_info")
    assert (info["distribution"], info["state"], info["node_name"]) == ("k0s", "member", None)


def test_a_worker_whose_controller_was_removed_is_still_a_member(before):
    assert module("cp2", "kube_etcd_member", remove="cp1")["reason"] == "etcd_member_alive"
    assert module("cp2", "kube_etcd_member", remove="cp1", even_if_healthy=True)["changed"]
    on("cp1", "k0s", "stop")
    api.can_write()
    info = module("w1", "kube_node_info", servers=CP2)
    assert (info["state"], info["server"], info["server_reachable"]) == ("member", CP1, False)
    assert module("w1", "kube_node_info")["state"] == "unknown"


def test_a_run_repoints_the_worker_and_reinstalls_nothing(before, search):
    run = search.play("cluster", failing={"cp1"})
    assert run.says("orphaned: its API server is down, and it is no longer a member of etcd")
    assert run.says("but pinned to one control plane")
    assert server_in("w1", KUBELET_CONF) == CP2
    api.await_heartbeats("w1", 1)
    assert identities() == before


def test_with_the_vip_alive_the_worker_returns_to_it_and_with_consent_the_controller_rejoins(before, search):
    lab("balancer", "start")
    untouched = started("w1", "k0sworker")
    rehearsal = play("cluster", "--check", "--diff", kubejoin_rejoin="cp1")
    assert rehearsal.says("would be reset and would be joined")
    assert rehearsal.says("a member and would be mended")
    assert (server_in("w1", KUBELET_CONF), started("w1", "k0sworker")) == (CP2, untouched)

    # Only join_preflight looks at this.
    on("cp1", "tee", "/etc/environment", stdin="HTTPS_PROXY=http://127.0.0.1:3128\n")
    on("cp1", "tee", "/etc/sudoers.d/proxy", stdin="Defaults env_file=/etc/environment\n")
    assert search.play("cluster", kubejoin_rejoin="cp1").says(
        "proxied: HTTPS_PROXY would send the join to 198.51.100.12"
    )
    assert server_in("w1", KUBELET_CONF) == VIP
    assert etcd_members("cp2") == {"cp1": True, "cp2": True}
    assert identities() == before
    assert join_secrets(api) == []


def test_those_runs_showed_no_secret(search):
    secrets = search.private_keys("/srv/k0s/pki", "/var/lib/k0s/pki", "/var/lib/k0s/kubelet/pki")
    for host in search.hosts:
        token = on(host, "cat", "/etc/k0s/k0stoken")
        secrets |= {token[200:260], unpacked(token)["users"][0]["user"]["token"].partition(".")[2]}
    assert search.sightings(secrets, landmark="k0s") == []
    assert search.files_with(secrets) == set()
