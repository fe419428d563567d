"""Powering one node on and off, and running commands inside it."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lab import cache, cgroups, network, rootfs, ssh
from lab.machine import SCRIPTS, LabError, kill, run, succeeds
from lab.topology import NODES, TEMPLATE, Node

# Beside the cache, so that a disk can be renamed into it.
DISKS = cache.ROOT / "disks"
TIMEOUT_SECONDS = 120
POLL_SECONDS = 0.05
ENVIRONMENT = ("HOME=/root", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin")


def disk(node: Node) -> Path:
    """Return the folder that takes everything a node writes."""
    return DISKS / node.name


def boot(
    node: Node, layers: Sequence[Path] = (), containerd_state: Path | None = None, ipv6_only: bool = False
) -> None:
    """Boot a blank node from Debian plus `layers`, topmost first, and wait for its services."""
    power_off(node)
    discard_disk(node)
    _write_identity(node, ipv6_only)
    network.plug(node, ipv6_only)
    stack = ":".join(map(str, [*layers, rootfs.settings(), rootfs.debian()]))
    enter = [SCRIPTS / "enter-node.sh", network.namespace_file(node.namespace)]
    start = [str(SCRIPTS / "boot-node.sh"), node.name, str(disk(node)), stack]
    if containerd_state:
        start.append(str(containerd_state))
    command = [*map(str, enter + cgroups.create(node)), "--", *start]
    log = disk(node) / "boot.log"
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


def discard_disk(node: Node) -> None:
    """Delete what a powered-off node wrote."""
    if disk(node).exists():
        shutil.rmtree(disk(node))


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


def _write_identity(node: Node, ipv6_only: bool) -> None:
    etc = disk(node) / "changes/etc"
    etc.mkdir(parents=True)
    hosts = [
        f"{peer.ipv6_addresses[1] if ipv6_only else peer.cluster_address} {peer.name}\n"
        for peer in [*NODES, TEMPLATE]
    ]
    (etc / "hosts").write_text("".join(["127.0.0.1 localhost\n", *hosts]))
    if node.pod_subnet:
        # A network within the node is all that the kubelet needs to report Ready.
        addresses = {"type": "host-local", "subnet": node.ipv6_pod_subnet if ipv6_only else node.pod_subnet}
        bridge = {
            "type": "bridge",
            "isDefaultGateway": True,
            "ipMasq": True,
            "ipam": addresses,
        }
        (etc / "cni/net.d").mkdir(parents=True)
        (etc / "cni/net.d/10-lab.conflist").write_text(
            json.dumps({"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]})
        )
