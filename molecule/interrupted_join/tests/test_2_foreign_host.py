"""cp4 runs a cluster of its own, and turns up in this one's inventory."""

import pytest
from support.scenario import Api, fingerprint, lab, on, play

OURS = ("inventory.yml", "second.yml")


@pytest.fixture(scope="module")
def before():
    lab("up", "cp4", "w1")
    # Its init is interrupted too: with no time to wait, the run stops between kubeadm's two halves.
    play("cluster", inventories=["other_cluster.yml"], failing={"cp4"}, kubejoin_wait_timeout=0.1)
    assert on("cp4", "cat", "/etc/kubernetes/pki/kubejoin-unfinished") == "init\n"
    assert play("cluster", inventories=["other_cluster.yml"]).says("founded the cluster")
    return fingerprint("cp4")


def test_as_a_control_plane_it_stops_the_whole_run(before):
    run = play("cluster", inventories=[*OURS, "other_cluster.yml"], failing={"cp1", "cp2", "cp4"})
    assert run.says("conflicting_cas")
    assert run.changed == set()


def test_a_host_that_would_get_another_release_is_refused_before_it_is_touched(before):
    run = play(
        "scale", "--limit=w1", inventories=[*OURS, "stranger.yml"], failing={"w1"}, kube_version="1.31.4"
    )
    assert run.says("version_skew")
    assert run.changed == set()


def test_as_a_worker_it_is_refused_even_with_consent_and_the_others_go_on(before):
    run = play("cluster", inventories=[*OURS, "stranger.yml"], failing={"cp4"}, kubejoin_rejoin="cp4")
    assert run.says("foreign: it belongs to another cluster")
    assert Api("cp1", "https://198.51.100.11:6443").ready_nodes() == {"cp1", "cp2", "w1"}


def test_it_is_left_as_it_was(before):
    assert fingerprint("cp4") == before
    assert Api("cp4", "https://198.51.100.14:6443").ready_nodes() == {"cp4"}
