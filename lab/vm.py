"""Runs `make demo` on Debian 13's own kernel, in a virtual machine with no network: python -m lab.vm."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lab import binaries, cache, prepared, rootfs
from lab.machine import MMDEBSTRAP, SCRIPTS, LabError, install_tools, is_root, report, run, succeeds

QEMU = "qemu-system-x86_64"
SUITE = "trixie"
# A Debian machine, and what `make demo` would download onto it.
PACKAGES = (
    "linux-image-amd64,systemd-sysv,udev,dbus,kmod,"
    "ansible-core,python-is-python3,make,iproute2,mmdebstrap,nftables,openssh-client,procps,strace"
)
KVM = ("-accel", "kvm", "-cpu", "host")
# On an Intel model the kernel would switch page tables at every system call, which is slow to emulate.
EMULATION = ("-accel", "tcg", "-cpu", "qemu64")
# Emulated, a control plane cannot keep up with its own timers and probes. So the guest takes its
# processor for an 8 GHz one, which slows its clock about threefold, and wakes sleepers once a tick.
SLOW_CLOCK = "tsc=reliable tsc_early_khz=8000000 highres=off nohz=off"
MEMORY = "4G"
NOT_COPIED = (".*_cache", ".build", ".git", ".venv", "__pycache__", "dist", "target")
PASSED = "make demo passed in the virtual machine"
# Only a hang takes this long.
TIMEOUT_SECONDS = 2 * 3600
KVM_TRIAL_SECONDS = 15


def system() -> Path:
    """Return the folder with the guest's kernel, initial RAM disk and system disk."""

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as root:
            options = "--variant=apt", f"--include={PACKAGES}", "--dpkgopt=force-unsafe-io"
            run("unshare", "--mount", MMDEBSTRAP, *options, SUITE, root)
            for name in ("vmlinuz", "initrd.img"):
                shutil.copy(Path(root, name), folder)
            _make_disk(Path(root), folder / "system.img", "2G")

    return cache.cached("vm", [SUITE, PACKAGES], build)


def demo() -> None:
    """Boot the guest with a copy of the checkout and of the cache, and show its console."""
    if not is_root() or binaries.ARCHITECTURE != "amd64":
        raise LabError("this needs root on x86-64")
    install_tools(QEMU, "mke2fs", "mmdebstrap")
    payload_entries = _entries_that_the_demo_needs()
    guest = system()
    with tempfile.TemporaryDirectory(dir=cache.ROOT, prefix="vm-run-") as scratch:
        payload = _pack(payload_entries, Path(scratch))
        arguments = (
            "root=/dev/vda rw quiet systemd.mount-extra=/dev/vdb:/srv"
            f" systemd.run=/srv/checkout/{(SCRIPTS / 'demo-in-vm.sh').relative_to(prepared.PROJECT)}"
            " systemd.run_success_action=poweroff-force systemd.run_failure_action=poweroff-force"
        )
        processor = KVM
        if not _kvm_works(guest):
            report("KVM does not work here, so the processor is emulated, which is slow")
            processor, arguments = EMULATION, f"{arguments} {SLOW_CLOCK}"
        command = [
            *_qemu(processor, guest, arguments, TIMEOUT_SECONDS),
            *("-initrd", str(guest / "initrd.img")),
            *("-drive", f"file={guest / 'system.img'},format=raw,if=virtio,snapshot=on"),
            *("-drive", f"file={payload},format=raw,if=virtio,cache=unsafe"),
        ]
        if not _console_shows(command, PASSED):
            raise LabError("make demo failed in the virtual machine")


def _entries_that_the_demo_needs() -> list[Path]:
    """`python -m lab prepare` has built them. Asking for the last ones asks for all that they come from."""
    prepared.snapshot(binaries.DEFAULT_VERSION, rootfs.DEFAULT_DEBIAN)
    prepared.image_store(binaries.DEFAULT_VERSION)
    return sorted(cache.USED)


def _pack(entries: list[Path], scratch: Path) -> Path:
    content, disk = scratch / "content", scratch / "payload.img"
    shutil.copytree(
        prepared.PROJECT, content / "checkout", symlinks=True, ignore=shutil.ignore_patterns(*NOT_COPIED)
    )
    guest_cache = content / "cache" / cache.ROOT.name
    guest_cache.mkdir(parents=True)
    run("cp", "--archive", "--link", *entries, guest_cache)
    _make_disk(content, disk, "10G")
    return disk


def _make_disk(content: Path, disk: Path, size: str) -> None:
    content.chmod(0o755)
    run("mke2fs", "-q", "-t", "ext4", "-d", content, disk, size)


def _kvm_works(guest: Path) -> bool:
    """Inside another virtual machine, /dev/kvm may open and yet not run a kernel."""
    # With no disk, a kernel that runs panics at once, and QEMU ends.
    return succeeds(*_qemu(KVM, guest, "", KVM_TRIAL_SECONDS))


def _qemu(processor: Sequence[str], guest: Path, arguments: str, seconds: int) -> list[str]:
    return [
        *("timeout", "--foreground", str(seconds), QEMU, *processor),
        # kubeadm wants two processors.
        *("-smp", "2", "-m", MEMORY),
        *("-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"),
        *("-kernel", str(guest / "vmlinuz"), "-append", f"console=ttyS0 panic=-1 {arguments}"),
    ]


def _console_shows(command: list[str], words: str) -> bool:
    seen = False
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
    ) as qemu:
        for line in qemu.stdout or []:
            print(line, end="", flush=True)
            seen |= words in line
    return seen


if __name__ == "__main__":
    try:
        demo()
    except LabError as error:
        sys.exit(f"lab: {error}")
