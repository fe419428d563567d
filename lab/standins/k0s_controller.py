"""A k0s controller, and both ends of the join API."""

import json
import socket
from functools import partial
from typing import Any

from lab.standins import components, etcd, host, k0s_config, k0s_token, kube, web
from lab.standins.flags import Flags
from lab.standins.host import Refusal
from lab.standins.k0s_config import Layout
from lab.standins.pki import ensure_key

SHARED = {"cert": "ca.crt", "key": "ca.key", "saKey": "sa.key", "saPub": "sa.pub"}
SHARED_BY_ETCD = {"cert": "etcd/ca.crt", "key": "etcd/ca.key"}
ROUTES = {"/v1beta1/ca": "GET", "/v1beta1/etcd/members": "POST"}
RBAC = "rbac.authorization.k8s.io"
BOOTSTRAP_ROLES = (
    "system:node-bootstrapper",
    "system:certificates.k8s.io:certificatesigningrequests:nodeclient",
)


def start(flags: Flags, spec: dict[str, Any]) -> None:
    layout, api, name = Layout(flags), spec["api"], socket.gethostname()
    pki, peer = layout.pki, spec["storage"]["etcd"]["peerAddress"]
    cluster = []
    if not etcd.has_data(layout.data / "etcd") and (token := k0s_token.read(flags, "controller")):
        cluster = _join(layout, k0s_token.client(token), name, peer)

    ca, etcd_ca = layout.ca.as_authority(), layout.etcd.ca.as_authority()
    etcd_ca.issue(layout.etcd.pair.stem, "/CN=apiserver-etcd-client")
    account_key = ensure_key(pki / "sa.key", rsa=True)
    host.write(pki / "sa.pub", host.output("openssl", "pkey", "-pubout", "-in", account_key), 0o644)
    names = [
        *components.API_NAMES,
        *host.addresses(),
        api["address"],
        k0s_config.external(api)[0],
        *api["sans"],
    ]
    serving, admin = (
        ca.issue(pki / "server", "/CN=kubernetes", names),
        ca.issue(pki / "admin", components.ADMIN),
    )
    bind = api["address"] if api.get("onlyBindToAddress") else ""
    url = "https://" + web.host_port(bind or "localhost", api["port"])
    host.write(layout.admin_conf, kube.kubeconfig(url, ca.cert, admin))

    layout.etcd.start(name, peer, layout.data / "etcd", etcd_ca, cluster, share=False, peer_name="peer")
    plane = components.ControlPlane(url, ca, ca, serving, admin, account_key, layout.etcd)
    listening = {
        "advertise-address": api["address"],
        "secure-port": api["port"],
        "bind-address": bind or "0.0.0.0",
    }
    plane.start(listening | (api.get("extraArgs") or {}))
    for role in BOOTSTRAP_ROLES:
        binding = {
            "metadata": {"name": f"k0s:{role}"},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
            "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": "system:bootstrappers"}],
        }
        host.retry(partial(plane.api.unless, 409, f"/apis/{RBAC}/v1/clusterrolebindings", binding))
    if not flags.on("single"):
        web.serve(bind, api["k0sApiPort"], serving, partial(_route, layout), clients=None)


def _join(layout: Layout, server: web.Client, name: str, peer: str) -> list[str]:
    """Fetch the cluster's keys, become an etcd learner, and return the initial cluster."""

    def store(files: dict[str, str], answer: dict[str, str]) -> None:
        for key, file in files.items():
            host.write(layout.pki / file, kube.decoded(answer[key]))

    host.log(f"joining through {server.url}")
    store(SHARED, host.retry(lambda: server.json("/v1beta1/ca"), attempts=10))
    member = {"node": name, "peerAddress": etcd.peer_url(peer)}
    answer = host.retry(lambda: server.json("/v1beta1/etcd/members", member), attempts=20)
    store(SHARED_BY_ETCD, answer["ca"])
    return list(answer["initialCluster"])


def _admits(layout: Layout, authorization: str) -> bool:
    try:
        tokens = kube.list_tokens(layout.api())
    except Refusal:
        return False
    return any(
        authorization == f"Bearer {token['token-id']}.{token['token-secret']}"
        and token.get(k0s_token.USAGES["controller"]) == "true"
        and ("expiration" not in token or token["expiration"] > kube.timestamp())
        for token in tokens
    )


def _route(layout: Layout, request: web.Request) -> object:
    if request.path not in ROUTES:
        raise web.Status(404, "no such page")
    if request.command != ROUTES[request.path]:
        raise web.Status(405, "wrong method")
    if not _admits(layout, request.headers.get("Authorization", "")):
        raise web.Status(401, "a valid controller token is required")
    files = SHARED if request.command == "GET" else SHARED_BY_ETCD
    keys = {key: kube.encoded(layout.pki / file) for key, file in files.items()}
    if request.command == "GET":
        return keys
    member = json.loads(request.body)
    return {"ca": keys, "initialCluster": layout.etcd.add_learner(member["node"], member["peerAddress"])}
