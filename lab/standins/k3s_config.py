"""k3s's and RKE2's settings. The command line beats the files, and the files beat the environment."""

import os
import socket
from dataclasses import dataclass
from pathlib import Path

from lab.standins import host
from lab.standins.flags import Flags
from lab.standins.host import Refusal
from lab.standins.web import host_port

AGENT = {"config", "debug", "data-dir", "server", "token", "token-file", "node-name", "node-ip", "node-label"}
AGENT |= {"node-taint", "kubelet-arg", "container-runtime-endpoint"}
SERVER = AGENT | {"agent-token", "agent-token-file", "advertise-address", "tls-san", "cluster-init"}
SERVER |= {"disable", "disable-agent", "write-kubeconfig-mode", "https-listen-port", "kube-apiserver-arg"}
SERVER |= {"cluster-cidr", "service-cidr", "cluster-domain", "cluster-reset", "cluster-reset-restore-path"}
SERVER |= {"etcd-s3", "etcd-snapshot-dir", "etcd-snapshot-compress"}
# rke2: pkg/cli/cmds/server.go
NOT_IN_RKE2 = {"cluster-init", "https-listen-port"}
SUPERVISOR_PORTS = {"k3s": 6443, "rke2": 9345}
VARIABLES = {"server": "URL"} | {
    name: name.upper().replace("-", "_")
    for name in ("token", "token-file", "agent-token", "agent-token-file", "node-name", "cluster-init")
}
VARIABLES |= {"data-dir": "DATA_DIR", "cluster-reset": "CLUSTER_RESET"}


@dataclass
class Config:
    program: str
    flags: Flags

    @property
    def data(self) -> Path:
        return Path(self.flags.get("data-dir", host.rooted(f"/var/lib/rancher/{self.program}"))).absolute()

    @property
    def admin_conf(self) -> Path:
        return host.rooted(f"/etc/rancher/{self.program}/{self.program}.yaml")

    @property
    def tls(self) -> Path:
        return self.data / "server/tls"

    @property
    def etcd_data(self) -> Path:
        return self.data / "server/db/etcd"

    @property
    def reset_flag(self) -> Path:
        return self.data / "server/db/reset-flag"

    @property
    def supervisor_port(self) -> int:
        return int(self.flags.get("https-listen-port", SUPERVISOR_PORTS[self.program]))

    @property
    def api_port(self) -> int:
        return self.supervisor_port if self.program == "k3s" else 6443

    @property
    def own_api_port(self) -> int:
        """Where the API server itself listens. In k3s the supervisor is in front of it."""
        return self.api_port + (self.program == "k3s")

    @property
    def loopback(self) -> str:
        return "::1" if ":" in self.node_ip else "127.0.0.1"

    @property
    def every_address(self) -> str:
        return "::" if ":" in self.node_ip else "0.0.0.0"

    def local_url(self, port: int) -> str:
        return f"https://{host_port(self.loopback, port)}"

    @property
    def node_name(self) -> str:
        return self.flags.get("node-name", socket.gethostname()).lower()

    @property
    def node_ip(self) -> str:
        return (self.flags.items("node-ip") or [host.default_address()])[0]

    def secret(self, name: str) -> str:
        file = self.flags.get(f"{name}-file")
        return Path(file).read_text().strip() if file else self.flags.get(name)

    def saved_token(self) -> str:
        file = self.data / "server/token"
        return file.read_text().strip() if file.exists() else ""

    def server_token(self) -> str:
        return self.secret("token") or self.saved_token()


def load(program: str, args: list[str], known: set[str], most_words: int = 0) -> Config:
    known = known - NOT_IN_RKE2 if program == "rke2" else known
    prefix = program.upper()
    chosen = os.environ.get(f"{prefix}_CONFIG_FILE") or Flags(args, known, most_words).get("config")
    from_files = []
    for name, values in _read(
        Path(chosen or host.rooted(f"/etc/rancher/{program}/config.yaml")), bool(chosen)
    ):
        if name in known:
            from_files += [f"--{name}={'' if value is None else value}" for value in values]
        elif "server" in known:
            host.log(f"warning: skipping the unknown key {name} in the configuration")
    flags = Flags(from_files + args, known, most_words)
    for name, variable in VARIABLES.items():
        if name in known and (value := os.environ.get(f"{prefix}_{variable}")):
            flags.values.setdefault(name, [value])
    return Config(program, flags)


def _read(main: Path, required: bool) -> list[tuple[str, list[object]]]:
    drop_ins = sorted(
        path for path in Path(f"{main}.d").glob("*") if path.suffix.lower() in (".yaml", ".yml")
    )
    files = [path for path in (main, *drop_ins) if path.is_file()]
    if required and not files:
        raise Refusal(f"{main} does not exist")
    merged: dict[str, list[object]] = {}
    for file in files:
        for key, value in host.from_yaml(file.read_text()).items():
            name = str(key).removesuffix("+")
            earlier = merged.get(name, []) if name != key else []
            merged[name] = earlier + (value if isinstance(value, list) else [value])
    return list(merged.items())
