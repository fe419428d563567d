"""Twenty seeded runs, each with one fault at a random moment and then a clean run. `make chaos` runs them.

An even seed founds a cluster of cp1, cp2 and w1. The next seed adds cp3 and w2 to it.
"""

import random

import pytest
from chaos.faults import FAULTS, master_killed
from chaos.runs import (
    FOUNDERS,
    NEWCOMERS,
    SMALL,
    STARTED_OVER,
    WHOLE,
    assert_healthy,
    boot_blank_founders,
    complete_members,
    contents,
    control_planes,
    credentials,
    follow,
    outcome,
    run_with_fault,
)
from support.scenario import finish_play, lab, start_play

from lab import nodes
from lab.topology import node_named

INVENTORIES = {"cluster": SMALL, "scale": WHOLE}

# A moment is the end of a step, which of its turns, and a delay. The fault meets the steps that follow.
CHECKED = "Write the configuration and run the preflight checks"
FOUNDING = [(CHECKED, 1), ("Start the first control plane", 1), ("Wait until the endpoint leads to it", 1)]
JOINING = [
    ("Obtain the credentials", 1),
    *[("Wait until every etcd member is healthy", 1)] * 4,
    ("Join the cluster", 1),
    ("Revoke the credentials", 1),
]
MOMENTS = {"cluster": FOUNDING + JOINING, "scale": JOINING}
MAX_DELAY_SECONDS = 4


def has_a_cluster_to_scale():
    running = {host for host in FOUNDERS + NEWCOMERS if nodes.is_running(node_named(host))}
    return running == set(FOUNDERS) == set(complete_members(running))


@pytest.mark.parametrize("seed", range(20))
def test_a_fault_and_then_a_clean_run(seed, record_property):
    chance = random.Random(seed)
    playbook = "scale" if seed % 2 else "cluster"
    hosts = FOUNDERS + NEWCOMERS if playbook == "scale" else FOUNDERS
    fault, victim = FAULTS[seed % len(FAULTS)], chance.choice(control_planes(hosts))
    moment, delay = chance.choice(MOMENTS[playbook]), chance.uniform(0, MAX_DELAY_SECONDS)
    record_property("fault", f"{playbook}.yml, {fault.__name__} ({victim}), {delay:.1f} s into {moment}")

    if playbook == "cluster":
        boot_blank_founders()
    elif not has_a_cluster_to_scale():
        boot_blank_founders()
        assert finish_play(start_play("cluster", INVENTORIES["cluster"])).status == 0
    lab("up", *hosts)
    survivors = [host for host in hosts if not (fault is master_killed and host == victim)]
    members = complete_members(survivors)

    run_with_fault(
        start_play(playbook, INVENTORIES[playbook]), moment, delay, lambda process: fault(process, victim)
    )
    members |= {host: held for host, held in complete_members(hosts).items() if host not in members}
    begun = credentials(hosts)
    old_cas = set(contents(hosts, "/etc/kubernetes/pki/ca.crt").values())

    run = finish_play(start_play(playbook, INVENTORIES[playbook]))
    assert begun.items() <= credentials(hosts).items(), "a host was reset without consent"
    assert not old_cas or set(contents(hosts, "/etc/kubernetes/pki/ca.crt").values()) == old_cas

    steps = follow(playbook, INVENTORIES[playbook], has_lost_data=fault is master_killed, run=run)
    assert members.items() <= credentials(hosts).items(), "a member was reset"
    if STARTED_OVER in steps:
        assert not members, "a cluster that had members was given up"
    else:
        assert not old_cas or set(contents(hosts, "/etc/kubernetes/pki/ca.crt").values()) == old_cas
    assert_healthy(hosts)
    record_property("outcome", outcome(steps))
