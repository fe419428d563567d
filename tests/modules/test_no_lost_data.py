"""Whatever befalls a write, each file is whole, old or new, with its owner and mode."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import struct
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.cluster import eventually
from support.planted import WRITING_CALLS, Host, answers, module_of
from support.program import BINARY, execute, fail, result_of, succeed

# The system calls of a write, and the error that each is made to return.
ERRORS = {
    **{"flock": "ENOLCK", "openat": "EMFILE", "write": "ENOSPC", "fchown": "EPERM", "fchmod": "EIO"},
    **{"getxattr": "EIO", "fremovexattr": "EIO", "fsync": "EIO", "rename": "EBUSY", "renameat": "EBUSY"},
}
ACCESS_LIST = "system.posix_acl_access"


class Write:
    """One module's call, with the files as they are before it and after it."""

    def __init__(self, host, name):
        self.host, self.module, self.options = host, module_of(name), host.calls[name]
        self.arguments = json.dumps(self.options, default=str)
        self.reset()
        self.old = self.state()
        assert self.run()["changed"]
        self.new = self.state()
        self.changed = sorted(path for path in self.new if self.new[path] != self.old.get(path))
        for path in self.old:
            assert self.new[path][1:] == self.old[path][1:]
        self.reset()

    def reset(self):
        self.host.reset()
        for path in self.host.files() if os.geteuid() == 0 else []:
            os.chown(path, 1234, 5678)

    def execute(self, *wrapper):
        return execute(*wrapper, BINARY, self.module, stdin=self.arguments)

    def run(self, *wrapper):
        return result_of(self.execute(*wrapper))

    def state(self):
        return {
            path: (content, path.stat().st_uid, path.stat().st_gid, path.stat().st_mode)
            for path, content in self.host.files().items()
            if not path.name.endswith("~") and not path.name.startswith(".")
        }

    def drafts(self):
        return [path for path in self.host.files() if path.name.startswith(".")]

    def assert_whole(self):
        state = self.state()
        for path in state.keys() | self.new.keys():
            assert state.get(path) in (self.old.get(path), self.new.get(path)), path
        for backup in self.host.folder.rglob("*~"):
            assert backup.read_bytes() == self.old[backup.with_name(backup.name.rsplit(".", 2)[0])][0]

    def assert_refused(self, result, cause):
        assert (result.get("reason"), result["changed"]) == ("host_error", False), result
        assert cause in result["msg"]
        assert any(path.name in result["msg"] for path in self.changed)


@pytest.fixture
def host(tmp_path, servers, ca):
    return Host(tmp_path / "host", ca, servers.https(answers(ca)))


@pytest.fixture(params=WRITING_CALLS)
def write(request, host):
    return Write(host, request.param)


@pytest.fixture
def strace(tmp_path):
    if not shutil.which("strace"):
        (pytest.fail if os.geteuid() == 0 else pytest.skip)("install strace")
    return ["strace", "-o", tmp_path / "trace", "-e", f"trace=?{',?'.join(ERRORS)}"]


# All modules write through the same code. These make a backup, a new file beside an old one, and a manifest.
each_kind_of_write = pytest.mark.parametrize(
    "write", ["kubeconfig_server", "kubeadm_config", "kube_bind_address"], indirect=True
)


def steps(write, strace):
    """Return each system call from the first lock up to the result, as its name and ordinal."""
    write.run(*strace)
    counts, found = Counter(), []
    for line in strace[2].read_text().splitlines():
        name = line.partition("(")[0]
        counts[name] += 1
        if line.startswith("write(1,"):
            break
        if found or name == "flock":
            found.append((name, counts[name]))
    assert {"write", "fsync"} < {name for name, _ in found}
    return found


@each_kind_of_write
def test_killed_at_each_step(write, strace):
    for name, ordinal in steps(write, strace):
        write.reset()
        process = write.execute(*strace, "-e", f"inject={name}:signal=KILL:when={ordinal}")
        assert process.returncode == -signal.SIGKILL, (name, ordinal)
        write.assert_whole()
        assert not any(draft.stat().st_mode & 0o007 for draft in write.drafts())
        assert not write.run().get("failed")
        assert (write.state(), write.drafts()) == (write.new, []), (name, ordinal)


