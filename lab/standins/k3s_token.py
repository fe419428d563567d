"""k3s and RKE2 tokens, and the check of a server against one."""

import base64
import hashlib
import re
import ssl
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lab.standins import host
from lab.standins.host import Refusal
from lab.standins.kube import BOOTSTRAP_TOKEN
from lab.standins.web import Client


def ca_hash(bundle: str) -> str:
    """Hash the DER of a chain's root, or else the bundle's very bytes."""
    first, *others = re.findall(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", bundle, re.S)
    with tempfile.TemporaryDirectory() as scratch:
        rest = host.write(Path(scratch, "rest"), "\n".join(others))
        for root in others:
            trust = ("-trusted", host.write(Path(scratch, "root"), root), "-untrusted", rest)
            with suppress(Refusal):
                host.output("openssl", "verify", *trust, stdin=first)
                return hashlib.sha256(ssl.PEM_cert_to_DER_cert(root)).hexdigest()
    return hashlib.sha256(bundle.encode()).hexdigest()


def full(ca: Path, credential: str) -> str:
    return f"K10{ca_hash(ca.read_bytes().decode())}::{credential}"


@dataclass
class Token:
    digest: str = ""
    password: str = ""
    bootstrap: str = ""

    def connect(self, url: str, user: str) -> Client:
        """Return a client with the credential, having sent none until the server's CA passed."""
        client = Client(url, Client(url, None).text("/cacerts"))
        bundle = client.text("/cacerts")
        if self.digest and self.digest != ca_hash(bundle):
            raise Refusal(f"the token's CA hash is {self.digest}, but the server's is {ca_hash(bundle)}")
        if self.bootstrap:
            client.headers["Authorization"] = f"Bearer {self.bootstrap}"
        elif self.password:
            client.headers["Authorization"] = basic(user, self.password)
        return client


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def parse(text: str) -> Token:
    if not text.startswith("K10"):
        return Token(bootstrap=text) if re.fullmatch(BOOTSTRAP_TOKEN, text) else Token(password=text)
    digest, credential = text[3:].split("::", 1) if "::" in text else ("", text[3:])
    if len(digest) not in (0, 64):
        raise Refusal("the token's CA hash has the wrong length")
    if re.fullmatch(BOOTSTRAP_TOKEN, credential):
        return Token(digest, bootstrap=credential)
    if password := credential.partition(":")[2]:
        return Token(digest, password)
    raise Refusal("the token has no password")
