"""Input past each stated limit, and servers that never finish."""

import contextlib
import json
import ssl
import time

from support.planted import packed

MIB = 2**20
# A second of CPU time, and 512 MB of address space.
CAPPED = ["prlimit", "--cpu=1", "--as=512000000", "--core=0"]

_LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
DOCUMENTS = {
    "bytes": lambda: "#" * (4 * MIB + 1),
    "flow depth": lambda: "[" * 900_000,
    "block depth": lambda: "- " * 400_000,
    "values": lambda: "- 0\n" * 200_000,
    "documents": lambda: "---\n" * 200_000,
    "aliases of aliases": lambda: _LAUGHS,
    "aliases of long text": lambda: f"a: &a {'x' * 500_000}\nb: [{'*a,' * 50_000}]",
    "merges": lambda: f"a: &a {json.dumps(dict.fromkeys(range(5000)))}\nb: [{'{<<: *a},' * 5000}]",
    "endless alias": lambda: "&a [*a]",
    "directives": lambda: "".join(f"%TAG !{n}! x\n" for n in range(50_000)) + "--- x",
}

UNITS = {
    "bytes": lambda: "ExecStart=k3s" + " x" * 2_000_000,
    "variables": lambda: f"Environment=X={'x' * 100_000}\nExecStart=k3s {'${X}' * 30_000}",
    "words in variables": lambda: f"Environment='X={'x ' * 100_000}'\nExecStart=k3s{' $X' * 100}",
}

_ADDRESSES = [f"127.0.0.1:{port}" for port in range(1, 102)]
_COMMAND = "kubeadm join 127.0.0.1:1"
OPTIONS = {
    "bytes": lambda: ("kube_cluster_plan", {"node": "x" * 32 * MIB}),
    "values": lambda: ("kube_cluster_plan", {"hosts": [[0]] * 1_000_000}),
    "list": lambda: ("kube_cluster_plan", {"hosts": [], "rejoin": ["x"] * 20_001}),
    "list as text": lambda: ("kube_cluster_plan", {"hosts": [], "rejoin": "x," * 900_000}),
    "text": lambda: ("wait_node", {"name": "x" * (16 * 1024 + 1)}),
    "token": lambda: ("join_token_rewrite", {"token": "x" * (MIB + 1)}),
    "inflated token": lambda: ("join_token_rewrite", {"token": packed("#" * 64 * MIB)}),
    "replacements": lambda: ("join_token_rewrite", {"token": _COMMAND, "servers": _ADDRESSES}),
    "candidates": lambda: ("kube_discovery_address", {"control_planes": _ADDRESSES, "probe": True}),
    "servers": lambda: ("kube_node_info", {"servers": _ADDRESSES}),
}

ANSWERS = {"bytes": lambda: " " * (4 * MIB + 1), "values": lambda: json.dumps([[0]] * 800_000)}

_HEAD = b"HTTP/1.1 200 OK\r\n"
# What a server sends first, what it then repeats, and the pause between.
ENDLESS = {
    "dripped handshake": (b"\x16\x03\x03\x3f\xff", b"\2", 0.05),
    "dripped header": (_HEAD + b"Server: ", b"x", 0.05),
    "endless headers": (_HEAD, b"A: b\r\n", 0.001),
    "endless interim answers": (b"", b"HTTP/1.1 102 Processing\r\n\r\n", 0.05),
    "dripped body": (_HEAD + b"Content-Length: 60000\r\n\r\n", b" ", 0.05),
    "endless body": (_HEAD + b"Transfer-Encoding: chunked\r\n\r\n", b"ffff\r\n" + b" " * 0xFFFF + b"\r\n", 0),
}


def endless_server(servers, folder, kind):
    start, repeated, pause = ENDLESS[kind]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*servers.ca.issue_server().write(folder / "endless"))

    def serve(_, connection):
        is_plain = kind == "dripped handshake"
        with (
            contextlib.nullcontext(connection) if is_plain else context.wrap_socket(connection, True) as peer
        ):
            peer.recv(4096)
            peer.sendall(start)
            while True:
                peer.sendall(repeated)
                time.sleep(pause)

    return servers.tcp(serve)
