"""A k0s controller's keys and certificates, under k0s's names."""

from collections.abc import Iterable
from pathlib import Path

from lab.standins import host, kube
from lab.standins.k0s_config import Layout
from lab.standins.pki import Pair, ensure_key

AUTHORITIES = {"ca": "kubernetes-ca", "front-proxy-ca": "kubernetes-front-proxy-ca", "etcd/ca": "etcd-ca"}
# Each with its authority and its subject. etcd's own two are issued when it starts.
CLIENTS = {
    "admin": ("ca", "/O=system:masters/CN=kubernetes-admin"),
    "apiserver-etcd-client": ("etcd/ca", "/O=apiserver-etcd-client/CN=apiserver-etcd-client"),
    "apiserver-kubelet-client": ("ca", "/O=system:masters/CN=apiserver-kubelet-client"),
    "ccm": ("ca", "/O=system:kube-controller-manager/CN=system:kube-controller-manager"),
    "front-proxy-client": ("front-proxy-ca", "/O=front-proxy-client/CN=front-proxy-client"),
    "konnectivity": ("ca", "/O=system:masters/CN=kubernetes-konnectivity"),
    "scheduler": ("ca", "/O=system:kube-scheduler/CN=system:kube-scheduler"),
}
SERVERS = {"server": "/O=kubernetes/CN=kubernetes", "k0s-api": "/O=kubernetes/CN=k0s-api"}
KUBECONFIGS = ("admin", "ccm", "konnectivity", "scheduler")


def issue_all(layout: Layout, url: str, names: list[str], days: int) -> None:
    """Make what is missing and renew the rest, as k0s does at every start. `url` is the local API server."""
    pki = layout.pki
    for stem, name in AUTHORITIES.items():
        Pair(pki / stem, rsa=stem == "ca").as_authority(name)
    for stem in ("sa", "etcd/jwt"):
        key = ensure_key(pki / f"{stem}.key", rsa=stem == "sa")
        host.write(pki / f"{stem}.pub", host.output("openssl", "pkey", "-pubout", "-in", key), 0o644)
    for stem, (authority, subject) in CLIENTS.items():
        _renew(Pair(pki / authority), pki / stem, subject, (), days)
    for stem, subject in SERVERS.items():
        _renew(Pair(pki / "ca"), pki / stem, subject, names, days)
    for stem in KUBECONFIGS:
        host.write(
            pki / f"{stem}.conf", kube.kubeconfig(url, layout.ca.cert, Pair(pki / stem), "local", "user")
        )


def _renew(authority: Pair, stem: Path, subject: str, names: Iterable[str], days: int) -> None:
    """k0s takes a certificate for its own by the name of the issuer, and leaves any other alone."""
    pair = Pair(stem)
    if pair.cert.exists():
        issuer = host.output("openssl", "x509", "-noout", "-issuer", "-nameopt", "RFC2253", "-in", pair.cert)
        if issuer.strip().removeprefix("issuer=CN=") not in AUTHORITIES.values():
            return
    pair.key.unlink(missing_ok=True)
    authority.issue(stem, subject, names, days)
