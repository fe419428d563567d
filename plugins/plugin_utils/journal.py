"""The plan of a run and what has become of each host, as files that all of Ansible's workers see.

They lie in the run's own temporary folder on the controller, and hold no secret. A host reads only its own
part, so the cost of a step does not grow with the inventory.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from ansible import constants

FOLDER = Path(constants.DEFAULT_LOCAL_TMP) / "kubejoin"
SUMMARY = "summary"
# sshd allows ten sessions on one connection.
SESSIONS = 8

Json = dict[str, Any]


def begin(schedule: Json) -> None:
    """Put a new plan in the place of any earlier one. The second of a run keeps what the steps have said."""
    for name, host in schedule["hosts"].items():
        said = host["summary"]
        host["planned"] = len(said["done"])
        if earlier := schedule["is_second"] and load(name):
            said["done"] += earlier["summary"]["done"][earlier["planned"] :]
            said["told"] = list(dict.fromkeys(earlier["summary"]["told"] + said["told"]))
    shutil.rmtree(FOLDER, ignore_errors=True)
    for part in ("hosts", "failed", "held", "left", "sessions"):
        (FOLDER / part).mkdir(parents=True)
    surveys_again = any(stage["plans_again"] for stage in schedule["stages"])
    for host in schedule["hosts"].values():
        host["takes_part"] = surveys_again or bool(host["steps"])
    # Two names tell any host whether there is another.
    schedule["some_taking_part"] = [name for name, host in schedule["hosts"].items() if host["takes_part"]][
        :2
    ]
    for name, host in schedule.pop("hosts").items():
        save(name, {**host, "memory": {}, "report": {}})
    for place, stage in enumerate(schedule["stages"]):
        _write(FOLDER / f"stage-{place}", stage.pop("hosts"))
    _write(FOLDER / "run", schedule)


def run() -> Json:
    """Return the stages, and what all hosts know of the cluster."""
    # Ansible evaluates a loop also where it skips the task, as it does in a role that is skipped.
    return dict(json.loads((FOLDER / "run").read_text())) if FOLDER.exists() else {}


def load(host: str) -> Json:
    """Return a host's steps and what they have left. It is empty for a host that the plan does not know."""
    path = _file("hosts", host)
    return dict(json.loads(path.read_text())) if path.exists() else {}


def save(host: str, record: Json) -> None:
    """Only the host's own worker writes its record."""
    _write(_file("hosts", host), record)


def note_failure(host: str, stage: int, kind: str = "failed") -> None:
    """Let the hosts that need this one know."""
    _file(kind, f"{stage}-{host}").touch()


def failures() -> list[str]:
    """Return a word for each failure so far."""
    return [path.name for path in (FOLDER / "failed").iterdir()]


def note_left(host: str) -> None:
    """Let the stages that can wait know that this host has left something undone."""
    _file("left", host).touch()


def anything_left() -> bool:
    """Return whether any host has."""
    return any((FOLDER / "left").iterdir())


def failed_by(stage: int) -> list[str]:
    """Return the hosts of a stage that have failed in it or before it, or else those that were held back."""
    for kind in ("failed", "held"):
        marks = (unquote(path.name).partition("-") for path in (FOLDER / kind).iterdir())
        stopped = {host for place, _, host in marks if int(place) <= stage}
        hosts = json.loads((FOLDER / f"stage-{stage}").read_text()) if stopped else []
        if found := [host for host in hosts if host in stopped]:
            return found
    return []


def summary(record: Mapping[str, Any]) -> list[str]:
    """Return the lines that end a run for one host."""
    said = record["summary"]
    left = f" but {said['left']}" if said["left"] else ""
    return [
        *said["told"],
        f"{said['subject']}: {' and '.join(dict.fromkeys(said['done'])) or 'left as it was'}{left}",
    ]


@contextmanager
def session(host: str) -> Iterator[None]:
    """Wait for a turn on a host that takes steps for many others."""
    for slot in range(os.getpid(), os.getpid() + SESSIONS + 1):
        with _file("sessions", f"{slot % SESSIONS}-{host}").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (fcntl.LOCK_NB if slot < os.getpid() + SESSIONS else 0))
            except BlockingIOError:
                continue
            yield
            return


def _file(part: str, name: str) -> Path:
    return FOLDER / part / quote(name, safe="")


def _write(path: Path, content: object) -> None:
    path.write_text(json.dumps(content))
