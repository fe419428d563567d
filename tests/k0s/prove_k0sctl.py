"""kubejoin and k0sctl take turns on one cluster. The tests run in order."""

import shutil
from pathlib import Path

import pytest
import yaml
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

from lab import nodes, rootfs
from lab.standins import k0s_real
from lab.standins.equip import equip
from lab.topology import node_named

SETTINGS = yaml.safe_load((Path(__file__).parent / "group_vars/kube_control_plane.yml").read_text())
ALL = "inventory.yml", "newcomers.yml"
CP1, CP2 = (f"https://198.51.100.{number}:6443" for number in (11, 12))
ADMIN_CONF, KUBELET_CONF = "/var/lib/k0s/pki/admin.conf", "/var/lib/k0s/kubelet.conf"
first, second = Api("cp1", CP1, ADMIN_CONF), Api("cp2", CP2, ADMIN_CONF)


def boot(*names):
    lab("down")
    lab("up", *names)
    for node in map(node_named, names):
        equip(node)
        shutil.copy(k0s_real.PROGRAM, nodes.file_system(node) / "usr/local/bin/k0s")


def identity(api, worker):
    certificate = on(worker, "readlink", "/var/lib/k0s/kubelet/pki/kubelet-client-current.pem")
    return api.uid("namespace", "kube-system"), api.uid("node", worker), certificate


def k0sctl_host(name):
    address, is_controller = node_named(name).cluster_address, name.startswith("cp")
    return {
        "role": "controller" if is_controller else "worker",
        "ssh": {"address": address, "user": "lab", "keyPath": str(rootfs.settings() / rootfs.SSH_KEY)},
        "privateAddress": address,
        "installFlags": SETTINGS["lab_k0s_config"]["flags"] if is_controller else [],
        "useExistingK0s": True,
    }


@pytest.fixture
def k0sctl_apply(request, tmp_path):
    """With a version and the hosts' own k0s, k0sctl looks nothing up and downloads nothing."""

    def apply(*names):
        spec = SETTINGS["lab_k0s_config"]["spec"]
        config = {"apiVersion": "k0s.k0sproject.io/v1beta1", "kind": "ClusterConfig", "spec": spec}
        k0s = {"version": on(names[0], "k0s", "version").strip(), "config": config}
        cluster = {
            "apiVersion": "k0sctl.k0sproject.io/v1beta1",
            "kind": "Cluster",
            "metadata": {"name": "lab"},
        }
        cluster["spec"] = {"hosts": [k0sctl_host(name) for name in names], "k0s": k0s}
        (tmp_path / "k0sctl.yaml").write_text(yaml.safe_dump(cluster))
        home = f"HOME={tmp_path}", f"XDG_CACHE_HOME={tmp_path}", "SSH_KNOWN_HOSTS=/dev/null"
        command = request.config.getoption("--k0sctl"), "apply", f"--config={tmp_path}/k0sctl.yaml"
        print(lab("run", "switch", "--", "env", *home, *command, "--timeout=3m"))

    return apply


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
    k0sctl_apply("cp1", "w1", "w2")
    eventually(lambda: first.ready_nodes() == {"w1", "w2"})
    assert identity(first, "w1") == before
    assert play("repair").changed == set()
