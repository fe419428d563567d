"""Kubeconfigs and bootstrap tokens."""

import base64
import os
import secrets
import string
import time
from pathlib import Path
from typing import NoReturn

from lab.standins.host import program, to_yaml
from lab.standins.pki import Pair
from lab.standins.web import Client

SECRETS = "/api/v1/namespaces/kube-system/secrets"
BOOTSTRAP_TOKEN = r"[a-z0-9]{6}\.[a-z0-9]{16}"
TOKEN_TYPE = "bootstrap.kubernetes.io/token"


def encoded(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


def decoded(data: str) -> str:
    return base64.b64decode(data).decode()


def timestamp(ahead: float = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + ahead))


def kubeconfig(
    server: str, ca: Path, credential: Pair | str, name: str = "default", user: str = "", embed: bool = True
) -> str:
    """Return a kubeconfig for a client certificate or a token."""

    def refer(key: str, path: Path) -> dict[str, str]:
        return {f"{key}-data": encoded(path)} if embed else {key: str(path)}

    if isinstance(credential, Pair):
        proof = refer("client-certificate", credential.cert) | refer("client-key", credential.key)
    else:
        proof = {"token": credential}
    lists = {
        "clusters": [{"name": name, "cluster": {"server": server, **refer("certificate-authority", ca)}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": user or name}}],
        "users": [{"name": user or name, "user": proof}],
    }
    return to_yaml({"apiVersion": "v1", "kind": "Config", "current-context": name, **lists})


def kubectl(default_kubeconfig: Path, args: list[str]) -> NoReturn:
    os.environ.setdefault("KUBECONFIG", str(default_kubeconfig))
    os.execv(program("kubectl"), ["kubectl", *args])


def create_token(api: Client, lifetime: float, fields: dict[str, str]) -> str:
    """Store a bootstrap token. A lifetime of zero never ends."""
    letters = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(22))
    name, secret = letters[:6], letters[6:]
    data = {"token-id": name, "token-secret": secret, **fields}
    if lifetime:
        data["expiration"] = timestamp(lifetime)
    api.json(
        SECRETS, {"metadata": {"name": f"bootstrap-token-{name}"}, "type": TOKEN_TYPE, "stringData": data}
    )
    return f"{name}.{secret}"


def list_tokens(api: Client) -> list[dict[str, str]]:
    found = api.json(f"{SECRETS}?fieldSelector=type={TOKEN_TYPE}")["items"]
    return [{key: decoded(value) for key, value in secret["data"].items()} for secret in found]
