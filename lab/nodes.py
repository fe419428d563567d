"""Powering one node on and off, and running commands inside it."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lab import cgroups, disks, network, rootfs, ssh
from lab.machine import SCRIPTS, LabError, kill, run, succeeds
from lab.topology import IpStack, Node

# Enough for an emulated processor.
TIMEOUT_SECONDS = 600
POLL_SECONDS = 0.1
ENVIRONMENT = ("HOME=/root", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin")


@dataclass(frozen=True)
class System:
    """What a node boots: a root, more layers with the topmost first, and containerd's images."""

    root: Path
    layers: Sequence[Path] = ()
    image_store: Path | None = None
    stack: IpStack = IpStack.IPV4
    in_memory: bool = False


def boot(node: Node, system: System) -> None:
    """Boot a blank node, and wait for its services."""
    power_off(node)
    disks.create(node, system.stack, system.in_memory)
    layers = ":".join(map(str, [*system.layers, rootfs.settings(), system.root]))
    # The disk holds changes to these very layers, whatever the cache has gained by the next boot.
    _boot_record(node).write_text(json.dumps([layers, str(system.image_store or ""), system.stack]))
    power_on(node)


def power_on(node: Node) -> None:
    """Boot a powered-off node from its disk, and wait for its services."""
    layers, image_store, stack = json.loads(_boot_record(node).read_text())
    network.plug(node, IpStack(stack))
    command: list[str | Path] = [
        *("nsenter", f"--net={network.namespace_file(node.namespace)}"),
        *("unshare", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--propagation=private"),
        *(SCRIPTS / "enter-node.sh", *cgroups.create(node)),
        "--",
        *(SCRIPTS / "boot-node.sh", disks.folder(node), layers, image_store),
    ]
    log = disks.folder(node) / "boot.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not _has_booted(node):
        if process.poll() is not None or time.monotonic() > deadline:
            raise LabError(f"{node.name} did not boot:\n{log.read_text()}")
        time.sleep(POLL_SECONDS)


def power_off(node: Node) -> None:
    """Stop a node as a power cut would. Its disk stays."""
    ssh.disconnect(node)
    # Cables first, so that peers get no goodbye from the sockets of dying processes.
    network.unplug(node)
    for pid in network.processes(node.namespace):
        kill(pid)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not cgroups.try_remove(node):
        if time.monotonic() > deadline:
            raise LabError(f"{node.name} still has processes in its cgroups")
        time.sleep(POLL_SECONDS)
    network.delete_namespace(node.namespace)


def is_running(node: Node) -> bool:
    """Tell whether a node is powered on."""
    return _init_pid(node) is not None


def command_prefix(node: Node) -> list[str]:
    """Return the words that make a command run as root inside a node."""
    return [
        "nsenter",
        f"--target={_require_init_pid(node)}",
        "--all",
        "env",
        "-i",
        *ENVIRONMENT,
    ]


def file_system(node: Node) -> Path:
    """Return where the machine sees a running node's files."""
    return Path(f"/proc/{_require_init_pid(node)}/root")


def run_in(node: Node, *command: str, stdin: str = "") -> str:
    """Run a command inside a node and return its output."""
    return run(*command_prefix(node), *command, stdin=stdin)


def _require_init_pid(node: Node) -> int:
    pid = _init_pid(node)
    if pid is None:
        raise LabError(f"{node.name} is not running")
    return pid


def _init_pid(node: Node) -> int | None:
    """Find a node's PID 1 by its network namespace, which unlike a PID file cannot go stale."""
    own_depth = len(_pids_by_namespace(os.getpid()))
    for pid in network.processes(node.namespace):
        with suppress(OSError):
            if _pids_by_namespace(pid)[own_depth:] == ["1"]:
                return pid
    return None


def _pids_by_namespace(pid: int) -> list[str]:
    status = Path(f"/proc/{pid}/status").read_text()
    return status.partition("NSpid:")[2].partition("\n")[0].split()


def _has_booted(node: Node) -> bool:
    pid = _init_pid(node)
    try:
        # Until the boot script has become systemd, systemctl would reach the machine's own.
        if pid is None or Path(f"/proc/{pid}/comm").read_text() != "systemd\n":
            return False
    except OSError:
        return False
    # Starting the default target again returns when the boot's own job for it is done.
    return succeeds(*command_prefix(node), "systemctl", "start", "default.target")


def _boot_record(node: Node) -> Path:
    return disks.folder(node) / "boot.json"
