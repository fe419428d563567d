"""cluster.yml with the real k0s, beside k0sctl."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, interleaved
from benchmarks.lab_runs import FIVE, blank_nodes, compared, inventory, playbook, timed
from tests.collection.controller import Controller
from tests.k0s import k0sctl_lab


def formation(controller: Controller) -> Iterator[Figure]:
    hosts = inventory(FIVE, kubejoin_distribution="k0s")
    hosts["kube_control_plane"]["vars"] = {"kubejoin_distribution_config": k0sctl_lab.SETTINGS}
    k0sctl, times = Path(os.environ["K0SCTL"]).resolve(), {}
    for kind in interleaved(["k0sctl", "playbook"], 1):
        with blank_nodes(FIVE):
            k0sctl_lab.give_k0s(*FIVE)
            if kind == "k0sctl":
                times[kind] = timed(lambda: k0sctl_lab.apply(k0sctl, controller.folder, *FIVE))
            else:
                times[kind] = playbook(controller, "cluster", hosts)
    work = "`cluster.yml` with k0s, three controllers and two workers"
    yield from compared(work, [times["playbook"]], "`k0sctl apply`", [times["k0sctl"]], 1.0)
