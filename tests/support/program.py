"""Calls the binary as Ansible does, and holds every result to the rules that all modules share."""

import json
import os
import platform
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE_BINARY = ROOT / "bin" / f"kubejoin-{platform.machine()}"
BINARY = ROOT / os.environ.get("KUBEJOIN_BINARY", RELEASE_BINARY)

CHECK = {"_ansible_check_mode": True}
DIFF = {"_ansible_diff": True}

# In seconds. Only a hang takes this long, even on a busy machine.
PATIENCE = 120


def execute(*command, stdin="", env=None):
    return subprocess.run(
        [str(word) for word in command],
        input=stdin,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


def result_of(process):
    assert process.stderr == ""
    result = json.loads(process.stdout)
    assert isinstance(result["changed"], bool)
    assert process.returncode == (1 if result.get("failed") else 0)
    if result.get("failed"):
        assert all(result[key] for key in ("reason", "msg", "hint")), result
    return result


def call(module, env=None, **options):
    """Return the result, failed or not. Paths and servers may be given as objects."""
    return result_of(execute(BINARY, module, stdin=json.dumps(options, default=str), env=env))


def succeed(module, **options):
    result = call(module, **options)
    assert not result.get("failed"), result
    return result


def fail(module, reason, **options):
    result = call(module, **options)
    assert (result.get("reason"), result["changed"]) == (reason, False), result
    return result


def assert_has(result, **expected):
    assert {key: result.get(key) for key in expected} == expected, result


def reasons(reports):
    return [report.get("reason") for report in reports]


def snapshot(folder):
    """Return what is below a folder, in a form that shows even a rewrite with the same content."""
    return {
        path: (path.stat().st_ino, path.read_bytes()) if path.is_file() else None
        for path in folder.rglob("*")
    }
