"""`k0s backup` and `k0s restore`."""

import shutil
import socket
import sys
import tarfile
import tempfile
import time
import zlib
from contextlib import nullcontext
from pathlib import Path

from lab.standins import etcd, k0s_config
from lab.standins.host import Refusal
from lab.standins.k0s_config import Layout

SNAPSHOT, CONFIG = "etcd-snapshot.db", "k0s.yaml"
FOLDERS = ("pki", "manifests", "images", "helmhome")


def save(layout: Layout, config: Path, destination: str) -> None:
    """Write an archive into a folder, or for `-` to standard output."""
    if destination != "-" and not (destination and Path(destination).is_dir()):
        raise Refusal(f"the save-path directory {destination!r} does not exist")
    with tempfile.TemporaryDirectory() as scratch:
        snapshot, packed = Path(scratch, SNAPSHOT), Path(scratch, "archive")
        layout.etcd.save(snapshot)
        folders = filter(Path.exists, (layout.data / name for name in FOLDERS))
        with tarfile.open(packed, "w:gz") as archive:
            # The configuration keeps its own name, although a restore looks only for k0s.yaml.
            for path in (snapshot, *folders, config):
                archive.add(path, path.name)
        if destination == "-":
            sys.stdout.buffer.write(packed.read_bytes())
        else:
            shutil.copy(packed, Path(destination, time.strftime("k0s_backup_%Y-%m-%dT%H_%M_%S_000Z.tar.gz")))


def restore(layout: Layout, source: str, config_out: str) -> None:
    """Fill a data folder from an archive, or for `-` from standard input."""
    if source != "-" and not Path(source).is_file():
        raise Refusal(f"the file {source} does not exist")
    layout.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        _unpack(source, scratch)
        peer = k0s_config.read(scratch / CONFIG)["storage"]["etcd"]["peerAddress"]
        etcd.restore(scratch / SNAPSHOT, layout.data / "etcd", socket.gethostname(), peer)
        for folder in filter(Path.exists, (scratch / each for each in FOLDERS)):
            shutil.copytree(folder, layout.data / folder.name, dirs_exist_ok=True)
        target = config_out or _default_config_out(source)
        if target == "-":
            print((scratch / CONFIG).read_text(), end="")
        else:
            shutil.copy(scratch / CONFIG, target)


def _unpack(source: str, folder: Path) -> None:
    try:
        with (
            nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb") as stream,
            tarfile.open(fileobj=stream, mode="r|gz") as archive,
        ):
            for entry in archive:
                if not (folder / entry.name).resolve().is_relative_to(folder):
                    raise Refusal(f"{entry.name}: illegal file path")
                if entry.isdir() or entry.isfile():
                    archive.extract(entry, folder)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise Refusal(f"failed to unpack {source}: {error}") from error


def _default_config_out(source: str) -> str:
    stamp = Path(source).name.partition(".")[0].removeprefix("k0s_backup_")
    return "-" if source == "-" else f"k0s_{stamp}.yaml"
