"""node_labels and node_taints."""

import json

from support.lifecycle import api, play


def labels(node):
    return api.get("node", node)["metadata"]["labels"]


def taints(node):
    found = api.get("node", node)["spec"].get("taints", [])
    found = [taint for taint in found if not taint["key"].startswith("node.kubernetes.io/")]
    return {f"{taint['key']}={taint.get('value', '')}:{taint['effect']}" for taint in found}


def test_new_nodes_have_their_labels_and_taints():
    assert labels("w1").items() >= {"node-role.kubernetes.io/worker": "", "rack": "7"}.items()
    assert (taints("w1"), labels("cp2")["rack"]) == ({"spot=true:PreferNoSchedule"}, "2")
    assert "edge=yes:NoSchedule" in taints("cp2")


def test_they_follow_the_inventory_and_what_others_set_stays():
    api.kubectl("label", "node", "w1", "team=blue")
    api.kubectl("taint", "node", "w1", "theirs:PreferNoSchedule")
    changed = {"node_labels": {"rack": 8}, "node_taints": []}
    assert play("cluster", "--limit=w1", f"--extra-vars={json.dumps(changed)}").changed == {"w1"}
    assert (labels("w1")["rack"], labels("w1")["team"]) == ("8", "blue")
    assert "node-role.kubernetes.io/worker" not in labels("w1")
    assert taints("w1") == {"theirs=:PreferNoSchedule"}
    assert play("cluster").changed == {"w1"}
    assert labels("w1")["rack"] == "7"
    assert taints("w1") == {"theirs=:PreferNoSchedule", "spot=true:PreferNoSchedule"}
