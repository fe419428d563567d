"""Fetches what these tests and `make release` need. The rules in make/ call it while there is a network."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from lab import cache
from lab.machine import MMDEBSTRAP, LabError, install_tools, is_root, run

# Its glibc is newer than the one that the program is linked with.
HOST_SUITE = "trixie"
HOST_PACKAGES = "acl,busybox,libnss-myhostname,openssh-server,python3,sudo,time"


def host_root() -> Path:
    """Return the file system of a managed host."""

    def build(folder: Path) -> None:
        install_tools("mmdebstrap")
        run(MMDEBSTRAP, "--variant=essential", f"--include={HOST_PACKAGES}", HOST_SUITE, folder)

    return cache.cached("ssh-host", [HOST_SUITE, HOST_PACKAGES], build)


def install_from_conda_forge(prefix: Path, specs: list[str]) -> None:
    """Make an environment that holds these packages."""
    import rattler

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=cache.ROOT / "conda-index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache.ROOT / "conda-packages", show_progress=False)

    shutil.rmtree(prefix, ignore_errors=True)
    asyncio.run(install())


def main() -> None:
    match sys.argv[1:]:
        case ["host"]:
            if is_root():
                install_tools("ip", "ssh")
                host_root()
        case ["conda", prefix, *specs]:
            install_from_conda_forge(Path(prefix).resolve(), specs)
            # rattler's threads can crash the interpreter while it shuts down.
            os._exit(0)
        case _:
            sys.exit("usage: tools host | conda PREFIX SPEC...")


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(str(error))
