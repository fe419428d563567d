"""A snapshot of a node on which the `prepare` role has run and the images are imported.

The real role makes it, so a prepared node cannot drift from what the role does.
"""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from lab import binaries, cache, images, nodes, rootfs
from lab.machine import SOURCE, run
from lab.topology import TEMPLATE

ROLE = SOURCE.parent / "roles/prepare"
INVENTORY = SOURCE / "inventory.yml"
PLAYBOOK = SOURCE / "prepare-template.yml"
# Left out of the snapshot, so that each node gets its own.
IDENTITY_FILES = ("etc/hostname", "etc/hosts", "etc/machine-id")


@dataclass(frozen=True)
class Snapshot:
    """The role's changes to the root file system, and containerd's folder with the images."""

    layer: Path
    containerd_state: Path


def snapshot(version: str) -> Snapshot:
    """Return the snapshot for a Kubernetes version. Building it needs the switch."""
    archive = images.archive(version)

    def build(folder: Path) -> None:
        try:
            nodes.boot(TEMPLATE)
            _apply_role(version)
            _import_images(archive)
            nodes.run_in(TEMPLATE, "systemctl", "stop", "containerd")
            run(
                "cp",
                "--archive",
                nodes.file_system(TEMPLATE) / "var/lib/containerd",
                folder,
            )
        finally:
            nodes.power_off(TEMPLATE)
        (nodes.disk(TEMPLATE) / "changes").rename(folder / "changes")
        for file in IDENTITY_FILES:
            (folder / "changes" / file).unlink(missing_ok=True)
        nodes.discard_disk(TEMPLATE)

    inputs: list[str | Path] = [
        archive.parent.name,
        rootfs.settings().name,
        INVENTORY,
        PLAYBOOK,
    ]
    entry = cache.cached(f"prepared-{version}", [*inputs, ROLE, Path(__file__)], build)
    return Snapshot(entry / "changes", entry / "containerd")


def _apply_role(version: str) -> None:
    folder = binaries.release_layer(version) / binaries.release_folder(version)
    variables = {"kube_version": version, "kubejoin_binaries_dir": str(folder)}
    run(
        *(sys.executable, "-m", "ansible", "playbook", PLAYBOOK),
        *("--inventory", INVENTORY, "--inventory", f"{TEMPLATE.name},"),
        *("--extra-vars", json.dumps(variables)),
    )


def _import_images(archive: Path) -> None:
    shutil.copy(archive, nodes.file_system(TEMPLATE) / "run")
    nodes.run_in(
        TEMPLATE,
        "ctr",
        "--namespace=k8s.io",
        "images",
        "import",
        f"/run/{archive.name}",
    )
