"""Kubespray makes a cluster from its sample inventory, with etcd on the host. scale.yml grows it."""

import shutil
import tarfile

import pytest
import yaml
from support.scenario import ROOT, Api, eventually, finish_play, lab, module, on, start_play, started

from lab import binaries, nodes
from lab.topology import node_named
from tests.kubespray.kubespray_lab import HERE, Kubespray, boot, offer_programs

ETCD = binaries.ETCD_IMAGE_TAG.partition("-")[0]
FOUNDERS = {"kube_control_plane": {"cp1": "198.51.100.11"}, "kube_node": {"w1": "198.51.100.21"}}
NEWCOMERS = {"kube_control_plane": {"cp2": "198.51.100.12"}, "kube_node": {"w2": "198.51.100.22"}}
SERVERS = {"https://198.51.100.11:6443", "https://198.51.100.12:6443"}
api = Api("cp1", "https://198.51.100.11:6443")


def list_hosts(inventory, *parts):
    groups = {
        group: {"hosts": {host: {"ip": ip} for part in parts for host, ip in part[group].items()}}
        for group in FOUNDERS
    }
    inventory.write_text(yaml.safe_dump(groups | {"etcd": {"hosts": {"cp1": None}}}))


@pytest.fixture(scope="module")
def kubespray(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    shutil.copytree(checkout / "inventory/sample/group_vars", folder / "group_vars")
    # The sample's files outrank the lab's inventories, so what the lab needs comes after them once more.
    fitted = {}
    for path in (ROOT / "lab/inventory.yml", HERE / "lab.yml"):
        fitted |= yaml.safe_load(path.read_text())["all"]["vars"]
    fitted |= {
        "loadbalancer_apiserver_type": "nginx",
        "etcd_version": ETCD,
        "etcd_binary_checksum": "unused",
        # Debian's etcd is older than kubeadm likes an external one to be.
        "kubeadm_ignore_preflight_errors": ["ExternalEtcdVersion"],
    }
    for group in ("all", "k8s_cluster"):
        (folder / "group_vars" / group / "zz-lab.yml").write_text(yaml.safe_dump(fitted))
    list_hosts(folder / "hosts.yml", FOUNDERS)

    lab("down")
    boot("cp1", "w1")
    root = nodes.file_system(node_named("cp1"))
    shutil.copytree(binaries.etcd(), root / f"srv/releases/etcd-v{ETCD}-linux-{binaries.ARCHITECTURE}")
    shutil.copy(binaries.etcd() / "etcdctl", root / "usr/local/bin")
    return Kubespray(checkout, folder / "hosts.yml", folder)


def proxy_of(host):
    proxy = module(host, "kube_node_info")["local_proxy"]
    return proxy["kind"], set(proxy["servers"])


def test_kubespray_makes_a_cluster_with_etcd_on_the_host_and_nginx(kubespray):
    assert kubespray.play("cluster.yml").status == 0
    eventually(lambda: api.ready_nodes() == {"cp1", "w1"})
    assert on("cp1", "systemctl", "is-active", "etcd") == "active\n"
    assert proxy_of("w1") == ("nginx", {api.server})


def test_scale_adds_a_control_plane_and_a_worker(kubespray):
    lab("up", "lb", "cp2:bare", "w2:bare")
    list_hosts(kubespray.inventory, FOUNDERS, NEWCOMERS)
    run = finish_play(start_play("scale", [kubespray.inventory]))
    assert (run.status, run.changed) == (0, {"cp2", "w1", "w2"})
    assert run.says("kubeadm_certificate_key"), "only group_vars/k8s_cluster has it"
    assert api.ready_nodes() == {"cp1", "cp2", "w1", "w2"}
    Api("cp2", "https://198.51.100.12:6443").can_write()
    assert proxy_of("w1") == proxy_of("w2") == ("nginx", SERVERS)
    assert on("cp2", "readlink", "/etc/kubernetes/pki") == "/etc/kubernetes/ssl\n"
    api.run_pod("new", "w2")
    assert api.answer_of("new") == "new"


@pytest.mark.parametrize("playbook", ["scale", "repair", "check"])
def test_another_run_changes_nothing(kubespray, playbook):
    run = finish_play(start_play(playbook, [kubespray.inventory]))
    assert (run.status, run.changed) == (0, set())


def test_kubespray_still_accepts_the_cluster(kubespray):
    before = [api.uid("node", host) for host in ("cp2", "w2")], api.container_of("new")
    for host in ("cp2", "w2"):
        offer_programs(host)
    assert kubespray.play("cluster.yml").status == 0
    for host in ("cp2", "w2"):
        api.await_heartbeats(host, 1)
        assert "kubelet-config.yaml" in on(host, "sh", "-c", "cat /proc/$(pidof kubelet)/cmdline")
    assert ([api.uid("node", host) for host in ("cp2", "w2")], api.container_of("new")) == before
    assert proxy_of("w2") == ("nginx", SERVERS)


def test_it_is_examined_backed_up_and_shrunk_but_not_upgraded(kubespray, tmp_path):
    def play(playbook, **variables):
        return finish_play(start_play(playbook, [kubespray.inventory], **variables))

    assert play("check").says("etcd: 1 of 1 members healthy")
    assert play("upgrade").says("upgrade-cluster.yml")
    assert play("backup", kubejoin_backup_dir=tmp_path).status == 0
    with tarfile.open(next(tmp_path.iterdir())) as backup:
        assert {"etcd.db", "files/etc/kubernetes/pki/ca.key"} <= set(backup.getnames())
    etcd = started("cp1", "etcd")
    run = play("remove", kubejoin_remove="cp1")
    assert (run.status, run.says("the etcd service on cp1 is not touched")) == (0, True)
    survivor = Api("cp2", "https://198.51.100.12:6443")
    survivor.can_write()
    survivor.await_heartbeats("w1", 1)
    assert (survivor.ready_nodes(), started("cp1", "etcd")) == ({"cp2", "w1", "w2"}, etcd)
    assert (module("cp1", "kube_node_info")["state"], proxy_of("w1")) == (
        "absent",
        ("nginx", {survivor.server}),
    )
