"""The builds of the program, one for each CPU, and a call of it on the controller."""

from __future__ import annotations

import json
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from . import source
from .failure import Failure

BUNDLED = source.ROOT / "bin"


class Build(NamedTuple):
    """One static binary."""

    path: Path
    sha256: str
    size: int


@cache
def builds() -> dict[str, Build]:
    """Return the builds by what `uname -m` says on their hosts."""
    return _builds_in(BUNDLED) or _builds_in(source.built_folder())


def _builds_in(folder: Path) -> dict[str, Build]:
    found = {}
    # Hashing on every task would cost more than the rest of the call.
    for checksum in sorted(folder.iterdir()) if folder.exists() else []:
        path = checksum.with_suffix("")
        if checksum.suffix == ".sha256" and path.exists():
            sha256 = checksum.read_text().partition(" ")[0]
            found[path.name.removeprefix("kubejoin-")] = Build(path, sha256, path.stat().st_size)
    return found


def run_on_controller(module: str, payload: bytes) -> dict[str, Any] | None:
    """Run a module here. Return None if this machine can run none of the builds."""
    build = builds().get(os.uname().machine)
    if os.uname().sysname != "Linux" or build is None or not os.access(build.path, os.X_OK):
        return None
    ended = subprocess.run([build.path, module], input=payload, capture_output=True, check=False)
    result = parse_result(ended.stdout.decode())
    if result is None:
        raise Failure("no_program", f"{build.path} exited with {ended.returncode}", "Install it again.")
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
