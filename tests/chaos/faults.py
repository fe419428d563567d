"""What goes wrong. A fault gets the running playbook and a control plane, and is over when it returns."""

import time

from support.scenario import kill_all, lab, on

from lab import network
from lab.topology import PREFIX_LENGTH, VIP, node_named

SECONDS = 20


def playbook_killed(playbook, _):
    kill_all(playbook.pid)


def partition(_, victim):
    with network.losing_packets(node_named(victim), 100):
        time.sleep(SECONDS)


def packet_loss(_, victim):
    with network.losing_packets(node_named(victim), 30):
        time.sleep(SECONDS)


def vip_moved(_, victim):
    """The VIP goes to a control plane, which need not be running yet, and later returns to the balancer."""
    address = f"{VIP}/{PREFIX_LENGTH}", "dev", "eth1"
    lab("balancer", "stop")
    on(victim, "ip", "address", "add", *address)
    time.sleep(SECONDS)
    on(victim, "ip", "address", "delete", *address)
    lab("balancer", "start")


def master_killed(_, victim):
    """It comes back blank."""
    lab("kill", victim)
    time.sleep(SECONDS)
    lab("up", victim)


FAULTS = [playbook_killed, partition, packet_loss, vip_moved, master_killed]
