"""Holds a host's variables to the cluster role's argument specification.

Ansible's own validation is a task, which costs a process for each host and keeps a copy of the specification
for each. So the playbooks turn it off, and the survey does the same work before it contacts its host.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import yaml_load
from ansible.plugins.action import ActionBase

from .failure import Failure
from .source import ROOT

_SPECIFICATION = yaml_load((ROOT / "roles/cluster/meta/argument_specs.yml").read_text())
OPTIONS = _SPECIFICATION["argument_specs"]["main"]["options"]


def expect_valid(action: ActionBase, task_vars: Mapping[str, Any]) -> None:
    """Take the host out of the play if a variable is unfit, although the survey ignores its own errors."""
    task = action._task
    defaults = task._role.get_default_vars()
    given = {
        name: task_vars[name]
        for name in OPTIONS
        if name in task_vars and (name not in defaults or task_vars[name] is not defaults[name])
    }
    ignores_errors, task.ignore_errors = task.ignore_errors, False
    validator = ArgumentSpecValidator({name: OPTIONS[name] for name in given})
    outcome = validator.validate(action._templar.template(given), validate_role_argument_spec=True)
    if outcome.error_messages:
        raise Failure(
            "invalid_argument",
            "\n".join(["Validation of arguments failed:", *outcome.error_messages]),
            "Correct it. `ansible-doc -t role kubejoin.cluster.cluster` lists what the variables take.",
        )
    task.ignore_errors = ignores_errors
