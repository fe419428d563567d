"""A control group for each node, in every hierarchy that the machine has."""

from pathlib import Path

from lab.topology import STATE, Node

MOUNT = Path("/sys/fs/cgroup")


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
        # Only the root may both hold processes and pass controllers on.
        return [MOUNT]
    # Below the caller's own cgroups, whose limits then bind the nodes too.
    parents = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        parents.append(MOUNT / (controllers.removeprefix("name=") or "unified") / path[1:])
    return [parent for parent in parents if parent.is_dir()]


def _record(node: Node) -> Path:
    return STATE / f"{node.name}.cgroups"
