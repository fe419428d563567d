"""A client that writes numbered keys, through whichever API server answers."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count

from chaos.cluster import CA, CONTROL_PLANES, contents
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from support import pki

from lab import network
from lab.machine import LabError, run
from lab.topology import API_PORT, node_named

INTERVAL_SECONDS = 0.5
KEYS = "/api/v1/namespaces/default/configmaps"


class Writer:
    """It signs a certificate of its own, which no renewal and no restore concerns."""

    def __init__(self, prefix, folder):
        self._prefix, self._folder, self._numbers = prefix, folder, count()
        self._servers, self._options = list(CONTROL_PLANES), None
        self._turn = threading.RLock()
        # Each key, with when it was sent and when it was acknowledged.
        self.acknowledged = {}

    def ask(self, path, body=None):
        """One attempt. After a failure, the next goes to another server."""
        with self._turn:
            try:
                url = f"https://{node_named(self._servers[0]).cluster_address}:{API_PORT}{path}"
                data = (
                    ["--header", "Content-Type:application/json", "--data", json.dumps(body)] if body else []
                )
                curl = (
                    "curl",
                    "--silent",
                    "--fail",
                    "--noproxy",
                    "*",
                    "--max-time",
                    "3",
                    *self._log_in(),
                    *data,
                )
                return json.loads(
                    run("nsenter", f"--net={network.namespace_file(network.SWITCH)}", *curl, url)
                )
            except LabError:
                self._servers.append(self._servers.pop(0))
                self._options = None
                raise

    def _log_in(self):
        if not self._options:
            pem, key = (contents(self._servers[:1], path) for path in (CA, CA.replace(".crt", ".key")))
            try:
                [pem], [key] = pem.values(), key.values()
                ca = pki.Identity(
                    x509.load_pem_x509_certificate(pem.encode()), load_pem_private_key(key.encode(), None)
                )
            except ValueError as error:
                raise LabError(f"{self._servers[0]} has no CA") from error
            (self._folder / "ca.crt").write_text(pem)
            certificate, key = ca.issue("writer", group="system:masters").write(self._folder / "writer")
            self._options = "--cacert", self._folder / "ca.crt", "--cert", certificate, "--key", key
        return self._options

    def write(self):
        key, sent = f"{self._prefix}-{next(self._numbers)}", time.monotonic()
        self.ask(KEYS, {"metadata": {"name": key, "labels": {"writer": self._prefix}}})
        self.acknowledged[key] = sent, time.monotonic()
        return key

    def stored(self):
        return {
            it["metadata"]["name"] for it in self.ask(f"{KEYS}?labelSelector=writer={self._prefix}")["items"]
        }

    @contextmanager
    def writing(self):
        is_over = threading.Event()

        def work():
            while not is_over.wait(INTERVAL_SECONDS):
                with suppress(LabError):
                    self.write()

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
