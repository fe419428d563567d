"""remove.yml on a worker, on the first control plane, on a dead one, and on the rest."""

import json
import re

from support.scenario import (
    Api,
    etcd_members,
    eventually,
    findings,
    fingerprint,
    killed_play,
    lab,
    module,
    on,
    play,
    refusal,
    report,
    server_in,
)

api = Api("cp2", "https://198.51.100.12:6443")
WITHOUT_CP3 = {"inventories": ["without_cp3.yml"]}


def naming(node, address):
    """The objects that name a node, but for Events, certificate requests and an etcd's first peers."""
    kinds = "nodes,csinodes,leases,configmaps,endpointslices,pods"
    found = []
    for item in api.get(kinds, "--all-namespaces")["items"]:
        text = re.sub(r'"--initial-cluster=[^"]*"', "", json.dumps(item))
        if re.search(rf"\b({node}|{re.escape(address)})\b", text):
            found.append(f"{item['kind']}/{item['metadata']['name']}")
    return found


def is_cordoned(node):
    return api.get("node", node)["spec"].get("unschedulable", False)


def test_the_doctor_tells_how_the_cluster_is(tmp_path):
    api.run_deployment("rigid", 1, 1, nodeSelector={"kubernetes.io/hostname": "w1"})
    seen = report(tmp_path)
    etcd = seen["condition"]["etcd"]
    assert (etcd["voters"], etcd["unhealthy"], etcd["alarms"]) == (3, [], [])
    assert 0 < etcd["size"] < etcd["quota"]
    # Every worker names cp1.
    assert (seen["condition"]["api_servers"], seen["condition"]["tolerated_failures"]) == (3, 0)
    assert {row["kubelet_days_left"] for row in seen["hosts"]} == {364}
    assert [row["days_left"] for row in seen["hosts"][:3]] == [364] * 3
    assert "drain_blocked" in findings(seen, "warning")


def test_a_budget_that_allows_no_eviction_is_named_before_any_change():
    run = refusal("remove", kubejoin_remove="w2,w1")
    assert run.says("drain_blocked")
    assert run.says("the PodDisruptionBudget default/rigid allows no eviction of the pod default/rigid-")
    assert not is_cordoned("w1")
    assert not is_cordoned("w2")


def test_past_the_timeout_the_node_is_uncordoned():
    # The second pod can go only once the first has a successor, and that fits nowhere.
    api.run_deployment("rigid", 2, 1, nodeSelector={"kubernetes.io/hostname": "w1"})
    run = play("remove", kubejoin_remove="w1", kubejoin_drain_timeout=4, failing={"w1"})
    assert run.says("is held by the PodDisruptionBudget default/rigid")
    assert not is_cordoned("w1")
    assert module("w1", "kube_node_info")["state"] == "member"
    api.kubectl("delete", "deployment,pdb", "rigid")


def test_a_mistyped_name_is_refused_with_those_that_exist():
    assert refusal("remove", kubejoin_remove="w3").says("which is none of cp1, cp2, cp3, w1, w2")


def test_a_killed_removal_of_a_worker_is_finished_by_the_next_run():
    api.run_deployment("web", 2, 1)
    assert play("remove", "--check", kubejoin_remove="W2").says("would be reset and would be removed")
    assert not is_cordoned("w2")
    killed_play("remove", "(item=Drain w2)", delay=0.5, kubejoin_remove="w2")
    play("remove", kubejoin_remove="w2")
    assert naming("w2", "198.51.100.22") == []
    assert module("w2", "kube_node_info")["state"] == "absent"
    eventually(lambda: api.get("deployment", "web")["status"].get("readyReplicas") == 2)
    assert play("remove", kubejoin_remove="w2").changed == set()


def test_the_first_control_plane_goes_after_the_endpoint_has_moved():
    api.run_pod("witness", "w1")
    before = api.container_of("witness"), fingerprint("cp3", "/etc/kubernetes/manifests")[0]
    killed_play("remove", "(item=Stop its API server)", kubejoin_remove="cp1")
    assert play("repair", failing={"cp1"}).says("the removal of cp1 was interrupted")
    play("remove", kubejoin_remove="cp1")
    assert etcd_members("cp2") == {"cp2": True, "cp3": True}
    assert server_in("w1") == "https://198.51.100.12:6443"
    eventually(lambda: naming("cp1", "198.51.100.11") == [])
    assert before == (api.container_of("witness"), fingerprint("cp3", "/etc/kubernetes/manifests")[0])
    assert on("cp1", "find", "/var/lib/etcd", "/etc/kubernetes", "-type", "f") == ""


def test_the_removed_hosts_join_again():
    play("scale")
    assert etcd_members("cp2") == {"cp1": True, "cp2": True, "cp3": True}
    assert api.ready_nodes() == {"cp1", "cp2", "cp3", "w1", "w2"}


def test_beside_a_dead_member_no_live_one_may_go():
    lab("kill", "cp3")
    api.can_write()
    assert refusal("remove", kubejoin_remove="cp1", **WITHOUT_CP3).says("etcd_quorum")


def test_a_dead_control_plane_that_the_inventory_no_longer_has():
    assert play("remove", kubejoin_remove="cp3", **WITHOUT_CP3).says("cp3 is not reset")
    assert etcd_members("cp2") == {"cp1": True, "cp2": True}
    eventually(lambda: naming("cp3", "198.51.100.13") == [])
    assert play("remove", kubejoin_remove="cp3", **WITHOUT_CP3).changed == set()


def test_the_last_control_plane_needs_consent():
    everything = {"kubejoin_remove": "cp1,cp2,w1,w2", **WITHOUT_CP3}
    assert refusal("remove", **everything).says("last_control_plane")
    play("remove", kubejoin_destroy="true", **everything)
    assert {module(host, "kube_node_info")["state"] for host in ("cp1", "cp2", "w1", "w2")} == {"absent"}
