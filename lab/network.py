"""A switch with two bridges and no link to the machine, and the nodes' cables to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.machine import run, succeeds
from lab.topology import (
    NAMESPACE_PREFIX,
    PREFIX_LENGTH,
    SWITCH_CLUSTER_ADDRESS,
    SWITCH_IPV6_ADDRESSES,
    SWITCH_OUTER_ADDRESS,
    IpStack,
    Node,
)

SWITCH = NAMESPACE_PREFIX + "switch"

FILTER = """
table bridge lab {
    set blocked { type ifname . ipv4_addr; }
    chain forward {
        type filter hook forward priority 0;
        iifname . ip daddr @blocked drop
    }
}
"""


def namespace_file(namespace: str) -> Path:
    """Return the file that exists for as long as the namespace does."""
    return Path("/run/netns", namespace)


def processes(namespace: str) -> list[int]:
    """List the processes in a network namespace."""
    if not namespace_file(namespace).exists():
        return []
    return [int(pid) for pid in run("ip", "netns", "pids", namespace).split()]


def create_switch() -> None:
    """Create the switch, unless it is there."""
    if namespace_file(SWITCH).exists():
        return
    _add_namespace(SWITCH)
    for index, address in enumerate((SWITCH_OUTER_ADDRESS, SWITCH_CLUSTER_ADDRESS)):
        _ip(
            SWITCH,
            # Left alone, a bridge changes its MAC address as ports come and go.
            f"link add bridge{index} address {_mac(index, 1)} up type bridge",
            f"address add {address}/{PREFIX_LENGTH} dev bridge{index}",
            f"address add {SWITCH_IPV6_ADDRESSES[index]}/64 dev bridge{index} nodad",
        )
    _run_in(SWITCH, "nft", FILTER)


def plug(node: Node, stack: IpStack) -> None:
    """Give a node its network namespace, with eth0 and eth1 wired to the switch."""
    _add_namespace(node.namespace)
    for index, (ipv4, ipv6) in enumerate(zip(node.addresses, node.ipv6_addresses, strict=True)):
        _ip(
            SWITCH,
            # A fixed MAC address keeps the neighbours' ARP caches right when a node is wiped.
            f"link add {_port(node, index)} up master bridge{index} type veth"
            f" peer name eth{index} address {_mac(index, node.number)} netns {node.namespace}",
        )
        for address in stack.pick(f"{ipv4}/{PREFIX_LENGTH}", f"{ipv6}/64 nodad"):
            _ip(node.namespace, f"address add {address} dev eth{index}", f"link set eth{index} up")
    for gateway in stack.pick(SWITCH_OUTER_ADDRESS, SWITCH_IPV6_ADDRESSES[0]):
        _ip(node.namespace, f"route add default via {gateway}")


def unplug(node: Node) -> None:
    """Remove a node's cables, if it has any."""
    for index in range(len(node.addresses)):
        succeeds("ip", "-netns", SWITCH, "link", "delete", _port(node, index))


def delete_namespace(namespace: str) -> None:
    """Delete a network namespace, if it is there."""
    if namespace_file(namespace).exists():
        run("ip", "netns", "delete", namespace)


def block(node: Node, address: str) -> None:
    """Silently drop what a node sends to an address."""
    _run_in(SWITCH, "nft", f"add {_blocked_elements(node, address)}")


def unblock(node: Node, address: str) -> None:
    """Undo `block`."""
    elements = _blocked_elements(node, address)
    # Adding first makes the deletion succeed when nothing was blocked.
    _run_in(SWITCH, "nft", f"add {elements}; delete {elements}")


@contextmanager
def losing_packets(node: Node, percent: int) -> Iterator[None]:
    """Drop that share of what passes between a node and the other nodes, for the time of the block."""
    ports = ", ".join(f'"{_port(node, index)}"' for index in range(len(node.addresses)))
    spared = f"numgen random mod 100 >= {percent} accept;" if percent < 100 else ""
    dropped = f"iifname {{ {ports} }} drop; oifname {{ {ports} }} drop;"
    rules = f"type filter hook forward priority 0; {spared} {dropped}"
    _run_in(SWITCH, "nft", f"table bridge loss {{ chain forward {{ {rules} }}; }}")
    try:
        yield
    finally:
        _run_in(SWITCH, "nft", "delete table bridge loss")


def _blocked_elements(node: Node, address: str) -> str:
    pairs = (f'"{_port(node, index)}" . {address}' for index in range(len(node.addresses)))
    return f"element bridge lab blocked {{ {', '.join(pairs)} }}"


def _add_namespace(namespace: str) -> None:
    run("ip", "netns", "add", namespace)
    _ip(namespace, "link set lo up")
    # A new namespace inherits some of these from the machine.
    _run_in(
        namespace,
        *("sysctl", "--ignore", "--write", "net.ipv4.ip_forward=0"),
        *(f"net.bridge.bridge-nf-call-{tables}=0" for tables in ("iptables", "ip6tables")),
        *(f"net.ipv4.conf.{scope}.rp_filter=0" for scope in ("all", "default")),
    )


def _port(node: Node, index: int) -> str:
    return f"{node.name}-eth{index}"


def _mac(index: int, number: int) -> str:
    return f"02:00:00:00:{index:02x}:{number:02x}"


def _ip(namespace: str, *commands: str) -> None:
    run("ip", "-netns", namespace, "-batch", "-", stdin="\n".join(commands) + "\n")


def _run_in(namespace: str, *command: str) -> None:
    run("nsenter", f"--net={namespace_file(namespace)}", *command)
