"""The machine that hosts the lab: running its commands and installing its tools."""

import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

SOURCE = Path(__file__).resolve().parent
SCRIPTS = SOURCE / "scripts"
MMDEBSTRAP = SCRIPTS / "mmdebstrap.sh"

PACKAGE_OF_TOOL = {
    "ip": "iproute2",
    "mke2fs": "e2fsprogs",
    "mmdebstrap": "mmdebstrap",
    "modprobe": "kmod",
    "nft": "nftables",
    "nsenter": "util-linux",
    "qemu-system-x86_64": "qemu-system-x86",
    "ssh": "openssh-client",
    "strace": "strace",
    "sysctl": "procps",
}


class LabError(Exception):
    """A failure that is shown as a message, without a traceback."""


def report(message: str) -> None:
    """Show progress on stderr, since callers read stdout."""
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Return a command's output, or raise an error that quotes its end."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        input=stdin,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        output = (result.stdout[-3000:] + result.stderr[-3000:]).strip()
        raise LabError(f"`{shlex.join(words)}` exited with {result.returncode}:\n{output}")
    return result.stdout


def succeeds(*command: str | Path) -> bool:
    """Run a command whose failure is an answer."""
    try:
        run(*command)
    except LabError:
        return False
    return True


def kill(pid: int) -> None:
    """Kill a process that may have ended already."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold an exclusive lock, which the kernel releases if this process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_root() -> bool:
    """Tell whether this process may create nodes and install packages."""
    return os.geteuid() == 0


def install_tools(*tools: str) -> None:
    """Install the packages of those tools that are not on the PATH."""
    packages = [PACKAGE_OF_TOOL[tool] for tool in tools if not shutil.which(tool)]
    if not packages:
        return
    if not (is_root() and shutil.which("apt-get")):
        raise LabError(f"install these packages first: {' '.join(packages)}")
    report(f"installing {' '.join(packages)}")
    # One broken third-party source fails the update, yet leaves the other lists usable.
    succeeds("apt-get", "update")
    run(
        *("apt-get", "install", "--yes", "--no-install-recommends"),
        *("debian-archive-keyring", *packages),
        env={"DEBIAN_FRONTEND": "noninteractive"},
    )
