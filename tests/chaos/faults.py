"""What goes wrong. A fault gets the running playbook and a host, and is over when it returns."""

import time
from contextlib import suppress

from support.scenario import kill_all, lab, on

from lab import disks, network, nodes
from lab.machine import LabError
from lab.topology import node_named

SECONDS = 20


def killed_playbook(playbook, _):
    kill_all(playbook.pid)


def power_cut(_, victim):
    lab("kill", victim)
    time.sleep(SECONDS)
    lab("reboot", victim)


def reboot(_, victim):
    """systemd stops the services in order, and what outlasts that loses its power."""
    with suppress(LabError):
        on(victim, "systemctl", "poweroff")
    deadline = time.monotonic() + SECONDS / 2
    while nodes.is_running(node_named(victim)) and time.monotonic() < deadline:
        time.sleep(0.5)
    lab("reboot", victim)


def partition(_, victim):
    with network.losing_packets(node_named(victim), 100):
        time.sleep(SECONDS)


def dead_vip(_, __):
    lab("balancer", "stop")
    time.sleep(SECONDS)
    lab("balancer", "start")


def full_disk(_, victim):
    with disks.full(node_named(victim)):
        time.sleep(SECONDS)


def packet_loss(_, victim):
    with network.losing_packets(node_named(victim), 30):
        time.sleep(SECONDS)


def lost_control_plane(_, victim):
    """It comes back blank."""
    lab("kill", victim)
    time.sleep(SECONDS)
    lab("wipe", victim)


FAULTS = [killed_playbook, power_cut, reboot, partition, dead_vip, full_disk, packet_loss, lost_control_plane]
# After these, what ran on the host may have started again.
STOP_THE_HOST = (power_cut, reboot, full_disk, lost_control_plane)
