"""The controller's CPU time and memory for a cluster.yml that changes nothing, on simulated hosts."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from statistics import median
from typing import NamedTuple

from support.cluster import Cluster
from support.simulation import CONTROL_PLANES, Simulation

from benchmarks.figures import Figure, interleaved
from tests.collection.controller import Controller, play, task

ROUNDS = {100: 3, 1000: 1}
OURS, BASELINE = "kubejoin.cluster.cluster", "raw.yml"
UNCHANGED = re.compile(r"^host\d+ +: ok=\d+ +changed=0 +unreachable=0 +failed=0 .*ignored=0", re.MULTILINE)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def _run(controller: Controller, environment: Mapping[str, str], playbook: str) -> tuple[Cost, str]:
    """GNU time counts Ansible, its workers and all that they ran, and notes the largest process."""
    usage = controller.folder / "usage"
    status, output = controller.command(
        *("time", "--format=%U %S %M", f"--output={usage}"),
        *(controller.tools / "ansible-playbook", "--inventory=inventory.yml", playbook),
        # The tests' callback would write every result down.
        env={**environment, "ANSIBLE_CALLBACK_PLUGINS": str(controller.folder / "none")},
    )
    assert status == 0, output[-4000:]
    user, system, kibibytes = map(float, usage.read_text().split())
    return Cost(user + system, kibibytes * 1024 / 1e6), output


def _measure(controller: Controller, simulation: Simulation, size: int) -> dict[str, Cost]:
    controller.write("inventory.yml", simulation.grow_to(size))
    costs: dict[str, list[Cost]] = {OURS: [], BASELINE: []}
    for playbook in interleaved(list(costs), ROUNDS[size]):
        cost, output = _run(controller, simulation.environment, playbook)
        assert len(UNCHANGED.findall(output)) == size, output[-4000:]
        assert playbook == BASELINE or output.count(": a member)") == size, output[-4000:]
        costs[playbook].append(cost)
    return {playbook: Cost(*map(median, zip(*each, strict=True))) for playbook, each in costs.items()}


def unchanged_run(controller: Controller) -> Iterator[Figure]:
    controller.write(BASELINE, [play([task("raw", "ansible.builtin.raw", "true", changed_when=False)])])
    with ExitStack() as stack:
        simulation = Simulation(
            stack, Cluster(stack, controller.folder / "cluster"), controller.folder / "hosts"
        )
        # A first run brings the program to the hosts' common cache, and saves the kubeconfig.
        controller.write("inventory.yml", simulation.grow_to(CONTROL_PLANES))
        _run(controller, simulation.environment, OURS)
        small, large = (_measure(controller, simulation, size) for size in ROUNDS)
    few, many = ROUNDS
    for field, (what, unit) in enumerate([("CPU", "s"), ("peak memory", "MB")]):
        work, value = f"A `cluster.yml` that changes nothing on {many:,} hosts, {what}", large[OURS][field]
        yield Figure(work, value, "`raw: true` on each", large[BASELINE][field], unit, 4)
        yield Figure("The same", value, f"on {few}", small[OURS][field], unit, 11)
        work = f"`raw: true` on {many:,} hosts, {what}"
        yield Figure(work, large[BASELINE][field], f"on {few}", small[BASELINE][field], unit)
