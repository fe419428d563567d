"""A TCP relay that delays what it carries, as a distant network does.

As a program it is a ProxyCommand for ssh. Arguments: the host, its port, and the round trip in seconds.
"""

import os
import queue
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

Read = Callable[[int], bytes]
Write = Callable[[bytes], object]


def delaying(port: int, round_trip: float) -> Callable[[object, socket.socket], None]:
    """Return a handler of connections that passes each on to this port of loopback."""

    def serve(_: object, client: socket.socket) -> None:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _relay(client.recv, client.sendall, ("127.0.0.1", port), round_trip)

    return serve


def _relay(read: Read, write: Write, address: tuple[str, int], round_trip: float) -> None:
    """It ends when the server has no more to say."""
    with socket.create_connection(address) as server:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def send() -> None:
            _carry(read, server.sendall, round_trip / 2)
            with suppress(OSError):
                server.shutdown(socket.SHUT_WR)

        threading.Thread(target=send, daemon=True).start()
        _carry(server.recv, write, round_trip / 2)


def _carry(read: Read, write: Write, delay: float) -> None:
    """Reading goes on while earlier data waits, so delays do not add up."""
    under_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def take_in() -> None:
        with suppress(OSError):
            while data := read(1 << 16):
                under_way.put((time.monotonic() + delay, data))
        under_way.put((0, b""))

    threading.Thread(target=take_in, daemon=True).start()
    with suppress(OSError):
        for due, data in iter(under_way.get, (0, b"")):
            time.sleep(max(0, due - time.monotonic()))
            write(data)


if __name__ == "__main__":
    host, port, seconds = sys.argv[1:]
    _relay(partial(os.read, 0), partial(os.write, 1), (host, int(port)), float(seconds))
