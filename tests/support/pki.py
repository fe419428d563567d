"""Throwaway certificates, and kubeconfigs that hold them."""

import base64
import hashlib
import ipaddress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import NameOID

LOOPBACK_NAMES = ("localhost", "::1", "127.0.0.1", "127.0.0.2", "127.0.0.3")


@dataclass
class Identity:
    certificate: x509.Certificate
    key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
    # The intermediates that a server sends after it.
    chain: tuple = ()

    @property
    def pem(self):
        return self.certificate.public_bytes(serialization.Encoding.PEM).decode()

    @property
    def key_pem(self):
        """PKCS #1 or SEC 1, as kubeadm writes keys."""
        form = serialization.PrivateFormat.TraditionalOpenSSL
        return self.key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()

    @property
    def pin(self):
        form = serialization.PublicFormat.SubjectPublicKeyInfo
        public_key = self.key.public_key().public_bytes(serialization.Encoding.DER, form)
        return f"sha256:{hashlib.sha256(public_key).hexdigest()}"

    def write(self, stem):
        """Write `stem`.crt and `stem`.key, and return their paths."""
        stem.parent.mkdir(parents=True, exist_ok=True)
        paths = stem.with_suffix(".crt"), stem.with_suffix(".key")
        paths[0].write_text("".join(each.pem for each in (self, *self.chain)))
        paths[1].write_text(self.key_pem)
        return paths

    def issue(self, name, *, group=None, names=(), algorithm="ec", days=(-1, 1), digest="SHA256"):
        key = _new_key(algorithm)
        builder = _builder(name, group, key, days).issuer_name(self.certificate.subject)
        if names:
            builder = builder.add_extension(x509.SubjectAlternativeName(map(_general_name, names)), False)
        return Identity(_signed(builder, self.key, digest), key)

    def issue_server(self, names=LOOPBACK_NAMES, **details):
        return self.issue("server", names=names, **details)


def authority(name="kubernetes", algorithm="ec", issuer=None, days=(-30, 30), digest="SHA256", key=None):
    key = key or _new_key(algorithm)
    builder = _builder(name, None, key, days)
    builder = builder.issuer_name(issuer.certificate.subject if issuer else _subject(name, None))
    builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), True)
    if issuer:
        identifier = x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.key.public_key())
        builder = builder.add_extension(identifier, False)
    return Identity(_signed(builder, issuer.key if issuer else key, digest), key)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def embedded(client):
    """Return a kubeconfig's user that embeds this client certificate."""
    return {"client-certificate-data": encoded(client.pem), "client-key-data": encoded(client.key_pem)}


def kubeconfig(server, ca, user=None, user_name="user"):
    """Return a kubeconfig's text. `ca` is an identity to embed, a path to refer to, or None."""
    cluster = {"server": str(server)}
    if isinstance(ca, Identity):
        cluster["certificate-authority-data"] = encoded(ca.pem)
    elif ca:
        cluster["certificate-authority"] = str(ca)
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "cluster", "cluster": cluster}],
            "users": [{"name": user_name, "user": user or {}}],
            "contexts": [{"name": "context", "context": {"cluster": "cluster", "user": user_name}}],
            "current-context": "context",
        }
    )


def _new_key(algorithm):
    if algorithm.startswith("rsa"):
        return rsa.generate_private_key(65537, 1024 if algorithm == "rsa1024" else 2048)
    return ec.generate_private_key(
        {"ec": ec.SECP256R1, "p384": ec.SECP384R1, "p521": ec.SECP521R1}[algorithm]()
    )


def _signed(builder, key, digest):
    return builder.sign(key, getattr(hashes, digest)())


def _subject(name, group):
    parts = [(NameOID.ORGANIZATION_NAME, group), (NameOID.COMMON_NAME, name)]
    return x509.Name([x509.NameAttribute(oid, value) for oid, value in parts if value])


def _builder(name, group, key, days):
    start, end = (datetime.now(timezone.utc) + timedelta(days=offset) for offset in days)
    # The whole days that are left must not change a second later.
    end += timedelta(hours=1)
    return x509.CertificateBuilder(
        subject_name=_subject(name, group),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=start.replace(tzinfo=None),
        not_valid_after=end.replace(tzinfo=None),
    )


def _general_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
