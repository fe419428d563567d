"""What differs between k0s, k3s and RKE2, for the tests that they share."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import yaml
from cryptography import x509

from lab.standins.build import build
from lab.standins.equip import equip
from lab.topology import node_named
from support import expiry
from support.scenario import ROOT, etcd_members, lab, on, started


@dataclass
class Distribution:
    name: str
    admin_conf: str
    control_plane_unit: str
    worker_unit: str
    # Shell patterns.
    authorities: str
    leaves: str

    def unit(self, host):
        return self.control_plane_unit if host.startswith("cp") else self.worker_unit

    def starts(self, *hosts):
        return [started(host, self.unit(host)) for host in hosts]

    def is_running(self, host):
        return on(host, "systemctl", "show", self.unit(host), "--property=MainPID", "--value").strip() != "0"

    def release(self, host):
        """That of the program on the host's disk."""
        printed = on(host, self.name, "version" if self.name == "k0s" else "--version")
        return re.search(r"v(\d+\.\d+\.\d+)\+", printed)[1]

    def age(self, host, signer, days_left):
        stems = [key.removesuffix(".key") for key in _existing(signer, self.authorities)]
        expiry.age(host, _existing(host, self.leaves), signer, days_left, stems)

    def days_left(self, host):
        """Until the first of its certificates expires."""
        files = [path for path in _existing(host, self.leaves) if path.endswith((".crt", ".pem"))]
        pems = expiry.PEM.findall(on(host, "cat", *files))
        end = min(x509.load_pem_x509_certificate(pem.encode()).not_valid_after_utc for pem in pems)
        return (end - datetime.now(UTC)).days


@dataclass
class Supervised(Distribution):
    """k3s or RKE2."""

    join_port: int

    def url(self, address):
        return f"https://{address}:{self.join_port}"

    def server_of(self, host):
        drop_in = f"/etc/rancher/{self.name}/config.yaml.d/90-kubejoin.yaml"
        return yaml.safe_load(on(host, "cat", drop_in))["server"]


def _supervised(name, control_plane_unit, join_port):
    data, admin_conf = f"/var/lib/rancher/{name}", f"/etc/rancher/{name}/{name}.yaml"
    authorities = f"{data}/server/tls/{{,etcd/}}*-ca.key"
    leaves = f"{data}/{{agent,server/tls,server/tls/etcd}}/*.crt {admin_conf}"
    return Supervised(name, admin_conf, control_plane_unit, f"{name}-agent", authorities, leaves, join_port)


K0S = Distribution(
    "k0s",
    "/var/lib/k0s/pki/admin.conf",
    "k0scontroller",
    "k0sworker",
    "/var/lib/k0s/pki/{,etcd/}*ca.key",
    "/var/lib/k0s/{pki/*.crt,pki/etcd/*.crt,pki/*.conf,kubelet/pki/kubelet-client-current.pem}",
)
DISTRIBUTIONS = {
    "k0s": K0S,
    "k3s": _supervised("k3s", "k3s", 6443),
    "rke2": _supervised("rke2", "rke2-server", 9345),
}


def inventory():
    return yaml.safe_load(Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"], "inventory.yml").read_text())


def of_scenario():
    return DISTRIBUTIONS[inventory()["all"]["vars"]["kubejoin_distribution"]]


def voters(host):
    """The hosts of etcd's members, each of which must be healthy. k3s and RKE2 add a suffix to the name."""
    members = etcd_members(host)
    assert all(members.values()), members
    return sorted(name.partition("-")[0] for name in members)


def boot(*hosts, beside=()):
    """Replace the lab with these blank hosts. `beside` is more words for `lab up`."""
    build(ROOT / ".build/standins")
    lab("down")
    lab("up", *beside, *hosts)
    for host in hosts:
        equip(node_named(host))


def wipe(*hosts):
    for host in hosts:
        lab("wipe", host)
        equip(node_named(host))


def _existing(host, patterns):
    return on(host, "bash", "-c", f"for file in {patterns}; do [[ ! -e $file ]] || echo $file; done").split()
