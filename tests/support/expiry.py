"""Ages a lab node's certificates. Nodes share the machine's clock, so each gets earlier dates."""

import base64
import re
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from support.scenario import on

KUBELET = "/var/lib/kubelet/pki/kubelet-client-current.pem"
LEAVES = (
    "pki/apiserver.crt pki/apiserver-*-client.crt pki/front-proxy-client.crt pki/etcd/server.crt "
    "pki/etcd/peer.crt pki/etcd/healthcheck-client.crt *admin.conf controller-manager.conf scheduler.conf"
)
PEM = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n", re.DOTALL)
AUTHORITIES = [f"/etc/kubernetes/pki/{name}" for name in ("ca", "etcd/ca", "front-proxy-ca")]
EMBEDDED = re.compile(r"(?<=client-certificate-data: )\S+")


def leaves(control_plane):
    return on(control_plane, "sh", "-c", f"cd /etc/kubernetes && realpath {LEAVES}").split()


def age(node, paths, signer, days_left=-1, authorities=AUTHORITIES):
    """`signer` is a control plane, with a `.crt` and a `.key` for each of the `authorities`."""
    keys = {}
    for stem in authorities:
        certificate, key = (on(signer, "cat", f"{stem}.{kind}").encode() for kind in ("crt", "key"))
        keys[x509.load_pem_x509_certificate(certificate).subject] = serialization.load_pem_private_key(
            key, None
        )

    def aged(pem):
        old, end = (
            x509.load_pem_x509_certificate(pem.encode()),
            datetime.now(UTC) + timedelta(days_left, hours=1),
        )
        if old.subject in keys:
            return pem
        start = end - timedelta(365)
        builder = x509.CertificateBuilder(
            old.issuer, old.subject, old.public_key(), old.serial_number, start, end, list(old.extensions)
        )
        return (
            builder.sign(keys[old.issuer], hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()
        )

    for path in paths:
        text = PEM.sub(lambda found: aged(found[0]), on(node, "cat", path))
        text = EMBEDDED.sub(
            lambda found: base64.b64encode(aged(base64.b64decode(found[0]).decode()).encode()).decode(), text
        )
        on(node, "sh", "-c", f"cat >{path}", stdin=text)


def expire_all(hosts):
    """As after a year with the power off, once the hosts are rebooted."""
    control_planes = [host for host in hosts if host.startswith("cp")]
    for host in hosts:
        age(host, [KUBELET, *(leaves(host) if host in control_planes else [])], control_planes[0])
