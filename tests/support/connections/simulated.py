"""A connection that hands each command to ../simulation.py, so that it costs the controller nothing."""

import os
import socket

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: simulated
author: The kubejoin maintainers
short_description: Run commands on simulated hosts
description: They listen on the socket that SIMULATION_SOCKET names.
"""


class Connection(ConnectionBase):
    transport = "simulated"
    has_pipelining = True

    def _connect(self) -> None:
        self._connected = True

    def exec_command(self, cmd: str, in_data: bytes | None = None, **_: object) -> tuple[int, bytes, bytes]:
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(os.environ["SIMULATION_SOCKET"])
            link.sendall(b"\0".join([self._play_context.remote_addr.encode(), cmd.encode(), in_data or b""]))
            link.shutdown(socket.SHUT_WR)
            status, stdout, stderr = link.makefile("rb").read().split(b"\0", 2)
        return int(status), stdout, stderr

    def put_file(self, in_path: str, out_path: str) -> None:
        raise NotImplementedError("a simulated host takes only commands")

    fetch_file = put_file

    def close(self) -> None:
        self._connected = False
