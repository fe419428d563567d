"""node_labels and node_taints."""

import json

from support.scenario import Api, on, play

api = Api("cp1", "https://198.51.100.100:6443")
CONTROL_PLANE = "node-role.kubernetes.io/control-plane=:NoSchedule"


def labels(node):
    return api.get("node", node)["metadata"]["labels"]


def taints(node):
    found = api.get("node", node)["spec"].get("taints", [])
    found = [taint for taint in found if not taint["key"].startswith("node.kubernetes.io/")]
    return {f"{taint['key']}={taint.get('value', '')}:{taint['effect']}" for taint in found}


def test_new_nodes_have_their_labels_and_register_with_their_taints():
    assert labels("w1").items() >= {"node-role.kubernetes.io/worker": "", "rack": "7"}.items()
    assert (taints("cp3"), taints("w2")) == (
        {CONTROL_PLANE, "edge=yes:NoSchedule"},
        {"spot=true:PreferNoSchedule"},
    )
    assert "edge=yes:NoSchedule" in on("cp3", "cat", "/var/lib/kubelet/kubeadm-flags.env")
    assert "--register-with-taints=spot=true" in on("w2", "cat", "/var/lib/kubelet/kubeadm-flags.env")


def test_they_follow_the_inventory_and_what_others_set_stays():
    api.kubectl("label", "node", "w1", "team=blue")
    api.kubectl("taint", "node", "w2", "theirs:PreferNoSchedule")
    changed = {"node_labels": {"rack": 8}, "node_taints": []}
    assert play("cluster", "--limit=w1,w2", f"--extra-vars={json.dumps(changed)}").changed == {"w1", "w2"}
    assert (labels("w1")["rack"], labels("w1")["team"]) == ("8", "blue")
    assert "node-role.kubernetes.io/worker" not in labels("w1")
    assert taints("w2") == {"theirs=:PreferNoSchedule"}
    assert play("cluster").changed == {"w1", "w2"}
    assert "rack" not in labels("w2")
    api.kubectl("taint", "node", "w2", "theirs-")
