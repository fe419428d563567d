"""Sixty seeded runs, each one operation that meets one fault. `make chaos` runs them."""

import json
import random
import time
from dataclasses import dataclass

import pytest
from chaos import leaks
from chaos.cluster import (
    CONTROL_PLANES,
    FOUNDERS,
    OLD,
    SMALL,
    WHOLE,
    WORKERS,
    authorities,
    boot,
    complete_members,
    credentials,
)
from chaos.faults import FAULTS, STOP_THE_HOST, lost_control_plane, packet_loss
from chaos.operations import OPERATIONS, Found, Readdress, Upgrade
from chaos.playbooks import FROM_A_BACKUP, STARTED_OVER, Operator
from chaos.writer import Writer
from support.scenario import etcd_members, eventually, lab, on, server_in, started

# Every operation meets every fault, but for the two longest, which are spared the two rarest.
DECK = [
    (operation, fault)
    for turn in range(len(FAULTS))
    for place, operation in enumerate(OPERATIONS)
    for fault in [FAULTS[(turn + place) % len(FAULTS)]]
    if not (operation in (Upgrade, Readdress) and fault in (packet_loss, lost_control_plane))
]
# Static, so that no drain evicts it. Without a UID, another release of the kubelet would replace it.
WORKLOAD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "workload", "uid": "workload"},
    "spec": {
        "containers": [
            {
                "name": "sleep",
                "image": "registry.invalid/k8s/pause:3.10",
                "command": ["/bin/busybox", "sleep", "9d"],
            }
        ]
    },
}


@dataclass
class Left:
    """The cluster that the run before has left, if it ended healthy."""

    hosts: tuple = ()
    place: int = -1


@pytest.fixture(scope="module")
def left():
    return Left()


def workload_on(worker):
    return on(worker, "sh", "-c", "pgrep --full --exact '/bin/busybox sleep 9d' || true")


def set_up(operation, left):
    place = OPERATIONS.index(type(operation))
    if not (left.place < place and set(left.hosts) == set(operation.needs) and operation.needs):
        lab("down")
        if operation.needs:
            boot(operation.needs)
            inventories = SMALL if operation.needs == FOUNDERS else WHOLE
            assert Operator(inventories, False).play("cluster", kube_version=OLD).status == 0
    left.hosts, left.place = (), place
    boot(operation.hosts)
    for worker in set(WORKERS) & set(operation.needs):
        on(worker, "tee", "/etc/kubernetes/manifests/workload.json", stdin=json.dumps(WORKLOAD))
        eventually(lambda worker=worker: workload_on(worker))


def running(operation, spared):
    """What must not start again: the workers' pods and runtimes, and the kubelets of bystanders."""
    workers = [host for host in WORKERS if host in spared and host not in operation.renewed]
    return {
        **{f"the pod on {host}": workload_on(host) for host in workers},
        **{f"the runtime of {host}": started(host, "containerd") for host in workers},
        **{
            f"the kubelet of {host}": started(host, "kubelet")
            for host in operation.bystanders
            if host in spared
        },
    }


def join_credentials(writer):
    secrets = eventually(lambda: writer.ask("/api/v1/namespaces/kube-system/secrets"))["items"]
    return [secret["metadata"]["name"] for secret in secrets]


def assert_healthy(operation):
    operation.api.can_write()
    eventually(lambda: operation.api.ready_nodes() == set(operation.hosts))
    control_planes = [host for host in operation.hosts if host in CONTROL_PLANES]
    for host in control_planes:
        eventually(lambda host=host: etcd_members(host) == dict.fromkeys(control_planes, True))
    assert len(authorities(operation.hosts)) == 1
    assert {server_in(host) for host in operation.hosts if host in WORKERS} == {operation.server}
    assert all(on(host, "find", "/etc/kubernetes", "-path", "*/pending/*") == "" for host in operation.hosts)


@pytest.mark.parametrize("seed", range(len(DECK)))
def test_an_operation_meets_a_fault(seed, left, record_property, tmp_path):
    chance, (kind, fault) = random.Random(seed), DECK[seed]
    operation = kind(chance, tmp_path)
    hosts, loses_data = operation.hosts, fault is lost_control_plane
    # Faults of control planes matter most, so they are drawn twice as often.
    control_planes = [host for host in hosts if host in CONTROL_PLANES]
    victim = chance.choice(control_planes + ([] if loses_data else hosts))
    moment, delay = chance.choice(operation.moments), chance.uniform(0, operation.longest_delay)
    record_property("fault", f"{kind.__name__}, {fault.__name__} ({victim}), {delay:.1f} s after {moment}")

    set_up(operation, left)
    operator, writer = Operator(operation.inventories, loses_data), Writer(f"seed{seed}", tmp_path)
    if operation.needs:
        eventually(writer.write)
    backed_up = time.monotonic()
    if kind is not Found and (loses_data or operation.playbook == "recover"):
        before = Operator(SMALL if operation.needs == FOUNDERS else WHOLE, False)
        assert before.play("backup", kubejoin_backup_dir=tmp_path / "before").status == 0
        [operator.backup] = (tmp_path / "before").iterdir()
        eventually(writer.write)
    cas = authorities(operation.needs)
    spared = [host for host in operation.needs if not (host == victim and fault in STOP_THE_HOST)]
    undisturbed = running(operation, spared)
    keepers = [
        host for host in hosts if host not in operation.renewed and not (loses_data and host == victim)
    ]
    members = complete_members(keepers)

    variables = operation.bring_about(operator.backup)
    lost_until = time.monotonic()
    with writer.writing(), leaks.certificate_keys(control_planes) as keys:
        operator.play_into(
            lambda process: fault(process, victim), moment, delay, operation.playbook, **variables
        )
        lost_until = time.monotonic() if loses_data else lost_until
        members = complete_members(keepers) | members
        begun, cas = credentials(keepers), cas or authorities(hosts)
        run = operator.play(operation.playbook, **variables)
        assert begun.items() <= credentials(hosts).items(), "a host was reset without consent"
        operator.follow(operation.playbook, run, **variables)
        operation.check()
        # The token of `kubeadm init` expires at once, and its Secret goes a moment later.
        eventually(lambda: join_credentials(writer) == [])
        # A host that was removed, or has lost its disk, joins again.
        if credentials(hosts).keys() != set(hosts):
            operator.follow("cluster")
        operator.heed_warnings()
        assert_healthy(operation)
        eventually(writer.write)

    if STARTED_OVER in operator.steps:
        assert not members, "a cluster that had members was given up"
        backed_up = 0
    elif cas:
        assert authorities(hosts) == cas, "there is a second cluster"
    is_rolled_back = "kubejoin_snapshot" in variables or {FROM_A_BACKUP, STARTED_OVER} & set(operator.steps)
    owed = {
        key
        for key, (sent, acknowledged) in writer.acknowledged.items()
        if not (is_rolled_back and acknowledged > backed_up and sent < lost_until)
    }
    assert owed - eventually(writer.stored) == set(), "acknowledged writes are lost"
    assert members.items() <= credentials(hosts).items(), "a member was reset"
    # A recovery restarts every kubelet.
    if any(step.startswith("recover.yml") for step in operator.steps):
        operation.bystanders = ()
    assert running(operation, spared).items() <= undisturbed.items(), "a bystander was restarted"
    assert join_credentials(writer) == []
    assert leaks.sightings(hosts, operator.output, keys) == set()
    after = "".join(f", after {step}" for step in operator.steps)
    record_property("outcome", f"healthy{after}; {len(owed)} writes kept")
    left.hosts = tuple(hosts)
