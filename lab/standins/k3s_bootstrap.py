"""The cluster's CAs and keys, which etcd holds under the token's protection, and the token's files."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from lab.standins import host, k3s_token, kube
from lab.standins.host import Refusal
from lab.standins.k3s_certificates import AUTHORITIES
from lab.standins.k3s_config import Config

SHARED = ("service.key", *(f"{name}.{kind}" for name in AUTHORITIES for kind in ("crt", "key")))
PREFIX = "/bootstrap/"
# Runs etcdctl with these arguments and this input.
Etcdctl = Callable[..., str]


def pack(tls: Path) -> dict[str, str]:
    return {file: kube.encoded(tls / file) for file in SHARED}


def unpack(files: dict[str, str], tls: Path) -> None:
    for file in SHARED:
        host.write(tls / file, kube.decoded(files[file]))


def store(etcdctl: Etcdctl, tls: Path, password: str) -> None:
    if not _is_stored(etcdctl, password):
        etcdctl("put", _key(password), stdin=_cipher("-e", json.dumps(pack(tls)), password))


def recall(etcdctl: Etcdctl, tls: Path, password: str) -> None:
    if not _is_stored(etcdctl, password):
        raise Refusal("etcd has no bootstrap data")
    unpack(json.loads(_cipher("-d", etcdctl("get", _key(password), "--print-value-only"), password)), tls)


def write_tokens(config: Config, server_password: str) -> str:
    """Return the agents' password."""
    folder, ca = config.tls.parent, config.tls / "server-ca.crt"
    agent_password = config.secret("agent-token") or server_password  # As given, even in the K10 form.
    server_file = host.write(folder / "token", k3s_token.full(ca, f"server:{server_password}") + "\n")
    for name in ("node-token", "agent-token"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(server_file)
    if agent_password != server_password:
        host.write(folder / "agent-token", k3s_token.full(ca, f"node:{agent_password}") + "\n")
    return agent_password


def _is_stored(etcdctl: Etcdctl, password: str) -> bool:
    keys = etcdctl("get", PREFIX, "--prefix", "--keys-only").split()
    if keys and _key(password) not in keys:
        raise Refusal("bootstrap data already found and encrypted with different token")
    return bool(keys)


def _key(password: str) -> str:
    return PREFIX + hashlib.sha256(password.encode()).hexdigest()[:12]


def _cipher(direction: str, text: str, password: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        source = f"file:{host.write(Path(scratch, 'password'), password)}"
        return host.output(
            "openssl", "enc", direction, "-aes256", "-pbkdf2", "-a", "-pass", source, stdin=text
        )
