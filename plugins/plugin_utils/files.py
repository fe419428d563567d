"""Files that go from the controller to a step, and back."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from .failure import Failure

FOLDER, MANIFEST = "kubejoin_binaries_dir", "kubejoin_network_manifest"


def resolved(path: object) -> Path:
    """Return the file that a variable names."""
    return Path(str(path).strip()).expanduser().resolve()


def offer(variables: dict[str, Any]) -> dict[str, Path]:
    """Describe the folder of programs in `variables`, and return the only files that a host may ask for."""
    offered = {}
    if str(variables.get(FOLDER) or "").strip():
        folder = resolved(variables[FOLDER])
        offered = {path.name: path for path in folder.glob("*") if path.is_file()}
        sums = {name: path for name, path in offered.items() if path.suffix in (".sha256", ".sha256sum")}
        variables["binaries_dir"], variables["binaries_dir_files"] = str(folder), list(offered)
        variables["binaries_dir_checksums"] = {
            name: path.read_text(errors="replace") for name, path in sums.items()
        }
    if variables.get(MANIFEST):
        offered[MANIFEST] = resolved(variables[MANIFEST])
    return offered


def upload(action: ActionBase, offered: Mapping[str, Path], names: list[str]) -> str:
    """Return the folder on the host. It is removed after the next call."""
    for name in names:
        if name not in offered or not offered[name].is_file():
            missing = offered.get(name, f"{name} in {FOLDER}")
            raise Failure(
                "missing_file", f"the controller has no {missing}", "Put it there, or correct the variable."
            )
    shell = action._connection._shell
    folder = shell.tmpdir or action._make_tmp_path()
    paths = []
    for name in names:
        # A file that ansible-vault has encrypted gets a passing copy in the clear.
        source = action._loader.get_real_file(str(offered[name]))
        paths.append(action._transfer_file(source, shell.join_path(folder, name)))
        action._loader.cleanup_tmp_file(source)
    action._fixup_perms2([folder, *paths], execute=False)
    return str(folder)


def save(path: Path, content: str, check_mode: bool) -> bool:
    """Write a private file, keep a copy of another that was there, and return whether anything changes."""
    try:
        is_same = path.exists() and path.read_bytes() == content.encode()
        if check_mode or (is_same and path.stat().st_mode & 0o777 == 0o600):
            return not is_same
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not is_same:
            shutil.copy2(path, f"{path}.{os.getpid()}.{int(time.time())}~")
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".kubejoin-", delete=False) as draft:
            draft.write(content.encode())
        Path(draft.name).replace(path)
    except OSError as error:
        raise Failure("host_error", f"cannot write {path}: {error}", "Name another file, or none.") from error
    return True
