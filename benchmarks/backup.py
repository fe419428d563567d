"""The memory that backup.yml takes for a 2 GB etcd, on the host and on the controller."""

import base64
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from support.scenario import on, start_play

from benchmarks.figures import Figure
from lab import lifecycle
from lab.binaries import DEFAULT_VERSION
from lab.topology import node_named
from tests.collection.controller import Controller

BUDGET_MB = 100
# So many values fill 2 GB. With the pages around them, etcd may reach its quota first.
VALUES, VALUE_BYTES = 1990, 1_000_000
ETCD = "/etc/kubernetes/pki/etcd"
FILL = f"""
value=$(cat)
for number in $(seq {VALUES}); do
    printf '{{"key": "%s", "value": "%s"}}' "$(echo "bulk-$number" | base64)" "$value" |
        curl --silent --fail --retry 3 --output /dev/null --data-binary @- --cacert {ETCD}/ca.crt \\
        --cert {ETCD}/healthcheck-client.crt --key {ETCD}/healthcheck-client.key \\
        https://127.0.0.1:2379/v3/kv/put || break
done
"""


def peaks(inventory: Path, folder: Path) -> tuple[float, float, float]:
    """Return the largest process of the program and of Ansible in MB, and the seconds."""
    largest, is_over = {"kubejoin-": 0, "ansible-playboo": 0}, threading.Event()

    def sample() -> None:
        while not is_over.wait(0.02):
            for status in Path("/proc").glob("[0-9]*/status"):
                with suppress(OSError, KeyError):
                    fields = dict(
                        line.split(":\t", 1) for line in status.read_text().splitlines() if ":\t" in line
                    )
                    for name in filter(fields["Name"].startswith, largest):
                        largest[name] = max(largest[name], int(fields["VmHWM"].split()[0]) * 1024)

    sampler, started = threading.Thread(target=sample), time.monotonic()
    sampler.start()
    try:
        process = start_play("backup", [inventory], kubejoin_backup_dir=folder)
        output = process.stdout.read()
        assert process.wait() == 0, output
    finally:
        is_over.set()
        sampler.join()
    host, controller = (size / 1e6 for size in largest.values())
    return host, controller, time.monotonic() - started


def memory(controller: Controller) -> Iterator[Figure]:
    inventory, node = controller.folder / "one.json", node_named("cp1")
    inventory.write_text(
        json.dumps({"kube_control_plane": {"hosts": {node.name: {"ip": node.cluster_address}}}})
    )
    lifecycle.down()
    try:
        lifecycle.up([lifecycle.Order(node, DEFAULT_VERSION)])
        founding = start_play("cluster", [inventory])
        output = founding.stdout.read()
        assert founding.wait() == 0, output
        _, small, _ = peaks(inventory, controller.folder / "small")
        on(node.name, "bash", "-ec", FILL, stdin=base64.b64encode(os.urandom(VALUE_BYTES)).decode())
        host, large, seconds = peaks(inventory, controller.folder / "large")
    finally:
        lifecycle.down()
    [file] = (controller.folder / "large").iterdir()
    work = f"`backup.yml` of {file.stat().st_size / 1e9:.1f} GB, in {seconds:.0f} s"
    yield Figure(f"{work}: peak memory on the host", host, "the budget", BUDGET_MB, "MB", 1)
    yield Figure("The same on the controller", large, "the budget", BUDGET_MB, "MB", 1)
    yield Figure("The controller's peak memory for 2 GB", large, "for a new cluster", small, "MB")
