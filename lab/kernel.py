"""What nodes need from the kernel that they share with the machine."""

from pathlib import Path

from lab.machine import LabError, install_tools, report, succeeds

# The kernel loads every other module when a node first uses it. Each shows itself by this path.
MODULES = {
    "overlay": "/sys/module/overlay",
    "br_netfilter": "/proc/sys/net/bridge",
    "nf_conntrack": "/proc/sys/net/netfilter/nf_conntrack_max",
}

INOTIFY_LIMIT = Path("/proc/sys/fs/inotify/max_user_instances")
# What root uses of that limit: a control plane, and the machine itself.
INOTIFY_PER_NODE, INOTIFY_OF_MACHINE = 40, 32


def require_room_for(node_count: int) -> None:
    """Refuse so many nodes that a service in one would fail with "too many open files"."""
    limit, needed = int(INOTIFY_LIMIT.read_text()), INOTIFY_OF_MACHINE + node_count * INOTIFY_PER_NODE
    if limit < needed:
        raise LabError(
            f"{node_count} nodes need about {needed} inotify instances, and this machine allows {limit}."
            " Raise that until its next boot: sysctl fs.inotify.max_user_instances=512"
        )


def load_modules() -> None:
    """Load the modules that a node would load itself, if it could."""
    for module, sign in MODULES.items():
        if Path(sign).exists():
            continue
        install_tools("modprobe")
        report(f"loading the kernel module {module}; `modprobe --remove {module}` unloads it afterwards")
        if not succeeds("modprobe", module):
            raise LabError(f"nodes need the kernel module {module}, and `modprobe {module}` failed")
