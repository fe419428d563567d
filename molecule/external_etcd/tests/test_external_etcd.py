"""A control plane that also runs the cluster's etcd is reset and joins again."""

import json
import tarfile

from support.scenario import Api, eventually, module, on, play, refusal, started

from lab import binaries, nodes
from lab.machine import run
from lab.topology import node_named

api = Api("cp1", "https://198.51.100.11:6443")
OWN_MANIFEST = "/etc/kubernetes/manifests/own.yaml"


def test_the_reset_keeps_etcd_and_the_operators_manifest_and_replaces_other_programs():
    assert api.ready_nodes() == {"cp1", "cp2"}
    pod = {"hostNetwork": True, "containers": [{"name": "own", "image": "registry.invalid/k8s/pause:3.10.1"}]}
    manifest = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "own"}, "spec": pod})
    on("cp2", "tee", OWN_MANIFEST, stdin=manifest)
    on("cp2", "systemctl", "stop", "kubelet")
    run(
        "cp",
        binaries.kubernetes("1.34.3") / "kubelet",
        nodes.file_system(node_named("cp2")) / "usr/local/bin",
    )
    api.kubectl("delete", "node", "cp2")
    before = api.uid("namespace", "kube-system"), started("cp2", "etcd"), data_of_etcd()

    assert play("cluster", kubejoin_rejoin="cp2").says("control plane: reset and joined through")
    assert (api.uid("namespace", "kube-system"), started("cp2", "etcd"), data_of_etcd()) == before
    api.can_write()
    assert api.get("node", "cp2")["status"]["nodeInfo"]["kubeletVersion"] == "v1.31.4"
    assert on("cp2", "cat", OWN_MANIFEST) == manifest


def data_of_etcd():
    return on("cp2", "stat", "--format=%i", "/var/lib/etcd/member/snap/db")


def test_a_backup_holds_its_data(tmp_path):
    api.kubectl("create", "configmap", "in-the-backup")
    play("backup", kubejoin_backup_dir=tmp_path)
    with tarfile.open(next(tmp_path.iterdir())) as backup:
        assert b"/default/in-the-backup" in backup.extractfile("etcd.db").read()


def test_a_removal_leaves_etcd_running_and_says_so():
    before = started("cp2", "etcd"), data_of_etcd()
    assert refusal("recover", kubejoin_recover_from="cp1").says("managed_elsewhere")
    assert play("remove", kubejoin_remove="cp2").says("the etcd service on cp2 is not touched")
    assert (started("cp2", "etcd"), data_of_etcd()) == before
    assert api.ready_nodes() == {"cp1"}
    play("scale")
    assert on("cp2", "cat", OWN_MANIFEST)


def test_a_blank_host_that_has_kept_its_etcd_is_absent():
    on("cp2", "kubeadm", "reset", "--force", "--skip-phases=remove-etcd-member")
    eventually(lambda: module("cp2", "kube_node_info")["state"] == "absent")
