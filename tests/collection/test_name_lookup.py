"""A static glibc that loads the name-service libraries of another version crashes. The host has such."""

import contextlib
import socket
import struct
import threading

import pytest
from support.program import assert_has

from tests.collection.controller import play, task

IN_DNS = "api.cluster.test"
IN_HOSTS_FILE = "listed.cluster.test"


def answer(query):
    """Give 127.0.0.1 as the only address of the only name."""
    question = query[12 : query.index(0, 12) + 5]
    is_known = question[:-5] == b"".join(bytes([len(label)]) + label for label in IN_DNS.encode().split(b"."))
    has_address = is_known and question[-4:-2] == b"\0\1"
    header = query[:2] + struct.pack("!5H", 0x8180 if is_known else 0x8183, 1, has_address, 0, 0)
    record = struct.pack("!3HIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton("127.0.0.1")
    return header + question + (record if has_address else b"")


@pytest.fixture(scope="module")
def run(new_host, new_controller, servers):
    host = new_host()
    host.shell(f"""
        echo 'hosts: files myhostname dns' >/etc/nsswitch.conf; echo 127.0.0.1 {IN_HOSTS_FILE} >>/etc/hosts
        ls /usr/lib/*/libnss_myhostname.so.2
    """)
    port = servers.https(identity=servers.ca.issue_server([IN_DNS, IN_HOSTS_FILE])).port
    options = {"ca_cert": servers.ca.pem}
    tasks = [
        task(name, "wait_apiserver", {**options, "url": f"{name}:{port}"}) for name in (IN_DNS, IN_HOSTS_FILE)
    ]
    tasks.append(task("unknown", "wait_apiserver", {"url": "unknown.cluster.test", "timeout": 2}))

    def serve(resolver):
        with contextlib.suppress(OSError):
            while True:
                query, client = resolver.recvfrom(512)
                resolver.sendto(answer(query), client)

    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.bind(("127.0.0.1", 53))
        threading.Thread(target=serve, args=[resolver], daemon=True).start()
        return new_controller().run({"all": {"hosts": {"w1": host.add_user("user")}}}, [play(tasks)])


@pytest.mark.parametrize("name", [IN_DNS, IN_HOSTS_FILE])
def test_a_known_name(run, name):
    assert run.ok(name)["verified"]


def test_an_unknown_name(run):
    assert_has(run.result("unknown"), outcome="failed", reason="dns")
