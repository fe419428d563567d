"""The lab as a whole: building its parts, bringing nodes up and taking everything down."""

import json
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from lab import balancer, binaries, cgroups, disks, kernel, network, nodes, prepared, releases, rootfs, ssh
from lab.machine import LabError, install_tools
from lab.topology import BALANCER, NODES, STATE, TEMPLATE, IpStack, Node

Item = TypeVar("Item")


@dataclass(frozen=True)
class Order:
    """What to boot a node as."""

    node: Node
    version: str
    bare: bool = False
    stack: IpStack = IpStack.IPV4
    debian: int = rootfs.DEFAULT_DEBIAN
    in_memory: bool = False


def prepare(versions: Sequence[str], debians: Sequence[int], bare: bool) -> None:
    """Fetch and build everything that `up` needs, or with `bare` only what bare nodes do."""
    was_up = STATE.exists()
    try:
        _set_up(versions, debians)
        for version in versions:
            prepared.image_store(version)
            for debian in [] if bare else debians:
                prepared.snapshot(version, debian)
    finally:
        if not was_up:
            down()


def up(orders: Sequence[Order]) -> None:
    """Boot those of the nodes that are not running, all at once and blank."""
    running = {node for node in NODES if nodes.is_running(node)}
    kernel.require_room_for(len({*running, *(order.node for order in orders)} - {BALANCER}))
    _set_up([order.version for order in orders], [order.debian for order in orders])
    by_node = {order.node: order for order in orders}
    for order in orders:
        if order.bare:
            # A bare node downloads its programs from there.
            by_node.setdefault(BALANCER, Order(BALANCER, order.version, debian=order.debian))
    missing = [order for order in by_node.values() if order.node not in running]
    # One after the other, since there is one template to build them on.
    systems = {order: _system(order) for order in missing}
    _at_once(lambda order: _boot(order, systems[order]), missing)


def wipe(node: Node) -> None:
    """Replace a node with a blank one, booted the way it was before."""
    order = _require_order(node)
    nodes.power_off(node)
    up([order])


def reboot(chosen: Sequence[Node]) -> None:
    """Cut the power of those nodes that have it, then boot them all from the disks that they have."""
    unique = [_require_order(node).node for node in dict.fromkeys(chosen)]
    _at_once(nodes.power_off, unique)
    _at_once(nodes.power_on, unique)
    if BALANCER in unique:
        balancer.set_up()


def down() -> None:
    """Remove whatever exists of the lab, however it was left."""
    every_node = [*NODES, TEMPLATE]
    if shutil.which("ip"):
        _at_once(nodes.power_off, every_node)
        _at_once(disks.discard, every_node)
        cgroups.tear_down()
        ssh.end_clients()
        network.delete_namespace(network.SWITCH)
    shutil.rmtree(STATE, ignore_errors=True)


def last_order(node: Node) -> Order | None:
    """Return how a node was last booted in this lab, if it was."""
    if not _record(node).exists():
        return None
    version, bare, stack, debian, in_memory = json.loads(_record(node).read_text())
    return Order(node, version, bare, IpStack(stack), debian, in_memory)


def _require_order(node: Node) -> Order:
    order = last_order(node)
    if order is None:
        raise LabError(f"{node.name} is not part of the lab; boot it with `up`")
    return order


def _record(node: Node) -> Path:
    return STATE / f"{node.name}.json"


def _set_up(versions: Sequence[str], debians: Sequence[int]) -> None:
    install_tools("ip", "mmdebstrap", "nft", "nsenter", "ssh", "strace", "sysctl")
    kernel.load_modules()
    cgroups.set_up()
    downloads: list[Callable[[], Path]] = [
        *(rootfs.debian, binaries.etcd, releases.layer),
        *(partial(rootfs.cloud_image, debian) for debian in set(debians)),
        *(partial(binaries.release_layer, version) for version in {*versions, *binaries.VERSIONS}),
    ]
    _at_once(lambda download: download(), downloads)
    ssh.install()
    # lab/inventory.yml reads it.
    shutil.copy(releases.versions_file(), STATE)
    network.create_switch()


def _system(order: Order) -> nodes.System:
    if order.node == BALANCER:
        programs = map(binaries.release_layer, binaries.versions_with(order.version))
        served = [*programs, releases.layer(), rootfs.mirror_layer(order.debian)]
        return nodes.System(rootfs.debian(), served)
    layers = [] if order.bare else [prepared.snapshot(order.version, order.debian)]
    # A bare node gets the images too, since there is no registry to pull them from.
    store = prepared.image_store(order.version)
    return nodes.System(rootfs.cloud_image(order.debian), layers, store, order.stack, order.in_memory)


def _boot(order: Order, system: nodes.System) -> None:
    _record(order.node).write_text(
        json.dumps([order.version, order.bare, order.stack, order.debian, order.in_memory])
    )
    nodes.boot(order.node, system)
    if order.node == BALANCER:
        balancer.set_up()


def _at_once(action: Callable[[Item], object], items: Sequence[Item]) -> None:
    with ThreadPoolExecutor(len(NODES) + 1) as pool:
        list(pool.map(action, items))
