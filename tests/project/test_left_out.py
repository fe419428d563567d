"""What is not run never passes in silence."""

import os
import sys
from pathlib import Path

import pytest
from support.program import ROOT, execute

ISOLATED, TESTS, TALLY = (ROOT / "scripts" / name for name in ("isolated", "isolated-tests", "tally"))
SUITE = """
import pytest

def test_one(): pass
def test_two(): pass
def test_three(): pytest.skip("needs root")
"""


@pytest.fixture
def run(tmp_path):
    """Run a command with some programs replaced by shell commands."""

    def run(*command, **stand_ins):
        for name, script in stand_ins.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        path = f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        return execute(*command, env={"PATH": path, "KUBEJOIN_LEFT_OUT": "", "MAKEFLAGS": ""})

    return run


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "conftest.py").write_text((ROOT / "tests/conftest.py").read_text())
    (tmp_path / "test_suite.py").write_text(SUITE)
    return tmp_path


def last_line(ended):
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout.splitlines()[-1]


def test_without_a_namespace_nothing_runs_and_the_call_fails(run, suite):
    assert run(ISOLATED, "touch", suite / "ran", unshare="exit 1").returncode != 0
    assert not (suite / "ran").exists()
    assert run(TESTS, suite, unshare="exit 1").returncode != 0


def test_without_a_namespace_every_test_is_counted(run, suite):
    assert last_line(run(TALLY, TESTS, suite, unshare="exit 1")).endswith("0 scenarios and 3 tests.")


def test_a_skipped_test_is_counted(run, suite):
    assert last_line(run(TALLY, TESTS, suite)).endswith("0 scenarios and 1 tests.")


def test_without_root_the_scenarios_are_counted_or_fail(run):
    # With -o, nothing is built first.
    make = ("make", "-C", ROOT, "-o", "collection", "-o", "lab-images", "test-lab", "SCENARIOS=one two")
    assert last_line(run(TALLY, *make, id="echo 1000")).endswith("2 scenarios and 0 tests.")
    assert run(*make, id="echo 1000").returncode != 0


@pytest.mark.parametrize("failing", range(3))
def test_a_failure_stays_one_and_is_shown_last(run, failing):
    commands = ["echo failed; false" if index == failing else "echo passed" for index in range(3)]
    ended = run(TALLY, ROOT / "scripts/side-by-side", *commands)
    assert (ended.returncode, ended.stdout.split()[-1]) == (1, "failed")
