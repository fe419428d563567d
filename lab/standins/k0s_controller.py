"""A k0s controller, and both ends of the join API."""

import ipaddress
import json
import math
import socket
from functools import partial
from typing import Any

from lab.standins import components, etcd, host, k0s_config, k0s_pki, k0s_token, kube, web
from lab.standins.flags import Flags, seconds
from lab.standins.host import Refusal
from lab.standins.k0s_config import Layout
from lab.standins.pki import Pair

SHARED = {"cert": "ca.crt", "key": "ca.key", "saKey": "sa.key", "saPub": "sa.pub"}
SHARED_BY_ETCD = {"cert": "etcd/ca.crt", "key": "etcd/ca.key"}
ROUTES = {"/v1beta1/ca": "GET", "/v1beta1/etcd/members": "POST"}
API_NAMES = ("localhost", "127.0.0.1", "::1", "kubernetes", "kubernetes.default.svc")
AUTOPILOT = "autopilot.k0sproject.io"
ROLE_LABEL = "node-role.kubernetes.io/control-plane"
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

    services = ipaddress.ip_network(spec["network"]["serviceCIDR"], strict=False)
    names = [*API_NAMES, str(services[1]), *host.addresses(), api["address"], *api["sans"]]
    bind = api["address"] if api.get("onlyBindToAddress") else ""
    url = "https://" + web.host_port(bind or "localhost", api["port"])
    lifetime = seconds((api.get("ca") or {}).get("certificatesExpireAfter", "8760h"))
    k0s_pki.issue_all(layout, url, [*names, k0s_config.external(api)[0]], math.ceil(lifetime / 86400))
    (layout.data / "manifests").mkdir(exist_ok=True)

    ca, member = layout.ca, layout.etcd
    member.start(name, peer, layout.data / "etcd", member.ca, cluster, share=False, peer_name="peer")
    serving, admin = Pair(pki / "server"), Pair(pki / "admin")
    plane = components.ControlPlane(url, ca, ca, serving, admin, pki / "sa.key", member)
    everywhere = "::" if ":" in api["address"] else "0.0.0.0"
    listening = {
        "advertise-address": api["address"],
        "secure-port": api["port"],
        "bind-address": bind or everywhere,
        "service-cluster-ip-range": services,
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
        route = partial(_route, layout)
        web.serve(bind or everywhere, api["k0sApiPort"], Pair(pki / "k0s-api"), route, clients=None)
    if "autopilot" not in flags.items("disable-components"):
        host.retry(partial(_register, plane.api, name))
    host.repeat(partial(_label_nodes, plane.api), pause=5)


def _register(api: web.Client, name: str) -> None:
    """Create the ControlNode by which k0s's updater knows this controller."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "group": AUTOPILOT,
        "scope": "Cluster",
        "names": {"kind": "ControlNode", "plural": "controlnodes"},
        "versions": [{"name": "v1beta2", "served": True, "storage": True, "schema": schema}],
    }
    resource = {"metadata": {"name": f"controlnodes.{AUTOPILOT}"}, "spec": definition}
    api.unless(409, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", resource)
    node = {"apiVersion": f"{AUTOPILOT}/v1beta2", "kind": "ControlNode", "metadata": {"name": name}}
    api.unless(409, f"/apis/{AUTOPILOT}/v1beta2/controlnodes", node)


def _label_nodes(api: web.Client) -> None:
    """Give the controllers' Nodes the role label, which a kubelet may not set."""
    selector = f"node.k0sproject.io/role=control-plane,!{ROLE_LABEL}"
    for node in api.json(f"/api/v1/nodes?labelSelector={selector}")["items"]:
        api.json(
            f"/api/v1/nodes/{node['metadata']['name']}",
            {"metadata": {"labels": {ROLE_LABEL: "true"}}},
            "PATCH",
        )


def _join(layout: Layout, server: web.Client, name: str, peer: str) -> list[str]:
    """Fetch the cluster's keys, become a voter of etcd at once, and return the initial cluster."""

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
    # Only from 1.35.5 does k0s add a learner.
    cluster = layout.etcd.add_member(member["node"], member["peerAddress"], learner=False)
    return {"ca": keys, "initialCluster": cluster}
