"""Defaults are written in several files, which must agree."""

import re
from pathlib import Path

import pytest
import yaml
from chaos.operations import OPERATIONS

ROLES = Path(__file__).resolve().parents[2] / "roles"
WITH_DEFAULTS = sorted(path.parents[1].name for path in ROLES.glob("*/defaults/main.yml"))


def defaults_of(role):
    return yaml.safe_load((ROLES / role / "defaults/main.yml").read_text())


def options_of(role):
    entries = yaml.safe_load((ROLES / role / "meta/argument_specs.yml").read_text())["argument_specs"]
    return {name: option for entry in entries.values() for name, option in entry.get("options", {}).items()}


@pytest.mark.parametrize("role", WITH_DEFAULTS)
def test_every_default_is_documented_with_its_value(role):
    defaults, options = defaults_of(role), options_of(role)
    assert set(defaults) <= set(options)
    # A default that depends on other variables is described in words.
    constant = {name: value for name, value in defaults.items() if "{{" not in str(value)}
    assert {name: option["default"] for name, option in options.items() if "default" in option} == constant


def test_a_variable_has_one_default_in_every_role():
    seen = {}
    for role in WITH_DEFAULTS:
        for name, value in defaults_of(role).items():
            assert seen.setdefault(name, value) == value, f"{name} in {role}"
    assert "kube_version" in seen


def test_no_task_shows_a_unit_that_may_hold_a_token():
    """Ansible's modules for services return a unit's command line and environment."""
    assert [
        path for path in ROLES.glob("*/tasks/*") if re.search(r"builtin\.(systemd|service)", path.read_text())
    ] == []


def test_the_cluster_role_leaves_its_decisions_to_the_plan():
    text = "".join(path.read_text() for path in ROLES.glob("cluster/tasks/*"))
    assert 0 < len(re.findall(r"^ *when:", text, re.MULTILINE)) <= 20


def test_the_chaos_runs_wait_for_steps_that_exist():
    text = "".join(path.read_text() for path in ROLES.parent.glob("crates/join-core/src/plan/jobs/*.rs"))
    titles = {title for operation in OPERATIONS for title, _ in operation.moments}
    # What follows these is filled in by the planner.
    openings = {re.split("198|cp3|https", title)[0] for title in titles}
    assert [opening for opening in openings if f'"{opening}' not in text] == []
