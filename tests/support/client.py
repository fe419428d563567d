"""A client that uses the cluster while a playbook works on it."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

from lab.machine import LabError
from support.scenario import on

CURL = (
    "curl --silent --fail --max-time 1 --cacert /run/client/ca --cert /run/client/pem "
    "--header Content-Type:application/json"
)


@dataclass
class Record:
    """When each write was acknowledged, and how many replicas were ready at each look."""

    writes: list = field(default_factory=list)
    replicas: list = field(default_factory=list)

    def longest_gap(self):
        return max(later - earlier for earlier, later in zip(self.writes, self.writes[1:], strict=False))


@contextmanager
def writing(api, node, deployment):
    """From `node`, write through the API's server every second, and look at a Deployment's pods."""
    config = json.loads(api.kubectl("config", "view", "--raw", "--output=json"))
    user, cluster = config["users"][0]["user"], config["clusters"][0]["cluster"]
    on(node, "mkdir", "-p", "/run/client")
    on(node, "sh", "-c", "base64 -d >/run/client/ca", stdin=cluster["certificate-authority-data"])
    for part in ("client-certificate-data", "client-key-data"):
        on(node, "sh", "-c", "base64 -d >>/run/client/pem", stdin=user[part])
    record, is_over, base = (
        Record([time.monotonic()]),
        threading.Event(),
        f"{api.server}/api/v1/namespaces/default",
    )

    def is_ready(pod):
        conditions = {
            condition["type"]: condition["status"] for condition in pod["status"].get("conditions", [])
        }
        return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]

    def work():
        while not is_over.wait(-time.monotonic() % 1):
            try:
                on(
                    node,
                    *CURL.split(),
                    "--data",
                    '{"metadata": {"generateName": "write-"}}',
                    f"{base}/configmaps",
                )
                record.writes.append(time.monotonic())
                pods = json.loads(on(node, *CURL.split(), f"{base}/pods?labelSelector=app={deployment}"))
                record.replicas.append(sum(map(is_ready, pods["items"])))
            except LabError:
                continue

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield record
    finally:
        is_over.set()
        thread.join()
        record.writes.append(time.monotonic())
