"""kubeadm is killed on cp2 once that has a vote in etcd, and before it has a Node."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from support import scenario
from support.scenario import Api, etcd_members, eventually, fingerprint, join_secrets, lab, module, on

api = Api("cp1", "https://198.51.100.11:6443")
play = partial(scenario.play, inventories=("inventory.yml", "second.yml"))

# Without its API server, the joiner's kubelet cannot race ahead and register.
HOLD_API_SERVER_BACK = """
[Service]
ExecStartPre=/bin/rm -f /etc/kubernetes/manifests/kube-apiserver.yaml
"""
DROP_IN = "/etc/systemd/system/kubelet.service.d/hold.conf"


def kill_kubeadm_once_cp2_votes():
    eventually(lambda: etcd_members("cp1").get("cp2"))
    on("cp2", "kill", "-KILL", on("cp2", "pidof", "kubeadm").strip())


def test_the_interrupted_run_leaves_a_quorum_and_no_credential():
    lab("up", "cp2")
    on("cp2", "tee", DROP_IN, stdin=HOLD_API_SERVER_BACK)
    on("cp2", "systemctl", "daemon-reload")
    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kill_kubeadm_once_cp2_votes)
        play("cluster", failing={"cp2"})
        killed.result()
    on("cp2", "rm", DROP_IN)
    on("cp2", "systemctl", "daemon-reload")
    api.can_write()
    assert join_secrets(api) == []
    assert "kubejoin-join" not in on("cp2", "ls", "/run")


def test_the_next_run_resets_nothing_and_names_the_variable():
    before = fingerprint("cp2")
    assert play("cluster", failing={"cp2"}).says("-e kubejoin_rejoin=cp2")
    assert fingerprint("cp2") == before
    assert etcd_members("cp1") == {"cp1": True, "cp2": True}


def test_with_that_variable_the_join_is_completed_and_the_quorum_holds():
    cluster = api.uid("namespace", "kube-system")
    assert play("cluster", kubejoin_rejoin="cp2").says("control plane: reset and joined through")
    api.can_write()
    assert etcd_members("cp1") == {"cp1": True, "cp2": True}
    assert api.ready_nodes() == {"cp1", "cp2"}
    assert Api("cp2", "https://198.51.100.12:6443").uid("namespace", "kube-system") == cluster


def test_a_join_that_stopped_before_its_last_step_is_completed_with_no_consent():
    node = api.uid("node", "cp2")
    api.kubectl("label", "node", "cp2", "node-role.kubernetes.io/control-plane-")
    on("cp2", "tee", "/etc/kubernetes/pki/kubejoin-unfinished", stdin="join\n")
    play("cluster")
    assert "node-role.kubernetes.io/control-plane" in api.get("node", "cp2")["metadata"]["labels"]
    assert api.uid("node", "cp2") == node
    assert module("cp2", "kube_node_info")["unfinished"] is None
    assert play("cluster").changed == set()
