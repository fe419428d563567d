"""upgrade.yml on five nodes, beside the commands of kubeadm's upgrade guide."""

from collections.abc import Iterator

from support.scenario import Api

from benchmarks.figures import Figure, interleaved
from benchmarks.lab_runs import FIVE, blank_nodes, compared, inventory, playbook, script
from lab.topology import API_PORT, VIP
from tests.collection.controller import Controller

OLD, NEW = "1.33.4", "1.34.3"
BALANCED = {"loadbalancer_apiserver": {"address": VIP, "port": API_PORT}}


def five_nodes(controller: Controller) -> Iterator[Figure]:
    times, api = {}, Api("cp1", f"https://{VIP}:{API_PORT}")
    for kind in interleaved(["guide", "playbook"], 1):
        with blank_nodes(["lb", *FIVE], OLD):
            playbook(controller, "cluster", inventory(FIVE, kube_version=OLD, **BALANCED))
            if kind == "guide":
                times[kind] = script("upgrade-guide.sh", NEW)
            else:
                times[kind] = playbook(controller, "upgrade", inventory(FIVE, kube_version=NEW, **BALANCED))
            kubelets = [node["status"]["nodeInfo"]["kubeletVersion"] for node in api.get("nodes")["items"]]
            assert kubelets == [f"v{NEW}"] * len(FIVE)
    work = "`upgrade.yml`, five nodes"
    yield from compared(work, [times["playbook"]], "`upgrade-guide.sh`", [times["guide"]], 1.0)
