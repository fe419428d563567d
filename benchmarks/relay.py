"""A TCP relay on loopback that delays what it carries, as a distant network does."""

import queue
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress


def delaying(port: int, round_trip: float) -> Callable[[object, socket.socket], None]:
    """Return a handler of connections that passes each on to this port."""

    def serve(_: object, client: socket.socket) -> None:
        with socket.create_connection(("127.0.0.1", port)) as server:
            back = threading.Thread(target=_carry, args=(server, client, round_trip / 2), daemon=True)
            back.start()
            _carry(client, server, round_trip / 2)
            back.join()

    return serve


def _carry(source: socket.socket, sink: socket.socket, delay: float) -> None:
    """Reading goes on while earlier data waits, so delays do not add up."""
    under_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def read() -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                under_way.put((time.monotonic() + delay, data))
        under_way.put((0, b""))

    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=read, daemon=True).start()
    with suppress(OSError):
        for due, data in iter(under_way.get, (0, b"")):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
