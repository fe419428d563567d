"""The lab as a whole: building its parts, bringing nodes up and taking everything down."""

import json
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from lab import balancer, binaries, images, network, nodes, prepared, rootfs, ssh
from lab.machine import PACKAGE_OF_TOOL, LabError, install_tools
from lab.topology import BALANCER, NODES, STATE, TEMPLATE, Node


@dataclass(frozen=True)
class Order:
    """What to boot a node as."""

    node: Node
    version: str
    bare: bool = False
    ipv6_only: bool = False


def prepare(version: str) -> None:
    """Fetch and build everything that `up` needs."""
    was_up = STATE.exists()
    try:
        _set_up(version)
    finally:
        if not was_up:
            down()


def up(orders: Sequence[Order]) -> None:
    """Boot those of the nodes that are not running, all at once."""
    for version in {order.version for order in orders}:
        _set_up(version)
    by_node = {order.node: order for order in orders}
    for order in orders:
        if order.bare:
            # A bare node downloads its binaries from there.
            by_node.setdefault(BALANCER, Order(BALANCER, order.version))
    missing = [order for order in by_node.values() if not nodes.is_running(order.node)]
    with ThreadPoolExecutor(len(NODES)) as pool:
        list(pool.map(_boot, missing))


def wipe(node: Node) -> None:
    """Replace a node with a blank one, booted the way it was before."""
    order = last_order(node)
    if order is None:
        raise LabError(f"{node.name} is not part of the lab; boot it with `up`")
    nodes.power_off(node)
    up([order])


def down() -> None:
    """Remove whatever exists of the lab, however it was left."""
    every_node = [*NODES, TEMPLATE]
    if shutil.which("ip"):
        with ThreadPoolExecutor(len(every_node)) as pool:
            list(pool.map(nodes.power_off, every_node))
            list(pool.map(nodes.discard_disk, every_node))
        ssh.end_clients()
        network.delete_namespace(network.SWITCH)
    shutil.rmtree(STATE, ignore_errors=True)


def last_order(node: Node) -> Order | None:
    """Return how a node was last booted in this lab, if it was."""
    record = STATE / f"{node.name}.json"
    return Order(node, **json.loads(record.read_text())) if record.exists() else None


def _set_up(version: str) -> None:
    install_tools(*PACKAGE_OF_TOOL)
    with ThreadPoolExecutor() as pool:
        downloads = [
            pool.submit(rootfs.debian),
            pool.submit(binaries.etcd),
            pool.submit(binaries.release_layer, version),
        ]
    for download in downloads:
        download.result()
    images.archive(version)
    ssh.install()
    network.create_switch()
    prepared.snapshot(version)


def _boot(order: Order) -> None:
    record = {"version": order.version, "bare": order.bare, "ipv6_only": order.ipv6_only}
    (STATE / f"{order.node.name}.json").write_text(json.dumps(record))
    if order.node == BALANCER:
        nodes.boot(BALANCER, [binaries.release_layer(order.version)])
        balancer.set_up()
        return
    snapshot = prepared.snapshot(order.version)
    # A bare node gets the images too, since there is no registry to pull them from.
    nodes.boot(order.node, [] if order.bare else [snapshot.layer], snapshot.containerd_state, order.ipv6_only)
