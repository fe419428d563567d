"""The command line: python -m lab VERB."""

import argparse
import os
import sys
from collections.abc import Callable
from ipaddress import IPv4Address
from pathlib import Path

from lab import balancer, binaries, kernel, lifecycle, network, nodes, rootfs
from lab.machine import LabError, is_root, locked, report
from lab.topology import BALANCER, NODES, VIP, IpStack, node_named

LOCK = Path("/run/kubejoin-lab.lock")
Arguments = argparse.Namespace


def _binaries(arguments: Arguments) -> None:
    """Print the folder with the programs of a Kubernetes version, or of etcd."""
    if arguments.version == "etcd":
        print(binaries.etcd())
    else:
        print(binaries.kubernetes(binaries.parse_version(arguments.version)))


def _prepare(arguments: Arguments) -> None:
    """Install missing tools, then fetch and cache everything that nodes boot from."""
    versions = [binaries.parse_version(text) for text in arguments.kubernetes]
    lifecycle.prepare(versions, arguments.debian, arguments.bare)


def _up(arguments: Arguments) -> None:
    """Boot nodes, leaving alone those that are running."""
    version = binaries.parse_version(arguments.kubernetes)
    orders = []
    for word in arguments.nodes:
        node, bare = node_named(word.removesuffix(":bare")), word.endswith(":bare")
        orders.append(
            lifecycle.Order(node, version, bare, arguments.stack, arguments.debian, arguments.disk_in_memory)
        )
    lifecycle.up(orders)


def _fits(arguments: Arguments) -> None:
    """Fail, and say what to raise, if the machine's limits are too low for these nodes."""
    kernel.require_room_for(len({node_named(name) for name in arguments.nodes} - {BALANCER}))


def _down(_: Arguments) -> None:
    """Remove the whole lab, also after a crash."""
    lifecycle.down()


def _run(arguments: Arguments) -> None:
    """Run a command in a node, or with `switch` on the lab's network with the machine's files."""
    if not arguments.command:
        raise LabError("name a command: run NODE -- COMMAND")
    if arguments.node == "switch":
        _require_lab()
        prefix = ["nsenter", f"--net={network.namespace_file(network.SWITCH)}"]
    else:
        prefix = nodes.command_prefix(node_named(arguments.node))
    os.execvp(prefix[0], [*prefix, *arguments.command])


def _kill(arguments: Arguments) -> None:
    """Cut a node's power."""
    nodes.power_off(node_named(arguments.node))


def _reboot(arguments: Arguments) -> None:
    """Boot nodes again from the disks that they have, whether they are running or were killed."""
    lifecycle.reboot([node_named(name) for name in arguments.nodes])


def _wipe(arguments: Arguments) -> None:
    """Replace a node with a blank one at the same addresses."""
    lifecycle.wipe(node_named(arguments.node))


def _block(arguments: Arguments) -> None:
    """Silently drop what a node sends to an address."""
    _require_lab()
    network.block(node_named(arguments.node), str(arguments.address))


def _unblock(arguments: Arguments) -> None:
    """Let a node reach an address again."""
    _require_lab()
    network.unblock(node_named(arguments.node), str(arguments.address))


def _balancer(arguments: Arguments) -> None:
    """Make the VIP dead or alive for everyone."""
    {"start": balancer.start, "stop": balancer.stop}[arguments.action]()


def _status(_: Arguments) -> None:
    """List the nodes."""
    orders = [order for node in NODES if (order := lifecycle.last_order(node))]
    if not orders:
        print("The lab is down.")
    for order in orders:
        node = order.node
        outer, cluster = node.ipv6_addresses if order.stack == IpStack.IPV6 else node.addresses
        power = "running" if nodes.is_running(node) else "off"
        booted = "bare" if order.bare else "prepared"
        detail = f"Debian {order.debian}, Kubernetes {order.version}, booted {booted}"
        if node == BALANCER:
            detail = f"VIP {VIP} {'alive' if power == 'running' and balancer.holds_vip() else 'dead'}"
        print(f"{node.name:4} {power:8} {cluster}  {outer}  {detail}")


def _require_lab() -> None:
    if not network.namespace_file(network.SWITCH).exists():
        raise LabError("the lab is down; start it with `up`")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m lab", description="See docs/lab.md.")
    verbs = parser.add_subparsers(required=True, metavar="VERB")

    def verb(handler: Callable[[Arguments], None]) -> argparse.ArgumentParser:
        summary = handler.__doc__
        options = verbs.add_parser(handler.__name__[1:], help=summary, description=summary)
        options.set_defaults(handler=handler)
        return options

    verb(_binaries).add_argument("version", metavar="VERSION|etcd")
    prepare, up = verb(_prepare), verb(_up)
    prepare.add_argument("--kubernetes", nargs="+", default=[binaries.DEFAULT_VERSION], metavar="VERSION")
    prepare.add_argument(
        "--debian", nargs="+", default=[rootfs.DEFAULT_DEBIAN], type=int, choices=rootfs.SUITES
    )
    prepare.add_argument("--bare", action="store_true", help="only what bare nodes need")
    up.add_argument("--kubernetes", default=binaries.DEFAULT_VERSION, metavar="VERSION")
    up.add_argument("--debian", default=rootfs.DEFAULT_DEBIAN, type=int, choices=rootfs.SUITES)
    up.add_argument("--disk-in-memory", action="store_true", help="so that a test can fill it up")
    up.set_defaults(stack=IpStack.IPV4)
    stacks = up.add_mutually_exclusive_group()
    for flag, stack, meaning in (
        ("--ipv6-only", IpStack.IPV6, "give the nodes no IPv4 address"),
        ("--dual-stack", IpStack.DUAL, "give the nodes and their pods IPv6 addresses too"),
    ):
        stacks.add_argument(flag, dest="stack", action="store_const", const=stack, help=meaning)
    up.add_argument("nodes", nargs="+", metavar="NODE[:bare]")
    for options in (verb(_fits), verb(_reboot)):
        options.add_argument("nodes", nargs="+", metavar="NODE")
    verb(_down)
    verb(_status)
    run, block, unblock = verb(_run), verb(_block), verb(_unblock)
    for options in (run, block, unblock, verb(_kill), verb(_wipe)):
        options.add_argument("node")
    run.add_argument("command", nargs=argparse.REMAINDER)
    for options in (block, unblock):
        options.add_argument("address", type=IPv4Address)
    verb(_balancer).add_argument("action", choices=("start", "stop"))
    return parser


def main() -> int:
    """Run one verb and return the exit status."""
    arguments = _parser().parse_args()
    handler = arguments.handler
    try:
        if handler is not _binaries and not is_root():
            raise LabError("this needs root, because nodes are made of namespaces and cgroups")
        if handler in {_prepare, _up, _down, _kill, _reboot, _wipe}:
            # Files made here end up in nodes, where other users must read them.
            os.umask(0o022)
            with locked(LOCK):
                handler(arguments)
        else:
            handler(arguments)
    except LabError as error:
        report(str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
