"""`k0s reset`, which leaves /etc/k0s and the program."""

import shutil
from contextlib import suppress
from pathlib import Path

from lab.standins import host, k0s_config, k0s_service, k0s_worker
from lab.standins.flags import Flags
from lab.standins.host import Refusal
from lab.standins.k0s_config import RUN, Layout


def reset(flags: Flags) -> None:
    layout = Layout(flags)
    k0s_config.read(k0s_config.path_of(flags))
    if flags.get("cri-socket"):
        k0s_worker.runtime_endpoint(flags)
    _stop_pods()
    k0s_service.uninstall()
    for folder in (layout.kubelet, layout.data, RUN):
        _unmount_below(folder)
        # A folder that is a mount point is only emptied.
        shutil.rmtree(folder, ignore_errors=True)


def _stop_pods() -> None:
    """The stand-in's kubelet uses the node's containerd."""
    with suppress(Refusal):
        for task in host.output("ctr", "--namespace=k8s.io", "tasks", "list", "--quiet").split():
            host.output("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=SIGKILL", task)


def _unmount_below(folder: Path) -> None:
    for line in reversed(Path("/proc/self/mounts").read_text().splitlines()):
        if folder in (point := Path(line.split()[1])).parents:
            host.output("umount", "--lazy", point)
