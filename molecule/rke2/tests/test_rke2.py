"""A new cluster with a data folder of its own."""

from pathlib import Path

import yaml
from support.scenario import Api, etcd_members, lab, module, on, play, started

CP1 = "https://198.51.100.11:6443"
api = Api("cp1", CP1, "/etc/rancher/rke2/rke2.yaml")


def test_every_server_has_a_vote():
    assert list(etcd_members("cp1").values()) == [True] * 3


def test_the_agent_joined_the_supervisor_and_is_found_in_its_folder():
    # rke2-docs: docs/install/ha.md for the port, docs/security/cis_self_assessment112.md for the files
    assert api.ready_nodes() == {"cp1", "cp2", "cp3", "w1"}
    assert (
        module("w1", "k3s_server_address", servers="198.51.100.11")["server"] == "https://198.51.100.11:9345"
    )
    info = module("w1", "kube_node_info")
    assert (info["distribution"], info["data_dir"], info["state"]) == ("rke2", "/srv/cluster", "member")
    assert module("w1", "kube_node_info", distribution="kubeadm")["state"] == "foreign"
    assert module("w1", "kube_node_info", distribution="rke2", data_dir="/srv/mistyped")["state"] == "unknown"


def test_the_kubeconfig_that_was_handed_back_works_from_another_host():
    # rke2-docs: docs/cluster_access.md
    text = (Path(__file__).parents[1] / "artifacts/kubeconfig.cfg").read_text()
    assert yaml.safe_load(text)["clusters"][0]["cluster"]["server"] == CP1
    on("w1", "tee", "/root/admin.conf", stdin=text)
    assert "cp1" in on("w1", "kubectl", "--kubeconfig=/root/admin.conf", "get", "nodes")


def test_a_join_that_was_cut_off_at_its_last_step_is_completed_with_no_restart():
    on("w1", "tee", "/srv/cluster/kubejoin/unfinished", stdin="join\n")
    before = started("w1", "rke2-agent")
    assert play("scale", "--limit=w1").says("worker: joined")
    assert (on("w1", "ls", "/srv/cluster/kubejoin"), started("w1", "rke2-agent")) == ("", before)


def test_with_consent_an_agent_whose_node_was_deleted_starts_over():
    # The node password goes with the Node. (rke2-docs: docs/advanced.md)
    on("w1", "systemctl", "stop", "rke2-agent")
    api.kubectl("delete", "node", "w1")
    key = on("w1", "cat", "/srv/cluster/agent/client-kubelet.key")
    assert play("scale", kubejoin_rejoin="w1").says("reset and joined through https://198.51.100.11:9345")
    assert on("w1", "cat", "/srv/cluster/agent/client-kubelet.key") != key
    assert api.ready_nodes() == {"cp1", "cp2", "cp3", "w1"}


def test_a_member_goes_only_with_the_node_that_is_its_own():
    # k3s: pkg/etcd/member_controller.go
    member = next(name for name in etcd_members("cp1") if name.startswith("cp3-"))

    def remove_while_node_has(name):
        api.kubectl("annotate", "--overwrite", "node", "cp3", f"etcd.rke2.cattle.io/node-name={name}")
        return module("cp1", "kube_etcd_member", remove=member, even_if_healthy=True)

    assert api.get("node", "cp3")["metadata"]["annotations"]["etcd.rke2.cattle.io/node-name"] == member
    assert remove_while_node_has("cp3-rebuilt")["reason"] == "name_taken"
    assert remove_while_node_has(member)["changed"]


def test_one_of_two_servers_keeps_its_member_and_its_node():
    [member] = (name for name in etcd_members("cp1") if name.startswith("cp2-"))
    result = module("cp1", "kube_etcd_member", remove=member, even_if_healthy=True)
    assert (result["reason"], "needs its vote" in result["msg"]) == ("etcd_quorum", True)
    assert member in etcd_members("cp1")
    assert "deletionTimestamp" not in api.get("node", "cp2")["metadata"]


def test_a_blank_host_is_not_started_over_another_nodes_data():
    lab("wipe", "w1")
    on("w1", "install", "-D", "/dev/null", "/srv/cluster/agent/client-kubelet.crt")
    assert play("scale", "--limit=w1", failing={"w1"}).says("client-kubelet.crt exists")
