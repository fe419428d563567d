"""`raw: cat` with two bytes of input: the floor for a task that keeps its arguments off the command line."""

from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        ended = self._low_level_execute_command("cat", in_data=b"{}", executable="")
        return {"failed": ended["stdout"] != "{}"}
