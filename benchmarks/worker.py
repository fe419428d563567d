"""scale.yml for one more worker, beside kubeadm's commands and beside Kubespray."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from support.scenario import Api, eventually

from benchmarks.figures import Figure, interleaved
from benchmarks.lab_runs import Timing, blank_nodes, compared, inventory, playbook, script, timed
from tests.collection.controller import Controller
from tests.kubespray import kubespray_lab

WORK = "`scale.yml`, one worker"
WORKERS = ("w1", "w2", "w3", "w4")


def beside_kubeadm(controller: Controller) -> Iterator[Figure]:
    times: dict[str, list[Timing]] = defaultdict(list)
    members = ["cp1"]
    with blank_nodes([*members, *WORKERS]):
        playbook(controller, "cluster", inventory(members))
        for worker, kind in zip(
            WORKERS, interleaved(["kubeadm", "playbook"], len(WORKERS) // 2), strict=True
        ):
            if kind == "kubeadm":
                times[kind].append(script("add-worker.sh", worker))
            else:
                members.append(worker)
                times[kind].append(playbook(controller, "scale", inventory(members)))
    yield from compared(WORK, times["playbook"], "`add-worker.sh`", times["kubeadm"], 1.3)


def beside_kubespray(controller: Controller) -> Iterator[Figure]:
    """Each adds a worker to a cluster that Kubespray has made."""
    folder, api = controller.folder, Api("cp1", "https://198.51.100.11:6443")
    kubespray = kubespray_lab.Kubespray(Path(os.environ["KUBESPRAY"]).resolve(), folder / "hosts.yml", folder)
    members, times = ["cp1"], {}

    def run_kubespray(*words: str) -> None:
        assert kubespray.play(*words).status == 0
        eventually(lambda: api.ready_nodes() == set(members))

    def list_members() -> dict[str, object]:
        hosts = inventory(members, etcd_deployment_type="kubeadm") | {"etcd": {"hosts": {"cp1": None}}}
        controller.write("hosts.yml", hosts)
        return hosts

    with blank_nodes(["cp1", "w1", "w2", "w3"]):
        kubespray_lab.boot("cp1", "w1")
        members.append("w1")
        list_members()
        run_kubespray("cluster.yml")
        for worker, kind in zip(("w2", "w3"), interleaved(["kubespray", "playbook"], 1), strict=True):
            members.append(worker)
            hosts = list_members()
            if kind == "kubespray":
                kubespray_lab.boot(worker)
                times[kind] = timed(lambda worker=worker: run_kubespray("scale.yml", f"--limit={worker}"))
            else:
                times[kind] = playbook(controller, "scale", hosts)
    work = f"{WORK}, on Kubespray's cluster"
    yield from compared(work, [times["playbook"]], "Kubespray's `scale.yml`", [times["kubespray"]], 0.1)
