"""The action behind every module: it gathers variables, carries the program and hides secrets."""

from __future__ import annotations

import difflib
import json
from functools import partial
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from ..plugin_utils import inventory, journal, program, stand_in, validation, variables
from ..plugin_utils.failure import Failure
from ..plugin_utils.steps import Steps
from ..plugin_utils.transport import Transport, host_variables

# Elsewhere a result itself says that it is secret. Under `async` this action never sees it.
MAY_RETURN_SECRET = ("join_credentials", "join_token_rewrite", "kube_step")


class ActionModule(ActionBase):  # type: ignore[misc]
    """Runs the module that the task names."""

    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        module = self._task.action.rpartition(".")[2]
        task_vars = task_vars or {}
        call = partial(self._call, module, task_vars)
        try:
            if module == "kube_step":
                return Steps(self, task_vars, call).run(dict(self._task.args))
            if task_vars.get("__kubejoin_validates"):
                validation.expect_valid(self, task_vars)
            defaulted = partial(variables.defaulted, self, task_vars)
            result = call(inventory.fill(module, self._task.args, task_vars, defaulted))
        except Failure as failure:
            return failure.result()
        if "schedule" in result:
            journal.begin(result.pop("schedule"))
        if result.get("contains_secret"):
            self._hide(result)
        return result

    def _call(self, module: str, task_vars: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        arguments = {"_ansible_check_mode": self._task.check_mode, "_ansible_diff": self._task.diff, **given}
        # `str` decrypts an inline vault value and spells out a date.
        payload = json.dumps(arguments, default=str).encode()
        if self._task.async_val:
            if module in MAY_RETURN_SECRET:
                self._hide_job(module)
            return Transport(self, host_variables(self, task_vars)).start_job(module, payload, task_vars)
        if _only_computes(module, arguments):
            return program.run_on_controller(module, payload) or stand_in.run(
                self, task_vars, module, payload
            )
        return Transport(self, host_variables(self, task_vars)).run(module, payload)

    def _hide_job(self, module: str) -> None:
        if not self._task.poll and not self._task.no_log:
            raise Failure(
                "invalid_argument",
                f"{module} returns a secret, which a later async_status task would print",
                "With `poll: 0`, put `no_log: true` on this task and on that one.",
            )
        self._task.no_log = self._connection._play_context.no_log = True

    def _hide(self, result: dict[str, Any]) -> None:
        """Censor the result, but for its warnings and diffs, which never hold a secret."""
        if not self._task.no_log:
            for warning in result.get("warnings", []):
                self._display.warning(warning)
            for diff in result.pop("diff", []):
                before, after = diff["before"].splitlines(), diff["after"].splitlines()
                headers = diff["before_header"], diff["after_header"]
                self._display.display("\n".join(difflib.unified_diff(before, after, *headers, lineterm="")))
        self._task.no_log = True


def _only_computes(module: str, arguments: dict[str, Any]) -> bool:
    if module == "kube_discovery_address":
        return not boolean(str(arguments.get("probe")).strip(), strict=False)
    return module in ("kube_cluster_plan", "kube_cluster_report", "kubespray_overrides")