@each_kind_of_write
def test_an_error_at_each_step(write, strace):
    for name, ordinal in steps(write, strace):
        write.reset()
        result = write.run(*strace, "-e", f"inject={name}:error={ERRORS[name]}:when={ordinal}")
        write.assert_whole()
        assert result.get("reason") == "host_error", (name, ordinal, result)
        assert any(path.name in result["msg"] for path in write.changed), result
        assert (result["changed"], write.drafts()) == (write.state() != write.old, []), (name, ordinal)


def mounted(folder, script):
    return ["unshare", "--mount", "sh", "-ec", script, folder]


def test_a_full_disk(write):
    # The files move to a small disk, and come back from it as the module has left them.
    script = """
        cp -a "$0" "$0.copy"; mount -t tmpfs -o size=1m tmpfs "$0"; cp -aT "$0.copy" "$0"; rm -r "$0.copy"
        cat /dev/zero >"$0/ballast" 2>/dev/null || "$@" || status=$?
        rm "$0/ballast"; cp -a "$0" "$0.copy"; umount "$0"; rm -r "$0"; mv "$0.copy" "$0"; exit $status
    """
    write.assert_refused(write.run(*mounted(write.host.folder, script)), "No space left")
    assert (write.state(), write.drafts()) == (write.old, [])


def test_a_read_only_folder(write):
    script = 'mount --bind -o ro "$0" "$0"; exec "$@"'
    write.assert_refused(write.run(*mounted(write.host.folder, script)), "Read-only")


def test_many_at_once(write):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: write.run(), range(4)))
    assert not any(result.get("failed") for result in results), results
    assert (write.state(), write.drafts()) == (write.new, [])
    write.assert_whole()


@contextlib.contextmanager
def locked(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        os.close(descriptor)


def test_another_writers_change_is_not_undone(write):
    path = write.changed[0]
    # A module also opens a folder to list it, so it is given the time to get past that.
    sightings = []

    def awaits_lock():
        assert process.poll() is None
        with contextlib.suppress(FileNotFoundError):
            opened = {link.readlink() for link in Path(f"/proc/{process.pid}/fd").iterdir()}
            sightings.append(path.parent in opened)
        return sightings[-2:] == [True, True]

    with locked(path.parent):
        process = subprocess.Popen([BINARY, write.module], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdin.write(write.arguments.encode())
        process.stdin.close()
        eventually(awaits_lock)
        path.write_text("theirs")
    with process:
        write.assert_refused(json.load(process.stdout), "changed meanwhile")
    assert path.read_text() == "theirs"


def test_a_folder_that_stays_locked(host):
    write = Write(host, "kubeconfig_server")
    with locked(host.folder):
        write.assert_refused(write.run(), "locked")


def test_a_link_to_nowhere_is_not_replaced(host):
    link = host.folder / "join.discovery.conf"
    link.symlink_to("unmounted/file")
    assert "link" in fail("kubeadm_config", "host_error", **host.calls["kubeadm_config"])["msg"]
    assert link.is_symlink()


@pytest.mark.parametrize("has_own", [True, False])
def test_the_access_list_is_the_files_own_and_not_the_folders(host, has_own):
    def readable_by(user):
        entries = [(0x01, 6, -1), (0x02, 4, user), (0x04, 4, -1), (0x10, 4, -1), (0x20, 0, -1)]
        return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)

    def access_list():
        return os.getxattr(path, ACCESS_LIST) if ACCESS_LIST in os.listxattr(path) else None

    path = host.folder / "stale.conf"
    os.setxattr(host.folder, "system.posix_acl_default", readable_by(os.geteuid()))
    if has_own:
        os.setxattr(path, ACCESS_LIST, readable_by(os.geteuid()))
    before = access_list()
    assert succeed("kubeconfig_server", **host.calls["kubeconfig_server"])["changed"]
    assert access_list() == before
