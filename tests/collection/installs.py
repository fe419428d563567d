"""The two ways to install the collection, each into a controller's own folder."""

import shutil
import subprocess
from pathlib import Path

from tests.collection.controller import ROOT, Controller


def tarball() -> Path:
    """Return what `make build` wrote."""
    (path,) = (ROOT / "dist").glob("kubejoin-cluster-*.tar.gz")
    return path


def repository(folder: Path) -> str:
    """Commit the working tree to a new repository, and return its URL."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"]
    for words in (["init"], ["add", "--all"], ["commit", "--no-verify", "--message", "Test"]):
        subprocess.run(["git", *author, *words], cwd=folder, check=True, capture_output=True)
    return f"git+file://{folder}"


def install(controller: Controller, source: Path | str) -> Path:
    """Make this install the controller's only one, and return its folder."""
    controller.collections = controller.folder / "collections"
    status, output = controller.command("ansible-galaxy", "collection", "install", source)
    if status != 0:
        raise RuntimeError(output)
    return controller.collections / "ansible_collections/kubejoin/cluster"


def warm_cargo(controller: Controller) -> dict[str, str]:
    """Return an environment in which a first use finds the dependencies compiled."""
    # A copy, since a build leaves its own source's path in the folder, which would break the checkout's next.
    target = controller.folder / "target"
    shutil.copytree(ROOT / "target/release", target / "release")
    return {"CARGO_TARGET_DIR": str(target), "CARGO_NET_OFFLINE": "true"}
