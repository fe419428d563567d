"""A cluster founded behind a VIP that its own static pod raises, and its second control plane."""

import json
from functools import partial

from support import scenario
from support.scenario import Api, etcd_members, eventually, fingerprint, lab, on, server_in

VIP = "https://198.51.100.100:6443"
KEYS = "/etc/kubernetes/keys/encryption.yaml"
KUBE_VIP = "/etc/kubernetes/manifests/kube-vip.yaml"
CLOSE_ETCD = ("INPUT", "!", "-i", "lo", "-p", "tcp", "--dport", "2380", "-j", "DROP")
api = Api("cp1", VIP)
play = partial(scenario.play, inventories=("inventory.yml", "second.yml"))


def give_cp2(path, text):
    on("cp2", "install", "-D", "/dev/stdin", path, stdin=text)


def test_it_runs_behind_the_vip_on_the_operators_ca():
    assert server_in("cp1", "/etc/kubernetes/admin.conf") == VIP
    assert "own-ca" in on(
        "cp1", "openssl", "x509", "-noout", "-issuer", "-in", "/etc/kubernetes/pki/apiserver.crt"
    )
    assert "kept" not in on("cp1", "ls", "/etc/kubernetes/kubejoin")


def test_a_large_manifest_is_applied_with_an_object_of_its_own_kind():
    assert api.get("installation", "default")["kind"] == "Installation"


def test_nodes_pods_and_services_have_both_families():
    addresses = [entry["address"] for entry in api.get("node", "cp1")["status"]["addresses"]]
    assert addresses[:2] == ["198.51.100.11", "2001:db8:1::11"]
    assert api.get("servicecidr", "kubernetes")["spec"]["cidrs"] == ["203.0.113.128/25", "2001:db8:3::/112"]
    api.run_pod("both", "cp1")
    assert [":" in entry["ip"] for entry in api.get("pod", "both")["status"]["podIPs"]] == [False, True]


def test_the_check_names_a_file_that_a_new_control_plane_lacks(tmp_path):
    lab("up", "--dual-stack", "cp2")
    play("check", failing={"cp1"}, kubejoin_check_json=tmp_path / "report.json")
    findings = json.loads((tmp_path / "report.json").read_text())["findings"]
    found = [(entry["reason"], *entry["hosts"]) for entry in findings if entry["severity"] != "info"]
    # The release ages with the calendar.
    assert [entry for entry in found if entry != ("end_of_life",)] == [
        ("missing_file", "cp2"),
        ("pod_network",),
    ]


def test_a_closed_port_of_etcd_stops_the_join_before_the_first_change():
    give_cp2(KEYS, on("cp1", "cat", KEYS))
    give_cp2(KUBE_VIP, on("cp1", "cat", KUBE_VIP))
    before = fingerprint("cp2")
    on("cp2", "iptables", "--insert", *CLOSE_ETCD)
    run = play("scale", failing={"cp2"}, kubejoin_probe_timeout=4)
    on("cp2", "iptables", "--delete", *CLOSE_ETCD)
    assert run.says("port_closed")
    assert (fingerprint("cp2"), etcd_members("cp1")) == (before, {"cp1": True})


def test_it_joins_and_advertises_its_own_address():
    api.kubectl("create", "secret", "generic", "shared", "--from-literal=key=value")
    play("scale")
    assert Api("cp2", "https://198.51.100.12:6443").get("secret", "shared")["data"]

    def advertised():
        return {entry["addresses"][0] for entry in api.get("endpointslice", "kubernetes")["endpoints"]}

    eventually(lambda: advertised() == {"198.51.100.11", "198.51.100.12"})
