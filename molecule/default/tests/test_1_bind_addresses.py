"""Three control planes with their own bind addresses and a worker, with no balancer."""

import os
import re

import pytest
from support.scenario import Api, etcd_members, join_secrets, lab, module, on, play

BIND = {"cp1": "198.51.100.11", "cp2": "198.51.100.212", "cp3": "198.51.100.13"}
PORTS = {"kube-apiserver": 6443, "kube-controller-manager": 10257, "kube-scheduler": 10259}
api = Api("cp1", "https://198.51.100.11:6443")


def test_the_kubeconfig_that_was_handed_back_shows_every_node_ready():
    kubeconfig = f"{os.environ['MOLECULE_SCENARIO_DIRECTORY']}/artifacts/kubeconfig.cfg"
    kubectl = f"{lab('binaries', '1.34.3').strip()}/kubectl"
    table = lab("run", "switch", "--", kubectl, "--kubeconfig", kubeconfig, "get", "nodes", "--no-headers")
    assert [row.split()[:3] for row in table.splitlines()] == [
        *([name, "Ready", "control-plane"] for name in BIND),
        ["w1", "Ready", "<none>"],
    ]


def test_a_run_that_changes_nothing_prints_at_most_40_lines(monkeypatch):
    monkeypatch.setenv("ANSIBLE_DISPLAY_SKIPPED_HOSTS", "true")
    run = play("cluster")
    assert run.changed == set()
    assert run.says("skipping: [cp1]")
    assert len([line for line in run.output.splitlines() if line.strip()]) <= 40


def test_only_the_host_in_both_groups_is_untainted():
    tainted = {node["metadata"]["name"] for node in api.get("nodes")["items"] if node["spec"].get("taints")}
    assert tainted == {"cp1", "cp2"}


@pytest.mark.parametrize("host", BIND)
def test_each_component_listens_and_is_probed_at_its_own_hosts_address(host):
    for component, port in PORTS.items():
        sockets = on(host, "ss", "--listening", "--tcp", "--numeric", "--no-header", f"sport = {port}")
        assert [line.split()[3] for line in sockets.splitlines()] == [f"{BIND[host]}:{port}"]
        container = api.get("pod", f"{component}-{host}", "--namespace=kube-system")["spec"]["containers"][0]
        probed = {value["httpGet"]["host"] for key, value in container.items() if key.endswith("Probe")}
        assert probed == {BIND[host]}


def test_bind_addresses_are_advertised_and_certified():
    slices = api.get("endpointslice", "kubernetes")["endpoints"]
    assert {endpoint["addresses"][0] for endpoint in slices} == set(BIND.values())
    for address in BIND.values():
        assert Api("cp1", f"https://{address}:6443").kubectl("get", "--raw=/readyz") == "ok"


def test_etcd_peers_accept_each_other_across_two_networks():
    assert etcd_members("cp1") == dict.fromkeys(BIND, True)
    for host in BIND:
        log = on(host, "sh", "-c", "cat /var/log/pods/kube-system_etcd-*/etcd/*.log")
        assert "does not match any of" not in log


def test_no_credential_is_left():
    assert join_secrets(api) == []
    for host in [*BIND, "w1"]:
        leftovers = on(host, "find", "/run", "/etc/kubernetes", "-maxdepth", "2")
        assert not re.search(r"kubejoin-join|bootstrap-kubelet|unfinished", leftovers)


def test_a_joiners_own_address_which_the_old_logic_picks_answers_nothing():
    lab("up", "cp4")
    own = "198.51.100.14"
    assert module("cp4", "wait_apiserver", url=own, state="reachable", timeout=1)["reason"] == "refused"
    control_planes = [{"name": name, "kube_apiserver_bind_address": ip} for name, ip in BIND.items()]
    found = module(
        "cp4",
        "kube_discovery_address",
        node="cp4",
        control_planes=[*control_planes, {"name": "cp4", "kube_apiserver_bind_address": own}],
        kube_apiserver_endpoint=f"https://{own}:6443",
        probe=True,
    )
    assert found["address"] == "198.51.100.11:6443"
    lab("kill", "cp4")
