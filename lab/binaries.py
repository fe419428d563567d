"""The real programs: Kubernetes from conda-forge and etcd from Debian."""

import asyncio
import hashlib
import platform
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from lab import cache
from lab.machine import MMDEBSTRAP, LabError, install_tools, is_root, run

DEFAULT_VERSION = "1.34.3"
# Every node has the images of these, and `lb` serves their programs, so that a cluster can be upgraded.
VERSIONS = ("1.31.4", "1.32.3", "1.33.4", DEFAULT_VERSION)
HOST_PROGRAMS = ("kubeadm", "kubelet", "kubectl")
COMPONENTS = (
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kube-proxy",
)
CONDA_PACKAGES = ("kubernetes-client", "kubernetes-node", "kubernetes-server")
ARCHITECTURE = "arm64" if platform.machine() == "aarch64" else "amd64"

# Older Debian and conda-forge have etcd 3.4, without the /livez and /readyz that kubeadm probes.
ETCD_SUITE = "trixie"
ETCD_PROGRAMS = ("etcd", "etcdctl")
ETCD_IMAGE_TAG = "3.5.16-0"


def parse_version(text: str) -> str:
    """Return a Kubernetes version without its optional `v`."""
    if not re.fullmatch(r"v?\d+\.\d+\.\d+", text):
        raise LabError(f"{text!r} is not a Kubernetes version such as {DEFAULT_VERSION}")
    return text.removeprefix("v")


def versions_with(version: str) -> list[str]:
    """Return the releases that a node of this one can have."""
    return sorted({*VERSIONS, version})


def kubernetes(version: str) -> Path:
    """Return the folder that holds kubeadm, kubelet, kubectl and the components."""
    programs = HOST_PROGRAMS + COMPONENTS
    specs = [f"{package}=={version}" for package in CONDA_PACKAGES]

    def build(folder: Path) -> None:
        take_from_conda_forge(specs, programs, folder)

    return cache.cached(f"kubernetes-{version}", [*specs, *programs], build)


def etcd() -> Path:
    """Return the folder that holds etcd and etcdctl."""

    def build(folder: Path) -> None:
        install_tools("mmdebstrap")
        mode = "root" if is_root() else "chrootless"
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            run(
                *(MMDEBSTRAP, f"--mode={mode}", "--variant=extract"),
                *("--include=etcd-server,etcd-client", ETCD_SUITE, scratch),
            )
            for program in ETCD_PROGRAMS:
                shutil.copy(Path(scratch, "usr/bin", program), folder)

    return cache.cached("etcd", [ETCD_SUITE, *ETCD_PROGRAMS], build)


def nginx() -> Path:
    """Return a root with Debian's nginx, its stream module and their libraries. It needs root."""
    packages = "nginx,libnginx-mod-stream"

    def build(folder: Path) -> None:
        install_tools("mmdebstrap")
        run(MMDEBSTRAP, "--mode=root", "--variant=extract", f"--include={packages}", "bookworm", folder)

    return cache.cached("nginx", [packages], build)


def release_folder(version: str) -> str:
    """Return where in the release layer the host programs are."""
    return f"srv/www/release/v{version}/bin/linux/{ARCHITECTURE}"


def release_layer(version: str) -> Path:
    """Return a file system layer with the host programs laid out as upstream publishes them."""
    source = kubernetes(version)
    location = release_folder(version)

    def build(layer: Path) -> None:
        folder = layer / location
        folder.mkdir(parents=True)
        for program in HOST_PROGRAMS:
            (folder / program).hardlink_to(source / program)
            checksum = hashlib.sha256((source / program).read_bytes()).hexdigest()
            (folder / f"{program}.sha256").write_text(checksum)

    return cache.cached(f"release-{version}", [source.name, location], build)


def take_from_conda_forge(specs: list[str], programs: Iterable[str], folder: Path) -> None:
    """Put these programs of these packages in the folder."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        prefix = asyncio.run(_install_from_conda_forge(specs, Path(scratch)))
        for program in programs:
            (prefix / "bin" / program).rename(folder / program)


async def _install_from_conda_forge(specs: list[str], scratch: Path) -> Path:
    # Imported late, so that every other command starts quickly.
    import rattler

    prefix = scratch / "prefix"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=cache.ROOT / "conda-index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=scratch / "packages", show_progress=False)
    except Exception as error:  # rattler's errors share no narrower base class.
        raise LabError(f"cannot fetch {', '.join(specs)} from conda-forge: {error}") from error
    return prefix
