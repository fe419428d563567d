"""The hosts that the runs work on, and what can be read from them."""

from contextlib import suppress
from pathlib import Path

from support.scenario import lab

from lab import nodes
from lab.machine import LabError
from lab.topology import node_named

HERE = Path(__file__).parent
FOUNDERS, NEWCOMERS = ["cp1", "cp2", "w1"], ["cp3", "w2"]
HOSTS = FOUNDERS + NEWCOMERS
CONTROL_PLANES, WORKERS = ["cp1", "cp2", "cp3"], ["w1", "w2"]
SMALL, WHOLE = [HERE / "inventory.yml"], [HERE / "inventory.yml", HERE / "newcomers.yml"]
OLD, NEW = "1.33.4", "1.34.3"
CA = "/etc/kubernetes/pki/ca.crt"


def boot(hosts):
    lab("up", f"--kubernetes={OLD}", "--disk-in-memory", "lb", *hosts)


def contents(hosts, path):
    """Of the running hosts that have the file."""
    found = {}
    for host in hosts:
        with suppress(LabError):
            found[host] = nodes.run_in(node_named(host), "cat", path)
    return found


def credentials(hosts):
    """A reset takes it away, and a second join gets another."""
    return contents(hosts, "/var/lib/kubelet/pki/kubelet-client-current.pem")


def complete_members(hosts):
    unfinished = contents(hosts, "/etc/kubernetes/pki/kubejoin-unfinished")
    return {host: credential for host, credential in credentials(hosts).items() if host not in unfinished}


def authorities(hosts):
    return set(contents(hosts, CA).values())
