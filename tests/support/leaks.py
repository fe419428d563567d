"""Looks for secrets wherever a playbook's run in the lab could have left them."""

import base64
import re
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from lab import nodes
from lab.topology import node_named
from support.scenario import on, play

SCRATCH_FOLDERS = "/home /root /run/kubejoin* /tmp /var/tmp /var/log /var/cache"


def private_keys(hosts, *folders):
    """A piece of each, as it reads in PEM, in a kubeconfig, and in one that Ansible has fetched."""
    command = f"grep -rhsI -D skip -A2 -e 'PRIVATE KEY' -e client-key-data {' '.join(folders)} || true"
    text = "".join(on(host, "sh", "-c", command) for host in hosts)
    pieces = set()
    for embedded in re.findall(r'client-key-data"?: "?([\w+/=]+)', text):
        text += base64.b64decode(embedded).decode()
        pieces.add(embedded[200:260])
        pieces.update(
            base64.b64encode(embedded[start : start + 60].encode()).decode() for start in (200, 201, 202)
        )
    assert pieces, "there is a kubeconfig with a key in it"
    return pieces | set(re.findall(r"BEGIN \w* ?PRIVATE KEY-+\n.*\n(.{32})", text))


class Search:
    """Runs playbooks at their loudest, and keeps all that could be seen of them."""

    def __init__(self, hosts, folder):
        self.hosts, self._log = hosts, folder / "ansible.log"
        self._outputs, self._command_lines = [], set()
        self.short_lived_files = set()

    def play(self, playbook, *, short_lived_file=None, **options):
        """`short_lived_file` is read on every host for as long as it exists."""
        with pytest.MonkeyPatch.context() as patch, self._sampling(short_lived_file):
            patch.setenv("ANSIBLE_LOG_PATH", str(self._log))
            run = play(playbook, "-vvvv", "--diff", **options)
        self._outputs.append(run.output)
        return run

    def sightings(self, secrets, landmark):
        """Each place with a secret that it shows. All show `landmark`, or the search is blind."""
        places = {
            "output": "".join(self._outputs),
            "log": self._log.read_text(),
            "processes": b"".join(self._command_lines).decode(errors="replace"),
            **{host: on(host, "journalctl", "--all", "--output=cat") for host in self.hosts},
        }
        assert [place for place, text in places.items() if landmark not in text] == []
        assert all("COMMAND=" in places[host] for host in self.hosts), "the journals hold sudo's log"
        return [(place, secret) for place, text in places.items() for secret in secrets if secret in text]

    def files_with(self, secrets, folders=SCRATCH_FOLDERS):
        command = f"grep -rlsF -D skip -f /dev/stdin {folders} || true"
        return {
            (host, path)
            for host in self.hosts
            for path in on(host, "sh", "-c", command, stdin="\n".join(secrets)).splitlines()
        }

    def private_keys(self, *folders):
        return private_keys(self.hosts, *folders)

    @contextmanager
    def _sampling(self, short_lived_file):
        roots = [nodes.file_system(node_named(host)) for host in self.hosts] if short_lived_file else []
        done = threading.Event()

        def sample():
            while not done.wait(0.02):
                # This machine's processes include the nodes'.
                for process in Path("/proc").iterdir():
                    if process.name.isdigit():
                        with suppress(OSError):
                            self._command_lines.add((process / "cmdline").read_bytes())
                for root in roots:
                    with suppress(OSError):
                        self.short_lived_files.add((root / short_lived_file.lstrip("/")).read_text())

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            yield
        finally:
            done.set()
            sampler.join()
