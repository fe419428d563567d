"""What is made once, on the node `template`, for other nodes to boot from."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from lab import binaries, cache, disks, images, nodes, releases, rootfs
from lab.machine import SOURCE, LabError, run
from lab.topology import TEMPLATE

PROJECT = SOURCE.parent
COLLECTIONS = PROJECT / ".build/collections"
INVENTORY = SOURCE / "inventory.yml"
PLAYBOOK = SOURCE / "prepare-template.yml"
# The role and its rules. The program as a whole changes too often to count.
ROLE_SOURCES = (
    "roles/prepare",
    "crates/join-core/src/prepare",
    "crates/join-host/src/prepare.rs",
    "modules/src/kube_step/install.rs",
    "modules/src/kube_step/install.sh",
)
# Left out of the snapshot: each node gets its own identity, and the program from the run that needs it.
PRIVATE_PATHS = ("etc/hostname", "etc/hosts", "etc/machine-id", "root/.cache")


def image_store(version: str) -> Path:
    """Return containerd's folder with the images of this and the usual releases. It needs the switch."""
    archives = [images.archive(each) for each in binaries.versions_with(version)]

    def build(folder: Path) -> None:
        try:
            # Debian 12's containerd is the oldest, and newer ones read its databases.
            nodes.boot(TEMPLATE, nodes.System(rootfs.debian()))
            nodes.run_in(TEMPLATE, "systemctl", "start", "containerd")
            for archive in archives:
                shutil.copy(archive, nodes.file_system(TEMPLATE) / "run/images.tar")
                nodes.run_in(TEMPLATE, "ctr", "--namespace=k8s.io", "images", "import", "/run/images.tar")
            nodes.run_in(TEMPLATE, "systemctl", "stop", "containerd")
        finally:
            nodes.power_off(TEMPLATE)
        run("cp", "--archive", disks.memory(TEMPLATE) / "containerd", folder)
        disks.discard(TEMPLATE)

    return cache.cached("store", [archive.parent.name for archive in archives], build) / "containerd"


def snapshot(version: str, debian: int) -> Path:
    """Return the layer of changes that the `prepare` role makes to a bare node. Building it needs the switch.

    The real role makes it, so a prepared node cannot drift from what the role does.
    """
    root = rootfs.cloud_image(debian)

    def build(folder: Path) -> None:
        if not COLLECTIONS.exists():
            raise LabError("the role that prepares nodes needs the collection; run `make collection` first")
        try:
            nodes.boot(TEMPLATE, nodes.System(root))
            _apply_role(version, debian)
        finally:
            nodes.power_off(TEMPLATE)
        changes = disks.changes(TEMPLATE).rename(folder / "changes")
        run("rm", "--recursive", "--force", *(changes / path for path in PRIVATE_PATHS))
        disks.discard(TEMPLATE)

    entries = [root, rootfs.settings(), binaries.release_layer(version), releases.layer()]
    sources = [INVENTORY, PLAYBOOK, Path(__file__), *(PROJECT / path for path in ROLE_SOURCES)]
    inputs: list[str | Path] = [*(entry.name for entry in entries), *sources]
    return cache.cached(f"prepared-{version}-debian{debian}", inputs, build) / "changes"


def _apply_role(version: str, debian: int) -> None:
    programs = binaries.release_layer(version) / binaries.release_folder(version)
    with tempfile.TemporaryDirectory(dir=cache.ROOT) as folder:
        for file in [*programs.iterdir(), *releases.files(debian)]:
            Path(folder, file.name).hardlink_to(file)
        variables = {"kube_version": version, "kubejoin_binaries_dir": folder, "lab_debian": debian}
        run(
            *(sys.executable, "-m", "ansible", "playbook", PLAYBOOK),
            *("--inventory", INVENTORY, "--inventory", f"{TEMPLATE.name},"),
            *("--extra-vars", json.dumps(variables)),
            env={
                "ANSIBLE_CONFIG": str(PROJECT / "ansible.cfg"),
                "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS),
            },
        )
