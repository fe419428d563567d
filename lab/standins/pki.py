"""Keys and certificates, made by the `openssl` program."""

import ipaddress
import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lab.standins.host import Refusal, output, write


def ensure_key(path: Path, rsa: bool = False) -> Path:
    recipe = "genrsa -traditional 2048" if rsa else "ecparam -genkey -noout -name prime256v1"
    return path if path.exists() else write(path, output("openssl", *recipe.split()))


def signing_request(key: Path) -> str:
    return output("openssl", "req", "-new", "-key", key, "-subj", "/CN=unnamed")


def _alternative_name(name: str) -> str:
    try:
        return f"IP:{ipaddress.ip_address(name)}"
    except ValueError:
        return f"DNS:{name}"


@dataclass(frozen=True)
class Pair:
    """The files `<stem>.crt` and `<stem>.key`. A CA leaves alone what has over `keeps_days` left."""

    stem: Path
    rsa: bool = False
    keeps_days: int | None = None

    @property
    def cert(self) -> Path:
        return Path(f"{self.stem}.crt")

    @property
    def key(self) -> Path:
        return Path(f"{self.stem}.key")

    def as_authority(self, name: str = "") -> "Pair":
        """Make a self-signed CA, unless a CA or a chain is already in place."""
        if not self.cert.exists():
            key = ensure_key(self.key, self.rsa)
            subject = "/CN=" + (name or f"{self.stem.name}-{secrets.token_hex(4)}")
            pem = output("openssl", "req", "-x509", "-days", 3650, "-key", key, "-subj", subject)
            write(self.cert, pem, 0o644)
        return self

    def sign(self, request: str, subject: str, names: Iterable[str] = (), days: int = 365) -> str:
        """Return a certificate for the request's key, followed by this CA's bundle."""
        extensions = ["basicConstraints=critical,CA:FALSE", "extendedKeyUsage=serverAuth,clientAuth"]
        if alternatives := ",".join(_alternative_name(name) for name in dict.fromkeys(names) if name):
            extensions.append(f"subjectAltName={alternatives}")
        command = ["req", "-in", "/dev/stdin", "-config", "/dev/null", "-days", str(days), "-subj", subject]
        command += [word for extension in extensions for word in ("-addext", extension)]
        pem = output("openssl", *command, "-CA", self.cert, "-CAkey", self.key, stdin=request)
        return pem + self.cert.read_text()

    def issue(self, stem: Path, subject: str, names: Iterable[str] = (), days: int = 365) -> "Pair":
        pair, names = Pair(stem), list(names)
        if not self._keeps(pair, names):
            request = signing_request(ensure_key(pair.key, self.rsa))
            write(pair.cert, self.sign(request, subject, names, days), 0o644)
        return pair

    def _keeps(self, leaf: "Pair", names: list[str]) -> bool:
        if self.keeps_days is None or not leaf.key.exists():
            return False
        due = int(time.time()) + self.keeps_days * 86400
        try:
            output("openssl", "verify", "-trusted", self.cert, "-attime", due, leaf.cert)
        except Refusal:
            return False
        listed = output("openssl", "x509", "-noout", "-ext", "subjectAltName", "-in", leaf.cert)
        found = re.findall(r"(?:DNS|IP Address):([^,\s]+)", listed)
        return set(map(_alternative_name, filter(None, names))) <= set(map(_alternative_name, found))
