"""k0s join tokens: a kubeconfig, gzipped and in base64."""

import base64
import gzip
import zlib
from pathlib import Path

from lab.standins import host, kube
from lab.standins.flags import Flags
from lab.standins.host import Refusal
from lab.standins.web import Client

USERS = {"worker": "kubelet-bootstrap", "controller": "controller-bootstrap"}
USAGES = {"worker": "usage-bootstrap-authentication", "controller": "usage-bootstrap-controller-join"}


def create(api: Client, ca: Path, url: str, role: str, lifetime: float) -> str:
    secret = kube.create_token(api, lifetime, {USAGES[role]: "true"})
    return base64.b64encode(
        gzip.compress(kube.kubeconfig(url, ca, secret, "k0s", USERS[role]).encode())
    ).decode()


def check_sources(flags: Flags) -> None:
    if flags.words and flags.get("token-file"):
        raise Refusal("give the token once: as an argument or in --token-file")


def read(flags: Flags, role: str) -> str | None:
    """Return the kubeconfig in the token, if a token was given."""
    token = "".join(flags.words)
    if flags.get("token-file"):
        token = Path(flags.get("token-file")).read_text()
    elif not token:
        return None
    try:
        packed = base64.b64decode(token.replace("\r", "").replace("\n", ""), validate=True)
        text = gzip.decompress(packed).decode()
        user = host.from_yaml(text)["contexts"][0]["context"]["user"]
    except (ValueError, OSError, EOFError, LookupError, zlib.error) as error:
        raise Refusal(f"the join token cannot be decoded ({type(error).__name__})") from error
    if user != USERS[role]:
        raise Refusal(f"the token is for {user}, and a {role} needs one for {USERS[role]}")
    return text


def client(kubeconfig: str) -> Client:
    document = host.from_yaml(kubeconfig)
    cluster, user = document["clusters"][0]["cluster"], document["users"][0]["user"]
    headers = {"Authorization": f"Bearer {user['token']}"}
    return Client(cluster["server"], kube.decoded(cluster["certificate-authority-data"]), headers=headers)
