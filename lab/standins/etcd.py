"""A real etcd member, and the cluster's membership through etcd's JSON gateway."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.standins import host
from lab.standins.pki import Pair
from lab.standins.web import Client, host_port

LOCAL = "https://127.0.0.1:2379"


@dataclass
class Etcd:
    """A client of one member."""

    ca: Pair
    pair: Pair
    gateway: str = LOCAL

    def call(self, verb: str, **body: object) -> list[dict[str, Any]]:
        client = Client(self.gateway, self.ca.cert.read_text(), self.pair)
        return list(client.json(f"/v3/cluster/member/{verb}", body)["members"])

    def add_member(self, name: str, peer: str, learner: bool) -> list[str]:
        """Return the new member's initial cluster."""
        members = self.call("add", peerURLs=[peer], isLearner=learner)
        return [f"{member.get('name', name)}={member['peerURLs'][0]}" for member in members]

    def control(self, endpoints: str, *args: object, stdin: str = "") -> str:
        """Run etcdctl, which speaks gRPC."""
        proof = f"--cacert={self.ca.cert}", f"--cert={self.pair.cert}", f"--key={self.pair.key}"
        return host.output("etcdctl", *args, f"--endpoints={endpoints}", *proof, stdin=stdin)

    def save(self, file: Path) -> None:
        self.control(LOCAL, "snapshot", "save", file)

    def promote_learners(self) -> None:
        for member in self.call("list"):
            if member.get("isLearner") and member.get("name"):
                self.call("promote", ID=member["ID"])

    def start(
        self,
        name: str,
        address: str,
        data: Path,
        peer_ca: Pair,
        cluster: list[str],
        share: bool,
        peer_name: str,
        server_name: str = "server",
        extra: dict[str, object] | None = None,
    ) -> None:
        """Found a cluster, or enter `cluster`, and wait for a vote. `share` admits remote clients."""
        names = ["localhost", "127.0.0.1", address]
        server = self.ca.issue(self.ca.stem.with_name(server_name), "/CN=etcd-server", names)
        peer = peer_ca.issue(self.ca.stem.with_name(peer_name), "/CN=etcd-peer", names)
        clients = f"https://{host_port(address, 2379)}" if share else LOCAL
        flags: dict[str, object] = {"name": name, "data-dir": data, "log-level": "error"}
        flags["listen-client-urls"] = ",".join({LOCAL, clients})
        flags["advertise-client-urls"] = clients
        flags["listen-peer-urls"] = flags["initial-advertise-peer-urls"] = peer_url(address)
        flags["initial-cluster"] = ",".join(cluster) or f"{name}={peer_url(address)}"
        flags["initial-cluster-state"] = "existing" if cluster else "new"
        for side, pair, ca in (("", server, self.ca), ("peer-", peer, peer_ca)):
            flags |= {f"{side}cert-file": pair.cert, f"{side}key-file": pair.key}
            flags |= {f"{side}trusted-ca-file": ca.cert, f"{side}client-cert-auth": "true"}
        host.supervise("etcd", flags | (extra or {}))
        host.retry(lambda: self.call("list"))  # A learner refuses this call.
        host.repeat(self.promote_learners)


def peer_url(address: str) -> str:
    return f"https://{host_port(address, 2380)}"


def restore(snapshot: Path, data: Path, name: str, address: str) -> None:
    """Make the data of a new cluster with this one member. The revision stays the snapshot's."""
    peer = peer_url(address)
    member = f"--name={name}", f"--initial-cluster={name}={peer}", f"--initial-advertise-peer-urls={peer}"
    host.output("etcdctl", "snapshot", "restore", snapshot, f"--data-dir={data}", *member)


def has_data(data: Path) -> bool:
    return (data / "member/snap/db").exists()
