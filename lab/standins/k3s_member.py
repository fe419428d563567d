"""A k3s or RKE2 server's etcd member: its name, its entry into a cluster, and its removal."""

import json
import secrets
import time
from pathlib import Path

from lab.standins import etcd, host, k3s_bootstrap, web
from lab.standins.host import Refusal
from lab.standins.k3s_certificates import authority
from lab.standins.k3s_config import Config
from lab.standins.pki import Pair

# The original's etcd speaks only gRPC on 2379, so the stand-in's JSON goes to a port that nobody else knows.
GATEWAY = "https://127.0.0.1:23790"
REMOVED = "permanently removed from the cluster"


def client(config: Config) -> etcd.Etcd:
    return etcd.Etcd(authority(config.tls, "etcd/server-ca"), Pair(config.tls / "etcd/client"), GATEWAY)


def name_in(data: Path, config: Config) -> str:
    """Return the name that goes with this data, or a new one. (rke2: pkg/rke2/rke2.go)"""
    file = data / "name"
    return file.read_text() if file.exists() else f"{config.node_name}-{secrets.token_hex(4)}"


def set_aside(data: Path) -> None:
    if data.exists():
        data.rename(data.with_name(f"etcd-old-{int(time.time())}"))


def join(config: Config, server: web.Client, name: str) -> list[str]:
    """Fetch the cluster's keys, become a learner, and return the initial cluster."""
    k3s_bootstrap.unpack(server.json(f"/v1-{config.program}/server-bootstrap"), config.tls)
    own, peer = client(config), etcd.peer_url(config.node_ip)
    own.ca.issue(own.pair.stem, "/CN=etcd-client")
    members = server.json("/db/info")["members"]
    if any(each.get("name", "").rpartition("-")[0] == config.node_name for each in members):
        raise Refusal(f"duplicate node name: etcd already has a member for {config.node_name}")
    voters = ",".join(
        url for each in members if not each.get("isLearner") for url in each.get("clientURLs", [])
    )
    # A start that was cut off may have added it already.
    if not any(peer in each["peerURLs"] and "name" not in each for each in members):
        add = "member", "add", name, "--learner", f"--peer-urls={peer}", "--write-out=json"
        members = json.loads(host.retry(lambda: own.control(voters, *add)))["members"]
    return [f"{each.get('name', name)}={each['peerURLs'][0]}" for each in members]


def start(config: Config, data: Path, name: str, cluster: list[str]) -> None:
    log = host.write(data / "standin.log", "")

    def watch() -> None:
        if REMOVED in log.read_text():
            (data / "tombstone").touch()
            # k3s exits, and systemd starts it again. RKE2's etcd is a pod, which just stays down.
            if config.program == "k3s":
                host.leave()

    host.repeat(watch, pause=1)
    client(config).start(
        name,
        config.node_ip,
        data,
        authority(config.tls, "etcd/peer-ca"),
        cluster,
        share=data == config.etcd_data,
        peer_name="peer-server-client",
        server_name="server-client",
        extra={"listen-client-http-urls": GATEWAY, "log-level": "warn", "log-outputs": f"stderr,{log}"},
    )
