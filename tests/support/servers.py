"""Small servers on loopback that stand in for an API server, sound or broken."""

import contextlib
import itertools
import socket
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from support import pki

OK = (200, "ok")
NOT_READY = (
    500,
    "[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed: reason withheld\n"
    "readyz check failed\n",
)
FAILED_CHECKS = ["etcd", "informer-sync"]

# The reasons that pass a candidate over at once, even for a probe with no credential.
PROMPT_REASONS = [
    *("dns", "refused", "closed", "not_tls"),
    *("wrong_ca", "wrong_name", "cert_expired", "cert_not_yet_valid"),
    "not_ready",
]

# Below the range from which the kernel picks, in a network namespace that the tests have to themselves.
_ports = itertools.count(20000)


def new_port():
    return next(_ports)


def url_of(host, port):
    return f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"


def authority_of(url):
    return str(url).removeprefix("https://")


def dead_url():
    return url_of("127.0.0.1", new_port())


@dataclass
class Request:
    path: str
    headers: dict
    certificate: dict | None
    body: bytes = b""

    @property
    def has_credential(self):
        return "authorization" in self.headers or self.certificate is not None


class Server:
    """Hands each connection to `serve` on a thread of its own. As text, it is its URL."""

    def __init__(self, serve, host, port):
        self.host, self.port = host, port or new_port()
        self.url = url_of(host, self.port)
        self.connections = 0
        self.requests = []
        self._serve = serve
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, self.port), family=family)
        threading.Thread(target=self._accept, daemon=True).start()

    def __str__(self):
        return self.url

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._handle, args=[connection], daemon=True).start()

    def _handle(self, connection):
        with contextlib.suppress(OSError), connection:
            self._serve(self, connection)


class Servers:
    """Starts servers whose certificates come from `ca`, and closes them together."""

    def __init__(self, ca, folder):
        self.ca = ca
        self._folder = folder
        self._started = []

    def close(self):
        for server in self._started:
            server.close()

    def tcp(self, serve, host="127.0.0.1", port=None):
        self._started.append(Server(serve, host, port))
        return self._started[-1]

    def https(self, answer=OK, *, identity=None, client_ca=None, host="127.0.0.1", port=None, tls12=False):
        """`answer` is (status, body[, headers]), or a function from a request to that."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*(identity or self.ca.issue_server()).write(self._folder / "server"))
        context.load_verify_locations(cadata=(client_ca or self.ca).pem)
        context.verify_mode = ssl.CERT_OPTIONAL
        if tls12:
            context.maximum_version = ssl.TLSVersion.TLSv1_2

        def serve(server, connection):
            with context.wrap_socket(connection, server_side=True) as secured:
                _Handler(secured, server, answer if callable(answer) else lambda _: answer)

        return self.tcp(serve, host, port)

    def foreign(self, answer=OK):
        """A server of another cluster, whose CA has the same name as this one's."""
        return self.https(answer, identity=pki.authority().issue_server())

    def broken(self, reason, answer=OK):
        """Return the URL of a server that earns this reason. Behind a bad certificate is `answer`."""

        def certified(**details):
            return self.https(answer, identity=self.ca.issue_server(**details))

        start = {
            "dns": lambda: "https://api.kubejoin.invalid:6443",
            "refused": dead_url,
            "timeout": lambda: self.tcp(_stay_silent),
            "closed": lambda: self.tcp(_hang_up),
            "not_tls": lambda: self.tcp(_speak_plain_http),
            "wrong_ca": lambda: self.foreign(answer),
            "wrong_name": lambda: certified(names=["api.example.com", "203.0.113.7"]),
            "cert_expired": lambda: certified(days=(-2, -1)),
            "cert_not_yet_valid": lambda: certified(days=(1, 2)),
            "unauthorized": lambda: self.https((401, "Unauthorized")),
            "not_ready": lambda: self.https(NOT_READY),
        }
        return str(start[reason]())


def _stay_silent(_, connection):
    while connection.recv(4096):
        pass


def _hang_up(_, connection):
    connection.recv(4096)


def _speak_plain_http(server, connection):
    connection.recv(4096)
    connection.sendall(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
    _stay_silent(server, connection)


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, connection, server, answer):
        self._answer = answer
        super().__init__(connection, ("", 0), server)

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        sent = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.path, headers, self.connection.getpeercert(), sent)
        self.server.requests.append(request)
        status, body, *extra = self._answer(request)
        self.send_response(status)
        for name, value in {"Content-Length": len(body.encode()), **dict(*extra)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_POST(self):
        self.do_GET()

    def do_PUT(self):
        self.do_GET()

    def do_DELETE(self):
        self.do_GET()

    def log_message(self, *_):
        pass
