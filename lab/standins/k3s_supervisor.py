"""The supervisor's HTTP API. In k3s it also fronts the API server, on the same port."""

import hashlib
import json
import socket
import ssl
import time
from dataclasses import dataclass, replace

from lab.standins import k3s_bootstrap, k3s_certificates, k3s_snapshot, k3s_token, kube, web
from lab.standins.components import ControlPlane
from lab.standins.k3s_config import Config
from lab.standins.pki import Pair
from lab.standins.web import Request, Status

AGENT_GROUPS = {"agent", "system:nodes", "system:bootstrappers"}
AGENT_ROUTES = ("readyz", "apiservers", "config", "server-ca.crt", "client-ca.crt")


@dataclass
class Supervisor:
    config: Config
    plane: ControlPlane
    server_password: str
    agent_password: str
    joinable: bool
    ready: bool = False

    def route(self, request: Request) -> object:
        path = request.path.partition("?")[0]
        name = path.removeprefix(f"/v1-{self.config.program}/")
        if path == "/ping":
            return "pong"
        if path == "/cacerts":
            return self.plane.server_ca.cert.read_bytes().decode()
        if name in AGENT_ROUTES or name.removesuffix(".crt") in k3s_certificates.of_agent(
            self.config.program
        ):
            self._require(request, AGENT_GROUPS)
            return self._for_agent(name, request)
        if name in ("server-bootstrap", "/db/info", "/db/snapshot"):
            self._require(request, {"server"})
            if not self.joinable:
                raise Status(400, "this server does not run embedded etcd")
            if name == "/db/info":
                return {"members": self.plane.etcd.call("list")}
            if name == "/db/snapshot":
                return k3s_snapshot.save(self.config, json.loads(request.body))
            return k3s_bootstrap.pack(self.config.tls)
        if self.config.program != "k3s" or not self.ready:
            raise Status(503, "no API server is ready behind this port")
        self._pass_on(request)
        return None

    def _require(self, request: Request, allowed: set[str]) -> None:
        authorization = request.headers.get("Authorization", "")
        if subject := _subject(request):
            groups = {value for key, value in subject if key == "organizationName"}
        elif authorization == k3s_token.basic("server", self.server_password):
            groups = {"server"}
        elif authorization == k3s_token.basic("node", self.agent_password):
            groups = {"agent"}
        elif authorization.startswith("Bearer "):
            review = {"spec": {"token": authorization.removeprefix("Bearer ")}}
            status = self.plane.api.json("/apis/authentication.k8s.io/v1/tokenreviews", review)["status"]
            groups = set(status.get("user", {}).get("groups", []))
        else:
            groups = set()
        if not groups & allowed:
            raise Status(401, "not authorized") if authorization and not groups else Status(403, "forbidden")

    def _for_agent(self, name: str, request: Request) -> object:
        if name.endswith("-ca.crt"):
            return (self.config.tls / name).read_text()
        if not self.ready:
            raise Status(503, "not ready")
        if name == "apiservers":
            found = self.plane.api.json(
                "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
            )
            port = self.config.api_port
            return [web.host_port(endpoint["addresses"][0], port) for endpoint in found["endpoints"] or []]
        if name.endswith(".crt"):
            return self._sign(name.removesuffix(".crt"), request)
        return "ok" if name == "readyz" else {"HTTPSPort": self.config.api_port}

    def _sign(self, stem: str, request: Request) -> str:
        """Sign for a node name, which belongs to the first password that asked for it."""
        node, password = (
            request.headers.get(f"{self.config.program}-Node-{part}") for part in ("Name", "Password")
        )
        if not node or not password:
            raise Status(400, "the node's name and password are required")
        name, digest = (
            f"{node}.node-password.{self.config.program}",
            hashlib.sha256(password.encode()).hexdigest(),
        )
        self.plane.api.unless(409, kube.SECRETS, {"metadata": {"name": name}, "stringData": {"hash": digest}})
        if kube.decoded(self.plane.api.json(f"{kube.SECRETS}/{name}")["data"]["hash"]) != digest:
            raise Status(403, f"the name {node} is registered with another node password")
        ca, subject = k3s_certificates.of_agent(self.config.program)[stem]
        return Pair(self.config.tls / ca).sign(json.loads(request.body), subject.format(node=node))

    def _pass_on(self, request: Request) -> None:
        """Hand one request to the API server, vouching for a client certificate as a front proxy."""
        subject = _subject(request)
        fields = {"commonName": "X-Remote-User", "organizationName": "X-Remote-Group"}
        headers = [pair for pair in request.headers.items() if not pair[0].lower().startswith("x-remote-")]
        headers += [(fields[key], value) for key, value in subject if key in fields]
        if "Upgrade" not in request.headers:
            headers = [
                *(pair for pair in headers if pair[0].lower() != "connection"),
                ("Connection", "close"),
            ]
        head = "\r\n".join([request.requestline, *(f"{key}: {value}" for key, value in headers), "", ""])
        context = replace(
            self.plane.api, pair=Pair(self.config.tls / "client-auth-proxy") if subject else None
        ).context()
        try:
            plain = socket.create_connection((self.config.loopback, self.config.own_api_port))
        except OSError:
            raise Status(503, "the API server is down") from None
        with context.wrap_socket(plain, server_hostname="localhost") as server:
            server.sendall(head.encode("latin-1") + request.body)
            web.splice(request.connection, server)


def _subject(request: Request) -> list[tuple[str, str]]:
    certificate = request.connection.getpeercert() or {}
    if certificate and ssl.cert_time_to_seconds(certificate["notAfter"]) < time.time():
        return []
    return [attribute for part in certificate.get("subject", ()) for attribute in part]
