"""A hand-made control plane has grown to three behind local proxies. Then its addresses change."""

import json
import os
import time
from pathlib import Path

import pytest
import yaml
from support import scenario
from support.scenario import Api, blocked, etcd_members, eventually, fingerprint, lab, module, on, server_in

SERVERS = {"cp1": "198.51.100.11:6443", "cp2": "198.51.100.12:6443", "cp3": "198.51.100.13:6443"}
HOSTS = [*SERVERS, "w1"]
PROXY, VIP, NAME = "https://127.0.0.1:6443", "198.51.100.100", "api.cluster.test"
MOVED = {
    "loadbalancer_apiserver_localhost": False,
    "loadbalancer_apiserver": {"address": VIP},
    "apiserver_loadbalancer_domain_name": NAME,
    "supplementary_addresses_in_ssl_keys": ["*.Apps.cluster.test"],
}
SAVED = Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"], "artifacts/kubeconfig.cfg")
api = Api("cp1", f"https://{SERVERS['cp1']}")


def play(playbook, variables, *words, **options):
    return scenario.play(playbook, "--extra-vars", json.dumps(variables), *words, **options)


def recorded():
    """The servers in cluster-info, kubeadm-config and kube-proxy's configuration."""

    def document(namespace, name, key):
        return yaml.safe_load(api.get("configmap", name, f"--namespace={namespace}")["data"][key])

    return (
        document("kube-public", "cluster-info", "kubeconfig")["clusters"][0]["cluster"]["server"],
        "https://"
        + document("kube-system", "kubeadm-config", "ClusterConfiguration")["controlPlaneEndpoint"],
        document("kube-system", "kube-proxy", "kubeconfig.conf")["clusters"][0]["cluster"]["server"],
    )


def proxied_by(host):
    proxy = module(host, "kube_node_info").get("local_proxy")
    return proxy and (proxy["kind"], {server.removeprefix("https://") for server in proxy["servers"]})


def names_of(host):
    return set(module(host, "kube_node_info")["serving_certificate"]["names"])


def other_containers():
    """All but kube-proxy's, and the proxies, which go."""
    pods = api.get("pods", "--all-namespaces")["items"]
    pods = [pod for pod in pods if not pod["metadata"]["name"].startswith(("kube-proxy", "haproxy"))]
    return {pod["metadata"]["name"]: pod["status"]["containerStatuses"][0]["containerID"] for pod in pods}


def test_it_has_three_control_planes_and_every_node_uses_a_server_of_its_own():
    assert etcd_members("cp1") == dict.fromkeys(SERVERS, True)
    assert api.ready_nodes() == set(HOSTS)
    assert {host: server_in(host) for host in HOSTS} == {
        **{host: f"https://{server}" for host, server in SERVERS.items()},
        "w1": PROXY,
    }
    assert recorded() == (api.server, api.server, PROXY)
    everything = "haproxy", set(SERVERS.values())
    assert [proxied_by(host) for host in HOSTS] == [None, everything, None, everything]
    assert (
        on("w1", "sh", "-c", "command -v kubelet; ls /usr/local/bin/kubelet || true") == "/usr/bin/kubelet\n"
    )


def test_a_variable_that_disagrees_with_the_cluster_is_reported_and_not_applied(tmp_path):
    (tmp_path / "other.yml").write_text("all: {vars: {dns_domain: other.test}}")
    run = scenario.play("cluster", inventories=["inventory.yml", tmp_path / "other.yml"])
    assert run.says("and the cluster has cluster.local")
    assert run.changed == set()


@pytest.mark.parametrize("victim", SERVERS)
def test_the_workers_lease_stays_young_when_a_control_plane_is_killed(victim):
    witness = next(host for host in SERVERS if host != victim)
    survivor = Api(witness, f"https://{SERVERS[witness]}")

    def renewed():
        return survivor.get("lease", "w1", "--namespace=kube-node-lease")["spec"]["renewTime"]

    seen, since = [renewed()], time.monotonic()
    lab("kill", victim)
    # The first renewal may have been made before the kill, and the lease was up to ten seconds old then.
    allowed = 30
    while len(seen) < 4:
        if (latest := renewed()) != seen[-1]:
            seen, since, allowed = [*seen, latest], time.monotonic(), 40
        assert time.monotonic() - since < allowed
        time.sleep(0.5)
    lab("reboot", victim)
    eventually(lambda: etcd_members(witness) == dict.fromkeys(SERVERS, True))
    assert "reason" not in module(victim, "wait_apiserver", components=True)


def test_if_a_member_cannot_reach_the_new_endpoint_nothing_moves():
    for host in HOSTS:
        on(host, "tee", "--append", "/etc/hosts", stdin=f"{VIP} {NAME}\n")
    api.run_pod("witness", "w1")
    before = recorded(), fingerprint("w1"), {host: names_of(host) for host in SERVERS}
    assert play("cluster", MOVED, "--check", "--diff").says(f"would be certified for {NAME}")
    with blocked("w1", VIP):
        run = play("cluster", MOVED | {"kubejoin_probe_timeout": 4}, failing={"cp1", "w1"})
    assert run.says("Nothing has moved, because w1 cannot reach the new endpoint.")
    assert (recorded(), fingerprint("w1")) == before[:2]
    for host, old in before[2].items():
        assert names_of(host) == old | {NAME, VIP, "*.apps.cluster.test"}


def test_it_moves_to_a_vip_and_a_name_and_only_kube_proxy_restarts():
    before = other_containers()
    play("cluster", MOVED)
    endpoint = f"https://{NAME}:6443"
    assert {*recorded(), server_in("w1")} == {endpoint}
    assert endpoint in SAVED.read_text()
    assert [proxied_by(host) for host in HOSTS] == [None] * 4
    assert other_containers() == before
    api.await_heartbeats("w1", 1)
    assert play("cluster", MOVED).changed == set()


def test_it_goes_back_behind_nginx_and_a_control_plane_changes_its_bind_address(tmp_path):
    nginx = {"loadbalancer_apiserver_type": "nginx", "apiserver_loadbalancer_domain_name": NAME}
    nginx["loadbalancer_apiserver"] = MOVED["loadbalancer_apiserver"]
    play("cluster", nginx)
    assert (proxied_by("w1"), server_in("w1")) == (("nginx", set(SERVERS.values())), PROXY)

    hosts = {
        "cp2": {"kube_apiserver_bind_address": "0.0.0.0"},
        "cp3": {"kube_apiserver_bind_address": "198.51.100.213"},
    }
    (tmp_path / "bound.yml").write_text(json.dumps({"kube_control_plane": {"hosts": hosts}}))
    inventories = ["inventory.yml", tmp_path / "bound.yml"]
    play("cluster", nginx, inventories=inventories)
    everything = "nginx", {SERVERS["cp1"], "198.51.100.12:6443", "198.51.100.213:6443"}
    assert [proxied_by(host) for host in HOSTS] == [None, None, everything, everything]
    for file in ("kubelet", "admin", "scheduler", "controller-manager"):
        assert server_in("cp3", f"/etc/kubernetes/{file}.conf") == "https://198.51.100.213:6443"
    assert "198.51.100.213:6443" in on("cp3", "ss", "--listening", "--tcp", "--numeric")
    for host in ("cp3", "w1"):
        api.await_heartbeats(host, 1)
    assert api.container_of("witness")[1:] == (0, ["running"])
    assert play("cluster", nginx, inventories=inventories).changed == set()
