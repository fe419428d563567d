"""One wait_apiserver task over SSH, beside the `uri` task that it replaces."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import mean, median

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from cryptography.x509 import load_pem_x509_certificate
from support import pki
from support.servers import Servers, new_port

from benchmarks import relay
from benchmarks.figures import Figure, interleaved
from tests.collection.controller import Controller, Json, Run, play, task
from tests.collection.ssh_host import SshHost

TASK_ROUNDS = 30
READY_ROUNDS = 16
MEMORY_ROUNDS = 5
ROUND_TRIP = 0.030
# In seconds after the first request. The span is about two of `until`'s cycles.
READY_BETWEEN = (0.2, 3.1)
PROMISED_LAG_MS = 300
CA_FILE = "/etc/ca.crt"
ACTIONS = {"ANSIBLE_ACTION_PLUGINS": str(Path(__file__).with_name("actions"))}


@dataclass
class Rig:
    host: SshHost
    servers: Servers
    identity: pki.Identity
    user: Json

    def serve(self, answer: Callable[[object], tuple[int, str]] = lambda _: (200, "ok")) -> str:
        return str(self.servers.https(answer, identity=self.identity))


def _certificate(folder: Path, name: str, *options: str) -> pki.Identity:
    """The tests' own certificates lack the key identifiers that `uri` insists on."""
    key, certificate = folder / f"{name}.key", folder / f"{name}.crt"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", f"/CN={name}", *options]
    subprocess.run(
        [*request, "-keyout", key, "-out", certificate], cwd=folder, check=True, capture_output=True
    )
    return pki.Identity(
        load_pem_x509_certificate(certificate.read_bytes()), load_pem_private_key(key.read_bytes(), None)
    )


@contextmanager
def _rig(controller: Controller) -> Iterator[Rig]:
    folder = controller.folder
    ca = _certificate(folder, "ca", "-addext", "keyUsage=critical,keyCertSign")
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    identity = _certificate(folder, "leaf", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    with closing(SshHost(folder, new_port())) as host, closing(Servers(ca, folder)) as servers:
        host.path(CA_FILE).write_text(ca.pem)
        host.path(CA_FILE).chmod(0o644)
        yield Rig(host, servers, identity, host.add_user("user"))


def _wait(name: str, url: str) -> Json:
    return task(name, "wait_apiserver", {"url": url, "ca_cert": CA_FILE})


def _uri(name: str, url: str, **keywords: object) -> Json:
    return task(name, "ansible.builtin.uri", {"url": f"{url}/readyz", "ca_path": CA_FILE}, **keywords)


def _run(controller: Controller, rig: Rig, user: Json, tasks: list[Json]) -> Run:
    """The first two tasks open the connection, upload the program and pack `uri`."""
    url = rig.serve()
    warm_up = [_wait("warm-up", url), _uri("warm-up", url)]
    return controller.run(
        {"all": {"hosts": {"host": user}}}, [play(warm_up + tasks)], env=ACTIONS
    ).succeeded()


def task_time(controller: Controller) -> Iterator[Figure]:
    with _rig(controller) as rig:
        url = rig.serve()
        distant = rig.servers.tcp(relay.delaying(rig.host.port, ROUND_TRIP))
        floors = [task("raw", "ansible.builtin.raw", "true"), task("piped", "ansible.legacy.piped")]
        tasks = [_wait("wait", url), _uri("uri", url), *floors]
        for where, port in (("on loopback", rig.host.port), ("at a 30 ms round trip", distant.port)):
            run = _run(controller, rig, rig.user | {"ansible_port": port}, interleaved(tasks, TASK_ROUNDS))
            wait, uri, raw, piped = (_median_ms(run, step["name"]) for step in tasks)
            request = median(event["result"]["elapsed"] for event in run.events if event["task"] == "wait")
            yield Figure(f"One `wait_apiserver` task {where}", wait, "`uri`", uri, "ms", 0.2)
            yield Figure("The same", wait, "`raw: true`", raw, "ms", 1.3)
            yield Figure(f"An empty task with input, {where}", piped, "`raw: true`", raw, "ms")
            yield Figure("The same", piped, "`wait_apiserver`", wait, "ms")
            yield Figure("The HTTPS request itself", 1000 * request, "`wait_apiserver`", wait, "ms")


def _median_ms(run: Run, name: str) -> float:
    seconds: list[float] = [each["ended"] - each["started"] for each in run.events if each["task"] == name]
    return 1000 * median(seconds)


class LateServer:
    """Answers 503 until a while after its first request."""

    def __init__(self, rig: Rig, delay: float) -> None:
        self._delay = delay
        self.ready_at = 0.0
        self.url = rig.serve(self._answer)

    def _answer(self, _: object) -> tuple[int, str]:
        self.ready_at = self.ready_at or time.monotonic() + self._delay
        return (200, "ok") if time.monotonic() >= self.ready_at else (503, "starting")


def time_after_ready(controller: Controller) -> Iterator[Figure]:
    retry = {"register": "answer", "until": "answer.status == 200", "delay": 1, "retries": 60}
    with _rig(controller) as rig:
        first, last = READY_BETWEEN
        delays = [first + (last - first) * step / READY_ROUNDS for step in range(READY_ROUNDS)]
        cases = interleaved(list(product(["wait", "uri"], delays)), 1)
        trials = [(kind, LateServer(rig, delay)) for kind, delay in cases]
        tasks = [
            _wait(server.url, server.url) if kind == "wait" else _uri(server.url, server.url, **retry)
            for kind, server in trials
        ]
        ended = {event["task"]: event["ended"] for event in _run(controller, rig, rig.user, tasks).events}
    wait, uri = (
        [1000 * (ended[server.url] - server.ready_at) for kind, server in trials if kind == wanted]
        for wanted in ("wait", "uri")
    )
    yield Figure("From server ready to task returned", mean(wait), "`uri` with `until`", mean(uri), "ms", 0.1)
    yield Figure("The slowest of those", max(wait), "the budget", PROMISED_LAG_MS, "ms", 1)


def peak_memory(controller: Controller) -> Iterator[Figure]:
    with _rig(controller) as rig:
        url = rig.serve()
        tasks = {"wait": _wait("wait", url), "uri": _uri("uri", url)}
        # Each kind runs as a user of its own, whose shell logs the largest process of every command.
        hosts = {name: rig.host.add_user(name) for name in tasks}
        rig.host.shell("""
            printf '#!/bin/sh\\nexec /usr/bin/time -q -a -o $HOME/peaks -f %%M sh "$@"' >/opt/measured
            chmod 755 /opt/measured
            for user in wait uri; do usermod --shell /opt/measured $user; done
        """)
        plays = [play([tasks[name]], name) for name in interleaved(list(tasks), MEMORY_ROUNDS)]
        controller.run({"all": {"hosts": hosts}}, plays).succeeded()
        wait, uri = (
            int(rig.host.shell(f"sort -n /home/{name}/peaks | tail -1")) * 1024 / 1e6 for name in tasks
        )
    yield Figure("Peak memory of a call on the host", wait, "`uri`", uri, "MB", 0.2)
