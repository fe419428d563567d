"""What could harm a cluster whose hosts have no `ip` and whose Nodes have names of their own."""

from functools import partial

from support import scenario
from support.scenario import Api, etcd_members, eventually, lab, module, on

api = Api("cp1", "https://198.51.100.211:6443")
play = partial(scenario.play, inventories=("inventory.yml", "worker.yml"))
CONTROL_PLANES = {f"node-cp{number}.example.com" for number in (1, 2, 3)}


def test_hosts_with_no_kube_version_get_the_clusters():
    nodes = api.get("nodes")["items"]
    assert {node["metadata"]["name"] for node in nodes} == CONTROL_PLANES
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in nodes} == {"v1.31.4"}


def test_after_the_only_founder_has_failed_no_worker_is_touched():
    lab("up", "--kubernetes", "1.34.3", "cp4")
    lab("up", "--kubernetes", "1.31.4", "w1", "lb")
    run = play("cluster", inventories=("doomed.yml", "worker.yml"), failing={"cp4", "w1"})
    assert run.says("Left as it was, because cp4 failed to found the cluster.")
    assert "w1" not in run.changed
    assert "v1.31.4" in on("w1", "kubelet", "--version")


def test_a_control_plane_that_cannot_start_shows_its_log_and_is_in_the_summary():
    run = play("cluster", inventories=["misconfigured.yml"], failing={"cp4"})
    assert run.says("Error: unknown flag: --no-such-flag")
    assert run.says("control plane: failed at the step 'Wait until its control plane components are ready'")
    lab("kill", "cp4")


def test_a_name_in_a_play_variable_reaches_the_plan():
    run = play("../molecule/own_names/play_variable", "--limit=w1", failing={"w1"})
    assert run.says("name_taken: cp1 has or would get the same Node name")
    assert run.changed == set()


def test_kube_proxy_waits_for_a_repair_that_failed():
    play("scale")

    def kube_proxy():
        pods = api.get("pods", "--namespace=kube-system", "--selector=k8s-app=kube-proxy")["items"]
        return {pod["metadata"]["uid"] for pod in pods}

    before = kube_proxy()
    # A dead link in the place of this folder makes w1's repair fail at its first step.
    on("w1", "sh", "-c", "rm -r /etc/kubernetes/kubejoin && ln -s /proc/none /etc/kubernetes/kubejoin")
    endpoint = {"kube_apiserver_endpoint": "198.51.100.212"}
    play("repair", failing={"w1"}, **endpoint)
    assert kube_proxy() == before
    on("w1", "rm", "/etc/kubernetes/kubejoin")
    play("repair", **endpoint)
    assert not kube_proxy() & before


def test_a_control_plane_that_is_rebooting_keeps_its_etcd_member():
    lab("kill", "cp3")
    eventually(lambda: not etcd_members("cp1")["node-cp3.example.com"])
    consent = {"kubejoin_remove_etcd_members": "node-cp3.example.com", "kube_override_hostname": "other"}
    run = play("repair", "--limit=cp1", "--timeout=3", **consent)
    assert run.says("stays because cp3 may bring it back")
    assert not run.says("is stale")
    lab("reboot", "cp3")
    eventually(lambda: etcd_members("cp1") == dict.fromkeys(CONTROL_PLANES, True))
    assert module("cp3", "kube_node_info")["state"] == "member"
