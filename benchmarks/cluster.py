"""cluster.yml on prepared lab nodes, beside the bare kubeadm commands and beside its own second run."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

from benchmarks.figures import Figure, interleaved
from lab import lifecycle, ssh
from lab.machine import run
from lab.topology import node_named
from tests.collection.controller import ROOT, Controller, Json, Run

ROUNDS = 2
VERSION = "1.34.3"
BASELINE = Path(__file__).with_name("bare-kubeadm.sh")
GROUPS = {"kube_control_plane": ("cp1", "cp2", "cp3"), "kube_node": ("w1", "w2")}
INVENTORY = {
    group: {"hosts": {name: {"ip": node_named(name).cluster_address} for name in names}}
    for group, names in GROUPS.items()
}


@contextmanager
def blank_nodes() -> Iterator[None]:
    lifecycle.down()
    try:
        lifecycle.up(
            [lifecycle.Order(node_named(name), VERSION) for names in GROUPS.values() for name in names]
        )
        yield
    finally:
        lifecycle.down()


def timed_playbook(controller: Controller) -> tuple[float, Run]:
    kubeconfig = f"kubejoin_kubeconfig={controller.folder}/admin.conf"
    options = "--inventory", str(ROOT / "lab/inventory.yml"), "--extra-vars", kubeconfig
    started = time.monotonic()
    ended = controller.run(INVENTORY, "kubejoin.cluster.cluster", *options)
    return time.monotonic() - started, ended.succeeded()


def part_of(event: Json) -> str:
    is_stage = event["action"].endswith("kube_step")
    return f"the stage '{event['task']}'" if is_stage else "the survey and the plan"


def profile(label: str, total: float, ended: Run) -> Iterator[Figure]:
    """A task counts until its last host's result."""
    seconds: dict[str, float] = defaultdict(float)
    for started, last in {event["started"]: event for event in ended.events}.items():
        seconds[part_of(last)] += last["ended"] - started
    seconds["Ansible's start, and skipped tasks"] = total - sum(seconds.values())
    for part, taken in sorted(seconds.items(), key=lambda item: -item[1]):
        yield Figure(f"{label}: {part}", taken, "that run", total, "s")


def formation(controller: Controller) -> Iterator[Figure]:
    bare, firsts, seconds = [], [], []
    for kind in interleaved(["bare", "playbook"], ROUNDS):
        with blank_nodes():
            if kind == "bare":
                started = time.monotonic()
                run("bash", BASELINE, ssh.COMMAND)
                bare.append(time.monotonic() - started)
            else:
                firsts.append(timed_playbook(controller))
                seconds.append(timed_playbook(controller))
                changes = [event["task"] for event in seconds[-1][1].events if event["result"].get("changed")]
                assert not changes, changes
    first, second = (mean(taken for taken, _ in runs) for runs in (firsts, seconds))
    yield Figure("`cluster.yml`, three masters and two workers", first, "bare kubeadm", mean(bare), "s", 1.3)
    yield Figure("A second `cluster.yml`", second, "the first", first, "s", 0.2)
    yield from profile("A first `cluster.yml`", *firsts[-1])
    yield from profile("A second one", *seconds[-1])
