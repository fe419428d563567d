"""The lab's fixed names and addresses, all from ranges reserved for documentation."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from lab.machine import LabError

STATE = Path("/run/kubejoin-lab")
NAMESPACE_PREFIX = "kubejoin-"

VIP = "198.51.100.100"
API_PORT = 6443
PREFIX_LENGTH = 25
SWITCH_CLUSTER_ADDRESS = "198.51.100.1"
SWITCH_OUTER_ADDRESS = "198.51.100.129"
# The networks of eth0 and eth1, for nodes that have IPv6.
IPV6_PREFIXES = ("2001:db8::", "2001:db8:1::")
SWITCH_IPV6_ADDRESSES = tuple(f"{prefix}1" for prefix in IPV6_PREFIXES)


class IpStack(StrEnum):
    """The address families that a node has."""

    IPV4 = "IPv4"
    IPV6 = "IPv6"
    DUAL = "dual"

    def pick(self, ipv4: str, ipv6: str) -> list[str]:
        """Return those of the two that apply."""
        return {IpStack.IPV4: [ipv4], IpStack.IPV6: [ipv6], IpStack.DUAL: [ipv4, ipv6]}[self]


@dataclass(frozen=True)
class Node:
    """A place on the network, whether or not a system is running there."""

    name: str
    number: int
    pod_subnet: str | None = None

    @property
    def cluster_address(self) -> str:
        """The address of eth1, on the network of the VIP."""
        return f"198.51.100.{self.number}"

    @property
    def outer_address(self) -> str:
        """The address of eth0, which has the default route."""
        return f"198.51.100.{self.number + 200}"

    @property
    def addresses(self) -> tuple[str, str]:
        """The addresses of eth0 and eth1."""
        return self.outer_address, self.cluster_address

    @property
    def ipv6_addresses(self) -> tuple[str, ...]:
        """The addresses of eth0 and eth1 on a node with IPv6."""
        return tuple(f"{prefix}{self.number}" for prefix in IPV6_PREFIXES)

    @property
    def ipv6_pod_subnet(self) -> str:
        """The pods' network on a node with IPv6."""
        return f"2001:db8:2:{self.number}::/64"

    @property
    def namespace(self) -> str:
        """The name of the node's network namespace."""
        return NAMESPACE_PREFIX + self.name


CONTROL_PLANES = [Node(f"cp{n + 1}", 11 + n, f"203.0.113.{16 * n}/28") for n in range(4)]
WORKERS = [Node(f"w{n + 1}", 21 + n, f"203.0.113.{64 + 16 * n}/28") for n in range(4)]
BALANCER = Node("lb", 10)
# Runs only while something is being made for other nodes to boot from.
TEMPLATE = Node("template", 30)
NODES = [*CONTROL_PLANES, *WORKERS, BALANCER]


def node_named(name: str) -> Node:
    """Look up a node that a user named."""
    for node in NODES:
        if node.name == name:
            return node
    raise LabError(f"no node is called {name!r}; choose from {', '.join(n.name for n in NODES)}")
