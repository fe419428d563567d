"""Blank nodes of the lab, and the time that a playbook or a script takes on them."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

from benchmarks.figures import Figure
from lab import lifecycle, ssh
from lab.binaries import DEFAULT_VERSION
from lab.machine import run
from lab.topology import node_named
from tests.collection.controller import ROOT, Controller, Json

FIVE = ("cp1", "cp2", "cp3", "w1", "w2")
LAB_INVENTORY = "--inventory", str(ROOT / "lab/inventory.yml")


def inventory(names: Sequence[str], **variables: object) -> Json:
    def group(prefix: str) -> Json:
        return {
            "hosts": {it: {"ip": node_named(it).cluster_address} for it in names if it.startswith(prefix)}
        }

    return {"all": {"vars": variables}, "kube_control_plane": group("cp"), "kube_node": group("w")}


@contextmanager
def blank_nodes(names: Sequence[str], version: str = DEFAULT_VERSION, bare: bool = False) -> Iterator[None]:
    lifecycle.down()
    try:
        lifecycle.up([lifecycle.Order(node_named(name), version, bare) for name in names])
        yield
    finally:
        lifecycle.down()


@dataclass
class Timing:
    """`busy` is the whole machine's CPU time for each core. No overlap of work gets below it."""

    seconds: float
    busy: float
    events: list[Json] = field(default_factory=list)

    def changes(self) -> list[str]:
        return [event["task"] for event in self.events if event["result"].get("changed")]


def _busy_seconds() -> float:
    user, nice, system, _idle, _waiting, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK") / (os.cpu_count() or 1)


def timed(work: Callable[[], object]) -> Timing:
    started, busy = time.monotonic(), _busy_seconds()
    work()
    return Timing(time.monotonic() - started, _busy_seconds() - busy)


def script(name: str, *arguments: str) -> Timing:
    """Run one of the baselines in this folder."""
    return timed(lambda: run("bash", Path(__file__).with_name(name), ssh.COMMAND, *arguments))


def playbook(controller: Controller, name: str, hosts: Json, *options: str) -> Timing:
    events: list[Json] = []
    words = f"kubejoin.cluster.{name}", *LAB_INVENTORY, *options
    timing = timed(lambda: events.extend(controller.run(hosts, *words).succeeded().events))
    timing.events = events
    return timing


def compared(
    work: str, ours: Sequence[Timing], baseline: str, theirs: Sequence[Timing], target: float
) -> Iterator[Figure]:
    """The means beside each other, and then where the time goes."""
    own, other = (mean(timing.seconds for timing in timings) for timings in (ours, theirs))
    yield Figure(work, own, baseline, other, "s", target)
    for label, timings, total in ((work, ours, own), (baseline, theirs, other)):
        busy = mean(timing.busy for timing in timings)
        yield Figure(f"{label}: the machine's CPU time for each core", busy, "the whole", total, "s")
    parts: dict[str, float] = defaultdict(float)
    for timing in ours:
        # A task counts until its last host's result.
        for started, last in {event["started"]: event for event in timing.events}.items():
            is_stage = last["action"].endswith("kube_step")
            part = f"the stage '{last['task']}'" if is_stage else "the survey and the plan"
            parts[part] += (last["ended"] - started) / len(ours)
    parts["Ansible's start, and skipped tasks"] = own - sum(parts.values())
    for part, taken in parts.items():
        yield Figure(f"{work}: {part}", taken, "the whole", own, "s")
