"""remove.yml on the control plane that founded the cluster and on the worker, and their return."""

from support.embedded import voters
from support.lifecycle import api, assert_whole, distribution, killed_play, node_uids, play
from support.scenario import join_secrets, module, on


def assert_gone(host):
    assert host not in node_uids()
    assert [name for name in join_secrets(api) if name.startswith(f"{host}.")] == []
    assert module(host, "kube_node_info")["state"] == "absent"
    # A founder that started again would found a second cluster. (k3s issue 13623)
    assert not distribution.is_running(host)
    assert (
        on(host, "find", "/etc/systemd/system", "-path", f"*.wants/{distribution.unit(host)}.service") == ""
    )


def test_a_killed_removal_of_the_first_control_plane_is_finished():
    worker = api.uid("node", "w1")
    killed_play("remove", "TASK", once=lambda: not distribution.is_running("cp1"), kubejoin_remove="cp1")
    play("remove", kubejoin_remove="cp1")
    assert voters("cp2") == ["cp2", "cp3"]
    assert_gone("cp1")
    api.await_heartbeats("w1", 1)
    assert api.uid("node", "w1") == worker


def test_the_worker_goes_once():
    play("remove", kubejoin_remove="w1")
    assert_gone("w1")
    assert play("remove", kubejoin_remove="cp1,w1").changed == set()


def test_both_join_again():
    play("scale")
    assert_whole()
