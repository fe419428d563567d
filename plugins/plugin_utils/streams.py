"""Files of any size between the controller and a host, in pieces, so that no connection holds one whole."""

from __future__ import annotations

import base64
import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from .failure import Failure
from .transport import Transport

PIECE = 2 << 20
DRAFT = ".kubejoin-draft"
READ = f'cat >/dev/null; dd if="$1" bs={PIECE} skip="$2" count=1 2>/dev/null | base64 | tr -d "\\n"'
APPEND = 'cat >>"$1"'


def fetch(transport: Transport, offer: Mapping[str, Any], folder: Path) -> Path:
    """Copy a file into a folder. It has no name until it is verified."""
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryFile(dir=folder) as whole:
            digest = hashlib.sha256()
            for index in range(-(-offer["size"] // PIECE)):
                piece = base64.b64decode(transport.shell(READ, offer["path"], str(index)))
                digest.update(piece)
                whole.write(piece)
            if digest.hexdigest() != offer["sha256"]:
                raise Failure("host_error", f"{offer['path']} was damaged on its way", "Run again.")
            whole.seek(0)
            path = folder / Path(offer["name"]).name
            _name(whole, path)
    except OSError as error:
        raise Failure("host_error", f"cannot write in {folder}: {error}", "Name another folder.") from error
    return path


def _name(whole: IO[bytes], path: Path) -> None:
    """A run that is killed in this moment leaves a hidden draft, which the next one replaces."""
    draft = path.with_name(DRAFT)
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            shutil.copyfileobj(whole, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def send(transport: Transport, source: Path, destination: str) -> None:
    """Copy a file into a private folder of the host, which verifies it."""
    try:
        with source.open("rb") as file:
            transport.shell('cat >/dev/null; : >"$1"', destination)
            while piece := file.read(PIECE):
                transport.shell(APPEND, destination, stdin=piece)
    except OSError as error:
        msg = f"the controller cannot read {source}: {error.strerror}"
        raise Failure("invalid_snapshot", msg, "Correct kubejoin_snapshot.") from error
