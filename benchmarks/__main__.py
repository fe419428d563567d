"""`make bench`: prints each line beside its baseline. See docs/benchmarks.md."""

import argparse
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from benchmarks import backup, calls, cluster, fleet, k0s, scale, upgrade, worker
from benchmarks.figures import PROFILE_HEADER, TARGETS_HEADER, Figure
from tests.collection.controller import Controller, copy_collection
from tests.collection.ssh_host import has_only_loopback

LINES: dict[str, Callable[[Controller], Iterable[Figure]]] = {
    "task": calls.task_time,
    "ready": calls.time_after_ready,
    "memory": calls.peak_memory,
    "discovery": scale.discovery,
    "plan": scale.plan,
    "fleet": fleet.unchanged_run,
    "cluster": cluster.formation,
    "bare": cluster.from_bare_nodes,
    "worker": worker.beside_kubeadm,
    "kubespray": worker.beside_kubespray,
    "upgrade": upgrade.five_nodes,
    "k0s": k0s.formation,
    "backup": backup.memory,
}
NEED_NO_ROOT = ("discovery", "plan")
# The programs that the user brings, by their variables in the environment.
NEED_GIVEN = {"kubespray": ("KUBESPRAY",), "k0s": ("K0S", "K0SCTL")}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("lines", nargs="*", help=f"any of {', '.join(LINES)}; by default all")
    names = parser.parse_args().lines or list(LINES)
    if unknown := set(names) - set(LINES):
        parser.error(f"no line is called {', '.join(unknown)}; there are {', '.join(LINES)}")
    if not has_only_loopback():
        sys.exit("The benchmarks must not reach a network: run them under scripts/isolated.")
    if os.geteuid() != 0 and (left_out := [name for name in names if name not in NEED_NO_ROOT]):
        print(f"Left out, for want of root: {', '.join(left_out)}.")
        names = [name for name in names if name not in left_out]
    for name, variables in NEED_GIVEN.items():
        if name in names and not all(map(os.environ.get, variables)):
            print(f"Left out, for want of {' and '.join(f'{it}=PATH' for it in variables)}: {name}.")
            names.remove(name)
    report(names)


def report(names: list[str]) -> None:
    started, load = time.monotonic(), os.getloadavg()[0]
    profile = []
    print(f"\n{TARGETS_HEADER}", flush=True)
    for figure in measure(names):
        if figure.target is None:
            profile.append(figure.row())
        else:
            print(figure.row(), flush=True)
    if profile:
        print("", PROFILE_HEADER, *profile, sep="\n")
    minutes = (time.monotonic() - started) / 60
    print(
        f"\nMeasured in {minutes:.1f} minutes on {os.cpu_count()} {platform.machine()} cores with a load of "
        f"{load:.1f} at the start, with ansible-core {version('ansible-core')} "
        f"on Python {platform.python_version()}."
    )


def measure(names: list[str]) -> Iterator[Figure]:
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            yield from LINES[name](Controller(Path(folder), copy_collection(Path(folder))))


if __name__ == "__main__":
    main()
