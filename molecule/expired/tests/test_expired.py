"""Certificates that are about to expire, one that has, and then all of them."""

import pytest
from support.expiry import KUBELET, age, expire_all, leaves
from support.scenario import (
    Api,
    etcd_members,
    eventually,
    findings,
    fingerprint,
    join_secrets,
    killed_play,
    lab,
    module,
    on,
    play,
    refusal,
    report,
    server_in,
)

CONTROL_PLANES = ["cp1", "cp2", "cp3"]
api = Api("cp2", "https://198.51.100.12:6443")


def days_left(host):
    return min(
        certificate["days_left"] for certificate in module(host, "kube_node_info", timeout=2)["certificates"]
    )


def identities():
    return [api.uid("node", host) for host in [*CONTROL_PLANES, "w1"]], api.uid("pod", "witness")


@pytest.fixture(scope="module")
def before():
    api.run_pod("witness", "w1")
    return identities(), api.container_of("witness")


def test_one_expired_admin_conf_is_named_and_renewed_with_no_restart(before, tmp_path):
    age("cp1", ["/etc/kubernetes/admin.conf"], "cp1")
    running = fingerprint("cp1", "/etc/kubernetes/manifests")
    assert findings(report(tmp_path), "error") == {"cert_expired": {"cp1"}}
    assert play("repair").changed == {"cp1"}
    assert (days_left("cp1"), fingerprint("cp1", "/etc/kubernetes/manifests")) == (364, running)


def test_what_is_about_to_expire_is_renewed_on_request(before, tmp_path):
    age("cp3", leaves("cp3"), "cp3", days_left=20)
    age("w1", [KUBELET], "cp3", days_left=20)
    assert findings(report(tmp_path), "warning")["cert_expiring"] == {"cp3", "w1"}
    assert play("repair", "--check", kubejoin_renew_days=21).says("would be given new certificates")
    assert (days_left("cp3"), days_left("w1")) == (20, 20)
    play("repair", kubejoin_renew_days=21)
    assert (days_left("cp3"), days_left("w1")) == (364, 364)
    assert server_in("w1") == "https://127.0.0.1:6443"
    assert (identities(), api.container_of("witness")) == before


def test_a_cluster_whose_certificates_have_all_expired_says_so(before, tmp_path):
    on("w2", "systemctl", "stop", "kubelet")
    api.kubectl("delete", "node", "w2")
    expire_all(["cp1", "w1", "w2"])
    # These two kubelets can start, but with no API server they delete no pod.
    for host in ("cp2", "cp3"):
        age(host, leaves(host), host)
    lab("reboot", *CONTROL_PLANES, "w2")
    on("w1", "systemctl", "restart", "kubelet")
    assert findings(report(tmp_path), "error") == {"cert_expired": {*CONTROL_PLANES, "w1", "w2"}}
    run = refusal("scale")
    assert run.says("kubejoin.cluster.repair")
    assert not run.says("kubejoin_rejoin")


def test_a_killed_repair_is_finished_with_the_same_nodes_and_pods(before, tmp_path):
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text("server: https://198.51.100.11:6443, with a certificate that has expired\n")
    killed_play(
        "repair",
        "(item=Renew the certificates of the control planes)",
        once=("cp1", "/etc/kubernetes/kubejoin/pending/renew"),
    )
    killed_play("repair", "(item=Obtain a token, if the cluster still has its Node)", delay=0.5)
    run = play("repair", failing={"w2"}, kubejoin_kubeconfig=kubeconfig)
    assert run.says("gets none because its Node was deleted")
    assert [days_left(host) for host in [*CONTROL_PLANES, "w1", "w2"]] == [364] * 4 + [-1]
    assert etcd_members("cp2") == dict.fromkeys(CONTROL_PLANES, True)
    eventually(lambda: api.ready_nodes() == {*CONTROL_PLANES, "w1"})
    assert (identities(), api.container_of("witness")) == before
    assert "client-certificate-data" in kubeconfig.read_text()
    assert on("w1", "find", "/etc/kubernetes", "-name", "*.key", "-o", "-name", "*-kubelet.conf") == ""
    assert join_secrets(api) == []


def test_a_removal_reaches_every_proxy(before):
    play("remove", kubejoin_remove="cp3,w2")
    servers = module("w1", "kube_node_info")["local_proxy"]["servers"]
    assert servers == ["https://198.51.100.11:6443", "https://198.51.100.12:6443"]
    assert module("w2", "kube_node_info")["state"] == "absent"
