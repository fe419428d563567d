"""The read-only layers that all nodes share."""

import shutil
from pathlib import Path

from lab import cache
from lab.machine import SCRIPTS, SOURCE, run

SETTINGS = SOURCE / "settings"
SUITES = {12: "bookworm", 13: "trixie"}
DEFAULT_DEBIAN = 12
SSH_KEY = "etc/ssh/lab_key"

# These would change the kernel that nodes share with the machine, or only slow the boot.
MASKED_UNITS = (
    "console-getty.service",
    "dev-hugepages.mount",
    "e2scrub_reap.service",
    "getty.target",
    "ldconfig.service",
    "proc-sys-fs-binfmt_misc.automount",
    "proc-sys-fs-binfmt_misc.mount",
    "sys-fs-fuse-connections.mount",
    "sys-kernel-config.mount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-binfmt.service",
    "systemd-journal-catalog-update.service",
    "systemd-journald-audit.socket",
    "systemd-logind.service",
    "systemd-modules-load.service",
    "systemd-pstore.service",
    "systemd-random-seed.service",
    "systemd-remount-fs.service",
    "systemd-timesyncd.service",
    "timers.target",
)


def cloud_image(release: int) -> Path:
    """Return a node's bottom layer: Debian with systemd and sshd, and nothing of Kubernetes."""
    script = SCRIPTS / "build-root.sh"

    def build(layer: Path) -> None:
        run(script, SUITES[release], layer)

    return cache.cached(f"cloud-debian{release}", [script], build)


def debian() -> Path:
    """Return Debian 12 with the lab's own tools. `lb` boots from it, and images are made of it."""
    image, script = cloud_image(12), SCRIPTS / "add-tools.sh"

    def build(layer: Path) -> None:
        run("cp", "--archive", "--no-target-directory", image, layer)
        run("chroot", layer, "sh", "-c", script.read_text())

    return cache.cached("debian", [image.name, script], build)


def mirror_layer(release: int) -> Path:
    """Return a layer with which `lb` serves the packages that nodes of that release have on their disks."""
    image = cloud_image(release)

    def build(layer: Path) -> None:
        (layer / "srv/www").mkdir(parents=True)
        run("cp", "--archive", "--link", image / "srv/packages", layer / "srv/www/debian")

    return cache.cached(f"mirror-debian{release}", [image.name], build)


def settings() -> Path:
    """Return the layer that fits Debian for life in namespaces and lets Ansible log in."""

    def build(layer: Path) -> None:
        # Modes are not copied: sshd and sudo distrust the files of a group-writable checkout.
        for file in filter(Path.is_file, SETTINGS.rglob("*")):
            target = layer / file.relative_to(SETTINGS)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        for unit in MASKED_UNITS:
            (layer / "etc/systemd/system" / unit).symlink_to("/dev/null")
        run(
            "ssh-keygen",
            "-q",
            "-t",
            "ed25519",
            "-N",
            "",
            "-C",
            "lab",
            "-f",
            layer / SSH_KEY,
        )

    return cache.cached("settings", [SETTINGS, Path(__file__)], build)
