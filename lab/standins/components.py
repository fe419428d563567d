"""The real API server, controller manager, scheduler and kubelet."""

from dataclasses import dataclass
from pathlib import Path

from lab.standins import host
from lab.standins.etcd import LOCAL, Etcd
from lab.standins.kube import kubeconfig
from lab.standins.pki import Pair, ensure_key
from lab.standins.web import Client

SERVICES = "203.0.113.128/25"
API_NAMES = ("localhost", "127.0.0.1", "::1", "kubernetes", "kubernetes.default.svc", "203.0.113.129")
ADMIN = "/O=system:masters/CN=admin"
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "cgroupDriver": "systemd",
    "failSwapOn": False,
    "imageGCHighThresholdPercent": 100,
    "evictionHard": dict.fromkeys(
        ("nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree"), "0%"
    ),
    # Without rotation the kubelet writes its kubeconfig only once it has a certificate, as k0s does.
    "rotateCertificates": False,
}


@dataclass
class ControlPlane:
    """What the components need. `url` is where this host reaches its own API server."""

    url: str
    server_ca: Pair
    client_ca: Pair
    serving: Pair
    admin: Pair
    account_key: Path
    etcd: Etcd

    @property
    def api(self) -> Client:
        return Client(self.url, self.server_ca.cert.read_text(), self.admin)

    def start(self, api_flags: dict[str, object]) -> None:
        """Start them, and wait until the API server is ready."""
        flags: dict[str, object] = {
            "anonymous-auth": "false",
            "authorization-mode": "Node,RBAC",
            "enable-admission-plugins": "NodeRestriction",
            "enable-bootstrap-token-auth": "true",
            "client-ca-file": self.client_ca.cert,
            "tls-cert-file": self.serving.cert,
            "tls-private-key-file": self.serving.key,
            "etcd-servers": LOCAL,
            "etcd-cafile": self.etcd.ca.cert,
            "etcd-certfile": self.etcd.pair.cert,
            "etcd-keyfile": self.etcd.pair.key,
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": ensure_key(self.account_key, rsa=True),
            "service-account-signing-key-file": self.account_key,
            "service-cluster-ip-range": SERVICES,
        }
        host.supervise("kube-apiserver", flags | api_flags)
        host.retry(lambda: self.api.text("/readyz"))
        folder = self.account_key.parent
        # The signer takes one certificate, not a chain.
        signer = host.output("openssl", "x509", "-in", self.client_ca.cert)
        flags = {
            "kubeconfig": host.write(
                folder / "ccm.conf", kubeconfig(self.url, self.server_ca.cert, self.admin)
            ),
            "controllers": "*,tokencleaner",
            "secure-port": 0,
            "cluster-signing-cert-file": host.write(folder / "standin-signer.pem", signer),
            "cluster-signing-key-file": self.client_ca.key,
            "root-ca-file": self.server_ca.cert,
            "service-account-private-key-file": self.account_key,
        }
        host.supervise("kube-controller-manager", flags)
        host.supervise("kube-scheduler", {"kubeconfig": flags["kubeconfig"], "secure-port": 0})


def start_kubelet(folder: Path, flags: dict[str, object]) -> None:
    config = host.write(folder / "kubelet-config.yaml", host.to_yaml(KUBELET))
    host.supervise("kubelet", {"config": config, **flags})
