"""Runs playbooks with one version of ansible-core, apart from this user's own settings."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tests.collection.ssh_host import PATIENCE

ROOT = Path(__file__).resolve().parents[2]
OWN_TOOLS = Path(sys.executable).parent
# Compression and the default key exchange would cost seconds of CPU time for each new host.
SSH_ARGUMENTS = (
    "-F none -o KexAlgorithms=curve25519-sha256 -o ControlMaster=auto -o ControlPersist=600"
    " -o UserKnownHostsFile=/dev/null -o LogLevel=error"
)

Json = dict[str, Any]


def copy_collection(folder: Path) -> Path:
    """Lay the checkout out as a collection, safe from a rebuild meanwhile. Return the collections path."""
    collection = folder / "ansible_collections/kubejoin/cluster"
    for part in ("bin", "meta", "playbooks", "plugins", "roles"):
        shutil.copytree(ROOT / part, collection / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "galaxy.yml", collection)
    return folder


def task(name: str, module: str, arguments: Json | str | None = None, **keywords: object) -> Json:
    """Return a task. A module's name without dots is one of the collection's."""
    return {"name": name, module if "." in module else f"kubejoin.cluster.{module}": arguments, **keywords}


def play(tasks: Sequence[Json], hosts: str = "all", **keywords: object) -> Json:
    """Return a play that goes on after a failure."""
    return {"hosts": hosts, "gather_facts": False, "ignore_errors": True, "tasks": list(tasks), **keywords}


@dataclass
class Run:
    """What a playbook printed, and each result as the callbacks got it."""

    status: int
    output: str
    events: list[Json]

    def results(self, name: str) -> dict[str, Json]:
        """Return a task's results by host."""
        return {event["host"]: event["result"] for event in self.events if event["task"] == name}

    def result(self, name: str, host: str | None = None) -> Json:
        """Return a task's result on a host, which need not be named if there is only one."""
        results = self.results(name)
        assert host in results if host else len(results) == 1, self.output[-4000:]
        return results[host or next(iter(results))]

    def output_of(self, name: str) -> str:
        """Return what was printed during a task."""
        return self.output.partition(f"TASK [{name}]")[2].partition("\nTASK [")[0]

    def succeeded(self) -> "Run":
        """Return this run, in which nothing may have failed."""
        assert self.status == 0, self.output[-4000:]
        for event in self.events:
            assert event["result"]["outcome"] == "ok", event
        return self

    def ok(self, name: str, host: str | None = None) -> Json:
        """Return a result that must be a success."""
        result = self.result(name, host)
        assert result["outcome"] == "ok", result
        return result


@dataclass
class Controller:
    """`tools` is the folder that holds ansible-playbook."""

    folder: Path
    collections: Path
    tools: Path = OWN_TOOLS

    def environment(self) -> dict[str, str]:
        (self.folder / "ansible.cfg").touch()
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")},
            "PATH": f"{self.tools}:{os.environ['PATH']}",
            "LC_ALL": "C.UTF-8",
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "ANSIBLE_CONFIG": str(self.folder / "ansible.cfg"),
            "ANSIBLE_HOME": str(self.folder / "home"),
            "ANSIBLE_COLLECTIONS_PATH": str(self.collections),
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callbacks")),
            "ANSIBLE_FORKS": "12",
            "ANSIBLE_HOST_KEY_CHECKING": "false",
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_SSH_ARGS": SSH_ARGUMENTS,
            "ANSIBLE_TIMEOUT": "120",
        }

    def command(self, *words: str | Path, env: Mapping[str, str] | None = None) -> tuple[int, str]:
        """Return the exit status and the output."""
        # A socket's path must be short.
        with tempfile.TemporaryDirectory() as sockets, tempfile.TemporaryFile("w+") as output:
            try:
                ended = subprocess.run(
                    words,
                    cwd=self.folder,
                    env={**self.environment(), "ANSIBLE_SSH_CONTROL_PATH_DIR": sockets, **(env or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=PATIENCE,
                )
            finally:
                for socket in Path(sockets).iterdir():
                    subprocess.run(
                        ["ssh", "-F", "none", "-S", socket, "-O", "exit", "_"], capture_output=True
                    )
            output.seek(0)
            return ended.returncode, output.read()

    def write(self, name: str, content: object) -> Path:
        """Write a YAML file."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(content, sort_keys=False))
        return path

    def run(
        self,
        inventory: Json,
        plays: Sequence[Json] | str,
        *options: str,
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[str] = (),
    ) -> Run:
        """Run these plays, or the playbook of this name."""
        playbook = plays if isinstance(plays, str) else self.write("playbook.yml", plays)
        record = self.folder / "events.jsonl"
        record.write_text("")
        status, output = self.command(
            *wrapper,
            self.tools / "ansible-playbook",
            *("--inventory", self.write("inventory.yml", inventory), playbook, *options),
            env={"RECORD_FILE": str(record), **(env or {})},
        )
        return Run(status, output, [json.loads(line) for line in record.read_text().splitlines()])
