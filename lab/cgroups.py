"""A control group for each node, in every hierarchy that the machine has."""

from pathlib import Path

from lab.machine import LabError, report
from lab.topology import STATE, Node

MOUNT = Path("/sys/fs/cgroup")

# Under v2, the parent of the nodes' cgroups. While it uses a controller, the root cannot take that back.
V2_PARENT = MOUNT / "kubejoin"
# kubeadm requires them.
V2_CONTROLLERS = ("cpu", "cpuset", "memory", "pids")


def set_up() -> None:
    """Under v2, pass the controllers down to where the nodes' cgroups will be."""
    if not _is_v2():
        return
    enabled = (MOUNT / "cgroup.subtree_control").read_text().split()
    if missing := [name for name in V2_CONTROLLERS if name not in enabled]:
        report(f"enabling {', '.join(missing)} in {MOUNT}/cgroup.subtree_control")
    try:
        V2_PARENT.mkdir(exist_ok=True)
        for group in (MOUNT, V2_PARENT):
            (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in V2_CONTROLLERS))
    except OSError as error:
        raise LabError(
            f"cannot pass the controllers {', '.join(V2_CONTROLLERS)} down from {MOUNT}: {error.strerror}."
            " Run the lab outside any container, on a kernel that has them all enabled."
        ) from error


def tear_down() -> None:
    """Undo `set_up`, once every node is off."""
    if V2_PARENT.exists():
        V2_PARENT.rmdir()


def create(node: Node) -> list[Path]:
    """Create a node's cgroups, recorded first so that they can be removed after a crash."""
    groups = [parent / f"kubejoin-{node.name}" for parent in _parents()]
    _record(node).write_text("".join(f"{group}\n" for group in groups))
    for group in groups:
        group.mkdir(exist_ok=True)
        if not _is_v2() and (group / "cpuset.cpus").exists():
            # A v1 cpuset starts out empty and admits no process.
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (group / setting).write_text((group.parent / setting).read_text())
    return groups


def try_remove(node: Node) -> bool:
    """Remove a node's cgroups. Return False while a process still holds one."""
    if not _record(node).exists():
        return True
    removed = True
    for group in map(Path, _record(node).read_text().splitlines()):
        for folder in sorted(group.glob("**/"), reverse=True):
            try:
                # runc freezes containers for a moment, and under v1 the frozen cannot die.
                if (folder / "freezer.state").exists():
                    (folder / "freezer.state").write_text("THAWED")
                folder.rmdir()
            except OSError:
                removed = False
    if removed:
        _record(node).unlink()
    return removed


def _is_v2() -> bool:
    return (MOUNT / "cgroup.controllers").exists()


def _parents() -> list[Path]:
    if _is_v2():
        return [V2_PARENT]
    # Below the caller's own cgroups, whose limits then bind the nodes too.
    parents = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        parents.append(MOUNT / (controllers.removeprefix("name=") or "unified") / path[1:])
    return [parent for parent in parents if parent.is_dir()]


def _record(node: Node) -> Path:
    return STATE / f"{node.name}.cgroups"
