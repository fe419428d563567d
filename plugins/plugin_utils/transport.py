"""Runs the program on a host in one call, from a copy that is kept there. See docs/install.md."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import module_loader

from . import program
from .failure import Failure

SCRIPTS = Path(__file__).parent / "scripts"
STARTED = "kubejoin-started"
MISS = re.compile(r"kubejoin-miss ([^\r\n]+)")
# What Ansible makes of a refused `become` when ssh is slow to exit. No input has been sent by then.
NEVER_ESCALATED = "waiting for privilege escalation prompt"
# Another controller's upload can clear ours away before it has run.
MAX_UPLOADS = 3


def _condensed(name: str) -> str:
    source = "".join((SCRIPTS / file).read_text() for file in ("cache.sh", name))
    lines = (line.strip() for line in source.splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("#"))


RUN, UPLOAD, DISCARD_DAMAGED = map(_condensed, ("run.sh", "upload.sh", "discard-damaged.sh"))


def host_variables(action: ActionBase, task_vars: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the variables of the host that the task connects to."""
    variables: Mapping[str, Any] = task_vars.get("ansible_delegated_vars", {}).get(
        action._task.delegate_to, task_vars
    )
    return variables


class Transport:
    """The way to one host, as one user."""

    def __init__(self, action: ActionBase, variables: Mapping[str, Any]) -> None:
        self._action = action
        self._builds = program.builds()
        self._can_pipe = bool(action._connection.has_pipelining)
        self._folder = self._setting(variables, "kubejoin_cache_dir").rstrip("/")
        if self._folder and not self._folder.startswith("/"):
            raise Failure(
                "invalid_argument", f"kubejoin_cache_dir is `{self._folder}`", "Give an absolute path."
            )
        keeps_copy = self._setting(variables, "kubejoin_cache") or "true"
        try:
            self._passing = "" if boolean(keeps_copy) else f".kubejoin-{os.urandom(8).hex()}"
        except TypeError:
            raise Failure(
                "invalid_argument", f"kubejoin_cache is `{keeps_copy}`", "Give true or false."
            ) from None

    def _setting(self, variables: Mapping[str, Any], name: str) -> str:
        if name not in variables:
            return ""
        value = self._action._templar.template(variables[name])
        return "" if value is None else str(value).strip()

    def run(self, module: str, payload: bytes) -> dict[str, Any]:
        """Return the module's result."""
        try:
            return self._run(module, payload)
        finally:
            self._action._remove_tmp_path(self._action._connection._shell.tmpdir)

    def start_job(self, module: str, payload: bytes, task_vars: dict[str, Any]) -> dict[str, Any]:
        """Leave the module running under Ansible's `async`, and return the job's ticket."""
        action = self._action
        if self._passing:
            self._upload(self._machine())
        else:
            # A call that does nothing, so that the job finds a sound copy.
            self._run("", b"{}")
        module_loader.add_directory(str(SCRIPTS / "async"))
        action._task.environment.append({"KUBEJOIN_COMMAND": self._run_command(module)})
        try:
            job = action._execute_module(
                "ansible.legacy.kubejoin_job", json.loads(payload), task_vars=task_vars, wrap_async=True
            )
        finally:
            action._task.environment.pop()
        return dict(job)

    def shell(self, script: str, *arguments: str, stdin: bytes = b"\n") -> str:
        """Return what a script prints, which is never logged."""
        try:
            ended = self._call(
                shlex.join(["sh", "-c", f"echo {STARTED}; {script}", "kubejoin", *arguments]), stdin
            )
        finally:
            self._action._remove_tmp_path(self._action._connection._shell.tmpdir)
        if ended["rc"] != 0:
            raise Failure(
                "host_error",
                f"cannot copy {arguments[0]}: {ended['stderr'].strip()}",
                "Check its free space.",
            )
        return str(ended["stdout"]).rpartition(STARTED)[2]

    def _machine(self) -> str:
        ended = self._call(self._command(RUN, ""), b"{}")
        miss = MISS.search(ended["stdout"])
        if not miss:
            raise _no_result(ended)
        return miss[1]

    def _run(self, module: str, payload: bytes) -> dict[str, Any]:
        for _ in range(MAX_UPLOADS + 1):
            ended = self._call(self._run_command(module), payload)
            if result := program.parse_result(ended["stdout"]):
                return result
            if miss := MISS.search(ended["stdout"]):
                self._upload(miss[1])
            # A sound copy that crashed may have changed something, so it is not run again.
            elif STARTED not in ended["stdout"] or not self._discard_damaged():
                break
        raise _no_result(ended)

    def _discard_damaged(self) -> bool:
        return "kubejoin-damaged" in self._call(self._command(DISCARD_DAMAGED), b"\n")["stdout"]

    def _upload(self, machine: str) -> None:
        build = self._builds.get(machine)
        if build is None:
            raise Failure(
                "unsupported_cpu",
                f"the host is {machine}, and this install runs only on Linux on {' and '.join(self._builds)}",
                "The tarball from `make release` holds x86_64 and aarch64. Other CPUs are not supported.",
            )
        ended = self._call(self._command(UPLOAD, machine, build.sha256), build.path.read_bytes())
        if ended["rc"] != 0:
            said = f"{ended['stdout'].rpartition(STARTED)[2].strip()} {ended['stderr'].strip()}"
            raise Failure(
                "no_program",
                f"cannot keep kubejoin on the host: {said.strip()}",
                "Set kubejoin_cache_dir to a folder of this user's own, on a mount that is not noexec.",
            )

    def _run_command(self, module: str) -> str:
        builds = (f"{machine}-{build.sha256}:{build.size}" for machine, build in self._builds.items())
        return self._command(RUN, module, *builds)

    def _command(self, script: str, *arguments: str) -> str:
        return shlex.join(["sh", "-c", script, "kubejoin", self._folder, self._passing, *arguments])

    def _call(self, command: str, stdin: bytes) -> dict[str, Any]:
        command = f"{self._action._compute_environment_string()} {command}".strip()
        if self._can_pipe:
            try:
                ended = self._execute(command, stdin)
                if STARTED in ended["stdout"] or not self._action._connection.become:
                    return ended
            except AnsibleError as error:
                if NEVER_ESCALATED not in str(error):
                    raise
            # sudo's `requiretty`, say. Its message depends on the host's language.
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
        # Told the shell, Ansible adds no `sleep 0`, which only a terminal needs to keep its last output.
        shell = self._action._play_context.executable if stdin else None
        with self._output_unlogged():
            return dict(self._action._low_level_execute_command(command, in_data=stdin, executable=shell))

    @contextmanager
    def _output_unlogged(self) -> Iterator[None]:
        """At -vvv the SSH connection prints raw output, before anyone knows whether it is secret."""
        context = self._action._connection._play_context
        before, context.no_log = context.no_log, True
        try:
            yield
        finally:
            context.no_log = before


def _no_result(ended: Mapping[str, Any]) -> Failure:
    # Once the script has started, its output may hold a part of a secret result.
    said = ended["stderr"] if STARTED in ended["stdout"] else ended["stdout"] + ended["stderr"]
    return Failure(
        "no_program",
        f"kubejoin gave no result on the host (exit status {ended['rc']}): {said.strip()}",
        "Check `become`, and that the host lets programs in kubejoin_cache_dir run.",
    )
