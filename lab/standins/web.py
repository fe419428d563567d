"""HTTPS clients and servers."""

import http.client
import json
import select
import socket
import socketserver
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from lab.standins.host import Refusal
from lab.standins.pki import Pair

# OpenSSL's X509_V_FLAG_NO_CHECK_TIME, which Python does not name.
NO_CHECK_TIME = 0x200000


class Status(Refusal):
    """An HTTP error, received or to be sent."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(f"{code} {text}")
        self.code = code


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass
class Client:
    """A client that verifies the server against `ca`, which is PEM text, unless that is None."""

    url: str
    ca: str | None
    pair: Pair | None = None
    headers: dict[str, str] = field(default_factory=dict)

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self.ca is None:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        else:
            context.load_verify_locations(cadata=self.ca)
        if self.pair:
            context.load_cert_chain(self.pair.cert, self.pair.key)
        return context

    def text(self, path: str, body: object = None, method: str = "") -> str:
        url = urlsplit(self.url)
        if url.scheme != "https":
            raise Refusal(f"{self.url} is not an https URL")
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        data = None if body is None else json.dumps(body)
        connection = http.client.HTTPSConnection(url.netloc, timeout=10, context=self.context())
        try:
            headers = {"Content-Type": kind, **self.headers}
            connection.request(
                method or ("POST" if data else "GET"), url.path.rstrip("/") + path, data, headers
            )
            response = connection.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            raise Refusal(f"{self.url}{path}: {error}") from error
        finally:
            connection.close()
        if response.status >= 300:
            raise Status(response.status, f"from {self.url}{path}: {text.strip()[-200:]}")
        return text

    def json(self, path: str, body: object = None, method: str = "") -> dict[str, Any]:
        return dict(json.loads(self.text(path, body, method)))

    def unless(self, code: int, path: str, body: object = None, method: str = "") -> dict[str, Any]:
        """Like `json`, but the given error is an empty answer."""
        try:
            return self.json(path, body, method)
        except Status as status:
            if status.code != code:
                raise
            return {}


def splice(one: socket.socket, other: socket.socket) -> None:
    """Copy bytes both ways until either side hangs up."""
    peers = {one: other, other: one}
    for end in peers:
        end.settimeout(None)
    while True:
        for source in select.select(list(peers), [], [])[0]:
            if not (data := source.recv(65536)):
                return
            peers[source].sendall(data)


def listen(host: str, port: int, handle: Callable[[socket.socket], object]) -> None:
    """Handle each connection in a thread. An empty host means every IPv4 address."""

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        allow_reuse_address = daemon_threads = True
        request_queue_size = 128

        def finish_request(self, request: Any, client_address: object) -> None:  # noqa: ANN401
            with suppress(OSError):
                handle(request)

    server = Server((host, port), socketserver.BaseRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


class Request(BaseHTTPRequestHandler):
    """One request. `route` returns text, a document, or None if it has answered by itself."""

    protocol_version = "HTTP/1.1"
    route: ClassVar[Callable[["Request"], object]]

    def answer(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = True
        try:
            code, result = 200, self.route()
        except (Refusal, ValueError, KeyError) as error:
            code, result = getattr(error, "code", 500), f"{error}\n"
        if result is not None:
            data = (result if isinstance(result, str) else json.dumps(result)).encode()
            self.send_response(code)
            self.send_header("Content-Type", "text/plain" if isinstance(result, str) else "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer


def serve(host: str, port: int, pair: Pair, route: Callable[[Request], object], clients: Path | None) -> None:
    """Serve HTTPS, taking client certificates from the CA `clients`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pair.cert, pair.key)
    if clients:
        context.verify_mode = ssl.CERT_OPTIONAL
        context.load_verify_locations(clients)
        # Go's servers finish the handshake and answer 401, so `route` has to look at the dates.
        context.verify_flags |= ssl.VerifyFlags(NO_CHECK_TIME)
    handler = type("Handler", (Request,), {"route": lambda request: route(request)})

    def handle(plain: socket.socket) -> None:
        with context.wrap_socket(plain, server_side=True) as secure:
            handler(secure, secure.getpeername(), None)

    listen(host, port, handle)
