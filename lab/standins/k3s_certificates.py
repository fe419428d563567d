"""A k3s or RKE2 node's certificates, under their real names."""

import shutil
import time
from pathlib import Path

from lab.standins import components, host
from lab.standins.host import Refusal
from lab.standins.k3s_config import Config
from lab.standins.pki import Pair

AUTHORITIES = ("server-ca", "client-ca", "request-header-ca", "etcd/server-ca", "etcd/peer-ca")
# rke2-docs: docs/security/certificates.md
RENEWAL_DAYS = 120


def authority(tls: Path, name: str) -> Pair:
    return Pair(tls / name, keeps_days=RENEWAL_DAYS)


def of_agent(program: str) -> dict[str, tuple[str, str]]:
    """Each file's stem, with its CA and its subject."""
    return {
        "client-kubelet": ("client-ca", "/O=system:nodes/CN=system:node:{node}"),
        "serving-kubelet": ("server-ca", "/CN={node}"),
        "client-kube-proxy": ("client-ca", "/CN=system:kube-proxy"),
        f"client-{program}-controller": ("client-ca", f"/CN=system:{program}-controller"),
    }


def renew(config: Config, names: list[str]) -> None:
    """Make what a server lacks, and renew what is due. etcd's own two are made when it starts."""
    tls, cloud = config.tls, f"{config.program}-cloud-controller"
    server_ca, client_ca, proxy_ca, etcd_ca, _ = (authority(tls, name).as_authority() for name in AUTHORITIES)
    server_ca.issue(tls / "serving-kube-apiserver", "/CN=kube-apiserver", names)
    for stem, subject in {
        "admin": components.ADMIN,
        "supervisor": f"/O=system:masters/CN=system:{config.program}-supervisor",
        "kube-apiserver": "/O=system:masters/CN=system:apiserver",
        "controller": "/CN=system:kube-controller-manager",
        "scheduler": "/CN=system:kube-scheduler",
        cloud: f"/CN={cloud}-manager",
    }.items():
        client_ca.issue(tls / f"client-{stem}", subject)
    proxy_ca.issue(tls / "client-auth-proxy", "/CN=system:auth-proxy")
    etcd_ca.issue(tls / "etcd/client", "/CN=etcd-client")
    for ca in server_ca, client_ca:
        host.write(Path(f"{ca.stem}.nochain.crt"), host.output("openssl", "x509", "-in", ca.cert), 0o644)


def rotate(config: Config) -> None:
    """Set every leaf aside, so that the next start makes new keys. Like the original, it stops nothing."""
    agent = config.data / "agent"
    if config.program == "rke2":
        (config.data / "force-restart").touch()  # rke2: pkg/cli/cmds/cert.go
    if not agent.exists() and not config.tls.exists():
        raise Refusal(f"{config.data} holds neither a server nor an agent")
    backup = (config.tls.parent if config.tls.exists() else agent) / f"tls-{int(time.time())}"
    if config.tls.exists():
        shutil.copytree(config.tls, backup)
    backup.mkdir(0o700, exist_ok=True)
    for certificate in [*config.tls.rglob("*.crt"), *agent.glob("*.crt")]:
        if not certificate.name.endswith(("-ca.crt", "-ca.nochain.crt")):
            for file in certificate, certificate.with_suffix(".key"):
                if file.parent == agent:
                    shutil.copy(file, backup)
                file.unlink()
    host.log(f"the old certificates are in {backup}; the next start makes new ones")
