"""The builds of the program that the collection holds, one for each CPU."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from .failure import Failure

FOLDER = Path(__file__).parents[2] / "bin"


class Build(NamedTuple):
    """One static binary."""

    path: Path
    sha256: str
    size: int


def builds() -> dict[str, Build]:
    """Return the builds by what `uname -m` says on their hosts."""
    found = {}
    # Hashing on every task would cost more than the rest of the call.
    for checksum in FOLDER.glob("kubejoin-*.sha256"):
        path = checksum.with_suffix("")
        sha256 = checksum.read_text().split()[0]
        found[path.name.removeprefix("kubejoin-")] = Build(path, sha256, path.stat().st_size)
    if not found:
        raise Failure(
            "no_program",
            f"there is no build of kubejoin in {FOLDER}",
            "Install the tarball from `make build`, or run `make` in the checkout.",
        )
    return found


def runs_on_controller() -> bool:
    """Tell whether one of the builds fits this machine."""
    return os.uname().sysname == "Linux" and os.uname().machine in builds()


def run_on_controller(module: str, payload: bytes) -> dict[str, Any]:
    """Run a module here."""
    command = [str(builds()[os.uname().machine].path), module]
    ended = subprocess.run(command, input=payload, capture_output=True, check=False)
    result = parse_result(ended.stdout.decode())
    if result is None:
        raise Failure("no_program", f"{command[0]} exited with {ended.returncode}", "Install it again.")
    return result


def parse_result(output: str) -> dict[str, Any] | None:
    """Find the result, which is one line, among whatever a login shell prints."""
    for line in reversed(output.split("\n")):
        try:
            result = json.loads(line[line.index("{") :])
        except ValueError:
            continue
        if "changed" in result:
            return dict(result)
    return None
