"""containerd, runc and the CNI plugins: real builds, packed and named as upstream releases them."""

import hashlib
import json
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from lab import binaries, cache, rootfs
from lab.binaries import ARCHITECTURE
from lab.machine import MMDEBSTRAP, run

# Debian's stable releases have containerd 1.x only.
SUITE = "forky"
PACKAGES = ("containerd", "containernetworking-plugins")
# It needs libseccomp 2.6, which came with Debian 13. Debian 12's own runc runs on both.
NEWEST_RUNC = "1.4.1"
FOLDER = "srv/www/github"
VERSIONS = "versions.json"

# Upstream signs the list. The signature here is only there to be skipped.
CLEARSIGNED = """\
-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA512

{}-----BEGIN PGP SIGNATURE-----

bm90IGEgc2lnbmF0dXJl
=AAAA
-----END PGP SIGNATURE-----
"""


def layer() -> Path:
    """Return a file system layer with the releases, and their versions in a file beside them."""
    downloads = builds()
    older_runc = rootfs.cloud_image(12) / "srv/packages/runc.deb"

    def build(root: Path) -> None:
        containerd, plugins = (downloads / f"{package}.deb" for package in PACKAGES)
        runc = {12: _version_of(older_runc), 13: NEWEST_RUNC}
        with tempfile.TemporaryDirectory(dir=root) as scratch:
            _pack_containerd(root, _version_of(containerd), _unpack(containerd, scratch) / "usr/bin")
            _pack_plugins(root, _version_of(plugins), _unpack(plugins, scratch) / "usr/lib/cni")
            _pack_runc(root, runc[12], _unpack(older_runc, scratch) / "usr/sbin/runc")
        _pack_runc(root, runc[13], downloads / "runc")
        versions = {"containerd": _version_of(containerd), "cni": _version_of(plugins), "runc": runc}
        (root / FOLDER / VERSIONS).write_text(json.dumps(versions))

    return cache.cached("github", [downloads.name, rootfs.cloud_image(12).name, Path(__file__)], build)


def builds() -> Path:
    """Return a folder with Debian's packages of containerd and the plugins, and the newest runc."""

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            run(
                *(MMDEBSTRAP, "--variant=extract", f"--include={','.join(PACKAGES)}"),
                *(
                    f'--extract-hook=cp "$1"/var/cache/apt/archives/{package}_*.deb "$FOLDER/{package}.deb"'
                    for package in PACKAGES
                ),
                *(SUITE, scratch),
                env={"FOLDER": str(folder)},
            )
        binaries.take_from_conda_forge([f"runc=={NEWEST_RUNC}"], ["runc"], folder)

    return cache.cached("runtime", [SUITE, *PACKAGES, NEWEST_RUNC], build)


def versions_file() -> Path:
    """Return the file that names the versions. runc has one for each release of Debian."""
    return layer() / FOLDER / VERSIONS


def files(debian: int) -> list[Path]:
    """List the files, with their checksums, that a host with that release of Debian needs."""
    versions = json.loads(versions_file().read_text())
    folders = (
        _folder(layer(), "containerd/containerd", versions["containerd"]),
        _folder(layer(), "containernetworking/plugins", versions["cni"]),
        _folder(layer(), "opencontainers/runc", versions["runc"][str(debian)]),
    )
    return [file for folder in folders for file in folder.iterdir()]


def _pack_containerd(root: Path, version: str, programs: Path) -> None:
    name = f"containerd-{version}-linux-{ARCHITECTURE}.tar.gz"
    _write_archive(_folder(root, "containerd/containerd", version) / name, programs, "bin", ".sha256sum")


def _pack_plugins(root: Path, version: str, programs: Path) -> None:
    name = f"cni-plugins-linux-{ARCHITECTURE}-v{version}.tgz"
    _write_archive(_folder(root, "containernetworking/plugins", version) / name, programs, ".", ".sha256")


def _pack_runc(root: Path, version: str, program: Path) -> None:
    folder = _folder(root, "opencontainers/runc", version)
    folder.mkdir(parents=True)
    # One list covers every file of a release, and this machine's is neither the first nor the last.
    listed = [folder / name for name in ("runc.386", f"runc.{ARCHITECTURE}", "runc.s390x")]
    for file in listed:
        file.write_text(f"A stand-in for {file.name}.\n")
    shutil.copyfile(program, listed[1])
    (folder / "runc.sha256sum").write_text(CLEARSIGNED.format(_checksums(listed)))


def _write_archive(archive: Path, programs: Path, name_inside: str, checksum_suffix: str) -> None:
    archive.parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        tar.add(programs, name_inside)
    archive.with_name(archive.name + checksum_suffix).write_text(_checksums([archive]))


def _checksums(listed: Iterable[Path]) -> str:
    return "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in listed)


def _folder(root: Path, project: str, version: str) -> Path:
    return root / FOLDER / project / f"releases/download/v{version}"


def _version_of(package: Path) -> str:
    """Return upstream's part of a package's version."""
    return re.split(r"[^\d.]", run("dpkg-deb", "--field", package, "Version"))[0]


def _unpack(package: Path, scratch: str) -> Path:
    folder = Path(scratch, package.stem)
    run("dpkg-deb", "--extract", package, folder)
    return folder
