"""k0s's file layout and the part of its ClusterConfig that a join depends on."""

import ipaddress
import re
from pathlib import Path
from typing import Any

from lab.standins import host
from lab.standins.etcd import Etcd
from lab.standins.flags import Flags
from lab.standins.host import Refusal
from lab.standins.pki import Pair
from lab.standins.web import Client, host_port

RUN = host.rooted("/run/k0s")
DEFAULT_PATH = host.rooted("/etc/k0s/k0s.yaml")
NETWORK = {"podCIDR": "10.244.0.0/16", "serviceCIDR": "10.96.0.0/12"}
API_KEYS = {
    "address",
    "externalAddress",
    "sans",
    "port",
    "k0sApiPort",
    "onlyBindToAddress",
    "extraArgs",
    "ca",
}


class Layout:
    def __init__(self, flags: Flags) -> None:
        self.data = Path(flags.get("data-dir", host.rooted("/var/lib/k0s"))).absolute()
        self.kubelet = Path(flags.get("kubelet-root-dir", self.data / "kubelet")).absolute()
        self.pki = self.data / "pki"
        self.ca = Pair(self.pki / "ca", rsa=True)
        self.admin_conf = self.pki / "admin.conf"
        self.etcd = Etcd(Pair(self.pki / "etcd/ca"), Pair(self.pki / "apiserver-etcd-client"))

    def api(self) -> Client:
        server = host.from_yaml(self.admin_conf.read_text())["clusters"][0]["cluster"]["server"]
        return Client(server, self.ca.cert.read_text(), Pair(self.pki / "admin"))


def path_of(flags: Flags) -> Path:
    return Path(flags.get("config", DEFAULT_PATH)).absolute()


def load(flags: Flags) -> dict[str, Any]:
    """Return the `spec` that a controller with these flags runs on."""
    spec = read(path_of(flags))
    families = {":" in spec["network"][key] for key in NETWORK}
    if len(families) > 1:
        raise Refusal("invalid node config: podCIDR and serviceCIDR must be of one family")
    if families == {True} and "IPv6SingleStack=true" not in flags.items("feature-gates"):
        raise Refusal("invalid node config: IPv6 alone needs the feature gate IPv6SingleStack")
    return spec


def read(path: Path) -> dict[str, Any]:
    """Return the validated `spec`, with its defaults. Only the default file may be missing."""
    document = host.from_yaml(path.read_text()) if path != DEFAULT_PATH or path.exists() else {}
    spec = document.get("spec") or {}
    api: dict[str, Any] = {"port": 6443, "k0sApiPort": 9443, "sans": []} | (spec.get("api") or {})
    storage, network = spec.get("storage") or {}, spec.get("network") or {}
    if unknown := api.keys() - API_KEYS:
        raise Refusal(f"invalid node config: unknown fields in spec.api: {sorted(unknown)}")
    for feature in ("nodeLocalLoadBalancing", "controlPlaneLoadBalancing"):
        if (network.get(feature) or {}).get("enabled"):
            raise Refusal(f"the stand-in does not imitate {feature}")
    if storage.get("type", "etcd") != "etcd":
        raise Refusal("the stand-in imitates only etcd storage")
    api["address"] = api.get("address") or host.default_address()
    peer = (storage.get("etcd") or {}).get("peerAddress") or host.default_address()
    try:
        ipaddress.ip_address(api["address"])
    except ValueError as error:
        raise Refusal(f"invalid node config: spec.api.address: {error}") from error
    return {
        "api": api,
        "network": NETWORK | network,
        "storage": {"type": "etcd", "etcd": {"peerAddress": peer}},
    }


def external(api: dict[str, Any]) -> tuple[str, int]:
    """Return the host that tokens name, and the port that came with it or zero."""
    address = api.get("externalAddress") or api["address"]
    if found := re.fullmatch(r"(\[.+\]|[^:]+):(\d+)", address):
        return found[1].strip("[]"), int(found[2])
    return address, 0


def join_url(api: dict[str, Any], role: str) -> str:
    name, port = external(api)
    return "https://" + host_port(name, port or api["port" if role == "worker" else "k0sApiPort"])
