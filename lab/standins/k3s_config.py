"""k3s's and RKE2's settings. The command line beats the files, and the files beat the environment."""

import os
import socket
from dataclasses import dataclass
from pathlib import Path

from lab.standins import host
from lab.standins.flags import Flags
from lab.standins.host import Refusal

AGENT = {"config", "debug", "data-dir", "server", "token", "token-file", "node-name", "node-ip", "node-label"}
AGENT |= {"node-taint", "kubelet-arg", "container-runtime-endpoint"}
SERVER = AGENT | {"agent-token", "agent-token-file", "advertise-address", "tls-san", "cluster-init"}
SERVER |= {"disable", "disable-agent", "write-kubeconfig-mode"}
VARIABLES = {"server": "URL"} | {
    name: name.upper().replace("-", "_")
    for name in ("token", "token-file", "agent-token", "agent-token-file", "node-name", "cluster-init")
}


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
    def supervisor_port(self) -> int:
        return 6443 if self.program == "k3s" else 9345

    @property
    def node_name(self) -> str:
        return self.flags.get("node-name", socket.gethostname()).lower()

    @property
    def node_ip(self) -> str:
        return (self.flags.items("node-ip") or [host.default_address()])[0]

    def secret(self, name: str) -> str:
        file = self.flags.get(f"{name}-file")
        return Path(file).read_text().strip() if file else self.flags.get(name)


def load(program: str, args: list[str], known: set[str], most_words: int = 0) -> Config:
    known = known - {"cluster-init"} if program == "rke2" else known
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
