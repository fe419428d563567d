"""A k3s or RKE2 server."""

import ipaddress
import secrets
from functools import partial
from pathlib import Path

from lab.standins import (
    components,
    etcd,
    host,
    k3s_agent,
    k3s_bootstrap,
    k3s_certificates,
    k3s_member,
    k3s_token,
    kube,
    web,
)
from lab.standins.flags import settings
from lab.standins.host import Refusal
from lab.standins.k3s_config import Config
from lab.standins.k3s_nodes import NodeKeeper
from lab.standins.k3s_supervisor import Supervisor
from lab.standins.pki import Pair

IPV6_SERVICES = "2001:db8:3::/112"


def start(config: Config) -> None:
    flags, tls = config.flags, config.tls
    for leftover in config.reset_flag, config.data / "force-restart":
        leftover.unlink(missing_ok=True)
    data = _database(config)
    joinable, name = data == config.etcd_data, k3s_member.name_in(data, config)
    token, cluster = _token(config, etcd.has_data(data)), []
    if flags.get("server") and not etcd.has_data(data):
        cluster = k3s_member.join(config, token.connect(flags.get("server"), "server"), name)
    host.write(data / "name", name)

    advertised = flags.get("advertise-address", config.node_ip)
    services = flags.items("service-cidr") or [IPV6_SERVICES if ":" in advertised else components.SERVICES]
    names = [*components.API_NAMES, config.node_name, config.node_ip, advertised, *flags.items("tls-san")]
    k3s_certificates.renew(config, [*names, str(ipaddress.ip_network(services[0])[1])])
    agent_password = k3s_bootstrap.write_tokens(config, token.password)
    plane = _control_plane(config)
    supervisor = Supervisor(config, plane, token.password, agent_password, joinable)
    web.serve(
        config.every_address, config.supervisor_port, plane.serving, supervisor.route, plane.client_ca.cert
    )
    k3s_member.start(config, data, name, cluster)
    plane.start(
        {
            "advertise-address": advertised,
            "bind-address": config.loopback if config.program == "k3s" else config.every_address,
            "secure-port": config.own_api_port,
            "service-cluster-ip-range": ",".join(services),
            "requestheader-client-ca-file": tls / "request-header-ca.crt",
            "requestheader-username-headers": "X-Remote-User",
            "requestheader-group-headers": "X-Remote-Group",
            **settings(flags.values.get("kube-apiserver-arg", [])),
        }
    )
    etcdctl = partial(plane.etcd.control, etcd.LOCAL)
    host.retry(lambda: k3s_bootstrap.store(etcdctl, tls, token.password), attempts=5)
    supervisor.ready = True

    host.repeat(NodeKeeper(config, plane, name if joinable else "").tend, pause=1)
    own = k3s_token.Token(password=agent_password).connect(config.local_url(config.supervisor_port), "node")
    k3s_agent.fetch_credentials(config, own, config.local_url(config.api_port))
    if not flags.on("disable-agent"):
        k3s_agent.start_kubelet(config)


def _database(config: Config) -> Path:
    """Return the folder of etcd, which also stands in for SQLite."""
    flags, data = config.flags, config.etcd_data
    lone_data = data.with_name("standin-sqlite")
    # A removed member starts over. With no `server` it founds a second cluster. (k3s issue 13623)
    if (data / "tombstone").exists():
        k3s_member.set_aside(data)
    if not (config.program == "rke2" or flags.on("cluster-init") or flags.get("server") or data.exists()):
        host.write(data.with_name("state.db"), "")
        return lone_data
    if lone_data.exists() and not flags.get("server") and not data.exists():
        lone_data.rename(data)
    return data


def _token(config: Config, has_data: bool) -> k3s_token.Token:
    given, saved = config.server_token(), config.saved_token()
    if config.flags.get("server") and not given:
        raise Refusal("a token is required to join a cluster")
    token = k3s_token.parse(given or secrets.token_hex(16))
    if token.bootstrap:
        raise Refusal("a bootstrap token joins agents only; a server needs the server token")
    if has_data and saved and k3s_token.parse(saved).password != token.password:
        raise Refusal("bootstrap data already found and encrypted with different token")
    return token


def _control_plane(config: Config) -> components.ControlPlane:
    """Also writes both of the administrator's kubeconfigs."""
    tls, url = config.tls, config.local_url(config.own_api_port)
    server_ca, client_ca, serving, admin = (
        Pair(tls / name) for name in ("server-ca", "client-ca", "serving-kube-apiserver", "client-admin")
    )
    mode = int(config.flags.get("write-kubeconfig-mode", 600), 8)
    host.write(
        config.admin_conf, kube.kubeconfig(config.local_url(config.api_port), server_ca.cert, admin), mode
    )
    host.write(
        tls.with_name("cred") / "admin.kubeconfig", kube.kubeconfig(url, server_ca.cert, admin, embed=False)
    )
    member = k3s_member.client(config)
    return components.ControlPlane(url, server_ca, client_ca, serving, admin, tls / "service.key", member)
