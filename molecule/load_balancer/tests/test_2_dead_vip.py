"""A control plane and a worker join while the VIP is dead, and return to it afterwards."""

from functools import partial

from support import scenario
from support.scenario import Api, etcd_members, fingerprint, join_secrets, lab, server_in

VIP = "https://198.51.100.100:6443"
CP1 = "https://198.51.100.11:6443"
PINNED = f"kubelet.conf is pinned to the control plane {CP1}"
play = partial(scenario.play, inventories=("inventory.yml", "newcomers.yml"), kubejoin_probe_timeout=5)


def test_both_join_through_a_live_master_and_no_member_is_touched():
    lab("up", "--kubernetes", "1.31.4", "cp4", "w2")
    lab("balancer", "stop")
    members = {host: fingerprint(host) for host in ("cp1", "cp2", "cp3", "w1")}
    assert play("scale", "--limit=cp4,w2", "--check", "--diff").changed == {"cp4", "w2"}
    assert scenario.module("cp4", "kube_node_info")["state"] == "absent"

    run = play("scale", "--limit=cp4,w2")
    assert run.says(PINNED)
    # However long cp4 takes, w2's token is new.
    assert run.output.index("[cp4] => (item=Join the cluster)") < run.output.rindex("Obtain the credentials")
    assert Api("cp1", CP1).ready_nodes() >= {"cp4", "w2"}
    assert etcd_members("cp1")["cp4"]
    assert server_in("w2") == server_in("cp4") == server_in("cp4", "/etc/kubernetes/admin.conf") == CP1
    assert join_secrets(Api("cp1", CP1)) == []
    assert members == {host: fingerprint(host) for host in members}


def test_a_second_run_changes_nothing_and_warns_again():
    run = play("scale", "--limit=cp4,w2")
    assert run.changed == set()
    assert run.says(PINNED)


def test_once_the_vip_answers_a_run_points_them_back():
    lab("balancer", "start")
    run = play("cluster")
    assert run.changed == {"cp4", "w2"}
    assert not run.says("is pinned")
    assert server_in("w2") == server_in("cp4") == server_in("cp4", "/etc/kubernetes/admin.conf") == VIP


def test_the_api_answers_and_the_worker_stays_ready_when_the_first_master_is_killed():
    lab("kill", "cp1")
    api = Api("cp2", VIP)
    api.can_write()
    api.await_heartbeats("w2")
    assert "w2" in api.ready_nodes()
