"""Runs the program on a host in one call, from a copy that is kept there. See docs/transport.md."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from . import program
from .failure import Failure

SCRIPTS = Path(__file__).parent / "scripts"
MISS = re.compile(r"kubejoin-miss (\S+)")
WANTS_TERMINAL = re.compile(r"must have a tty|must be run from a terminal")
# Another controller's upload can clear ours away before it has run.
MAX_UPLOADS = 3


class Transport:
    """The way to one host, as one user."""

    def __init__(self, action: ActionBase, task_vars: dict[str, Any]) -> None:
        self._action = action
        self._builds = program.builds()
        self._can_pipe = bool(action._connection.has_pipelining)
        delegated = task_vars.get("ansible_delegated_vars", {}).get(action._task.delegate_to, task_vars)
        self._folder = str(action._templar.template(delegated.get("kubejoin_cache_dir", ""))).strip()
        self._keeps_copy = boolean(action._templar.template(delegated.get("kubejoin_cache", True)))

    def run(self, module: str, payload: bytes) -> dict[str, Any]:
        """Return the module's result."""
        try:
            return self._run(module, payload)
        finally:
            if not self._keeps_copy:
                self._script("remove.sh", [])
            self._action._remove_tmp_path(self._action._connection._shell.tmpdir)

    def _run(self, module: str, payload: bytes) -> dict[str, Any]:
        builds = [f"{machine}:{build.sha256}:{build.size}" for machine, build in self._builds.items()]
        for _ in range(MAX_UPLOADS + 1):
            ended = self._script("run.sh", [module, *builds], payload)
            if result := program.parse_result(ended["stdout"]):
                return result
            if miss := MISS.search(ended["stdout"]):
                self._upload(miss[1])
            # A sound copy that crashed may have changed something, so it is not run again.
            elif "kubejoin-damaged" not in self._script("discard-damaged.sh", [])["stdout"]:
                break
        # Standard output may hold a part of a secret result.
        raise Failure(
            "no_program",
            f"kubejoin gave no result on the host (exit status {ended['rc']}): {ended['stderr'].strip()}",
            "Check `become`, and that the host lets programs in kubejoin_cache_dir run.",
        )

    def _upload(self, machine: str) -> None:
        build = self._builds.get(machine)
        if build is None:
            raise Failure(
                "unsupported_cpu",
                f"the host's CPU is {machine}, and there are builds only for {', '.join(self._builds)}",
                "Build the collection for that CPU, or take the host out of the inventory.",
            )
        ended = self._script("upload.sh", [build.sha256], build.path.read_bytes())
        if ended["rc"] != 0:
            raise Failure(
                "no_program",
                f"cannot keep kubejoin on the host: {ended['stdout'].strip()} {ended['stderr'].strip()}",
                "Set kubejoin_cache_dir to a folder of this user's own, on a mount that is not noexec.",
            )

    def _script(self, name: str, arguments: list[str], stdin: bytes = b"") -> dict[str, Any]:
        source = "".join((SCRIPTS / file).read_text() for file in ("cache.sh", name))
        lines = (line.strip() for line in source.splitlines())
        script = "\n".join(line for line in lines if line and not line.startswith("#"))
        words = shlex.join(["sh", "-c", script, "kubejoin", self._folder, *arguments])
        command = f"{self._action._compute_environment_string()} {words}".strip()
        if self._can_pipe:
            ended = self._execute(command, stdin)
            if not (ended["rc"] and WANTS_TERMINAL.search(ended["stderr"])):
                return ended
            self._can_pipe = False
        return self._execute(f"{command} <{shlex.quote(self._send(stdin))}", None)

    def _send(self, content: bytes) -> str:
        """Put input in a private file, since Ansible gives a command either input or a terminal."""
        action = self._action
        folder = action._connection._shell.tmpdir or action._make_tmp_path()
        path = action._transfer_data(action._connection._shell.join_path(folder, "input"), content)
        action._fixup_perms2([folder, path], execute=False)
        return str(path)

    def _execute(self, command: str, stdin: bytes | None) -> dict[str, Any]:
        with self._output_unlogged():
            return dict(self._action._low_level_execute_command(command, in_data=stdin))

    @contextmanager
    def _output_unlogged(self) -> Iterator[None]:
        """At -vvv the SSH connection prints raw output, before anyone knows whether it is secret."""
        context = self._action._connection._play_context
        before, context.no_log = context.no_log, True
        try:
            yield
        finally:
            context.no_log = before
