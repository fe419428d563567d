"""Collects the secrets of a run, and looks for them in its logs."""

import re
import threading
from contextlib import contextmanager, suppress

from support.leaks import private_keys
from support.scenario import on

from lab import nodes
from lab.machine import LabError
from lab.topology import node_named

JOIN_FILE = "run/kubejoin-join/join.yaml"
ANY_TOKEN = re.compile(r"(?<![\w.-])[a-z0-9]{6}\.[a-z0-9]{16}(?![\w.-])")


@contextmanager
def certificate_keys(hosts):
    """They look like any hash, so they are read from the joining hosts."""
    found, is_over = set(), threading.Event()

    def sample():
        while not is_over.wait(1):
            for host in hosts:
                with suppress(LabError, OSError):
                    text = (nodes.file_system(node_named(host)) / JOIN_FILE).read_text()
                    found.update(re.findall(r"certificateKey\W+(\w{64})", text))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield found
    finally:
        is_over.set()
        thread.join()


def sightings(hosts, output, known):
    """Each log that shows a secret, with that secret."""
    secrets = known | private_keys(hosts, "/etc/kubernetes", "/var/lib/kubelet/pki")
    logs = {host: on(host, "journalctl", "--all", "--output=cat") for host in hosts}
    assert all("kubelet" in log for log in logs.values()), "a journal is empty, so the search is blind"
    return {
        (place, secret)
        for place, log in (logs | {"output": output}).items()
        for secret in [*ANY_TOKEN.findall(log), *(secret for secret in secrets if secret in log)]
    }
