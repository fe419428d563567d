"""The real k0s in place of its stand-in, when the variable `LAB_K0S` names the program."""

import hashlib
import os
import shutil
from pathlib import Path

from lab import images, nodes
from lab.machine import LabError, run
from lab.standins.release import KUBERNETES
from lab.topology import Node

PROGRAM = os.environ.get("LAB_K0S", "")
USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# A k0s that embeds no programs looks for them on its PATH.
UNIT_DROP_IN = f'[Service]\nEnvironment="PATH=/opt/standin/{KUBERNETES}:{USUAL_PATH}"\n'
# Root may lack CAP_SYS_RESOURCE, without which no OOM score can be lowered.
CONTAINERD_DROP_IN = '[plugins."io.containerd.grpc.v1.cri"]\nrestrict_oom_score_adj = true\n'


def replace_stand_in(folder: Path) -> None:
    version = run("unshare", "--net", PROGRAM, "version").strip()
    if not version.startswith(f"v{KUBERNETES}+"):
        raise LabError(f"{PROGRAM} is {version}, and the lab needs a k0s of Kubernetes {KUBERNETES}")
    shutil.copy(PROGRAM, folder / "k0s")
    with (folder / "k0s").open("rb") as file:
        (folder / "k0s.sha256").write_text(hashlib.file_digest(file, "sha256").hexdigest())


def equip(node: Node) -> None:
    """Let k0s run the node's programs as its own, with the pause image."""
    drop_ins = {
        "/etc/systemd/system/k0scontroller.service.d/lab.conf": UNIT_DROP_IN,
        "/etc/systemd/system/k0sworker.service.d/lab.conf": UNIT_DROP_IN,
        "/etc/k0s/containerd.d/lab.toml": CONTAINERD_DROP_IN,
    }
    for path, text in drop_ins.items():
        nodes.run_in(node, "install", "-D", "--mode=644", "/dev/stdin", path, stdin=text)
    # k0s insists on the first shim, which containerd 2 neither has nor runs.
    nodes.run_in(node, "ln", "--symbolic", "--force", "/bin/false", "/usr/local/bin/containerd-shim")
    pause = [f"{images.REPOSITORY}/pause:{tag}" for tag in images.PAUSE_TAGS]
    nodes.run_in(node, "mkdir", "--parents", "/var/lib/k0s/images")
    nodes.run_in(node, "ctr", "--namespace=k8s.io", "images", "export", "/var/lib/k0s/images/lab.tar", *pause)
