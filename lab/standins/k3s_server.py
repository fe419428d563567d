"""A k3s or RKE2 server."""

import secrets
from dataclasses import replace
from pathlib import Path

from lab.standins import components, etcd, host, k3s_agent, k3s_token, kube, web
from lab.standins.host import Refusal
from lab.standins.k3s_config import Config
from lab.standins.k3s_supervisor import AUTHORITIES, SHARED, Supervisor
from lab.standins.pki import Pair

ROLE_LABEL = "node-role.kubernetes.io/"


def start(config: Config) -> None:
    flags, folder, address = config.flags, config.data / "server", config.node_ip
    tls, data, lone_data = folder / "tls", folder / "db/etcd", folder / "db/standin-sqlite"
    member = etcd.Etcd(Pair(tls / "etcd/server-ca"), Pair(tls / "etcd/client"))
    token = _token(config, folder / "token")
    joinable = bool(
        config.program == "rke2" or flags.on("cluster-init") or flags.get("server") or data.exists()
    )
    if joinable and lone_data.exists() and not flags.get("server"):
        lone_data.rename(data)
    name_file = folder / "db/standin-name"
    name = name_file.read_text() if name_file.exists() else f"{config.node_name}-{secrets.token_hex(4)}"
    joining = flags.get("server") and not etcd.has_data(data)
    cluster = (
        _join(config, token.connect(flags.get("server"), "server"), tls, member, name) if joining else []
    )
    host.write(name_file, name)
    host.write(data / "name" if joinable else folder / "db/state.db", name if joinable else "")

    server_ca, client_ca, proxy_ca, _, peer_ca = (Pair(tls / each).as_authority() for each in AUTHORITIES)
    agent_password = config.secret("agent-token") or token.password  # As given, even in the K10 form.
    _write_tokens(folder, server_ca.cert, token.password, agent_password)
    advertised = flags.get("advertise-address", address)
    names = [*components.API_NAMES, config.node_name, address, advertised, *flags.items("tls-san")]
    serving = server_ca.issue(tls / "serving-kube-apiserver", "/CN=kube-apiserver", names)
    admin = client_ca.issue(tls / "client-admin", components.ADMIN)
    proxy_ca.issue(tls / "client-auth-proxy", "/CN=system:auth-proxy")
    member.ca.issue(member.pair.stem, "/CN=etcd-client")
    local = "https://127.0.0.1:6443"
    mode = int(flags.get("write-kubeconfig-mode", 600), 8)
    host.write(config.admin_conf, kube.kubeconfig(local, server_ca.cert, admin), mode)

    bind, port = ("127.0.0.1", 6444) if config.supervisor_port == 6443 else ("0.0.0.0", 6443)
    url = f"https://127.0.0.1:{port}"
    host.write(folder / "cred/admin.kubeconfig", kube.kubeconfig(url, server_ca.cert, admin, embed=False))
    plane = components.ControlPlane(url, server_ca, client_ca, serving, admin, tls / "service.key", member)
    supervisor = Supervisor(config.program, tls, plane, token.password, agent_password, joinable)
    web.serve("", config.supervisor_port, serving, supervisor.route, client_ca.cert)
    member.start(
        name,
        address,
        data if joinable else lone_data,
        peer_ca,
        cluster,
        share=joinable,
        peer_name="peer-server-client",
    )
    api_flags: dict[str, object] = {
        "advertise-address": advertised,
        "bind-address": bind,
        "secure-port": port,
    }
    api_flags["requestheader-client-ca-file"] = proxy_ca.cert
    api_flags |= {
        "requestheader-username-headers": "X-Remote-User",
        "requestheader-group-headers": "X-Remote-Group",
    }
    plane.start(api_flags)
    supervisor.ready = True

    seen: dict[str, str] = {}
    host.repeat(lambda: _tend_nodes(config, plane, name if joinable else "", seen), pause=1)
    if not flags.on("disable-agent"):
        own = k3s_token.Token(password=agent_password).connect(
            f"https://127.0.0.1:{config.supervisor_port}", "node"
        )
        k3s_agent.start_kubelet(config, own, local)


def _token(config: Config, file: Path) -> k3s_token.Token:
    saved = file.read_text().strip() if file.exists() else ""
    given = config.secret("token") or saved
    if config.flags.get("server") and not given:
        raise Refusal("a token is required to join a cluster")
    token = k3s_token.parse(given or secrets.token_hex(16))
    if token.bootstrap:
        raise Refusal("a bootstrap token joins agents only; a server needs the server token")
    if saved and k3s_token.parse(saved).password != token.password:
        raise Refusal("the cluster's data was stored under another token")
    return token


def _write_tokens(folder: Path, ca: Path, server_password: str, agent_password: str) -> None:
    server_file = host.write(folder / "token", k3s_token.full(ca, f"server:{server_password}") + "\n")
    for name in ("node-token", "agent-token"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(server_file)
    if agent_password != server_password:
        host.write(folder / "agent-token", k3s_token.full(ca, f"node:{agent_password}") + "\n")


def _join(config: Config, server: web.Client, tls: Path, member: etcd.Etcd, name: str) -> list[str]:
    """Fetch the cluster's keys, become an etcd learner, and return the initial cluster."""
    files = server.json(f"/v1-{config.program}/server-bootstrap")
    for file in SHARED:
        host.write(tls / file, kube.decoded(files[file]))
    member.ca.issue(member.pair.stem, "/CN=etcd-client")
    members = server.json("/db/info")["members"]
    if any(_node_of(each.get("name", "")) == config.node_name for each in members):
        raise Refusal(f"duplicate node name: etcd already has a member for {config.node_name}")
    urls = [url for each in members for url in each.get("clientURLs", [])]

    def add() -> list[str]:
        urls.append(urls.pop(0))
        return replace(member, url=urls[0]).add_member(name, etcd.peer_url(config.node_ip), learner=True)

    return host.retry(add)


def _node_of(member_name: str) -> str:
    return member_name.rpartition("-")[0]


def _tend_nodes(
    config: Config, plane: components.ControlPlane, own_member: str, seen: dict[str, str]
) -> None:
    """Label this server's Node, and drop the password and etcd member of each Node that was deleted."""
    nodes = {node["metadata"]["name"]: node["metadata"] for node in plane.api.json("/api/v1/nodes")["items"]}
    for name, uid in seen.items():
        if nodes.get(name, {}).get("uid") != uid:
            for member in plane.etcd.call("list"):
                if _node_of(member.get("name", "")) == name:
                    plane.etcd.call("remove", ID=member["ID"])
            plane.api.unless(404, f"{kube.SECRETS}/{name}.node-password.{config.program}", method="DELETE")
    seen.clear()
    seen.update({name: node["uid"] for name, node in nodes.items()})
    labels = {ROLE_LABEL + role: "true" for role in ("control-plane", *["etcd"] * bool(own_member))}
    own = nodes.get(config.node_name)
    if own and not labels.items() <= own.get("labels", {}).items():
        annotations = {f"etcd.{config.program}.cattle.io/node-name": own_member or None}
        patch = {"metadata": {"labels": labels, "annotations": annotations}}
        plane.api.json(f"/api/v1/nodes/{config.node_name}", patch, "PATCH")
