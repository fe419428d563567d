"""A fault during a removal, a renewal, a backup or a recovery, on a cluster of five."""

import random
import subprocess

import pytest
from chaos.faults import master_killed, packet_loss, partition, playbook_killed, vip_moved
from chaos.runs import (
    FOUNDERS,
    NEWCOMERS,
    WHOLE,
    api,
    assert_healthy,
    complete_members,
    contents,
    control_planes,
    credentials,
    follow,
    outcome,
    run_with_fault,
)
from support.expiry import expire_all
from support.scenario import eventually, finish_play, lab, on, start_play

from lab import nodes
from lab.topology import node_named

HOSTS = FOUNDERS + NEWCOMERS
FIRST_SEED = 20
RUNS = [
    ("remove", playbook_killed),
    ("repair", playbook_killed),
    ("backup", partition),
    ("recover", playbook_killed),
    ("remove", master_killed),
    ("repair", vip_moved),
    ("recover", packet_loss),
    ("remove", partition),
    ("backup", master_killed),
    ("recover", master_killed),
]
MOMENTS = {
    "remove": ["Drain cp3", "Stop its API server", "Remove its etcd member"],
    "repair": [
        "Renew its certificates, and restart what uses them",
        "Obtain a token, if the cluster still has its Node",
    ],
    "backup": ["Back the cluster up"],
    "recover": [
        "Note that its kubelet is to restart",
        "Set its etcd data aside, and restore",
        "Wait until every etcd member is healthy",
    ],
}


def play(playbook, **variables):
    assert finish_play(start_play(playbook, WHOLE, **variables)).status == 0


def have_a_whole_cluster():
    if not all(nodes.is_running(node_named(host)) for host in HOSTS) or set(complete_members(HOSTS)) != set(
        HOSTS
    ):
        lab("down")
        lab("up", "lb", *HOSTS)
        play("cluster")


def bring_about(playbook, folder):
    """Make the day that calls for the playbook, and return its variables."""
    if playbook == "repair":
        expire_all(HOSTS)
        lab("reboot", *HOSTS)
    if playbook == "recover":
        lab("wipe", "cp1")
        lab("wipe", "cp3")
    return {
        "remove": {"kubejoin_remove": "cp3"},
        "backup": {"kubejoin_backup_dir": folder},
        "recover": {"kubejoin_recover_from": "cp2"},
    }.get(playbook, {})


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + len(RUNS)))
def test_a_fault_and_then_a_clean_run(seed, record_property, tmp_path):
    chance, (playbook, fault) = random.Random(seed), RUNS[seed - FIRST_SEED]
    victim, moment = chance.choice(control_planes(HOSTS)), chance.choice(MOMENTS[playbook])
    delay = chance.uniform(0, 0.3 if playbook == "backup" else 1)
    record_property("fault", f"{playbook}.yml, {fault.__name__} ({victim}), {delay:.1f} s after {moment!r}")
    have_a_whole_cluster()
    eventually(lambda: api.kubectl("create", "configmap", f"seed-{seed}"))
    play("backup", kubejoin_backup_dir=tmp_path / "before")
    [backup] = (tmp_path / "before").iterdir()
    identities = [api.uid("node", host) for host in ("w1", "w2")], api.uid("configmap", f"seed-{seed}")
    workers, cas = credentials(["w1", "w2"]), contents(HOSTS, "/etc/kubernetes/pki/ca.crt")

    variables = bring_about(playbook, tmp_path / "during")
    run_with_fault(
        start_play(playbook, WHOLE, **variables), (moment, 1), delay, lambda process: fault(process, victim)
    )
    advice = {"has_lost_data": fault is master_killed, "backup": backup}
    steps = follow(playbook, WHOLE, **advice, **variables)
    if playbook == "remove":
        assert "cp3" not in credentials(HOSTS)
    steps += follow("cluster", WHOLE, **advice)

    assert_healthy(HOSTS)
    assert identities == (
        [api.uid("node", host) for host in ("w1", "w2")],
        api.uid("configmap", f"seed-{seed}"),
    )
    assert (workers == credentials(["w1", "w2"])) == (playbook != "repair")
    assert cas == contents(HOSTS, "/etc/kubernetes/pki/ca.crt")
    assert all(on(host, "find", "/etc/kubernetes", "-path", "*/pending/*") == "" for host in HOSTS)
    for file in tmp_path.glob("during/*"):
        assert subprocess.run(["tar", "-tf", file, "SHA256SUMS"], check=False).returncode == 0
    record_property("outcome", outcome(steps))
