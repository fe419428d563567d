"""Every variable of the roles either takes effect on k0s, k3s and RKE2, or is said not to apply."""

import json
import os
import re
import sys
import time

import pytest
import yaml
from support import pki
from support.discovery import NO_PROXY
from support.program import ROOT, assert_has, call, execute, succeed

# The plan reads these, and it is one for all distributions.
OF_THE_PLAN = """
    kubejoin_backup_dir kubejoin_batch_size kubejoin_ca_cert_hash kubejoin_control_plane_group
    kubejoin_destroy kubejoin_distribution kubejoin_drain_force kubejoin_drain_timeout kubejoin_kubeconfig
    kubejoin_max_unavailable kubejoin_mode kubejoin_probe_timeout kubejoin_recover_from kubejoin_rejoin
    kubejoin_remove kubejoin_remove_etcd_members kubejoin_renew_days kubejoin_roll_back kubejoin_snapshot
    kubejoin_worker_group
"""
# These copy a program or change the kernel. The scenarios and rules/prepare/embedded.rs test them.
OF_THE_HOST = """
    bin_dir kubejoin_binaries_dir kubejoin_binary_checksums kubejoin_ipv6_forwarding kubejoin_prepare
    kubejoin_swap kubejoin_wait_timeout preinstall_selinux_state
"""
# Each with a value that must reach the founder's files or commands, or a warning.
SHOWN = {
    "additional_no_proxy": "more.test",
    "cri_socket": "/dev/null",
    "dns_domain": "domain.test",
    "http_proxy": "http://plain.test:3128",
    "https_proxy": "http://user:not-for-the-log@secure.test:3128",
    "kube_apiserver_port": 7443,
    "kube_network_node_prefix": 29,
    "kube_network_node_prefix_ipv6": 71,
    "kube_override_hostname": "named",
    "kube_pods_subnet": "203.0.113.0/25",
    "kube_pods_subnet_ipv6": "2001:db8:1::/56",
    "kube_service_addresses": "203.0.113.128/25",
    "kube_service_addresses_ipv6": "2001:db8:2::/112",
    "kube_version": "1.33.4",
    "kubejoin_data_dir": "/var/lib/elsewhere",
    "no_proxy": "direct.test",
    "node_labels": "disk=ssd",
    "node_taints": "gpu=1:NoSchedule",
    "supplementary_addresses_in_ssl_keys": ["name.test"],
}
DISTRIBUTIONS = ["k0s", "k3s", "rke2"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="mounts a host's folders")


def inapplicable(distribution, names):
    hosts = [{"role": "control_plane", "host": {"name": "cp1", "ip": "198.51.100.11"}}]
    options = {"distribution": distribution, "hosts": hosts, "variables": dict.fromkeys(names, True)}
    findings = succeed("kube_cluster_report", **options)["report"]["findings"]
    named = [re.fullmatch(r"(.*) do(?:es)? not apply to \w+", finding["msg"]) for finding in findings]
    return {name for match in named if match for name in match[1].split(", ")}


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_no_variable_is_unaccounted_for(distribution):
    specs = [
        (ROOT / "roles" / role / "meta/argument_specs.yml").read_text() for role in ("cluster", "prepare")
    ]
    names = {name for spec in specs for name in yaml.safe_load(spec)["argument_specs"]["main"]["options"]}
    effective = {*OF_THE_PLAN.split(), *OF_THE_HOST.split(), "kubejoin_distribution_config"}
    named = inapplicable(distribution, names)
    assert names - named - effective - set(SHOWN) == set()
    assert named & effective == set()


def test_kubeadm_has_no_use_for_the_others_variables():
    names = {"kubejoin_data_dir", "kubejoin_distribution_config"}
    assert inapplicable("kubeadm", names | {"cluster_name"}) == names


