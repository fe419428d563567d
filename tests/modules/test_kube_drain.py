"""kube_drain and kube_node_labels on a real API server. With no kubelet, a pod never ends."""

import pytest
from support.program import CHECK, DIFF, call, fail, succeed

PODS = "/api/v1/namespaces/drained/pods"
BUDGETS = "/apis/policy/v1/namespaces/drained/poddisruptionbudgets"


@pytest.fixture
def node(cluster, request):
    """The options that name a Node of this test's own, which is Ready."""
    name = request.node.name[5:45].replace("_", "-").strip("-")
    if not cluster.api("GET", "/api/v1/namespaces/drained"):
        cluster.put("/api/v1/namespaces", "drained")
        cluster.put("/api/v1/namespaces/drained/serviceaccounts", "default")
    cluster.put("/api/v1/nodes", name, status={"conditions": [{"type": "Ready", "status": "True"}]})
    yield {"name": name, "kubeconfig": cluster.kubeconfig}
    cluster.api("DELETE", f"/api/v1/nodes/{name}")


def run_pod(cluster, node, owner, ends=True):
    name = f"{node['name']}-{(owner or 'bare').lower()}"
    owners = (
        [{"apiVersion": "apps/v1", "kind": owner, "name": "o", "uid": "1", "controller": True}]
        if owner
        else []
    )
    spec = {
        "nodeName": node["name"],
        "containers": [{"name": "c", "image": "i"}],
        "terminationGracePeriodSeconds": 0 if ends else 30,
    }
    pod = cluster.api(
        "POST",
        PODS,
        {"metadata": {"name": name, "labels": {"on": node["name"]}, "ownerReferences": owners}, "spec": spec},
    )
    pod["status"] = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    cluster.api("PUT", f"{PODS}/{name}/status", pod)
    return name


def hold(cluster, node, expected):
    budget = cluster.put(
        BUDGETS, node["name"], spec={"minAvailable": 1, "selector": {"matchLabels": {"on": node["name"]}}}
    )
    budget["status"] |= {
        "observedGeneration": 1,
        "expectedPods": expected,
        "desiredHealthy": 1,
        "currentHealthy": 1,
    }
    cluster.api("PUT", f"{BUDGETS}/{node['name']}/status", budget)


def is_cordoned(cluster, node):
    return cluster.api("GET", f"/api/v1/nodes/{node['name']}")["spec"].get("unschedulable", False)


def test_pods_are_evicted_and_a_daemon_sets_stay(cluster, node):
    managed, daemon = run_pod(cluster, node, "ReplicaSet"), run_pod(cluster, node, "DaemonSet")
    for mode in (CHECK, {}):
        assert not is_cordoned(cluster, node)
        assert succeed("kube_drain", **node, **mode)["evicted"] == [f"drained/{managed}"]
    assert [bool(cluster.api("GET", f"{PODS}/{name}")) for name in (managed, daemon)] == [False, True]
    assert not succeed("kube_drain", **node)["changed"]
    assert not succeed("kube_drain", **node, state="schedulable", owner="another")["changed"]
    assert succeed("kube_drain", **node, state="schedulable")["changed"]
    assert not is_cordoned(cluster, node)


def test_a_pod_with_no_controller_needs_force(cluster, node):
    bare = run_pod(cluster, node, None)
    assert "has no controller" in fail("kube_drain", "drain_blocked", **node)["msg"]
    assert succeed("kube_drain", **node, force="yes")["evicted"] == [f"drained/{bare}"]


def test_a_budget_is_waited_for_and_force_deletes_after_that(cluster, node):
    held = run_pod(cluster, node, "ReplicaSet")
    hold(cluster, node, expected=2)
    late = call("kube_drain", **node, timeout=1)
    assert (late["reason"], is_cordoned(cluster, node)) == ("drain_blocked", False)
    assert f"drained/{held} is held by the PodDisruptionBudget drained/{node['name']}" in late["msg"]
    succeed("kube_drain", **node, timeout=1, force=True)
    assert cluster.api("GET", f"{PODS}/{held}") is None


def test_an_operators_cordon_outlasts_a_failed_drain(cluster, node):
    path = f"/api/v1/nodes/{node['name']}"
    cluster.api("PUT", path, cluster.api("GET", path) | {"spec": {"unschedulable": True}})
    run_pod(cluster, node, "ReplicaSet", ends=False)
    assert "has not ended" in call("kube_drain", **node, timeout=1)["msg"]
    assert not succeed("kube_drain", **node, state="schedulable")["changed"]
    assert is_cordoned(cluster, node)


def test_labels_and_taints_come_and_go(cluster, node):
    path, wished = (
        f"/api/v1/nodes/{node['name']}",
        {"labels": "node-role.kubernetes.io/db=, rack=7", "taints": "db=1:noschedule"},
    )
    before = cluster.api("GET", path)
    rehearsal = succeed("kube_node_labels", **node, **wished, **CHECK, **DIFF)
    assert "taint db=1:NoSchedule" in rehearsal["diff"][0]["after"]
    assert [succeed("kube_node_labels", **node, **wished)["changed"] for _ in range(2)] == [True, False]
    assert cluster.api("GET", path)["metadata"]["labels"] == {"node-role.kubernetes.io/db": "", "rack": "7"}
    assert succeed("kube_node_labels", **node)["changed"]
    after = cluster.api("GET", path)
    assert (after["metadata"].get("labels"), after["spec"]) == (None, before["spec"])
