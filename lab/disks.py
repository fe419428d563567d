"""What a node writes. It outlives the power, until the node is booted blank or the lab goes down."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab import cache
from lab.machine import LabError, run, succeeds
from lab.topology import NODES, TEMPLATE, IpStack, Node

# Beside the cache, so that a disk can be renamed into it.
ROOT = cache.ROOT / "disks"


def folder(node: Node) -> Path:
    """Return the folder that takes everything a node writes."""
    return ROOT / node.name


def changes(node: Node) -> Path:
    """Return the topmost layer of a node's root file system."""
    return folder(node) / "changes"


def memory(node: Node) -> Path:
    """Return the part of the disk that is in memory, which holds containerd's and etcd's folders.

    containerd's overlays cannot live on an overlay, and on the machine's disk each one would sync
    that whole disk when it is unmounted.
    """
    return folder(node) / "memory"


def create(node: Node, stack: IpStack, in_memory: bool) -> None:
    """Give a powered-off node a blank disk. With `in_memory`, its root file system is there too."""
    discard(node)
    run("mount", "--mkdir", "--types=tmpfs", "--options=mode=755", "tmpfs", memory(node))
    for part in ("changes", "work") if in_memory else ():
        (memory(node) / part).mkdir()
        (folder(node) / part).symlink_to(memory(node) / part)
    etc = changes(node) / "etc"
    etc.mkdir(parents=True)
    (etc / "hostname").write_text(f"{node.name}\n")
    hosts = [
        f"{address} {peer.name}\n"
        for peer in [*NODES, TEMPLATE]
        for address in stack.pick(peer.cluster_address, peer.ipv6_addresses[1])
    ]
    (etc / "hosts").write_text("".join(["127.0.0.1 localhost\n", *hosts]))
    if node.pod_subnet:
        (etc / "cni/net.d").mkdir(parents=True)
        network = _pod_network(stack.pick(node.pod_subnet, node.ipv6_pod_subnet))
        (etc / "cni/net.d/10-lab.conflist").write_text(network)


@contextmanager
def full(node: Node) -> Iterator[None]:
    """Leave no free space in the part of a disk that is in memory, for the time of the block."""

    def resize(size: int) -> bool:
        return succeeds("mount", f"--options=remount,size={size}", memory(node))

    total = shutil.disk_usage(memory(node)).total
    # It fails if the node has written more meanwhile.
    if not any(resize(shutil.disk_usage(memory(node)).used) for _ in range(100)):
        raise LabError(f"the disk of {node.name} cannot be shrunk")
    try:
        yield
    finally:
        resize(total)


def discard(node: Node) -> None:
    """Delete what a powered-off node wrote."""
    if memory(node).is_mount():
        run("umount", "--lazy", memory(node))
    if folder(node).exists():
        shutil.rmtree(folder(node))


def _pod_network(subnets: list[str]) -> str:
    """Describe a network within the node, in place of the one that a network add-on would."""
    addresses = {"type": "host-local", "ranges": [[{"subnet": subnet}] for subnet in subnets]}
    bridge = {"type": "bridge", "isDefaultGateway": True, "ipMasq": True, "ipam": addresses}
    return json.dumps({"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]})
