"""What nodes need from the kernel that they share with the machine."""

from pathlib import Path

from lab.machine import LabError, install_tools, report, succeeds

# The kernel loads every other module when a node first uses it. Each shows itself by this path.
MODULES = {
    "overlay": "/sys/module/overlay",
    "br_netfilter": "/proc/sys/net/bridge",
    "nf_conntrack": "/proc/sys/net/netfilter/nf_conntrack_max",
}


def load_modules() -> None:
    """Load the modules that a node would load itself, if it could."""
    for module, sign in MODULES.items():
        if Path(sign).exists():
            continue
        install_tools("modprobe")
        report(f"loading the kernel module {module}; `modprobe --remove {module}` unloads it afterwards")
        if not succeeds("modprobe", module):
            raise LabError(f"nodes need the kernel module {module}, and `modprobe {module}` failed")
