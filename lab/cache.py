"""Folders that are built once and named after what they are built from."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from lab.machine import locked, report

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubejoin"
# The entries that this process has asked for.
USED: set[Path] = set()


def cached(name: str, inputs: Iterable[str | Path], build: Callable[[Path], None]) -> Path:
    """Return the entry for these inputs, calling `build` on an empty folder if there is none.

    A path counts by its content. To depend on another entry, pass that entry's name.
    """
    entry = ROOT / f"{name}-{_fingerprint(inputs)}"
    USED.add(entry)
    if entry.exists():
        return entry
    with locked(ROOT / "locks" / name):
        if not entry.exists():
            report(f"building {entry}")
            partial = ROOT / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(entry)
    return entry


def _fingerprint(inputs: Iterable[str | Path]) -> str:
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            digest.update(item.encode() + b"\0")
            continue
        for file in sorted(filter(Path.is_file, [item, *item.rglob("*")])):
            digest.update(bytes(file.relative_to(item)) + b"\0" + file.read_bytes())
    return digest.hexdigest()[:12]
