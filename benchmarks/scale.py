"""The controller's CPU time on large inventories. No host is connected to."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from benchmarks.figures import Figure, interleaved
from tests.collection.controller import Controller, Json, play, task

DISCOVERY_ROUNDS = {100: 2, 1000: 1}
PLAN_SIZES = (500, 5000)
PLAN_ROUNDS = 3
MASTERS = 3


def _inventory(size: int, variables: Json) -> Json:
    hosts = [(f"host{number}", {"ip6": f"2001:db8::{number + 1:x}", **variables}) for number in range(size)]
    return {
        "all": {"vars": {"ipv4_stack": False}},
        "kube_control_plane": {"hosts": dict(hosts[:MASTERS])},
        "kube_node": {"hosts": dict(hosts[MASTERS:])},
    }


def _cpu_ms(controller: Controller, inventory: Json, tasks: Sequence[Json]) -> dict[str, list[float]]:
    """Return the CPU time of each task, by name: Ansible's own, its workers' and the program's."""
    # A worker counts once it is reaped, which with one fork is within the task after its own.
    reap = task("reap", "ansible.builtin.set_fact", {"unused": 1}, run_once=True)
    steps = [step for measured in tasks for step in (measured, reap)]
    run = controller.run(inventory, [play([reap, *steps, reap])], "--forks=1").succeeded()
    starts = sorted({(event["cpu_at_start"], event["task"]) for event in run.events})
    times: dict[str, list[float]] = {}
    for (start, name), (end, _) in pairwise(starts[1::2]):
        times.setdefault(name, []).append(1000 * (end - start))
    return times


def discovery(controller: Controller) -> Iterator[Figure]:
    constant = task("constant", "ansible.builtin.set_fact", {"address": "[2001:db8::1]:6443"})
    tasks = [task("discover", "kube_discovery_address"), constant]
    beyond = {}
    for size, rounds in DISCOVERY_ROUNDS.items():
        times = _cpu_ms(controller, _inventory(size, {}), interleaved(tasks, rounds))
        ours, constant_ms = (median(times[name]) / size for name in ("discover", "constant"))
        beyond[size] = ours - constant_ms
        work = f"`kube_discovery_address` on {size:,} hosts, CPU for each"
        yield Figure(work, ours, "a constant `set_fact`", constant_ms, "ms", 1.5)
    small, large = DISCOVERY_ROUNDS
    work = f"What it adds to `set_fact` for each of {large:,} hosts"
    yield Figure(work, beyond[large], f"for each of {small}", beyond[small], "ms")


def plan(controller: Controller) -> Iterator[Figure]:
    member = {
        "state": "member",
        "msg": "the cluster has its Node",
        "ready": True,
        "server": "https://[2001:db8::1]:6443",
        "server_reachable": True,
        "ca_cert_hash": ["sha256:" + "ab" * 32],
    }
    tasks = [
        task("`kube_cluster_plan`", "kube_cluster_plan", run_once=True, register="plan"),
        task("`check.yml`'s table", "kube_cluster_report", {"plan": "{{ plan }}"}, run_once=True),
    ]
    times: dict[tuple[str, int], list[float]] = {}
    for size in interleaved(PLAN_SIZES, PLAN_ROUNDS):
        for name, taken in _cpu_ms(
            controller, _inventory(size, {"kubejoin_node_info": member}), tasks
        ).items():
            times.setdefault((name, size), []).extend(taken)
    small, large = PLAN_SIZES
    for name in (step["name"] for step in tasks):
        values = median(times[name, large]), median(times[name, small])
        yield Figure(f"{name} on {large:,} hosts, CPU", values[0], f"on {small}", values[1], "ms", 11)
