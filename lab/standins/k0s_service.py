"""k0s's systemd units: `install`, `start` and `stop`."""

import os
import sys
from pathlib import Path

from lab.standins import host
from lab.standins.flags import Flags
from lab.standins.host import Refusal

UNITS = {role: host.rooted(f"/etc/systemd/system/k0s{role}.service") for role in ("controller", "worker")}
OWN_FLAGS = {"env", "force"}
PATH_FLAGS = {"config", "data-dir", "kubelet-root-dir", "token-file"}
LIST_FLAGS = {"disable-components", "feature-gates", "labels", "taints"}
UNIT = """\
[Unit]
Description=Stand-in for k0s

[Service]
ExecStart={command}
{environment}Restart=always
RestartSec=10
KillMode=process
Delegate=yes

[Install]
WantedBy=multi-user.target
"""


def install(role: str, flags: Flags) -> None:
    """Write and enable the unit. As in k0s, the token is not looked at until the unit starts."""
    unit = UNITS[role]
    if unit.exists() and not flags.on("force"):
        raise Refusal(f"Init already exists: {unit}")
    words = [str(Path(sys.argv[0]).resolve()), role]
    for name in sorted(flags.values.keys() - OWN_FLAGS):
        value = ",".join(flags.items(name)) if name in LIST_FLAGS else flags.get(name)
        words.append(f"--{name}={Path(value).absolute() if name in PATH_FLAGS else value}")
    command = " ".join(word.replace(" ", r"\x20") for word in words)
    pairs = (
        pair if "=" in pair else f"{pair}={os.environ.get(pair, '')}" for pair in flags.values.get("env", [])
    )
    environment = "".join(f'Environment="{pair}"\n' for pair in pairs)
    host.write(unit, UNIT.format(command=command, environment=environment), 0o644)
    host.output("systemctl", "enable", unit.name)
    host.output("systemctl", "daemon-reload")


def uninstall() -> None:
    for unit in filter(Path.exists, UNITS.values()):
        host.output("systemctl", "disable", unit.name)
        unit.unlink()


def control(verb: str) -> None:
    unit = next((unit.name for unit in UNITS.values() if unit.exists()), None)
    if not unit:
        raise Refusal("k0s is not installed as a service")
    state = host.output("systemctl", "show", "--property=ActiveState", "--value", unit).strip()
    if (verb, state) in (("start", "active"), ("stop", "inactive")):
        raise Refusal("already running" if verb == "start" else "already stopped")
    host.output("systemctl", verb, unit)
