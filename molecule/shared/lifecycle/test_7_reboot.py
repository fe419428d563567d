"""A power cut."""

from support.lifecycle import HOSTS, NODES, api, assert_whole, node_uids, play
from support.scenario import lab


def test_the_cluster_comes_back_from_a_reboot_of_every_node():
    uids = node_uids()
    lab("reboot", *HOSTS)
    for node in NODES:
        api.await_heartbeats(node, 1)
    assert_whole()
    assert (play("cluster").changed, node_uids()) == (set(), uids)
