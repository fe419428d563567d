"""From 1.31 to 1.34, killed in each step: on a drained node, and inside kubeadm on each control plane."""

import pytest
from support.scenario import Api, etcd_members, eventually, killed_play, lab, module, on, play, server_in

MOVED = {"inventories": ["inventory.yml", "moved.yml"]}
PENDING = "/etc/kubernetes/kubejoin/pending"
api = Api("cp1", "https://198.51.100.11:6443")


def addresses():
    return [
        (server_in(host), module(host, "kube_node_info").get("bind_addresses"))
        for host in ("cp1", "cp2", "w1")
    ]


@pytest.fixture(scope="module")
def before():
    play("cluster", **MOVED)
    assert server_in("cp2") == "https://198.51.100.212:6443"
    return addresses()


@pytest.mark.parametrize(
    ("version", "once", "loses_power"),
    [
        ("1.32.3", ("w1", f"{PENDING}/upgrade_kubelet"), "w1"),
        ("1.33.4", ("cp1", "/etc/kubernetes/tmp/kubeadm-upgraded-manifests*/kube-scheduler.yaml"), "cp1"),
        ("1.34.3", ("cp2", f"{PENDING}/upgrade"), None),
    ],
)
def test_a_killed_upgrade_is_finished_by_the_next_run(before, tmp_path, version, once, loses_power):
    upgrade = {"kube_version": version, "kubejoin_backup_dir": tmp_path, **MOVED}
    killed_play("upgrade", "(item=Remove the copy on the host)", once=once, delay=1, **upgrade)
    if loses_power:
        lab("reboot", loses_power)
        api.can_write()
        api.await_heartbeats("cp2", 1)
    play("upgrade", **upgrade)
    nodes = api.get("nodes")["items"]
    assert {
        (node["status"]["nodeInfo"]["kubeletVersion"], node["spec"].get("unschedulable")) for node in nodes
    } == {(f"v{version}", None)}
    assert api.ready_nodes() == {"cp1", "cp2", "w1"}
    assert etcd_members("cp1") == {"cp1": True, "cp2": True}
    assert addresses() == before
    for host in ("cp1", "cp2"):
        info = module(host, "kube_node_info")
        assert (info["component_versions"], info["kube_proxy_server"], info.get("pending")) == (
            [version],
            "https://127.0.0.1:6443",
            None,
        )
    proxies = lambda: api.get("pods", "--namespace=kube-system", "--selector=k8s-app=kube-proxy")["items"]  # noqa: E731
    eventually(
        lambda: (
            {pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in proxies()} == {f"v{version}"}
        )
    )
    assert on("w1", "apt-mark", "showhold").split() == ["kubeadm", "kubectl", "kubelet"]
    assert set(
        on("w1", "dpkg-query", "--show", "--showformat=${Version} ", "kubeadm", "kubelet", "kubectl").split()
    ) == {f"{version}-1.1"}
    assert on("w1", "find", "/usr/local/bin", "-name", "kube*", "!", "-name", "kubejoin") == ""
    assert play("upgrade", **upgrade).changed == set()