def found_with(folder, distribution, inventory, play=None):
    """Run the role until it waits for the service in vain. Return its output, and what the host got."""
    (folder / "bin").mkdir()
    for name, answer in [(distribution, "version v1.34.3+x"), ("systemctl", "LoadState=not-found")]:
        (folder / "bin" / name).write_text(f'#!/bin/sh\necho "$*" >>{folder}/commands\necho {answer}\n')
        (folder / "bin" / name).chmod(0o755)
    usual = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "bin_dir": str(folder / "bin"),
        "kubejoin_distribution": distribution,
        "kubejoin_ipv6_forwarding": False,
        "kubejoin_wait_timeout": 0.1,
    }
    groups = {name: {"hosts": {"cp1": None}} for name in ("kube_control_plane", "kube_node")}
    (folder / "inventory.json").write_text(
        json.dumps({"all": {"vars": usual | inventory, "children": groups}})
    )
    tasks = [{"ansible.builtin.import_role": {"name": "kubejoin.cluster.cluster"}}]
    (folder / "play.json").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "vars": play or {}, "tasks": tasks}])
    )
    script = """
        for at in etc var/lib run; do
            mkdir -p "$0/host/$at" "$0/work/$at"
            mount -t overlay overlay -o "lowerdir=/$at,upperdir=$0/host/$at,workdir=$0/work/$at" "/$at"
        done
        ip link set lo up
        ip link add first type veth peer name routed
        ip link set first up
        ip link set routed up
        ip address add 198.51.100.200/32 dev first
        ip address add 198.51.100.11/25 dev routed
        ip address add 2001:db8::11/64 dev routed nodad
        ip route add default via 198.51.100.1
        exec ansible-playbook --diff -i "$0/inventory.json" "$0/play.json"
    """
    env = {"ANSIBLE_HOME": str(folder / "home"), "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".build/collections")}
    env["ANSIBLE_REMOTE_TMP"] = str(folder / "home/remote")
    process = execute("unshare", "--mount", "--net", "sh", "-ec", script, folder, env=NO_PROXY | env)
    output = " ".join((process.stdout + process.stderr).split())
    assert "was never written" in output, output
    files = [folder / "commands", *(path for path in (folder / "host/etc").rglob("*") if path.is_file())]
    return output, "".join(path.read_text() for path in files)


@needs_root
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_each_variable_reaches_the_founder_or_is_named(tmp_path, distribution):
    own = {"ip": "198.51.100.11", "ip6": "2001:db8::11", "ipv6_stack": True, "cluster_name": "idle"}
    config = {"kubejoin_distribution_config": {"own-key": "own-value"}}
    # Hosts read each other's addresses, so those count only in the inventory.
    own["kube_apiserver_port"] = SHOWN["kube_apiserver_port"]
    output, got = found_with(tmp_path, distribution, own | config, play=SHOWN)
    named = inapplicable(distribution, SHOWN)
    assert all(name in output for name in named)
    for name in SHOWN.keys() - named - {"kube_version"}:
        assert str(SHOWN[name]).strip("[']") in got, name
    assert all(words in got for words in ("own-value", "198.51.100.11,2001:db8::11"))
    assert "is of Kubernetes 1.34.3, and kube_version is 1.33.4" in output
    assert f"cluster_name does not apply to {distribution}" in output
    assert "not-for-the-log" not in output


# k0s: internal/pkg/iface/iface.go takes the first interface's address.
@needs_root
def test_the_roles_defaults_stay_out_and_k0s_gets_the_default_routes_address(tmp_path):
    output, got = found_with(tmp_path, "k0s", {})
    assert "not apply" not in output
    spec = yaml.safe_load((tmp_path / "host/etc/k0s/k0s.yaml").read_text())["spec"]
    assert (spec["api"]["address"], spec["storage"]["etcd"]["peerAddress"]) == ("198.51.100.11",) * 2
    assert "network" not in spec
    assert "PROXY" not in got


def step(op, folder, memory=None, distribution="k3s", **variables):
    node = {"role": "control_plane", "action": "init", "data_dir": str(folder), "other_control_planes": []}
    cluster = {"distribution": distribution, "is_new": True, "endpoint_ready": False}
    cluster |= {"servers": [], "joins": {}, "peers": []}
    variables = {"kube_override_hostname": "cp1", "kubejoin_wait_timeout": 1} | variables
    return call("kube_step", op=op, node=node, cluster=cluster, memory=memory or {}, variables=variables)


def node_without_network(servers, ca, folder, is_ready=lambda: False):
    def answer(request):
        message = "container runtime network not ready: NetworkReady=false"
        ready = {"type": "Ready", "status": str(is_ready()), "message": message}
        node = {"metadata": {"name": "cp1"}, "status": {"conditions": [ready]}}
        return 200, json.dumps(node) if "/nodes/" in request.path else "ok"

    kubeconfig = pki.kubeconfig(servers.https(answer), ca, pki.embedded(ca.issue("system:node:cp1")))
    for name in ("agent/kubelet.kubeconfig", "server/cred/admin.kubeconfig"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(kubeconfig)


def test_a_bundled_network_that_never_comes_up_fails_the_run(tmp_path, servers, ca):
    node_without_network(servers, ca, tmp_path)
    memory = step({"name": "await_control_plane", "successes": 1}, tmp_path, kubejoin_wait_timeout=60)[
        "memory"
    ]
    wait = {"name": "await_ready", "allow_missing_network": True}
    assert_has(step(wait, tmp_path, memory), reason="node_not_ready")
    assert (
        "once a network plugin is installed" in step(wait, tmp_path, kubejoin_wait_timeout=60)["warnings"][0]
    )


# k3s: pkg/util/api.go gives the API server 15 minutes.
@pytest.mark.parametrize(
    ("distribution", "defaulted", "outlasts"),
    [
        ("rke2", ["kubejoin_wait_timeout"], True),
        ("rke2", [], False),
        ("k3s", ["kubejoin_wait_timeout"], False),
    ],
)
def test_rke2_is_given_longer_than_the_roles_default(
    tmp_path, servers, ca, distribution, defaulted, outlasts
):
    ready_at = time.monotonic() + (3 if outlasts else 3600)
    node_without_network(servers, ca, tmp_path, lambda: time.monotonic() > ready_at)
    wait = {"name": "await_ready", "allow_missing_network": False}
    assert (
        step(wait, tmp_path, distribution=distribution, defaulted=defaulted).get("failed", False) != outlasts
    )
