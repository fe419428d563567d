"""The ssh command through which Ansible reaches nodes by name."""

from contextlib import suppress
from pathlib import Path

from lab import network, rootfs
from lab.machine import SCRIPTS, kill, succeeds
from lab.topology import NODES, STATE, TEMPLATE, Node

COMMAND = STATE / "ssh"
SOCKETS = STATE / "sockets"

COMMON_SETTINGS = """\
Host *
    User lab
    IdentityFile "{key}"
    IdentitiesOnly yes
    StrictHostKeyChecking no
    UserKnownHostsFile /dev/null
    LogLevel ERROR
    ConnectTimeout 10
    # The default, post-quantum exchange costs a tenth of a second for each login.
    KexAlgorithms curve25519-sha256
"""


def install() -> None:
    """Write the command and its configuration, unless the running lab has them."""
    if COMMAND.exists():
        return
    SOCKETS.mkdir(mode=0o700, parents=True, exist_ok=True)
    hosts = [f"Host {n.name}\n    HostName {n.cluster_address}\n" for n in [*NODES, TEMPLATE]]
    common = COMMON_SETTINGS.format(key=rootfs.settings() / rootfs.SSH_KEY)
    (STATE / "ssh_config").write_text("".join([*hosts, common]))
    # A link, since most machines run no program from /run.
    COMMAND.unlink(missing_ok=True)
    COMMAND.symlink_to(SCRIPTS / "ssh.sh")


def route_through(proxy_command: str) -> None:
    """Have every connection that is opened from now on go through that command."""
    with (STATE / "ssh_config").open("a") as settings:
        settings.write(f"    ProxyCommand {proxy_command}\n")


def disconnect(node: Node) -> None:
    """End the shared connections to a node, which would hang once it is gone."""
    for address in (*node.addresses, *node.ipv6_addresses):
        if (SOCKETS / address).exists():
            succeeds(COMMAND, "-O", "exit", address)
            (SOCKETS / address).unlink(missing_ok=True)


def end_clients() -> None:
    """End the ssh processes left on the switch, such as those still dialling a dead node."""
    for pid in network.processes(network.SWITCH):
        with suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == "ssh\n":
                kill(pid)
