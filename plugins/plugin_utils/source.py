"""Builds the program on first use, for an install from git, which holds only its source."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from ansible.utils.display import Display

from .failure import Failure

ROOT = Path(__file__).parents[2]
SCRIPT = Path(__file__).parent / "scripts/build.sh"
SOURCES = ("Cargo.toml", "Cargo.lock", "crates", "modules")
USE_TARBALL = "install the collection's tarball, which holds the program"


def built_folder() -> Path:
    """Return the folder that holds this source's build for the controller's CPU."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "kubejoin-builds"
    program = cache / _fingerprint() / f"kubejoin-{os.uname().machine}"
    checksum = program.with_suffix(".sha256")
    if checksum.exists():
        return program.parent
    _require_tools()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not checksum.exists():
                _build(program, cache / "target")
    except OSError as error:
        raise Failure(
            "no_program",
            f"cannot build kubejoin in {cache}: {error}",
            f"Point XDG_CACHE_HOME at a writable folder, or {USE_TARBALL}.",
        ) from error
    return program.parent


def _fingerprint() -> str:
    digest = hashlib.sha256(SCRIPT.read_bytes())
    for part in (ROOT / name for name in SOURCES):
        for file in sorted(filter(Path.is_file, [part, *part.rglob("*")])):
            digest.update(bytes(file.relative_to(ROOT)) + b"\0" + file.read_bytes())
    return digest.hexdigest()[:16]


def _require_tools() -> None:
    if os.uname().sysname != "Linux":
        raise Failure(
            "no_program",
            f"this install holds only kubejoin's source, and {os.uname().sysname} cannot build for Linux",
            f"Run `make release` on Linux, and {USE_TARBALL}.",
        )
    if not shutil.which("cargo"):
        raise Failure(
            "no_program",
            "this install holds only kubejoin's source, and cargo is missing: it is not on the PATH",
            f"Install Rust and a C compiler on the controller, or {USE_TARBALL}.",
        )


def _build(program: Path, scratch: Path) -> None:
    Display().display(f"Building kubejoin with cargo, once. This takes a few minutes. It goes to {program}.")
    ended = subprocess.run(
        ["sh", str(SCRIPT), str(program)],
        cwd=ROOT,
        env={"CARGO_TARGET_DIR": str(scratch), **os.environ},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if ended.returncode != 0:
        raise Failure(
            "no_program",
            "cargo could not build kubejoin:\n" + "\n".join(ended.stderr.splitlines()[-20:]),
            f"Mend what cargo names, or {USE_TARBALL}.",
        )
    shutil.rmtree(scratch, ignore_errors=True)
