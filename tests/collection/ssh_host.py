"""A managed host: sshd on loopback, in a throwaway overlay of Debian, with its own mounts and processes."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.collection import tools

BOOT_SCRIPT = Path(__file__).with_name("boot-host.sh")
# In seconds. Only a hang takes this long, even on a busy machine.
PATIENCE = 900


class SshHost:
    """Nothing that is done on it reaches this machine's files, and its processes end with it."""

    def __init__(self, folder: Path, port: int) -> None:
        self.port = port
        self.key = folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        log = folder / "sshd.log"
        namespaces = ["unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child"]
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [*namespaces, "sh", str(BOOT_SCRIPT), str(tools.host_root()), str(folder), str(port)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + PATIENCE
        while not self._listens():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.close()
                raise RuntimeError(f"sshd did not start: {log.read_text()}")
            time.sleep(0.05)
        self._root = folder / "root"

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def shell(self, script: str) -> str:
        """Run a script there as root, and return its output."""
        enter = ["nsenter", f"--mount=/proc/{self._process.pid}/ns/mnt", "chroot", str(self._root)]
        path = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        ended = subprocess.run([*enter, "sh", "-ec", script], env=path, capture_output=True, text=True)
        if ended.returncode != 0:
            raise RuntimeError(f"{script}\nexited with {ended.returncode}: {ended.stderr}")
        return ended.stdout.strip()

    def path(self, path: str) -> Path:
        """Return the way to one of its files from here."""
        return Path(f"/proc/{self._process.pid}/root{self._root}{path}")

    def add_user(self, name: str, sudoers: str = "") -> dict[str, object]:
        """Return the inventory variables of a new user. In `sudoers`, USER stands for the name."""
        self.shell(f"useradd --create-home --shell /bin/sh --password '*' {name}")
        rules = self.path(f"/etc/sudoers.d/{name}")
        rules.write_text(sudoers.replace("USER", name) + "\n")
        rules.chmod(0o440)
        return self.login(name)

    def pretend_to_be(self, system: str) -> dict[str, object]:
        """Return a variable `path`: a PATH under which `uname` prints this."""
        folder = f"/opt/{system.replace(' ', '-')}"
        self.shell(f"mkdir {folder}; cd {folder}; printf '#!/bin/sh\\necho {system}' >uname; chmod 755 uname")
        return {"path": f"{folder}:/usr/bin"}

    def login(self, user: str) -> dict[str, object]:
        """Return the inventory variables that lead to this user."""
        return {
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": user,
            "ansible_ssh_private_key_file": str(self.key),
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def own_addresses(*addresses: str) -> Iterator[None]:
    """Give these to loopback, and so to every host, in the network namespace of the tests."""
    for address in addresses:
        subprocess.run(["ip", "address", "add", f"{address}/32", "dev", "lo"], check=True)
    try:
        yield
    finally:
        for address in addresses:
            subprocess.run(["ip", "address", "delete", f"{address}/32", "dev", "lo"], check=True)


def has_only_loopback() -> bool:
    """Tell whether this runs under scripts/isolated."""
    return all(name == "lo" or not _is_up(name) for _, name in socket.if_nameindex())


def _is_up(interface: str) -> bool:
    return bool(subprocess.check_output(["ip", "link", "show", "dev", interface, "up"]))
