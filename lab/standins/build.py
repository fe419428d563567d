"""Packs the stand-ins into single executable files: `python -m lab.standins.build FOLDER`.

Those of the newest release go into the folder, and those of an older one into `FOLDER/<release>`.
"""

import argparse
import compileall
import hashlib
import shutil
import tempfile
import zipapp
from pathlib import Path
from py_compile import PycInvalidationMode

import yaml  # type: ignore[import-untyped, unused-ignore]

from lab.standins import k0s_real
from lab.standins.release import KUBERNETES

ENTRY_POINTS = {"k0s": "k0s_cli:main", "k3s": "k3s_cli:k3s", "rke2": "k3s_cli:rke2"}
RELEASES = ("1.33.4", KUBERNETES)


def build(folder: Path, release: str = KUBERNETES) -> None:
    """Write `k0s`, `k3s` and `rke2` into the folder, each with its checksum."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, "lab/standins")
        shutil.copytree(Path(__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
        (package / "release.py").write_text(f"KUBERNETES = {release!r}\n")
        # Nodes have no PyYAML, and an archive cannot hold its optional C part.
        unwanted = shutil.ignore_patterns("__pycache__", "*.so")
        shutil.copytree(Path(yaml.__file__).parent, Path(scratch, "yaml"), ignore=unwanted)
        (package.parent / "__init__.py").touch()
        # An archive caches no bytecode. A node with another version of Python falls back on the source.
        unchecked = PycInvalidationMode.UNCHECKED_HASH
        compileall.compile_dir(scratch, ddir="", quiet=1, legacy=True, invalidation_mode=unchecked)
        for name, entry in ENTRY_POINTS.items():
            zipapp.create_archive(scratch, folder / name, "/usr/bin/python3", f"lab.standins.{entry}")
            (folder / name).chmod(0o755)
            (folder / f"{name}.sha256").write_text(hashlib.sha256((folder / name).read_bytes()).hexdigest())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    top = parser.parse_args().folder
    for each in RELEASES:
        build(top if each == KUBERNETES else top / each, each)
    if k0s_real.PROGRAM:
        k0s_real.replace_stand_in(top)
