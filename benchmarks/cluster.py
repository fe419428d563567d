"""cluster.yml on lab nodes, beside the commands that it replaces."""

import shlex
import sys
from collections import defaultdict
from collections.abc import Iterator
from statistics import mean

from benchmarks import relay
from benchmarks.figures import Figure, interleaved
from benchmarks.lab_runs import (
    FIVE,
    LAB_INVENTORY,
    Timing,
    blank_nodes,
    compared,
    inventory,
    playbook,
    script,
    timed,
)
from lab import ssh
from tests.collection.controller import Controller

ROUNDS = 2
IDLE_ROUNDS = 3
ROUND_TRIP = 0.030
HOSTS = inventory(FIVE)


def ping(controller: Controller) -> Timing:
    def work() -> None:
        hosts = controller.write("inventory.yml", HOSTS)
        status, output = controller.command("ansible", "all", "-m", "ping", "-i", hosts, *LAB_INVENTORY)
        assert status == 0, output

    return timed(work)


def formation(controller: Controller) -> Iterator[Figure]:
    """From prepared nodes, and then the runs that change nothing."""
    times: dict[str, list[Timing]] = defaultdict(list)
    for kind in interleaved(["kubeadm", "first"], ROUNDS):
        with blank_nodes(FIVE):
            if kind == "kubeadm":
                times[kind].append(script("bare-kubeadm.sh"))
                continue
            times[kind].append(playbook(controller, "cluster", HOSTS))
            for name in interleaved(["ping", "cluster", "check"], IDLE_ROUNDS):
                times[name].append(ping(controller) if name == "ping" else playbook(controller, name, HOSTS))
                assert not times[name][-1].changes()
    work = "`cluster.yml`, three control planes and two workers"
    yield from compared(work, times["first"], "`bare-kubeadm.sh`", times["kubeadm"], 1.0)
    first, second = (mean(timing.seconds for timing in times[kind]) for kind in ("first", "cluster"))
    yield Figure("A second `cluster.yml`", second, "the first", first, "s", 0.2)
    yield from compared("A second `cluster.yml`", times["cluster"], "`ansible -m ping`", times["ping"], 2.5)
    yield from compared("`check.yml`", times["check"], "`ansible -m ping`", times["ping"], 2.5)


def from_bare_nodes(controller: Controller) -> Iterator[Figure]:
    times: dict[str, list[Timing]] = defaultdict(list)
    for kind in interleaved(["kubeadm", "playbook"], ROUNDS):
        with blank_nodes(FIVE, bare=True):
            ssh.route_through(shlex.join([sys.executable, relay.__file__, "%h", "%p", str(ROUND_TRIP)]))
            times[kind].append(
                script("install-and-join.sh") if kind == "kubeadm" else playbook(controller, "cluster", HOSTS)
            )
    work = "`cluster.yml` from bare nodes, at a 30 ms round trip"
    yield from compared(work, times["playbook"], "`install-and-join.sh`", times["kubeadm"], 1.0)
