"""An agent's loopback balancer, which remembers servers for as long as `server` stays the same."""

import json
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from lab.standins import host, web


class Balancer:
    def __init__(self, state: Path, url: str, loopback: str, port: int) -> None:
        self.state, self.url, self.local = state, url, f"https://{web.host_port(loopback, port)}"
        self.addresses: list[str] = []
        self.working = urlsplit(url).netloc
        saved = json.loads(state.read_text()) if state.exists() else {}
        self._save(saved["ServerAddresses"] if saved.get("ServerURL") == url else [])
        web.listen(loopback, port, self._forward)

    def learn(self, addresses: list[str]) -> None:
        if addresses and sorted(addresses) != self.addresses:
            self._save(sorted(addresses))

    def _save(self, addresses: list[str]) -> None:
        self.addresses = addresses
        host.write(self.state, json.dumps({"ServerURL": self.url, "ServerAddresses": addresses}, indent=2))

    def _forward(self, client: socket.socket) -> None:
        for address in dict.fromkeys([self.working, *self.addresses, urlsplit(self.url).netloc]):
            target = urlsplit(f"//{address}")
            try:
                server = socket.create_connection((target.hostname, target.port or 443), timeout=2)
            except OSError:
                continue
            self.working = address
            # Without this, a connection to a server that lost power would hang for many minutes.
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 10_000)
            with server, suppress(OSError):
                web.splice(client, server)
            return
